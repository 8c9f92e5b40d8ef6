"""Root motion: a clip's travel and turning over the ground, apart from the body's own sway."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, loops, quat
from ..motion.arrays import GROUND, Floats, Y, dot, length, unit
from ..motion.blending import body_size
from ..motion.filters import gaussian_filter

_SWAY_TIME = 0.25  # s: anything quicker is the body's own movement, not travel
# A closed clip that strays farther than these is a lunge, a spin or a circle, and no steady cycle.
_WIDEST_SWAY = 0.3  # body sizes from a straight line at one speed: enough for a wide side step
_WIDEST_SWING = np.radians(30)  # of the smoothed heading, about its mean
_NET_TURN = np.radians(1)  # less than this over a cycle is rounding
# A straight cycle faces forward if its hips are this near to it. People hold them a little askew.
FACING_TOLERANCE = np.radians(20)
_FARTHEST_START = 0.035  # body sizes: a walk's hips sway less, so its line starts at the origin
_LOOKING_AHEAD = np.radians(30)  # the head of a strafing body turns a little with its hips


def ground_path(clip: Clip, sway_time: float = _SWAY_TIME) -> Floats:
    """The root's trajectory (T, 3) at height 0, smoothed over `sway_time` seconds.

    That of a straight cycle is a straight line at one speed.
    """
    if is_straight_cycle(clip):
        return steady_path(clip)
    padded, own_frames = loops.between_rounds(clip)
    return gaussian_filter(padded.root_positions * GROUND, sway_time * clip.fps)[own_frames]


def heading_change(clip: Clip) -> Floats:
    """The body's smoothed, unwrapped turn (T,) about the vertical since frame 0, in radians.

    It is zero throughout a straight cycle.
    """
    if is_straight_cycle(clip):
        return np.zeros(len(clip))
    headings = _smoothed_turn(clip)
    return headings - headings[0]


def in_place(clip: Clip) -> Clip:
    """The clip without its horizontal root motion. It still turns, sways and jumps."""
    path = ground_path(clip)
    return clip.replace(root_positions=clip.root_positions - (path - path[0]))


def is_straight_cycle(clip: Clip) -> bool:
    """Whether the clip is a closed loop that keeps to one line and one heading, or to one spot."""
    if len(clip) < 3 or not (clip.loop or loops.is_closed(clip)):
        return False
    sway = length(clip.root_positions * GROUND - steady_path(clip)).max()
    if sway > _WIDEST_SWAY * body_size(clip):
        return False
    turn = _smoothed_turn(clip.replace(loop=True))
    swing = np.abs(turn - turn.mean()).max()
    return bool(abs(turn[-1] - turn[0]) < _NET_TURN and swing < _WIDEST_SWING)


def steady_path(cycle: Clip) -> Floats:
    """The line (T, 3) at height 0 and at one speed, about which a closed cycle's root sways."""
    root = cycle.root_positions * GROUND
    travel = np.outer(np.linspace(0, 1, len(root)), root[-1] - root[0])
    return travel + (root - travel)[:-1].mean(axis=0)


def centred(cycle: Clip) -> Clip:
    """The cycle moved so that the line about which its root sways starts at the origin.

    If the first frame is far from that line, the origin is put between the two.
    """
    start = steady_path(cycle)[0]
    sway = cycle.root_positions[0] * GROUND - start
    excess = np.clip(length(sway) - _FARTHEST_START * body_size(cycle), 0.0, length(sway) / 2)
    return cycle.replace(root_positions=cycle.root_positions - start - excess * unit(sway))


def only_looks_forward(cycle: Clip, actor: Actor) -> bool:
    """Whether a humanoid's head faces forward and its hips do not, as in a strafe or a guard."""
    if actor.person is None or "head" not in actor.person.roles:
        return False
    head = actor.mean_heading(cycle, actor.person.roles["head"])
    return abs(head) < min(_LOOKING_AHEAD, abs(actor.mean_heading(cycle)) - FACING_TOLERANCE)


def with_root_joint(clip: Clip, name: str = "root", travels: bool = True) -> Clip:
    """The same world motion under a new top joint, which carries the root motion.

    That joint rests at the origin. It moves on the floor along the `ground_path`, and is turned as
    far as the body's heading is from its rest pose's. Unless it `travels`, it stays at rest.
    If `name` is taken, it gets an underscore.
    """
    old = clip.skeleton
    while name in old.names:
        name += "_"
    skeleton = replace(
        old,
        names=(name, *old.names),
        parents=(-1, *(parent + 1 for parent in old.parents)),
        offsets=np.vstack([np.zeros(3), old.offsets]),
    )
    path, turns = np.zeros((len(clip), 3)), quat.identity(len(clip))
    if travels:
        path, turns = ground_path(clip), quat.about(Y, _heading_from_rest(clip))
    rotations = np.concatenate([turns[:, None], clip.rotations], axis=1)
    rotations[:, 1] = quat.mul(quat.inv(turns), clip.rotations[:, 0])
    offsets = np.concatenate([path[:, None], clip.local_offsets()], axis=1)
    offsets[:, 1] = quat.rotate(quat.inv(turns), clip.root_positions - path)
    return clip.replace(
        skeleton=skeleton, rotations=rotations, root_positions=path, translations=offsets
    )


def _heading_from_rest(clip: Clip) -> Floats:
    """The body's smoothed, unwrapped heading (T,) in radians, from that of its rest pose."""
    actor = Actor.of(clip)
    if not is_straight_cycle(clip):
        return actor.mean_heading(clip[:1]) + _smoothed_turn(clip)
    hips = actor.mean_heading(clip[:-1])
    faces_forward = abs(hips) < FACING_TOLERANCE or only_looks_forward(clip, actor)
    return np.full(len(clip), 0.0 if faces_forward else hips)


def _smoothed_turn(clip: Clip) -> Floats:
    """The root's smoothed, unwrapped turn (T,) in radians, from its unsmoothed first pose."""
    padded, own_frames = loops.between_rounds(clip)
    since_start = quat.mul(padded.rotations[:, 0], quat.inv(clip.rotations[0, 0]))
    # Upside down, a heading means nothing, so it is interpolated across those frames.
    upright = dot(quat.rotate(since_start, Y), Y) > -0.5
    frames = np.arange(len(padded))
    headings = np.interp(frames, frames[upright], np.unwrap(quat.twist(since_start[upright], Y)))
    headings -= headings[own_frames][0]
    return gaussian_filter(headings, _SWAY_TIME * clip.fps)[own_frames]
