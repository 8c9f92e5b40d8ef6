"""Reads MJCF, MuJoCo's model format: the tree of bodies, their joints and what may collide."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import quat
from ...notes import Note, warning
from ...words import listed
from .description import NO_LIMITS, Body, Description, Joint, Transform
from .elements import Element
from .mjcf_constraints import contacts, coupled_joints, refuse_closed_chains
from .mjcf_document import MAIN_CLASS, Document
from .mjcf_geoms import GeomReader

_GENERATORS = ("replicate", "attach", "composite", "flexcomp")
_JOINT_KINDS = ("hinge", "slide", "ball", "free")
# The attributes by which other elements name a body, and so keep MuJoCo from fusing it.
_BODY_REFERENCES = ("body", "body1", "body2", "subtree1", "subtree2", "target")

_Placed = tuple[Element, Transform]  # an element, and the <frame>s around it within its body


@dataclass
class _BodyElement:
    """A <body> with its `parent`'s index, and its own parts by tag, with their defaults."""

    element: Element
    frame: Transform
    parent: int
    parts: list[_Placed] = field(default_factory=list)

    def all(self, *tags: str) -> list[_Placed]:
        return [(part, frame) for part, frame in self.parts if part.tag in tags]

    def joint_kinds(self) -> list[str]:
        return [_joint_kind(joint) for joint, _ in self.all("joint", "freejoint")]


def describe_mjcf(root: Element, path: Path) -> Description:
    """The robot in the <mujoco> element of the file at `path`: its body with the most hinges."""
    document = Document(root, path)
    trees = _top_level_trees(document)
    tree = max(trees, key=_hinges_and_bodies)
    check_size(1, len(tree))
    names = {tag: _names(tree, tag) for tag in ("body", "joint", "geom", "site")}
    refuse_closed_chains(document, names)
    pairs = [pair for pair in contacts(root, "pair", "geom") if names["geom"].issuperset(pair)]
    geoms = GeomReader(document, {name for pair in pairs for name in pair})
    fuses, referenced = document.compiler.flag("fusestatic", False), _referenced_bodies(root, tree)
    bodies = [
        _body(document, body, geoms, may_fuse=fuses and body.element.get("name") not in referenced)
        for body in tree
    ]
    flags = [flag.get("filterparent") for flag in root.all("option", "flag")]
    return Description(
        root.get("model") or path.stem,
        bodies,
        contacts(root, "exclude", "body"),
        pairs,
        filters_parents=next(filter(None, reversed(flags)), "enable") != "disable",
        coupled_joints=coupled_joints(document, names),
        unread_meshes=geoms.unread_meshes,
        notes=[*_other_trees_note(trees, tree), *geoms.notes()],
    )


def _top_level_trees(document: Document) -> list[list[_BodyElement]]:
    """For each body directly in the world, that body and all below it, depth first."""
    trees = []
    for world in document.root.all("worldbody"):
        for element, frame, childclass in _contents(document, world, Transform(), MAIN_CLASS):
            if element.tag == "body":
                trees.append([_BodyElement(element, frame, -1)])
                _fill_last_body(document, trees[-1], childclass)
    if not trees:
        raise AnimaticaError("the model has no <body> in a <worldbody>")
    return trees


def _contents(
    document: Document, parent: Element, frame: Transform, childclass: str
) -> Iterator[tuple[Element, Transform, str]]:
    """A body's children, looking through <frame>s, each with its frame and its default class."""
    for attribute in ("class", "childclass"):  # a <frame> may have either
        childclass = document.class_of(parent, attribute, childclass)
    for child in parent.children:
        if child.tag in _GENERATORS:
            raise child.error("is not supported; have MuJoCo save the model, which expands it")
        if child.tag == "frame":
            yield from _contents(document, child, frame @ document.transform(child), childclass)
        else:
            yield child, frame, childclass


def _fill_last_body(document: Document, tree: list[_BodyElement], inherited_class: str) -> None:
    """Give the tree's last body its parts, and add the bodies below it to the tree."""
    index, body = len(tree) - 1, tree[-1]
    for child, frame, childclass in _contents(document, body.element, Transform(), inherited_class):
        if child.tag == "body":
            tree.append(_BodyElement(child, frame, index))
            _fill_last_body(document, tree, childclass)
        elif child.tag in ("joint", "geom"):
            body.parts.append((document.with_defaults(child, childclass), frame))
        else:
            body.parts.append((child, frame))


def _hinges_and_bodies(tree: Sequence[_BodyElement]) -> tuple[int, int]:
    return sum(body.joint_kinds().count("hinge") for body in tree), len(tree)


def _names(tree: Sequence[_BodyElement], tag: str) -> set[str]:
    """The names of a tree's bodies, or of their parts with this tag."""
    if tag == "body":
        return {body.element.get("name") for body in tree} - {""}
    return {part.get("name") for body in tree for part, _ in body.all(tag)} - {""}


def _body(document: Document, body: _BodyElement, reader: GeomReader, may_fuse: bool) -> Body:
    is_root = body.parent < 0
    joints = []
    for joint, frame in body.all("joint", "freejoint"):
        _check_joint(joint, is_root)
        if not is_root:
            joints.append(_joint(document, joint, frame))
    geoms = [reader.collision_geom(geom, frame) for geom, frame in body.all("geom")]
    if inertials := body.all("inertial"):
        inertial, frame = inertials[0]
        centre_of_mass = frame.apply(inertial.numbers("pos", 3, "0 0 0"))
    else:
        centre_of_mass = reader.centre_of_mass(body.all("geom"))
    return Body(
        body.element.get("name"),
        body.parent,
        body.frame @ document.transform(body.element),
        joints,
        [geom for geom in geoms if geom],
        centre_of_mass,
        is_fused=may_fuse and not is_root and not joints,
    )


def _joint_kind(joint: Element) -> str:
    return "free" if joint.tag == "freejoint" else joint.choice("type", _JOINT_KINDS, "hinge")


def _check_joint(joint: Element, is_on_root: bool) -> None:
    """Refuse any joint but a free one on the root, and a hinge or a slide on another body."""
    kind = _joint_kind(joint)
    if is_on_root and kind != "free":
        raise joint.error(
            f"is a {kind} joint on the root body, which must float; give the root one "
            "<freejoint/>, or put it in a new root body"
        )
    if not is_on_root and kind == "free":
        raise joint.error("is a free joint within the robot, where only the root may float")
    if kind == "ball":
        raise joint.error("is a ball joint, which cannot be solved; use three hinges")


def _joint(document: Document, joint: Element, frame: Transform) -> Joint:
    slides = _joint_kind(joint) == "slide"
    scale = 1.0 if slides else document.radians_per_unit
    low, high = _range(document, joint)
    return Joint(
        joint.get("name"),
        slides,
        frame.apply(joint.numbers("pos", 3, "0 0 0")),
        quat.rotate(frame.rotation, joint.normalized("axis", joint.numbers("axis", 3, "0 0 1"))),
        (low * scale, high * scale),
        rest=joint.number("ref", "0") * scale,
    )


def _range(document: Document, joint: Element) -> tuple[float, float]:
    """A joint's limits in the file's units, which are infinite unless it is `limited`."""
    limited = joint.choice("limited", ("true", "false", "auto"), "auto")
    low, high = joint.numbers("range", 2, "0 0", largest=math.inf).tolist()
    if limited == "true" and low >= high:
        raise joint.error("is limited, so it needs a range from a lower to a higher value")
    if limited == "auto" and (low or high) and not document.compiler.flag("autolimits", True):
        raise joint.error("has a range, so with autolimits off it must say whether it is limited")
    return (low, high) if limited != "false" and low < high else NO_LIMITS


def _referenced_bodies(root: Element, tree: Sequence[_BodyElement]) -> Collection[str]:
    """The bodies that `fusestatic` keeps: those that are named elsewhere, or sense a force."""
    names = set()
    for element in root.descendants():
        names |= {element.get(attribute) for attribute in _BODY_REFERENCES}
        for role in ("obj", "ref"):
            if element.get(f"{role}type") in ("body", "xbody"):
                names.add(element.get(f"{role}name"))
    sensors = root.all("sensor", "force") + root.all("sensor", "torque")
    sensing = {sensor.get("site") for sensor in sensors}
    names |= {body.element.get("name") for body in tree if _names([body], "site") & sensing}
    return names - {""}


def _other_trees_note(
    trees: Sequence[Sequence[_BodyElement]], robot: Sequence[_BodyElement]
) -> list[Note]:
    """A warning if the world has other bodies with joints, whose columns our `qpos` lacks."""
    others = [
        tree[0].element.get("name", "unnamed")
        for tree in trees
        if tree is not robot and any(body.joint_kinds() for body in tree)
    ]
    if not others:
        return []
    text = f"the joints of bodies that are not part of the robot are not in qpos: {listed(others)}"
    return [warning("other_bodies_left_out", text)]
