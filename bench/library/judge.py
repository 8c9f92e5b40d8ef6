"""Whether a take does what a prompt's checks say, in their order. It needs only joint positions.

Checks are written as "walk metres=4, turn side=left, jump count=2". Each names a detector, with
any of `count`, `seconds`, `metres`, `side` and `speed` ("slow" or "fast"). Other actions may come
between them, since a sit needs a stop and lying needs a crouch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .body import Body
from .detectors import COUNTED, DETECTORS, Event, detect

# A duration or a distance may be off by this share, plus half a second or half a metre: it is
# unclear to which clause a start or a stop belongs.
_TOLERANCE = 0.2
# Limits in m/s. The recorded walks are 0.8 to 1.7, and the runs 2.1 to 5.
_SPEEDS = {
    ("walk", "slow"): (0.0, 1.05),
    ("walk", "fast"): (1.45, np.inf),
    ("run", "slow"): (0.0, 3.0),
    ("run", "fast"): (3.5, np.inf),
}
# The seconds that an action must go on for after the one before it, or the whole of a shorter one.
_LASTS = 0.6


@dataclass(frozen=True)
class Check:
    """One action that a take must show. Zero or an empty text leaves a property open."""

    action: str
    count: int = 0
    seconds: float = 0.0
    metres: float = 0.0
    side: str = ""
    speed: str = ""

    @property
    def is_counted(self) -> bool:
        return DETECTORS[self.action] in COUNTED


def parse(text: str) -> list[Check]:
    """The checks of a cell of the prompts' table."""
    types = {"count": int, "seconds": float, "metres": float, "side": str, "speed": str}
    checks = []
    for action, *options in map(str.split, text.split(",")):
        pairs = (option.split("=") for option in options)
        checks.append(Check(action, **{name: types[name](value) for name, value in pairs}))
    return checks


def _middle(span: slice) -> int:
    return (span.start + span.stop) // 2


def _placements(
    body: Body, checks: Sequence[Check], events: Sequence[list[Event]], after: int = 0
) -> Iterator[list[slice]]:
    """Every way to give each check one of its events, in order, from the frame `after` on.

    An action that happens once is placed at its middle. One that lasts may have begun earlier, as
    the walk does on both sides of a turn. An empty list is yielded for no checks.
    """
    if not checks:
        yield []
        return
    for span, _side in events[0]:
        if checks[0].is_counted:
            start = _middle(span)
            done = start + 1
        else:
            start = max(span.start, after)
            done = start + min(round(_LASTS * body.fps), span.stop - span.start)
        if start >= after and done <= span.stop:
            for rest in _placements(body, checks[1:], events[1:], done):
                yield [slice(start, span.stop), *rest]


def _is_close(value: float, wanted: float) -> bool:
    return not wanted or abs(value - wanted) <= _TOLERANCE * wanted + 0.5


def _fault(body: Body, check: Check, events: list[Event], span: slice, window: slice) -> str:
    """What is wrong with the count, duration, distance or speed of a placed check, or "".

    `window` runs from where the check before it is placed to where the next one is.
    """
    count = sum(window.start <= _middle(event.span) < window.stop for event in events)
    # A jumping jack may start and end with the hands up, which shows one more.
    if check.count and not 0 <= count - check.count <= (check.action == "jumping_jack"):
        return f"{check.action} {count} times, not {check.count}"
    played = slice(span.start, min(span.stop, window.stop))
    seconds, metres = (played.stop - played.start) / body.fps, body.distance(played)
    if not _is_close(seconds, check.seconds):
        return f"{check.action} for {seconds:.1f} s, not {check.seconds:g}"
    if not _is_close(metres, check.metres):
        return f"{check.action} for {metres:.1f} m, not {check.metres:g}"
    if check.speed:
        low, high = _SPEEDS[check.action, check.speed]
        # A start and a stop must not make a fast action slow, so that uses the upper quartile.
        speed = np.percentile(body.speed[played], 75 if check.speed == "fast" else 50)
        if not low <= speed <= high:
            return f"{check.action} at {speed:.2f} m/s, which is not {check.speed}"
    return ""


def _first_fault(
    body: Body, checks: Sequence[Check], events: Sequence[list[Event]], spans: list[slice]
) -> str:
    """The first fault of any check in one placement, or ""."""
    starts = [0, *(span.start for span in spans), len(body.hips)]
    faults = (
        _fault(body, check, events[n], spans[n], slice(starts[n], starts[n + 2]))
        for n, check in enumerate(checks)
    )
    return next(filter(None, faults), "")


def failure(body: Body, checks: Sequence[Check]) -> str:
    """Why the take fails the checks, or "" if it passes."""
    events = [
        [event for event in detect(body, check.action) if check.side in ("", event.side)]
        for check in checks
    ]
    for n, check in enumerate(checks):
        name = f"{check.action} {check.side}".strip()
        if not events[n]:
            return f"no {name}"
        if next(_placements(body, checks[: n + 1], events), None) is None:
            return f"no {name} after the {checks[n - 1].action}"
    placements = _placements(body, checks, events)
    faults = [_first_fault(body, checks, events, spans) for spans in placements]
    return faults[0] if all(faults) else ""


def timeline(body: Body) -> str:
    """All that the detectors see in a take, with the times in seconds."""
    seen = sorted(
        (span.start / body.fps, span.stop / body.fps, f"{action} {side}".strip())
        for action in DETECTORS
        for span, side in detect(body, action)
    )
    return ", ".join(f"{name} {start:.1f}-{stop:.1f}" for start, stop, name in seen)
