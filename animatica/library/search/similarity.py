"""`MotionIndex`: how far a motion is from each clip of a library, by the motion alone.

Descriptors are centred on the library's mean, half whitened and scaled to unit length (Jégou and
Chum 2012). Centring also keeps middling clips from being near to everything (Suzuki et al. 2013).
Two motions are then compared as wholes, and window by window with the Chamfer distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Floats, squared_distances, unit
from ...progress import Progress
from ..analysis.features import mirrored_features
from ..catalog import Catalog
from .descriptors import Windows, describe

MAX_DISTANCE = 2.0  # between opposite unit vectors
_MAX_WINDOWS = 512  # of a clip: beyond about two minutes they are spread more thinly
_MAX_QUERY_WINDOWS = 64  # likewise beyond 17 s, which bounds the time of a search
_DIMENSIONS = 64  # that are kept of a descriptor's 120. The others hold little but noise
_NOISE_VARIANCE = 0.005  # m²: whitening does not magnify differences below about 7 cm
# A constant coordinate, added before scaling to unit length. Without it, a motion at the library's
# mean would have a random direction, and so would every clip in a library of one kind of motion.
_BIAS_COORDINATE = 0.3
_EQUAL = 1e-3  # a distance that is only rounding


class _Whitening:
    """The map from descriptors to unit vectors that suits these groups of windows.

    Each group counts alike, however many windows it has.
    """

    def __init__(self, groups: Sequence[Windows]) -> None:
        self._mean = np.mean([group.summary for group in groups], axis=0)
        covariance = np.zeros((len(self._mean),) * 2)
        for group in groups:
            centred = group.vectors - self._mean
            covariance += (centred.T * group.weights) @ centred
        variances, axes = np.linalg.eigh(covariance / len(groups))
        scales = (1 + np.maximum(variances, 0) / _NOISE_VARIANCE) ** -0.25
        self._matrix = (axes * scales)[:, -_DIMENSIONS:]

    def __call__(self, descriptors: Floats) -> Floats:
        whitened = (descriptors - self._mean) @ self._matrix
        lift = np.full((*whitened.shape[:-1], 1), _BIAS_COORDINATE)
        return unit(np.concatenate([whitened, lift], axis=-1)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class MotionQuery:
    """A motion's windows and its summary (D,), as the unit vectors that an index compares."""

    windows: Windows
    summary: Floats


class MotionIndex:
    """The descriptors of a catalog's clips, in rows as its entries are. See `motion_index`."""

    def __init__(self, clips: Sequence[Windows]) -> None:
        self._whiten = _Whitening(clips)
        self._summaries = self._whiten(np.array([clip.summary for clip in clips]))
        self.clips = [replace(clip, vectors=self._whiten(clip.vectors)) for clip in clips]

    def queries(self, features: Floats) -> tuple[MotionQuery, MotionQuery]:
        """The queries for a motion's `matching_features`, and for their mirror image."""
        return self._query(features), self._query(mirrored_features(features))

    def _query(self, features: Floats) -> MotionQuery:
        windows = describe(features, _MAX_QUERY_WINDOWS)
        whitened = replace(windows, vectors=self._whiten(windows.vectors))
        return MotionQuery(whitened, self._whiten(windows.summary))

    def rough_distances(self, query: MotionQuery) -> Floats:
        """The distance (N,) from a query's summary to each clip's. This is quick."""
        return np.sqrt(np.maximum(2 - 2 * self._summaries @ query.summary, _EQUAL**2))

    def distances(self, query: MotionQuery, rows: Sequence[int]) -> Floats:
        """The distance from a query to each clip in `rows`, from about 0 up to `MAX_DISTANCE`.

        Half of it is between the summaries. A quarter is for what the clip lacks of the query, and
        a quarter for what else it has, since a long mixed clip lacks nothing. The mean is
        geometric, so a clip that holds the query itself is near whatever else it has.
        """
        clips = [self.clips[row] for row in rows]
        firsts = np.cumsum([0, *(len(clip.starts) for clip in clips[:-1])])
        gaps = window_distances(query, np.concatenate([clip.vectors for clip in clips]))
        weights = np.concatenate([clip.weights for clip in clips])
        lacking = query.windows.weights @ np.minimum.reduceat(gaps, firsts, axis=1)
        surplus = np.add.reduceat(gaps.min(axis=0) * weights, firsts)
        return np.sqrt(self.rough_distances(query)[rows] * np.sqrt(lacking * surplus))


def window_distances(query: MotionQuery, vectors: Floats) -> Floats:
    """The distance (Q, N) from each window of a query to each of an index's `vectors` (N, D)."""
    return np.sqrt(squared_distances(query.windows.vectors, vectors) + _EQUAL**2)


_latest: dict[object, MotionIndex] = {}  # holds one


def motion_index(catalog: Catalog, progress: Progress) -> MotionIndex:
    """The index of a catalog that has clips. It is kept until they change, whatever labels do."""
    key = catalog.store.folder, *(entry.record.arrays for entry in catalog.entries)
    if (index := _latest.get(key)) is None:
        _latest.clear()
        clips = []
        for number, entry in enumerate(catalog.entries):
            progress.report(number / len(catalog.entries), "Reading the library's motion")
            features = catalog.features(entry)[: entry.record.own_frames]
            clips.append(describe(features, _MAX_WINDOWS))
        index = _latest[key] = MotionIndex(clips)
    return index
