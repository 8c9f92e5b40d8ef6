"""Meets key poses and pins together, by stating them as tasks to the whole-body solver."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from ..body.actor import Actor
from ..body.humanoid.roles import SIDES
from ..body.shape.volume import BodyVolume
from ..motion import Clip
from ..motion.arrays import Bools, Floats, length
from ..motion.filters import runs
from ..solve.whole_body.collisions import PAIRS, CollisionTask, Pair
from ..solve.whole_body.key_tasks import BendStraightLimbTask, LocalRotationTask
from ..solve.whole_body.levels import EVERY_FRAME, Level
from ..solve.whole_body.poses import Poses, Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import OrientationTask, PositionTask
from ..solve.whole_body.weights import Weights
from ..solve.whole_body.windows import BORDER, solve_windows
from .constraints import Constraints
from .pose_freedoms import MET, PoseFreedoms
from .pose_goals import PoseGoals
from .reach_sides import ReachingModel

# A change eases in and out for as long as it needs to add no more than this many m/s².
_EASE_ACCELERATION = 4.0
_MIN_EASE_TIME, MAX_EASE_TIME = 0.35, 1.2  # seconds
_PIN_PATH = 2.0  # times the distance to a pin: the way is an arc, and an elbow's may be longer
_PIN_MET = 1e-5  # metres

_COARSE_LEVEL = Level(knot_time=0.133, iterations=18, tolerance=0.01)
# What that leaves is quick and small, such as the bounce of a body that holds a hand still.
_FINE_LEVEL = Level(knot_time=EVERY_FRAME, iterations=4, tolerance=0.001)
_FINE_EASE = 0.06  # seconds
_PIN_FAR_OFF, _KEY_FAR_OFF = 0.02, 0.05  # metres for a person, and radians: too much for that level

# A key's weight, in multiples of its joint's stiffness. The first leaves a millionth of a change
# unmet. The second is for a key on a frame with a pin, to which it gives way.
_FIRM_KEY, _YIELDING_KEY = 1e4, 30.0
_LEVEL_FOOT, _UNLOCK = 5.0, 3.0  # per radian: well above what a limb resists with
# For a person: weights per metre, and distances in metres.
_PIN, _STANDING_FOOT, _COLLISION = 1000.0, 40.0, 80.0
_PIN_GIVE = 0.0006  # at 30 fps. A pin's pull is then just enough for the deepest crouch

# In the order of `Actor.limbs`:
_LIMB_NAMES = [side + limb for limb in ("Leg", "Arm") for side in SIDES]


def apply_pose_constraints(
    clip: Clip, constraints: Constraints, actor: Actor, move_body: bool, loop: bool = False
) -> Clip:
    """The clip with its key poses and pins met, and the change eased into the frames round them.

    With `move_body`, the body crouches and leans to help a limb reach; the feet then need locking.
    Frames more than `MAX_EASE_TIME` from every key pose and pin are unchanged, bit for bit. So are
    the ends of a `loop`, unless a key pose or a pin is right beside them.
    """
    if not (constraints.poses or constraints.pins):
        return clip
    # The first and the last pose are held for a while, so that a change eases alike everywhere.
    margin = round(MAX_EASE_TIME * clip.fps) + BORDER
    frames = np.clip(np.arange(-margin, len(clip) + margin), 0, len(clip) - 1)
    padded = Clip(clip.skeleton, clip.rotations[frames], clip.root_positions[frames], clip.fps)
    padded = padded.replace(resting=clip.resting)
    goals = PoseGoals.of(padded, constraints.later(margin), actor)
    ease_times = _ease_times(padded, goals, actor)
    free = _free_frames(ease_times, clip.fps)
    if loop:
        end, room = margin + BORDER, round(_MIN_EASE_TIME * clip.fps / 2)
        free[:end] &= ease_times[: end + room].any()
        free[-end:] &= ease_times[-end - room :].any()

    def solved(frames: slice, border: Bools) -> Clip:
        window = _Window(padded[frames], goals[frames], border, actor, move_body)
        return window.solved(float(ease_times[frames].max()))

    met = solve_windows(padded, free, solved)[margin:-margin]
    return clip.replace(
        rotations=met.rotations, root_positions=met.root_positions, resting=met.resting
    )


def _free_frames(ease_times: Floats, fps: float) -> Bools:
    """The frames (T,) that are within their ease time (T,) of goals that are not met."""
    free = np.zeros(len(ease_times), bool)
    for start, stop in runs(ease_times > 0):
        frames = ceil(ease_times[start:stop].max() * fps) - 1
        free[start - frames : stop + frames] = True
    return free


def _ease_times(clip: Clip, goals: PoseGoals, actor: Actor) -> Floats:
    """The seconds (T,) that it takes to ease into each frame's goals; 0 where they are met."""
    angles, shifts = length(goals.turns(clip)), length(goals.shifts(clip))
    misses = goals.pin_misses(clip)
    swings = (angles * (clip.skeleton.reach + 0.1 * actor.size)).max(axis=1)
    distances = np.max([swings, shifts, _PIN_PATH * misses], axis=0) / actor.size
    # A cubic that covers a distance d in a time t accelerates by up to 6 d / t².
    times = np.clip(np.sqrt(6 * distances / _EASE_ACCELERATION), _MIN_EASE_TIME, MAX_EASE_TIME)
    return times * ((angles.max(axis=1) > MET) | (shifts > MET) | (misses > _PIN_MET))


def _cauchy_weights(misses: Floats) -> Floats:
    """Weights of 1 / (1 + x²), for goals that are missed by x times their tolerance."""
    return 1 / (1 + misses**2)


class _Window:
    """A stretch of a clip with its goals. Its `border` frames (T,) stay as they are."""

    def __init__(
        self, clip: Clip, goals: PoseGoals, border: Bools, actor: Actor, move_body: bool
    ) -> None:
        self._clip, self._goals, self._border, self._actor = clip, goals, border, actor
        self._freedoms = PoseFreedoms(clip, goals, actor, move_body)

    def solved(self, ease_time: float) -> Clip:
        """The stretch with its goals met, eased in and out over `ease_time` seconds."""
        # With a spring this slow, the change is nearly the cubic that accelerates least.
        spring_time = ease_time / 2
        clip, goals = self._clip, self._goals
        tasks = [*self._pins(np.ones(len(clip))), *self._standing_feet()]
        clip = self._solve(clip, tasks, spring_time, _COARSE_LEVEL)
        if goals.pins:
            # Only a limb that has reached shows on which side of the body it is to pass.
            clip = self._solve(clip, [*tasks, *self._collisions(clip)], spring_time, _COARSE_LEVEL)
        # What is still far off cannot be met, and the fine level would jerk the body towards it.
        pins = self._pins(
            _cauchy_weights(goals.pin_misses(clip) / (_PIN_FAR_OFF * self._actor.size))
        )
        keys = _cauchy_weights(length(goals.turns(clip)).max(axis=1) / _KEY_FAR_OFF)
        return self._solve(clip, list(pins), _FINE_EASE, _FINE_LEVEL, keys)

    def _solve(
        self,
        clip: Clip,
        tasks: list[Task],
        ease_time: float,
        level: Level,
        share: Floats | float = 1.0,
    ) -> Clip:
        """The clip solved for these tasks and the keys. Keys that yield weigh only a `share`."""
        freedoms = self._freedoms.of(clip, ease_time)
        if not freedoms:
            return clip
        turning = sorted({freedom.joint for freedom in freedoms if not freedom.slides})
        return solve(clip, freedoms, [*self._keys(turning, share * _YIELDING_KEY), *tasks], level)

    def _keys(self, joints: list[int], yielding: Floats | float) -> Iterator[Task]:
        """Tasks for the root's keyed positions and these joints' rotations, and for the border."""
        goals, skeleton, freedoms = self._goals, self._clip.skeleton, self._freedoms

        def weights(joint: int, keyed: Bools) -> Floats:
            carries_pin = goals.pinned[:, skeleton.below(joint)[1:]].any(axis=1)
            yields = carries_pin & ~goals.pinned[:, joint] & ~self._border
            return np.where(yields, yielding, _FIRM_KEY) * (keyed | self._border)

        root_weights = freedoms.root_stiffness * weights(0, goals.placed)
        yield PositionTask(0, goals.keys.root_positions, root_weights)
        for joint in joints:
            firmness = freedoms.stiffness(joint) * weights(joint, goals.keyed[:, joint])
            rotations = goals.keys.rotations[:, joint]
            yield LocalRotationTask(joint, skeleton.parents[joint], rotations, firmness)

    def _pins(self, firmness: Floats) -> Iterator[Task]:
        """Tasks that bring each pinned joint to its pin, with this share (T,) of their weight."""
        goals, actor = self._goals, self._actor
        # A pin on one frame pulls against all the frames that ease, so more at a higher rate.
        # A body without legs may go anywhere, so the pull on it needs no bound.
        give = _PIN_GIVE * actor.size * self._clip.fps / 30 if actor.legs else np.inf
        for joint, positions in goals.pins.items():
            pinned = goals.pinned[:, joint] * firmness
            yield PositionTask(joint, positions, _PIN / actor.size * pinned, give)
            if (limb := actor.limb_of(joint)) is not None:
                yield from self._limb_tasks(limb, joint, positions, pinned)

    def _standing_feet(self) -> Iterator[Task]:
        """Tasks that keep the feet where they are, so that the legs bend under a moving body."""
        always = np.ones(len(self._clip))
        for leg in self._freedoms.standing:
            ankle = int(self._actor.limbs[0][leg, 2])
            positions = self._clip.positions(ankle)
            yield PositionTask(ankle, positions, _STANDING_FOOT / self._actor.size * always)
            yield from self._limb_tasks(leg, ankle, positions, always)

    def _limb_tasks(
        self, limb: int, joint: int, positions: Floats, firmness: Floats
    ) -> Iterator[Task]:
        """Tasks for a limb that brings a joint to `positions`: it bends, and a foot stays level."""
        joints, hinge = self._actor.limbs[0][limb].tolist(), self._actor.limbs[1][limb]
        _, middle, end = joints
        is_free = ~self._goals.keyed
        yield BendStraightLimbTask(
            joints, hinge, joint, positions, _UNLOCK * firmness * is_free[:, middle]
        )
        if limb < len(self._actor.legs or ()):
            rotations = self._goals.keys.world([end])[1][:, 0]
            yield OrientationTask(end, rotations, _LEVEL_FOOT * firmness * is_free[:, end], middle)

    def _collisions(self, reached: Clip) -> Iterator[Task]:
        """For a humanoid, tasks that keep its free limbs out of its body, once it has `reached`.

        They may be as deep in it as they were before, or as a key pose has them.
        """
        if not (self._actor.person and self._freedoms.limbs):
            return
        volume = BodyVolume.of(self._actor.person)
        model, size = ReachingModel(volume, reached), volume.size
        before, after = (Poses(clip, model.joints) for clip in (self._clip, reached))
        bases = dict(zip(_LIMB_NAMES, self._actor.limbs[0][:, 0].tolist(), strict=True))

        def allowed(pair: Pair) -> Floats:
            in_key_poses = model.depths(after, pair)[self._goals.keyed[:, bases[pair[0]]]]
            deepest = np.maximum(model.depths(before, pair), in_key_poses.max(axis=0, initial=0))
            return deepest + Weights(size).soft_tissue

        for limb in self._freedoms.limbs:
            name = _LIMB_NAMES[limb]
            has_pin = self._goals.pinned[:, reached.skeleton.below(bases[name])].any()
            example = model, after if has_pin else before  # any other limb keeps to its side
            weights = {pair: _COLLISION / size for pair in PAIRS if pair[0] == name}
            yield CollisionTask(model, example, allowed, weights, Weights(size).margin)
