"""Which keys and columns of a SMPL parameter file hold which joints."""

import math

import numpy as np

from ...errors import AnimaticaError
from ...motion.arrays import Floats, Ints
from ...notes import Note, warning
from .npz import NpzArchive

TRANS_KEYS = ("trans", "transl")
NO_JOINT = -1  # stands for the jaw, an eye or a SMPL palm, which our skeletons do not have
_BODY, _LEFT_HAND, _RIGHT_HAND = [*range(22)], [*range(22, 37)], [*range(37, 52)]
_HANDS = _LEFT_HAND + _RIGHT_HAND
_LIMBS = (_BODY[1:], _BODY[1:] + [NO_JOINT] * 2)
# For each key, the lists of SMPL-X joints whose rotation vectors it may hold.
_JOINTS_BY_KEY = {
    "poses": (_BODY, _BODY + [NO_JOINT] * 2, _BODY + _HANDS, _BODY + [NO_JOINT] * 3 + _HANDS),
    "pose_body": _LIMBS,
    "body_pose": _LIMBS,
    "root_orient": ([0],),
    "global_orient": ([0],),
    "pose_hand": (_HANDS,),
    "left_hand_pose": (_LEFT_HAND,),
    "right_hand_pose": (_RIGHT_HAND,),
    "pose_jaw": ([NO_JOINT],),
    "jaw_pose": ([NO_JOINT],),
    "pose_eye": ([NO_JOINT] * 2,),
    "leye_pose": ([NO_JOINT],),
    "reye_pose": ([NO_JOINT],),
}


def leading_shape(archive: NpzArchive) -> tuple[int, ...]:
    """The shape that the arrays of motion start with: (T,), or (samples, T)."""
    if key := archive.first_key(*TRANS_KEYS):
        return archive.shape(key)[:-1]
    return archive.shape(_keys_to_read(archive)[0])[:1]


def joints_under(archive: NpzArchive, key: str, leading: tuple[int, ...]) -> Ints | None:
    """The joint of each rotation vector in a key's frames. None if it holds no such thing."""
    if key not in _JOINTS_BY_KEY:
        return None
    shape = archive.shape(key)
    if not leading or 0 in leading or shape[: len(leading)] != leading:
        return None
    width = math.prod(shape[len(leading) :])
    return next((np.array(each) for each in _JOINTS_BY_KEY[key] if 3 * len(each) == width), None)


def read_trans(archive: NpzArchive) -> Floats | None:
    """The root's translations (..., T, 3) in the file's axes and unit, if it has them."""
    if (key := archive.first_key(*TRANS_KEYS)) is None:
        return None
    trans = archive.numbers(key)
    if trans.ndim not in (2, 3) or trans.shape[-1] != 3 or not trans.size:
        raise AnimaticaError(f"{key!r} must be frames x 3, not {trans.shape}")
    return trans


def read_poses(archive: NpzArchive, notes: list[Note]) -> Floats:
    """Rotation vectors (..., T, 66), or (..., T, 156) where the hands are posed.

    A note is added if rotations are dropped.
    """
    leading = leading_shape(archive)
    by_joint: dict[int, Floats] = {}
    is_dropping = False
    for key in _keys_to_read(archive):
        values = archive.numbers(key)
        if (joints := joints_under(archive, key, leading)) is None:
            sizes = " or ".join(str(3 * len(each)) for each in _JOINTS_BY_KEY[key])
            raise AnimaticaError(
                f"{key!r} has shape {values.shape}, not {' x '.join(map(str, leading))} x {sizes}"
            )
        vectors = np.moveaxis(values.reshape(*leading, -1, 3), -2, 0)
        by_joint |= zip(joints.tolist(), vectors, strict=True)
        is_dropping |= bool(vectors[joints == NO_JOINT].any())
    if 0 not in by_joint:
        raise AnimaticaError("it has 'pose_body' but no 'root_orient'")
    if is_dropping:
        text = "Jaw, eye and SMPL palm rotations are left out: the skeleton has no such joints"
        notes.append(warning("face_and_palms_dropped", text))
    has_hands = set(_HANDS) <= set(by_joint) and any(by_joint[joint].any() for joint in _HANDS)
    read = _BODY + _HANDS if has_hands else _BODY
    return np.concatenate([by_joint[joint] for joint in read], axis=-1)


def _keys_to_read(archive: NpzArchive) -> list[str]:
    """The keys that the pose is taken from. Any others only repeat it."""
    if "poses" in archive.keys:
        return ["poses"]
    choices = (
        ("pose_body", "body_pose"),
        ("root_orient", "global_orient"),
        ("left_hand_pose",),
        ("right_hand_pose",),
        ("pose_hand",),  # after the single hands, which it overrules
        ("pose_jaw", "jaw_pose"),
        ("pose_eye",),
    )
    return [key for keys in choices if (key := archive.first_key(*keys))]
