"""A reference, with all that is worked out about it once for every take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.actor import Actor
from ..errors import InvalidMotion
from ..motion import Clip, loops, quat
from ..motion.arrays import Floats, Ints, dot, length, unit
from ..motion.axes import GROUND, Y
from ..motion.filters import derivative, gaussian_filter
from ..progress import Progress
from ..solve.contacts import Footing
from .cuts import Cuts, find_cuts
from .features import Freedom, body_size, describe
from .feet import Feet
from .splice import BRISK

SWAY = 0.35  # seconds: anything quicker is the body's own movement, not its way
_SHORTEST_RUN = 0.4  # seconds played between two cuts
_GIVE = np.radians(4)
_STRIDING = 0.25  # metres a second


@dataclass(frozen=True, eq=False)
class Example:
    """`clip` has a frame more than the reference, or if that has a `period`, more rounds of it.

    `floor` is the height that its feet stand at.
    """

    clip: Clip
    actor: Actor
    freedom: Freedom
    features: Floats
    cuts: Cuts
    shortest_run: int
    feet: Feet | None
    floor: float
    period: int | None

    @classmethod
    def of(cls, reference: Clip, actor: Actor, travelling: bool, progress: Progress) -> "Example":
        """If it is to be `travelling`, a walk on the spot is made to walk off."""
        if len(reference) < 2:
            raise InvalidMotion("synthesis needs a reference of 2 frames or more")
        if frames := loops.period(reference):  # its wrap is then as good a cut as it should be
            more = max(
                len(reference) + round(reference.fps / 2), 3 * min(frames, round(reference.fps))
            )
            reference = loops.repeated(reference, frames, 0, more)
        clip, feet, floor = _with_next_frame(reference), None, 0.0
        if actor.legs:
            footing = Footing.of(clip, actor.legs)
            belt = footing.belt
            if travelling and not Freedom.of(clip).travels:
                pace = belt if belt.any() else _loose_belt(footing)
                way = np.arange(len(clip))[:, None] * pace / clip.fps
                clip, belt = clip.replace(root_positions=clip.root_positions - way), 0 * belt
            feet, floor = Feet.of(clip, footing, belt), footing.floor
        freedom = Freedom.of(clip)
        freedom = Freedom(True, True) if travelling and freedom.travels else freedom
        shortest_run = max(min(round(_SHORTEST_RUN * clip.fps), len(reference) // 3), 1)
        features = describe(clip, freedom)
        cuts = find_cuts(features, clip.fps, shortest_run, progress)
        return cls(clip, actor, freedom, features, cuts, shortest_run, feet, floor, frames)

    def __len__(self) -> int:
        return len(self.clip)

    @cached_property
    def gait(self) -> tuple[Floats, Floats]:
        """The body's velocity (T, 3) as seen from its heading, and how fast that turns (T,)."""
        clip, fps = self.clip, self.clip.fps
        headings = gaussian_filter(np.unwrap(self.actor.headings(clip.rotations[:, 0])), SWAY * fps)
        velocities = derivative(gaussian_filter(clip.root_positions * GROUND, SWAY * fps), fps)
        return quat.rotate(quat.about(Y, -headings), velocities), derivative(headings, fps)

    @cached_property
    def stride(self) -> Floats | None:
        """The direction (3,) in which it goes, from its heading, if it mostly goes one way."""
        velocities = self.gait[0]
        moving = velocities[length(velocities) > _STRIDING * self.actor.size]
        if len(moving) < 0.3 * len(velocities) or length(unit(moving).mean(axis=0)) < 0.6:
            return None
        return unit(moving.mean(axis=0))

    @cached_property
    def _places(self) -> Floats:
        return self.clip.positions()

    def peak_acceleration(self, fps: float) -> float:
        """Of any joint, as it shows at that rate."""
        # The last frame is extrapolated. It counts only if the reference has too few of its own.
        own = self._places[: max(self.period + 1 if self.period else len(self) - 1, 3)]
        lag = int(np.clip(round(self.clip.fps / fps), 1, (len(own) - 1) // 2))
        bends = own[2 * lag :] - 2 * own[lag:-lag] + own[: -2 * lag]
        return float(length(bends).max()) * (self.clip.fps / lag) ** 2

    @cached_property
    def shortest_cycle(self) -> float:
        """The seconds after which it is most nearly back where it was."""
        cuts = self.cuts
        back = cuts.origins > cuts.targets
        good = back & (cuts.costs <= 1.5 * cuts.costs[back].min() + 0.1)
        return float((cuts.origins - cuts.targets)[good].min()) / self.clip.fps

    @cached_property
    def brisk(self) -> float:
        """The acceleration that hiding a cut may add: a calm reference hides little."""
        return float(
            np.clip(0.15 * self.peak_acceleration(self.clip.fps) / body_size(self.clip), 0.1, BRISK)
        )

    @cached_property
    def liveliness(self) -> Floats:
        """How fast the joints move on each frame (T,), against their mean."""
        speeds = length(derivative(self._places, 1.0)).mean(axis=1)
        return speeds / max(float(speeds.mean()), 1e-9)

    @cached_property
    def _straightest(self) -> Floats:
        joints, hinges = self.actor.limbs
        return quat.twist(self.clip.rotations[:, joints[:, 1]], hinges).min(axis=0)

    def unlocked(self, clip: Clip) -> Clip:
        """The clip with no knee or elbow much straighter than the example's ever are."""
        joints, hinges = self.actor.limbs
        over = np.maximum(
            self._straightest - quat.twist(clip.rotations[:, joints[:, 1]], hinges), 0.0
        )
        if over.max(initial=0) < 1e-4:
            return clip
        rotations, back = clip.rotations.copy(), over - _GIVE * np.tanh(over / _GIVE)
        rotations[:, joints[:, 1]] = quat.mul(quat.about(hinges, back), rotations[:, joints[:, 1]])
        return clip.replace(rotations=rotations)

    def unlike(self, joints: Ints, pose: Floats, next_pose: Floats | None = None) -> Floats:
        """How far each frame (T,) is from a pose (K, 4) of some joints, whichever way it faces.

        With the pose a tenth of a second later, how far it is from moving so counts too.
        """
        own, skeleton = self.clip.rotations[:, joints], self.clip.skeleton
        if joints[0] == 0:
            apart = self.actor.headings(pose[0]) - self.actor.headings(own[:, 0])
            turn = quat.about(Y, apart)
            own = np.concatenate([quat.mul(turn, own[:, 0])[:, None], own[:, 1:]], axis=1)
        weights = (skeleton.reach[joints] / (skeleton.reach[0] or 1.0)) ** 2 + 1e-3
        squares = 4 * (1 - dot(own, pose) ** 2) @ weights
        if next_pose is None:
            return np.maximum(squares, 0.0)
        later = np.minimum(np.arange(len(own)) + self.tenth, len(own) - 1)
        return np.maximum(squares + self.unlike(joints, next_pose)[later], 0.0) / 2

    @property
    def tenth(self) -> int:
        """Frames in a tenth of a second."""
        return min(max(round(self.clip.fps / 10), 1), len(self) - 1)


def _loose_belt(footing: Footing) -> Floats:
    """The ground's velocity under a keyed cycle whose low feet go one way, if unevenly."""
    heights = footing.clearance
    low = heights <= np.quantile(heights, 0.3, axis=0)
    velocities = derivative(footing.soles[:, :, -1] * GROUND, footing.fps)[low]
    goes = np.median(length(velocities)) > _STRIDING * footing.legs.size
    return np.median(velocities, axis=0) * (goes and length(unit(velocities).mean(axis=0)) > 0.6)


def _with_next_frame(clip: Clip) -> Clip:
    """The clip carried on by a frame, so that a cycle saved without its last frame still closes."""
    last, before = clip.rotations[-1], clip.rotations[-2]
    rotations = np.concatenate([clip.rotations, [quat.mul(quat.mul(last, quat.inv(before)), last)]])
    root = np.vstack([clip.root_positions, 2 * clip.root_positions[-1] - clip.root_positions[-2]])
    return Clip(clip.skeleton, rotations, root, clip.fps)
