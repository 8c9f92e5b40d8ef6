"""What applies throughout an MJCF file: its includes, compiler settings and default classes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files import real_path
from ...motion import quat
from ...motion.arrays import Floats, Z, across, cross
from .description import Transform
from .elements import (
    Element,
    check_depth,
    first_file_within,
    model_folder,
    model_tree,
    portable,
    read_xml,
)

MAIN_CLASS = "main"

_ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")
_WITH_DEFAULTS = ("joint", "geom", "mesh", "equality")

_Defaults = dict[str, dict[str, str]]  # one class: for each tag, its attributes


class Document:
    """An MJCF file's <mujoco> element as `root`, with every <include> replaced by its content."""

    def __init__(self, root: Element, path: Path) -> None:
        self.root, self.path = root, path
        root.children = self._with_includes(root, {real_path(path)}, depth=1)
        self.compiler = _merged_compiler(root)
        in_degrees = self.compiler.choice("angle", ("degree", "radian"), "degree") == "degree"
        self.radians_per_unit = np.pi / 180 if in_degrees else 1.0
        self._euler_axes = self.compiler.get("eulerseq", "xyz")
        if len(self._euler_axes) != 3 or set(self._euler_axes) - set("xyzXYZ"):
            raise self.compiler.error("needs an eulerseq of three of x, y, z, X, Y and Z")
        self.compiler.choice("coordinate", ("local",), "local")  # MuJoCo has dropped "global"
        self._classes: dict[str, _Defaults] = {MAIN_CLASS: {tag: {} for tag in _WITH_DEFAULTS}}
        for default in root.all("default"):
            self._add_class(default, self._classes[MAIN_CLASS])
            # Older versions of MuJoCo let the main class have another name.
            self._classes.setdefault(default.get("class", MAIN_CLASS), self._classes[MAIN_CLASS])

    def class_of(self, element: Element, attribute: str, inherited: str) -> str:
        """The default class that an element names in this attribute, or else the inherited one."""
        name = element.get(attribute) or inherited
        if name not in self._classes:
            raise element.error(f"has {attribute}={name!r}, but there is no such default class")
        return name

    def with_defaults(
        self, element: Element, childclass: str = MAIN_CLASS, tag: str | None = None
    ) -> Element:
        """The element with the attributes that its class has for its tag, or for `tag`."""
        defaults = self._classes[self.class_of(element, "class", childclass)][tag or element.tag]
        return replace(element, attributes=_overridden(defaults, element))

    def transform(self, element: Element) -> Transform:
        """The frame that an element's `pos` and orientation give."""
        return Transform(element.numbers("pos", 3, "0 0 0"), self._orientation(element))

    def _orientation(self, element: Element) -> Floats:
        kind = _orientation_kind(element)
        if kind == "axisangle":
            values = element.numbers(kind, 4)
            axis = element.normalized(kind, values[:3])
            return quat.about(axis, values[3] * self.radians_per_unit)
        if kind == "euler":
            return _from_euler(element.numbers(kind, 3) * self.radians_per_unit, self._euler_axes)
        if kind == "xyaxes":
            x, y = element.numbers(kind, 6).reshape(2, 3)
            x = element.normalized(kind, x)
            y = element.normalized(kind, across(y, x))
            return quat.from_matrix(np.column_stack([x, y, cross(x, y)]))
        if kind == "zaxis":
            return z_onto(element.normalized(kind, element.numbers(kind, 3)))
        return quaternion(element, "quat")

    def _with_includes(self, parent: Element, included: set[Path], depth: int) -> list[Element]:
        """An element's children, with includes expanded at any depth. `included` is added to."""
        check_depth(parent, depth)
        children = []
        for child in parent.children:
            if child.tag == "include":
                content = read_xml(self._included_file(child, included), is_included=True)
                children += self._with_includes(content, included, depth + 1)
            else:
                child.children = self._with_includes(child, included, depth + 1)
                children.append(child)
        return children

    def _included_file(self, include: Element, included: set[Path]) -> Path:
        name, tree = portable(include.required("file")), model_tree(self.path)
        path = first_file_within(tree, [folder / name for folder in self.folders_for(include)])
        if path is None:
            raise include.error(f"names {name!r}, but there is no such file within {tree}")
        if path in included:
            raise include.error(f"names {name!r} again, but a file may be included only once")
        included.add(path)
        return path

    def folders_for(self, element: Element) -> list[Path]:
        """Where an element's relative paths may start: at the main file, or else at its own."""
        return [model_folder(file) for file in (self.path, element.included_from) if file]

    def _add_class(self, default: Element, attributes: _Defaults) -> None:
        """Apply a <default> to its class's attributes, and add the classes that it encloses."""
        for child in default.children:
            if child.tag in attributes:
                attributes[child.tag] = _overridden(attributes[child.tag], child)
        for nested in default.all("default"):
            name = nested.required("class")
            if name in self._classes:
                raise nested.error(f"defines the class {name!r} a second time")
            self._classes[name] = dict(attributes)
            self._add_class(nested, self._classes[name])


def quaternion(element: Element, attribute: str) -> Floats:
    """The unit quaternion (4,), as x, y, z, w, of an attribute that has w first."""
    return np.roll(element.normalized(attribute, element.numbers(attribute, 4, "1 0 0 0")), -1)


def z_onto(direction: Floats) -> Floats:
    """The shortest rotation (4,) from Z to a unit direction. To -Z, MuJoCo's is about X."""
    axis = cross(Z, direction)
    sine = np.hypot(axis[0], axis[1])
    return quat.about(axis / sine if sine > 1e-10 else [1, 0, 0], np.arctan2(sine, direction[2]))


def _from_euler(angles: Floats, axes: str) -> Floats:
    """Three turns in order: about the moving axes for x, y and z, and the fixed for X, Y and Z."""
    rotation = quat.identity()
    for letter, angle in zip(axes, angles, strict=True):
        turn = quat.about(np.eye(3)["xyz".index(letter.lower())], angle)
        rotation = quat.mul(rotation, turn) if letter.islower() else quat.mul(turn, rotation)
    return rotation


def _orientation_kind(element: Element) -> str | None:
    """The attribute that gives an element's orientation, if any does."""
    kinds = [kind for kind in _ORIENTATIONS if kind in element.attributes]
    if len(kinds) > 1:
        raise element.error(f"has two orientations, {kinds[0]} and {kinds[1]}")
    return kinds[0] if kinds else None


def _overridden(defaults: Mapping[str, str], element: Element) -> dict[str, str]:
    """An element's attributes over its defaults.

    A short `size` replaces only the first numbers, and any kind of orientation replaces any other.
    """
    replaced = _ORIENTATIONS if _orientation_kind(element) else ()
    kept = {name: value for name, value in defaults.items() if name not in replaced}
    attributes = kept | element.attributes
    if size := element.get("size").split():
        attributes["size"] = " ".join(size + defaults.get("size", "").split()[len(size) :])
    return attributes


def _merged_compiler(root: Element) -> Element:
    """All <compiler> sections as one, later over earlier, with `assetdir` taken as `meshdir`."""
    attributes: dict[str, str] = {}
    for compiler in root.all("compiler"):
        if "assetdir" in compiler.attributes:
            attributes["meshdir"] = compiler.get("assetdir")
        attributes |= compiler.attributes
    return replace(root.first("compiler"), attributes=attributes)
