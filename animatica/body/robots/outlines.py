"""A robot's outline as spheres, which is how the floor and the soles see its shapes."""

from functools import lru_cache
from itertools import product

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, unit
from ...motion.robot import Robot, Shape
from ..shape.convex import Convex

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_RIM_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)  # these miss a circle by 3% at most
_RIM = np.column_stack([np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES), np.zeros(len(_RIM_ANGLES))])
_GLOBE = unit(np.array([each for each in product(range(-2, 3), repeat=3) if any(each)], float))
_SOLE_THICKNESS = 0.005  # m: what ends this near the lowest point of a foot belongs to its sole


def shape_outline(shape: Shape) -> Convex:
    """A shape as the hull of spheres, in its joint's frame."""
    points = np.unique(_CORNERS * shape.half_size, axis=0) if shape.points is None else shape.points
    radius = 0.0
    if np.ptp(shape.radii) == 0:
        radius = shape.radii[0]
    else:
        around = (_GLOBE if shape.radii.all() else _RIM) * shape.radii
        points = (points[:, None] + around).reshape(-1, 3)
    centres = shape.position + quat.rotate(shape.rotation, points)
    return Convex(centres, np.full(len(centres), radius))


@lru_cache(maxsize=8)
def outlines(robot: Robot) -> dict[int, Convex]:
    """By joint, the hull of the shapes that turn with it, in its frame.

    The shapes of a fixed link count as those of the hinge above it.
    """
    skeleton = robot.skeleton
    solids: dict[int, Convex] = {}
    for shape in robot.shapes:
        joint = robot.carrier(shape.joint)
        outline = shape_outline(shape)
        shift = skeleton.rest_positions[shape.joint] - skeleton.rest_positions[joint]
        outline = Convex(outline.centres + shift, outline.radii)
        solids[joint] = solids[joint] + outline if joint in solids else outline
    return solids


def foot_outline(robot: Robot, ankle: int) -> Convex:
    """All the shapes below an ankle, in its frame. With none, its joints stand in for them."""
    rest, below = robot.skeleton.rest_positions, robot.skeleton.below(ankle)
    carrier = robot.carrier(ankle)
    solids = {
        joint: solid for joint, solid in outlines(robot).items() if joint in (carrier, *below)
    }
    if not solids:
        return Convex.of_points(rest[below] - rest[ankle])
    centres = [solid.centres + rest[joint] - rest[ankle] for joint, solid in solids.items()]
    return Convex(np.vstack(centres), np.concatenate([solid.radii for solid in solids.values()]))


def sole_corners(foot: Convex, axes: Floats) -> Convex:
    """The four spheres at the corners of a flat foot's sole: the heel's two, then the toes'.

    `axes` (3, 3) are the robot's left, up and forward, as rows in the foot's frame.
    """
    left, heights, forward = axes @ foot.centres.T
    bottoms = heights - foot.radii
    in_sole = np.flatnonzero(bottoms < bottoms.min() + _SOLE_THICKNESS)
    # A corner is farthest along a diagonal. Length counts most, so a rounded sole keeps its own.
    diagonals = [end * forward + side * left / 2 for end in (-1, 1) for side in (-1, 1)]
    corners = [in_sole[(each + bottoms.min() - bottoms)[in_sole].argmax()] for each in diagonals]
    return Convex(foot.centres[corners], heights[corners] - bottoms.min())
