"""Solves only some stretches of a clip, and leaves every other frame as it is."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion import Clip
from ...motion.arrays import Bools, Floats, Ints
from ...motion.filters import dilate, runs
from ...progress import Progress
from .freedoms import Freedom
from .levels import Level
from .poses import Errors, Poses, Task
from .solver import solve

BORDER = 2  # frames: holding two of them keeps both the pose and the velocity


def solve_windows(clip: Clip, free: Bools, solved: Callable[[slice, Bools], Clip]) -> Clip:
    """The clip with its `free` frames (T,) solved, a window at a time.

    `solved` gives the new poses of a window's W frames. It is also told which of them (W,) are the
    border. It must hold those as they are, so that the window joins the rest of the clip.
    """
    if not free.any():
        return clip
    rotations, root, resting = clip.rotations.copy(), clip.root_positions.copy(), clip.resting
    for start, stop in runs(dilate(free, BORDER)):
        window = slice(start, stop)
        inside = free[window]
        part = solved(window, ~inside)
        rotations[window][inside] = part.rotations[inside]
        root[window][inside] = part.root_positions[inside]
        resting &= part.resting
    return clip.replace(rotations=rotations, root_positions=root, resting=resting)


def solve_frames(
    clip: Clip,
    freedoms: Sequence[Freedom],
    tasks: Sequence[Task],
    level: Level,
    free: Bools,
    progress: Progress,
) -> Clip:
    """`solve` on only the `free` frames (T,), with freedoms and tasks for all of a rigid clip.

    The windows are joined end to end and solved as one clip, which is far quicker than many short
    solves. Their borders have no room to move, so that they do not affect each other.
    """
    frames = np.flatnonzero(dilate(free, BORDER))
    inside = free[frames]

    def gathered(limit: Floats | float) -> Floats:
        return np.where(inside, np.broadcast_to(limit, len(clip))[frames], 0.0)

    joined = _joined(clip, frames)
    freedoms = [
        replace(f, low=gathered(f.low), high=gathered(f.high), has_stops=True) for f in freedoms
    ]
    joined = solve(joined, freedoms, [_OnFrames(task, frames) for task in tasks], level, progress)
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    rotations[free], root[free] = joined.rotations[inside], joined.root_positions[inside]
    return clip.replace(rotations=rotations, root_positions=root)


def poses_on(clip: Clip, joints: Iterable[int], frames: Ints) -> Poses:
    """The poses of a rigid clip's joints on any of its `frames` (N,), in order."""
    poses = Poses(_joined(clip, frames), joints)
    poses.frames = frames
    return poses


def _joined(clip: Clip, frames: Ints) -> Clip:
    return Clip(clip.skeleton, clip.rotations[frames], clip.root_positions[frames], clip.fps)


@dataclass(frozen=True, eq=False)
class _OnFrames:
    """A task of a whole clip, for a clip that has only these `frames` (N,) of it."""

    task: Task
    frames: Ints

    @property
    def joints(self) -> Iterable[int]:
        return self.task.joints

    def errors(self, poses: Poses) -> Iterable[Errors]:
        renumbered = copy.copy(poses)
        renumbered.frames = self.frames[poses.frames]
        return self.task.errors(renumbered)
