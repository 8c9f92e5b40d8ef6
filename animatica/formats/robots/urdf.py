"""Reads URDF, the robot format of ROS, with links and joints ordered as MuJoCo has them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import euler
from ...motion.arrays import Floats
from ...words import listed
from .description import NO_LIMITS, Body, Description, Geom, Joint, Transform
from .elements import Element, first_file_within, model_folder, model_tree, portable
from .meshes import outline, read_vertices

_MOVING = ("revolute", "continuous", "prismatic")
_UNSUPPORTED = ("floating", "planar", "spherical")
_GEOMETRIES = ("box", "sphere", "cylinder", "capsule", "mesh")


def describe_urdf(robot: Element, path: Path) -> Description:
    """The robot that the <robot> element of the file at `path` describes."""
    compiler = robot.first("mujoco", "compiler")
    fuses = compiler.flag("fusestatic", True)
    meshes = _Meshes(path, portable(compiler.get("meshdir", compiler.get("assetdir"))))
    bodies: list[Body] = []
    for link, joint, parent in _depth_first(robot):
        joints = _moving_joints(joint) if joint and bodies else []
        geoms = [_geom(collision, meshes) for collision in link.all("collision")]
        body = Body(
            link.get("name"),
            parent,
            _origin(joint) if joint else Transform(),
            joints,
            [geom for geom in geoms if geom],
            link.first("inertial", "origin").numbers("xyz", 3, "0 0 0"),
            is_fused=fuses and parent >= 0 and not joints,
        )
        bodies.append(body)
    return Description(
        robot.get("name") or path.stem,
        bodies,
        filters_parents=robot.first("mujoco", "option", "flag").get("filterparent") != "disable",
        coupled_joints=[
            joint.get("name")
            for joint in robot.all("joint")
            if joint.all("mimic") and joint.get("type") in _MOVING
        ],
        unread_meshes=meshes.unread,
    )


def _depth_first(robot: Element) -> list[tuple[Element, Element | None, int]]:
    """Each link with the joint above it and its parent's index. Siblings are in joint order."""
    links = _links_by_name(robot)
    above = _joints_by_child(robot, links)
    children = defaultdict(list)
    for child, joint in above.items():
        children[joint.first("parent").get("link")].append(child)
    root = _root(links, above)
    on_world = [above[child].get("type") for child in children[root]]
    if root == "world" and on_world in (["floating"], ["fixed"]):
        del links[root]
        root = children[root][0]
    ordered: list[tuple[Element, Element | None, int]] = []
    waiting = [(root, -1)]
    while waiting:
        name, parent = waiting.pop()
        waiting += [(child, len(ordered)) for child in reversed(children[name])]
        ordered.append((links.pop(name), above.get(name), parent))
    if links:
        raise _closed_chain(f"the joints of {listed(links)} form a loop")
    return ordered


def _links_by_name(robot: Element) -> dict[str, Element]:
    links: dict[str, Element] = {}
    for link in robot.all("link"):
        if links.setdefault(link.required("name"), link) is not link:
            raise link.error("has the name of an earlier link")
    if not links:
        raise AnimaticaError("the model has no <link>")
    check_size(1, len(links))
    return links


def _joints_by_child(robot: Element, links: Mapping[str, Element]) -> dict[str, Element]:
    """The joint above each link that has one, by the link's name, in the file's order."""
    above: dict[str, Element] = {}
    for joint in robot.all("joint"):
        for end in ("parent", "child"):
            if (name := joint.first(end).required("link")) not in links:
                raise joint.error(f"has the {end} {name!r}, but there is no such link")
        child = joint.first("child").get("link")
        if above.setdefault(child, joint) is not joint:
            raise _closed_chain(f"the link {child!r} has two parents")
    return above


def _root(links: Mapping[str, Element], above: Mapping[str, Element]) -> str:
    roots = [name for name in links if name not in above]
    if not roots:
        raise _closed_chain("every link has a parent")
    if len(roots) > 1:
        raise AnimaticaError(f"a robot has one root, but no joint leads to {listed(roots)}")
    return roots[0]


def _closed_chain(cause: str) -> AnimaticaError:
    return AnimaticaError(
        f"{cause}, and a closed chain cannot be solved; use a model that is a tree"
    )


def _origin(element: Element) -> Transform:
    """The frame that an element's <origin> gives. Roll, pitch and yaw are about fixed axes."""
    origin = element.first("origin")
    yaw_pitch_roll = origin.numbers("rpy", 3, "0 0 0")[::-1]
    return Transform(origin.numbers("xyz", 3, "0 0 0"), euler.to_quat(yaw_pitch_roll, "ZYX"))


def _moving_joints(joint: Element) -> list[Joint]:
    """The one joint that a <joint> within the robot stands for, or none if it is fixed."""
    kind = joint.choice("type", (*_MOVING, "fixed", *_UNSUPPORTED))
    if kind in _UNSUPPORTED:
        raise joint.error(f"is a {kind} joint, which cannot be solved; use revolute joints")
    if kind == "fixed":
        return []
    axis, limit = joint.first("axis"), joint.first("limit")
    direction = axis.normalized("xyz", axis.numbers("xyz", 3, "1 0 0"))
    limits = NO_LIMITS if kind == "continuous" else _limits(limit)
    speed = limit.number("velocity", "0", largest=math.inf)
    max_speed = speed if speed > 0 else math.inf
    return [
        Joint(joint.get("name"), kind == "prismatic", np.zeros(3), direction, limits, max_speed)
    ]


def _limits(limit: Element) -> tuple[float, float]:
    """A joint's range. As in MuJoCo, it has none unless both ends are given and in order."""
    low = limit.number("lower", "-inf", largest=math.inf)
    high = limit.number("upper", "inf", largest=math.inf)
    return (low, high) if -math.inf < low < high < math.inf else NO_LIMITS


class _Meshes:
    """Finds and reads a model's collision meshes, each once. `unread` names those it could not."""

    def __init__(self, model: Path, meshdir: str) -> None:
        self._model, self._meshdir = model, meshdir
        self._outlines: dict[tuple[str, bytes], Floats | None] = {}
        self.unread: list[str] = []

    def points(self, mesh: Element) -> Floats | None:
        """The outermost points (V, 3) of a <mesh>, scaled, or None if it is left out."""
        filename, scale = mesh.required("filename"), mesh.numbers("scale", 3, "1 1 1")
        key = filename, scale.tobytes()
        if key not in self._outlines:
            vertices = read_vertices(self._find(portable(filename)))
            self._outlines[key] = None if vertices is None else outline(vertices * scale)
            if vertices is None:
                self.unread.append(filename)
        return self._outlines[key]

    def _find(self, filename: str) -> Path | None:
        """The file that a path or a URL means, tried in the usual places of the model's tree."""
        folder, tree = model_folder(self._model), model_tree(self._model)
        relative = filename.removeprefix("file://")
        starts: Sequence[Path] = [folder / self._meshdir, folder, tree]
        if filename.startswith("package://"):
            package, _, relative = filename.removeprefix("package://").partition("/")
            named = [each for each in (folder, *folder.parents[:-1]) if each.name == package][:1]
            starts = [*named, tree / package, folder / package, *starts]
            tree = min([tree, *named], key=lambda each: len(each.parts))
        by_name_alone = [folder / self._meshdir, folder / "meshes", folder.parent / "meshes"]
        candidates = [start / relative for start in starts]
        candidates += [start / PurePosixPath(relative).name for start in by_name_alone]
        return first_file_within(tree, candidates)


def _geom(collision: Element, meshes: _Meshes) -> Geom | None:
    """The shape of a <collision>, or None if it is a mesh that cannot be read."""
    shapes = [each for each in collision.first("geometry").children if each.tag in _GEOMETRIES]
    if not shapes:
        raise collision.error(f"needs a <geometry> with one of {', '.join(_GEOMETRIES)}")
    shape = shapes[0]
    if shape.tag == "mesh":
        points = meshes.points(shape)
        return None if points is None else Geom("mesh", _origin(collision), points=points)
    if shape.tag == "box":
        size = shape.numbers("size", 3) / 2
    elif shape.tag == "sphere":
        size = shape.numbers("radius", 1)
    else:
        size = np.array([shape.number("radius"), shape.number("length") / 2])
    if size.min() < 0:
        raise shape.error("has a negative size")
    return Geom(shape.tag, _origin(collision), size)
