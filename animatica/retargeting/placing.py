"""Puts a retargeted body where it belongs: its travel, its feet, and nothing under the floor."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import SIDES
from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import Floats, cross, length, smoothstep, unit
from ..motion.axes import GROUND, Y, Z
from ..motion.filters import envelope, fade_offset, runs
from ..solve.contacts import NEAR_FLOOR, Footing, named_contacts
from ..solve.foot_lock import FADE, plant

_SLIP = 0.05  # metres: a planted foot that moves farther is sliding on purpose
_RESTS_ON = ("hips", "head", *(s + p for s in SIDES for p in ("UpperArm", "LowerLeg")))


class Placing:
    """What the source's feet do, at the target's size. The target's floor is at height 0."""

    def __init__(self, clip: Clip, source: Legs, target: Legs) -> None:
        self._clip, self.legs = clip, target
        self.scale = target.length / source.length
        self.footing = Footing.of(clip, source)
        halves = [half.any(axis=2) for half in np.split(self.footing.planted, 2, axis=2)]
        self.held = np.repeat(np.stack(halves, axis=2), target.sole.shape[1] // 2, axis=2)
        self._gaps = self._heights()
        self.heights = np.where(self.held.any(axis=2), self._gaps, np.nan)
        self._slides = self._kept_slides()

    def _heights(self) -> Floats:
        """Of each foot (T, L). Planted ones are on the floor, or level on what they stand on."""
        footing, near = self.footing, NEAR_FLOOR * self.footing.legs.size
        heights, down = footing.clearance, self.held.any(axis=2)
        for leg, planted in enumerate(down.T):
            levels = np.zeros(len(heights))
            for start, stop in runs(planted):
                own = heights[start:stop, leg]
                levels[start:stop] = np.median(own) if own.min() > near else 0.0
            heights[:, leg] += fade_offset(levels - heights[:, leg], planted, FADE * footing.fps)
        return np.maximum(heights, 0.0) * self.scale

    def _kept_slides(self) -> Floats:
        footing = self.footing
        pivots = footing.planted[1:] & footing.planted[:-1]
        shares = pivots / np.maximum(pivots.sum(axis=2, keepdims=True), 1)
        steps = (np.diff(footing.soles, axis=0) * shares[..., None]).sum(axis=2) * GROUND
        for leg, planted in enumerate(pivots.any(axis=2).T):
            for start, stop in runs(planted):
                slid = float(length(np.ptp(np.cumsum(steps[start:stop, leg], axis=0), axis=0)))
                kept = max(1 - _SLIP * footing.legs.size / max(slid, 1e-9), 0.0)
                steps[start:stop, leg] *= min(kept * self.scale, 1.0)
        return steps + footing.belt * self.scale / footing.fps

    def carry(self, moved: Clip) -> Clip:
        """The hips go where the source's do, scaled by the length of the legs."""
        source, target = self.footing.legs, self.legs
        hips = self._clip.positions(source.joints[:, 0]).mean(axis=1)
        hips[:, 1] -= self.footing.floor + _ankle_height(source)
        wanted = hips * self.scale + _ankle_height(target) * Y
        found = moved.positions(target.joints[:, 0]).mean(axis=1)
        moved = moved.replace(root_positions=moved.root_positions + wanted - found)
        if abs(self.footing.floor) < 2 * NEAR_FLOOR * source.size:
            return moved
        return moved.noting(f"The source's floor is at {self.footing.floor:.2f} m; it is now at 0")

    def keep_above_floor(self, moved: Clip, source: Humanoid, target: Humanoid) -> Clip:
        """A body that kneels, sits or lies does so no lower than the source's."""
        roles = [role for role in _RESTS_ON if role in source.roles and role in target.roles]
        theirs = self._clip.positions([source.roles[role] for role in roles])[..., 1]
        ours = moved.positions([target.roles[role] for role in roles])[..., 1]
        least = np.minimum((theirs - self.footing.floor) * self.scale, 0.08 * self.legs.size)
        lift = envelope(np.maximum(least - ours, 0.0).max(axis=1), 0.15 * moved.fps)
        return moved.replace(root_positions=moved.root_positions + lift[:, None] * Y)

    def plant(self, moved: Clip) -> Clip:
        # With no foot planted, whichever is lowest here comes as near the floor as the source's.
        heights, gaps = self.heights.copy(), self._gaps.min(axis=1)
        low = np.flatnonzero(np.isnan(heights).all(axis=1) & (gaps < NEAR_FLOOR * self.legs.size))
        heights[low, self.legs.soles(moved)[low, ..., 1].min(axis=2).argmin(axis=1)] = gaps[low]
        moved = plant(moved, self.legs, self.held, heights, slides=self._slides, floor=0.0)
        return moved.replace(contacts=named_contacts(self.legs, self.held, moved.skeleton.names))

    def lift_toes(self, moved: Clip, target: Humanoid) -> Clip:
        """Toes that would dig in bend up. They are taken to be a twelfth of the leg long."""
        toes = self.legs.toes
        if (toes == self.legs.joints[:, 2]).any() or self.legs.sole.shape[1] > 2:
            return moved
        places, turns = moved.world(toes)
        pointing = quat.rotate(quat.mul(turns, quat.inv(target.t_pose[toes])), Z)
        room = np.maximum(places[..., 1] - self.legs.heights[:, 1], 0.0) / (self.legs.length / 12)
        dip = np.arcsin(np.clip(-pointing[..., 1], -1, 1)) - np.arcsin(np.minimum(room, 1.0))
        dip = np.maximum(dip, 0.0) * smoothstep(length(pointing * GROUND) / 0.3)
        if dip.max() < 1e-3:
            return moved
        axes = quat.rotate(quat.inv(turns), unit(cross(pointing, Y)))
        rotations = moved.rotations.copy()
        rotations[:, toes] = quat.mul(rotations[:, toes], quat.about(axes, dip))
        names = {moved.skeleton.names[toe] for toe in toes}
        return moved.replace(rotations=rotations, resting=moved.resting - names)


def _ankle_height(legs: Legs) -> float:
    return float((legs.heights[:, 0] - legs.sole[:, 0, 1]).mean())
