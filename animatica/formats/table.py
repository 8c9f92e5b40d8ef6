"""Every format that is read or written, and which one a file is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..body.standard import G1, SOMA30, SOMA77, order_in
from ..errors import AnimaticaError, UsageError
from ..files import read_bytes
from ..motion import Clip, Skeleton
from ..words import listed
from . import amass, g1_csv, gvhmr, kimodo, reference
from .bvh import reading as bvh_reading
from .bvh import writing as bvh_writing
from .gltf import reading as gltf_reading
from .gltf import writing as gltf_writing
from .npz import Archive
from .options import ReadOptions, WriteOptions
from .source import Encoded, Source, overruled, single, stated
from .torch_files import Tensors


@dataclass(frozen=True)
class Format:
    """The first extension is the one written. Blender reads and writes those with no `read`.

    A reference has no `encode` here: it is fitted to limits as it is written.
    """

    name: str
    label: str
    extensions: tuple[str, ...]
    read: Callable[[Path, ReadOptions], Source] | None = None
    encode: Callable[[Clip, WriteOptions], Encoded] | None = None
    options: tuple[str, ...] = ()  # the fields of `WriteOptions` that only some formats take
    skeletons: tuple[Skeleton, ...] = ()  # all that it holds: first one with fingers, then without

    @property
    def in_blender(self) -> bool:
        return self.read is None

    def holds(self, skeleton: Skeleton) -> bool:
        return not self.skeletons or any(order_in(skeleton, own) for own in self.skeletons)


def _read_reference(path: Path, options: ReadOptions) -> Source:
    clip = overruled(reference.decode(read_bytes(path)), options, 1.0, "y")
    return single(clip.named(path.stem), options, *stated(options, 1.0, "y"))


def _read_npz(path: Path, options: ReadOptions) -> Source:
    archive = Archive(read_bytes(path))
    if archive.first(*kimodo.ROTATION_KEYS):
        return replace(kimodo.read(archive, path.stem, options), format="kimodo")
    if archive.first(gvhmr.POSE_KEY):
        return replace(gvhmr.read(archive, path.stem, options), format="gvhmr")
    if archive.first(*amass.POSE_KEYS):
        return amass.read(archive, path.stem, options)
    kind = "a body shape but no motion" if archive.first("betas") else "no motion of a known kind"
    raise AnimaticaError(f"it holds {kind}: its keys are {listed(archive.keys, 8) or 'none'}")


def _read_tensors(path: Path, options: ReadOptions) -> Source:
    return gvhmr.read(Tensors(read_bytes(path)), path.stem, options)


def _gltf(binary: bool) -> Callable[[Clip, WriteOptions], Encoded]:
    return lambda clip, _: Encoded(gltf_writing.encode([clip], binary), clip.notes)


_AMASS_OPTIONS = ("up", "betas", "hand_pose")
_G1_OPTIONS = ("quat_order", "rest_zero", "clamp")
FORMATS = {
    entry.name: entry
    for entry in (
        Format(
            "reference",
            "MMCP Reference",
            (".json",),
            _read_reference,
            None,
            ("duration_frames", "max_bytes"),
        ),
        Format("bvh", "BVH", (".bvh",), bvh_reading.read, bvh_writing.encode, ("units",)),
        Format(
            "soma-bvh",
            "SOMA BVH",
            (".bvh",),
            bvh_reading.read,
            bvh_writing.encode_soma,
            ("units", "standard_tpose"),
            (SOMA77, SOMA30),
        ),
        Format("gltf", "glTF", (".gltf",), gltf_reading.read, _gltf(binary=False)),
        Format("glb", "GLB", (".glb", ".vrm", ".vrma"), gltf_reading.read, _gltf(binary=True)),
        Format(
            "amass", "AMASS", (".npz",), _read_npz, amass.encode, _AMASS_OPTIONS, amass.SKELETONS
        ),
        Format("kimodo", "Kimodo", (".npz",), _read_npz, kimodo.encode, (), kimodo.SKELETONS),
        Format("g1-csv", "MuJoCo G1", (".csv",), g1_csv.read, g1_csv.encode, _G1_OPTIONS, (G1, G1)),
        Format("fbx", "FBX", (".fbx",)),
        Format("usd", "USD", (".usd", ".usdc", ".usda", ".usdz")),
        Format("blend", "Blender", (".blend",)),
    )
}
EXTENSIONS = dict.fromkeys(suffix for entry in FORMATS.values() for suffix in entry.extensions)
# Only read, and not looked for in folders, where most such files are something else.
_GVHMR = Format("gvhmr", "GVHMR", (".pt",), _read_tensors)


def format_of(path: Path) -> Format:
    for entry in (*FORMATS.values(), _GVHMR):
        if path.suffix.lower() in entry.extensions:
            return entry
    if path.suffix.lower() in (".mp4", ".mov", ".webm", ".mkv", ".avi"):
        raise AnimaticaError(f"{path}: a video is no motion file; `animatica capture` makes one")
    known = " ".join(dict.fromkeys(entry.extensions[0] for entry in FORMATS.values()))
    raise AnimaticaError(f"{path}: the extension {path.suffix!r} is no known format; use {known}")


def named_format(name: str) -> Format:
    if name not in FORMATS:
        raise UsageError(f"there is no format {name!r}; choose {listed(FORMATS, len(FORMATS))}")
    return FORMATS[name]


def output_format(path: Path, options: WriteOptions) -> Format:
    """The format asked for, else the one that the extension stands for."""
    entry = format_of(path) if options.format is None else named_format(options.format)
    suffix = path.suffix.lower()
    if suffix in (".vrm", ".vrma", ".pt"):
        raise UsageError(f"{path}: {suffix[1:].upper()} is read but not written; write .glb")
    if suffix not in entry.extensions and (suffix in EXTENSIONS or entry.in_blender):
        raise UsageError(
            f"{path}: the format {entry.name!r} needs the extension {entry.extensions[0]}"
        )
    for other in FORMATS.values():
        for option in other.options:
            if getattr(options, option) and option not in entry.options:
                raise UsageError(
                    f"the option {option} is for the format {other.name!r}, not {entry.name!r}"
                )
    return entry
