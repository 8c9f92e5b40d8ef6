"""A clip's moving channels, all in one unit: how far they move a body of a person's size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, Ints, length, unit
from ..steps import Step, step
from ..subject import Subject

_FINE_RATE = 24  # fps: the lowest rate for which the sizes in `VISIBLE` were chosen


@dataclass(frozen=True, eq=False)
class Curves:
    """C channels: a joint's rotation as a scaled quaternion, or its position with a fourth zero.

    values  (T, C, 4). Quaternions know no Euler angles, and their signs are made to agree.
    joints  (C,)
    moves   (C,) whether it is a position
    """

    clip: Clip
    subject: Subject
    values: Floats
    joints: Ints
    moves: Bools

    @classmethod
    def of(cls, clip: Clip, subject: Subject) -> "Curves":
        offsets = clip.root_positions[:, None] if clip.translations is None else clip.translations
        turning, moving = (
            np.flatnonzero((part != part[0]).any(axis=0).any(axis=1))
            for part in (clip.rotations, offsets)
        )
        values = np.zeros((len(clip), len(turning) + len(moving), 4))
        levers = 2 * subject.levers[turning, None] / subject.size
        values[:, : len(turning)] = quat.continuous(clip.rotations[:, turning]) * levers
        values[:, len(turning) :, :3] = offsets[:, moving] / subject.size
        moves = np.arange(values.shape[1]) >= len(turning)
        return cls(clip, subject, values, np.concatenate([turning, moving]), moves)

    @property
    def coarseness(self) -> float:
        """By how many times a pop or jitter must be larger to be told from motion at this rate.

        Both are found in third and higher differences, where sound motion grows with at least the
        cube of the time between frames.
        """
        return max(_FINE_RATE / self.clip.fps, 1.0) ** 3

    def part(self, channel: int) -> str:
        return "position" if self.moves[channel] else "rotation"

    def cures(
        self, op: str, channel: int, start: int, stop: int, **options: Any
    ) -> tuple[Step, ...]:
        """The step for a channel alone, and one for when the joints below made up for its fault."""
        clip, joint = self.clip, int(self.joints[channel])
        own = step(clip, op, [joint], start, stop, part=self.part(channel), **options)
        if self.moves[channel]:
            return (own,)
        family, bones = [joint], length(clip.skeleton.offsets)
        for member in family:
            family += (
                clip.skeleton.children[member] if member == joint or bones[member] < 1e-6 else ()
            )
        return own, step(clip, op, family, start, stop, part="both", space="world", **options)

    def seen(self, channel: int, frames: slice) -> Floats:
        """The points (T, N, 3) that a channel moves, where they really are on a person's body.

        A fault that the joints below make up for does not show in them.
        """
        joint, skeleton = int(self.joints[channel]), self.clip.skeleton
        places, turns = self.clip[frames].world(skeleton.below(joint))
        skin = quat.rotate(turns[:, :1], np.eye(3)) * self.subject.skin[joint]
        return np.concatenate([places, places[:, :1] + skin], axis=1) / self.subject.size

    def carries(self, channel: int) -> bool:
        """Whether it is the whole body's position."""
        return bool(self.moves[channel]) and self.joints[channel] in self.subject.carriers

    def shifts(self, frames: Ints, channels: Ints, others: Floats) -> Floats:
        """How far a person's body would move (N,) if these channels had other values (N, 4).

        This is judged in 3D: the twist of a straight limb moves no more than its skin.
        """
        own = self.values[frames, channels]
        if not len(frames):
            return np.zeros(0)
        clip, joints = self.clip, self.joints[channels]
        chosen, rows = np.unique(frames, return_inverse=True)
        offsets = None if clip.translations is None else clip.translations[chosen]
        poses = Clip(clip.skeleton, clip.rotations[chosen], clip.root_positions[chosen], 1, offsets)
        places, turns = poses.world()
        sizes = length(others - own)
        for joint in np.unique(joints[~self.moves[channels]]):
            mine = np.flatnonzero((joints == joint) & ~self.moves[channels])
            change = quat.mul(quat.inv(unit(own[mine])), unit(others[mine]))
            below = places[rows[mine]][:, clip.skeleton.below(joint)]
            arms = quat.rotate(quat.inv(turns[rows[mine], joint, None]), below - below[:, :1])
            moved = length(quat.rotate(change[:, None], arms) - arms).max(axis=1)
            skin = self.subject.skin[joint]
            sizes[mine] = np.maximum(moved, 2 * skin * length(change[:, :3])) / self.subject.size
        return sizes
