"""The frames that each control is keyed on, and the edits by which those are searched for.

All controls draw on one ranking of the take's frames, so their keys line up in the Dope Sheet.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ....motion.arrays import Bools, Floats, Ints, length
from ....motion.bezier import SAMPLES_PER_FRAME

_MARGIN = 0.3  # of a segment: a new key stays this far from both ends, or it would gain little
KEYS_BETWEEN_EDITS = 2  # so that each is judged by itself


def pose_ranks(points: Floats, contact_frames: Ints) -> Floats:
    """How much each frame (T,) matters to the motion of these points (T, P, 3): more is higher.

    Contacts come first. The rest are ranked as by Ramer, Douglas and Peucker: between two ranked
    frames, the next is the extreme, which is the pose farthest from a straight blend of the two.
    """
    ranks = np.full(len(points), np.inf)
    ends = np.unique([0, *contact_frames, len(points) - 1]).tolist()
    spans = [(first, last, 0) for first, last in pairwise(ends)]
    for first, last, depth in spans:
        if last - first > 1:
            inner = _inner_frames(first, last)
            fractions = ((inner - first) / (last - first))[:, None, None]
            blend = points[first] + (points[last] - points[first]) * fractions
            extreme = int(inner[length(points[inner] - blend).mean(axis=1).argmax()])
            ranks[extreme] = -depth
            spans += [(first, extreme, depth + 1), (extreme, last, depth + 1)]
    return ranks


@dataclass(frozen=True)
class KeyEdit:
    """A change to some `frames` of a control, the `samples` that feel it, and what was there."""

    control: int
    frames: slice
    samples: slice
    was_key: Bools
    was_exact: Bools


class KeyPlacement:
    """Where N controls have their keys among T frames (N, T), starting from the `fixed` ones.

    is_exact   keys that have the dense bake's own value, and a corner
    is_broken  (N,) controls whose keys all have corners
    """

    def __init__(self, fixed: Bools, exact: Bools, ranks: Floats) -> None:
        self._ranks, self._fixed, self._fixed_exact = ranks, fixed.copy(), exact.copy()
        self._fixed[:, [0, -1]] = self._fixed_exact[:, [0, -1]] = True
        self.is_key, self.is_exact = self._fixed.copy(), self._fixed_exact.copy()
        self.is_broken = np.zeros(len(fixed), bool)

    def start_again_with_corners(self, controls: Ints) -> None:
        """Take these controls back to their fixed keys, and give every key of theirs a corner."""
        self.is_key[controls] = self._fixed[controls]
        self.is_exact[controls] = self._fixed_exact[controls]
        self.is_broken[controls] = True

    def refine(self, is_off: Bools) -> Ints:
        """Improve each segment with a sample that `is_off` (N, S). Returns the controls changed.

        A segment is split. One that is a single frame gets exact keys, which makes it linear.
        """
        changed = set()
        for control in np.flatnonzero(is_off.any(axis=1)).tolist():
            keys, is_exact = np.flatnonzero(self.is_key[control]), self.is_exact[control]
            frames = np.flatnonzero(is_off[control]) // SAMPLES_PER_FRAME
            ends = np.unique(np.searchsorted(keys[:-1], frames, side="right"))
            for first, last in zip(keys[ends - 1].tolist(), keys[ends].tolist(), strict=True):
                if last - first > 1:
                    inner = _inner_frames(first, last)
                    self.is_key[control, inner[self._ranks[inner].argmax()]] = True
                    changed.add(control)
                elif not is_exact[[first, last]].all():
                    is_exact[[first, last]] = True
                    changed.add(control)
        return np.array(sorted(changed), int)

    def thin(self, run: int, offset: int) -> list[KeyEdit]:
        """Replace runs of this many keys, at intervals from an `offset`, by one key fewer."""
        edits = []
        for control, (is_key, is_exact) in enumerate(zip(self.is_key, self.is_exact, strict=True)):
            keys = np.flatnonzero(is_key).tolist()
            for index in range(1 + offset, len(keys) - run, run + KEYS_BETWEEN_EDITS):
                first, last = keys[index - 1], keys[index + run]
                frames = slice(first + 1, last)
                if self._fixed[control, frames].any():
                    continue
                # A smooth key passes a change on to the next segment.
                felt = keys[max(index - 2, 0)], keys[min(index + run + 1, len(keys) - 1)]
                samples = slice(*(frame * SAMPLES_PER_FRAME for frame in felt))
                old = is_key[frames].copy(), is_exact[frames].copy()
                edits.append(KeyEdit(control, frames, samples, *old))
                is_key[frames] = is_exact[frames] = False
                is_key[self._evenly_between(first, last, run - 1)] = True
        return edits

    def undo(self, edit: KeyEdit) -> None:
        """Put the keys back as they were."""
        self.is_key[edit.control, edit.frames] = edit.was_key
        self.is_exact[edit.control, edit.frames] = edit.was_exact

    def _evenly_between(self, first: int, last: int, count: int) -> list[int]:
        """Evenly spaced frames between two others. Each is rounded to the one that matters more."""
        frames = []
        for step in range(1, count + 1):
            lower, rest = divmod((last - first) * step, count + 1)
            nearest = [first + lower, first + lower + bool(rest)]
            frames.append(max(nearest, key=self._ranks.__getitem__))
        return frames


def _inner_frames(first: int, last: int) -> Ints:
    """The frames at which a segment of more than one frame may be split."""
    margin = max(int((last - first) * _MARGIN + 0.5), 1)
    return np.arange(first + margin, last - margin + 1)
