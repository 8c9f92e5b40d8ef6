"""Clips to their files: on their own skeleton, on another, or baked onto a character."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..body.humanoid.roles import merged
from ..body.standard import NAMED
from ..errors import AnimaticaError, UsageError
from ..files import blaming, record_inputs
from ..formats.gltf.reading import open_document
from ..formats.options import ReadOptions, WriteOptions
from ..formats.source import with_roles
from ..formats.table import EXTENSIONS, FORMATS, Format, format_of, output_format
from ..motion import Clip, Skeleton
from ..motion.arrays import length
from ..outputs import check_writable
from ..progress import Progress
from ..retargeting import retarget
from ..solve.root_motion import in_place
from ..words import listed
from .environment import has_blender
from .reading import GLTF, open_scene, open_source, read_clip, run_on
from .worker import Worker
from .writing import at_rate, numbered, replacing_scene, write_clip

SCENES = ("blend", "fbx", "usd", "gltf", "glb")
_IMPORT_TOLERANCE = 0.1  # of the longest chain: a misread axis moves a limb farther than this
_KIMODO = FORMATS["kimodo"]


@dataclass(frozen=True)
class Rig:
    """A file that holds a rig, or the name of a standard skeleton. None is the open scene."""

    source: Path | str | None
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def named(cls, given: str, options: ReadOptions) -> "Rig":
        if given.lower() in NAMED:
            return cls(given.lower(), options)
        if Path(given).suffix.lower() not in EXTENSIONS and not Path(given).exists():
            raise AnimaticaError(f"{given}: no such file, and none of {listed(NAMED)}")
        return cls(Path(given), options)

    @cached_property
    def is_character(self) -> bool:
        """Whether Blender opens it as a scene with an armature. For a glTF that takes a skin."""
        if not isinstance(self.source, Path):
            return self.source is None
        if format_of(self.source).name not in GLTF:
            return format_of(self.source).name in SCENES
        return self.source.suffix.lower() != ".vrma" and self._gltf_has("skins")

    @property
    def has_meshes(self) -> bool:
        """Whether it may have meshes, which a bare skeleton leaves out."""
        is_gltf = isinstance(self.source, Path) and format_of(self.source).name in GLTF
        return self._gltf_has("meshes") if is_gltf else self.is_character

    def _gltf_has(self, kind: str) -> bool:
        assert isinstance(self.source, Path)
        with blaming(self.source):
            return bool(open_document(self.source).all(kind))

    @property
    def is_blend(self) -> bool:
        path = self.source
        return path is None or (isinstance(path, Path) and format_of(path).name == "blend")

    def goes_into(self, kind: Format) -> bool:
        """Whether a file of this kind gets the character itself, meshes and all."""
        writable = kind.in_blender or has_blender()
        return kind.name in SCENES and writable and self.is_character

    def body(self, worker: Worker, progress: Progress) -> Clip | Skeleton:
        if isinstance(self.source, str):
            return NAMED[self.source].with_roles(self.options.role_map)
        return run_on(self.source, read_body, worker, progress, options=self.options)


@dataclass(frozen=True)
class Delivered:
    """The files written, and the length and rate of the motion in them."""

    paths: list[Path]
    frames: int
    fps: float
    notes: list[str]


@dataclass(frozen=True)
class Delivery:
    """Where clips go. `source` is the rig that they are on, and `to` another to put them on."""

    output: Path
    writing: WriteOptions
    source: Rig
    to: Rig | None = None
    travel: str = "hips"

    def __post_init__(self) -> None:
        rig = self.character
        if rig and (rig.options.units or rig.options.up or rig.options.source_fps):
            raise UsageError(
                "motion read with --units, --up or --source-fps no longer fits its rig; "
                "write it to a format that holds no rig, such as .json"
            )
        if not rig and self.travel in ("root", "object"):
            raise UsageError(
                f"--travel {self.travel} needs a character, in a format that holds one"
            )
        if rig and self.writing.fps and self.output.suffix.lower() == ".blend" and rig.is_blend:
            raise UsageError(
                "a .blend keeps its scene's rate; leave out --fps, or write FBX or glTF"
            )
        self._protect(self.output)

    @property
    def character(self) -> Rig | None:
        """The rig that the output holds, if it holds one."""
        rig = self.to or self.source
        return rig if rig.goes_into(output_format(self.output, self.writing)) else None

    def read(self, worker: Worker, progress: Progress) -> Clip:
        """The source's motion. If it is to go back onto that rig, then as Blender sees it."""
        path, own = self.source.source, self.character is self.source
        assert not isinstance(path, str)
        job = sample_scene if own else read_clip
        options = self.source.options
        clip = run_on(path, job, worker, progress, as_scene=own, options=options)
        if own and path and format_of(path).name in GLTF:
            clip = clip.noting(*_import_errors(clip, path, options))
        self._protect(self.output)
        return clip

    def _protect(self, path: Path) -> None:
        """Refuse an output before the long work, as far as the inputs are known by then."""
        sources = (rig.source for rig in (self.source, self.to) if rig)
        record_inputs(source for source in sources if isinstance(source, Path))
        check_writable(path)

    def deliver(self, clips: list[Clip], worker: Worker, progress: Progress) -> Delivered:
        """A .blend with a character takes all the clips as its actions. Others are numbered."""
        kind, rig = output_format(self.output, self.writing), self.character
        clips = [at_rate(clip, self.writing.fps or clip.fps) for clip in clips]
        groups = [clips] if rig and kind.name == "blend" else [[clip] for clip in clips]
        paths, notes = numbered(self.output, len(groups)), []
        for path in paths:
            self._protect(path)
        body = self.to.body(worker, progress) if self.to and not rig else None
        if not rig and kind.name in SCENES and (shown := self.to or self.source).has_meshes:
            cause = "would need Blender" if shown.is_character else "has no skin"
            notes.append(f"Only the skeleton is written: the mesh {cause}")
        frames, fps = len(clips[0]), clips[0].fps
        for group, path in zip(groups, paths, strict=True):
            if rig:
                baked_notes, frames, fps = self._bake(rig, group, path, worker, progress)
                notes += baked_notes
                continue
            clip = group[0] if body is None else retarget(group[0], body)
            clip = in_place(clip) if self.travel == "in_place" else clip
            notes += write_clip(clip, path, self._holding(clip, kind), progress, worker)
        return Delivered(paths, frames, fps, list(dict.fromkeys(notes)))

    def _holding(self, clip: Clip, kind: Format) -> WriteOptions:
        """Options that keep the rig which was asked for: no format may swap it for its own."""
        if not self.to or kind.holds(clip.skeleton):
            return self.writing
        if kind.name == "amass" and not self.writing.format and _KIMODO.holds(clip.skeleton):
            return replace(self.writing, format=_KIMODO.name)
        raise UsageError(f"{kind.label} cannot hold that rig; leave out --to, or write BVH or glTF")

    def _bake(
        self, rig: Rig, clips: list[Clip], path: Path, worker: Worker, progress: Progress
    ) -> tuple[list[str], int, float]:
        assert not isinstance(rig.source, str)
        kind = output_format(self.output, self.writing)
        with replacing_scene(path, kind, clips[-1], worker, progress) as scratch:
            return run_on(
                rig.source,
                bake_and_save,
                worker,
                progress,
                as_scene=True,
                options=rig.options,
                clips=clips,
                foreign=rig is self.to,
                travel=self.travel,
                output=scratch,
                kind=kind.name,
            )


def _import_errors(imported: Clip, path: Path, options: ReadOptions) -> list[str]:
    """A note if Blender's glTF importer poses the rig otherwise than the file does.

    It does so under a mirrored armature. The first frames are compared.
    """
    try:
        stored = read_clip(path, replace(options, action=imported.name), Progress())
    except AnimaticaError:  # Blender has names of its own for some armatures and actions
        return []
    names = [name for name in imported.skeleton.names if name in stored.skeleton.names]
    ours, theirs = (
        clip[:1].positions()[0, list(map(clip.skeleton.index, names))]
        for clip in (stored, imported)
    )
    gaps = length(ours - theirs)
    if gaps.max(initial=0.0) <= _IMPORT_TOLERANCE * stored.skeleton.reach[0]:
        return []
    return [
        f"Blender's glTF importer puts {names[gaps.argmax()]!r} {gaps.max() * 100:.0f} cm "
        "from where the file has it, so the result is wrong too; write a bare skeleton, as .bvh"
    ]


def sample_scene(path: Path | None, options: ReadOptions, progress: Progress) -> Clip:
    return with_roles(open_scene(path, options, progress).clip(options.action), options)


def read_body(path: Path | None, options: ReadOptions, progress: Progress) -> Clip | Skeleton:
    source = open_source(path, options, progress)
    body = source.body() if source.body else source.clip(None)
    return (
        body.with_roles(merged(body.roles, options.role_map))
        if isinstance(body, Skeleton)
        else with_roles(body, options)
    )


def bake_and_save(
    path: Path | None,
    options: ReadOptions,
    clips: list[Clip],
    foreign: bool,
    travel: str,
    output: Path,
    kind: str,
    progress: Progress,
) -> tuple[list[str], int, float]:
    """The notes, and the length and rate of the last clip in the scene."""
    from ..blender.baking import baked_length
    from ..blender.exporters import save_scene

    scene = open_scene(path, options, progress)
    notes = (scene.receive if foreign else scene.bake)(clips, travel, exporting=kind != "blend")
    notes += save_scene(output, kind, scene.armature, clips[-1].name)
    return notes, baked_length(clips[-1], scene.fps), scene.fps
