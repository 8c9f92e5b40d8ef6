"""From text segments to one clip on the library's body, with its notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from ...body.standard import SOMA30
from ...errors import AnimaticaError
from ...library.body import FPS
from ...library.catalog import Catalog
from ...limits import check_size
from ...motion import Clip
from ...motion.resample import resample
from ...notes import Note, miss
from ...progress import Progress
from .assembly import assemble
from .pieces import TimedPiece
from .report import lacking_text, take_notes
from .route import find_route
from .shortfalls import TOLERANCE
from .stages import Context, Script, TextSegment
from .timing import hurried, needed_seconds, segment_numbers, time_route, travel

_NOISE = 2.0  # the most that is added to a span's cost at a variation of 1
_GRACE = 0.15  # seconds of an action's end that may be cut off unnoticed
_LATE = 0.7  # seconds, about a step, by which a segment may run over without a note
_MAX_CATCHING_UP = 2.0  # times a path's mean speed
_RETRIES = [(_NOISE, False), (_NOISE, True)] * 2  # the noise and the hurry of each further try


@dataclass(frozen=True)
class PerformedText:
    """Text as motion on the library's body. It `is_steady` if it is one gait, pose or activity."""

    clip: Clip
    is_steady: bool


def perform(
    catalog: Catalog,
    segments: Sequence[TextSegment],
    context: Context,
    fps: float,
    seed: int,
    variation: float,
    progress: Progress,
) -> PerformedText:
    """The motion of text segments that follow one another, with one frame more than they last."""
    seconds = sum(segment.seconds for segment in segments)
    frames = round(seconds * fps)
    check_size(seconds * FPS, len(SOMA30))
    plan = partial(
        _plan, catalog, context=context, seed=seed, variation=variation, progress=progress
    )
    script, timed = plan(segments)
    if all(segment.speed for segment in segments):
        # Whatever else the clauses do takes time, so the gaits must be faster than their path is.
        asked = sum((segment.speed or 0) * segment.seconds for segment in segments)
        covered = travel(catalog, _up_to(timed, seconds)) * context.scale
        factor = float(np.clip(asked / max(covered, 0.1), 1.0, _MAX_CATCHING_UP))
        script, timed = plan([replace(s, speed=factor * (s.speed or 0)) for s in segments])
    if (needed := needed_seconds(timed, context.loops)) > seconds + _GRACE:
        timed = hurried(timed, needed / seconds)
    notes = take_notes(catalog, timed, script.lacking, context, frames, fps)
    if needed_seconds(timed, context.loops) > seconds + _GRACE:
        enough = ceil(needed * fps)
        text = f"The take ends before its sentence does; give it {enough} frames, not {frames}"
        notes.append(miss("take_too_short", text, figures={"frames_needed": enough}))
    notes += _late_segments(segments, timed, fps)
    progress.check()
    clip = assemble(catalog, _up_to(timed, seconds + 1), max(ceil(seconds * FPS) + 2, 4))
    is_steady = len(timed) == 1 and script.stages[0].length is not None
    return PerformedText(resample(clip, fps, frames + 1).noting(*notes), is_steady)


def natural_seconds(catalog: Catalog, prompt: str, context: Context) -> float:
    """How long a prompt takes when each of its actions plays at its own pace."""
    segments = [TextSegment(prompt, 0.0)]
    _, timed = _plan(catalog, segments, context, seed=0, variation=0.0, progress=Progress())
    return sum(each.seconds for each in timed)


def _plan(
    catalog: Catalog,
    segments: Sequence[TextSegment],
    context: Context,
    seed: int,
    variation: float,
    progress: Progress,
) -> tuple[Script, list[TimedPiece]]:
    """The segments' script and its timed route. Segments of 0 seconds have their natural length.

    The search does not know how long its pieces will be. So if a route takes too long or misses a
    distance, others are tried. Raises if the library has nothing for any of the clauses.
    """
    script, rng = Script(catalog, segments, context), np.random.default_rng(seed % 2**64)
    if not any(stage.clause for stage in script.stages):
        if not script.lacking:
            raise AnimaticaError("a prompt is some text, such as 'a person sits down'")
        raise AnimaticaError(lacking_text(catalog, script.lacking[0]))
    seconds = sum(segment.seconds for segment in segments)
    budgets = [segment.seconds for segment in segments] if seconds else None
    tried: list[tuple[float, list[TimedPiece]]] = []
    for noise, hurry in [(_NOISE * variation, False), (0.0, True), *_RETRIES]:
        route = find_route(catalog, script.stages, rng, progress, noise, hurry)
        timed = time_route(catalog, route, budgets, context.loops)
        overrun = max(needed_seconds(timed, context.loops) - seconds - _GRACE, 0) if seconds else 0
        off = sum(max(abs((t.distance_ratio or 1) - 1) - TOLERANCE / 2, 0) for t in timed)
        tried.append((overrun + off, timed))
        if not off and (hurry or not overrun):
            break
    return script, min(tried, key=lambda pair: pair[0])[1]


def _late_segments(
    segments: Sequence[TextSegment], timed: Sequence[TimedPiece], fps: float
) -> list[Note]:
    """A miss for each segment whose actions run on well into the next one's time."""
    numbers, notes = segment_numbers([each.piece for each in timed]), []
    ends = np.cumsum([segment.seconds for segment in segments])
    for number, segment in enumerate(segments[:-1]):
        played = sum(
            each.seconds for each, own in zip(timed, numbers, strict=True) if own <= number
        )
        if segment.prompt and played > ends[number] + _LATE:
            late = ceil((played - ends[number]) * fps)
            text = f"{segment.prompt!r} ends {late} frames after its segment does; lengthen that"
            notes.append(miss("segment_overruns", text, figures={"frames": late}))
    return notes


def _up_to(timed: Sequence[TimedPiece], seconds: float) -> Sequence[TimedPiece]:
    """The pieces that begin within so many seconds."""
    ends = np.cumsum([each.seconds for each in timed])
    return timed[: int(np.searchsorted(ends, seconds)) + 1]
