"""Chooses the frames that each control is keyed on. Nothing here calls Blender.

All controls draw on one ranking of the take's frames, so their keys line up in the Dope Sheet. A
control starts with few keys, and gets one more wherever its curves are too far off.
"""

from itertools import pairwise

import numpy as np

from ....motion.arrays import Bools, Floats, Ints, length
from ....motion.bezier import SAMPLES_PER_FRAME

_MARGIN = 0.3  # of a segment: a new key stays this far from both ends, or it would gain little


def pose_ranks(points: Floats, contact_frames: Ints) -> Floats:
    """How much each frame (T,) matters to the motion of these points (T, P, 3): more is higher.

    Contacts come first. The rest are ranked as by Ramer, Douglas and Peucker: between two ranked
    frames, the next is the pose that is farthest from a straight blend of them, which is an extreme.
    """
    frame_count, ranks = len(points), np.full(len(points), np.inf)
    ends = np.unique([0, *contact_frames, frame_count - 1]).tolist()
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


class KeyFrames:
    """For each of N controls, which of T frames have a key, and which keys are corners (N, T)."""

    def __init__(self, control_count: int, ranks: Floats) -> None:
        self._ranks = ranks
        self.is_key = np.zeros((control_count, len(ranks)), bool)
        self.is_key[:, [0, -1]] = True
        self.is_corner = self.is_key.copy()

    def refine(self, is_off: Bools) -> Ints:
        """Improve each segment with a sample that `is_off` (N, S). Returns the controls changed.

        A segment is split. If it is one frame long, its keys become corners, which makes it exact.
        """
        changed = []
        for control in np.flatnonzero(is_off.any(axis=1)).tolist():
            keys, corners = np.flatnonzero(self.is_key[control]), self.is_corner[control]
            frames = np.flatnonzero(is_off[control]) // SAMPLES_PER_FRAME
            segments = np.unique(np.searchsorted(keys[:-1], frames, side="right"))
            for first, last in zip(
                keys[segments - 1].tolist(), keys[segments].tolist(), strict=True
            ):
                if last - first > 1:
                    inner = _inner_frames(first, last)
                    self.is_key[control, inner[self._ranks[inner].argmax()]] = True
                elif corners[first] and corners[last]:
                    continue
                else:
                    corners[[first, last]] = True
                changed.append(control)
        return np.unique(np.array(changed, int))


def _inner_frames(first: int, last: int) -> Ints:
    """The frames at which a segment of more than one frame may be split."""
    margin = max(int((last - first) * _MARGIN + 0.5), 1)
    return np.arange(first + margin, last - margin + 1)
