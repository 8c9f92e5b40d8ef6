"""Constraints moved from the world to where a model starts, and its takes moved back.

Models are trained on motion that starts over the origin and faces +Z, and servers such as Kimodo
do not move constraints there themselves.
"""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat, space
from ..motion.arrays import Floats, length
from ..motion.axes import GROUND, Y
from ..synthesis.course import Course
from ..synthesis.directions import Directions
from ..synthesis.starting import Start

_SAME_PLACE = 0.05  # metres: places that are closer than this are one, as for a path that is met
# For a person. A constraint beyond a jog and an arm's reach was not meant to start at the origin.
_JOG = 3.0  # metres a second
_REACH = 1.0  # metres


def with_start(directions: Directions, start: Start) -> Directions:
    """Add the start as a constraint, unless another says where the first frame is."""
    if any(pose.frame == 0 and pose.root is not None for pose in directions.poses):
        return directions
    if first := next((path for path in directions.paths if path.frames[0] == 0), None):
        elsewhere = length(first.places[0] * GROUND - start.place) > _SAME_PLACE
        if first.headings is not None or elsewhere:
            return directions
    return Directions(paths=(start.path,)) + directions


def origin_of(directions: Directions, start: Start | None, actor: Actor, fps: float) -> Start:
    """Where the body is on frame 0, and its heading. Constraints on that frame overrule `start`."""
    course = Course.of(directions, actor, fps)
    start = start or _implied_start(directions, course, actor)
    heading = (course.headings | course.glances).get(0, start.heading)
    return Start(course.places.get(0, start.place), heading)


def _implied_start(directions: Directions, course: Course, actor: Actor) -> Start:
    """The world's origin, unless the first constrained place is on frame 0 or too far from it.

    The body then starts on that place, facing as the first constraint does, or along its way.
    """
    pinned = {int(pin.frames[0]): pin.places[0] * GROUND for pin in directions.pins}
    places: dict[int, Floats] = pinned | course.places
    frame = min(places, default=0)
    place = places.get(frame, np.zeros(3))
    if 0 not in course.places and length(place) < (_REACH + _JOG * frame / course.fps) * actor.size:
        return Start(np.zeros(3), 0.0)
    if headings := course.headings | course.glances:
        return Start(place, headings[min(headings)])
    ways = (later - place for later in course.place_keys[1])
    x, _, z = next((way for way in ways if length(way) > _SAME_PLACE), np.zeros(3))
    return Start(place, float(np.arctan2(x, z)))


def from_world(directions: Directions, origin: Start) -> Directions:
    """The constraints as seen by a body that stands at `origin`."""
    return directions.placed(lambda places: places - origin.place).turned(-origin.heading)


def clip_from_world(clip: Clip, origin: Start) -> Clip:
    """A reference as seen by a body that stands at `origin`. Its rest pose stays as it is."""
    clip = clip.replace(root_positions=clip.root_positions - origin.place)
    return space.turned(clip, quat.about(Y, -origin.heading))


def to_world(take: Clip, origin: Start) -> Clip:
    """Undo `from_world` on a take. Its rest pose stays as it is."""
    take = space.turned(take, quat.about(Y, origin.heading))
    return take.replace(root_positions=take.root_positions + origin.place)
