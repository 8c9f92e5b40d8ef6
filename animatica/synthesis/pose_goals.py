"""What key poses and pins ask of a clip, as arrays over its frames."""

from dataclasses import dataclass

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import Bools, Floats, length
from .constraints import Constraints, KeyPose


@dataclass(frozen=True, eq=False)
class PoseGoals:
    """The key poses and pins on T frames. Of two that set the same value, the later one counts.

    keys     the clip with the keyed rotations and root positions put in, and nothing eased
    keyed    (T, J) the local rotations that are set, by a key pose or a pin
    placed   (T,) the frames on which the root's position is set, by either
    pins     for each pinned joint but the root, its world positions (T, 3) where it is `pinned`
    pinned   (T, J) the joints that a pin holds
    """

    keys: Clip
    keyed: Bools
    placed: Bools
    pins: dict[int, Floats]
    pinned: Bools

    @classmethod
    def of(cls, clip: Clip, constraints: Constraints, actor: Actor) -> "PoseGoals":
        """The goals that these constraints set for a clip."""
        rotations, root = clip.rotations.copy(), clip.root_positions.copy()
        keyed, pinned = np.zeros((2, len(clip), len(clip.skeleton)), bool)
        placed, pins = np.zeros(len(clip), bool), {0: root}
        for pose in constraints.poses:
            rotations[pose.frame, pose.joints] = pose.rotations
            keyed[pose.frame, pose.joints] = True
            if pose.root is not None:
                root[pose.frame], placed[pose.frame] = pose.root, True
            elif pose.poses_legs(actor):
                root[pose.frame, 1] += _rise_to_keep_clearance(clip, pose, rotations[pose.frame])
                placed[pose.frame] = True
        for pin in constraints.pins:
            pins.setdefault(pin.joint, np.zeros((len(clip), 3)))[pin.frames] = pin.positions
            pinned[pin.frames, pin.joint] = True
            if pin.rotations is not None:
                rotations[pin.frames, pin.joint] = pin.rotations
                keyed[pin.frames, pin.joint] = True
        keys = clip.replace(rotations=rotations, root_positions=pins.pop(0))
        return cls(keys, keyed, placed | pinned[:, 0], pins, pinned)

    def __getitem__(self, frames: slice) -> "PoseGoals":
        pinned = self.pinned[frames]
        pins = {joint: at[frames] for joint, at in self.pins.items() if pinned[:, joint].any()}
        return PoseGoals(self.keys[frames], self.keyed[frames], self.placed[frames], pins, pinned)

    def turns(self, clip: Clip) -> Floats:
        """The rotation vectors (T, J, 3) that take a clip to its keys. Elsewhere they are 0."""
        turns = np.zeros((*self.keyed.shape, 3))
        wanted, own = self.keys.rotations[self.keyed], clip.rotations[self.keyed]
        turns[self.keyed] = quat.to_rotvec(quat.mul(wanted, quat.inv(own)))
        return turns

    def shifts(self, clip: Clip) -> Floats:
        """The moves (T, 3) that take a clip's root to where it is placed. Elsewhere they are 0."""
        return (self.keys.root_positions - clip.root_positions) * self.placed[:, None]

    def pin_misses(self, clip: Clip) -> Floats:
        """The farthest (T,) that any joint but the root is from its pin, in metres."""
        misses = np.zeros(len(clip))
        for joint, positions in self.pins.items():
            distances = length(clip.positions(joint) - positions) * self.pinned[:, joint]
            misses = np.maximum(misses, distances)
        return misses


def _rise_to_keep_clearance(clip: Clip, pose: KeyPose, rotations: Floats) -> float:
    """The root's rise that leaves these rotations (J, 4) as far off the ground as the clip is."""
    old = clip[pose.frame : pose.frame + 1]
    new = old.replace(rotations=rotations[None])
    return float(old.positions()[0, 1:, 1].min() - new.positions()[0, 1:, 1].min())
