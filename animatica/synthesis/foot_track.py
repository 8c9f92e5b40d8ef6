"""Foot locking for a take: its planted feet repeat the small motions of the reference's feet."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Bools, Floats, Ints
from ..motion.filters import close_gaps, envelope, gaussian_filter
from ..motion.resample import spline_at, values_at
from ..notes import warning
from ..solve import foot_lock, ik
from ..solve.contacts import FootContacts, joint_contacts, split_drifting_stances, stances
from .terrain import Terrain

# Distances are for a person.
_KEYED_OFF_FLOOR = 0.06  # m: a foot that is keyed this far above its level is not planted
_SHORTEST_SWING = 0.17  # s: a foot that is up for less has no time to change its place
_FARTHEST_HOLD = 0.35  # m that a locked foot may lag before it must take an extra step
_EXTRA_STEP_HEIGHT = 0.06  # m
_FLOOR_GIVE = 0.015  # m that a swinging foot may dip under the reference's floor
_FIXED_ANCHOR = 1e6  # outweighs every other frame of a stance


@dataclass(frozen=True, eq=False)
class FootTrack:
    """What the reference's L feet do on each of T frames. It is cut and retimed with the motion.

    planted    (T, L, P) the sole points that are on the ground
    heights    (T, L) each foot's lowest point in the world
    steps      (T, L, 7) the change until the next frame: the ankle's move (3), the foot's rotation
               vector (3) and the rise in height (1). The vectors are in the foot's own axes, so
               they hold wherever the body is put
    treadmill  (T, L, 3) in those axes, the ground's velocity under a walk on the spot. It is kept
               apart from the steps, because it stays the same at any tempo
    """

    planted: Bools
    heights: Floats
    steps: Floats
    treadmill: Floats

    @classmethod
    def of(cls, ankles: Floats, contacts: FootContacts, treadmill: Floats) -> "FootTrack":
        """The track of feet whose ankles are at (T, L, 3), on ground of this velocity (3,)."""
        rotations = contacts.rotations
        heights = contacts.heights * contacts.legs.size + contacts.floor
        world_moves = np.diff(ankles, axis=0) - treadmill / contacts.clip.fps
        moves = quat.rotate(quat.inv(_between_frames(rotations)), world_moves)
        spins = quat.to_rotvec(quat.mul(quat.inv(rotations[:-1]), rotations[1:]))
        steps = np.concatenate([moves, spins, np.diff(heights, axis=0)[..., None]], axis=2)
        steps = np.concatenate([steps, steps[-1:]])
        return cls(contacts.planted, heights, steps, quat.rotate(quat.inv(rotations), treadmill))

    @classmethod
    def joined(cls, parts: Sequence["FootTrack"]) -> "FootTrack":
        """The tracks one after another."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def __getitem__(self, frames: Ints | slice) -> "FootTrack":
        return FootTrack(*(getattr(self, field.name)[frames] for field in fields(self)))

    def at(self, frames: Floats) -> "FootTrack":
        """The track at fractional frames. Between a planted and a free frame, a point is free."""
        keys = np.arange(len(self.planted), dtype=float)
        totals = spline_at(np.cumsum(self.steps, axis=0) - self.steps, frames)
        return FootTrack(
            values_at(keys, self.planted.astype(float), frames) > 0.98,
            values_at(keys, self.heights, frames),
            np.diff(totals, axis=0, append=totals[-1:]),
            spline_at(self.treadmill, frames),
        )

    def lock(
        self,
        clip: Clip,
        legs: Legs,
        anchors: Floats,
        fixed: Bools,
        strides: Floats | None,
        terrain: Terrain | None,
        keep_height: Floats | float,
        keep_first_pose: bool,
    ) -> Clip:
        """The clip with planted feet that move no more than the reference's did, and its contacts.

        On `fixed` frames (T, L) a foot is keyed, and stays as it is. `anchors`, `strides` and
        `keep_height` are passed on to `foot_lock.lock_feet`.
        """
        fps, anchors = clip.fps, np.where(fixed, _FIXED_ANCHOR, anchors)
        ankles, rotations = clip.world(legs.ankles)
        if strides is not None:
            ankles = ankles + strides
        in_stance = close_gaps(self.planted.any(axis=2), _SHORTEST_SWING * fps)
        down = in_stance & (self._within_reach(ankles, rotations, in_stance, legs, fps) | fixed)
        extra_steps = in_stance & ~down
        if keep_first_pose:  # locked for that one frame, so that no later correction fades into it
            down[0] = True

        twist = foot_lock.stance_rotation_corrections(
            rotations, down, self.steps[:-1, :, 3:6], anchors
        )
        # A transition can twist a foot far, and a quicker fade would then whip its toes round.
        rotations = foot_lock.corrected_rotations(rotations, twist, down, fps, foot_lock.FADE_TIME)
        soles = ankles[:, :, None] + legs.sole_offsets(rotations)
        heights = self._stance_heights(down, anchors)
        floor = self._swing_floor(extra_steps, legs, fps)
        if terrain:
            rises, hurdles = terrain.under_feet(soles, down, fps)
            heights, floor = heights + rises, floor + hurdles
        keyed_offsets = soles[..., 1].min(axis=2) - heights
        for leg, start, stop in stances(down):
            span = slice(start, stop), leg
            if fixed[span].any():
                offset = keyed_offsets[span][fixed[span]].mean()
                heights[span] += offset
                down[span] = offset < _KEYED_OFF_FLOOR * legs.size

        goals = foot_lock.FootGoals(
            down,
            rotations,
            self._world_steps(rotations, fps),
            heights=np.where(down, heights, np.nan),
            floor=np.where(down, -np.inf, floor),
            anchors=anchors,
        )
        clip = foot_lock.lock_feet(
            clip,
            legs,
            goals,
            stride_offsets=strides,
            keep_height=keep_height,
            soft_knee=ik.SOFT_KNEE,
        )
        if len(stances(extra_steps)) > 2:
            text = "The feet shuffle to keep up: give a reference with a whole stride of each leg"
            clip = clip.noting(warning("feet_shuffle", text))
        planted = self.planted & down[..., None]
        return clip.replace(contacts=joint_contacts(legs, planted, clip.skeleton.names))

    def _world_steps(self, rotations: Floats, fps: float) -> Floats:
        """The ankles' moves (T - 1, L, 3) in the world, for feet with these rotations (T, L, 4)."""
        moves = quat.rotate(_between_frames(rotations), self.steps[:-1, :, :3])
        return moves + quat.rotate(rotations, self.treadmill)[:-1] / fps

    def _within_reach(
        self, ankles: Floats, rotations: Floats, down: Bools, legs: Legs, fps: float
    ) -> Bools:
        """`down` (T, L), with an extra step where a transition joins two stances too far apart."""
        drift = ankles.copy()
        drift[1:] -= np.cumsum(self._world_steps(rotations, fps), axis=0)
        half_step = max(round(0.75 * _SHORTEST_SWING * fps), 1)
        return split_drifting_stances(down, drift * GROUND, _FARTHEST_HOLD * legs.size, half_step)

    def _stance_heights(self, down: Bools, anchors: Floats) -> Floats:
        """The feet's heights (T, L), without the jumps that transitions leave inside a stance."""
        jumps = self.heights - (np.cumsum(self.steps[..., 6], axis=0) - self.steps[..., 6])
        return self.heights - foot_lock.centred_per_stance(jumps, down, anchors)

    def _swing_floor(self, extra_steps: Bools, legs: Legs, fps: float) -> Floats:
        """The least height (T, L) of a swinging foot: the floor, or an arc in an extra step."""
        level = np.median(self.heights.min(axis=1))
        dips = envelope(np.maximum(level - self.heights, 0.0), 0.2 * fps)
        arcs = gaussian_filter(extra_steps.astype(float), _SHORTEST_SWING * fps / 3)
        lift = np.where(extra_steps, _EXTRA_STEP_HEIGHT * arcs, 0.0)
        return level - dips + (lift - _FLOOR_GIVE) * legs.size


def _between_frames(rotations: Floats) -> Floats:
    """The rotations (T - 1, ..., 4) halfway from each frame to the next."""
    return quat.slerp(rotations[:-1], rotations[1:], 0.5)
