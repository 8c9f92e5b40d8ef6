"""Places a closed cycle for an engine: upright, facing forward, and left foot first."""

import numpy as np

from ..body.actor import Actor
from ..body.humanoid import Humanoid
from ..body.legs import Legs
from ..motion import Clip, loops, quat, space
from ..motion.arrays import GROUND, Floats, X, Y, Z, cross, dot, length, unit
from ..solve.foot_lock import with_foot_rotations
from ..solve.footsteps import footsteps
from ..solve.ik import rotated_in_world
from ..solve.root_motion import FACING_TOLERANCE

_MOST_ASKEW = np.radians(2)  # hips are this far from the travel in many straight walks
_USUAL_LEAN = np.radians(1)  # as in a straight walk with an uneven gait
_NO_TRAVEL = 1e-6  # m: rounding


def starting_on_the_left_foot(cycle: Clip, actor: Actor) -> Clip:
    """The cycle from the frame on which its left foot comes down: an animal's left hind foot.

    If that foot takes no step, the next one that does is taken. With no steps nothing changes.
    """
    steps = footsteps(cycle)
    if not steps:
        return cycle
    if actor.person:
        first = min(steps, key=lambda step: step.foot != "left")
    else:
        rest, index = cycle.skeleton.rest_positions, cycle.skeleton.index
        first = max(steps, key=lambda step: float(dot(rest[index(step.joint)], X - Z / 10)))
    rolled = loops.repeated(cycle, len(cycle) - 1, first.frame, first.frame + len(cycle))
    return rolled.replace(rotations=quat.continuous(rolled.rotations), loop=True)


def without_lean(cycle: Clip, person: Humanoid, legs: Legs) -> Clip:
    """A cycle that goes forwards or backwards, without the sideways lean that it had in a bend.

    On a straight line, a body stays in balance only if on average it is over its feet.
    """
    travel = _travel(cycle)
    ankles, feet = cycle.world(legs.ankles)
    hips = cycle.positions(legs.joints[:, 0]).mean(axis=0)
    sideways = unit(cross(Y, travel))
    if abs(dot(sideways, unit(hips[0] - hips[1]))) < np.cos(np.pi / 4):
        return cycle
    body = cycle.positions(person.chest).mean(axis=0) - ankles.mean(axis=(0, 1))
    lean = np.arctan2(dot(body, sideways), body[1])
    if not _USUAL_LEAN < abs(lean) < np.pi / 4:  # any more is a crawl or a slide, and no bend
        return cycle
    uprighting = quat.about(unit(travel), lean - np.copysign(_USUAL_LEAN, lean))
    rotations = cycle.rotations.copy()
    rotations[:, 0] = quat.mul(uprighting, rotations[:, 0])
    return with_foot_rotations(cycle.replace(rotations=rotations), legs, feet)


def facing_forward(cycle: Clip, actor: Actor, turn: float) -> Clip:
    """The cycle turned so that the body faces as it does at rest.

    Travel that is then nearly forwards, backwards or sideways is made exactly so, and a body that
    is askew to it is turned back over its legs. A body leads a `turn`, so that allows for more.
    """
    facing, travel = actor.rest_heading + actor.mean_heading(cycle[:-1]), _travel(cycle)
    crabbing = off_axis(np.arctan2(travel[0], travel[2]) - facing)
    if length(travel) < _NO_TRAVEL or abs(crabbing) > FACING_TOLERANCE + abs(turn) / 2:
        return space.turned(cycle, quat.about(Y, actor.rest_heading - facing))
    if actor.person and actor.legs and abs(crabbing) > _MOST_ASKEW:
        twist = quat.about(Y, crabbing - np.copysign(_MOST_ASKEW, crabbing))
        rotations, thighs = cycle.rotations.copy(), actor.legs.joints[:, 0]
        world = cycle.world(thighs)[1]
        rotations[:, thighs] = rotated_in_world(rotations[:, thighs], world, quat.inv(twist))
        rotations[:, 0] = quat.mul(twist, rotations[:, 0])
        cycle = cycle.replace(rotations=rotations)
    return space.turned(cycle, quat.about(Y, actor.rest_heading - facing - crabbing))


def on_an_axis(cycle: Clip, actor: Actor) -> Clip:
    """A cycle that faces forward, with any travel that is nearly along an axis made exactly so."""
    travel = _travel(cycle)
    crabbing = off_axis(np.arctan2(travel[0], travel[2]) - actor.rest_heading)
    if length(travel) < _NO_TRAVEL or abs(crabbing) > FACING_TOLERANCE:
        return cycle
    return space.turned(cycle, quat.about(Y, -crabbing))


def off_axis(angles: Floats) -> Floats:
    """Each angle's difference in radians from the nearest multiple of a quarter turn."""
    return (angles + np.pi / 4) % (np.pi / 2) - np.pi / 4


def _travel(cycle: Clip) -> Floats:
    """How far a cycle's root moves over the ground (3,) in one round."""
    return (cycle.root_positions[-1] - cycle.root_positions[0]) * GROUND
