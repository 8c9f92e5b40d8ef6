"""AMASS (Mahmood et al., 2019) and other SMPL, SMPL-H and SMPL-X parameter files.

Every file is read onto one standard body. Its own shape, `betas` and `gender`, cannot be applied
without the licensed body model, so it is only carried along, to be written again.
"""

from dataclasses import replace

import numpy as np

from ...body import up_and_size
from ...body.humanoid import Humanoid
from ...body.legs import human_legs
from ...body.standard import SMPLX22, SMPLX52
from ...body.standard.smplx import HAND_POSES, PELVIS, SHAPE
from ...body.standard.tables import on_standard_skeleton
from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import Clip, quat, space
from ...motion.arrays import Floats, Y
from ...motion.skeleton import SmplShape
from ...notes import OPTIONS, info, warning
from ...solve.contacts import detect_contacts
from ..options import UP_AXES, ReadOptions, WriteOptions
from ..source import Encoded, Source, numbered_actions_source, units_and_up
from .npz import NpzArchive, encode_npz
from .smpl_layout import read_poses, read_trans

POSE_KEYS = ("poses", "pose_body", "body_pose")
SKELETONS = (SMPLX52, SMPLX22)
_UP_KEY = "animatica_up"  # our files state their up axis: a swimmer's motion does not tell it
_BODY_WIDTH, _HANDS_WIDTH = 66, 90  # numbers a frame: rotation vectors of 22 and of 30 joints

# Metres. Our body is tall, and a short adult's stands about this much higher for the same `trans`.
# A floor that is farther from 0 is not explained by the shape.
_MAX_FLOOR_OFFSET = 0.35
_NOTED_FLOOR_OFFSET = 0.03  # metres: the least that `check` would report as a gap


def read(archive: NpzArchive, name: str, options: ReadOptions) -> Source:
    """Open an archive of SMPL parameters. If it has several samples, each is an action."""
    fps, notes = archive.frame_rate(options.source_fps)
    trans, poses = read_trans(archive), read_poses(archive, notes)
    if trans is None:
        text = "The file has no 'trans', so the body stays on the spot"
        notes.append(warning("no_root_motion", text))
        trans = np.zeros((*poses.shape[:-1], 3))
    skeleton = SMPLX52 if poses.shape[-1] > _BODY_WIDTH else SMPLX22
    check_size(poses.shape[-2], len(skeleton))
    units, _ = units_and_up(options)
    rotations = quat.from_rotvec(poses.reshape(-1, poses.shape[-2], len(skeleton), 3))
    root_positions = trans.reshape(len(rotations), -1, 3) * units + PELVIS

    def clip_in_file_axes(sample: int) -> Clip:
        return Clip(skeleton, quat.continuous(rotations[sample]), root_positions[sample], fps)

    up = options.up or _stated_up(archive)
    up_notes = []
    if up is None:
        up = up_and_size.estimate(clip_in_file_axes(0), usual_up="z", rest_is_evidence=False).up
        text = f"Inferred {up.upper()} up; overrule with {OPTIONS}"
        up_notes.append(info("units_or_up_inferred", text, options=["up"]))

    def read_sample(sample: int) -> Clip:
        clip = space.turned(clip_in_file_axes(sample), from_file_axes(up)).noting(*notes)
        return _with_file_shape(clip, archive, sample, len(rotations)).noting(*up_notes)

    return numbered_actions_source(read_sample, len(rotations), name, options, up)


def from_file_axes(up: str) -> Floats:
    """The rotation (4,) from a file's axes to ours. In a Z-up file a body faces +Y, our +Z."""
    heading = np.pi if up == "z" else 0.0
    return quat.mul(quat.about(Y, heading), space.upright_rotation(up))


def _up_vector(up: str) -> Floats:
    """The unit vector (3,) of an axis such as "-z"."""
    return quat.rotate(quat.inv(from_file_axes(up)), Y).round() + 0.0


def _stated_up(archive: NpzArchive) -> str | None:
    """The up axis that a file written by us states. None for other files."""
    stated = archive.numbers(_UP_KEY) if _UP_KEY in archive.keys else ()
    return next((up for up in UP_AXES if np.array_equal(_up_vector(up), stated)), None)


def _with_file_shape(clip: Clip, archive: NpzArchive, sample: int, sample_count: int) -> Clip:
    """The upright clip of one sample, with the archive's body shape recorded on its skeleton.

    `trans` puts the file's own body on the floor, so ours, with legs of another length, stands
    above or below it. The rest pose is moved to that height, which makes it the clip's floor.
    Otherwise `clean` would move the take, and the file's own body would then float.
    """
    try:
        shape = _read_shape(archive, sample, sample_count)
    except AnimaticaError as error:
        return clip.noting(warning("shape_dropped", f"The body's shape is left out: {error}"))
    if shape is None or _is_standard_shape(shape):
        return clip
    floor = detect_contacts(clip, human_legs(Humanoid.of(clip.skeleton))).floor
    skeleton = replace(clip.skeleton, smpl_shape=shape)
    text = "The body has a standard shape: betas are not applied, but are kept for writing AMASS"
    notes = [info("betas_not_applied", text)]
    if abs(floor) < _MAX_FLOOR_OFFSET:
        skeleton = skeleton.shifted(floor * Y)
        if abs(floor) > _NOTED_FLOOR_OFFSET:
            text = (
                f"The feet stand at {floor:.2f} m, which is put down to the body's shape and taken "
                f"as the floor; overrule with {OPTIONS}"
            )
            figures = {"floor_m": floor}
            notes.append(info("floor_from_shape", text, figures=figures, options=["floor"]))
    return clip.replace(skeleton=skeleton).noting(*notes)


def _read_shape(archive: NpzArchive, sample: int, sample_count: int) -> SmplShape | None:
    """One sample's betas and gender. None if the archive has neither."""
    if not archive.first_key("betas", "gender"):
        return None
    betas = archive.numbers("betas") if "betas" in archive.keys else np.zeros(len(SHAPE.betas))
    if not betas.size:
        raise AnimaticaError("'betas' is empty")
    if betas.ndim > 1 and len(betas) == sample_count:
        betas = betas[sample]
    betas = np.atleast_2d(betas)
    mean = betas.reshape(-1, betas.shape[-1]).mean(axis=0)  # estimators give a shape for each frame
    gender = archive.text("gender") if "gender" in archive.keys else "neutral"
    return SmplShape(tuple(mean.tolist()), gender)


def _is_standard_shape(shape: SmplShape) -> bool:
    """Whether this is the shape of the body that our SMPL-X skeletons have."""
    is_same_model = shape.gender == SHAPE.gender and len(shape.betas) == len(SHAPE.betas)
    return is_same_model and np.allclose(shape.betas, SHAPE.betas, rtol=0, atol=1e-6)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on an SMPL-X skeleton as an .npz, with both the whole `poses` and the split keys."""
    shape = clip.skeleton.smpl_shape or SHAPE
    clip = on_standard_skeleton(clip, SKELETONS)
    if options.betas is not None:
        shape = shape._replace(betas=tuple(options.betas))
        text = "The motion is not fitted to the given betas: a body with other legs floats or sinks"
        clip = clip.noting(warning("betas_not_fitted", text))
    up = options.up or "z"
    in_file_axes = space.turned(clip, quat.inv(from_file_axes(up)))
    rotation_vectors = quat.to_rotvec(in_file_axes.rotations).reshape(len(clip), -1)
    poses = np.zeros((len(clip), 165))
    poses[:, :_BODY_WIDTH] = rotation_vectors[:, :_BODY_WIDTH]
    if isinstance(options.hand_pose, str):
        poses[:, -_HANDS_WIDTH:] = HAND_POSES[options.hand_pose]
    elif options.hand_pose is not None:
        poses[:, -_HANDS_WIDTH:] = options.hand_pose
    elif rotation_vectors.shape[1] > _BODY_WIDTH:
        poses[:, -_HANDS_WIDTH:] = rotation_vectors[:, _BODY_WIDTH:]
    arrays = {
        "gender": shape.gender,
        "surface_model_type": "smplx",
        "mocap_frame_rate": clip.fps,
        "mocap_time_length": len(clip) / clip.fps,
        "betas": shape.betas,
        "num_betas": len(shape.betas),
        "trans": in_file_axes.root_positions - PELVIS,
        "poses": poses,
        _UP_KEY: _up_vector(up),
        "root_orient": poses[:, :3],
        "pose_body": poses[:, 3:66],
        "pose_jaw": poses[:, 66:69],
        "pose_eye": poses[:, 69:75],
        "pose_hand": poses[:, 75:],
    }
    return Encoded(encode_npz(arrays), clip.notes)
