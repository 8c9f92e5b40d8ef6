"""A clip as BVH: Y up, in centimetres by default, with Euler curves that never jump."""

import re

import numpy as np

from ...body.bones import bone_tails
from ...body.standard import SOMA30, SOMA77, on_standard_skeleton
from ...body.standard.soma import with_fingers
from ...motion import Clip, Skeleton, euler, quat
from ...motion.arrays import Floats
from ...notes import info, warning
from ...words import listed
from ..options import WriteOptions, metres_per_unit
from ..source import Encoded, unique_names
from ..text import format_rows
from .soma import to_soma_rest

_EULER_ORDER = "ZYX"
_ROTATION_CHANNELS = " ".join(f"{axis}rotation" for axis in _EULER_ORDER)


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on any skeleton as a BVH file."""
    names = unique_names(re.sub(r"[\s{}]", "_", name) for name in clip.skeleton.names)
    if changed := [old for old, new in zip(clip.skeleton.names, names, strict=True) if old != new]:
        text = f"BVH names hold no spaces or braces, so {listed(changed)} changed"
        clip = clip.noting(warning("joints_renamed", text, joints=changed))
    end_sites = bone_tails(clip.skeleton) - clip.skeleton.rest_positions
    return Encoded(_format_bvh(clip, names, end_sites, options), clip.notes)


def encode_soma(clip: Clip, options: WriteOptions) -> Encoded:
    """A SOMA clip as Kimodo writes BVH: a still `Root` over `Hips`, 77 joints, no End Sites."""
    clip = on_standard_skeleton(clip, (SOMA77, SOMA30))
    if len(clip.skeleton) < len(SOMA77):
        text = "The motion has no fingers, so the hands are relaxed"
        clip = with_fingers(clip).noting(info("hands_relaxed", text))
    if not options.standard_tpose:
        clip = to_soma_rest(clip)
    skeleton = Skeleton(
        ("Root", *SOMA77.names),
        (-1, *(parent + 1 for parent in SOMA77.parents)),
        np.vstack([(0, 0, 0), (0, 1, 0), clip.skeleton.offsets[1:]]),
    )
    offsets = np.repeat(skeleton.offsets[None], len(clip), axis=0)
    offsets[:, 1] = clip.root_positions
    rotations = np.concatenate([quat.identity(len(clip), 1), clip.rotations], axis=1)
    wrapped = Clip(skeleton, rotations, offsets[:, 0], clip.fps, offsets)
    return Encoded(_format_bvh(wrapped, list(skeleton.names), None, options, roots=2), clip.notes)


def _format_bvh(
    clip: Clip, names: list[str], end_sites: Floats | None, options: WriteOptions, roots: int = 1
) -> bytes:
    """The file's bytes. The first `roots` joints, and any that slide, get position channels.

    `end_sites` (J, 3) are the offsets in metres of the leaf joints' tips, or None to write none.
    """
    skeleton, scale = clip.skeleton, 1 / metres_per_unit(options.units or "cm")
    offsets = clip.local_offsets()
    has_position = np.abs(offsets - skeleton.offsets).max(axis=(0, 2)) > 1e-6
    has_position[:roots] = True
    angles = np.degrees(euler.curves(clip.rotations, _EULER_ORDER))

    def offset_line(vector: Floats) -> str:
        return "OFFSET " + " ".join(f"{round(part, 6) + 0.0:.6f}" for part in vector * scale)

    lines, columns = ["HIERARCHY"], []
    stack = [(0, 0, False)]  # not recursion, since a chain may have thousands of joints
    while stack:
        joint, depth, is_closing = stack.pop()
        indent = "\t" * min(depth, 60)
        if is_closing:
            lines.append(f"{indent}}}")
            continue
        channels = f"3 {_ROTATION_CHANNELS}"
        if has_position[joint]:
            channels = f"6 Xposition Yposition Zposition {_ROTATION_CHANNELS}"
            columns.append(offsets[:, joint] * scale)
        columns.append(angles[:, joint])
        block = [f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{"]
        block += [f"\t{offset_line(skeleton.offsets[joint])}", f"\tCHANNELS {channels}"]
        if end_sites is not None and not skeleton.children[joint]:
            block += ["\tEnd Site", "\t{", f"\t\t{offset_line(end_sites[joint])}", "\t}"]
        lines += [indent + line for line in block]
        stack.append((joint, depth, True))
        stack += [(child, depth + 1, False) for child in reversed(skeleton.children[joint])]
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / clip.fps:.12f}", ""]
    return "\n".join(lines).encode("utf-8", "replace") + format_rows(np.hstack(columns), 6, " ")
