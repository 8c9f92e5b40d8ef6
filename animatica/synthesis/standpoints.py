"""Where a body has to stand, to reach its pins."""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import Floats, length, unit
from ..motion.axes import GROUND, Y, Z
from ..motion.filters import close_gaps, dilate, runs
from ..solve import ik
from .course import Course
from .directions import Pin
from .keying import poses_at

_APART = 0.5  # seconds between two places to stand


def standpoints(
    clip: Clip, course: Course, pins: tuple[Pin, ...], actor: Actor
) -> dict[int, Floats]:
    """Places by frame, from which to reach pins that are too far from this clip.

    There are none where the `course` has its own.
    """
    told = np.zeros(len(clip), bool)
    told[course.place_keys[0]] = True
    told, places = dilate(told, _APART * clip.fps), dict[int, Floats]()
    for pin in pins:
        pinned = np.zeros(len(clip), bool)
        pinned[pin.frames] = True
        for start, stop in runs(close_gaps(pinned, _APART * clip.fps)):
            own = np.flatnonzero((pin.frames >= start) & (pin.frames < stop))
            keys = max(round((stop - start) / (_APART * clip.fps)), 1) + 1
            own = own[np.unique(np.linspace(0, len(own) - 1, keys).round().astype(int))]
            frames = pin.frames[own]
            goals = _standpoints(poses_at(clip, frames), pin.joint, pin.places[own], actor)
            if goals is not None:
                places |= zip(frames[~told[frames]].tolist(), goals[~told[frames]], strict=True)
    if places and not course.places and min(places) > clip.fps:
        places[0] = clip.root_positions[0] * GROUND
    return places


def _standpoints(poses: Clip, joint: int, targets: Floats, actor: Actor) -> Floats | None:
    """Where the root is to be (N, 3) for a joint to get to its targets, if not where it is."""
    limb, root, size = actor.limb_of(joint), poses.root_positions, actor.size
    ahead = unit(quat.rotate(quat.about(Y, actor.headings(poses.rotations[:, 0])), Z).mean(axis=0))
    if limb is None or limb < len(actor.legs or ()):  # a foot steps there, as a head leans
        own, room, onward = poses.positions(joint), 0.2 * size, 0.3 * size
        own = root + (own - root).mean(axis=0)
    else:  # a hand works in front of its shoulder
        arm = poses.positions(actor.limbs[0][limb])
        reach = ik.spans(arm)[:, None]
        if (length(targets - arm[:, 0]) < 0.95 * reach[:, 0]).all():
            return None
        own, room, onward = arm[:, 0] + 0.5 * reach * ahead, 0.15 * size, 0.08 * size
    shift, middle = (targets - own) * GROUND, root.mean(axis=0)
    if length(shift).max() < room + onward * (len(root) > 1):
        return None
    # A body that is on its way keeps going a little, and so keeps its direction.
    onwards = np.clip((root - middle) @ ahead, -onward, onward)[:, None] * ahead
    return (targets - (own - root).mean(axis=0)) * GROUND + onwards
