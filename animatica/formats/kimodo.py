"""Kimodo's motion archives. They name no joints: the joint count tells the skeleton."""

from functools import partial

import numpy as np

from ..body.standard import G1, SMPLX22, SMPLX52, SOMA30, SOMA77, conformed
from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import Clip, Skeleton, kinematics, quat, rigid
from ..motion.arrays import Bools, Floats, length
from ..motion.filters import derivative
from ..motion.resample import same_rate
from .npz import Archive, pack
from .options import ReadOptions, WriteOptions
from .source import Encoded, Source, overruled, several, stated

ROTATION_KEYS = ("local_rot_mats", "global_rot_mats")
SKELETONS = (SOMA77, SOMA30, G1, SMPLX22, SMPLX52)
_SKELETONS = {len(skeleton): skeleton for skeleton in (SMPLX22, SOMA30, G1, SOMA77)}
_SOMA_FEET = ("LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase")
_FEET = {
    22: ("left_ankle", "left_foot", "right_ankle", "right_foot"),
    30: _SOMA_FEET,
    34: ("left_ankle_roll_skel", "left_toe_base", "right_ankle_roll_skel", "right_toe_base"),
    77: _SOMA_FEET,
}
_PLANTED_SPEED, _PLANTED_HEIGHT = 0.15, 0.10  # Kimodo's own rule for a contact, in m/s and m


def read(archive: Archive, name: str, options: ReadOptions) -> Source:
    fps, notes = archive.rate(options.source_fps)
    key = archive.first(*ROTATION_KEYS)
    assert key
    matrices = archive.numbers(key)
    shape = matrices.shape
    if (
        len(shape) not in (4, 5)
        or shape[-2:] != (3, 3)
        or shape[-3] not in _SKELETONS
        or 0 in shape
    ):
        raise AnimaticaError(
            f"{key!r} must be frames x 22, 30, 34 or 77 joints x 3 x 3, not {shape}"
        )
    skeleton, leading = _SKELETONS[shape[-3]], shape[:-3]
    check_size(leading[-1], len(skeleton))

    def matching(other: str, *tails: tuple[int, ...]) -> Floats | None:
        if not archive.first(other):
            return None
        values = archive.numbers(other)
        if values.shape not in [(*leading, *tail) for tail in tails]:
            raise AnimaticaError(
                f"{other!r} must have shape {(*leading, *tails[0])}, not {values.shape}"
            )
        return values.reshape(-1, *values.shape[len(leading) - 1 :])

    joints, roots = matching("posed_joints", (len(skeleton), 3)), matching("root_positions", (3,))
    roots = roots if joints is None else joints[:, :, 0]
    if roots is None:
        raise AnimaticaError("it has neither 'root_positions' nor 'posed_joints'")
    contacts = matching("foot_contacts", (4,), (6,))
    matrices = matrices.reshape(-1, *shape[-4:])

    def sample(number: int) -> Clip:
        rotations = _rotations(matrices[number], key, skeleton)
        clip = Clip(skeleton, rotations, roots[number], fps)
        if joints is not None:  # they have the last word: the body may have another shape
            clip = rigid.from_world(skeleton, joints[number], clip.world()[1], fps)
        if contacts is not None:
            half = contacts.shape[-1] // 2
            planted = contacts[number][:, [0, 1, half, half + 1]].T > 0.5
            clip = clip.replace(contacts=dict(zip(_FEET[len(skeleton)], planted, strict=True)))
        return overruled(clip, options, 1.0, "y").noting(*notes)

    return several(
        [partial(sample, n) for n in range(len(matrices))],
        name,
        options,
        *stated(options, 1.0, "y"),
    )


def _rotations(matrices: Floats, key: str, skeleton: Skeleton) -> Floats:
    rotations = quat.from_matrix(matrices)
    wrong = np.abs(quat.to_matrix(rotations) - matrices).max(axis=(2, 3)) > 0.05
    if wrong.any():
        raise AnimaticaError(f"{key!r} at {np.argwhere(wrong)[0].tolist()} is not a rotation")
    if key == "global_rot_mats":
        rotations = kinematics.local_rotations(skeleton.parents, rotations)
    return quat.continuous(rotations)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    clip = conformed(clip, SKELETONS)
    if clip.skeleton is SMPLX52:
        body = clip.rotations[:, : len(SMPLX22)]
        clip = clip.replace(skeleton=SMPLX22, rotations=body, resting=frozenset())
        clip = clip.noting("Kimodo's SMPL-X body has no fingers, so they are left out")
    if not same_rate(clip.fps, 30.0):
        clip = clip.noting(
            f"Kimodo expects 30 fps and this has {clip.fps:g}; --fps 30 resamples it"
        )
    positions, turns = clip.world()
    arrays = {
        "local_rot_mats": quat.to_matrix(clip.rotations),
        "global_rot_mats": quat.to_matrix(turns),
        "root_positions": clip.root_positions,
        "posed_joints": positions,
    }
    stored = {key: values.astype(np.float32) for key, values in arrays.items()}
    return Encoded(
        pack({**stored, "foot_contacts": _contacts(clip, positions), "fps": clip.fps}), clip.notes
    )


def _contacts(clip: Clip, positions: Floats) -> Bools:
    names = _FEET[len(clip.skeleton)]
    if set(names) <= set(clip.contacts):
        return np.column_stack([clip.contacts[name] for name in names])
    feet = positions[:, [clip.skeleton.index(name) for name in names]]
    speeds = length(derivative(feet, clip.fps))
    return (speeds < _PLANTED_SPEED) & (feet[..., 1] < _PLANTED_HEIGHT)
