"""Binary data for a glTF that is being written, and the GLB container."""

import struct

from ...motion.arrays import Floats
from .. import json_fields as js
from .document import BINARY_CHUNK, FLOAT, JSON_CHUNK, MAGIC, WIDTHS


class BufferBuilder:
    """The data of buffer number `index`, with a view and an accessor for each array that is added.

    It may start with the `data`, `views` and `accessors` of an existing file, and adds to those.
    """

    def __init__(
        self,
        index: int = 0,
        data: bytes = b"",
        views: list[js.Json] | None = None,
        accessors: list[js.Json] | None = None,
    ) -> None:
        self.index, self.data = index, bytearray(data)
        self.views, self.accessors = list(views or []), list(accessors or [])

    def add(self, values: Floats) -> int:
        """Store rows (N, width) and return their accessor's index."""
        stored = values.astype("<f4")
        self.data += bytes(-len(self.data) % 4)
        view = {"buffer": self.index, "byteOffset": len(self.data), "byteLength": stored.nbytes}
        self.views.append(view)
        self.data += stored.tobytes()
        accessor = {
            "bufferView": len(self.views) - 1,
            "componentType": FLOAT,
            "count": len(stored),
            "type": next(kind for kind, width in WIDTHS.items() if width == stored.shape[1]),
        }
        if stored.shape[1] == 1:  # key times must state their range
            accessor |= {"min": [float(stored.min())], "max": [float(stored.max())]}
        self.accessors.append(accessor)
        return len(self.accessors) - 1


def pack_glb(document: js.Json, data: bytes | None) -> bytes:
    """A GLB of this JSON, with `data` as its binary chunk."""
    text = js.compact(document)
    chunks = [(JSON_CHUNK, text + b" " * (-len(text) % 4))]
    if data is not None:
        chunks.append((BINARY_CHUNK, data + bytes(-len(data) % 4)))
    body = b"".join(struct.pack("<II", len(chunk), kind) + chunk for kind, chunk in chunks)
    return MAGIC + struct.pack("<II", 2, 12 + len(body)) + body
