"""Whole-body inverse kinematics over a whole clip at once.

The solver looks for the least correction to a first guess that meets weighted tasks, by damped
Gauss-Newton steps. The correction is a spline in time, so it is smooth, begins before its cause,
and leaves the guess's own sharp moves sharp. A solve on a finer level can then take up what is
left, as in Lee and Shin's hierarchical motion fitting (1999).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import TINY, Bools, Floats, Ints, cross
from ...progress import Progress
from .freedoms import Freedom
from .levels import Layer, Level
from .linear_system import LinearSystem
from .poses import Errors, Poses, Task, turned

_NEGLIGIBLE = 1e-7  # weighted errors this small are rounding
_DAMPED = 2 / 3  # a damped step is shorter, so it shows less of the way that is left
_SMALL_SYSTEM = 24  # freedoms: up to this many cost hardly more to solve together than a few do


def solve(
    guess: Clip,
    freedoms: Sequence[Freedom],
    tasks: Sequence[Task],
    level: Level,
    progress: Progress | None = None,
) -> Clip:
    """The clip nearest to the `guess` that meets the tasks, by changing only these freedoms.

    Tasks that conflict give way in proportion to their weights. Limits always hold. Joints that no
    task needs are unchanged, bit for bit.
    """
    problem = _Problem(guess, freedoms, tasks)
    layer = Layer(level, freedoms, len(guess), guess.fps, problem.step_scales)
    settled = np.zeros(len(freedoms), bool)
    for _ in range(level.iterations):
        (progress or Progress()).check()
        tolerance = level.tolerance * (_DAMPED if layer.steps else 1.0)
        settled = problem.improve(layer, settled) < tolerance
        if settled.all():
            break
    return problem.clip()


class _Problem:
    """The guess, and the changes (T, D) of its D freedoms so far."""

    def __init__(self, guess: Clip, freedoms: Sequence[Freedom], tasks: Sequence[Task]) -> None:
        self._guess, self._tasks, skeleton = guess, tasks, guess.skeleton
        self._owners = [freedom.joint for freedom in freedoms]
        self._joints = {*self._owners, *(joint for task in tasks for joint in task.joints)}
        self._slides = np.array([freedom.slides for freedom in freedoms], bool)
        self._stops = np.array([freedom.has_stops for freedom in freedoms], bool)
        self._changes, self._low, self._high = np.zeros((3, len(guess), len(freedoms)))
        self._axes = np.zeros((len(freedoms), len(guess), 3))
        self._turning: dict[int, list[int]] = {}  # the freedoms that turn each joint
        # Which freedoms move each joint. The last row is the world's.
        self._moves = np.zeros((len(skeleton) + 1, len(freedoms)), np.int8)
        for n, freedom in enumerate(freedoms):
            self._axes[n], self._low[:, n], self._high[:, n] = (
                freedom.axis,
                freedom.low,
                freedom.high,
            )
            self._moves[skeleton.below(freedom.joint), n] = 1
            if not freedom.slides:
                self._turning.setdefault(freedom.joint, []).append(n)
        body = skeleton.reach[0] + TINY
        self._levers = np.where(self._slides, 0.0, skeleton.reach[self._owners] + 0.1 * body)
        # A slide by the body's own length is as large a step as a limb's turn by a radian. A hand
        # or a toe must turn farther to count as much.
        self.step_scales = np.where(self._slides, 1, np.minimum(3 * self._levers, body)) / body

    def improve(self, layer: Layer, settled: Bools) -> Floats:
        """Take one step in a layer. Returns each freedom's largest change (D,), in radians.

        Freedoms that are `settled` (D,) stay as they are, unless they share an error with others.
        """
        frames, sizes = layer.samples, np.zeros(len(settled))
        turns, shift = self._corrections(frames)
        poses = Poses(self._guess, self._joints, frames, self._rotations(turns, frames), shift)
        parts = [part for task in self._tasks for part in task.errors(poses)]
        if not parts:
            return sizes
        errors = Errors.joined(parts)
        errors = errors[np.argsort(errors.frames, kind="stable")]
        signs = self._moves[errors.joints] - self._moves[errors.bases]
        bounds = np.array([self._low[frames], self._high[frames]]) - self._changes[frames]
        # The first errors are large but mostly removable, so they call for no damping.
        levers = self._levers * (layer.steps > 0)
        for columns in self._systems(errors, signs, settled):
            rows = np.flatnonzero(signs[:, columns].any(axis=1))
            twists = self._twists(poses, turns, columns)
            system = LinearSystem(
                errors[rows],
                signs[rows][:, columns],
                twists,
                bounds[..., columns],
                levers[columns],
                self._stops[columns],
            )
            step = layer.step(system, columns)
            self._changes[:, columns] += step
            sizes[columns] = np.abs(step).max(axis=0) * self.step_scales[columns]
        layer.steps += 1
        return sizes

    def clip(self) -> Clip:
        """The guess with the changes, held to their limits."""
        self._changes, guess = np.clip(self._changes, self._low, self._high), self._guess
        if not self._changes.any():
            return guess
        (turns, shift), rotations = self._corrections(slice(None)), guess.rotations.copy()
        for joint, rotation in self._rotations(turns, slice(None)).items():
            rotations[:, joint] = rotation
        return guess.replace(
            rotations=rotations,
            root_positions=guess.root_positions + shift,
            resting=guess.resting - {guess.skeleton.names[joint] for joint in turns},
        )

    def _corrections(self, frames: slice) -> tuple[dict[int, Floats], Floats]:
        """Each changed joint's rotation vector (F, 3) on these frames, and the root's shift."""
        changes = self._changes[frames]
        vectors, changed = self._axes[:, frames] * changes.T[..., None], changes.any(axis=0)
        turns = {
            joint: vectors[own].sum(axis=0)
            for joint, own in self._turning.items()
            if changed[own].any()
        }
        return turns, vectors[self._slides].sum(axis=0)

    def _rotations(self, turns: dict[int, Floats], frames: slice) -> dict[int, Floats]:
        """The local rotations (F, 4) of the joints that have these rotation vectors added."""
        if not turns:
            return {}
        own = self._guess.rotations[frames, list(turns)].swapaxes(0, 1)
        changed = quat.mul(quat.from_rotvec(np.array(list(turns.values()))), own)
        return dict(zip(turns, changed, strict=True))

    def _twists(self, poses: Poses, turns: dict[int, Floats], columns: Ints) -> Floats:
        """What a unit of each of these C freedoms does (F, 6, C), as `Errors.gradients` counts."""
        parents, joints = self._guess.skeleton.parents, [self._owners[n] for n in columns]
        own_axes, none = self._axes[columns, poses.frames], np.zeros((len(poses), 3))
        # To first order, an axis is turned by half of the rotation that its joint has already.
        axes = (
            own_axes + cross(np.array([turns.get(joint, none) for joint in joints]), own_axes) / 2
        )
        for n, joint in enumerate(joints):
            if joint:
                axes[n] = turned(poses.axes(parents[joint]), axes[n])
        pivots, slides = (
            np.array([poses.position(joint) for joint in joints]),
            self._slides[columns],
        )
        twists = np.concatenate([axes, cross(pivots, axes)], axis=2)
        twists[slides, :, :3], twists[slides, :, 3:] = 0.0, own_axes[slides]
        return np.ascontiguousarray(twists.transpose(1, 2, 0))

    def _systems(self, errors: Errors, signs: Ints, settled: Bools) -> Iterator[Ints]:
        """The freedoms of each system that shares no error with another, and has work to do.

        Two small systems, such as the legs' and the arms', are far quicker to solve than one large.
        """
        kinds = errors.joints * len(self._moves) + errors.bases
        groups: list[Bools] = []
        for used in signs[np.unique(kinds, return_index=True)[1]] != 0:
            linked = [group for group in groups if (group & used).any()]
            groups = [group for group in groups if not (group & used).any()]
            groups.append(np.any([used, *linked], axis=0))
        unmet = signs[np.abs(errors.values * errors.weights) > _NEGLIGIBLE].any(axis=0)
        small = np.zeros(len(settled), bool)
        for group in groups:
            if not (group & unmet).any() or settled[group].all():
                continue
            if small.any() and (small | group).sum() > _SMALL_SYSTEM:
                yield np.flatnonzero(small)
                small = np.zeros(len(settled), bool)
            small |= group
        if small.any():
            yield np.flatnonzero(small)
