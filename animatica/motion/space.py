"""A whole clip moved, rotated, scaled, or converted to other axes."""

from dataclasses import replace

import numpy as np

from . import matrices, quat
from .arrays import TINY, Floats, X, Z, length
from .clip import Clip
from .skeleton import SAME_POSITION, Skeleton


def upright_rotation(up: str) -> Floats:
    """The rotation that takes an up axis such as "z" or "-x" to +Y. For "z" it is `FROM_Z_UP`."""
    axis, quarter_turns = {"x": (Z, 1), "y": (X, 0), "z": (X, -1)}[up[-1]]
    if up.startswith("-"):
        quarter_turns += 2
    return quat.about(axis, quarter_turns * np.pi / 2)


def transformed(clip: Clip, rotation: Floats = quat.IDENTITY, scale: float = 1.0) -> Clip:
    """The motion and the rest pose, both rotated and scaled about the origin: a change of basis."""
    if scale == 1.0 and quat.angle(rotation) < TINY:
        return clip
    matrix = np.round(quat.to_matrix(rotation), 15).T
    skeleton, rotations = clip.skeleton, clip.rotations
    if quat.angle(rotation) >= TINY:
        on_quaternions = np.eye(4)  # it rotates a quaternion's axis, and leaves its w
        on_quaternions[:3, :3] = matrix
        rotations = (rotations.reshape(-1, 4) @ on_quaternions).reshape(rotations.shape)
    shape = skeleton.shape and skeleton.shape.transformed(matrix * scale)
    return clip.replace(
        skeleton=replace(skeleton, offsets=skeleton.offsets @ matrix * scale, shape=shape),
        rotations=rotations,
        root_positions=clip.root_positions @ matrix * scale,
        translations=None if clip.translations is None else clip.translations @ matrix * scale,
    )


def shifted(clip: Clip, shift: Floats) -> Clip:
    """The motion and the rest pose, both moved by `shift` (3,)."""
    return clip.replace(
        skeleton=clip.skeleton.shifted(shift), root_positions=clip.root_positions + shift
    )


def turned(clip: Clip, rotation: Floats) -> Clip:
    """The motion rotated about the origin. The rest pose stays as it is."""
    if quat.angle(rotation) < TINY:
        return clip
    rotations = clip.rotations.copy()
    rotations[:, 0] = quat.continuous(quat.mul(rotation, rotations[:, 0]))
    return clip.replace(
        rotations=rotations, root_positions=quat.rotate(rotation, clip.root_positions)
    )


def rebased(clip: Clip, skeleton: Skeleton) -> Clip | None:
    """The same world poses on `skeleton`, whose rest pose is the clip's, but rotated or moved.

    None if the two skeletons differ in any other way.
    """
    old = clip.skeleton
    if (old.names, old.parents) != (skeleton.names, skeleton.parents):
        return None
    if not old.matches(skeleton):
        old_bones, new_bones = old.offsets[1:], skeleton.offsets[1:]
        rotation = matrices.best_rotation(old_bones, new_bones)
        if length(quat.rotate(rotation, old_bones) - new_bones).max() > SAME_POSITION:
            return None
        clip = turned(transformed(clip, rotation), quat.inv(rotation))
    return clip.replace(skeleton=skeleton)
