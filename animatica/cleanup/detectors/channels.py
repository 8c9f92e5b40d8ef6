"""A clip's animated channels, all in one unit: the metres by which they move a person's body."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, Ints, length, unit
from ..body_analysis import BodyAnalysis
from ..steps import Step, make_step

_TUNED_RATE = 24  # fps: the lowest rate for which the sizes in `VISIBLE_SIZE` were chosen


@dataclass(frozen=True, eq=False)
class Channels:
    """C channels, each the local rotation or position of one of the `joints` (C,).

    `values` (T, C, 4) are quaternions with continuous signs, scaled by the joint's lever arm. Where
    `is_position` (C,), they are positions with a fourth value of zero.
    """

    clip: Clip
    body: BodyAnalysis
    values: Floats
    joints: Ints
    is_position: Bools

    @classmethod
    def of(cls, clip: Clip, body: BodyAnalysis) -> "Channels":
        offsets = clip.root_positions[:, None] if clip.translations is None else clip.translations
        rotating, moving = (
            np.flatnonzero((part != part[0]).any(axis=0).any(axis=1))
            for part in (clip.rotations, offsets)
        )
        values = np.zeros((len(clip), len(rotating) + len(moving), 4))
        scales = 2 * body.lever_arms[rotating, None] / body.size
        values[:, : len(rotating)] = quat.continuous(clip.rotations[:, rotating]) * scales
        values[:, len(rotating) :, :3] = offsets[:, moving] / body.size
        is_position = np.arange(values.shape[1]) >= len(rotating)
        return cls(clip, body, values, np.concatenate([rotating, moving]), is_position)

    @property
    def low_rate_factor(self) -> float:
        """How many times larger a pop or jitter must be to stand out from motion at this rate.

        Both are found in third and higher differences, where clean motion grows with at least the
        cube of the time between frames.
        """
        return max(_TUNED_RATE / self.clip.fps, 1.0) ** 3

    def part(self, channel: int) -> str:
        """The `part` option of a step that edits this channel."""
        return "position" if self.is_position[channel] else "rotation"

    def is_root_position(self, channel: int) -> bool:
        return bool(self.is_position[channel]) and self.joints[channel] in self.body.root_chain

    def fixes(
        self, op: str, channel: int, start: int, stop: int, **options: Any
    ) -> tuple[Step, ...]:
        """A step on the channel alone. A rotation gets a second, in world space with the joint's
        children, for when those compensate for the defect."""
        clip, joint = self.clip, int(self.joints[channel])
        local = make_step(clip, op, [joint], start, stop, part=self.part(channel), **options)
        if self.is_position[channel]:
            return (local,)
        joints, bones = [joint], length(clip.skeleton.offsets)
        for member in joints:
            if member == joint or bones[member] < 1e-6:  # go on past joints in the same position
                joints += clip.skeleton.children[member]
        world = make_step(clip, op, joints, start, stop, part="both", space="world", **options)
        return local, world

    def world_points(self, channel: int, frames: slice) -> Floats:
        """The world positions (T, N, 3) of a channel's joint, its descendants and its skin.

        A defect that the descendants compensate for does not show in theirs.
        """
        joint = int(self.joints[channel])
        positions, rotations = self.clip[frames].world(self.clip.skeleton.below(joint))
        skin = quat.rotate(rotations[:, :1], np.eye(3)) * self.body.skin_radii[joint]
        return np.concatenate([positions, positions[:, :1] + skin], axis=1) / self.body.size

    def displacements(self, frames: Ints, channels: Ints, new_values: Floats) -> Floats:
        """How far the body would move (N,) if N channels had `new_values` (N, 4) on these frames.

        This is measured in 3D: the twist of a straight limb moves only its skin.
        """
        if not len(frames):
            return np.zeros(0)
        clip, joints, values = self.clip, self.joints[channels], self.values[frames, channels]
        chosen, rows = np.unique(frames, return_inverse=True)
        offsets = None if clip.translations is None else clip.translations[chosen]
        poses = Clip(clip.skeleton, clip.rotations[chosen], clip.root_positions[chosen], 1, offsets)
        positions, rotations = poses.world()
        sizes, is_rotation = length(new_values - values), ~self.is_position[channels]
        for joint in np.unique(joints[is_rotation]):
            cases = np.flatnonzero((joints == joint) & is_rotation)
            change = quat.mul(quat.inv(unit(values[cases])), unit(new_values[cases]))
            below = positions[rows[cases]][:, clip.skeleton.below(joint)]
            local = quat.rotate(quat.inv(rotations[rows[cases], joint, None]), below - below[:, :1])
            joint_travel = length(quat.rotate(change[:, None], local) - local).max(axis=1)
            skin_travel = 2 * self.body.skin_radii[joint] * length(change[:, :3])
            sizes[cases] = np.maximum(joint_travel, skin_travel) / self.body.size
        return sizes
