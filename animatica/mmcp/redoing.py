"""One segment of a take made anew: only it is asked for, between the frames on either side."""

from dataclasses import replace

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import length, smoothstep
from ..motion.axes import GROUND
from ..motion.blending import cross_fade
from ..notes import miss
from .shot import Script

_SEAM = 0.15  # seconds at each end
_SLIDE = 0.05  # metres


def _span(held: Clip, frames: range) -> slice:
    return slice(max(frames.start - 1, 0), min(frames.stop + 1, len(held)))


def narrowed(script: Script) -> Script:
    assert script.held
    span, frames = _span(*script.held), script.held[1]
    starts = np.cumsum([0, *(segment.frames for segment in script.segments)]).tolist()
    number = starts.index(frames.start)
    own = script.segments[number]
    segments = [replace(own, frames=span.stop - span.start)]
    if own.kind == "unconditioned":  # it is made from its neighbours
        before, after = script.segments[:number][-1:], script.segments[number + 1 :][:1]
        segments = [replace(s, frames=s.frames if s is own else 1) for s in (*before, own, *after)]
    return replace(
        script,
        segments=tuple(segments),
        directions=script.directions.within(span.start, span.stop),
        start=None if frames.start else script.start,
    )


def put_back(part: Clip, held: Clip, frames: range) -> Clip:
    """`part` answers the narrowed script. Whatever it misses its ends by is spread over it all."""
    span, own = _span(held, frames), slice(frames.start, frames.stop)
    joins = np.array([own.start > 0, own.stop < len(held)])
    misses = (held[span].root_positions - part.root_positions)[[0, -1]] * GROUND
    misses[0], misses[1] = misses[0] * joins[0], misses[1] if joins[1] else misses[0]
    share = smoothstep(np.linspace(0, 1, len(part)))[:, None]
    moved = part.root_positions + misses[0] + share * (misses[1] - misses[0])
    new = part.replace(root_positions=moved)[own.start - span.start :][: len(frames)]
    fade = min(round(_SEAM * part.fps), len(frames) // 3)
    new = cross_fade(held[own], new, *(fade * joins).tolist())
    rotations, roots = held.rotations.copy(), held.root_positions.copy()
    rotations[own], roots[own] = new.rotations, new.root_positions
    ends = (0, len(part) - 1)
    notes = [
        note.shifted(span.start)
        for note in part.notes
        if not (
            note.code in ("key_pose_displaced", "key_pose_overruled") and note.frames[0][0] in ends
        )
    ]
    if (slide := length(misses[1] - misses[0])) > _SLIDE:
        text = f"The new segment slides {slide:.2f} m to meet the next; try another seed"
        notes.append(miss("segment_slides", text, figures={"distance_m": float(slide)}))
    whole = Clip(part.skeleton, quat.continuous(rotations), roots, part.fps)
    return whole.replace(resting=part.resting, notes=tuple(notes))
