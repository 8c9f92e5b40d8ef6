"""Places a retargeted body: its travel, its foot contacts, and nothing under the floor."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import SIDES
from ..body.legs import Legs, heel_and_ball
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Floats, Y, Z, cross, length, smoothstep, unit
from ..motion.filters import envelope
from ..notes import info
from ..solve.contacts import detect_contacts, joint_contacts, stances
from ..solve.foot_lock import (
    FADE_TIME,
    FootGoals,
    fade_per_foot,
    lock_feet,
    pivot_moves,
    planted_ankle_moves,
)
from ..solve.foot_motion import NEAR_FLOOR

# Distances are for a person.
_UNMEANT_SLIP = 0.05  # m: a planted foot that moves farther is sliding on purpose
_FLESH = 0.08  # m: a joint that is this high over the floor needs no lifting
_LAIN_ON = ("hips", "head", *(side + part for side in SIDES for part in ("UpperArm", "LowerLeg")))
_TOE_LENGTH = 1 / 12  # of the leg, since a skeleton seldom has a joint at the tip


class BodyPlacement:
    """The source's travel and foot contacts at the target's size, and the steps that apply them.

    legs     the target's. Its floor is at height 0
    scale    the target's leg length over the source's
    source   the source's feet, with their floor and contacts
    planted  (T, L, P) the target's sole points that are on the ground
    heights  (T, L) the height of each target foot while it is down, and otherwise NaN
    """

    def __init__(self, clip: Clip, source: Legs, target: Legs) -> None:
        self.legs, self.scale = target, target.length / source.length
        self.source = detect_contacts(clip, source)
        heels, balls = (points.any(axis=2) for points in heel_and_ball(self.source.planted))
        self.planted = target.sole_flags(heels, balls)
        self._all_heights = self._levelled_heights()
        self.heights = np.where(self.source.down, self._all_heights, np.nan)
        self._slides = self._meant_slides()
        self._hips = self._scaled_hips()

    def _scaled_hips(self) -> Floats:
        """Where the middle of the target's hip joints is to be (T, 3), in metres."""
        source = self.source
        hips = source.clip.positions(source.legs.joints[:, 0]).mean(axis=1)
        hips[:, 1] -= source.floor + _ankle_height(source.legs)
        return hips * self.scale + _ankle_height(self.legs) * Y

    def _levelled_heights(self) -> Floats:
        """Each target foot's height (T, L): on the floor while down, or level on a step."""
        feet = self.source
        levels, at_rest = np.zeros(feet.heights.shape), feet.stationary.any(axis=2)
        for leg, start, stop in stances(at_rest):
            if (heights := feet.heights[start:stop, leg]).min() > NEAR_FLOOR:
                levels[start:stop, leg] = np.median(heights)
        corrections = fade_per_foot(levels - feet.heights, at_rest, FADE_TIME * feet.clip.fps)
        return np.maximum(feet.heights + corrections, 0.0) * self.legs.size

    def _meant_slides(self) -> Floats:
        """How far each planted target foot is to move a frame (T - 1, L, 3), in metres.

        That is the treadmill's travel, and the source's sliding beyond what capture error explains.
        """
        feet = self.source
        moves: Floats = pivot_moves(feet.soles, feet.planted) * GROUND * self.legs.size
        at_rest = feet.stationary.any(axis=2)
        for leg, start, stop in stances(at_rest[1:] & at_rest[:-1]):
            distance = float(length(np.ptp(np.cumsum(moves[start:stop, leg], axis=0), axis=0)))
            meant = max(1 - _UNMEANT_SLIP * self.legs.size / max(distance, TINY), 0.0)
            # On a larger target, a resting foot creeps no faster than it did on the source.
            moves[start:stop, leg] *= min(meant, 1 / self.scale)
        treadmill_step: Floats = feet.treadmill * self.scale / feet.clip.fps
        return moves + treadmill_step

    def place_hips(self, clip: Clip) -> Clip:
        """The target's clip with its hips where the source's are, scaled by leg length."""
        current = clip.positions(self.legs.joints[:, 0]).mean(axis=1)
        clip = clip.replace(root_positions=clip.root_positions + self._hips - current)
        floor = self.source.floor
        if abs(floor) < 2 * NEAR_FLOOR * self.source.legs.size:
            return clip
        text = f"The source's floor is at {floor:.2f} m; it is now at 0"
        return clip.noting(info("floor_moved", text, figures={"height_m": floor}))

    def keep_above_floor(self, clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
        """The target's clip, raised where it kneels, sits or lies lower than the source does."""
        roles = [role for role in _LAIN_ON if role in source.roles and role in target.roles]
        source_heights = self.source.clip.positions([source.roles[role] for role in roles])[..., 1]
        heights = clip.positions([target.roles[role] for role in roles])[..., 1]
        least = (source_heights - self.source.floor) * self.scale
        shortfall = np.maximum(np.minimum(least, _FLESH * self.legs.size) - heights, 0.0)
        lift = envelope(shortfall.max(axis=1), 0.15 * clip.fps)
        return clip.replace(root_positions=clip.root_positions + lift[:, None] * Y)

    def plant_feet(self, clip: Clip) -> Clip:
        """The target's clip with its feet locked on the source's contacts, labelled with those."""
        legs, heights, gaps = self.legs, self.heights.copy(), self._all_heights.min(axis=1)
        # With no foot down, the target's lowest comes as near the floor as the source's does.
        low = np.flatnonzero(~self.source.down.any(axis=1) & (gaps < NEAR_FLOOR * legs.size))
        ankles, rotations = clip.world(legs.ankles)
        soles = ankles[low, :, None] + legs.sole_offsets(rotations[low])
        heights[low, soles[..., 1].min(axis=2).argmin(axis=1)] = gaps[low]
        moves = planted_ankle_moves(legs, rotations, self.planted) + self._slides
        clip = lock_feet(clip, legs, FootGoals(self.source.down, rotations, moves, heights, 0.0))
        return clip.replace(contacts=joint_contacts(legs, self.planted, clip.skeleton.names))

    def lift_toes(self, clip: Clip, target: Humanoid) -> Clip:
        """The target's clip with its toes bent up wherever their tips would go under the floor."""
        legs, toes = self.legs, self.legs.toes
        has_rigid_sole = legs.sole.shape[1] > 2  # a robot's
        if (toes == legs.ankles).any() or has_rigid_sole:
            return clip
        positions, rotations = clip.world(toes)
        forward = quat.rotate(quat.mul(rotations, quat.inv(target.t_pose[toes])), Z)
        room = np.maximum(positions[..., 1] - legs.heights[:, 1], 0.0) / (_TOE_LENGTH * legs.length)
        excess = np.arcsin(np.clip(-forward[..., 1], -1, 1)) - np.arcsin(np.minimum(room, 1.0))
        # A toe that points straight down has no side to bend towards.
        lift = np.maximum(excess, 0.0) * smoothstep(length(forward * GROUND) / 0.3)
        if lift.max() < 1e-3:
            return clip
        axes = quat.rotate(quat.inv(rotations), unit(cross(forward, Y)))
        local = clip.rotations.copy()
        local[:, toes] = quat.mul(local[:, toes], quat.about(axes, lift))
        names = {clip.skeleton.names[toe] for toe in toes}
        return clip.replace(rotations=local, resting=clip.resting - names)


def _ankle_height(legs: Legs) -> float:
    """How high the ankles are over the floor when the feet stand flat."""
    return float((legs.heights[:, 0] - legs.sole[:, 0, 1]).mean())
