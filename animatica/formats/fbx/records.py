"""The container of a binary FBX: a tree of named records, each with a list of typed values.

Values stay packed until they are asked for, so a record that is not changed keeps its bytes.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import AnimaticaError
from ...files import size_text
from ...limits import MAX_FILE_BYTES, MAX_FRAMES

_MAGIC = b"Kaydara FBX Binary  \0"
_HEAD_BYTES = 27  # the magic, two more bytes and the version
_OLDEST_VERSION = 7100  # earlier files store their takes in another way
_WIDE_VERSION = 7500  # from this one on, offsets have 64 bits
_MAX_DEPTH = 32  # real files nest about 6 deep
_MAX_RECORDS = 10_000_000  # some 2 GB in memory. A take of 100 bones has about 15,000
_MAX_ARRAY_ITEMS = 4 * MAX_FRAMES  # only curves are unpacked, and a key has 4 tangent numbers
_MIN_DEFLATED_BYTES = 128  # a shorter array gains nothing from zlib
# The footer is an identifier, 5 to 20 zeros that align the rest, and then 140 fixed bytes.
_FOOTER_ID_BYTES, _FOOTER_END_BYTES, _MIN_PADDING, _ALIGNMENT = 16, 140, 5, 16

_SCALARS = {"B": "<b", "C": "<b", "Z": "<b", "Y": "<h", "I": "<i", "L": "<q", "F": "<f", "D": "<d"}
_ARRAYS = {"b": "u1", "c": "u1", "i": "<i4", "l": "<i8", "f": "<f4", "d": "<f8"}
_ARRAY_HEAD = struct.Struct("<III")  # the item count, 1 if deflated, and the stored size


@dataclass(eq=False, slots=True)
class Record:
    """A record, whose `count` values are `packed` as in the file.

    `children` is None if it has no list of them, which the format tells from an empty list.
    """

    name: bytes
    count: int = 0
    packed: bytes = b""
    children: "list[Record] | None" = None

    @classmethod
    def of(
        cls, name: bytes, types: str = "", *values: Any, children: "list[Record] | None" = None
    ) -> "Record":
        """A new record. `types` has the format's letter for each value, such as "L" or "f"."""
        record = cls(name, children=children)
        record.set(types, *values)
        return record

    def set(self, types: str, *values: Any) -> None:
        """Replace the values. `types` has the format's letter for each."""
        self.count = len(values)
        self.packed = b"".join(_pack(*each) for each in zip(types, values, strict=True))

    @property
    def values(self) -> list[Any]:
        """The values: numbers, bytes for text, and arrays."""
        values, at = [], 0
        try:
            for _ in range(self.count):
                value, at = _unpack(self.packed, at)
                values.append(value)
        except (struct.error, zlib.error, LookupError, ValueError):
            raise damaged(f"its record {self.name.decode(errors='replace')!r}") from None
        return values

    def all(self, name: bytes) -> Iterator["Record"]:
        """The children of this name."""
        return (child for child in self.children or () if child.name == name)

    def first(self, name: bytes) -> "Record":
        """The first child of this name, or else an empty record that is not in the tree."""
        return next(self.all(name), None) or Record(name)

    def add(self, child: "Record") -> "Record":
        """Append a child, and return it."""
        if self.children is None:
            self.children = []
        self.children.append(child)
        return child


def damaged(part: str) -> AnimaticaError:
    return AnimaticaError(f"{part} is damaged or cut short")


def _pack(kind: str, value: Any) -> bytes:
    if kind in _SCALARS:
        return kind.encode() + struct.pack(_SCALARS[kind], value)
    if kind not in _ARRAYS:
        return kind.encode() + struct.pack("<I", len(value)) + value
    array = np.asarray(value, _ARRAYS[kind])
    deflate = array.nbytes >= _MIN_DEFLATED_BYTES
    stored = zlib.compress(array.tobytes()) if deflate else array.tobytes()
    return kind.encode() + _ARRAY_HEAD.pack(array.size, deflate, len(stored)) + stored


def _unpack(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at this offset, and the offset of the next."""
    kind, at = chr(data[at]), at + 1
    if layout := _SCALARS.get(kind):
        return struct.unpack_from(layout, data, at)[0], at + struct.calcsize(layout)
    if kind in "SR":
        (size,) = struct.unpack_from("<I", data, at)
        return struct.unpack_from(f"{size}s", data, at + 4)[0], at + 4 + size
    dtype = np.dtype(_ARRAYS[kind])
    items, is_deflated, size = _ARRAY_HEAD.unpack_from(data, at)
    if items > _MAX_ARRAY_ITEMS:
        raise AnimaticaError(f"an array of {items:,} is over the limit of {_MAX_ARRAY_ITEMS:,}")
    at += _ARRAY_HEAD.size
    stored = data[at : at + size]
    if is_deflated:
        stored = zlib.decompressobj().decompress(stored, items * dtype.itemsize + 1)
    return np.frombuffer(stored, dtype).reshape(items), at + size


@dataclass(eq=False)
class RecordTree:
    """A whole file. `root` has its top records as children, and `encode` gives it back."""

    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if not self.data.startswith(_MAGIC):
            if b"FBX" in self.data[:4096].replace(b"\0", b"") and b"Binary" not in self.data[:64]:
                raise AnimaticaError("--preserve cannot edit an ASCII FBX; save it as binary")
            raise AnimaticaError("not a binary FBX, or damaged")
        if len(self.data) < _HEAD_BYTES:
            raise damaged("it")
        self.version = int.from_bytes(self.data[_HEAD_BYTES - 4 : _HEAD_BYTES], "little")
        if self.version < _OLDEST_VERSION:
            raise AnimaticaError(f"FBX version {self.version} is too old; save it as 2011 or later")
        # A record starts with its end's offset, its values' count and size, and its name's size.
        self._head = struct.Struct("<QQQB" if self.version >= _WIDE_VERSION else "<IIIB")
        self._records_left = _MAX_RECORDS
        children, self._footer_start = self._read_list(_HEAD_BYTES, len(self.data), 0)
        self.root = Record(b"", children=children)

    def _read_list(self, at: int, limit: int, depth: int) -> tuple[list[Record], int]:
        """The records from offset `at` to a null record or `limit`, and the offset after that."""
        records: list[Record] = []
        while at < limit or not depth:
            if at + self._head.size > limit or depth > _MAX_DEPTH:
                raise damaged(f"the record at byte {at:,}")
            end, count, size, name_size = self._head.unpack_from(self.data, at)
            name_start = at + self._head.size
            if not end:
                return records, name_start
            start = name_start + name_size
            if not start + size <= end <= limit or count > size:
                raise damaged(f"the record at byte {at:,}")
            self._records_left -= 1
            if self._records_left < 0:
                raise AnimaticaError(f"it is over the limit of {_MAX_RECORDS:,} records")
            record = Record(self.data[name_start:start], count, self.data[start : start + size])
            if start + size < end:
                record.children, _ = self._read_list(start + size, end, depth + 1)
            records.append(record)
            at = end
        return records, at

    def encode(self) -> bytes:
        """The file's bytes, with the records as they are now."""
        out = bytearray(self.data[:_HEAD_BYTES])
        self._write_list(self.root.children or [], out)
        return bytes(out + self._footer(len(out) - self._footer_start))

    def _write_list(self, records: list[Record], out: bytearray) -> None:
        for record in records:
            at = len(out)
            out += bytes(self._head.size) + record.name + record.packed
            if record.children is not None:
                self._write_list(record.children, out)
            if len(out) > MAX_FILE_BYTES:
                raise AnimaticaError(f"the result is over the limit of {size_text(MAX_FILE_BYTES)}")
            sizes = record.count, len(record.packed), len(record.name)
            self._head.pack_into(out, at, len(out), *sizes)
        out += bytes(self._head.size)

    def _footer(self, growth: int) -> bytes:
        """The input's footer, padded so that it is aligned as before after this many more bytes.

        Its identifier is derived from the file's creation time, so that must not be changed.
        """
        footer = self.data[self._footer_start :]
        padding = len(footer) - _FOOTER_ID_BYTES - _FOOTER_END_BYTES
        if padding < 0 or not growth % _ALIGNMENT:
            return footer
        padding = (padding - growth - _MIN_PADDING) % _ALIGNMENT + _MIN_PADDING
        return footer[:_FOOTER_ID_BYTES] + bytes(padding) + footer[-_FOOTER_END_BYTES:]
