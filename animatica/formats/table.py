"""Every format that is read or written, and which one a file is."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import AnimaticaError
from ..words import listed


@dataclass(frozen=True)
class Format:
    """The first extension is the one that is written."""

    name: str
    extensions: tuple[str, ...]
    in_blender: bool = False
    writable: bool = True


FORMATS = {
    entry.name: entry
    for entry in (
        Format("reference", (".json",)),
        Format("gltf", (".gltf",), in_blender=True, writable=False),
        Format("glb", (".glb",), in_blender=True, writable=False),
        Format("fbx", (".fbx",), in_blender=True, writable=False),
        Format("usd", (".usdc", ".usd", ".usda", ".usdz"), in_blender=True, writable=False),
        Format("blend", (".blend",), in_blender=True),
    )
}
WRITABLE = [name for name, entry in FORMATS.items() if entry.writable]
EXTENSIONS = dict.fromkeys(suffix for entry in FORMATS.values() for suffix in entry.extensions)


def format_of(path: Path) -> Format:
    for entry in FORMATS.values():
        if path.suffix.lower() in entry.extensions:
            return entry
    raise AnimaticaError(
        f"{path}: the extension {path.suffix!r} is no known format; use {' '.join(EXTENSIONS)}"
    )


def output_format(path: Path, name: str | None) -> Format:
    """The format of that name, else the one that the extension stands for."""
    entry = format_of(path) if name is None else FORMATS.get(name)
    if entry is None or not entry.writable:
        wanted = name or path.suffix
        raise AnimaticaError(f"{path}: cannot write {wanted!r}; choose {listed(WRITABLE, 20)}")
    return entry
