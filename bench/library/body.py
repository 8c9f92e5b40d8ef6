"""Measures of a take on "soma30", from its joints' world positions alone: Y up, in metres."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def length(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.linalg.norm(vectors, axis=-1)


def unit(vectors: Floats) -> Floats:
    """The vectors scaled to length 1."""
    return vectors / np.maximum(length(vectors), 1e-9)[..., None]


def dot(first: Floats, second: Floats) -> Floats:
    """The dot products along the last axis."""
    return (first * second).sum(axis=-1)


class Body:
    """A take's joints, (T, 3) each by name, and what the detectors share, one value a frame."""

    def __init__(self, positions: Floats, names: Sequence[str], fps: float) -> None:
        self.fps = fps
        self.joints = {name: positions[:, n] for n, name in enumerate(names)}
        self.hips = self["Hips"]
        self.height = self.hips[:, 1]
        self.lowest = positions[..., 1].min(axis=1)
        self.feet_height = np.minimum(*self.both("ToeBase"))[:, 1]
        self.spine = unit(self["Neck1"] - self.hips)
        self.across = unit(self["LeftLeg"] - self["RightLeg"])
        self.left = unit(self.across * [1, 0, 1])
        self.forward = np.cross(self.left, [0, 1, 0])
        # In degrees, growing in a left turn.
        self.heading = np.degrees(np.unwrap(np.arctan2(self.forward[:, 0], self.forward[:, 2])))
        self.velocity = self.smooth(self.rate(self.hips), 0.5) * [1, 0, 1]
        self.speed = length(self.velocity)
        # How far the hips are behind the middle of the feet: this tells a sit from a squat.
        self.behind_feet = dot(self.both("Foot").mean(axis=0) - self.hips, self.forward)
        # For each thigh, (2, T): 1 if it hangs straight down, and 0 if it is level.
        self.thigh_drop = unit(self.both("Leg") - self.both("Shin"))[..., 1]
        self.is_upright = (self.height > 0.72) & (self.spine[:, 1] > 0.7)

    def __getitem__(self, name: str) -> Floats:
        return self.joints[name]

    def both(self, part: str) -> Floats:
        """The left and the right joint of a name, (2, T, 3)."""
        return np.stack([self["Left" + part], self["Right" + part]])

    def rate(self, values: Floats) -> Floats:
        """The change per second along the first axis."""
        return np.gradient(values, axis=0) * self.fps

    def smooth(self, values: Floats, seconds: float) -> Floats:
        """The moving average along the first axis, over a window of this length."""
        half = round(seconds * self.fps / 2)
        padded = np.concatenate([values[:1]] * half + [values] + [values[-1:]] * half)
        return np.lib.stride_tricks.sliding_window_view(padded, 2 * half + 1, axis=0).mean(axis=-1)

    def spans(self, flags: Bools, at_least: float, gap: float = 0.0) -> list[slice]:
        """The runs of set flags that last `at_least` seconds, after closing gaps up to `gap`."""
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
        runs: list[slice] = []
        for start, stop in edges.reshape(-1, 2).tolist():
            if runs and start - runs[-1].stop <= gap * self.fps:
                start = runs.pop().start
            runs.append(slice(start, stop))
        return [run for run in runs if run.stop - run.start >= at_least * self.fps]

    def around(self, span: slice, seconds: float) -> slice:
        """The span, longer by this much at each end."""
        frames = round(seconds * self.fps)
        return slice(max(span.start - frames, 0), span.stop + frames)

    def distance(self, span: slice) -> float:
        """The length of the hips' path along the ground, in metres."""
        return float(self.speed[span].sum() / self.fps)
