"""Joint positions alone, as most research models give them: in an .npy, or in an .npz.

Such a file names no joints, so their count tells the skeleton. Bone lengths are measured, and
rotations are fitted.
"""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...body import up_and_size
from ...body.humanoid import Humanoid
from ...body.humanoid.roles import LEG
from ...body.legs import human_legs
from ...body.standard import SMPLX22, SOMA30, SOMA77
from ...body.standard.smplx import SMPL24
from ...errors import AnimaticaError
from ...files import read_bytes
from ...limits import check_size
from ...motion import Clip, Skeleton, quat, space
from ...motion.arrays import Bools, Floats, cross, dot, length, unit
from ...motion.filters import gaussian_filter
from ...motion.resample import same_rate
from ...notes import Note, info, warning
from ...solve.point_fit import clip_from_points, first_guess
from ...words import count
from ..inference import infer_units, with_inference_note
from ..options import ReadOptions, WriteOptions
from ..preserving.losses import rate_not_stored_note
from ..rates import ASSUMED_FPS
from ..source import Encoded, Source, numbered_actions_source, units_and_up
from . import humanml3d
from .kimodo import FEET_BY_SIZE, contact_columns
from .npz import NpzArchive, npy_as_archive, npy_shape

KEY = "posed_joints"
NOT_PRESERVED = "joint positions alone are not written back as they came; leave out --preserve"
WRITTEN_SKELETONS = (SMPLX22, SMPLX22)  # with fingers or without, it is the 22 joints of the body

_SKELETON_BY_SIZE = {len(each): each for each in (SMPLX22, SMPL24, SOMA30, SOMA77)}
_SHAPES = "frames x 22, 24, 30 or 77 joints x 3, or frames x HumanML3D's 263 features"
_POOR_FIT = 0.02  # metres, on average over the joints
_BACKWARDS = -0.2  # the cosine between the toes and the front, below which a body is mirrored
_AT_THE_ORIGIN = 0.001  # metres
_JITTER_FRAMES = 2.0  # an estimator's jitter is smoothed over these before its bones are judged
_NO_BODY = 0.15  # a usual bone that changes its length by this share from frame to frame is none


def is_joint_array(header: bytes) -> bool:
    """Whether an .npy file that starts with these bytes has the shape of joint positions."""
    return _samples_shape(npy_shape(header)) is not None


def read_npy(path: Path, options: ReadOptions) -> Source:
    return read(npy_as_archive(read_bytes(path), "array"), path.stem, options, "array")


def read(archive: NpzArchive, name: str, options: ReadOptions, key: str = KEY) -> Source:
    """Open the positions or features under `key`. If they are a batch, each sample is an action."""
    values = archive.numbers(key)
    if (shape := _samples_shape(values.shape)) is None:
        raise AnimaticaError(
            f"it must hold {_SHAPES}, not the shape {values.shape}; transpose or slice it"
        )
    samples, has_features = values.reshape(shape), shape[-1] == humanml3d.FEATURES
    check_size(shape[1], len(SMPLX22) if has_features else shape[2])
    if has_features:
        fps, notes = options.source_fps or humanml3d.FPS, list[Note]()
    else:
        fps, notes = archive.frame_rate(options.source_fps)

    def positions_of(sample: int) -> Floats:
        frames = _without_padding(samples[sample], f"sample {sample}" if len(samples) > 1 else "it")
        return humanml3d.joint_positions(frames) if has_features else frames

    first = positions_of(0)
    template = _SKELETON_BY_SIZE[first.shape[1]]
    _refuse_stretching(template, first, has_features)
    if not has_features and _is_left_handed(template, first):
        text = "The joints are a body's mirror image, as in Unity's left-handed axes; X is negated"
        notes.append(warning("left_handed_axes", text))
        samples = samples * (-1, 1, 1)
        first = positions_of(0)
    contacts = _foot_contacts(archive, samples, has_features)
    inferred = (1.0, "y") if has_features else _infer_units_and_up(template, first)
    units, up = units_and_up(options, *inferred)

    def read_sample(sample: int) -> Clip:
        positions = units * quat.rotate(space.upright_rotation(up), positions_of(sample))
        clip = clip_from_points(template, positions, fps)
        clip = clip.noting(*notes, _fit_note(length(clip.positions() - positions)))
        clip = clip.noting(*_frame_notes(positions, shape[1]))
        if contacts is not None:
            feet = FEET_BY_SIZE[len(SMPLX22) if template is SMPL24 else len(template)]
            clip = clip.replace(
                contacts=dict(zip(feet, contacts[sample, : len(clip)].T, strict=True))
            )
        return clip if inferred == (1.0, "y") else with_inference_note(clip, options, units, up)

    return numbered_actions_source(read_sample, len(samples), name, options, up, units)


def holds(skeleton: Skeleton) -> bool:
    """Whether a skeleton has SMPL's body joints. Its bones may be of any length."""
    return set(SMPLX22.names) <= set(skeleton.names)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """The positions (T, 22, 3) of SMPL's body joints, in metres with Y up.

    A clip that was read from 24 joints keeps them all.
    """
    kept = SMPL24 if clip.skeleton.names == SMPL24.names else SMPLX22
    positions = clip.positions([clip.skeleton.index(name) for name in kept.names])
    if not same_rate(clip.fps, ASSUMED_FPS):
        clip = clip.noting(rate_not_stored_note(clip.fps))
    np.save(saved := io.BytesIO(), positions.astype(np.float32))
    return Encoded(saved.getvalue(), clip.notes)


def _samples_shape(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """An array's shape as (samples, T, J, 3) or (samples, T, 263), or None if it is neither."""
    if shape[-1:] == (humanml3d.FEATURES,):
        frame = 1
    elif shape[-1:] == (3,) and len(shape) > 2 and shape[-2] in _SKELETON_BY_SIZE:
        frame = 2
    else:
        return None
    if len(shape) - frame not in (1, 2) or min(shape) < 1:
        return None
    return (1, *shape)[-frame - 2 :]


def _without_padding(frames: Floats, name: str) -> Floats:
    """A sample's frames (T, ...), less the zeros that pad it to the longest of its batch."""
    is_filled = frames.reshape(len(frames), -1).any(axis=1)
    length_kept = len(frames) - is_filled[::-1].argmax()
    if not is_filled.any():
        raise AnimaticaError(f"{name} is all zeros")
    if not is_filled[:length_kept].all():
        frame = is_filled.argmin()
        raise AnimaticaError(f"{name} is all zeros on frame {frame}; fill that in, or cut it off")
    return frames[:length_kept]


def _frame_notes(positions: Floats, stored_frames: int) -> Iterator[Note]:
    """Notes that padding was left out of the positions (T, J, 3), or that they have no travel."""
    if padding := stored_frames - len(positions):
        yield info("padding_left_out", f"Left out {count(padding, 'frame')} of zeros at the end")
    if length(positions[:, 0]).max() < _AT_THE_ORIGIN:
        text = (
            "The pelvis is always at the origin, so the file has no travel and no floor; "
            "`animatica capture` stands it on the floor, on the spot"
        )
        yield warning("pelvis_at_origin", text)


def _refuse_stretching(template: Skeleton, positions: Floats, are_features: bool) -> None:
    """Raise an error if the points (T, J, 3) do not keep their distances, as joints would."""
    positions = gaussian_filter(positions, _JITTER_FRAMES)
    bones = length(positions[:, 1:] - positions[:, template.parents[1:]])
    lengths = bones.mean(axis=0)
    if np.median(lengths) > 0 and np.median(bones.std(axis=0) - _NO_BODY * lengths) < 0:
        return
    cure = "if the features are normalised, undo that" if are_features else "check the joint order"
    raise AnimaticaError(f"its points keep no bone lengths, so they are no body's joints; {cure}")


def _is_left_handed(template: Skeleton, positions: Floats) -> bool:
    """Whether the toes clearly point backwards, by the hips' left and right and the shins' up."""
    person = Humanoid.of(template)
    hips, knees, ankles = (positions[:, pair] for pair in person.limbs(LEG).T)
    toes = positions[:, human_legs(person).toes]
    forwards = unit(cross(hips[:, :1] - hips[:, 1:], knees - ankles))
    return bool(np.median(dot(forwards, unit(toes - ankles))) < _BACKWARDS)


def _foot_contacts(archive: NpzArchive, samples: Floats, are_features: bool) -> Bools | None:
    """When the ankles and toes are planted (samples, T, 4), if the file says so."""
    if are_features:
        return np.array([humanml3d.foot_contacts(each) for each in samples])
    if "foot_contacts" not in archive.keys:
        return None
    flags, frames = archive.numbers("foot_contacts"), samples.shape[:2]
    if flags.shape[-2:] not in ((frames[1], 4), (frames[1], 6)) or flags[..., 0].size != np.prod(
        frames
    ):
        raise AnimaticaError(
            f"'foot_contacts' must have 4 flags a frame, not the shape {flags.shape}"
        )
    return flags.reshape(*frames, -1)[..., contact_columns(flags.shape[-1])] > 0.5


def _infer_units_and_up(template: Skeleton, positions: Floats) -> tuple[float, str]:
    rough = first_guess(template, positions[:: len(positions) // 100 + 1], ASSUMED_FPS)
    measured = up_and_size.estimate(rough, usual_up="y", rest_is_evidence=False)
    return infer_units(measured.span, rough.skeleton), measured.up


def _fit_note(misses: Floats) -> Note:
    """What to know of a fit that misses the joints by so many metres (T, J)."""
    figures = {"mean_m": float(misses.mean()), "worst_m": float(misses.max())}
    sizes = f"{1000 * misses.mean():.1f} mm on average and {1000 * misses.max():.1f} mm at most"
    if misses.mean() > _POOR_FIT:
        text = f"No skeleton fits these joint positions well: it is off by {sizes}"
        return warning("points_fit_poorly", text, figures=figures)
    text = f"Rotations were fitted to the joint positions, within {sizes}; twist is a guess"
    return info("points_fitted", text, figures=figures)
