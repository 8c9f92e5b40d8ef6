"""Searches for few keys that keep the joints within their limits, going by estimated errors.

Keys are added wherever a joint is too far off, and then taken away again wherever that does no
harm. Nothing here calls Blender.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....motion.arrays import Bools, Floats, Ints
from ....motion.bezier import BezierKeys, fit_keys, sample_times
from ....motion.resample import values_at
from ....progress import Steps
from ..keys.channel_keys import ChannelKeys
from .fit_errors import FitErrors
from .key_placement import KEYS_BETWEEN_EDITS, KeyEdit, KeyPlacement

_ESTIMATE_MARGIN = 0.96  # of each limit is used, so that Blender seldom finds more
_MAX_SMOOTH_KEYS = 0.35  # of the frames: a control that needs more gets corners, and so fewer keys
_THINNED_RUNS = (1, 2, 3, 4, 1, 2)  # keys in a row that are tried with one fewer, in this order
_SAMPLES_PER_FIT = 15_000  # between two chances to pause


@dataclass(frozen=True)
class Joints:
    """P joints on S samples, with the rig's IK/FK switches set one way.

    positions  (P, S, 3) in the dense bake
    limits     (P, S) how far each may be from there
    carries    (N, P) whether each of N controls moves it rigidly
    moves      (N, P) whether it moves it in any way
    """

    positions: Floats
    limits: Floats
    carries: Bools
    moves: Bools

    def outermost(self) -> "Joints":
        """Without joints that lie inside a cluster that moves as one, such as a still face's."""
        _, cluster_of = np.unique(self.carries.T, axis=0, return_inverse=True)
        kept = set(np.flatnonzero(np.ptp(self.limits, axis=1)).tolist())
        for cluster in range(cluster_of.max() + 1):
            members = np.flatnonzero(cluster_of.ravel() == cluster)
            points = self.positions[members, 0]
            kept.update(members[[*points.argmin(axis=0), *points.argmax(axis=0)]].tolist())
        rows = sorted(kept)
        return Joints(
            self.positions[rows], self.limits[rows], self.carries[:, rows], self.moves[:, rows]
        )


class KeySearch:
    """Sparse keys for some `tracks`, each of which is a transform channel of one of N controls.

    Track i belongs to control `control_of[i]`. No control's own error may pass the `tolerance`,
    in metres.
    """

    def __init__(
        self,
        tracks: list[ChannelKeys],
        control_of: Ints,
        frames: KeyPlacement,
        errors: FitErrors,
        tolerance: float,
    ) -> None:
        self._tracks, self._control_of, self._tolerance = tracks, control_of, tolerance
        self._frames, self.errors = frames, errors
        self._fits: dict[int, BezierKeys] = {}
        self._samples: dict[int, Floats] = {}

    def keys_of(self, controls: Ints) -> list[ChannelKeys]:
        """These controls' tracks with their sparse keys so far."""
        return [
            replace(self._tracks[track], is_sparse=True, fit=self._fits[track])
            for track in self._tracks_of(controls)
        ]

    def search(self, modes: list[Joints]) -> Steps[None]:
        """Find keys that the estimate has within the limits in each of these modes."""
        modes = [joints.outermost() for joints in modes]
        yield from self._fit(np.arange(len(self._frames.is_key)))
        yield from self._add_keys(modes)
        busy = np.flatnonzero(self._frames.is_key.mean(axis=1) > _MAX_SMOOTH_KEYS)
        self._frames.start_again_with_corners(busy)
        yield from self._fit(busy)
        yield from self._add_keys(modes)
        for run in _THINNED_RUNS:
            for offset in range(run + KEYS_BETWEEN_EDITS):
                yield from self._keep_harmless(self._frames.thin(run, offset), modes)
        yield from self._add_keys(modes)

    def refine(self, is_off: Bools) -> Steps[Ints]:
        """Give controls more keys where they are off (N, S). Returns the controls that changed."""
        changed = self._frames.refine(is_off)
        yield from self._fit(changed)
        return changed

    def _add_keys(self, modes: list[Joints]) -> Steps[None]:
        """Add keys until the estimate has every joint within its limit."""
        # The controls' own errors are far quicker to find, and account for the first rounds.
        for checked in ([], modes):
            while len((yield from self.refine((yield from self._culprits(checked))))):
                pass

    def _keep_harmless(self, edits: list[KeyEdit], modes: list[Joints]) -> Steps[None]:
        """Undo those edits that put a joint too far off, the most harmful first."""
        changed = edits
        while changed:
            yield from self._fit(np.unique([each.control for each in changed]))
            suspects = np.zeros(self.errors.shape, bool)
            for each in edits:
                suspects[each.control, each.samples] = True
            culprits = yield from self._culprits(modes, suspects)
            harms = [culprits[each.control, each.samples].any() for each in edits]
            changed = [each for each, harm in zip(edits, harms, strict=True) if harm]
            edits = [each for each, harm in zip(edits, harms, strict=True) if not harm]
            for each in changed:
                self._frames.undo(each)

    def _culprits(self, modes: list[Joints], suspects: Bools | None = None) -> Steps[Bools]:
        """On which samples (N, S) each control is too far off, or most to blame that a joint is."""
        culprits = self.errors.own() > self._tolerance
        for joints in modes:
            offsets = self.errors.of_joints(joints.positions, joints.carries)
            is_off = offsets > joints.limits * _ESTIMATE_MARGIN
            yield
            blame = self.errors.largest_contributors(
                joints.positions, is_off, joints.carries, suspects
            )
            culprits |= yield from blame
        return culprits

    def _fit(self, controls: Ints) -> Steps[None]:
        """Fit these controls' tracks to their key frames, and record their errors."""
        tracks, frames = self._tracks_of(controls), self._frames
        size = max(_SAMPLES_PER_FIT // self.errors.shape[1], 1)
        for start in range(0, len(tracks), size):
            batch = tracks[start : start + size]
            rows, dense = self._control_of[batch], np.array(list(map(self._dense_samples, batch)))
            is_corner = frames.is_exact[rows] | frames.is_broken[rows, None]
            fits, fitted = fit_keys(dense, frames.is_key[rows], is_corner, frames.is_exact[rows])
            for number, track in enumerate(batch):
                keys, self._fits[track] = self._tracks[track], fits[number]
                channel, width = keys.path.rpartition(".")[2], keys.values.shape[1]
                values = dense[number, :, :width], fitted[number, :, :width]
                self.errors.record(rows[number], channel, *values)
            yield

    def _dense_samples(self, track: int) -> Floats:
        """A track's values on each sample, with zeros to make up four components (S, 4)."""
        if track not in self._samples:
            values = self._tracks[track].values
            frames, times = np.arange(float(len(values))), sample_times(len(values))
            padding = (0, 0), (0, 4 - values.shape[1])
            self._samples[track] = np.pad(values_at(frames, values, times), padding)
        return self._samples[track]

    def _tracks_of(self, controls: Ints) -> list[int]:
        return np.flatnonzero(np.isin(self._control_of, controls)).tolist()
