"""The source's travel and foot contacts, at the target's size: a first guess, and tasks."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..body.legs import Legs, heel_and_ball
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Bools, Floats, Y, length
from ..motion.filters import fade_weights, runs
from ..notes import info
from ..solve.contacts import detect_contacts, joint_contacts, stances
from ..solve.foot_lock import (
    FADE_TIME,
    corrected_rotations,
    fade_per_foot,
    pivot_moves,
    pivot_shares,
)
from ..solve.foot_motion import NEAR_FLOOR, STILL_SPEED
from ..solve.surfaces import Surface
from ..solve.whole_body.contact_tasks import HeightTask, HoldTask
from ..solve.whole_body.poses import Task
from ..solve.whole_body.tasks import OrientationTask
from ..solve.whole_body.weights import FREE_ROTATION, PLANTED_ROTATION, Weights

_UNMEANT_SLIP = 0.05  # m for a person: a planted part that moves farther is sliding on purpose
_ROTATION_FADE = 0.1  # s in which a foot that leaves the ground becomes free to tilt


class Footing:
    """What the source's feet do, as goals for the target's. The target's floor is at height 0.

    legs     the target's
    scale    the target's leg length over the source's
    source   the source's feet, with their floor and contacts
    planted  (T, L, P) the target's sole points that are on the ground
    """

    def __init__(self, clip: Clip, source: Legs, target: Legs) -> None:
        self.legs, self.scale = target, target.length / source.length
        self.source = detect_contacts(clip, source)
        self.planted = self._on_target(self.source.planted)

    def place_hips(self, clip: Clip) -> Clip:
        """The target's clip with its hips where the source's are, scaled by leg length."""
        source = self.source
        hips = source.clip.positions(source.legs.joints[:, 0]).mean(axis=1)
        hips[:, 1] -= source.floor + _ankle_height(source.legs)
        hips = hips * self.scale + _ankle_height(self.legs) * Y
        current = clip.positions(self.legs.joints[:, 0]).mean(axis=1)
        clip = clip.replace(
            root_positions=clip.root_positions + hips - current,
            contacts=joint_contacts(self.legs, self.planted, clip.skeleton.names),
        )
        if abs(source.floor) < 2 * NEAR_FLOOR * source.legs.size:
            return clip
        text = f"The source's floor is at {source.floor:.2f} m; it is now at 0"
        return clip.noting(info("floor_moved", text, figures={"height_m": source.floor}))

    def tasks(
        self, soles: Sequence[list[Surface]], rotations: Floats, weights: Weights
    ) -> Iterator[Task]:
        """Tasks that plant the feet as the source's are, with these world `rotations` (T, L, 4).

        Each of the L `soles` is the surface of a foot, then any of its toes.
        """
        yield from self._height_tasks(soles, weights)
        if len(self.source.clip) > 1:
            yield from self._hold_tasks(weights)
        feet = self.source
        stands = feet.down & (feet.upright | self.planted.all(axis=2))
        for leg, ankle in enumerate(self.legs.ankles.tolist()):
            standing = fade_weights(stands[:, leg], _ROTATION_FADE * feet.clip.fps)
            firmness = FREE_ROTATION + (PLANTED_ROTATION - FREE_ROTATION) * standing
            yield OrientationTask(ankle, rotations[:, leg], firmness)

    def _height_tasks(self, soles: Sequence[list[Surface]], weights: Weights) -> Iterator[Task]:
        """Tasks that put each foot that is down on the floor, or on its step."""
        feet, heights = self.source, self._levelled_heights()
        for leg, (sole, *toes) in enumerate(soles):
            # A leg that kneels or lies may rest on the tips of its toes. One that stands may not.
            for surfaces, frames in (([sole], feet.upright), ([sole, *toes], ~feet.upright)):
                if (down := (feet.down & frames)[:, leg]).any():
                    firmness = weights.foot * down
                    yield HeightTask(surfaces, heights[:, leg], firmness, weights.huber_delta)

    def _hold_tasks(self, weights: Weights, shares: Floats | None = None) -> Iterator[Task]:
        """Tasks that keep each foot's pivot from sliding.

        `shares` (T - 1, L, P) are its sole points' in the pivot. By default it is the source's.
        """
        feet, legs, paused = self.source, self.legs, self._paused()
        held, at_rest = feet.planted | paused, (feet.stationary | paused).any(axis=2)
        if shares is None:
            shares = pivot_shares(self._on_target(held))
        pivots = np.einsum("tlp,lpi->tli", shares, legs.sole)
        moves, down = pivot_moves(feet.soles, held) * legs.size, held.any(axis=2)
        for leg, ankle in enumerate(legs.ankles.tolist()):
            slides = self.intended_slides(moves[:, leg], at_rest[:, leg])
            yield HoldTask(
                ankle, pivots[:, leg], down[:, leg], slides, weights.foot, weights.huber_delta
            )

    def steadied(self, rotations: Floats) -> Floats:
        """The feet's world rotations (T, L, 4), constant while a source with no toes rests on them.

        Nothing on such a source shows which way its foot points, so that is mostly noise.
        """
        feet = self.source
        if (feet.legs.toes != feet.legs.ankles).any() or not feet.legs.has_heel.all():
            return rotations
        resting, turns = (feet.stationary | self._paused())[..., 0], np.zeros((*feet.down.shape, 3))
        for leg, start, stop in stances(resting):
            stance = rotations[start:stop, leg]
            turns[start:stop, leg] = quat.to_rotvec(quat.mul(quat.mean(stance), quat.inv(stance)))
        return corrected_rotations(rotations, turns, resting, feet.clip.fps)

    def _paused(self) -> Bools:
        """The source's sole points (T, L, P) that are low, and still until the next or last frame.

        Contacts are found from smoothed speeds, so they miss the ends of a sharply keyed stance.
        """
        feet = self.source
        speeds = length(np.diff(feet.soles, axis=0)) * feet.clip.fps * min(feet.legs.size, 1.0)
        still = (speeds < STILL_SPEED) & self._is_low()[1:]
        paused = np.zeros(feet.planted.shape, bool)
        paused[1:] = still
        paused[:-1] |= still
        return paused

    def _is_low(self) -> Bools:
        """Whether each of the source's sole points (T, L, P) is near enough to touch the floor."""
        return self.source.soles[..., 1] < NEAR_FLOOR

    def _on_target(self, flags: Bools) -> Bools:
        """Flags for the source's sole points (T, L, P) as flags for the target's."""
        return self.legs.sole_flags(*(points.any(axis=2) for points in heel_and_ball(flags)))

    def intended_slides(self, moves: Floats, at_rest: Bools) -> Floats:
        """How far a part on the ground is to move a frame (T - 1, 3), in metres.

        That is the treadmill's travel, and the source's `moves` (T - 1, 3) at the target's size,
        less what capture error explains while the part is `at_rest` (T,).
        """
        moves = moves * GROUND
        for start, stop in runs(at_rest[1:] & at_rest[:-1]):
            distance = float(length(np.ptp(np.cumsum(moves[start:stop], axis=0), axis=0)))
            meant = max(1 - _UNMEANT_SLIP * self.legs.size / max(distance, TINY), 0.0)
            # On a larger target, a resting part creeps no faster than it did on the source.
            moves[start:stop] *= min(meant, 1 / self.scale)
        return moves + self.source.treadmill * self.scale / self.source.clip.fps

    def _levelled_heights(self) -> Floats:
        """Each target foot's height (T, L): on the floor while down, or level on a step."""
        feet = self.source
        levels, at_rest = np.zeros(feet.heights.shape), feet.stationary.any(axis=2)
        for leg, start, stop in stances(at_rest):
            if (heights := feet.heights[start:stop, leg]).min() > NEAR_FLOOR:
                levels[start:stop, leg] = np.median(heights)
        corrections = fade_per_foot(levels - feet.heights, at_rest, FADE_TIME * feet.clip.fps)
        return np.maximum(feet.heights + corrections, 0.0) * self.legs.size


def _ankle_height(legs: Legs) -> float:
    """How high the ankles are over the floor when the feet stand flat."""
    return float((legs.heights[:, 0] - legs.sole[:, 0, 1]).mean())
