"""Splits a clip into spans.

The frames on which speed, heading and height hardly change are its steady spans. What lies between
two of those is a turn, a change of state such as a stop, or a step aside. Events such as kicks are
spans of their own, and so are the clip's actions: its motion from one calm moment to the next.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...motion.arrays import Bools, squared_distances, wrap_angle
from ...motion.filters import close_gaps, derivative, gaussian_filter, runs
from .. import states
from ..body import FPS
from ..spans import Span
from ..states import State
from .events import Event, find_events
from .features import join_vectors
from .measures import Measures

# A body is steady while all three are below these.
_MAX_ACCELERATION = 0.3  # m/s², and as much again for each m/s of speed
_MAX_YAW_RATE = np.radians(20)  # a second
_MAX_CLIMB = 0.13  # m/s of the hips, up or down
_MIN_TURN = 25.0  # degrees
_MIN_STEP = 0.3  # m
_MAX_LOOP_GAP = 0.12  # m: poses that differ more do not repeat each other
_LOOP_PACE = 0.9  # of its span's motion, that a loop must have
_CALM = 0.22  # m/s of `Measures.activity`

# Lengths in frames:
_MIN_STEADY = round(0.3 * FPS)
_MIN_CRAWL = round(2.5 * FPS)
_LEAD = round(1.0 * FPS)  # of a lead-in or a lead-out: about a stride, so it has every phase of one
_LOOSE_LEAD = round(0.3 * FPS)  # of an event that has no steady run beside it
_BLUR = round(0.2 * FPS)  # by which smoothing makes a change seem longer at each end
_MAX_CHANGE = round(5 * FPS)
_MAX_ACTION = round(7 * FPS)  # a longer one is split
_MIN_ACTION = round(2 * FPS)  # of those parts
_MAX_LOOP_SEARCH = round(12 * FPS)
_MIN_LOOP, _MAX_LOOP = round(0.5 * FPS), round(6 * FPS)
# A gait's loop is one stride, so that its length can be chosen finely.
_MAX_STRIDES = {states.WALK: round(1.9 * FPS), states.RUN: round(1.1 * FPS)}


def find_spans(measures: Measures, period: int | None) -> list[Span]:
    """The spans of a clip, in order of their start. A cycle has a `period` in frames."""
    events = find_events(measures)
    splitter = _Splitter(measures, period, [] if period else events)
    if period:  # a cycle is one move already, so the events only say what kind it is
        kinds = sorted({event.kind for event in events})
        events = [Event(k, *splitter.cycle_range, _side_of(k, events, measures)) for k in kinds]
    spans = [*splitter.steady_spans(), *splitter.changes_and_turns(), *splitter.actions()]
    spans += map(splitter.event_span, events)
    if period:  # the other rounds repeat the first
        spans = [span for span in spans if span.start < period]
    return sorted(spans, key=lambda span: span.start)


class _Splitter:
    def __init__(self, measures: Measures, period: int | None, events: list[Event]) -> None:
        self.measures, self.period, self.end = measures, period, measures.frames - 1
        self.in_event = np.zeros(measures.frames, bool)
        for event in events:
            if event.kind in (states.JUMP, states.TUMBLE):
                self.in_event[event.start : event.stop] = True
        self.steady = _steady_frames(measures) & ~self.in_event
        self.steady_runs = [
            (start, min(stop, self.end))
            for start, stop in runs(self.steady)
            if stop - start >= _shortest_steady(measures.state(start, stop))
        ]

    @cached_property
    def cycle_range(self) -> tuple[int, int]:
        """A cycle's frames for one round, or else the whole clip's.

        A jumping jack that was saved from the top of the jump is taken from where it stands.
        """
        if not self.period or self.end < 2 * self.period:
            return 0, self.period or self.end
        spreads = self.measures.spreads[: self.period]
        start = int(spreads.argmin()) if spreads.min() < spreads[0] / 2 else 0
        return start, start + self.period

    def span(self, kind: str, start: int, stop: int, side: str = "") -> Span:
        """The span of these frames with its measures."""
        measures, frames = self.measures, slice(start, stop + 1)
        if kind == states.STEADY:
            first, last = start, stop
            before = after = measures.state(start, stop + 1)
        else:
            loose = _LOOSE_LEAD if kind in states.EVENTS and not self.period else 0
            (first, before), (last, after) = (
                self._lead_in(start, loose),
                self._lead_out(stop, loose),
            )
        turn = float(np.degrees(measures.headings[stop] - measures.headings[start]))
        if before.travels and before.direction == after.direction:
            # The path shows a turn better than the hips do, which lead into it.
            leads = measures.velocities[first : start + 1], measures.velocities[stop : last + 1]
            x, _, z = np.transpose([lead.mean(axis=0) for lead in leads])
            turn += float(np.degrees(wrap_angle(np.diff(np.arctan2(x, z))[0] - np.radians(turn))))
        if kind == states.CHANGE:
            blur = min(_BLUR, (stop - start) // 4)
            start, stop = start + blur, stop - blur
        speed, activity = (float(v[frames].mean()) for v in (measures.speeds, measures.activity))
        return Span(kind, start, stop, before, after, first, last, speed, turn, side, activity)

    def event_span(self, event: Event) -> Span:
        """An event's span. It reaches to a steady run that is near, which gives it a lead."""
        ends, starts = ([run[n] for run in self.steady_runs] for n in (1, 0))
        start, stop = event.start, event.stop
        if not self.steady[start]:
            start = max((end for end in ends if 0 <= start - end <= _LEAD), default=start)
        if not self.steady[stop]:
            stop = min((first for first in starts if 0 <= first - stop <= _LEAD), default=stop)
        return self.span(event.kind, start, stop, event.side)

    def steady_spans(self) -> Iterator[Span]:
        """Each steady run. If it has a good loop, its speed and activity are those of that loop."""
        for start, stop in self.steady_runs:
            span = self.span(states.STEADY, start, stop)
            longest = _MAX_STRIDES.get(span.before.name, _MAX_LOOP)
            loop, gap = self._best_loop(span, _MIN_LOOP, longest)
            if loop and gap < _MAX_LOOP_GAP:
                looped = self.span(states.STEADY, *loop)
                span = replace(looped, start=start, stop=stop, first=start, last=stop)
                span = replace(span, loop=loop, loop_gap=gap)
            yield span

    def changes_and_turns(self) -> Iterator[Span]:
        """What lies between the steady runs, and between those and the clip's ends."""
        for (_, start), (stop, _) in pairwise([(0, 0), *self.steady_runs, (self.end, self.end)]):
            if not 0 < stop - start <= _MAX_CHANGE or self.in_event[start:stop].any():
                continue
            span = self.span(states.CHANGE, start, stop)
            if abs(span.turn) >= _MIN_TURN and _same_gait_or_posture(span.before, span.after):
                side = states.LEFT if span.turn > 0 else states.RIGHT
                yield replace(span, kind=states.TURN, side=side)
            elif span.before != span.after:
                yield span
            elif span.before == states.STANDING and span.speed * (stop - start) > _MIN_STEP * FPS:
                yield replace(span, kind=states.STEP, side=self.measures.direction(start, stop))

    def actions(self) -> Iterator[Span]:
        """The clip without its calm ends, in parts if it is long. A cycle is one round."""
        is_active = self.measures.activity > _CALM
        cuts, active = list(self.cycle_range), np.flatnonzero(is_active)
        is_calm = len(active) <= _MIN_STEADY  # such as a look around, which is all action
        if not self.period:
            first, last = (0, self.end) if is_calm else active[[0, -1]].tolist()
            cuts = self._calmest_cuts(max(first - _BLUR, 0), min(last + _BLUR, self.end))
        for start, stop in pairwise(cuts):
            if is_calm or is_active[start:stop].any():
                span = self.span(states.ACTION, start, stop, self.measures.busier_side(start, stop))
                loop, gap = self._best_loop(span, min((stop - start) // 2, _MIN_ACTION), _MAX_LOOP)
                yield replace(span, loop=loop, loop_gap=gap)

    def _calmest_cuts(self, start: int, stop: int) -> list[int]:
        """`start`, `stop`, and frames between at which the body is calmest, as few as will do."""
        cuts, busy = [start], gaussian_filter(self.measures.activity + self.measures.speeds, 4.0)
        while stop - cuts[-1] > _MAX_ACTION:
            earliest = cuts[-1] + _MIN_ACTION
            latest = min(cuts[-1] + _MAX_ACTION, stop - _MIN_ACTION)
            cuts.append(earliest + int(busy[earliest:latest].argmin()))
        return [*cuts, stop]

    def _lead_in(self, start: int, loose: int) -> tuple[int, State]:
        """The first frame of the lead-in to a span, and the state that the body is in there."""
        for run in self.steady_runs:
            if run[0] < start <= run[1]:
                return max(run[0], start - _LEAD), self.measures.state(*run)
        return max(start - loose, 0), self.measures.state(start, start + 1)

    def _lead_out(self, stop: int, loose: int) -> tuple[int, State]:
        """The last frame of the lead-out from a span, and the state that the body is in there."""
        for run in self.steady_runs:
            if run[0] <= stop < run[1]:
                return min(run[1], stop + _LEAD), self.measures.state(*run)
        return min(stop + loose, self.end), self.measures.state(stop, stop + 1)

    def _best_loop(
        self, span: Span, shortest: int, longest: int
    ) -> tuple[tuple[int, int] | None, float]:
        """The two frames of a span that are most alike, and their gap. A cycle has its own.

        The loop keeps up the span's speed and activity, since a pause would repeat best of all.
        """
        start, stop = span.start, min(span.stop, span.start + _MAX_LOOP_SEARCH)
        if self.period and stop - start >= self.period:
            return (start, start + self.period), 0.0
        measures, frames = self.measures, slice(start, stop + 1)
        vectors = join_vectors(measures.features[frames])
        gaps = np.sqrt(squared_distances(vectors, vectors))
        lengths = np.arange(len(vectors)) - np.arange(len(vectors))[:, None]
        is_allowed = (lengths >= max(shortest, 2)) & (lengths <= longest)
        if span.kind == states.ACTION or span.before.travels:
            motion = measures.speeds[frames] + measures.activity[frames]
            totals = np.cumsum(motion)
            is_allowed &= totals - totals[:, None] >= _LOOP_PACE * motion.mean() * lengths
        if not is_allowed.any():
            return None, 0.0
        # A gap counts for less in a longer loop, where it comes round less often.
        costs = np.where(is_allowed, (gaps + 0.005) / np.sqrt(np.maximum(lengths, 1)), np.inf)
        a, b = divmod(int(costs.argmin()), len(vectors))
        return (start + a, start + b), float(gaps[a, b])


def _side_of(kind: str, events: list[Event], measures: Measures) -> str:
    """The side of all the events of a kind, or if they differ, the clip's busier side."""
    sides = {event.side for event in events if event.kind == kind}
    return sides.pop() if len(sides) == 1 else measures.busier_side(0, measures.frames)


def _steady_frames(measures: Measures) -> Bools:
    """Whether the body keeps its speed, heading and height on each frame (T,)."""
    accelerations = np.abs(derivative(gaussian_filter(measures.speeds, 3.0), FPS))
    yaw_rates = np.abs(derivative(measures.headings, FPS))
    is_steady = (
        (accelerations < _MAX_ACCELERATION * (1 + measures.speeds))
        & (yaw_rates < _MAX_YAW_RATE)
        & (np.abs(measures.climbs) < _MAX_CLIMB * (1 + measures.speeds / 2))
    )
    return close_gaps(is_steady, 3)


def _shortest_steady(state: State) -> int:
    """The frames for which a state must last. Getting down to the floor is briefly like a crawl."""
    return _MIN_CRAWL if state.name == states.CRAWL else _MIN_STEADY


def _same_gait_or_posture(a: State, b: State) -> bool:
    """Whether two states are alike but for their speed: a run often slows to a walk in a turn."""
    return a.posture == b.posture and a.direction == b.direction
