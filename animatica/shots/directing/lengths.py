"""Fit Lengths: gives each segment the frames that its way takes at its own pace."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...synthesis.blocking.marks import first_frames
from ...synthesis.blocking.planner import BlockingRequest, Planner

_LONGEST_SEGMENT = 120.0  # seconds: a way that takes longer is left as it is, and shows as a miss


def fitted_lengths(request: BlockingRequest) -> list[int]:
    """The segments' lengths in frames, so that each ends as it reaches its last mark or path's end.

    A segment keeps its length if it has nowhere to go, or if its last mark has a frame. One that
    does more than travel only grows. A grip's mark only gives the segments before it a goal.
    """
    request = request.with_segments_assigned()
    for number, segment in enumerate(request.segments):
        roomy = _with_length(request, number, round(_LONGEST_SEGMENT * request.fps))
        marks = [mark for mark in roomy.marks if not (mark.is_for_grip and mark.segment == number)]
        planner = Planner(replace(roomy, marks=tuple(marks)), at_own_pace=number)
        goals = [goal for goal in planner.goals if goal.mark.segment == number]
        if goals and goals[-1].mark.frame is None and goals[-1] in planner.mover.arrivals:
            frames = planner.mover.arrivals[goals[-1]] + 1 - first_frames(request.segments)[number]
            timed = [goal.mark.frame for goal in goals if goal.mark.frame is not None]
            least = 1 if segment.travels and segment.only_travels else segment.frames
            if timed or frames > 1:
                request = _with_length(request, number, max(frames, least))
    return [segment.frames for segment in request.segments]


def segment_delays(old: Sequence[int], new: Sequence[int]) -> Callable[[int], int]:
    """A function from a frame to how much later it is, when segments get new lengths.

    A frame moves with its segment, and stays inside it. A segment's last frame stays its last.
    """
    old_firsts, new_firsts = np.cumsum([0, *old]), np.cumsum([0, *new])

    def delay(frame: int) -> int:
        number = int(np.searchsorted(old_firsts[1:-1], frame, side="right"))
        last = new_firsts[number + 1] - 1
        moved = frame + new_firsts[number] - old_firsts[number]
        is_last = frame == old_firsts[number + 1] - 1 and frame > old_firsts[number]
        return int((last if is_last else min(moved, last)) - frame)

    return delay


def _with_length(request: BlockingRequest, number: int, frames: int) -> BlockingRequest:
    """The request with one segment this long, and the timed marks of later ones moved with them."""
    segments = list(request.segments)
    change = frames - segments[number].frames
    segments[number] = replace(segments[number], frames=frames)
    marks = (
        replace(mark, frame=mark.frame + change)
        if mark.frame is not None and (mark.segment or 0) > number
        else mark
        for mark in request.marks
    )
    return replace(request, segments=tuple(segments), marks=tuple(marks))
