"""Euler angles. An order such as "ZXY" means the matrix product Rz Rx Ry, as BVH lists them.

Angles (..., 3) are radians in that same order. Blender names the reverse: its "YXZ" is our "ZXY".
"""

import numpy as np

from . import quat
from .arrays import Floats, wrap_angle


def _axes(order: str) -> tuple[int, int, int, float]:
    """The indices of an order's three axes, and its parity: 1 if cyclic, as XYZ is, else -1."""
    i, j, k = ("XYZ".index(axis) for axis in order)
    return i, j, k, 1.0 if (j - i) % 3 == 1 else -1.0


def to_quat(angles: Floats, order: str) -> Floats:
    i, j, k, parity = _axes(order)
    sines, cosines = np.sin(angles / 2), np.cos(angles / 2)
    sa, sb, sc = sines[..., 0], sines[..., 1], sines[..., 2]
    ca, cb, cc = cosines[..., 0], cosines[..., 1], cosines[..., 2]
    x, y, z, w = sa * cb, ca * sb, parity * sa * sb, ca * cb
    q = np.empty((*angles.shape[:-1], 4))
    q[..., i] = x * cc + parity * y * sc
    q[..., j] = y * cc - parity * x * sc
    q[..., k] = z * cc + w * sc
    q[..., 3] = w * cc - z * sc
    return q


def from_quat(q: Floats, order: str) -> Floats:
    """Angles (..., 3) with the middle one within ±90 degrees. Exact in gimbal lock too."""
    i, j, k, parity = _axes(order)
    x, y, z, w = q[..., i], q[..., j], parity * q[..., k], q[..., 3]
    half_sum, half_difference = np.arctan2(x + z, w + y), np.arctan2(x - z, w - y)
    middle = 2 * np.arctan2(np.hypot(x + z, w + y), np.hypot(x - z, w - y)) - np.pi / 2
    first, last = half_sum + half_difference, parity * (half_sum - half_difference)
    return wrap_angle(np.stack([first, middle, last], axis=-1))


def curves(q: Floats, order: str) -> Floats:
    """Angles (T, ..., 3) of rotations (T, ..., 4), with no jump at 180 degrees or at the poles.

    This is what animation tools call an Euler filter.
    """
    angles = from_quat(quat.continuous(q), order)
    other = _other_set(angles)

    def jump(to: Floats) -> Floats:
        return np.abs(wrap_angle(to[1:] - angles[:-1])).sum(axis=-1)

    starts_other = np.abs(wrap_angle(other[:1])).sum(axis=-1) < np.abs(angles[:1]).sum(axis=-1)
    switches = np.concatenate([starts_other, jump(other) < jump(angles)])
    use_other = np.logical_xor.accumulate(switches, axis=0)
    return np.unwrap(np.where(use_other[..., None], wrap_angle(other), angles), axis=0)


def nearest(q: Floats, order: str, reference: Floats) -> Floats:
    """Of all the angles (..., 3) that give these rotations, those nearest to `reference` (..., 3).

    An edited curve so stays on its original's branch, whole turns included.
    """
    angles = from_quat(q, order)
    change, other_change = (wrap_angle(each - reference) for each in (angles, _other_set(angles)))
    use_other = np.abs(other_change).sum(axis=-1) < np.abs(change).sum(axis=-1)
    return reference + np.where(use_other[..., None], other_change, change)


def curves_from(q: Floats, order: str, start: Floats) -> Floats:
    """`curves` (T, 3) of one joint's rotations (T, 4), on the branch of the angles `start` (3,)."""
    angles = curves(q, order)
    first = nearest(q[0], order, start)
    if np.abs(wrap_angle(angles[0] - first)).max() > 1e-6:
        angles = _other_set(angles)
    return angles + (first - angles[0])


def _other_set(angles: Floats) -> Floats:
    """The second set of angles (..., 3) that every rotation has, apart from whole turns."""
    return angles * [1, -1, 1] + np.pi
