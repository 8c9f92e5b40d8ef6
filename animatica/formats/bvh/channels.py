"""A BVH file's channels as one skeleton's rotations and offsets, in its own axes and unit."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, euler, quat
from ...motion.arrays import Bools, Floats
from ...notes import OPTIONS, Note, info, warning
from ...words import listed
from ..options import ReadOptions
from ..source import unique_names
from .parser import BvhFile, Joint

_BLOCK_ROTATIONS = 8192  # converted at a time: few enough to stay in the processor's cache


@dataclass(frozen=True)
class FileMotion:
    """One skeleton of a file: its `joints`, and a `clip` with just those, in the same order.

    `values` (T, C) are all the file's channels, with that skeleton's dropouts interpolated.
    """

    joints: list[Joint]
    values: Floats
    clip: Clip


def file_motion(parsed: BvhFile, options: ReadOptions) -> FileMotion:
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
    clip = Clip(skeleton, rotations, root, fps, translations, notes=tuple(notes), missing=missing)
    return FileMotion(joints, values, clip)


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
        joints_by_axes[joint.rotation_axes].append(index)
    rotations = np.empty((len(values), len(joints), 4))
    for axes, group in joints_by_axes.items():
        order = joints[group[0]].euler_order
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
