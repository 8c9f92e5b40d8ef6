"""From text segments to one clip on the library's body, with its notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from ...body.standard import SOMA30
from ...errors import AnimaticaError
from ...library.analysis.preparation import FPS, library_actor
from ...library.catalog import Catalog, Entry
from ...library.search.by_text import search_text
from ...library.text.clauses import Clause, read_clauses
from ...limits import check_size
from ...motion import Clip
from ...motion.resample import resample
from ...notes import Note, miss
from ...progress import Progress
from .assembly import assemble
from .candidates import find_candidates, wanted_speed
from .pieces import TimedPiece
from .report import DISTANCE_TOLERANCE, lacking_text, take_notes
from .route import find_route
from .stages import Context, Script, TextSegment
from .timing import hurried, needed_seconds, segment_numbers, time_route, travel

_NOISE = 2.0  # the most that is added to a span's cost at a variation of 1
_GRACE = 0.15  # seconds of an action's end that may be cut off unnoticed
_LATE = 0.7  # seconds, about a step, by which a segment may run over without a note
_MAX_CATCHING_UP = 2.0  # times a path's mean speed
_MAX_ALTERNATIVES = 8


@dataclass(frozen=True)
class Performance:
    """Text as motion on the library's body. It `is_steady` if it is one gait, pose or activity."""

    clip: Clip
    is_steady: bool


@dataclass(frozen=True)
class ClauseMatches:
    """A clause with the clips that could play it, the likeliest first.

    If the library `lacks` it, they are only the nearest.
    """

    clause: Clause
    clips: list[Entry]
    lacks: bool


def perform(
    catalog: Catalog,
    segments: Sequence[TextSegment],
    context: Context,
    fps: float,
    seed: int,
    variation: float,
    progress: Progress,
) -> Performance:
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
        covered = travel(catalog, _up_to(timed, seconds)) * context.size / library_actor().size
        factor = float(np.clip(asked / max(covered, 0.1), 1.0, _MAX_CATCHING_UP))
        script, timed = plan([replace(s, speed=factor * (s.speed or 0)) for s in segments])
    if (needed := needed_seconds(timed)) > seconds + _GRACE:
        timed = hurried(timed, needed / seconds)
    notes = take_notes(catalog, timed, script.lacking, frames, fps)
    if needed_seconds(timed) > seconds + _GRACE:
        enough = ceil(needed * fps)
        text = f"The take ends before its sentence does; give it {enough} frames, not {frames}"
        notes.append(miss("take_too_short", text, figures={"frames_needed": enough}))
    notes += _late_segments(segments, timed, fps)
    progress.check()
    clip = assemble(catalog, _up_to(timed, seconds + 1), max(ceil(seconds * FPS) + 2, 4))
    is_steady = len(timed) == 1 and script.stages[0].length is not None
    return Performance(resample(clip, fps, frames + 1).noting(*notes), is_steady)


def natural_seconds(catalog: Catalog, prompt: str) -> float:
    """How long a prompt takes when each of its actions plays at its own pace."""
    _, timed = _plan(catalog, [TextSegment(prompt, 0.0)], Context(), 0, 0.0, Progress())
    return sum(each.seconds for each in timed)


def clause_matches(catalog: Catalog, prompt: str) -> list[ClauseMatches]:
    """What each clause of a prompt matches, so that a user can see that and pick another clip."""
    script = Script(catalog, [TextSegment(prompt, 0.0)], Context())
    rng = np.random.default_rng(0)
    route = find_route(catalog, script.stages, 0.0, rng, False, Progress()) if script.stages else []
    found = []
    for clause in read_clauses(prompt):
        own = (each for each in route if each.clause and each.clause.end == clause.end)
        played = [each.candidate.entry for each in own]
        others = [each.entry for each in find_candidates(catalog, clause, wanted_speed(clause))]
        if len({*others}) < _MAX_ALTERNATIVES and clause.text:
            others += [hit.entry for hit in search_text(catalog, clause.text, _MAX_ALTERNATIVES)]
        entries = list(dict.fromkeys([*played, *others]))[:_MAX_ALTERNATIVES]
        found.append(ClauseMatches(clause, entries, lacks=not played))
    return found


def _plan(
    catalog: Catalog,
    segments: Sequence[TextSegment],
    context: Context,
    seed: int,
    variation: float,
    progress: Progress,
) -> tuple[Script, list[TimedPiece]]:
    """The segments' script and its timed route. Segments of 0 seconds have their natural length.

    Raises if the library has nothing for any of their clauses.
    """
    script, rng = Script(catalog, segments, context), np.random.default_rng(seed % 2**64)
    if not any(stage.clause for stage in script.stages):
        if not script.lacking:
            raise AnimaticaError("a prompt is some text, such as 'a person sits down'")
        raise AnimaticaError(lacking_text(catalog, script.lacking[0]))
    seconds = sum(segment.seconds for segment in segments)
    budgets = [segment.seconds for segment in segments] if seconds else None
    route = find_route(catalog, script.stages, _NOISE * variation, rng, False, progress)
    timed = time_route(catalog, route, budgets)
    # A gait goes too far if its start and its stop have long leads.
    overshoots = any((each.reach or 0) > DISTANCE_TOLERANCE for each in timed)
    if overshoots or (budgets and needed_seconds(timed) > seconds + _GRACE):
        timed = time_route(
            catalog, find_route(catalog, script.stages, 0.0, rng, True, progress), budgets
        )
    return script, timed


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
