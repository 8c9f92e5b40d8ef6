"""Moves a shot from the world to where a model starts, and its takes back.

Models are trained on motion that starts over the origin and faces +Z, and servers such as Kimodo
do not move constraints there themselves.
"""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat, space
from ..motion.arrays import GROUND, Floats, Y, length
from ..synthesis.constraints import Constraints
from ..synthesis.trajectory import StartPlacement, Trajectory
from .shot import ShotSpec

_SAME_POSITION = 0.05  # metres: positions that are closer count as one, as for a path that is met
# For a person. A constraint beyond a jog and an arm's reach was not meant to start at the origin.
_JOG_SPEED = 3.0  # metres a second
_ARM_REACH = 1.0  # metres


def add_start_constraint(constraints: Constraints, start: StartPlacement) -> Constraints:
    """The constraints with `start` as a path key on frame 0, unless they fix that frame already."""
    if any(pose.frame == 0 and pose.root is not None for pose in constraints.poses):
        return constraints
    if first := next((path for path in constraints.paths if path.frames[0] == 0), None):
        is_elsewhere = length(first.positions[0] * GROUND - start.position) > _SAME_POSITION
        if first.headings is not None or is_elsewhere:
            return constraints
    return Constraints(paths=(start.path,)) + constraints


def find_origin(
    constraints: Constraints, start: StartPlacement | None, actor: Actor, fps: float
) -> StartPlacement:
    """Where the body is on frame 0, and its heading. Constraints on that frame overrule `start`."""
    trajectory = Trajectory.of(constraints, actor, fps)
    start = start or _implied_start(constraints, trajectory, actor)
    heading = (trajectory.headings | trajectory.pose_headings).get(0, start.heading)
    return StartPlacement(trajectory.positions.get(0, start.position), heading)


def _implied_start(
    constraints: Constraints, trajectory: Trajectory, actor: Actor
) -> StartPlacement:
    """The world's origin, unless the first constrained position is on frame 0 or too far from it.

    The body then starts at that position, facing as the first constraint does, or along its travel.
    """
    pinned = {int(pin.frames[0]): pin.positions[0] * GROUND for pin in constraints.pins}
    positions: dict[int, Floats] = pinned | trajectory.positions
    frame = min(positions, default=0)
    position = positions.get(frame, np.zeros(3))
    reachable = (_ARM_REACH + _JOG_SPEED * frame / trajectory.fps) * actor.size
    if 0 not in trajectory.positions and length(position) < reachable:
        return StartPlacement(np.zeros(3), 0.0)
    if headings := trajectory.headings | trajectory.pose_headings:
        return StartPlacement(position, headings[min(headings)])
    offsets = (later - position for later in trajectory.position_keys[1])
    x, _, z = next((offset for offset in offsets if length(offset) > _SAME_POSITION), np.zeros(3))
    return StartPlacement(position, float(np.arctan2(x, z)))


def shot_from_world(shot: ShotSpec, origin: StartPlacement) -> ShotSpec:
    """The shot with its constraints and references relative to `origin`. The rest pose stays."""

    def from_world(clip: Clip) -> Clip:
        clip = clip.replace(root_positions=clip.root_positions - origin.position)
        return space.turned(clip, quat.about(Y, -origin.heading))

    moved = shot.constraints.placed(lambda positions: positions - origin.position)
    return replace(shot.map_references(from_world), constraints=moved.turned(-origin.heading))


def take_to_world(take: Clip, origin: StartPlacement) -> Clip:
    """Undo `shot_from_world` on a take. The rest pose stays."""
    take = space.turned(take, quat.about(Y, origin.heading))
    return take.replace(root_positions=take.root_positions + origin.position)
