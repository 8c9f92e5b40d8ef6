"""A BVH file as a clip: upright, in metres, starting at the pelvis and at its first real frame."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...body import stature
from ...body.tree import rebuilt
from ...errors import AnimaticaError
from ...files import read_bytes
from ...motion import Clip, Skeleton, euler, quat, space
from ...motion.arrays import Floats, length
from ...words import listed
from ..options import UNITS, ReadOptions, metres_per_unit, units_name
from ..source import Source, single
from ..text import unique_names
from . import soma
from .missing import refuse_missing, with_placeholders
from .parsing import Joint, Parsed, parse

_USUAL_SPAN = 2.25  # metres along an adult's bones from a toe to a hand


def read(path: Path, options: ReadOptions) -> Source:
    parsed = parse(read_bytes(path))
    clip = soma.in_t_pose(_as_written(parsed, options))
    found = stature.measure(clip, usual_up="y")
    units = (
        _infer_units(found.span, clip) if options.units is None else metres_per_unit(options.units)
    )
    up = options.up or found.up
    inferred = [f"units of {units_name(units)}"] * (options.units is None)
    inferred += [f"{up.upper()} up"] * (options.up is None)

    # The rest pose is stood up by itself: some files keep it Y up while the motion is Z up.
    rest_turn = space.upright_turn(found.rests_upright if found.rests_upright == "y" else up)
    clip = space.transformed(clip, rest_turn, units)
    clip = space.turned(clip, quat.mul(space.upright_turn(up), quat.inv(rest_turn)))
    if inferred:
        clip = clip.noting(f"Inferred {' and '.join(inferred)}; overrule with --units and --up")
    if not options.keep_first_frame and _starts_with_calibration(clip):
        clip = clip[1:].noting("Dropped frame 0, an inserted pose; --keep-first-frame keeps it")
    if clip.translations is not None:
        clip = rebuilt(clip)
    if (
        found.rests_upright
        and clip.skeleton.rest_positions[:, 1].min() < -0.1 * clip.skeleton.reach[0]
    ):
        clip = clip.replace(skeleton=clip.skeleton.on_the_floor())
    roots = [joint.name for joint in parsed.joints if joint.parent < 0]
    source = single(clip.named(path.stem), options, units, up, roots if len(roots) > 1 else [])

    def complete(action: str | None) -> Clip:
        chosen = source.clip(action)
        refuse_missing(chosen, int(options.frames[0]) if options.frames else 0)
        return chosen.replace(missing={}) if chosen.missing else chosen

    return source if options.allow_missing else replace(source, clip=complete)


def _as_written(parsed: Parsed, options: ReadOptions) -> Clip:
    """In the file's own axes and unit."""
    notes = list(parsed.notes)
    joints = _one_skeleton(parsed.joints, options.armature, notes)
    values, gaps = with_placeholders(parsed.values, joints)
    names = unique_names(joint.name for joint in joints)
    if renamed := [name for name, joint in zip(names, joints, strict=True) if name != joint.name]:
        notes.append(f"Numbered joints whose names repeat: {listed(renamed)}")
    fps = parsed.fps or options.source_fps
    if fps is None:
        raise AnimaticaError("its Frame Time is no usable time step; give --source-fps")
    scales = [c for joint in joints for name, c in joint.channels.items() if name.endswith("SCALE")]
    if np.abs(values[:, scales] - 1).max(initial=0) > 1e-3:
        notes.append("Scale channels are not applied")
    skeleton = Skeleton(
        names, [joint.parent for joint in joints], np.array([j.offset for j in joints])
    )
    root, translations = _positions(joints, values, skeleton.offsets, notes)
    rotations = quat.continuous(_rotations(joints, values))
    missing = {names[joint]: flags for joint, flags in gaps.items()}
    return Clip(skeleton, rotations, root, fps, translations, notes=tuple(notes), missing=missing)


def _one_skeleton(joints: list[Joint], wanted: str | None, notes: list[str]) -> list[Joint]:
    starts = [number for number, joint in enumerate(joints) if joint.parent < 0]
    trees = {a: joints[a:b] for a, b in zip(starts, [*starts[1:], len(joints)], strict=True)}
    named = [start for start in starts if wanted in (None, joints[start].name)]
    if not named:
        raise AnimaticaError(
            f"there is no root {wanted!r}; it has {listed(joints[s].name for s in starts)}"
        )
    start = max(named, key=lambda first: len(trees[first]))
    if len(named) > 1:
        notes.append(f"Read {joints[start].name!r}, one of {len(named)} roots; see --armature")
    return [Joint(j.name, max(j.parent - start, -1), j.offset, j.channels) for j in trees[start]]


def _rotations(joints: list[Joint], values: Floats) -> Floats:
    by_order = defaultdict(list)
    for number, joint in enumerate(joints):
        axes = "".join(name[0] for name in joint.channels if name.endswith("ROTATION"))
        by_order[axes].append(number)
    rotations = np.empty((len(values), len(joints), 4))
    for axes, members in by_order.items():
        order = axes + "".join(axis for axis in "XYZ" if axis not in axes)
        columns = np.array(
            [[joints[j].channels[f"{a}ROTATION"] for a in axes] for j in members], int
        )
        step = max(8192 // len(members), 1)  # few enough to stay in the processor's cache
        for start in range(0, len(values), step):
            rows = values[start : start + step]
            degrees = rows[:, columns.T].swapaxes(0, 1)
            # Single precision is several times quicker, and good to a micrometre on small angles.
            kind = np.float32 if np.abs(degrees).max(initial=0) < 1000 else np.float64
            angles: Floats = np.zeros((3, len(rows), len(members)), kind)
            angles[: len(axes)] = degrees * (np.pi / 180)
            rotations[start : start + step, members] = euler.to_quat(
                np.moveaxis(angles, 0, -1), order
            )
    return rotations


def _positions(
    joints: list[Joint], values: Floats, rest: Floats, notes: list[str]
) -> tuple[Floats, Floats | None]:
    """The root's positions, and every joint's if any other moves. Channels replace the OFFSET."""
    places = [
        (number, "XYZ".index(name[0]), column)
        for number, joint in enumerate(joints)
        for name, column in joint.channels.items()
        if name.endswith("POSITION")
    ]
    owners, axes, columns = np.array(places, int).reshape(-1, 3).T
    moved, others = values[:, columns], owners > 0
    long = others & (np.abs(rest[owners, axes]) > 0.02 * np.abs(rest).max())
    if long.sum() > 3 and (~moved[:, long].any(axis=0)).mean() > 0.8:
        notes.append("Position channels are zero where bones are not, so they add to each OFFSET")
        moved = moved + rest[owners, axes] * others
    strays = np.abs(moved[:, others] - rest[owners, axes][others]).max(initial=0)
    count = len(joints) if strays > 1e-5 * np.abs(rest).max() else 1
    offsets = np.repeat(rest[None, :count], len(values), axis=0)
    offsets[:, owners[owners < count], axes[owners < count]] = moved[:, owners < count]
    return offsets[:, 0], offsets if count > 1 else None


def _infer_units(span: float | None, clip: Clip) -> float:
    """The unit that makes a person person-sized. For other bodies, the likeliest metric one."""
    if span is None:
        reach = clip.skeleton.reach[0]
        return UNITS["m" if reach < 5 else "cm" if reach < 1000 else "mm"]
    sizes = {
        name: span * UNITS[name] / _USUAL_SPAN for name in ("m", "dm", "cm", "mm", "in", "cmu")
    }
    nearest = min(sizes, key=lambda name: abs(np.log(sizes[name])))
    if 0.78 < sizes[nearest] < 1.28:
        return UNITS[nearest]
    # Children, giants and cartoons come in the common units.
    return next(
        (UNITS[name] for name in ("cm", "m") if 0.45 < sizes[name] < 1.8), _USUAL_SPAN / span
    )


def _starts_with_calibration(clip: Clip) -> bool:
    """Whether the body jumps after frame 0 by far more than it moves in the frames that follow."""
    if len(clip) < 4:
        return False
    start = clip.rotations[:12]
    turns = quat.angle(quat.mul(start[1:], quat.inv(start[:-1])))
    steps = turns @ (clip.skeleton.reach + length(clip.skeleton.offsets).mean())
    # Some converters take a few frames to settle after the inserted pose.
    settled = steps[min(5, len(steps) - 2) :].max()
    return bool(
        turns[0].max() > np.radians(25) and steps[0] > max(2 * steps[1:].max(), 5 * settled)
    )
