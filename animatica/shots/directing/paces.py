"""The pace of each kind of segment, as far as it can be known before any motion is made."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ...body.actor import Actor
from ...library import states
from ...library.text.clauses import read_clauses
from ...motion import Clip
from ...synthesis.blocking.marks import PacedSegment
from ...synthesis.pace import Pace
from ..segments import Segment

# For a person, in m/s: about the medians of the starter set's gaits.
_SPEEDS = {states.WALK: 1.2, states.RUN: 3.0, states.CROUCH_WALK: 0.7, states.CRAWL: 0.4}
_BEARINGS = {states.BACKWARD: np.pi, states.LEFT: np.pi / 2, states.RIGHT: -np.pi / 2}

_measured: "WeakKeyDictionary[Clip, tuple[float, Pace]]" = WeakKeyDictionary()  # for a drag


def paced_segments(segments: Sequence[Segment], actor: Actor) -> tuple[PacedSegment, ...]:
    """The segments with their paces.

    One that says nothing of its pace, such as a gap, has the lesser of its neighbours'. If no
    segment says anything, they all walk.
    """
    known = [_own_pace(segment, actor) for segment in segments]
    paced = []
    for number, (segment, pace) in enumerate(zip(segments, known, strict=True)):
        before, after = (
            [each for each in side if each is not None] for side in (known[:number], known[number:])
        )
        walk = Pace(_SPEEDS[states.WALK] * actor.size)
        pace = pace or min([*before[-1:], *after[:1]], key=lambda each: each.speed, default=walk)
        only_travels = segment.kind != "text" or len(read_clauses(segment.prompt)) < 2
        paced.append(PacedSegment(segment.frames, pace, segment.path, only_travels))
    return tuple(paced)


def _own_pace(segment: Segment, actor: Actor) -> Pace | None:
    """A reference's measured pace, or the usual one of the first gait that a text names."""
    if clip := segment.reference:
        if clip not in _measured or _measured[clip][0] != actor.size:
            _measured[clip] = actor.size, Pace.of(clip, actor)
        return _measured[clip][1]
    if segment.kind != "text":
        return None
    for clause in read_clauses(segment.prompt):
        if clause.state and clause.state.travels:
            speed = _SPEEDS[clause.state.name] * (clause.move.pace or 1.0) * actor.size
            return Pace(speed, _BEARINGS.get(clause.state.direction, 0.0))
    return Pace()
