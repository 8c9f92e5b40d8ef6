"""Generates one segment of a take again, between the frames on either side of it."""

from dataclasses import replace

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import GROUND, length, smoothstep
from ..motion.blending import cross_fade
from ..notes import Note, miss
from .shot import ShotSpec

_FADE_SECONDS = 0.15  # at each end of the new segment
_MAX_SLIDE = 0.05  # metres that the new segment may be dragged without a note


def _with_neighbours(take: Clip, frames: range) -> slice:
    """`frames` and one more on each side, as far as the take has them."""
    return slice(max(frames.start - 1, 0), min(frames.stop + 1, len(take)))


def isolate_segment(shot: ShotSpec, take: Clip, frames: range) -> ShotSpec:
    """The part of a shot that makes the segment on `frames`, and one frame on each side of it."""
    span = _with_neighbours(take, frames)
    starts = np.cumsum([0, *(segment.frames for segment in shot.segments)]).tolist()
    number = starts.index(frames.start)
    segment = shot.segments[number]
    if segment.kind == "unconditioned":  # it is made from its neighbours
        before = [replace(other, frames=1) for other in shot.segments[:number][-1:]]
        after = [replace(other, frames=1) for other in shot.segments[number + 1 :][:1]]
        segments = (*before, segment, *after)
    else:
        segments = (replace(segment, frames=span.stop - span.start),)
    constraints = shot.constraints.within(span.start, span.stop)
    start = None if frames.start else shot.start
    acting = shot.acting.from_frame(span.start)
    return replace(shot, segments=segments, constraints=constraints, start=start, acting=acting)


def splice_segment(part: Clip, take: Clip, frames: range) -> Clip:
    """`take` with `frames` replaced from `part`, a take of the shot that `isolate_segment` gave.

    The root is offset smoothly to meet both neighbours, and the poses cross-fade at each end.
    """
    span, replaced = _with_neighbours(take, frames), slice(frames.start, frames.stop)
    has_before, has_after = frames.start > 0, frames.stop < len(take)
    gaps = (take[span].root_positions - part.root_positions) * GROUND
    first_gap = gaps[0] if has_before else np.zeros(3)
    slide = (gaps[-1] if has_after else gaps[0]) - first_gap
    weights = smoothstep(np.linspace(0, 1, len(part)))[:, None]
    moved = part.replace(root_positions=part.root_positions + first_gap + weights * slide)
    new = moved[frames.start - span.start :][: len(frames)]
    fade = min(round(_FADE_SECONDS * part.fps), len(frames) // 3)
    new = cross_fade(take[replaced], new, fade if has_before else 0, fade if has_after else 0)
    rotations, roots = take.rotations.copy(), take.root_positions.copy()
    rotations[replaced], roots[replaced] = new.rotations, new.root_positions
    notes = [note.shifted(span.start) for note in part.notes if not _misses_an_end(note, part)]
    if (distance := float(length(slide))) > _MAX_SLIDE:
        text = f"The new segment slides {distance:.2f} m to meet the next; try another seed"
        notes.append(miss("segment_slides", text, figures={"distance_m": distance}))
    whole = Clip(part.skeleton, quat.continuous(rotations), roots, part.fps)
    return whole.replace(resting=part.resting, notes=tuple(notes))


def _misses_an_end(note: Note, part: Clip) -> bool:
    """Whether the note is of a missed key pose on the part's first or last frame."""
    is_on_an_end = any(start in (0, len(part) - 1) for start, _ in note.frames)
    return is_on_an_end and note.code in ("key_pose_displaced", "key_pose_overruled")
