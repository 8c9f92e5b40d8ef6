"""MJCF's geoms: the primitives and meshes that a body collides with."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats, length
from ...notes import Note, warning
from ...words import listed
from .description import SIZE_COUNTS, Geom, Transform
from .elements import Element, first_file_within, model_tree, portable
from .meshes import outline, read_vertices
from .mjcf_document import Document, quaternion, z_onto

_NOT_CONVEX_SOLIDS = ("plane", "hfield", "sdf")
_KINDS = (*SIZE_COUNTS, "mesh", *_NOT_CONVEX_SOLIDS)
_MASK_BITS = 0xFFFFFFFF
_DEFAULT_DENSITY = "1000"


class GeomReader:
    """Reads <geom> elements that have their defaults, and keeps track of what it leaves out.

    `paired` names the geoms that collide because of a <pair>, whatever their contact masks.
    """

    def __init__(self, document: Document, paired: Collection[str]) -> None:
        self._document, self._paired = document, paired
        self._assets = {_mesh_name(mesh): mesh for mesh in document.root.all("asset", "mesh")}
        self._outlines: dict[str, Floats | None] = {}
        self._unsupported: list[str] = []
        self._fitted: list[str] = []
        self.unread_meshes: list[str] = []

    def collision_geom(self, geom: Element, frame: Transform) -> Geom | None:
        """The geom, placed by `frame` in its body. None if it is only visual, or is left out."""
        name, kind = geom.get("name"), geom.choice("type", _KINDS, "sphere")
        contype, conaffinity = _mask(geom, "contype"), _mask(geom, "conaffinity")
        if not (contype or conaffinity or name in self._paired):
            return None
        if kind in _NOT_CONVEX_SOLIDS:
            self._unsupported.append(name or kind)
            return None
        if kind != "mesh" and not geom.get("mesh"):
            transform, size = self._primitive(geom, kind)
            return Geom(kind, frame @ transform, size, None, name, contype, conaffinity)
        if (points := self._mesh_points(geom)) is None:
            return None
        if kind != "mesh":
            self._fitted.append(name or geom.get("mesh"))
        transform = frame @ self._document.transform(geom)
        return Geom("mesh", transform, np.zeros(3), points, name, contype, conaffinity)

    def centre_of_mass(self, geoms: Iterable[tuple[Element, Transform]]) -> Floats:
        """The centre of mass (3,) of a body's primitives, visual ones too. 0 if it has none."""
        moment, total = np.zeros(3), 0.0
        for geom, frame in geoms:
            kind = geom.get("type", "sphere")
            if kind in SIZE_COUNTS and not geom.get("mesh"):
                transform, size = self._primitive(geom, kind)
                mass = _mass(geom, kind, size)
                moment, total = moment + mass * frame.apply(transform.position), total + mass
        return moment / total if total > 0 else np.zeros(3)

    def notes(self) -> list[Note]:
        """Warnings of the geoms so far that are left out or replaced, unread meshes apart."""
        notes = []
        if self._unsupported:
            text = "planes, height fields and SDFs are left out of the collision shapes: "
            notes.append(warning("collision_shapes_left_out", text + listed(self._unsupported)))
        if self._fitted:
            text = "primitives that MuJoCo fits to a mesh collide as the mesh itself: "
            notes.append(warning("fitted_shapes_replaced", text + listed(self._fitted)))
        return notes

    def _primitive(self, geom: Element, kind: str) -> tuple[Transform, Floats]:
        """A primitive's frame and MuJoCo's `size` for it, which `fromto` may partly give."""
        size, count = geom.numbers("size", None), SIZE_COUNTS[kind]
        if not geom.get("fromto"):
            transform = self._document.transform(geom)
        elif kind == "sphere":
            raise geom.error("has fromto, which a sphere cannot have")
        else:
            start, end = geom.numbers("fromto", 6).reshape(2, 3)
            transform = Transform((start + end) / 2, z_onto(geom.normalized("fromto", start - end)))
            size = np.append(np.full(count - 1, size[0]), length(end - start) / 2)
        if not count <= len(size) <= 3 or size[:count].min() <= 0:
            numbers = "a positive number" if count == 1 else f"{count} positive numbers"
            raise geom.error(f"has size={geom.get('size')[:60]!r}, but a {kind} needs {numbers}")
        return transform, size[:count]

    def _mesh_points(self, geom: Element) -> Floats | None:
        """The outermost points (V, 3) of a geom's mesh, or None if it cannot be read."""
        name = geom.required("mesh")
        if name not in self._assets:
            raise geom.error(f"has mesh={name!r}, but there is no such <mesh> asset")
        if name not in self._outlines:
            self._outlines[name] = self._read_mesh(self._document.with_defaults(self._assets[name]))
        return self._outlines[name]

    def _read_mesh(self, mesh: Element) -> Floats | None:
        vertices = _inline_vertices(mesh) if mesh.get("vertex") else self._file_vertices(mesh)
        if vertices is None:
            self.unread_meshes.append(mesh.get("file") or mesh.get("name"))
            return None
        vertices = vertices - mesh.numbers("refpos", 3, "0 0 0")
        vertices = quat.rotate(quat.inv(quaternion(mesh, "refquat")), vertices)
        return outline(vertices * mesh.numbers("scale", 3, "1 1 1"))

    def _file_vertices(self, mesh: Element) -> Floats | None:
        document, file = self._document, portable(mesh.get("file"))
        if document.compiler.flag("strippath", False):
            file = PurePosixPath(file).name
        meshdir, folders = portable(document.compiler.get("meshdir")), document.folders_for(mesh)
        candidates = [folder / meshdir / file for folder in folders]
        candidates += [folder / file for folder in folders[1:]]
        return read_vertices(first_file_within(model_tree(document.path), candidates))


def _mesh_name(mesh: Element) -> str:
    """A mesh's name, which by default is its file's without the folder and the extension."""
    return mesh.get("name") or PurePosixPath(portable(mesh.get("file"))).stem


def _inline_vertices(mesh: Element) -> Floats:
    values = mesh.numbers("vertex", None)
    if len(values) % 3:
        raise mesh.error(f"has {len(values)} numbers in vertex, which is not three for each")
    return values.reshape(-1, 3)


def _mask(geom: Element, attribute: str) -> int:
    """A contact mask as 32 bits. -1 has them all."""
    return int(geom.number(attribute, "1", largest=_MASK_BITS)) & _MASK_BITS


def _mass(geom: Element, kind: str, size: Floats) -> float:
    """A primitive's mass in kilograms, as given or from its density."""
    if geom.get("mass"):
        return geom.number("mass")
    ball = 4 / 3 * np.pi * (size.prod() if kind == "ellipsoid" else size[0] ** 3)
    rod = 2 * np.pi * size[0] ** 2 * size[-1]
    volumes = {"box": 8 * size.prod(), "cylinder": rod, "capsule": rod + ball}
    return float(volumes.get(kind, ball)) * geom.number("density", _DEFAULT_DENSITY, np.inf)
