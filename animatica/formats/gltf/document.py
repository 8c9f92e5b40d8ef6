"""The glTF container: JSON, buffers and accessors, each checked before it is trusted."""

import base64
import struct
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from ...errors import AnimaticaError
from ...files import read_bytes, size_text
from ...limits import MAX_FILE_BYTES, MAX_FRAMES
from ...motion.arrays import Floats, checked
from .. import json_fields as js
from . import meshopt

MAGIC = b"glTF"
JSON_CHUNK, BINARY_CHUNK = 0x4E4F534A, 0x004E4942
FLOAT = 5126
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", FLOAT: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_READABLE_STORAGE = (*meshopt.EXTENSIONS, "KHR_mesh_quantization")  # by extension


class Document:
    """A parsed glTF. Outside buffers are read from `folder` only, and not at all without one.

    `binary_chunk` is a GLB's own buffer, and None for a file of JSON alone.
    """

    def __init__(self, data: bytes, folder: Path | None = None) -> None:
        text, self.binary_chunk = _split_glb(data) if data.startswith(MAGIC) else (data, None)
        self.json = js.as_object(js.parse(text), "the glTF")
        self._folder = folder
        self._lists: dict[str, list[js.Json]] = {}
        self._buffers: dict[int, bytes] = {}
        self._views: dict[int, memoryview] = {}
        self._accessors: dict[tuple[int, int], Floats] = {}
        self._required = js.as_list(self.json.get("extensionsRequired") or [], "extensionsRequired")
        self._unreadable = [name for name in self._required if name not in _READABLE_STORAGE]
        self._decompressed_bytes = 0

    def all(self, kind: str) -> list[js.Json]:
        """The objects in a top-level list, such as "nodes". Empty if the file has none."""
        if kind not in self._lists:
            self._lists[kind] = js.as_objects(self.json.get(kind, []), kind)
        return self._lists[kind]

    def index(self, kind: str, value: object) -> int:
        """The value if it is a valid index into a top-level list, such as "nodes"."""
        return js.as_whole(value, f"an index into {kind}", below=len(self.all(kind)))

    def extension(self, name: str) -> js.Json:
        """The object of a top-level extension. Empty if the file does not have it."""
        extensions = js.as_object(self.json.get("extensions") or {}, "extensions")
        return js.as_object(extensions.get(name) or {}, name)

    def accessor(self, value: object, width: int) -> Floats:
        """An accessor's values (N, width), finite, with normalised integers scaled."""
        index = self.index("accessors", value)
        if (index, width) not in self._accessors:
            where = f"accessors[{index}]"
            values = self._read_accessor(self.all("accessors")[index], width, where)
            self._accessors[index, width] = checked(values, where, (None, width))
        return self._accessors[index, width]

    @property
    def is_compressed(self) -> bool:
        """Whether the file cannot be read without meshopt decompression."""
        return any(name in self._required for name in meshopt.EXTENSIONS)

    def uncompressed(self) -> bytes:
        """The file as plain glTF that opens from any folder, for importers that lack meshopt."""
        views, buffers = [], []
        for index, view in enumerate(self.all("bufferViews")):
            data = self._view(index)
            buffers.append({"byteLength": len(data), "uri": data_uri(data)})
            views.append(view | {"buffer": index, "byteOffset": 0, "extensions": {}})
        images = [dict(image) for image in self.all("images")]
        for image in images:
            uri = js.as_text(image.get("uri", "data:"), "an image's uri")
            if not uri.startswith("data:"):
                image["uri"] = quote(local_file(uri, self._folder).as_posix())
        required = [name for name in self._required if name not in meshopt.EXTENSIONS]
        changes = {"bufferViews": views, "buffers": buffers, "images": images}
        return js.compact(self.json | changes | {"extensionsRequired": required})

    def _read_accessor(self, accessor: js.Json, width: int, where: str) -> Floats:
        """An accessor's values (N, width), with sparse changes applied and not yet checked."""
        self._refuse_extensions(accessor, where)
        if WIDTHS.get(js.as_text(accessor.get("type"), f"{where}.type")) != width:
            raise AnimaticaError(f"{where} is a {accessor['type']!r}, not {width} numbers a row")
        count = js.as_whole(accessor.get("count"), f"{where}.count", below=8 * MAX_FRAMES)
        dtype = _component_dtype(accessor, where)
        if "bufferView" in accessor:
            values = self._read_rows(accessor, dtype, count, width, where)
        elif "sparse" not in accessor and self._unreadable:
            # Such an accessor is all zeros, unless an extension supplies its data, as Draco does.
            raise _extension_error(where, self._unreadable[0])
        else:
            values = np.zeros((js.as_whole(count, f"{where}.count", below=MAX_FRAMES), width))
        if "sparse" in accessor:
            sparse = js.as_object(accessor["sparse"], f"{where}.sparse")
            changes = js.as_whole(sparse.get("count"), f"{where}.sparse.count", below=count + 1)
            indices = js.as_object(sparse.get("indices"), f"{where}.sparse.indices")
            index_dtype = _component_dtype(indices, where)
            rows = self._read_rows(indices, index_dtype, changes, 1, where)[:, 0]
            if not ((rows >= 0) & (rows < count)).all():
                raise AnimaticaError(f"{where}.sparse points outside the accessor")
            source = js.as_object(sparse.get("values"), f"{where}.sparse.values")
            values[rows.astype(int)] = self._read_rows(source, dtype, changes, width, where)
        if accessor.get("normalized") and dtype.kind in "iu":
            values = np.maximum(values / np.iinfo(dtype).max, -1.0)
        return values

    def _read_rows(
        self, source: js.Json, dtype: np.dtype, count: int, width: int, where: str
    ) -> Floats:
        """Floats (count, width) from the buffer view and the offset that `source` names."""
        index = self.index("bufferViews", source.get("bufferView"))
        if index not in self._views:
            self._views[index] = self._view(index)
        data, view = self._views[index], self.all("bufferViews")[index]
        start = js.as_whole(source.get("byteOffset", 0), "byteOffset")
        row = dtype.itemsize * width
        stride = js.as_whole(view.get("byteStride", 0), "byteStride", below=256) or row
        if start + max(count - 1, 0) * stride + row > len(data):
            raise AnimaticaError(f"{where} reaches past the end of its data, which is cut short")
        rows: np.ndarray = np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))
        with np.errstate(invalid="ignore"):  # a signalling NaN; `checked` names it
            return rows.astype(float)

    def _view(self, index: int) -> memoryview:
        """A buffer view's bytes, decompressed if the file has them in no other form."""
        view, where = self.all("bufferViews")[index], f"bufferViews[{index}]"
        self._refuse_extensions(view, where)
        extensions = js.as_object(view.get("extensions") or {}, f"{where}.extensions")
        name = next((name for name in meshopt.EXTENSIONS if name in extensions), None)
        if name is None:
            return self._slice(view)
        if name not in self._required and self._has_data(self.index("buffers", view.get("buffer"))):
            return self._slice(view)  # the uncompressed copy that an optional extension must leave
        size = js.as_whole(view.get("byteLength"), "byteLength")
        self._decompressed_bytes += size
        if self._decompressed_bytes > MAX_FILE_BYTES:
            raise AnimaticaError(f"it unpacks to over the limit of {size_text(MAX_FILE_BYTES)}")
        extension = js.as_object(extensions[name], name)
        return memoryview(meshopt.decompress(bytes(self._slice(extension)), extension, size, where))

    def _slice(self, view: js.Json) -> memoryview:
        """The part of a buffer that `buffer`, `byteOffset` and `byteLength` name."""
        data = memoryview(self._buffer(self.index("buffers", view.get("buffer"))))
        start = js.as_whole(view.get("byteOffset", 0), "byteOffset")
        return data[start : start + js.as_whole(view.get("byteLength"), "byteLength")]

    def _refuse_extensions(self, entry: js.Json, where: str) -> None:
        """Refuse an accessor, view or buffer that is stored with an unknown required extension."""
        for name in js.as_object(entry.get("extensions") or {}, f"{where}.extensions"):
            if name in self._unreadable:
                raise _extension_error(where, name)

    def _has_data(self, index: int) -> bool:
        """Whether a buffer has a URI, or is the first and so the GLB's binary chunk."""
        in_chunk = index == 0 and self.binary_chunk is not None
        return in_chunk or self.all("buffers")[index].get("uri") is not None

    def _buffer(self, index: int) -> bytes:
        """A buffer's bytes, which are read only once."""
        if index not in self._buffers:
            buffer, where = self.all("buffers")[index], f"buffers[{index}]"
            self._refuse_extensions(buffer, where)
            if not self._has_data(index):
                raise AnimaticaError(f"{where} has no data")
            if (uri := buffer.get("uri")) is None:
                self._buffers[index] = self.binary_chunk or b""
            else:
                self._buffers[index] = self.read_uri(js.as_text(uri, f"{where}.uri"))
        return self._buffers[index]

    def read_uri(self, uri: str) -> bytes:
        """The bytes of a base64 data URI, or of a file in the glTF's own folder."""
        if not uri.startswith("data:"):
            return read_bytes(local_file(uri, self._folder))
        try:
            return base64.b64decode(uri.partition(",")[2])
        except ValueError:
            raise AnimaticaError("a buffer's base64 data is damaged") from None


def data_uri(data: bytes | memoryview, media_type: str | None = None) -> str:
    """A URI that holds these bytes in base64."""
    media_type = media_type or "application/octet-stream"
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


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


def _extension_error(where: str, extension: object) -> AnimaticaError:
    return AnimaticaError(
        f"{where} is stored with the extension {str(extension)[:60]!r}, which cannot be read; "
        "save the file without it"
    )


def _component_dtype(accessor: js.Json, where: str) -> np.dtype:
    code = js.as_whole(accessor.get("componentType"), f"{where}.componentType")
    if code not in _COMPONENTS:
        raise AnimaticaError(f"{where} has the unknown componentType {code}")
    return np.dtype(_COMPONENTS[code])


def _split_glb(data: bytes) -> tuple[bytes, bytes | None]:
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
