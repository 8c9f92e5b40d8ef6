"""Moves a finished take's limbs out of its body, and its body out of the floor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..body.shape.volume import BodyVolume
from ..motion import Clip, loops, quat
from ..motion.arrays import Bools, Floats, Y, smoothstep
from ..motion.filters import dilate, fade_weights
from .allowed_overlap import AllowedOverlap, Keyed
from .contacts import detect_contacts
from .surfaces import BodySurface
from .whole_body.collisions import PAIRS, CollisionTask
from .whole_body.contact_tasks import FloorTask
from .whole_body.freedoms import Freedom
from .whole_body.humanoid_freedoms import all_freedoms
from .whole_body.key_tasks import BendStraightLimbTask, LocalRotationTask
from .whole_body.levels import EVERY_FRAME, Level
from .whole_body.poses import Poses, Task
from .whole_body.solver import solve
from .whole_body.tasks import OrientationTask, PositionTask
from .whole_body.weights import FREE_ROTATION, PLANTED_ROTATION, Weights
from .whole_body.windows import solve_windows

_BODY_LEVEL = Level(knot_time=0.1, iterations=12, tolerance=0.02)
# What that leaves at the feet, the floor and the keys is quick and small.
_CONTACT_LEVEL = Level(knot_time=EVERY_FRAME, iterations=2, tolerance=0.002)
# In seconds:
_CONTACT_EASE = 0.06
_SPREAD = 0.8  # before and after an overlap: the time in which the slowest freedom settles
_STEP_FADE = 0.1  # in which a foot that leaves the ground is let go of
_LOOP_BLEND = 0.5  # before a loop's end, in which its correction becomes that of its start

# Weights per metre on a person, beside those in `weights`. A take's feet are right already, so
# they outweigh the floor, and its keys outweigh everything.
_KEY = 3000.0  # also per radian
_PLANTED_FOOT, _SWINGING_FOOT = 40.0, 0.5
_PLANTED_ROTATION, _UNLOCK = 2 * PLANTED_ROTATION, 1.0  # per radian


def with_clearance(
    take: Clip, volume: BodyVolume, references: Sequence[Clip], floor: Floats, keyed: Keyed
) -> Clip:
    """The take with no more overlap than `AllowedOverlap` finds to be meant.

    A limb leaves the body on the side where the take has it. Planted feet, the root's path over the
    ground and all that is `keyed` stay as they are, and so do frames far from any overlap.
    """
    if not take.loop or len(take) < 3:
        return _cleared(take, volume, references, floor, keyed)
    padded, own = loops.between_rounds(take)
    frames = (np.arange(len(padded)) - own.start) % (len(take) - 1)

    def repeated(flags: Bools) -> Bools:
        return flags[frames] | ((frames == 0)[:, None] & flags[-1])

    climbs = padded.root_positions[:, 1] - take.root_positions[frames, 1]
    keyed = Keyed(repeated(keyed.rotations), repeated(keyed.positions))
    cleared = _cleared(padded, volume, references, floor[frames] + climbs, keyed)
    return take if cleared is padded else _with_looped_change(take, padded, cleared, own)


def _with_looped_change(loop: Clip, padded: Clip, changed: Clip, own: slice) -> Clip:
    """A loop with the change that was made to it between more rounds, and the same at both ends.

    The rounds' changes differ slightly, so the last frames blend into those of the round before.
    """
    turns = quat.mul(quat.inv(padded.rotations), changed.rotations)
    rises = (changed.root_positions - padded.root_positions)[:, 1]
    count = min(round(_LOOP_BLEND * loop.fps) + 1, len(loop) - 1)
    before, weights = slice(own.start + 1 - count, own.start + 1), np.arange(1, count + 1) / count
    last, weights = slice(own.stop - count, own.stop), smoothstep(weights)
    turns[last] = quat.slerp(turns[last], turns[before], weights[:, None])
    rises[last] += weights * (rises[before] - rises[last])
    return loop.replace(
        rotations=quat.mul(loop.rotations, turns[own]),
        root_positions=loop.root_positions + rises[own, None] * Y,
        resting=changed.resting,
    )


def _cleared(
    take: Clip, volume: BodyVolume, references: Sequence[Clip], floor: Floats, keyed: Keyed
) -> Clip:
    """`with_clearance` for a take that is no loop."""
    allowed = AllowedOverlap(take, volume, references, floor, keyed)
    sunk = allowed.under_floor()
    overlaps = np.any([sunk.any(axis=1), *map(allowed.in_body, PAIRS)], axis=0)
    if not overlaps.any():
        return take
    problem = _Clearing(take, volume, allowed, keyed, sunk)
    return solve_windows(take, dilate(overlaps, _SPREAD * take.fps), problem.solved)


class _Clearing:
    """The tasks that clear a take, whose surfaces are `sunk` (T, S) too far under the floor."""

    def __init__(
        self, take: Clip, volume: BodyVolume, allowed: AllowedOverlap, keyed: Keyed, sunk: Floats
    ) -> None:
        self._take, self._volume, self._allowed, self._keyed = take, volume, allowed, keyed
        surface, self._weights = allowed.surface, Weights(volume.size)
        self._foot_rises = sunk[:, [surface.all.index(foot) for foot in surface.feet]]
        self._down = detect_contacts(take, volume.legs).down
        for leg, ankle in enumerate(volume.legs.ankles.tolist()):  # the engine's own labels
            for joint in take.skeleton.below(ankle):
                self._down[:, leg] |= take.contacts.get(take.skeleton.names[joint], False)

    def solved(self, frames: slice, border: Bools) -> Clip:
        """These frames of the take, cleared. Those on the `border` stay as they are."""
        clip = self._take[frames]
        freedoms, surfaces = self._freedoms(clip), BodySurface(self._volume, clip).all
        tasks = [
            *self._keys(clip, frames, border, freedoms),
            *self._feet(clip, frames),
            FloorTask(
                surfaces, self._allowed.floors[frames], self._weights.floor, self._weights.margin
            ),
        ]
        clip = solve(clip, freedoms, [*tasks, self._collisions(clip, frames)], _BODY_LEVEL)
        quick = [replace(freedom, ease_time=_CONTACT_EASE) for freedom in self._freedoms(clip)]
        return solve(clip, quick, tasks, _CONTACT_LEVEL)

    def _freedoms(self, clip: Clip) -> list[Freedom]:
        """All of the body's, except that the root only rises and sinks."""
        freedoms = all_freedoms(clip, self._volume.person, self._volume.legs)
        return [freedom for freedom in freedoms if not freedom.slides or freedom.axis[1]]

    def _keys(
        self, clip: Clip, frames: slice, border: Bools, freedoms: list[Freedom]
    ) -> Iterator[Task]:
        """Tasks that hold what is keyed, and all of the body on the border."""
        rotations = self._keyed.rotations[frames] | border[:, None]
        for joint in sorted({freedom.joint for freedom in freedoms if not freedom.slides}):
            if rotations[:, joint].any():
                parent, weights = clip.skeleton.parents[joint], _KEY * rotations[:, joint]
                yield LocalRotationTask(joint, parent, clip.rotations[:, joint], weights)
        positions = self._keyed.positions[frames].copy()
        positions[:, 0] |= border
        for joint in np.flatnonzero(positions.any(axis=0)).tolist():
            weights = _KEY / self._volume.size * positions[:, joint]
            yield PositionTask(joint, clip.positions(joint), weights)

    def _feet(self, clip: Clip, frames: slice) -> Iterator[Task]:
        """Tasks that keep each foot where it is, or straight above if it is in the floor."""
        legs = self._volume.legs
        positions, rotations = clip.world(legs.ankles)
        positions = positions + self._foot_rises[frames, :, None] * Y
        for leg, limb in enumerate(legs.joints.tolist()):
            planted = fade_weights(self._down[frames, leg], _STEP_FADE * clip.fps) ** 2
            weights = (_SWINGING_FOOT + _PLANTED_FOOT * planted) / self._volume.size
            yield PositionTask(limb[2], positions[:, leg], weights)
            yield BendStraightLimbTask(
                limb, legs.hinges[leg], limb[2], positions[:, leg], _UNLOCK * planted
            )
            weights = FREE_ROTATION + _PLANTED_ROTATION * planted
            yield OrientationTask(limb[2], rotations[:, leg], weights)

    def _collisions(self, clip: Clip, frames: slice) -> CollisionTask:
        allowed = self._allowed
        example = allowed.model, Poses(clip, allowed.model.joints)
        weights = {pair: self._weights.overlap(pair[0]) for pair in PAIRS}
        return CollisionTask(
            allowed.model,
            example,
            lambda pair: allowed.depths(pair)[frames],
            weights,
            self._weights.margin,
        )
