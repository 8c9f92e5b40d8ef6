"""Turns the `Description` of a robot into a `Robot`: its skeleton, hinges, links and shapes.

The skeleton's rest pose is the pose that the file describes, MuJoCo's `qpos0`. Every joint's frame
is aligned with the world there, so a direction in the world at rest is also one in a joint's frame.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...limits import check_size
from ...motion import quat
from ...motion.arrays import Floats, cross, length, unit
from ...motion.robot import FROM_MUJOCO, Hinge, Link, Robot, Shape
from ...motion.skeleton import Skeleton
from ...notes import Note, warning
from ...words import listed
from ..source import unique_names
from .contact_pairs import colliding_pairs
from .description import Body, Description, Geom, Joint, Transform

_SHORTEST_TIP = 0.01  # m: a shorter bone says nothing about where a link points
_CENTRED = 0.001  # m: shapes whose middle is this near to their joint have no direction from it
_FARTHEST_STOP = 1e6  # radians
# A shape keeps its own axes, with Z along a capsule, so only the world's side of it is reordered.
_INTO_OUR_AXES = Transform(rotation=quat.from_matrix(np.eye(3)[FROM_MUJOCO]))


class _Node(NamedTuple):
    """A joint of the skeleton, with its rest position (3,) in our world."""

    name: str
    parent: int
    position: Floats
    hinge: Joint | None = None
    body: int = -1


def assemble(description: Description) -> Robot:
    """The robot that a reader has described."""
    bodies = description.bodies
    check_size(1, sum(max(len(body.joints), 1) for body in bodies))
    frames = _world_frames(bodies)
    nodes, body_joints = _nodes(bodies, frames)
    shapes = [
        _shape(geom, frame, joint, nodes[joint].position)
        for body, frame, joint in zip(bodies, frames, body_joints, strict=True)
        for geom in body.geoms
    ]
    nodes = _uniquely_named(nodes, body_joints, bodies)  # first, as tips are named after them
    nodes = _uniquely_named(nodes + _tips(nodes, shapes, bodies, frames), body_joints, bodies)
    links = [
        _link(nodes[joint], joint, frame)
        for body, frame, joint in zip(bodies, frames, body_joints, strict=True)
        if not body.is_fused
    ]
    skeleton = Skeleton.from_positions(
        [node.name for node in nodes],
        [node.parent for node in nodes],
        np.array([node.position for node in nodes]),
    )
    hinges = _hinges(nodes, frames)
    return Robot(
        description.name,
        skeleton,
        hinges,
        tuple(links),
        tuple(shapes),
        colliding_pairs(description),
        _notes(description, hinges),
    )


def _world_frames(bodies: Sequence[Body]) -> list[Transform]:
    """Each body's frame at rest, in the file's world."""
    frames = [bodies[0].transform]
    for body in bodies[1:]:
        frames.append(frames[body.parent] @ body.transform)
    return frames


def _nodes(bodies: Sequence[Body], frames: Sequence[Transform]) -> tuple[list[_Node], list[int]]:
    """A joint for each hinge and for each body with none, and the one that carries each body."""
    nodes: list[_Node] = []
    body_joints: list[int] = []
    for index, (body, frame) in enumerate(zip(bodies, frames, strict=True)):
        body_name = body.name or f"body_{index + 1}"  # MuJoCo's number for it: the world is 0
        parent = body_joints[body.parent] if index else -1
        if not body.joints:
            nodes.append(_Node(body_name, parent, frame.position[FROM_MUJOCO], None, index))
        for hinge in body.joints:
            name = body_name if hinge is body.joints[-1] else hinge.name or f"{body_name}_hinge"
            nodes.append(_Node(name, parent, frame.apply(hinge.anchor)[FROM_MUJOCO], hinge, index))
            parent = len(nodes) - 1
        body_joints.append(len(nodes) - 1)
    return nodes, body_joints


def _uniquely_named(
    nodes: Sequence[_Node], body_joints: Sequence[int], bodies: Sequence[Body]
) -> list[_Node]:
    """The joints with no name used twice. Where names clash, a named body keeps its own."""
    of_named_bodies = {joint for joint, body in zip(body_joints, bodies, strict=True) if body.name}
    order = sorted(range(len(nodes)), key=lambda joint: joint not in of_named_bodies)
    names = dict(zip(order, unique_names(nodes[joint].name for joint in order), strict=True))
    return [node._replace(name=names[joint]) for joint, node in enumerate(nodes)]


def _link(node: _Node, joint: int, frame: Transform) -> Link:
    position = frame.position[FROM_MUJOCO] - node.position
    return Link(node.name, joint, position, frame.rotation[[*FROM_MUJOCO, 3]])


def _hinges(nodes: Sequence[_Node], frames: Sequence[Transform]) -> tuple[Hinge, ...]:
    """The hinges in the order of `qpos`. An unnamed one is called after its joint."""
    hinges = []
    for index, node in enumerate(nodes):
        if (joint := node.hinge) is None:
            continue
        name, rest = joint.name or node.name, joint.rest
        if joint.slides:
            hinges.append(Hinge(name, index, np.zeros(3), rest, rest, rest_angle=rest))
        else:
            axis = quat.rotate(frames[node.body].rotation, joint.axis)[FROM_MUJOCO]
            mount = quat.about(axis, -rest)
            low, high = _stops(*joint.limits)
            hinges.append(Hinge(name, index, axis, low, high, joint.max_speed, rest, mount))
    names = unique_names(hinge.name for hinge in hinges)
    return tuple(replace(hinge, name=name) for hinge, name in zip(hinges, names, strict=True))


def _stops(low: float, high: float) -> tuple[float, float]:
    """A hinge's range, with infinity for the huge number that some exporters write for no stop."""
    return (
        low if abs(low) < _FARTHEST_STOP else -math.inf,
        high if abs(high) < _FARTHEST_STOP else math.inf,
    )


def _shape(geom: Geom, body_frame: Transform, joint: int, joint_position: Floats) -> Shape:
    """A geom as a shape in the frame of its body's joint."""
    frame = _INTO_OUR_AXES @ body_frame @ geom.transform
    if geom.points is None:
        half_size, radii = _half_size_and_radii(geom.kind, geom.size)
        return Shape(joint, frame.position - joint_position, frame.rotation, half_size, radii)
    box, points = _in_principal_axes(geom.points)
    frame = frame @ box
    half_size = np.abs(points).max(axis=0)
    position = frame.position - joint_position
    return Shape(joint, position, frame.rotation, half_size, np.zeros(3), points)


def _half_size_and_radii(kind: str, size: Floats) -> tuple[Floats, Floats]:
    """A primitive of MuJoCo's `size` as a box that is swept by an ellipsoid."""
    if kind == "box":
        return size, np.zeros(3)
    if kind == "ellipsoid":
        return np.zeros(3), size
    radius, half_length = size[0], 0.0 if kind == "sphere" else size[1]
    cap = 0.0 if kind == "cylinder" else radius
    return np.array([0.0, 0.0, half_length]), np.array([radius, radius, cap])


def _in_principal_axes(points: Floats) -> tuple[Transform, Floats]:
    """The frame of the points' (V, 3) box along their principal axes, and the points in it."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes[:, 2] = cross(axes[:, 0], axes[:, 1])  # a rotation, not a reflection
    local = points @ axes
    middle = (local.min(axis=0) + local.max(axis=0)) / 2
    return Transform(axes @ middle, quat.from_matrix(axes)), local - middle


def _tips(
    nodes: Sequence[_Node],
    shapes: Sequence[Shape],
    bodies: Sequence[Body],
    frames: Sequence[Transform],
) -> list[_Node]:
    """A fixed joint at the far end of each last link, so that a hand or a foot has a bone."""
    parents = {node.parent for node in nodes}
    tips = []
    for joint, node in enumerate(nodes):
        if node.hinge is None or joint in parents:
            continue
        if own_shapes := [shape for shape in shapes if shape.joint == joint]:
            offset = _far_end(own_shapes)
        else:
            centre = frames[node.body].apply(bodies[node.body].centre_of_mass)
            offset = (centre[FROM_MUJOCO] - node.position) * 2.0
        if length(offset) >= _SHORTEST_TIP:
            tips.append(_Node(f"{node.name}_tip", joint, node.position + offset))
    return tips


def _far_end(shapes: Sequence[Shape]) -> Floats:
    """The offset (3,) from a joint towards the middle of its shapes' box, to its far side."""
    low, high = -_extents(shapes, -np.eye(3)), _extents(shapes, np.eye(3))
    middle = (low + high) / 2
    if length(middle) < _CENTRED:
        return np.zeros(3)
    direction = unit(middle)
    return np.clip(direction * _extents(shapes, direction[None]), low, high)


def _extents(shapes: Iterable[Shape], directions: Floats) -> Floats:
    """How far (M,) shapes reach from their joint along unit directions (M, 3)."""
    extents = []
    for shape in shapes:
        local = quat.rotate(quat.inv(shape.rotation), directions)
        if shape.points is None:
            from_middle = np.abs(local) @ shape.half_size + length(local * shape.radii)
        else:
            from_middle = (local @ shape.points.T).max(axis=1)
        extents.append(directions @ shape.position + from_middle)
    return np.max(extents, axis=0)


def _notes(description: Description, hinges: Sequence[Hinge]) -> tuple[Note, ...]:
    """Warnings of what the model has and the robot lacks."""
    notes = list(description.notes)
    if sliding := [hinge.name for hinge in hinges if not hinge.axis.any()]:
        text = f"sliding joints are held still, as only hinges are solved: {listed(sliding)}"
        notes.append(warning("sliding_joints_held", text))
    if coupled := list(dict.fromkeys(description.coupled_joints)):
        text = f"joints that the model couples are moved independently: {listed(coupled)}"
        notes.append(warning("joint_coupling_ignored", text))
    if unread := list(dict.fromkeys(description.unread_meshes)):
        text = (
            "collision meshes that are missing, outside the model's folders, or neither STL nor "
            f"OBJ are left out, so their links may pass through others: {listed(unread)}"
        )
        notes.append(warning("collision_meshes_left_out", text, figures={"meshes": len(unread)}))
    return tuple(notes)
