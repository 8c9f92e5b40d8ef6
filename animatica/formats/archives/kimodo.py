"""Kimodo's motion archives. They name no joints: the joint count tells the skeleton."""

import numpy as np

from ...body.standard import G1, SMPLX22, SMPLX52, SOMA30, SOMA77
from ...body.standard.tables import on_standard_skeleton
from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import Clip, Skeleton, kinematics, quat, rigid
from ...motion.arrays import Bools, Floats, length
from ...motion.filters import derivative
from ...motion.resample import same_rate
from ...notes import OPTIONS, warning
from ..options import ReadOptions, WriteOptions
from ..source import Encoded, Source, numbered_actions_source, override_units_and_up
from .npz import NpzArchive, encode_npz

ROTATION_KEYS = ("local_rot_mats", "global_rot_mats")
SKELETONS = (SOMA77, SOMA30, G1, SMPLX22, SMPLX52)
_SKELETON_BY_SIZE = {len(skeleton): skeleton for skeleton in (SMPLX22, SOMA30, G1, SOMA77)}
_SOMA_FEET = ("LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase")
FEET_BY_SIZE = {
    22: ("left_ankle", "left_foot", "right_ankle", "right_foot"),
    30: _SOMA_FEET,
    34: ("left_ankle_roll_skel", "left_toe_base", "right_ankle_roll_skel", "right_toe_base"),
    77: _SOMA_FEET,
}
_PLANTED_SPEED, _PLANTED_HEIGHT = 0.15, 0.10  # Kimodo's own rule for a contact, in m/s and m
_MATRIX_TOLERANCE = 0.05  # how far an element may be from that of a true rotation matrix


def read(archive: NpzArchive, name: str, options: ReadOptions) -> Source:
    """Open a Kimodo archive. If it has several samples, each is an action."""
    fps, notes = archive.frame_rate(options.source_fps)
    rotation_key = archive.first_key(*ROTATION_KEYS)
    assert rotation_key
    matrices = archive.numbers(rotation_key)
    shape = matrices.shape
    holds_matrices = len(shape) in (4, 5) and shape[-2:] == (3, 3) and 0 not in shape
    if not holds_matrices or shape[-3] not in _SKELETON_BY_SIZE:
        raise AnimaticaError(
            f"{rotation_key!r} must be frames x 22, 30, 34 or 77 joints x 3 x 3, not {shape}"
        )
    skeleton, leading = _SKELETON_BY_SIZE[shape[-3]], shape[:-3]
    check_size(leading[-1], len(skeleton))
    matrices = matrices.reshape(-1, *shape[-4:])

    def read_frames(key: str, *frame_shapes: tuple[int, ...]) -> Floats | None:
        """An optional array as (samples, T, ...), each frame having one of these shapes."""
        if key not in archive.keys:
            return None
        values = archive.numbers(key)
        allowed = [(*leading, *frame_shape) for frame_shape in frame_shapes]
        if values.shape not in allowed:
            raise AnimaticaError(f"{key!r} must have shape {allowed[0]}, not {values.shape}")
        return values.reshape(-1, *values.shape[len(leading) - 1 :])

    positions = read_frames("posed_joints", (len(skeleton), 3))
    root_positions = read_frames("root_positions", (3,))
    if positions is not None:
        root_positions = positions[:, :, 0]
    if root_positions is None:
        raise AnimaticaError("it has neither 'root_positions' nor 'posed_joints'")
    contacts = read_frames("foot_contacts", (4,), (6,))

    def read_sample(sample: int) -> Clip:
        rotations = _local_rotations(matrices[sample], rotation_key, skeleton)
        clip = Clip(skeleton, rotations, root_positions[sample], fps)
        if positions is not None:  # they overrule our skeleton: the body may have another shape
            clip = rigid.from_world(skeleton, positions[sample], clip.world()[1], fps)
        if contacts is not None:
            planted = contacts[sample][:, contact_columns(contacts.shape[-1])].T > 0.5
            feet = FEET_BY_SIZE[len(skeleton)]
            clip = clip.replace(contacts=dict(zip(feet, planted, strict=True)))
        return override_units_and_up(clip, options).noting(*notes)

    return numbered_actions_source(read_sample, len(matrices), name, options)


def contact_columns(width: int) -> list[int]:
    """The columns of the ankles and toes in 'foot_contacts'. One of 6 also has the toes' ends."""
    right = width // 2  # the first column of the right foot
    return [0, 1, right, right + 1]


def _local_rotations(matrices: Floats, key: str, skeleton: Skeleton) -> Floats:
    """Local quaternions (T, J, 4) from the local or global matrices (T, J, 3, 3) under `key`."""
    rotations = quat.from_matrix(matrices)
    is_wrong = np.abs(quat.to_matrix(rotations) - matrices).max(axis=(2, 3)) > _MATRIX_TOLERANCE
    if is_wrong.any():
        raise AnimaticaError(f"{key!r} at {np.argwhere(is_wrong)[0].tolist()} is not a rotation")
    if key == "global_rot_mats":
        rotations = kinematics.local_rotations(skeleton.parents, rotations)
    return quat.continuous(rotations)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on one of Kimodo's skeletons as an .npz of matrices, positions and contacts."""
    clip = on_standard_skeleton(clip, SKELETONS)
    if clip.skeleton is SMPLX52:
        body = clip.rotations[:, : len(SMPLX22)]
        clip = clip.replace(skeleton=SMPLX22, rotations=body, resting=frozenset())
        text = "Kimodo's SMPL-X body has no fingers, so they are left out"
        clip = clip.noting(warning("fingers_dropped", text))
    if not same_rate(clip.fps, 30.0):
        text = f"Kimodo expects 30 fps and this has {clip.fps:g}; {OPTIONS} 30 resamples it"
        figures = {"rate_fps": clip.fps}
        clip = clip.noting(warning("rate_unexpected", text, figures=figures, options=["fps"]))
    positions, world_rotations = clip.world()
    arrays = {
        "local_rot_mats": quat.to_matrix(clip.rotations).astype(np.float32),
        "global_rot_mats": quat.to_matrix(world_rotations).astype(np.float32),
        "root_positions": clip.root_positions.astype(np.float32),
        "posed_joints": positions.astype(np.float32),
        "foot_contacts": foot_contacts(clip, positions),
        "fps": clip.fps,
    }
    return Encoded(encode_npz(arrays), clip.notes)


def foot_contacts(clip: Clip, positions: Floats) -> Bools:
    """Ankle and toe contacts (T, 4): the clip's own, else by Kimodo's rule from world positions."""
    names = FEET_BY_SIZE[len(clip.skeleton)]
    if set(names) <= set(clip.contacts):
        return np.column_stack([clip.contacts[name] for name in names])
    feet = positions[:, [clip.skeleton.index(name) for name in names]]
    speeds = length(derivative(feet, clip.fps))
    return (speeds < _PLANTED_SPEED) & (feet[..., 1] < _PLANTED_HEIGHT)
