"""What the blocking is planned from: marks, and segments with their pace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import numpy as np

from ...motion.arrays import Floats
from ..pace import Pace
from ..trajectory import arc_lengths

_TIME_TO_GO_ON = 1.0  # seconds: with less left after a timed mark, a stretch takes no further one


@dataclass(frozen=True, eq=False)
class Mark:
    """A ground `position` (3,) to be at, and perhaps a `heading` in radians to have there.

    It is to be reached on `frame`, or else at the body's own pace during `segment`. With neither,
    `assign_segments` chooses the segment. Notes call it by its `name`. A mark that `is_for_grip`
    was not given by the animator, and its frame moves with the grip.
    """

    position: Floats
    heading: float | None = None
    frame: int | None = None
    segment: int | None = None
    name: str = "a mark"
    is_for_grip: bool = False


@dataclass(frozen=True, eq=False)
class PacedSegment:
    """So many frames of motion with a pace, and perhaps with a `path` (N, 3) of their own.

    One that `only_travels` needs no frames beyond those of its way, unlike "walk, and then wave".
    """

    frames: int
    pace: Pace
    path: Floats | None = None
    only_travels: bool = True

    @property
    def travels(self) -> bool:
        return self.pace.speed > 0 or self.path is not None


def first_frames(segments: Sequence[PacedSegment]) -> list[int]:
    """The frame that each segment starts on, and the frame after the last segment."""
    return list(accumulate((segment.frames for segment in segments), initial=0))


def segment_at(segments: Sequence[PacedSegment], frame: int) -> int:
    """The number of the segment that has this frame."""
    return int(np.searchsorted(first_frames(segments)[1:-1], frame, side="right"))


def stretches(segments: Sequence[PacedSegment]) -> list[range]:
    """The segments' numbers in stretches: runs of segments that all travel, or all stand."""
    groups = groupby(range(len(segments)), key=lambda number: segments[number].travels)
    return [range(run[0], run[-1] + 1) for run in (list(group) for _, group in groups)]


def assign_segments(
    marks: Sequence[Mark], segments: Sequence[PacedSegment], start: Floats, fps: float
) -> list[Mark]:
    """The marks, each with its segment.

    Those with neither a frame nor a segment stay in order between their neighbours. They are shared
    out among the travelling stretches there, by how far each of those gets at its own pace.
    """
    marks = [
        mark if mark.frame is None else replace(mark, segment=segment_at(segments, mark.frame))
        for mark in marks
    ]
    travelling = [run for run in stretches(segments) if segments[run[0]].travels]
    travelling = travelling or [range(len(segments))]
    assigned: list[Mark] = []
    for is_unassigned, group in groupby(marks, key=lambda mark: mark.segment is None):
        same = list(group)
        if is_unassigned:
            before = assigned[-1] if assigned else None
            after = next(iter(marks[len(assigned) + len(same) :]), None)
            between = _stretches_between(before, after, travelling, segments, fps)
            same = _shared_out(same, between, segments, before.position if before else start)
        assigned += same
    return assigned


def in_playing_order(marks: Sequence[Mark]) -> list[int]:
    """The indices of marks that have their segments: by segment, and timed ones by their frames."""
    order = sorted(range(len(marks)), key=lambda index: marks[index].segment or 0)
    timed = iter(sorted((mark.frame, n) for n, mark in enumerate(marks) if mark.frame is not None))
    return [index if marks[index].frame is None else next(timed)[1] for index in order]


def _stretches_between(
    before: Mark | None,
    after: Mark | None,
    travelling: list[range],
    segments: Sequence[PacedSegment],
    fps: float,
) -> list[range]:
    """The parts of the `travelling` stretches that lie between two marks. There is at least one."""
    first, last = 0, len(segments) - 1
    if after is not None and after.segment is not None:
        last = after.segment
    if before is not None and before.segment is not None:
        end = first_frames(segments)[before.segment + 1]
        goes_on = before.frame is not None and end - before.frame > _TIME_TO_GO_ON * fps
        first = before.segment if goes_on else before.segment + 1
    parts = (range(max(run.start, first), min(run.stop, last + 1)) for run in travelling)
    only = min(first, last)
    return [part for part in parts if part] or [range(only, only + 1)]


def _shared_out(
    marks: list[Mark], among: list[range], segments: Sequence[PacedSegment], start: Floats
) -> list[Mark]:
    """The marks in order, with each stretch ending on the one that is nearest to where it gets."""
    distances = arc_lengths(np.array([start, *(mark.position for mark in marks)]))[1:]
    ranges = np.cumsum(
        [sum(segments[n].frames * (segments[n].pace.speed + 1e-6) for n in run) for run in among]
    )
    shared: list[Mark] = []
    for number, (run, covered) in enumerate(zip(among, ranges / ranges[-1], strict=True)):
        nearest = int(np.abs(distances - covered * distances[-1]).argmin())
        later_runs = len(among) - 1 - number  # each of them needs a mark too
        last = max(min(nearest, len(marks) - 1 - later_runs), len(shared))
        own = marks[len(shared) : last + 1 if later_runs else None]
        shared += [replace(mark, segment=run[-1]) for mark in own]
    return shared
