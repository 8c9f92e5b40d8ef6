"""A take's feet against its floor, without taking for granted that a foot on the floor is still."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import TINY, Bools, Floats, Ints, cross, dot, length
from ..motion.axes import GROUND, Y
from ..motion.filters import close_gaps, derivative, gaussian_filter, runs
from ..solve.contacts import NEAR_FLOOR, STILL, Footing

_GRAVITY = 9.81
_TOUCH = 0.02  # metres: a foot this near to its level is on it
_SKID = 1.5  # metres a second: a foot that is faster carries no one
_STANDING = 0.55  # of a leg's length: hips that are lower over the foot do not stand on it


@dataclass(frozen=True, eq=False)
class Ground:
    """`level` is the height that the feet stand at, and `belt` as in `Footing`.

    Distances and speeds are scaled to a person, and heights are from that level.
    """

    clip: Clip
    legs: Legs
    level: float
    belt: Floats

    @classmethod
    def of(cls, clip: Clip, footing: Footing, floor: float | None = None) -> "Ground":
        """Where a take has several levels, the one that the floor is expected at wins."""
        legs = footing.legs
        found = cls(clip, legs, 0.0, footing.belt)
        heights = found.support[found.supported] * legs.size
        if len(heights) < 0.15 * len(clip):
            return cls(clip, legs, footing.floor, footing.belt)
        low = floor_near(legs, float(np.median(heights)), floor)
        high = low + legs.padding[1]
        near = heights[np.abs(np.clip(heights, low, high) - heights) < _TOUCH * legs.size]
        level = np.median(near if len(near) > 0.15 * len(heights) else heights)
        stage = level - footing.floor > 5 * NEAR_FLOOR * legs.size and level > high
        return cls(clip, legs, footing.floor if stage else float(level), footing.belt)

    def under(self, clip: Clip) -> "Ground":
        """The same ground under a part of the take, or a changed one."""
        return self if clip is self.clip else Ground(clip, self.legs, self.level, self.belt)

    @cached_property
    def _world(self) -> tuple[Floats, Floats]:
        places, turns = self.clip.world(self.legs.joints)
        return (places - self.level * Y) / self.legs.size, turns[:, :, 2]

    @cached_property
    def soles(self) -> Floats:
        """(T, L, P, 3), on a ground that stands still."""
        (places, turns), size = self._world, self.legs.size
        moved = self.belt * (np.arange(len(self.clip)) / self.clip.fps)[:, None, None, None]
        return places[:, :, 2:] + (self.legs.levers(turns) - moved) / size

    @cached_property
    def clearance(self) -> Floats:
        """Of each foot (T, L). One that lies on its side is only as thick as its joints."""
        flat = self.soles[..., 1].min(axis=2)
        bare = (self.soles[..., 1] + self.legs.heights / self.legs.size).min(axis=2)
        return np.where(self.stands, flat, np.maximum(flat, np.minimum(bare, 0.0)))

    def depths(self, body: list[int]) -> tuple[Ints, Floats]:
        """The ankles and the other joints of the `body` (N,), and how deep each is (T, N)."""
        legs = self.legs
        others = [j for j in body if j not in legs.joints[:, 2] and j not in legs.toes]
        heights = (self.clip.positions(others)[..., 1] - self.level) / legs.size
        heights = np.concatenate([self.clearance, heights], axis=1)
        return np.array([*legs.joints[:, 2], *others]), -gaussian_filter(
            heights, self.clip.fps / 60
        )

    @cached_property
    def stands(self) -> Bools:
        """Whether each leg (T, L) is under its hip, where it could carry the body."""
        heights = self._world[0][..., 1] * self.legs.size
        return heights[..., 0] - heights[..., 2] > _STANDING * self.legs.length

    @cached_property
    def upright(self) -> Bools:
        """Whether each leg (T, L) stands or squats."""
        heights = self._world[0][..., 1] * self.legs.size
        hip, knee = np.moveaxis(heights[..., :2] - heights[..., 2:], 2, 0) / self.legs.length
        return self.stands | ((hip > 0.25) & (knee > 0.25))

    @cached_property
    def velocities(self) -> Floats:
        """Of the soles' points (T, L, P, 3)."""
        return derivative(gaussian_filter(self.soles, self.clip.fps / 60), self.clip.fps)

    @cached_property
    def slip(self) -> Floats:
        """Each foot's velocity over the ground (T, L, 3), at the point where that is least.

        A foot that pivots on any point from heel to toe has none, nor one that rolls on its sole.
        """
        legs, fps, turns = self.legs, self.clip.fps, quat.continuous(self._world[1])
        spin = (
            2
            * quat.mul(derivative(gaussian_filter(turns, fps / 60), fps), quat.inv(turns))[..., :3]
        )
        depths = (legs.heights + legs.padding[0]) / legs.size
        rolling = cross(Y, spin)[:, :, None] * depths[..., None]
        slips = np.stack([_least(self.velocities + share * rolling) for share in (0, 0.5, 1)])
        return np.take_along_axis(slips, length(slips).argmin(axis=0)[None, ..., None], axis=0)[0]

    @cached_property
    def turning(self) -> Floats:
        """The speed of each foot's heel against its ball (T, L)."""
        return length(self.velocities[:, :, 0] - self.velocities[:, :, -1])

    @cached_property
    def still(self) -> Bools:
        """Whether each foot (T, L) keeps its place over the ground, at any height."""
        return length(self.slip) < STILL

    @cached_property
    def rising(self) -> Bools:
        """Whether each foot (T, L) goes up or down. The more it slips, the more it may bob."""
        speeds = np.abs(
            derivative(gaussian_filter(self.clearance, self.clip.fps / 60), self.clip.fps)
        )
        return speeds > 2 * STILL + 0.4 * np.minimum(length(self.slip), _SKID)

    @cached_property
    def flying(self) -> Bools:
        """Whether the body falls freely (T,)."""
        fps, hips, size = self.clip.fps, self._world[0][:, :, 0, 1].mean(axis=1), self.legs.size
        hips = hips * (size if 0.2 < size < 3 else 1.0)  # any other size is a matter of units
        return (
            derivative(derivative(gaussian_filter(hips, 0.04 * fps), fps), fps) < -0.55 * _GRAVITY
        )

    @cached_property
    def support(self) -> Floats:
        """The height of the lowest foot (T,)."""
        return self.clearance.min(axis=1)

    @cached_property
    def supported(self) -> Bools:
        """Whether the body stands on that foot (T,), whether or not there is a floor under it."""
        lowest = self.clearance < self.support[:, None] + _TOUCH / 2
        return (lowest & self.stands & (length(self.slip) < _SKID / 2) & ~self.rising).any(
            axis=1
        ) & ~self.flying

    @cached_property
    def down(self) -> Bools:
        """Whether each foot (T, L) is in a step's stance: still on the floor, or carrying the body.

        A foot that swings just over the floor is as low, but then another one is slower.
        """
        fps, speeds = self.clip.fps, length(self.slip)
        rising = self.rising
        near = (self.clearance < NEAR_FLOOR) & self.upright
        able = self.upright & (self.clearance < np.where(self.still, 5, 1) * NEAR_FLOOR) & ~rising
        slowest = np.where(able, speeds, np.inf).min(axis=1, keepdims=True)
        carries = (
            able
            & (speeds <= np.minimum(1.2 * slowest, _SKID))
            & (~self.flying[:, None] | (self.clearance < 0))
        )
        dragged = ~rising & (self.clearance < _TOUCH / 2) & (speeds < 3 * STILL)
        down = near & (carries | dragged | (speeds < 1.5 * STILL))
        for foot, speed in zip(down.T, speeds.T, strict=True):
            for start, stop in runs(close_gaps(foot, 0.04 * fps)):
                # Without the frames in which it is still landing, or already leaving.
                usual = np.quantile(speed[start:stop], 0.65)
                slow = close_gaps(speed[start:stop] <= max(1.25 * usual, 1.2 * STILL), stop - start)
                foot[start:stop] = slow & (
                    slow.sum() > 0.08 * fps or not 0 < start < stop < len(foot)
                )
        return down


def _least(velocities: Floats) -> Floats:
    """The slowest velocity over the ground along the line through heel and ball, and a bit past."""
    heel, ball = (half.mean(axis=2) * GROUND for half in np.split(velocities, 2, axis=2))
    change = ball - heel
    share = np.clip(-dot(heel, change) / (dot(change, change) + TINY), -0.4, 1.5)
    return heel + share[..., None] * change


def floor_near(legs: Legs, level: float, floor: float | None) -> float:
    """The height that the user gave, else 0 or the rest pose's floor, whichever is nearer."""
    return min(0.0, legs.ground, key=lambda height: abs(height - level)) if floor is None else floor
