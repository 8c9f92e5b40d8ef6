"""Finds where the body must stand to reach its pins."""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats, Ints, Y, Z, length, unit
from ..motion.filters import close_gaps, dilate, runs
from ..solve import ik
from .constraints import Pin
from .trajectory import Trajectory

_STANDING_INTERVAL = 0.5  # seconds between two positions to stand at


def standing_positions(
    clip: Clip, trajectory: Trajectory, pins: tuple[Pin, ...], actor: Actor
) -> dict[int, Floats]:
    """Ground positions (3,) of the root by frame, from which to reach pins too far from the clip.

    There are none near frames on which the trajectory has a position of its own.
    """
    interval, taken = _STANDING_INTERVAL * clip.fps, np.zeros(len(clip), bool)
    taken[trajectory.position_keys[0]] = True
    taken, positions = dilate(taken, interval), dict[int, Floats]()
    for pin in pins:
        pinned = np.zeros(len(clip), bool)
        pinned[pin.frames] = True
        for start, stop in runs(close_gaps(pinned, interval)):
            rows = np.flatnonzero((pin.frames >= start) & (pin.frames < stop))
            count = max(round((stop - start) / interval), 1) + 1
            rows = rows[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
            frames = pin.frames[rows]
            roots = _roots_in_reach(_poses_at(clip, frames), pin.joint, pin.positions[rows], actor)
            if roots is not None:
                free = ~taken[frames]
                positions |= zip(frames[free].tolist(), roots[free], strict=True)
    if positions and not trajectory.positions and min(positions) > clip.fps:
        positions[0] = clip.root_positions[0] * GROUND  # there is time to walk from the start
    return positions


def _roots_in_reach(poses: Clip, joint: int, targets: Floats, actor: Actor) -> Floats | None:
    """Ground positions (N, 3) of the root from which a joint reaches its targets (N, 3).

    None if it reaches them from where the N `poses` are.
    """
    limb, root, size = actor.limb_of(joint), poses.root_positions, actor.size
    facing = quat.rotate(quat.about(Y, actor.headings(poses.rotations[:, 0])), Z)
    forward = unit(facing.mean(axis=0))
    if limb is None or limb < len(actor.legs or ()):  # a foot or a head is best where it usually is
        comfortable = root + (poses.positions(joint) - root).mean(axis=0)
        tolerance, max_advance = 0.2 * size, 0.3 * size
    else:  # a hand works in front of its shoulder
        arm = poses.positions(actor.limbs[0][limb])
        reach = ik.limb_spans(arm)
        if (length(targets - arm[:, 0]) < 0.95 * reach).all():
            return None
        comfortable = arm[:, 0] + 0.5 * reach[:, None] * forward
        tolerance, max_advance = 0.15 * size, 0.08 * size
    if len(poses) > 1:
        tolerance += max_advance
    if length((targets - comfortable) * GROUND).max() < tolerance:
        return None
    # A body that is on its way keeps going a little, and so keeps its direction.
    advances = np.clip((root - root.mean(axis=0)) @ forward, -max_advance, max_advance)
    return (targets - (comfortable - root).mean(axis=0)) * GROUND + advances[:, None] * forward


def _poses_at(clip: Clip, frames: Ints) -> Clip:
    """A clip of only these frames."""
    return Clip(clip.skeleton, clip.rotations[frames], clip.root_positions[frames], clip.fps)
