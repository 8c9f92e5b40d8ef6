"""AMASS and other SMPL, SMPL-H and SMPL-X parameter files."""

from functools import partial

import numpy as np

from ..body import stature
from ..body.standard import SMPLX22, SMPLX52, conformed
from ..body.standard.smplx import HAND_POSES, PELVIS, SHAPE
from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import Clip, quat, space
from ..motion.arrays import Floats
from ..motion.axes import Y
from .npz import Archive, pack
from .options import UP_AXES, ReadOptions, WriteOptions, metres_per_unit
from .smpl_shape import with_shape
from .source import Encoded, Source, several

POSE_KEYS = ("poses", "pose_body", "body_pose")
SKELETONS = (SMPLX52, SMPLX22)
_UP_KEY = "animatica_up"
_BODY, _HANDS = 66, 90  # numbers a frame


def _from_file_axes(up: str) -> Floats:
    """In AMASS's Z-up world a body faces +Y, so that is what becomes our +Z."""
    return quat.mul(quat.about(Y, np.pi * (up == "z")), space.upright_turn(up))


def read(archive: Archive, name: str, options: ReadOptions) -> Source:
    fps, notes = archive.rate(options.source_fps)
    travel_key = archive.first("trans", "transl")
    travel = archive.numbers(travel_key) if travel_key else None
    if travel is not None and (
        travel.ndim not in (2, 3) or travel.shape[-1] != 3 or not travel.size
    ):
        raise AnimaticaError(f"{travel_key!r} must be frames x 3, not {travel.shape}")
    poses = _poses(archive, None if travel is None else travel.shape[:-1], notes)
    if travel is None:
        notes.append("The file has no 'trans', so the body stays on the spot")
        travel = np.zeros((*poses.shape[:-1], 3))
    skeleton = SMPLX52 if poses.shape[-1] > _BODY else SMPLX22
    check_size(poses.shape[-2], len(skeleton))
    units = metres_per_unit(options.units or "m")
    rotations = quat.from_rotvec(poses.reshape(-1, poses.shape[-2], len(skeleton), 3))
    roots = travel.reshape(len(rotations), -1, 3) * units + PELVIS

    def as_written(sample: int) -> Clip:
        return Clip(skeleton, quat.continuous(rotations[sample]), roots[sample], fps)

    up = options.up or _stated_up(archive)
    inferred = []
    if up is None:
        up = stature.measure(as_written(0), usual_up="z", rest_is_evidence=False).up
        inferred.append(f"Inferred {up.upper()} up; overrule with --up")

    def sample(number: int) -> Clip:
        clip = space.turned(as_written(number), _from_file_axes(up)).noting(*notes)
        return with_shape(clip, archive, number, len(rotations)).noting(*inferred)

    return several([partial(sample, n) for n in range(len(rotations))], name, options, units, up)


def _up_vector(up: str) -> Floats:
    return quat.rotate(quat.inv(_from_file_axes(up)), Y).round() + 0.0


def _stated_up(archive: Archive) -> str | None:
    """Our own files say it: the motion of a swimmer or a sleeper does not."""
    stated = archive.numbers(_UP_KEY) if archive.first(_UP_KEY) else ()
    return next((up for up in UP_AXES if np.array_equal(_up_vector(up), stated)), None)


def _poses(archive: Archive, leading: tuple[int, ...] | None, notes: list[str]) -> Floats:
    """Rotation vectors (..., T, 66), or (..., T, 156) where the hands are posed."""

    def rows(*keys: str, widths: tuple[int, ...]) -> Floats | None:
        nonlocal leading
        if (key := archive.first(*keys)) is None:
            return None
        values = archive.numbers(key)
        leading = leading or values.shape[:1]
        width = int(np.prod(values.shape[len(leading) :]))
        if (
            values.shape[: len(leading)] != leading
            or width not in widths
            or 0 in leading
            or not leading
        ):
            sizes = " or ".join(map(str, widths))
            raise AnimaticaError(
                f"{key!r} has shape {values.shape}, not {' x '.join(map(str, leading))} x {sizes}"
            )
        return values.reshape(*leading, width)

    if (poses := rows("poses", widths=(66, 72, 156, 165))) is not None:
        body, extra = poses[..., :_BODY], poses[..., _BODY:]
        hands = extra[..., -_HANDS:] if extra.shape[-1] >= _HANDS else None
        dropped = extra[..., : extra.shape[-1] % _HANDS]
    else:
        limbs, root = (
            rows("pose_body", "body_pose", widths=(63, 69)),
            rows("root_orient", "global_orient", widths=(3,)),
        )
        if root is None or limbs is None:
            raise AnimaticaError("it has 'pose_body' but no 'root_orient'")
        body = np.concatenate([root, limbs[..., :63]], axis=-1)
        hands = rows("pose_hand", widths=(_HANDS,))
        left, right = (rows(f"{side}_hand_pose", widths=(45,)) for side in ("left", "right"))
        if hands is None and left is not None and right is not None:
            hands = np.concatenate([left, right], axis=-1)
        face = (rows("pose_jaw", "jaw_pose", widths=(3,)), rows("pose_eye", widths=(6,)))
        dropped = np.concatenate(
            [limbs[..., 63:], *(part for part in face if part is not None)], axis=-1
        )
    if dropped.any():
        notes.append(
            "Jaw, eye and SMPL palm rotations are left out: the skeleton has no such joints"
        )
    return body if hands is None or not hands.any() else np.concatenate([body, hands], axis=-1)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """SMPL-X parameters, under both the whole `poses` and the split keys."""
    shape = clip.skeleton.smpl_shape or SHAPE
    clip = conformed(clip, SKELETONS)
    if options.betas is not None:
        shape = shape._replace(betas=tuple(options.betas))
        clip = clip.noting(
            "The motion is not fitted to the given betas: a body with other legs floats or sinks"
        )
    placed = space.turned(clip, quat.inv(_from_file_axes(options.up or "z")))
    vectors = quat.to_rotvec(placed.rotations).reshape(len(clip), -1)
    poses = np.zeros((len(clip), 165))
    poses[:, :_BODY] = vectors[:, :_BODY]
    if isinstance(options.hand_pose, str):
        poses[:, -_HANDS:] = HAND_POSES[options.hand_pose]
    elif options.hand_pose is not None:
        poses[:, -_HANDS:] = options.hand_pose
    elif vectors.shape[1] > _BODY:
        poses[:, -_HANDS:] = vectors[:, _BODY:]
    parts = np.split(poses, [3, 66, 69, 75], axis=1)
    arrays = {
        "gender": shape.gender,
        "surface_model_type": "smplx",
        "mocap_frame_rate": clip.fps,
        "mocap_time_length": len(clip) / clip.fps,
        "betas": shape.betas,
        "num_betas": len(shape.betas),
        "trans": placed.root_positions - PELVIS,
        "poses": poses,
        _UP_KEY: _up_vector(options.up or "z"),
        **dict(
            zip(
                ("root_orient", "pose_body", "pose_jaw", "pose_eye", "pose_hand"),
                parts,
                strict=True,
            )
        ),
    }
    return Encoded(pack(arrays), clip.notes)
