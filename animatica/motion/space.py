"""A whole clip in other axes or at another size."""

from dataclasses import replace

import numpy as np

from . import matrices, quat
from .arrays import Floats, length
from .axes import X, Z
from .clip import Clip
from .skeleton import Skeleton


def upright_turn(up: str) -> Floats:
    """The turn that brings an axis such as "z" or "-x" to +Y. For Z it is Blender's convention."""
    axis, quarters = {"x": (Z, 1), "y": (X, 0), "z": (X, -1)}[up[-1]]
    return quat.about(axis, (quarters + 2 * up.startswith("-")) * np.pi / 2)


def transformed(clip: Clip, turn: Floats = quat.IDENTITY, scale: float = 1.0) -> Clip:
    """A change of basis: the rest pose turns with the motion, and rest rotations stay identity."""
    if scale == 1.0 and quat.angle(turn) < 1e-12:
        return clip
    matrix = np.round(quat.to_matrix(turn), 15).T
    skeleton, rotations = clip.skeleton, clip.rotations
    if quat.angle(turn) >= 1e-12:
        on_vectors = np.eye(4)
        on_vectors[:3, :3] = matrix
        rotations = (rotations.reshape(-1, 4) @ on_vectors).reshape(rotations.shape)
    return clip.replace(
        skeleton=replace(skeleton, offsets=skeleton.offsets @ matrix * scale),
        rotations=rotations,
        root_positions=clip.root_positions @ matrix * scale,
        translations=None if clip.translations is None else clip.translations @ matrix * scale,
    )


def shifted(clip: Clip, shift: Floats) -> Clip:
    """The motion and the rest pose, moved."""
    return clip.replace(
        skeleton=clip.skeleton.shifted(shift), root_positions=clip.root_positions + shift
    )


def turned(clip: Clip, turn: Floats) -> Clip:
    """The motion turned about the origin. The rest pose stays as it is."""
    if quat.angle(turn) < 1e-12:
        return clip
    rotations = clip.rotations.copy()
    rotations[:, 0] = quat.continuous(quat.mul(turn, rotations[:, 0]))
    return clip.replace(rotations=rotations, root_positions=quat.rotate(turn, clip.root_positions))


def rebased(clip: Clip, skeleton: Skeleton) -> Clip | None:
    """The same poses in the world, on the clip's skeleton as it rests turned or moved.

    None if that is another skeleton.
    """
    own = clip.skeleton
    if (own.names, own.parents) != (skeleton.names, skeleton.parents):
        return None
    if not own.matches(skeleton):
        turn = matrices.best_turn(own.offsets[1:], skeleton.offsets[1:])
        if length(quat.rotate(turn, own.offsets[1:]) - skeleton.offsets[1:]).max() > 1e-3:
            return None
        clip = turned(transformed(clip, turn), quat.inv(turn))
    return clip.replace(skeleton=skeleton)
