"""Blender's rotation channels, in each of its modes, to and from our quaternions."""

import numpy as np

from ..motion import euler, quat
from ..motion.arrays import Floats, length, unit


def rotation_channel(mode: str) -> str:
    """The property that holds a rotation in this `rotation_mode`."""
    named = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return named.get(mode, "rotation_euler")


def to_quat(values: Floats, mode: str) -> Floats:
    """Rotations (..., 4) from a channel's values (..., 3 or 4)."""
    if mode == "QUATERNION":
        return unit(values[..., [1, 2, 3, 0]])
    if mode == "AXIS_ANGLE":
        axes = values[..., 1:]
        return quat.about(unit(axes), np.where(length(axes) > 0, values[..., 0], 0.0))
    order = mode[::-1]
    return euler.to_quat(values[..., ["XYZ".index(axis) for axis in order]], order)


def from_quat(rotations: Floats, mode: str) -> Floats:
    """A channel's values for rotations (T, 4), with no jump between frames."""
    rotations = quat.continuous(rotations)
    if mode == "QUATERNION":
        return rotations[:, [3, 0, 1, 2]]
    if mode == "AXIS_ANGLE":
        sines = length(rotations[:, :3])
        axes = np.where(sines[:, None] > 1e-9, unit(rotations[:, :3]), [0.0, 1.0, 0.0])
        # Passing through the rest pose reverses the axis; let the angle change sign instead.
        reversals = np.concatenate([[False], (axes[1:] * axes[:-1]).sum(axis=1) < 0])
        signs = 1.0 - 2 * np.logical_xor.accumulate(reversals)
        angles = np.unwrap(2 * np.arctan2(sines, rotations[:, 3]) * signs, period=4 * np.pi)
        return np.column_stack([angles, axes * signs[:, None]])
    order = mode[::-1]
    return euler.curves(rotations, order)[:, [order.index(axis) for axis in "XYZ"]]
