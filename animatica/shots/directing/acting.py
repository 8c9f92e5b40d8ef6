"""`Acting`: the grips, looks and obstacles that are applied to a take after any engine made it."""

from dataclasses import dataclass, replace

import numpy as np

from ...body.actor import Actor
from ...motion import Clip
from ...motion.arrays import Bools
from ...motion.filters import runs
from ...notes import FRAMES, Note, miss
from ...synthesis.blocking.obstacles import Obstacle, by_name
from ...synthesis.constraints import Constraints, KeyPose
from .directions import Look
from .gaze import looking_at
from .grips import Hold
from .hands import with_hands_placed

_TOUCH = 0.005  # metres that a joint may be inside an obstacle
_SHIN_HEIGHT = 0.35  # metres for a person: a lower joint may be under a table, between its legs


@dataclass(frozen=True, eq=False)
class Acting:
    """Holds, looks and obstacles to apply to a finished take.

    `hints` are key poses of the fingers and the head, which ask a trained model for the same.
    """

    holds: tuple[Hold, ...] = ()
    looks: tuple[Look, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    hints: tuple[KeyPose, ...] = ()

    def from_frame(self, first: int) -> "Acting":
        """The same for a part of the take, whose frame 0 is the take's frame `first`. No hints."""
        holds = (replace(h, grip=replace(h.grip, frames=h.grip.frames - first)) for h in self.holds)
        looks = (replace(look, frames=look.frames - first) for look in self.looks)
        return Acting(tuple(holds), tuple(looks), self.obstacles)

    def with_gaze(self, take: Clip, constraints: Constraints, actor: Actor) -> Clip:
        """The take with its head turned to each look's target."""
        for look in self.looks:
            assert actor.person
            take = looking_at(take, look, actor.person, actor.size, _keyed(take, constraints))
        return take

    def with_hands(self, take: Clip, constraints: Constraints, actor: Actor) -> Clip:
        """The take with its hands placed, and a miss for each obstacle that it still hits."""
        if actor.person and (self.holds or self.obstacles):
            keyed = _keyed(take, constraints)
            take = with_hands_placed(take, self.holds, self.obstacles, actor, keyed)
        return take.noting(*self._collisions(take, actor))

    def _collisions(self, take: Clip, actor: Actor) -> list[Note]:
        if not self.obstacles:
            return []
        positions, notes = take.positions(), []
        heights = positions[..., 1]
        is_high = heights > heights.min(axis=1, keepdims=True) + _SHIN_HEIGHT * actor.size
        for what, parts in by_name(self.obstacles).items():
            depths = np.max([part.depths(positions) for part in parts], axis=0) * is_high
            if depths.max() > _TOUCH:
                name = take.skeleton.names[depths.max(axis=0).argmax()]
                notes.append(
                    miss(
                        "obstacle_touched",
                        f"{name!r} is {depths.max():.2f} m inside {what} on {FRAMES}",
                        joints=[name],
                        frames=runs((depths > _TOUCH).any(axis=1)),
                        figures={"depth_m": depths.max()},
                    )
                )
        return notes


def _keyed(take: Clip, constraints: Constraints) -> Bools:
    """The joints (T, J) that a key pose or a pin sets."""
    keyed = np.zeros((len(take), len(take.skeleton)), bool)
    for pose in constraints.poses:
        keyed[pose.frame, pose.joints] = True
    for pin in constraints.pins:
        keyed[pin.frames, pin.joint] = True
    return keyed
