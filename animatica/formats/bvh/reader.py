"""A BVH file as a clip: upright, in metres, starting at the pelvis and at its first real frame."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...body import up_and_size
from ...body.hierarchy import rebuild_hierarchy
from ...errors import AnimaticaError
from ...files import read_bytes
from ...motion import Clip, Skeleton, euler, quat, space
from ...motion.arrays import Bools, Floats, length
from ...notes import OPTIONS, Note, info, warning
from ...words import listed
from ..options import UNITS, ReadOptions, metres_per_unit, units_name
from ..source import Source, refuse_missing, single_action_source, unique_names
from . import soma
from .parser import BvhFile, Joint, parse

_ADULT_SPAN = 2.25  # metres along an adult's bones from a toe to a hand
_ADULT_SIZES = (0.78, 1.28)  # times that span: a unit that gives such a size is taken as right
_OTHER_SIZES = (0.45, 1.8)  # children, giants and cartoons, which come in the common units
_MAX_REST_DEPTH = 0.1  # of the skeleton's reach: a rest pose further below 0 is put on the floor
_MIN_INSERTED_JUMP = np.radians(25)  # that some joint rotates by after an inserted first frame
_BLOCK_ROTATIONS = 8192  # converted at a time: few enough to stay in the processor's cache


def read(path: Path, options: ReadOptions) -> Source:
    """Open a BVH file. Its unit and up axis are inferred, unless the options give them."""
    parsed = parse(read_bytes(path))
    clip = soma.to_t_pose_rest(_clip_in_file_space(parsed, options))
    measured = up_and_size.estimate(clip, usual_up="y")
    if options.units is None:
        units = _infer_units(measured.span, clip.skeleton)
    else:
        units = metres_per_unit(options.units)
    up = options.up or measured.up

    # The rest pose is stood up by itself: some files keep it Y up while the motion is Z up.
    rest_rotation = space.upright_rotation("y" if measured.rests_upright == "y" else up)
    clip = space.transformed(clip, rest_rotation, units)
    clip = space.turned(clip, quat.mul(space.upright_rotation(up), quat.inv(rest_rotation)))
    clip = _with_inference_note(clip, options, units, up)
    if not options.keep_first_frame and _starts_with_inserted_pose(clip):
        text = f"Dropped frame 0, an inserted pose; {OPTIONS} keeps it"
        clip = clip[1:].noting(info("first_frame_dropped", text, options=["keep_first_frame"]))
    if clip.translations is not None:
        clip = rebuild_hierarchy(clip)
    rest_depth = -clip.skeleton.rest_positions[:, 1].min()
    if measured.rests_upright and rest_depth > _MAX_REST_DEPTH * clip.skeleton.reach[0]:
        clip = clip.replace(skeleton=clip.skeleton.on_the_floor())
    roots = [joint.name for joint in parsed.joints if joint.parent < 0]
    source = single_action_source(clip.named(path.stem), options, units, up)
    source = replace(source, armatures=roots if len(roots) > 1 else [])

    def read_without_dropouts(action: str | None) -> Clip:
        chosen = source.clip(action)
        refuse_missing(chosen, int(options.frames[0]) if options.frames else 0)
        return chosen.replace(missing={}) if chosen.missing else chosen

    return source if options.allow_missing else replace(source, clip=read_without_dropouts)


def _with_inference_note(clip: Clip, options: ReadOptions, units: float, up: str) -> Clip:
    """The clip with a note on whichever of the unit and the up axis the user did not give."""
    inferred = []
    if options.units is None:
        inferred.append(f"units of {units_name(units)}")
    if options.up is None:
        inferred.append(f"{up.upper()} up")
    if not inferred:
        return clip
    text = f"Inferred {' and '.join(inferred)}; overrule with {OPTIONS}"
    figures = {"unit_m": units}
    return clip.noting(info("units_or_up_inferred", text, figures=figures, options=["units", "up"]))


def _clip_in_file_space(parsed: BvhFile, options: ReadOptions) -> Clip:
    """The motion of one of the file's skeletons, still in the file's own axes and unit."""
    notes = list(parsed.notes)
    joints = _choose_skeleton(parsed.joints, options.armature, notes)
    values, dropouts = _interpolate_dropouts(parsed.values, joints)
    names = unique_names(joint.name for joint in joints)
    if renamed := [name for name, joint in zip(names, joints, strict=True) if name != joint.name]:
        text = f"Numbered joints whose names repeat: {listed(renamed)}"
        notes.append(warning("joints_renamed", text, joints=renamed))
    fps = parsed.fps or options.source_fps
    if fps is None:
        raise AnimaticaError("its Frame Time is no usable time step; give --source-fps")
    scales = [c for joint in joints for name, c in joint.channels.items() if name.endswith("SCALE")]
    if np.abs(values[:, scales] - 1).max(initial=0) > 1e-3:
        notes.append(warning("scale_channels_ignored", "Scale channels are not applied"))
    offsets = np.array([joint.offset for joint in joints])
    skeleton = Skeleton(names, [joint.parent for joint in joints], offsets)
    root, translations = _translations(joints, values, skeleton.offsets, notes)
    rotations = quat.continuous(_local_rotations(joints, values))
    missing = {names[joint]: flags for joint, flags in dropouts.items()}
    return Clip(skeleton, rotations, root, fps, translations, notes=tuple(notes), missing=missing)


def _choose_skeleton(joints: list[Joint], root_name: str | None, notes: list[Note]) -> list[Joint]:
    """The joints under the named ROOT, or else under the one that has most, renumbered from 0."""
    roots = [index for index, joint in enumerate(joints) if joint.parent < 0]
    trees = {a: joints[a:b] for a, b in zip(roots, [*roots[1:], len(joints)], strict=True)}
    candidates = [root for root in roots if root_name in (None, joints[root].name)]
    if not candidates:
        raise AnimaticaError(
            f"there is no root {root_name!r}; it has {listed(joints[r].name for r in roots)}"
        )
    root = max(candidates, key=lambda candidate: len(trees[candidate]))
    if len(candidates) > 1:
        text = f"Read {joints[root].name!r}, one of {len(candidates)} roots; see {OPTIONS}"
        notes.append(info("armature_chosen", text, options=["armature"]))
    return [replace(joint, parent=max(joint.parent - root, -1)) for joint in trees[root]]


def _interpolate_dropouts(values: Floats, joints: list[Joint]) -> tuple[Floats, dict[int, Bools]]:
    """Channels (T, C) with NaN and infinity interpolated linearly, and each joint's such frames."""
    finite = np.isfinite(values)
    if finite.all():
        return values, {}
    values, frames = np.where(finite, values, 0.0), np.arange(len(values))
    dropouts: dict[int, Bools] = {}
    for index, joint in enumerate(joints):
        for channel, column in joint.channels.items():
            gaps = ~finite[:, column]
            if gaps.all():
                raise AnimaticaError(
                    f"joint {joint.name!r} has NaN or infinity for {channel} on every frame"
                )
            if not gaps.any():
                continue
            known = frames[~gaps]
            if len(known) > 1 and known[0] == 0 and gaps[1]:
                known = known[1:]  # frame 0 may be an inserted pose
            curve = values[known, column]
            if channel.endswith("ROTATION"):
                curve = np.unwrap(curve, period=360)
            values[gaps, column] = np.interp(frames[gaps], known, curve)
            dropouts[index] = dropouts.get(index, False) | gaps
    return values, dropouts


def _local_rotations(joints: list[Joint], values: Floats) -> Floats:
    """Local quaternions (T, J, 4) from channels (T, C), each joint in its own Euler order."""
    joints_by_axes = defaultdict(list)
    for index, joint in enumerate(joints):
        axes = "".join(name[0] for name in joint.channels if name.endswith("ROTATION"))
        joints_by_axes[axes].append(index)
    rotations = np.empty((len(values), len(joints), 4))
    for axes, group in joints_by_axes.items():
        order = axes + "".join(axis for axis in "XYZ" if axis not in axes)
        columns = np.array([[joints[j].channels[f"{a}ROTATION"] for a in axes] for j in group], int)
        step = max(_BLOCK_ROTATIONS // len(group), 1)
        for start in range(0, len(values), step):
            block = slice(start, start + step)
            degrees = values[block][:, columns.T].swapaxes(0, 1)
            # Single precision is several times quicker, and good to a micrometre on small angles.
            dtype = np.float32 if np.abs(degrees).max(initial=0) < 1000 else np.float64
            angles: Floats = np.zeros((3, *degrees.shape[1:]), dtype)
            angles[: len(axes)] = degrees * (np.pi / 180)
            rotations[block, group] = euler.to_quat(np.moveaxis(angles, 0, -1), order)
    return rotations


def _translations(
    joints: list[Joint], values: Floats, rest_offsets: Floats, notes: list[Note]
) -> tuple[Floats, Floats | None]:
    """The root's positions (T, 3), and all joints' offsets (T, J, 3), or None if no other slides.

    Position channels replace a joint's OFFSET, unless they are nearly all zero where it is not.
    """
    channels = [
        (index, "XYZ".index(name[0]), column)
        for index, joint in enumerate(joints)
        for name, column in joint.channels.items()
        if name.endswith("POSITION")
    ]
    owners, axes, columns = np.array(channels, int).reshape(-1, 3).T
    curves, rest_values = values[:, columns], rest_offsets[owners, axes]
    longest, below_root = np.abs(rest_offsets).max(), owners > 0
    has_length = below_root & (np.abs(rest_values) > 0.02 * longest)
    always_zero = ~curves[:, has_length].any(axis=0)
    if has_length.sum() > 3 and always_zero.mean() > 0.8:
        text = "Position channels are zero where bones are not, so they add to each OFFSET"
        notes.append(info("positions_added_to_offsets", text))
        curves = curves + np.where(below_root, rest_values, 0.0)
    largest_slide = np.abs(curves[:, below_root] - rest_values[below_root]).max(initial=0)
    count = len(joints) if largest_slide > 1e-5 * longest else 1
    offsets = np.repeat(rest_offsets[None, :count], len(values), axis=0)
    kept = owners < count
    offsets[:, owners[kept], axes[kept]] = curves[:, kept]
    return offsets[:, 0], offsets if count > 1 else None


def _infer_units(span: float | None, skeleton: Skeleton) -> float:
    """The metres per unit that give a person, with this `span` from toe to hand, a human size.

    For other bodies, whose `span` is None, it is the likeliest metric unit.
    """
    if span is None:
        reach = skeleton.reach[0]
        return UNITS["m" if reach < 5 else "cm" if reach < 1000 else "mm"]
    sizes = {
        name: span * UNITS[name] / _ADULT_SPAN for name in ("m", "dm", "cm", "mm", "in", "cmu")
    }
    nearest = min(sizes, key=lambda name: abs(np.log(sizes[name])))
    if _ADULT_SIZES[0] < sizes[nearest] < _ADULT_SIZES[1]:
        return UNITS[nearest]
    for name in ("cm", "m"):
        if _OTHER_SIZES[0] < sizes[name] < _OTHER_SIZES[1]:
            return UNITS[name]
    return _ADULT_SPAN / span


def _starts_with_inserted_pose(clip: Clip) -> bool:
    """Whether the body jumps after frame 0 by far more than it moves in the frames that follow."""
    if len(clip) < 4:
        return False
    start = clip.rotations[:12]
    angles = quat.angle(quat.mul(start[1:], quat.inv(start[:-1])))
    steps = angles @ (clip.skeleton.reach + length(clip.skeleton.offsets).mean())
    # Some converters take a few frames to settle after the inserted pose.
    settled = steps[min(5, len(steps) - 2) :].max()
    stands_out = steps[0] > max(2 * steps[1:].max(), 5 * settled)
    return bool(angles[0].max() > _MIN_INSERTED_JUMP and stands_out)
