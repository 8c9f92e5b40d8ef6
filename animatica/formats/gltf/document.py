"""The container: JSON, buffers and accessors, each checked before it is trusted."""

import base64
import binascii
import struct
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...errors import AnimaticaError
from ...files import read_bytes
from ...limits import MAX_FRAMES
from ...motion.arrays import Floats, checked
from .. import json_fields as js

MAGIC = b"glTF"
JSON_CHUNK, BINARY_CHUNK = 0x4E4F534A, 0x004E4942
FLOAT = 5126
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", FLOAT: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Document:
    """A parsed glTF. Outside buffers are read from `folder` only, and not at all without one."""

    def __init__(self, data: bytes, folder: Path | None = None) -> None:
        text, self._binary = _split(data) if data.startswith(MAGIC) else (data, None)
        self.json = js.record(js.parse(text), "the glTF")
        self._folder = folder
        self._lists: dict[str, list[js.Json]] = {}
        self._buffers: dict[int, bytes] = {}
        self._accessors: dict[tuple[int, int], Floats] = {}

    def all(self, kind: str) -> list[js.Json]:
        if kind not in self._lists:
            self._lists[kind] = js.records(self.json.get(kind, []), kind)
        return self._lists[kind]

    def index(self, kind: str, value: object) -> int:
        return js.whole(value, f"an index into {kind}", below=len(self.all(kind)))

    def extension(self, name: str) -> js.Json:
        extensions = js.record(self.json.get("extensions") or {}, "extensions")
        return js.record(extensions.get(name) or {}, name)

    def accessor(self, value: object, width: int) -> Floats:
        """An accessor's values (N, width), finite, with normalised integers scaled."""
        index = self.index("accessors", value)
        if (index, width) not in self._accessors:
            where = f"accessors[{index}]"
            values = self._read(self.all("accessors")[index], width, where)
            self._accessors[index, width] = checked(values, where, (None, width))
        return self._accessors[index, width]

    def _read(self, accessor: js.Json, width: int, where: str) -> Floats:
        if WIDTHS.get(js.text(accessor.get("type"), f"{where}.type")) != width:
            raise AnimaticaError(f"{where} is a {accessor['type']!r}, not {width} numbers a row")
        count = js.whole(accessor.get("count"), f"{where}.count", below=8 * MAX_FRAMES)
        kind = _component(accessor, where)
        if "bufferView" in accessor:
            values = self._rows(accessor, kind, count, width, where)
        else:
            values = np.zeros((js.whole(count, f"{where}.count", below=MAX_FRAMES), width))
        if "sparse" in accessor:
            sparse = js.record(accessor["sparse"], f"{where}.sparse")
            changes = js.whole(sparse.get("count"), f"{where}.sparse.count", below=count + 1)
            indices = js.record(sparse.get("indices"), f"{where}.sparse.indices")
            rows = self._rows(indices, _component(indices, where), changes, 1, where)[:, 0]
            if not ((rows >= 0) & (rows < count)).all():
                raise AnimaticaError(f"{where}.sparse points outside the accessor")
            source = js.record(sparse.get("values"), f"{where}.sparse.values")
            values[rows.astype(int)] = self._rows(source, kind, changes, width, where)
        if accessor.get("normalized") and kind.kind in "iu":
            values = np.maximum(values / np.iinfo(kind).max, -1.0)
        return values

    def _rows(self, source: js.Json, kind: np.dtype, count: int, width: int, where: str) -> Floats:
        view = self.all("bufferViews")[self.index("bufferViews", source.get("bufferView"))]
        if "EXT_meshopt_compression" in js.record(view.get("extensions", {}), "extensions"):
            raise AnimaticaError(f"{where} is meshopt-compressed; save it without compression")
        data = self._buffer(self.index("buffers", view.get("buffer")))
        base = js.whole(view.get("byteOffset", 0), "byteOffset")
        start = base + js.whole(source.get("byteOffset", 0), "byteOffset")
        row = kind.itemsize * width
        stride = js.whole(view.get("byteStride", 0), "byteStride", below=256) or row
        end = min(base + js.whole(view.get("byteLength"), "byteLength"), len(data))
        if start + max(count - 1, 0) * stride + row > end:
            raise AnimaticaError(f"{where} reaches past the end of its data, which is cut short")
        with np.errstate(invalid="ignore"):  # a signalling NaN; `checked` names it
            return np.ndarray((count, width), kind, data, start, (stride, kind.itemsize)).astype(
                float
            )

    def _buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            uri = self.all("buffers")[index].get("uri")
            if uri is not None:
                self._buffers[index] = self._fetch(js.text(uri, f"buffers[{index}].uri"))
            elif self._binary is not None:
                self._buffers[index] = self._binary
            else:
                raise AnimaticaError(f"buffers[{index}] has no data")
        return self._buffers[index]

    def _fetch(self, uri: str) -> bytes:
        if not uri.startswith("data:"):
            return read_bytes(local_file(uri, self._folder))
        try:
            return base64.b64decode(uri.partition(",")[2])
        except (binascii.Error, ValueError):
            raise AnimaticaError("a buffer's base64 data is damaged") from None


def local_file(uri: str, folder: Path | None) -> Path:
    """The file that a URI names, provided that it lies within the glTF's own folder."""
    relative = unquote(uri).replace("\\", "/")
    if folder is not None and ":" not in relative and "\0" not in relative:
        path = (folder / relative).resolve()
        if path.is_relative_to(folder.resolve()):
            return path
    raise AnimaticaError(
        f"it refers to {uri[:80]!r}, outside its own folder; put the data beside it"
    )


def _component(accessor: js.Json, where: str) -> np.dtype:
    code = js.whole(accessor.get("componentType"), f"{where}.componentType")
    if code not in _COMPONENTS:
        raise AnimaticaError(f"{where} has the unknown componentType {code}")
    return np.dtype(_COMPONENTS[code])


def _split(data: bytes) -> tuple[bytes, bytes | None]:
    """A GLB's JSON and binary chunks."""
    if len(data) < 20 or struct.unpack_from("<I", data, 8)[0] > len(data):
        raise AnimaticaError("the GLB is cut short")
    version, total = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise AnimaticaError(f"this is GLB version {version}; save it as glTF 2.0")
    chunks: dict[int, bytes] = {}
    start = 12
    while start + 8 <= total and len(chunks) < 2:
        size, kind = struct.unpack_from("<II", data, start)
        if start + 8 + size > total or kind in chunks:
            raise AnimaticaError("a chunk of the GLB is damaged")
        chunks[kind] = data[start + 8 : start + 8 + size]
        start += 8 + size
    if JSON_CHUNK not in chunks:
        raise AnimaticaError("the GLB has no JSON chunk")
    return chunks[JSON_CHUNK].rstrip(b"\0"), chunks.get(BINARY_CHUNK)
