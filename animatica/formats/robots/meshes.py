"""The vertices of collision meshes, from STL and OBJ files. Simulators collide only their hull."""

from pathlib import Path

import numpy as np

from ...body.shape.convex import outermost
from ...errors import AnimaticaError
from ...files import decode, prefix_errors, read_bytes
from ...motion.arrays import Floats

_STL_HEADER_BYTES = 84  # 80 of any text, then the number of triangles
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_MAX_COORDINATE = 1e6  # a kilometre, for a mesh in millimetres
_POINTS_AT_ONCE = 200_000  # `outermost` takes 800 bytes a point


def read_vertices(path: Path | None) -> Floats | None:
    """A mesh's vertices (V, 3), or None if there is no file or it is neither STL nor OBJ."""
    if path is None or path.suffix.lower() not in (".stl", ".obj"):
        return None
    data = read_bytes(path)
    with prefix_errors(path):
        is_stl = path.suffix.lower() == ".stl"
        vertices = _stl_vertices(data) if is_stl else _listed_vertices(decode(data), "v")
        if not len(vertices):
            raise AnimaticaError("the mesh has no vertices")
        if not np.abs(vertices).max() <= _MAX_COORDINATE:
            raise AnimaticaError(f"a vertex is not a number within ±{_MAX_COORDINATE:,.0f}")
    return vertices.astype(float)


def outline(vertices: Floats) -> Floats:
    """The `outermost` of any number of vertices (V, 3), found in a bounded amount of memory."""
    if len(vertices) > _POINTS_AT_ONCE:
        starts = range(0, len(vertices), _POINTS_AT_ONCE)
        vertices = np.vstack([outermost(vertices[at : at + _POINTS_AT_ONCE]) for at in starts])
    return outermost(vertices)


def _stl_vertices(data: bytes) -> Floats:
    """The corners of an STL's triangles. Many binary files start with "solid", as text ones do."""
    triangles = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if len(data) >= _STL_HEADER_BYTES + triangles * _STL_TRIANGLE.itemsize:
        records = np.frombuffer(data, _STL_TRIANGLE, triangles, _STL_HEADER_BYTES)
        return np.array(records["corners"], np.float32).reshape(-1, 3)
    text = decode(data).lower()
    if "endsolid" not in text:
        raise AnimaticaError("it is cut short, or is not an STL file")
    return _listed_vertices(text, "vertex")


def _listed_vertices(text: str, keyword: str) -> Floats:
    """The points (V, 3) on the lines that start with a keyword. OBJ may put a colour after them."""
    rows = (words[1:4] for words in map(str.split, text.splitlines()) if words[:1] == [keyword])
    try:
        return np.array([(float(x), float(y), float(z)) for x, y, z in rows])
    except ValueError:
        raise AnimaticaError("a vertex is not three numbers") from None
