"""MJCF's <contact> and <equality> sections, which relate the parts of a model by their names."""

from collections.abc import Collection, Mapping

from .elements import Element
from .mjcf_document import Document

Names = Mapping[str, Collection[str]]  # of the robot's own parts, by tag: "body", "joint", "site"


def contacts(root: Element, tag: str, part: str) -> list[tuple[str, str]]:
    """The names of the two geoms of each <pair>, or of the two bodies of each <exclude>."""
    in_world = (each for world in root.all("worldbody") for each in world.descendants())
    known = {"world", *(each.get("name") for each in in_world if each.tag == part)}
    pairs = []
    for contact in root.all("contact", tag):
        pairs.append((contact.required(f"{part}1"), contact.required(f"{part}2")))
        for name in pairs[-1]:
            if name not in known:
                raise contact.error(f"names {name!r}, but there is no such {part}")
    return pairs


def refuse_closed_chains(document: Document, names: Names) -> None:
    """Refuse a constraint that joins two of the robot's bodies. One to the world is ignored."""
    for equality in _active_equalities(document, "connect") + _active_equalities(document, "weld"):
        for part in ("body", "site"):
            first, second = equality.get(f"{part}1"), equality.get(f"{part}2")
            if first in names[part] and second in names[part]:
                raise equality.error(
                    f"joins {first!r} to {second!r}, and a closed chain cannot be solved; "
                    "use a model that is a tree"
                )


def coupled_joints(document: Document, names: Names) -> list[str]:
    """The robot's joints that an equality ties. A tendon through sites stands for its joints."""
    joints, tendons = _tied(document, "joint"), set(_tied(document, "tendon"))
    coupled = [name for name in joints if name in names["joint"]]
    for tendon in document.root.all("tendon", "fixed"):
        if tendon.get("name") in tendons:
            spanned = (joint.get("joint") for joint in tendon.all("joint"))
            coupled += [name for name in spanned if name in names["joint"]]
    for tendon in document.root.all("tendon", "spatial"):
        is_on_robot = any(site.get("site") in names["site"] for site in tendon.all("site"))
        if tendon.get("name") in tendons and is_on_robot:
            coupled.append(tendon.get("name"))
    return coupled


def _tied(document: Document, tag: str) -> list[str]:
    """The names of the joints, or of the tendons, that active equalities tie."""
    ends = (each.get(tag + end) for each in _active_equalities(document, tag) for end in "12")
    return [name for name in ends if name]


def _active_equalities(document: Document, tag: str) -> list[Element]:
    equalities = document.root.all("equality", tag)
    equalities = [document.with_defaults(each, tag="equality") for each in equalities]
    return [each for each in equalities if each.flag("active", True)]
