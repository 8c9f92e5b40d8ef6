"""Every format that is read or written, and which one a file is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..body.standard import G1, SOMA30, SOMA77, matching_joint_order
from ..errors import AnimaticaError, UsageError
from ..files import read_bytes
from ..motion import Clip, Skeleton
from ..words import listed
from . import g1_csv, reference
from .archives import amass, gvhmr, kimodo
from .archives.npz import NpzArchive
from .bvh import reader as bvh_reader
from .bvh import writer as bvh_writer
from .gltf import reader as gltf_reader
from .gltf import writer as gltf_writer
from .options import ReadOptions, WriteOptions
from .source import Encoded, Source, override_units_and_up, single_action_source


@dataclass(frozen=True)
class Format:
    """A file format. To add one, write its `read` and `encode`, and list it in `FORMATS`.

    name        what the option `format` takes
    label       what the panel shows
    extensions  those that are read. The first is the one written
    read        opens a file. Blender reads and writes the formats that have none
    encode      makes a file's bytes. A reference has none: it is fitted to limits as it is written
    options     the fields of `WriteOptions` that it takes and most formats do not
    skeletons   the only ones that it holds, if not any: first one with fingers, then one without
    """

    name: str
    label: str
    extensions: tuple[str, ...]
    read: Callable[[Path, ReadOptions], Source] | None = None
    encode: Callable[[Clip, WriteOptions], Encoded] | None = None
    options: tuple[str, ...] = ()
    skeletons: tuple[Skeleton, ...] = ()

    @property
    def needs_blender(self) -> bool:
        """Whether this format is read and written only through Blender."""
        return self.read is None

    def holds(self, skeleton: Skeleton) -> bool:
        """Whether the format can store motion on this skeleton without retargeting."""
        return not self.skeletons or any(
            matching_joint_order(skeleton, each) for each in self.skeletons
        )


def _read_reference(path: Path, options: ReadOptions) -> Source:
    clip = override_units_and_up(reference.decode(read_bytes(path)), options)
    return single_action_source(clip.named(path.stem), options)


def _read_npz(path: Path, options: ReadOptions) -> Source:
    """Open an .npz as Kimodo, GVHMR or AMASS, whichever its keys show it to be."""
    archive = NpzArchive(read_bytes(path))
    if archive.first_key(*kimodo.ROTATION_KEYS):
        return replace(kimodo.read(archive, path.stem, options), format="kimodo")
    if gvhmr.POSE_KEY in archive.keys:
        return replace(gvhmr.read(archive, path.stem, options), format="gvhmr")
    if archive.first_key(*amass.POSE_KEYS):
        return amass.read(archive, path.stem, options)
    kind = "a body shape but no motion" if "betas" in archive.keys else "no motion of a known kind"
    raise AnimaticaError(f"it holds {kind}: its keys are {listed(archive.keys, 8) or 'none'}")


def _read_torch(path: Path, options: ReadOptions) -> Source:
    """Open a .pt file, which must be a result of GVHMR."""
    return gvhmr.read(gvhmr.TorchArchive(read_bytes(path)), path.stem, options)


def _gltf_encoder(binary: bool) -> Callable[[Clip, WriteOptions], Encoded]:
    """The `encode` function of GLB, or of glTF as JSON."""
    return lambda clip, _: Encoded(gltf_writer.encode([clip], binary), clip.notes)


_MMCP_OPTIONS = ("duration_frames", "max_bytes")
_AMASS_OPTIONS = ("up", "betas", "hand_pose")
_G1_OPTIONS = ("quat_order", "rest_zero", "clamp")
FORMATS = {
    entry.name: entry
    for entry in (
        Format("reference", "MMCP Reference", (".json",), _read_reference, options=_MMCP_OPTIONS),
        Format("bvh", "BVH", (".bvh",), bvh_reader.read, bvh_writer.encode, ("units",)),
        Format(
            "soma-bvh",
            "SOMA BVH",
            (".bvh",),
            bvh_reader.read,
            bvh_writer.encode_soma,
            ("units", "standard_tpose"),
            (SOMA77, SOMA30),
        ),
        Format("gltf", "glTF", (".gltf",), gltf_reader.read, _gltf_encoder(binary=False)),
        Format(
            "glb", "GLB", (".glb", ".vrm", ".vrma"), gltf_reader.read, _gltf_encoder(binary=True)
        ),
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
_GVHMR = Format("gvhmr", "GVHMR", (".pt",), _read_torch)


def format_of(path: Path) -> Format:
    """The first format that has the file's extension, or an error that lists the known ones."""
    for entry in (*FORMATS.values(), _GVHMR):
        if path.suffix.lower() in entry.extensions:
            return entry
    if path.suffix.lower() in (".mp4", ".mov", ".webm", ".mkv", ".avi"):
        raise AnimaticaError(f"{path}: a video is no motion file; `animatica capture` makes one")
    known = " ".join(dict.fromkeys(entry.extensions[0] for entry in FORMATS.values()))
    raise AnimaticaError(f"{path}: the extension {path.suffix!r} is no known format; use {known}")


def named_format(name: str) -> Format:
    """The format of this name, or an error that lists the names."""
    if name not in FORMATS:
        raise UsageError(f"there is no format {name!r}; choose {listed(FORMATS, len(FORMATS))}")
    return FORMATS[name]


def output_format(path: Path, options: WriteOptions) -> Format:
    """The format to write: `options.format`, else the extension's. Options must suit it."""
    entry = format_of(path) if options.format is None else named_format(options.format)
    suffix = path.suffix.lower()
    if suffix in (".vrm", ".vrma", ".pt"):
        raise UsageError(f"{path}: {suffix[1:].upper()} is read but not written; write .glb")
    if suffix not in entry.extensions and (suffix in EXTENSIONS or entry.needs_blender):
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
