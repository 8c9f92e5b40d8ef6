"""Where the floor is, and when each foot is planted."""

from dataclasses import dataclass

import numpy as np

from ..body.legs import Legs
from ..motion import Clip
from ..motion.arrays import Bools, Floats, length
from ..motion.axes import GROUND, Y
from ..motion.filters import derivative, gaussian_filter, runs

# For a person, in metres and seconds.
STILL = 0.15  # Kimodo's limit for the speed of a planted joint
_SETTLING = 0.3  # a plant lasts for as long as its point is slower than this
NEAR_FLOOR = 0.045
_PERCH = 0.25  # a foot that is still for this long higher up stands on something
_STAGE = 0.2  # a level above this is the floor only if the body walks on it


@dataclass(frozen=True, eq=False)
class Footing:
    """A clip's feet.

    floor    its height in the world
    belt     (3,) the ground's velocity under a walk on the spot; zero for any other
    soles    (T, L, P, 3) as `Legs.soles`, but measured from that floor and moving with that ground
    planted  (T, L, P)
    """

    legs: Legs
    fps: float
    floor: float
    belt: Floats
    soles: Floats
    planted: Bools

    @classmethod
    def of(cls, clip: Clip, legs: Legs) -> "Footing":
        soles, size = legs.soles(clip), legs.size
        belt = _belt(clip, soles, size)
        soles = soles - belt * (np.arange(len(clip)) / clip.fps)[:, None, None, None]
        speeds = length(derivative(gaussian_filter(soles, clip.fps / 100), clip.fps)) / max(
            size, min(2 * size, 1)
        )
        hips = clip.positions(legs.joints[:, 0])[..., 1]
        floor = _floor(soles[..., 1], hips, speeds < STILL, legs)
        soles = soles - floor * Y
        return cls(legs, clip.fps, floor, belt, soles, _planted(soles / size, speeds, clip.fps))

    @property
    def clearance(self) -> Floats:
        """The height of each foot's lowest point (T, L)."""
        return self.soles[..., 1].min(axis=2)

    def contacts(self, names: tuple[str, ...]) -> dict[str, Bools]:
        return named_contacts(self.legs, self.planted, names)


def stances(down: Bools) -> list[tuple[int, int, int]]:
    """Leg, start and stop of each stretch for which a foot (T, L) is down."""
    return [(leg, *span) for leg, foot in enumerate(down.T) for span in runs(foot)]


def named_contacts(legs: Legs, planted: Bools, names: tuple[str, ...]) -> dict[str, Bools]:
    """Planted points (T, L, P) as flags for the ankle and toe joints."""
    heels, balls = (half.any(axis=2).T for half in np.split(planted, 2, axis=2))
    at_heel = length(legs.sole[:, 0] - legs.sole[:, -1]) > 0
    found = dict(zip(legs.toes, balls, strict=True))
    found |= dict(zip(legs.joints[at_heel, 2], heels[at_heel], strict=True))
    return {names[joint]: found[joint] for joint in sorted(found)}


def _belt(clip: Clip, soles: Floats, size: float) -> Floats:
    """In a walk on the spot, whichever foot is down moves back at one pace, and the body stays."""
    heights = soles[..., 1]
    down = heights < np.quantile(heights.min(axis=(1, 2)), 0.2) + 0.015 * size
    velocities = derivative(soles * GROUND, clip.fps)[down]
    belt = np.median(velocities, axis=0)
    pace = float(length(belt))
    travel = length((clip.root_positions[-1] - clip.root_positions[0]) * GROUND) * clip.fps
    steady = np.mean(length(velocities - belt) < 0.5 * pace) > 0.6
    return belt * (pace > STILL * size and steady and travel < 0.25 * pace * len(clip))


def _floor(heights: Floats, hips: Floats, still: Bools, legs: Legs) -> float:
    """The lowest level that feet keep coming back to."""
    feet, resting, size = heights.min(axis=2), still.any(axis=2), legs.size
    levels = feet[resting] if resting.any(axis=1).mean() > 0.15 else feet.min(axis=1)
    low = np.quantile(levels, 0.1)
    level = float(np.median(levels[levels <= low + NEAR_FLOOR * size]))
    down = resting & (feet < level + NEAR_FLOOR * size) & (hips > level + 0.4 * legs.length)
    steps = sum(len(runs(foot)) for foot in down.T) - feet.shape[1]
    usual = max(legs.ground, 0.0)
    if level > usual + 2 * _STAGE * size and abs(feet.min() - usual) < _STAGE / 2 * size:
        return usual  # it is on a roof for most of the time, and comes down
    return level if level < usual + _STAGE * size or steps >= 2 else usual


def _planted(soles: Floats, speeds: Floats, fps: float) -> Bools:
    """`soles` and `speeds` are scaled to a person."""
    heights = soles[..., 1]
    lowest = heights.min(axis=2)
    slow = speeds < np.where(heights < lowest[..., None] + NEAR_FLOOR, _SETTLING, STILL)
    planted = np.zeros(speeds.shape, bool)
    for leg, point in np.ndindex(speeds.shape[1:]):
        for start, stop in runs(slow[:, leg, point]):
            span = slice(start, stop), leg, point
            still = speeds[span] < STILL
            if lowest[start:stop, leg].min() < NEAR_FLOOR:
                lifted = lowest[start:stop, leg] > 2 * NEAR_FLOOR  # slowly, as in a balance
                planted[span] = (speeds[span].min() < 1.5 * STILL) & ~lifted
            elif still.sum() > _PERCH * fps:
                planted[span] = np.ptp(soles[span][still], axis=0).max() < NEAR_FLOOR
    return planted
