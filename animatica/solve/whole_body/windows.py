"""Solves only some stretches of a clip, and leaves every other frame as it is."""

from collections.abc import Callable

from ...motion import Clip
from ...motion.arrays import Bools
from ...motion.filters import dilate, runs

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
