"""An edited glTF as a new file, with its buffers and textures, and any data that was added."""

import mimetypes
import posixpath
from pathlib import Path
from urllib.parse import unquote

from ...errors import AnimaticaError
from ...files import read_bytes
from ...notes import Note
from .. import json_fields as js
from ..preserving.losses import uncopied_file_notes
from ..source import Encoded
from .buffers import BufferBuilder, pack_glb
from .document import Document, data_uri, local_file


class DocumentCopy:
    """A document that is being edited in place, and was read from `folder`.

    New arrays go into `buffer`. It continues a GLB's own, and is a further buffer in other files.
    """

    def __init__(self, document: Document, folder: Path) -> None:
        self._document, self._folder = document, folder
        buffers, chunk = document.all("buffers"), document.binary_chunk
        self._was_binary = chunk is not None and bool(buffers) and "uri" not in buffers[0]
        self.buffer = BufferBuilder(
            0 if self._was_binary else len(buffers),
            (chunk or b"")[: buffers[0].get("byteLength")] if self._was_binary else b"",
            document.all("bufferViews"),
            document.all("accessors"),
        )

    def as_json(self) -> Encoded:
        """A .gltf. The files that it links go beside it, and a GLB's data goes inside it."""
        root = self._with_added_data()
        if self.buffer.data:
            root["buffers"][self.buffer.index]["uri"] = data_uri(bytes(self.buffer.data))
        linked, notes = self._linked_files(root)
        return Encoded(js.compact(root), notes, {name: data for _, name, data in linked})

    def as_glb(self) -> Encoded:
        """A .glb. A GLB keeps its links, and any other file takes what it links inside."""
        root = self._with_added_data()
        linked, notes = self._linked_files(root)
        if self._was_binary:
            files = {name: data for _, name, data in linked}
            return Encoded(pack_glb(root, bytes(self.buffer.data)), notes, files)
        for entry, name, data in linked:
            entry["uri"] = data_uri(data, mimetypes.guess_type(name)[0])
        if self.buffer.data:
            root["buffers"][self.buffer.index]["uri"] = data_uri(bytes(self.buffer.data))
        first = root["buffers"][0]
        chunk = self._document.read_uri(first.pop("uri")) if "uri" in first else None
        return Encoded(pack_glb(root, chunk), notes)

    def _with_added_data(self) -> js.Json:
        """The document's JSON, with the added views and accessors, and their buffer's length."""
        root, buffers = dict(self._document.json), list(self._document.all("buffers"))
        if self.buffer.data:
            if not self._was_binary:
                buffers.append({})
            buffers[self.buffer.index]["byteLength"] = len(self.buffer.data)
            root |= {"bufferViews": self.buffer.views, "accessors": self.buffer.accessors}
        return root | {"buffers": buffers}

    def _linked_files(
        self, root: js.Json
    ) -> tuple[list[tuple[js.Json, str, bytes]], tuple[Note, ...]]:
        """Each buffer or image that is a file, with its relative path and bytes; and notes."""
        linked, missing = [], []
        for entry in (*root["buffers"], *self._document.all("images")):
            uri = js.as_text(entry.get("uri", "data:"), "a uri")
            if uri.startswith("data:"):
                continue
            try:
                data = read_bytes(local_file(uri, self._folder))
            except AnimaticaError:
                data = None
            name = posixpath.normpath(unquote(uri).replace("\\", "/"))
            if data is None or name.startswith(("/", "../")):
                missing.append(name)
            else:
                linked.append((entry, name, data))
        return linked, tuple(uncopied_file_notes(missing))
