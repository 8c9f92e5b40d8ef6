"""Every format that is read or written, and which one a file is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..body.robots.recognition import find_robot
from ..body.standard import G1, SOMA30, SOMA77, matching_joint_order
from ..errors import AnimaticaError, UsageError
from ..files import read_bytes
from ..motion import Clip, Skeleton
from ..words import listed
from . import reference
from .archives import amass, gvhmr, joints, kimodo, kinds
from .archives import rewriter as npz_rewriter
from .bvh import reader as bvh_reader
from .bvh import rewriter as bvh_rewriter
from .bvh import writer as bvh_writer
from .engines import ENGINE_FORMATS
from .fbx import rewriter as fbx_rewriter
from .gltf import reader as gltf_reader
from .gltf import rewriter as gltf_rewriter
from .gltf import writer as gltf_writer
from .options import ReadOptions, WriteOptions
from .preserving.edits import TakeEdit
from .robots import gmr_pickle, qpos_csv, qpos_rewriter, tracking_npz
from .robots.models import MODEL_EXTENSIONS
from .robots.named import read_rest_pose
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
    rewrite     makes the bytes of a copy of a file, read with these options, with some takes
                replaced. Its notes are only its own
    """

    name: str
    label: str
    extensions: tuple[str, ...]
    read: Callable[[Path, ReadOptions], Source] | None = None
    encode: Callable[[Clip, WriteOptions], Encoded] | None = None
    options: tuple[str, ...] = ()
    skeletons: tuple[Skeleton, ...] = ()
    rewrite: Callable[[Path, ReadOptions, Sequence[TakeEdit]], Encoded] | None = None

    @property
    def needs_blender(self) -> bool:
        """Whether this format is read and written only through Blender."""
        return self.read is None

    @property
    def is_gltf(self) -> bool:
        return self.name in ("gltf", "glb")

    @property
    def holds_meshes(self) -> bool:
        return self.is_gltf or self.needs_blender

    @property
    def holds_many_takes(self) -> bool:
        return self.is_gltf or self.name in ("fbx", "blend")

    @property
    def is_for_robots(self) -> bool:
        return self.skeletons is _ANY_ROBOT

    def is_like(self, other: "Format") -> bool:
        """Whether both are one kind of file: they share their extension, or both are glTF."""
        return self.extensions == other.extensions or (self.is_gltf and other.is_gltf)

    def holds(self, skeleton: Skeleton) -> bool:
        """Whether the format can store motion on this skeleton without retargeting."""
        if self.is_for_robots:
            return find_robot(skeleton) is not None
        if self.name == "joints-npy":
            return joints.holds(skeleton)
        return not self.skeletons or any(
            matching_joint_order(skeleton, each) for each in self.skeletons
        )


def _read_reference(path: Path, options: ReadOptions) -> Source:
    clip = override_units_and_up(reference.decode(read_bytes(path)), options)
    return single_action_source(clip.named(path.stem), options)


def _read_torch(path: Path, options: ReadOptions) -> Source:
    """Open a .pt file, which must be a result of GVHMR."""
    return gvhmr.read(gvhmr.TorchArchive(read_bytes(path)), path.stem, options)


def _gltf_format(name: str, label: str, extensions: tuple[str, ...], binary: bool) -> Format:
    """The entry of GLB, or of glTF as JSON."""

    def encode(clip: Clip, options: WriteOptions) -> Encoded:
        return Encoded(gltf_writer.encode([clip], binary), clip.notes)

    rewrite = partial(gltf_rewriter.rewrite, binary=binary)
    return Format(name, label, extensions, gltf_reader.read, encode, rewrite=rewrite)


def _robot_format(
    name: str,
    label: str,
    extension: str,
    read: Callable[[Path, ReadOptions], Source],
    encode: Callable[[Clip, WriteOptions], Encoded],
) -> Format:
    """The entry of a format that trainers load."""
    return Format(name, label, (extension,), read, encode, ("robot", "clamp"), _ANY_ROBOT)


_ANY_ROBOT = (G1, G1)  # any other humanoid is retargeted onto the G1
_MMCP_OPTIONS = ("duration_frames", "max_bytes")
_AMASS_OPTIONS = ("up", "betas", "hand_pose")
_QPOS_OPTIONS = ("robot", "quat_order", "rest_zero", "clamp")
FORMATS = {
    entry.name: entry
    for entry in (
        Format("reference", "MMCP Reference", (".json",), _read_reference, options=_MMCP_OPTIONS),
        Format(
            "bvh",
            "BVH",
            (".bvh",),
            bvh_reader.read,
            bvh_writer.encode,
            ("units",),
            rewrite=bvh_rewriter.rewrite,
        ),
        Format(
            "soma-bvh",
            "SOMA BVH",
            (".bvh",),
            bvh_reader.read,
            bvh_writer.encode_soma,
            ("units", "standard_tpose"),
            (SOMA77, SOMA30),
            bvh_rewriter.rewrite,
        ),
        _gltf_format("gltf", "glTF", (".gltf",), binary=False),
        _gltf_format("glb", "GLB", (".glb", ".vrm", ".vrma"), binary=True),
        Format(
            "amass",
            "AMASS",
            (".npz",),
            kinds.read,
            amass.encode,
            _AMASS_OPTIONS,
            amass.SKELETONS,
            npz_rewriter.rewrite,
        ),
        Format(
            "kimodo",
            "Kimodo",
            (".npz",),
            kinds.read,
            kimodo.encode,
            skeletons=kimodo.SKELETONS,
            rewrite=npz_rewriter.rewrite,
        ),
        Format(
            "g1-csv",
            "MuJoCo qpos",
            (".csv",),
            qpos_csv.read,
            qpos_csv.encode,
            _QPOS_OPTIONS,
            _ANY_ROBOT,
            qpos_rewriter.rewrite,
        ),
        Format("fbx", "FBX", (".fbx",), rewrite=fbx_rewriter.rewrite),
        Format("usd", "USD", (".usd", ".usdc", ".usda", ".usdz")),
        Format("blend", "Blender", (".blend",)),
        _robot_format("tracking-npz", "Robot Tracking", ".npz", kinds.read, tracking_npz.encode),
        _robot_format("gmr-pkl", "GMR", ".pkl", gmr_pickle.read, gmr_pickle.encode),
        Format(
            "joints-npy",
            "Joint Positions",
            (".npy",),
            joints.read_npy,
            joints.encode,
            skeletons=joints.WRITTEN_SKELETONS,
        ),
    )
}
EXTENSIONS = dict.fromkeys(suffix for entry in FORMATS.values() for suffix in entry.extensions)
READ_EXTENSIONS = [suffix for suffix in EXTENSIONS if suffix != ".pkl"]
VIDEO_EXTENSIONS = (".mp4", ".mov", ".webm", ".mkv", ".avi", ".m4v")
# Only read, and not looked for in folders, where most such files are something else.
_GVHMR = Format("gvhmr", "GVHMR", (".pt",), _read_torch)
_ROBOT_MODEL = Format("robot", "MJCF or URDF", MODEL_EXTENSIONS, read_rest_pose)


def format_of(path: Path) -> Format:
    """The first format that has the file's extension, or an error that lists the known ones."""
    for entry in (*FORMATS.values(), _GVHMR, _ROBOT_MODEL):
        if path.suffix.lower() in entry.extensions:
            return entry
    if path.is_dir():
        raise AnimaticaError(f"{path}: this is a folder; give one file")
    if path.suffix.lower() in VIDEO_EXTENSIONS:
        raise AnimaticaError(
            f"{path}: a video is no motion file; `animatica capture` reads videos, "
            "and writes them with --compare or --showcase"
        )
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
    is_vrm = suffix in (".vrm", ".vrma")
    if suffix == ".pt" or entry is _ROBOT_MODEL or (is_vrm and not options.preserve):
        raise UsageError(f"{path}: {suffix[1:].upper()} is read but not written; write .glb")
    if suffix not in entry.extensions and (suffix in EXTENSIONS or entry.needs_blender):
        raise UsageError(
            f"{path}: the format {entry.name!r} needs the extension {entry.extensions[0]}"
        )
    check_options(entry, options)
    return entry


def check_options(entry: Format, options: WriteOptions) -> None:
    """Refuse any option that is not for this format."""
    if options.engine and entry.name not in ENGINE_FORMATS:
        raise UsageError(f"--engine is for FBX and glTF, not {entry.label}")
    if options.add_root and (entry.skeletons or entry.name == "reference"):
        raise UsageError(f"{entry.label} has no place for a root bone; write BVH, glTF or FBX")
    for other in FORMATS.values():
        for option in other.options:
            if getattr(options, option) and option not in entry.options:
                raise UsageError(
                    f"the option {option} is for the format {other.name!r}, not {entry.name!r}"
                )
