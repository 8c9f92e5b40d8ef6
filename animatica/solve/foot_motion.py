"""Measurements of a clip's feet against the floor: heights, velocities, slip and support."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..body.legs import Legs, heel_and_ball
from ..motion import Clip, quat
from ..motion.arrays import GRAVITY, GROUND, TINY, Bools, Floats, Ints, Y, cross, dot, length
from ..motion.filters import close_gaps, derivative, gaussian_filter, runs

# Distances and speeds are for a person. They scale with the length of the legs.
STILL_SPEED = 0.15  # m/s: Kimodo's limit for a planted joint
SKID_SPEED = 1.5  # m/s: a foot that slips faster carries no weight
NEAR_FLOOR = 0.045  # m: capture error leaves a planted foot up to this far from the floor
ON_FLOOR = 0.02  # m: two heights that are closer than this are one level

_SMOOTHING = 1 / 60  # s: takes out capture noise, but leaves the short contacts of a run
_STANDING_HIP = 0.55  # of a leg's length over the ankle: a lower hip squats, sits or lies
_SQUATTING_JOINTS = 0.25  # of a leg's length over the ankle: a lower hip or knee kneels or lies
# In leg lengths: a seated hip is at most this far above its knee, and this far behind the ankles.
_SEATED_THIGH, _SEATED_OFFSET = 0.38, 0.25
_SEATED_SPEED, _SHORTEST_SIT = 0.1, 0.4  # m/s, s
_FREE_FALL = 0.55  # of gravity: the hips are not the centre of mass, so they show only part of it
_PIVOT_RANGE = -0.4, 1.5  # from the ankle (0) to the ball (1): the back of the heel, the toe tip


@dataclass(frozen=True, eq=False)
class FootMotion:
    """The L feet of a clip of T frames, each with the P sole points of `Legs`.

    floor      the floor's height in the world, in metres
    treadmill  (3,) the ground's velocity in m/s under a walk on the spot; zero for other motion

    All measurements are relative to that floor and that moving ground. They are divided by
    `legs.size`, so that one threshold serves a mouse and an elephant.
    """

    clip: Clip
    legs: Legs
    floor: float
    treadmill: Floats

    def in_clip(self, clip: Clip) -> Self:
        """The same legs and floor, measured in a part of the clip or in a changed clip."""
        return self if clip is self.clip else replace(self, clip=clip)

    @cached_property
    def _leg_poses(self) -> tuple[Floats, Floats]:
        """Scaled positions (T, L, 3, 3) of hip, knee and ankle, and ankle rotations (T, L, 4)."""
        positions, rotations = self.clip.world(self.legs.joints)
        return (positions - self.floor * Y) / self.legs.size, rotations[:, :, 2]

    @property
    def rotations(self) -> Floats:
        """Each foot's world rotation (T, L, 4)."""
        return self._leg_poses[1]

    @property
    def hip_heights(self) -> Floats:
        """The height of each leg's hip joint (T, L)."""
        return self._leg_poses[0][:, :, 0, 1]

    @cached_property
    def soles(self) -> Floats:
        """The positions of the sole points (T, L, P, 3)."""
        ankles = self._leg_poses[0][:, :, 2:]
        seconds = np.arange(len(self.clip)) / self.clip.fps
        ground_travel = self.treadmill * seconds[:, None, None, None]
        return ankles + (self.legs.sole_offsets(self.rotations) - ground_travel) / self.legs.size

    @cached_property
    def heights(self) -> Floats:
        """The height of each foot's lowest sole point (T, L)."""
        return self.soles[..., 1].min(axis=2)

    @cached_property
    def clearance(self) -> Floats:
        """`heights` (T, L), but for a leg that is not `standing`, negative only if a joint is.

        Such a foot may lie on its side, where the sole's thickness is not under it.
        """
        joint_heights = (self.soles[..., 1] + self.legs.heights / self.legs.size).min(axis=2)
        lying = np.maximum(self.heights, np.minimum(joint_heights, 0.0))
        return np.where(self.standing, self.heights, lying)

    @cached_property
    def lowest_clearance(self) -> Floats:
        """The clearance of whichever foot is lowest (T,)."""
        return self.clearance.min(axis=1)

    def penetration(self, joints: list[int]) -> tuple[Ints, Floats]:
        """The ankles followed by the other `joints` (N,), and their depths under the floor (T, N).

        An ankle stands for its whole foot, so toes are left out. Above the floor is negative.
        """
        ankles = self.legs.ankles
        others = [joint for joint in joints if joint not in ankles and joint not in self.legs.toes]
        heights = (self.clip.positions(others)[..., 1] - self.floor) / self.legs.size
        heights = np.concatenate([self.clearance, heights], axis=1)
        return np.array([*ankles, *others]), -gaussian_filter(heights, _SMOOTHING * self.clip.fps)

    @cached_property
    def _over_ankles(self) -> Floats:
        """How high hip and knee (T, L, 2) are over their ankle, in leg lengths."""
        heights = self._leg_poses[0][..., 1] * self.legs.size / self.legs.length
        return heights[..., :2] - heights[..., 2:]

    @cached_property
    def standing(self) -> Bools:
        """Whether each foot (T, L) is well below its hip, as when standing or walking."""
        return self._over_ankles[..., 0] > _STANDING_HIP

    @cached_property
    def upright(self) -> Bools:
        """Whether each leg (T, L) stands or squats, and so could carry the body."""
        return self.standing | (self._over_ankles > _SQUATTING_JOINTS).all(axis=2)

    @cached_property
    def thighs_raised(self) -> Bools:
        """Whether all thighs (T,) are nearer level than upright, as when sitting or squatting."""
        return ((self._over_ankles[..., 0] - self._over_ankles[..., 1]) < _SEATED_THIGH).all(axis=1)

    @cached_property
    def seated(self) -> Bools:
        """Whether a biped sits (T,): its hips rest well behind its feet, which cannot hold them."""
        legs, fps = self.legs, self.clip.fps
        if len(legs) != 2:
            return np.zeros(len(self.clip), bool)
        hips, knees, ankles = np.moveaxis(self._leg_poses[0] * legs.size / legs.length, 2, 0)
        is_behind = length((hips - ankles).mean(axis=1) * GROUND) > _SEATED_OFFSET
        knees_lead = dot((knees - hips) * GROUND, (ankles - hips) * GROUND).mean(axis=1) > 0
        path = gaussian_filter(self._leg_poses[0][:, :, 0].mean(axis=1), 0.1 * fps)
        is_still = length(derivative(path, fps)) < _SEATED_SPEED
        seated = close_gaps(
            self.thighs_raised & is_behind & knees_lead & is_still, _SHORTEST_SIT * fps
        )
        for start, stop in runs(seated):
            seated[start:stop] = stop - start >= min(_SHORTEST_SIT * fps, len(seated))
        return seated

    @cached_property
    def velocities(self) -> Floats:
        """The velocities of the sole points (T, L, P, 3)."""
        return self._smooth_derivative(self.soles)

    @cached_property
    def slip(self) -> Floats:
        """Each foot's horizontal velocity (T, L, 3), at the point of the sole where it is least.

        It is zero for a foot that pivots on any point from heel to toe, or rolls on a round sole.
        """
        legs, rotations = self.legs, quat.continuous(self.rotations)
        spin = 2 * quat.mul(self._smooth_derivative(rotations), quat.inv(rotations))[..., :3]
        thickness = (legs.heights + legs.padding[0]) / legs.size
        rolling = cross(Y, spin)[:, :, None] * thickness[..., None]
        slips = np.stack([_slowest(self.velocities + share * rolling) for share in (0, 0.5, 1)])
        least = length(slips).argmin(axis=0)
        return np.take_along_axis(slips, least[None, ..., None], axis=0)[0]

    @cached_property
    def slip_speed(self) -> Floats:
        """The length of `slip` (T, L)."""
        return length(self.slip)

    @cached_property
    def rolling_speeds(self) -> Floats:
        """The speed that each sole point (T, L, P) would have if its foot did not slip."""
        return length(self.velocities - self.slip[:, :, None])

    @cached_property
    def turning_speed(self) -> Floats:
        """The speed of each foot's heel relative to its ball (T, L)."""
        return length(self.velocities[:, :, 0] - self.velocities[:, :, -1])

    @cached_property
    def still(self) -> Bools:
        """Whether each foot (T, L) keeps its horizontal position, at any height."""
        return self.slip_speed < STILL_SPEED

    @cached_property
    def moving_vertically(self) -> Bools:
        """Whether each foot (T, L) rises or comes down. One that slips is allowed to bob more."""
        speeds = np.abs(self._smooth_derivative(self.clearance))
        return speeds > 2 * STILL_SPEED + 0.4 * np.minimum(self.slip_speed, SKID_SPEED)

    @cached_property
    def in_free_fall(self) -> Bools:
        """Whether the hips accelerate downwards as in a jump (T,)."""
        fps, size, hips = self.clip.fps, self.legs.size, self.hip_heights.mean(axis=1)
        if 0.2 < size < 3:  # gravity does not scale; any other size is a person in the wrong units
            hips = hips * size
        acceleration = derivative(derivative(gaussian_filter(hips, 0.04 * fps), fps), fps)
        return acceleration < -_FREE_FALL * GRAVITY

    @cached_property
    def supported(self) -> Bools:
        """Whether the body stands on its lowest foot (T,), at whatever height that is."""
        lowest = self.clearance < self.lowest_clearance[:, None] + ON_FLOOR / 2
        steady = (self.slip_speed < SKID_SPEED / 2) & ~self.moving_vertically
        on_its_foot = self.standing & (self._over_ankles[..., 1] > _SQUATTING_JOINTS)  # no knee
        return (lowest & on_its_foot & steady).any(axis=1) & ~self.in_free_fall & ~self.seated

    def _smooth_derivative(self, values: Floats) -> Floats:
        return derivative(gaussian_filter(values, _SMOOTHING * self.clip.fps), self.clip.fps)


def _slowest(velocities: Floats) -> Floats:
    """The least horizontal velocity (T, L, 3) along each sole, from its points' (T, L, P, 3)."""
    heel, ball = (points.mean(axis=2) * GROUND for points in heel_and_ball(velocities))
    change = ball - heel
    pivot = np.clip(-dot(heel, change) / (dot(change, change) + TINY), *_PIVOT_RANGE)
    return heel + pivot[..., None] * change
