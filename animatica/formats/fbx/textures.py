"""The texture files that an FBX needs beside it."""

import posixpath
from pathlib import Path
from urllib.parse import quote

from ...errors import AnimaticaError
from ...files import read_bytes
from ...notes import Note
from ..gltf.document import local_file
from ..preserving.losses import uncopied_file_notes
from .document import Document, first_value


def linked_textures(document: Document, folder: Path) -> tuple[dict[str, bytes], list[Note]]:
    """The textures that are not embedded, by relative path, and a note on any not in `folder`."""
    is_embedded: dict[str, bool] = {}
    for each in (*document.of_class(b"Video"), *document.of_class(b"Texture")):
        if name := first_value(each.record, b"RelativeFilename", b"").decode(errors="replace"):
            name = posixpath.normpath(name.replace("\\", "/"))
            has_content = bool(first_value(each.record, b"Content", b""))
            is_embedded[name] = is_embedded.get(name, False) or has_content
    linked = [name for name in is_embedded if not is_embedded[name]]
    files = {name: data for name in linked if (data := _read_inside(folder, name))}
    return files, uncopied_file_notes([name for name in linked if name not in files])


def _read_inside(folder: Path, name: str) -> bytes | None:
    """The bytes of the file at a relative path. None if it is missing or leaves the folder."""
    if name.startswith(("/", "../")):
        return None
    try:
        return read_bytes(local_file(quote(name), folder))
    except (AnimaticaError, OSError):
        return None
