"""A clip as BVH: Y up, in centimetres unless told, with Euler curves that never jump."""

import re

import numpy as np

from ...body.bones import tails_of
from ...body.standard import SOMA30, SOMA77, conformed
from ...body.standard.soma import with_fingers
from ...motion import Clip, Skeleton, euler, quat
from ...motion.arrays import Floats
from ...words import listed
from .. import digits
from ..options import WriteOptions, metres_per_unit
from ..source import Encoded
from ..text import unique_names
from .soma import in_own_rest

_ORDER = "ZYX"


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    names = unique_names(re.sub(r"[\s{}]", "_", name) for name in clip.skeleton.names)
    if changed := [old for old, new in zip(clip.skeleton.names, names, strict=True) if old != new]:
        clip = clip.noting(f"BVH names hold no spaces or braces, so {listed(changed)} changed")
    tips = tails_of(clip.skeleton) - clip.skeleton.rest_positions
    return Encoded(_text(clip, names, tips, options), clip.notes)


def encode_soma(clip: Clip, options: WriteOptions) -> Encoded:
    """As Kimodo writes it: a still `Root` over `Hips`, 77 joints, no End Sites."""
    clip = conformed(clip, (SOMA77, SOMA30))
    if len(clip.skeleton) < len(SOMA77):
        clip = with_fingers(clip).noting("The motion has no fingers, so the hands are relaxed")
    if not options.standard_tpose:
        clip = in_own_rest(clip)
    skeleton = Skeleton(
        ("Root", *SOMA77.names),
        (-1, *(parent + 1 for parent in SOMA77.parents)),
        np.vstack([(0, 0, 0), (0, 1, 0), clip.skeleton.offsets[1:]]),
    )
    offsets = np.repeat(skeleton.offsets[None], len(clip), axis=0)
    offsets[:, 1] = clip.root_positions
    rotations = np.concatenate([quat.identity(len(clip), 1), clip.rotations], axis=1)
    wrapped = Clip(skeleton, rotations, offsets[:, 0], clip.fps, offsets)
    return Encoded(_text(wrapped, list(skeleton.names), None, options, placed=2), clip.notes)


def _text(
    clip: Clip, names: list[str], tips: Floats | None, options: WriteOptions, placed: int = 1
) -> bytes:
    """The first `placed` joints, and any that slide, get position channels."""
    skeleton, scale = clip.skeleton, 1 / metres_per_unit(options.units or "cm")
    offsets = clip.local_offsets()
    slides = np.abs(offsets - skeleton.offsets).max(axis=(0, 2)) > 1e-6
    slides[:placed] = True
    angles = np.degrees(euler.curves(clip.rotations, _ORDER))
    turning = " ".join(f"{axis}rotation" for axis in _ORDER)

    def offset(vector: Floats) -> str:
        return "OFFSET " + " ".join(f"{round(part, 6) + 0.0:.6f}" for part in vector * scale)

    lines, columns = ["HIERARCHY"], []
    todo = [(0, 0, False)]
    while todo:
        joint, depth, closing = todo.pop()
        indent = "\t" * min(depth, 60)
        if closing:
            lines.append(f"{indent}}}")
            continue
        channels = f"6 Xposition Yposition Zposition {turning}" if slides[joint] else f"3 {turning}"
        own = [f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{"]
        own += [f"\t{offset(skeleton.offsets[joint])}", f"\tCHANNELS {channels}"]
        if tips is not None and not skeleton.children[joint]:
            own += ["\tEnd Site", "\t{", f"\t\t{offset(tips[joint])}", "\t}"]
        lines += [indent + line for line in own]
        columns += [offsets[:, joint] * scale] * int(slides[joint]) + [angles[:, joint]]
        todo += [
            (joint, depth, True),
            *((c, depth + 1, False) for c in skeleton.children[joint][::-1]),
        ]
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / clip.fps:.12f}", ""]
    return "\n".join(lines).encode("utf-8", "replace") + digits.table(np.hstack(columns), 6, " ")
