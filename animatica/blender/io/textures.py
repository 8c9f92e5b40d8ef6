"""A scratch scene's images as files that an exporter can copy, and notes on those it leaves out."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Image, NodeTree

from ...notes import Note, warning
from ...words import listed
from ..access import current_scene


@contextmanager
def textures_as_files() -> Iterator[None]:
    """Point every image, packed or not, at a temporary file of its own."""
    with TemporaryDirectory() as copies:
        for image in list(bpy.data.images):
            _name_by_content(image.make_local(), Path(copies))
        yield


def material_images() -> list[Image]:
    """The images that are connected in the materials of the scene's visible objects."""
    visible = (each for each in current_scene().objects if each.visible_get())
    materials = {slot.material for each in visible for slot in each.material_slots}
    found = {image for each in materials if each for image in _images_in(each.node_tree)}
    return sorted(found, key=lambda image: image.name)


def has_pixels(image: Image) -> bool:
    """Whether an image loads, which it does not if its file is missing."""
    return bool(np.any(np.array(image.size)))


def left_out_notes(images: list[Image], cause: str) -> list[Note]:
    """A warning that names these textures and the cause of their loss, if there are any."""
    if not images:
        return []
    text = f"Left out the textures {listed(image.name for image in images)}: {cause}"
    return [warning("textures_left_out", text)]


def _images_in(tree: NodeTree | None) -> Iterator[Image]:
    for node in tree.nodes if tree else ():
        if any(output.is_linked for output in node.outputs):
            if image := getattr(node, "image", None):
                yield image
            yield from _images_in(getattr(node, "node_tree", None))


def _name_by_content(image: Image, folder: Path) -> None:
    """Point an image at a copy in `folder` that has a hash of its bytes in its name.

    The exporter keeps that name, so the texture is never mistaken for another file.
    """
    if image.source not in ("FILE", "TILED") or not has_pixels(image):
        return
    if not image.packed_files:
        image.pack()
    tiles = {
        str(each.tile_number): each.packed_file.data
        for each in image.packed_files
        if each.packed_file
    }
    name = Path(bpy.path.basename(image.filepath) or bpy.path.clean_name(image.name))
    digest = hashlib.sha256(b"".join(tiles.values())).hexdigest()[:8]
    copy = str(folder / f"{digest}-{name.stem}{name.suffix or '.' + image.file_format.lower()}")
    for tile, data in tiles.items():
        Path(copy.replace("<UDIM>", tile)).write_bytes(data)
    image.unpack(method="REMOVE")
    image.filepath = copy
