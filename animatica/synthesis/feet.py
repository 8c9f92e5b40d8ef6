"""What a reference's feet do, carried into a take so that its feet can do just the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import Bools, Floats, Ints, length
from ..motion.axes import GROUND
from ..motion.filters import close_gaps, envelope, fade_offset, gaussian_filter
from ..motion.resample import curved_at, values_at
from ..solve import ik
from ..solve.contacts import Footing, named_contacts, stances
from ..solve.foot_lock import FADE, lock_feet
from .terrain import Terrain

_RAISED = 0.06  # metres: a foot that is keyed this far off its level is not planted
_HOP = 0.17  # seconds: a foot that is up for less has no time to change its place
_REACH, _CLEARANCE = 0.35, 0.06  # metres: how far a foot is held back, and lifted to step over
_SLACK = np.radians(20)


@dataclass(frozen=True, eq=False)
class Feet:
    """For each of T frames and L legs:

    held     (T, L, P) the sole's planted points
    heights  (T, L) of its lowest point in the world
    steps    (T, L, 7) until the next frame, how far the ankle moves, the foot turns, and that
             point rises. They are in the foot's own axes, so they hold wherever the body is put
    belt     (T, L, 3) in those axes, the ground's velocity under a walk on the spot, which is not
             part of the steps: it stays the same at any tempo
    """

    held: Bools
    heights: Floats
    steps: Floats
    belt: Floats

    @classmethod
    def of(cls, clip: Clip, footing: Footing, belt: Floats) -> "Feet":
        ankles, turns = clip.world(footing.legs.joints[:, 2])
        heights, back = footing.clearance + footing.floor, quat.inv(turns[:-1])
        moves, spins = (
            quat.rotate(quat.inv(_midway(turns)), np.diff(ankles, axis=0) - belt / clip.fps),
            quat.to_rotvec(quat.mul(back, turns[1:])),
        )
        steps = np.concatenate([moves, spins, np.diff(heights, axis=0)[..., None]], axis=2)
        return cls(
            footing.planted,
            heights,
            np.concatenate([steps, steps[-1:]]),
            quat.rotate(quat.inv(turns), belt),
        )

    @classmethod
    def joined(cls, parts: Sequence["Feet"]) -> "Feet":
        return cls(
            *(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
        )

    def __getitem__(self, frames: Ints | slice) -> "Feet":
        return Feet(self.held[frames], self.heights[frames], self.steps[frames], self.belt[frames])

    def at(self, frames: Floats) -> "Feet":
        """At fractional frames. Between a planted frame and a free one, a point is free."""
        keys = np.arange(len(self.held), dtype=float)
        totals = curved_at(np.cumsum(self.steps, axis=0) - self.steps, frames)
        steps = np.diff(totals, axis=0, append=totals[-1:])
        held = values_at(keys, self.held * 1.0, frames) > 0.98
        return Feet(
            held, values_at(keys, self.heights, frames), steps, curved_at(self.belt, frames)
        )

    def lock(
        self,
        clip: Clip,
        legs: Legs,
        anchors: Floats,
        fixed: Bools,
        strides: Floats | None,
        terrain: Terrain | None,
        firm: Floats | float,
    ) -> Clip:
        """The clip with planted feet that move no more than the reference's did.

        On `fixed` frames (T, L) a foot stays as it is. The other arrays are as for `hold`.
        """
        fps, anchors = clip.fps, np.where(fixed, 1e6, anchors)
        down = np.stack([close_gaps(foot, _HOP * fps) for foot in self.held.any(axis=2).T], axis=1)
        hops = down & ~self._within_reach(clip, legs, down, fixed, strides)
        down &= ~hops
        clip, turns = self._steadied(clip, legs, down, anchors)
        heights = np.cumsum(self.steps[..., 6], axis=0) - self.steps[..., 6]
        for span in _spans(down):
            heights[span] += np.average(self.heights[span] - heights[span], weights=anchors[span])
        level = np.median(self.heights.min(axis=1))
        floor = (
            level - envelope(np.maximum(level - self.heights, 0.0), 0.2 * fps) - 0.015 * legs.size
        )
        floor = floor + _CLEARANCE * legs.size * gaussian_filter(hops * 1.0, _HOP * fps / 3) * hops
        if terrain:
            soles = legs.soles(clip) + (0 if strides is None else strides[:, :, None])
            rises, hurdles = terrain.under_feet(soles, down, fps)
            heights, floor = heights + rises, floor + hurdles
        if fixed.any():
            offs = legs.soles(clip)[..., 1].min(axis=2) - heights
            for span in (span for span in _spans(down) if fixed[span].any()):
                off = offs[span][fixed[span]].mean()
                heights[span], down[span] = heights[span] + off, off < _RAISED * legs.size
        planted = lock_feet(
            clip,
            legs,
            down,
            self._moves(turns, fps),
            np.where(down, heights, np.nan),
            floor=np.where(down, -np.inf, floor),
            anchors=anchors,
            strides=strides,
            firm=firm,
            slack=_SLACK,
        )
        contacts = named_contacts(legs, self.held & down[..., None], clip.skeleton.names)
        note = "The feet shuffle to keep up: give a reference with a whole stride of each leg"
        return planted.replace(contacts=contacts).noting(*[note] * (len(stances(hops)) > 2))

    def _moves(self, turns: Floats, fps: float) -> Floats:
        own = quat.rotate(_midway(turns), self.steps[:-1, :, :3])
        return own + quat.rotate(turns, self.belt)[:-1] / fps

    def _within_reach(
        self, clip: Clip, legs: Legs, down: Bools, fixed: Bools, strides: Floats | None
    ) -> Bools:
        """A cut may join two stances that no one place can serve. The foot then steps over."""
        ankles, turns = clip.world(legs.joints[:, 2])
        astray = ankles + (0 if strides is None else strides)
        astray[1:] -= np.cumsum(self._moves(turns, clip.fps), axis=0)
        kept, half = down.copy(), max(round(0.75 * _HOP * clip.fps), 1)
        for leg, start, stop in stances(down):
            while start < stop:
                away = length((astray[start:stop, leg] - astray[start, leg]) * GROUND)
                if away.max() < _REACH * legs.size:
                    break
                step = start + int((away >= _REACH * legs.size).argmax())
                kept[max(step - half, start) : step + half, leg], start = False, step + half
        return kept | fixed

    def _steadied(
        self, clip: Clip, legs: Legs, down: Bools, anchors: Floats
    ) -> tuple[Clip, Floats]:
        """The clip whose feet, while down, turn only as the reference's did; and their turns."""
        ankles = legs.joints[:, 2]
        turns = clip.world(ankles)[1]
        due = quat.mul(turns[:-1], quat.from_rotvec(self.steps[:-1, :, 3:6]))
        changes = np.zeros((*down.shape, 3))
        changes[1:] = np.cumsum(quat.to_rotvec(quat.mul(due, quat.inv(turns[1:]))), axis=0)
        for span in _spans(down):
            changes[span] -= np.average(changes[span], axis=0, weights=anchors[span])
        for leg, known in enumerate(down.T):
            changes[:, leg] = fade_offset(changes[:, leg], known, FADE * clip.fps)
        change, rotations = quat.from_rotvec(changes), clip.rotations.copy()
        rotations[:, ankles] = ik.turned(rotations[:, ankles], turns, change)
        return clip.replace(rotations=rotations), quat.mul(change, turns)


def _midway(turns: Floats) -> Floats:
    return quat.slerp(turns[:-1], turns[1:], 0.5)


def _spans(down: Bools) -> list[tuple[slice, int]]:
    return [(slice(start, stop), leg) for leg, start, stop in stances(down)]
