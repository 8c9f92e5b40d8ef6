"""Search by example: the clips that move most like a given one, and where in them.

No label is read. `similarity` says how motions are compared. A clip also loses a little for having
other events than the example, such as jumps or kicks, which are too brief for that to weigh well.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...motion import Clip
from ...motion.arrays import Floats
from ...progress import Progress
from .. import states
from ..analysis.measures import Measures
from ..analysis.preparation import prepare
from ..analysis.segmentation import find_spans
from ..body import FPS
from ..catalog import Catalog
from ..spans import Span
from .descriptors import WINDOW, Windows
from .hits import Hit
from .similarity import MAX_DISTANCE, MotionIndex, MotionQuery, motion_index, window_distances

_EXCERPTS, _EXCERPT_SECONDS = 6, 10.0  # that stand for an example of more than a minute
_BATCH = 64  # clips that are compared at once, which bounds the memory
_MIRROR_COST = 1.05  # times the distance: a walk matches either way, and then is left as it is
_EVENT_COST = (
    0.12  # of the distance, for a clip that is all kicks or jumps when the example has none
)
_MIN_HIT = round(1.5 * FPS)  # frames: less is too brief to judge in a preview
_MIN_TRIM = round(3 * FPS)  # frames: a clip that is not this much longer than its match stays whole


def search_like(catalog: Catalog, example: Clip, limit: int, progress: Progress) -> list[Hit]:
    """The clips that move most like a humanoid's clip, best first, with scores from 0 to 1."""
    catalog.require_clips()
    parts = [_analysed(part, progress) for part in _excerpts(example)]
    features = np.concatenate([features for features, _ in parts])
    profile = _event_profile([span for _, spans in parts for span in spans], len(features))
    index = motion_index(catalog, progress)
    queries = index.queries(features)
    plain, mirrored = (_all_distances(index, query, progress) for query in queries)
    mirrored *= _MIRROR_COST
    other_events = np.linalg.norm(_event_profiles(catalog) - profile, axis=1)
    distances = np.minimum(plain, mirrored) * (1 + _EVENT_COST * other_events)

    hits, frames = [], max(len(features), _MIN_HIT)
    for row in np.argsort(distances, kind="stable")[:limit]:
        progress.check()
        entry, is_mirrored = catalog.entries[row], bool(mirrored[row] < plain[row])
        score = max(1 - float(distances[row]) / MAX_DISTANCE, 0.0)
        if (end := entry.record.own_frames) < frames + _MIN_TRIM:
            hits.append(Hit.whole(entry, score, is_mirrored))
        else:
            start = min(_best_start(queries[is_mirrored], index.clips[row], frames), end - frames)
            hits.append(Hit(entry, start, start + frames, score, is_mirrored))
    return hits


def _excerpts(example: Clip) -> list[Clip]:
    """The example, or for a long one a few parts from all over it."""
    frames = max(ceil(_EXCERPT_SECONDS * example.fps), 2)
    if len(example) <= _EXCERPTS * frames:
        return [example]
    starts = np.linspace(0, len(example) - frames, _EXCERPTS).astype(int).tolist()
    return [example[start : start + frames] for start in starts]


def _analysed(clip: Clip, progress: Progress) -> tuple[Floats, list[Span]]:
    """The `matching_features` and spans of any humanoid's clip, or of a cycle's one round."""
    prepared = prepare(clip, progress, repair=False)
    measures, period = Measures(prepared.clip), prepared.period
    return measures.features[: period + 1 if period else None], find_spans(measures, period)


def _event_profile(spans: Sequence[Span], frames: int) -> Floats:
    """How much of a motion is each of `states.EVENTS`. By its square root, a brief one counts."""
    totals = [sum(s.stop - s.start for s in spans if s.kind == kind) for kind in states.EVENTS]
    return np.sqrt(np.minimum(np.array(totals) / frames, 1.0))


@lru_cache(maxsize=1)
def _event_profiles(catalog: Catalog) -> Floats:
    records = (entry.record for entry in catalog.entries)
    return np.array([_event_profile(record.spans, record.own_frames) for record in records])


def _all_distances(index: MotionIndex, query: MotionQuery, progress: Progress) -> Floats:
    """The distance (N,) from a query to every clip."""
    rows, batches = range(len(index.clips)), []
    for first in rows[::_BATCH]:
        progress.check()
        batches.append(index.distances(query, rows[first : first + _BATCH]))
    return np.concatenate(batches)


def _best_start(query: MotionQuery, clip: Windows, frames: int) -> int:
    """Where in a clip the stretch of so many frames starts that is most like the query."""
    gaps = window_distances(query, clip.vectors)
    count = max(int(np.searchsorted(clip.starts, frames - WINDOW, side="right")), 1)
    lacking = query.windows.weights @ sliding_window_view(gaps, count, axis=1).min(axis=2)
    surplus = sliding_window_view(gaps.min(axis=0), count).mean(axis=1)
    return int(clip.starts[np.argmin(lacking * surplus)])
