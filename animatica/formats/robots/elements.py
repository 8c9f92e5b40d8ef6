"""The XML of a robot's model, with errors that name the line, and the files that it refers to.

A model is data from anywhere, so entities are refused, and a file that it names is opened only if
it lies in the model's own tree.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np

from ...errors import AnimaticaError
from ...files import decode, prefix_errors, read_bytes, real_path
from ...motion.arrays import Floats, length

_MAX_DEPTH = 256  # of nested elements, which keeps the readers within Python's recursion limit
_MAX_ELEMENTS = 200_000  # in one file
_MAX_VALUE = 1e6  # in metres or degrees: a chain of such offsets is still a valid skeleton
_SHORTEST_DIRECTION = 1e-10
_UNEXPANDED_XACRO = "is xacro; expand the file first, with `xacro robot.xacro > robot.urdf`"

# MuJoCo allows "--" in a comment and text before the XML declaration, so real models have both.
_COMMENT_OR_DECLARATION = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml.*?(?:\?>|\Z)", re.DOTALL)


@dataclass(eq=False)
class Element:
    """An XML element. `included_from` is its file, if that is not the model's main file."""

    tag: str
    attributes: dict[str, str]
    line: int
    included_from: Path | None = None
    children: list[Element] = field(default_factory=list)

    def error(self, problem: str) -> AnimaticaError:
        """An error that starts by saying which element this is: "line 7: <body> 'arm' ..."."""
        file = f" of {self.included_from.name}" if self.included_from else ""
        name = f" {self.get('name')[:80]!r}" if self.get("name") else ""
        return AnimaticaError(f"line {self.line}{file}: <{self.tag}>{name} {problem}")

    def all(self, *tags: str) -> list[Element]:
        """The elements at this path of tags below it: `all("asset", "mesh")`."""
        found = [self]
        for tag in tags:
            found = [child for each in found for child in each.children if child.tag == tag]
        return found

    def first(self, *tags: str) -> Element:
        """The first element at this path of tags, or an empty one if there is none."""
        return next(iter(self.all(*tags)), Element(tags[-1], {}, self.line, self.included_from))

    def descendants(self) -> Iterator[Element]:
        """Every element below it, in the file's order."""
        waiting = self.children[::-1]
        while waiting:
            yield (element := waiting.pop())
            waiting += element.children[::-1]

    def get(self, attribute: str, default: str = "") -> str:
        return self.attributes.get(attribute, default)

    def required(self, attribute: str) -> str:
        if not self.get(attribute).strip():
            raise self.error(f"has no {attribute}")
        return self.get(attribute)

    def choice(self, attribute: str, choices: Collection[str], default: str = "") -> str:
        """An attribute that must be one of these keywords. With no `default` it is required."""
        value = self.get(attribute, default) if default else self.required(attribute)
        if value not in choices:
            raise self._bad_value(attribute, f"one of {', '.join(choices)}")
        return value

    def flag(self, attribute: str, default: bool) -> bool:
        return self.choice(attribute, ("true", "false"), str(default).lower()) == "true"

    def numbers(
        self, attribute: str, count: int | None, default: str = "", largest: float = _MAX_VALUE
    ) -> Floats:
        """An attribute's `count` numbers, or all if None. With no `default` it is required."""
        text = self.get(attribute).strip() or default or self.required(attribute)
        if "${" in text or "$(" in text:
            raise self.error(f"has {attribute}={text[:60]!r}, which {_UNEXPANDED_XACRO}")
        wanted = "a number" if count == 1 else f"{count or 'only'} numbers"
        try:
            values = np.array(text.split(), dtype=float)
        except ValueError:
            raise self._bad_value(attribute, wanted) from None
        if count not in (None, len(values)) or np.isnan(values).any():
            raise self._bad_value(attribute, wanted)
        if np.abs(values).max() > largest:
            raise self._bad_value(attribute, f"within ±{largest:,.0f}")
        return values

    def number(self, attribute: str, default: str = "", largest: float = _MAX_VALUE) -> float:
        return float(self.numbers(attribute, 1, default, largest)[0])

    def normalized(self, attribute: str, vector: Floats) -> Floats:
        """An axis or a quaternion from this attribute at length 1. A zero one is refused."""
        if length(vector) < _SHORTEST_DIRECTION:
            raise self.error(f"has {attribute}={self.get(attribute)[:60]!r}, with no direction")
        return vector / length(vector)

    def _bad_value(self, attribute: str, wanted: str) -> AnimaticaError:
        return self.error(f"has {attribute}={self.get(attribute)[:60]!r}, which must be {wanted}")


def read_xml(path: Path, is_included: bool = False) -> Element:
    """A file's root element. Text between the tags is dropped, as neither format uses any."""
    text = decode(read_bytes(path))
    text = _COMMENT_OR_DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text)
    with prefix_errors(path):
        try:
            return _TreeBuilder(path if is_included else None).parse(text)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            raise AnimaticaError(f"line {error.lineno} is not valid XML: {problem}") from None


class _TreeBuilder:
    """Builds the elements of one file as expat reports them."""

    def __init__(self, included_from: Path | None) -> None:
        self._included_from = included_from
        self._open = [Element("document", {}, 0)]
        self._count = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = lambda tag: self._open.pop()
        self._parser.EntityDeclHandler = self._refuse_entity

    def parse(self, text: str) -> Element:
        self._parser.Parse(text, True)
        return self._open[0].children[0]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, self._parser.CurrentLineNumber, self._included_from)
        self._count += 1
        if self._count > _MAX_ELEMENTS:
            raise AnimaticaError(f"it is over the limit of {_MAX_ELEMENTS:,} XML elements")
        check_depth(element, len(self._open))
        if tag.startswith("xacro:"):
            raise element.error(_UNEXPANDED_XACRO)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise AnimaticaError(f"it declares the XML entity {name!r}; write its value in its place")


def check_depth(element: Element, depth: int) -> None:
    """Refuse an element that is nested this deep, if that is over the limit."""
    if depth > _MAX_DEPTH:
        raise element.error(f"is nested over the limit of {_MAX_DEPTH} elements deep")


def model_folder(model: Path) -> Path:
    """The folder that a model's relative paths start from."""
    return real_path(model.parent)


def model_tree(model: Path) -> Path:
    """The folder that a model's files must be in. Packages keep `urdf/` beside `meshes/`."""
    return model_folder(model).parent


def first_file_within(tree: Path, candidates: Iterable[Path]) -> Path | None:
    """The real path of the first candidate that is a file within `tree`, links followed."""
    for candidate in candidates:
        path = real_path(candidate)
        if path.is_relative_to(tree) and os.path.isfile(path):
            return path
    return None


def portable(path: str) -> str:
    """A path from a model's file with forward slashes, as one written on Windows may lack."""
    return path.replace("\\", "/")
