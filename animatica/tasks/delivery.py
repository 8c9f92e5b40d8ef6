"""Writes a task's clips: on their own skeleton, on another, or baked onto a character."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..bake_options import BakeOptions
from ..body.standard import STANDARD_SKELETONS
from ..errors import AnimaticaError, UsageError
from ..files import prefix_errors, record_inputs
from ..formats.gltf.reader import open_document
from ..formats.options import ReadOptions, WriteOptions
from ..formats.table import EXTENSIONS, FORMATS, Format, format_of, output_format
from ..motion import Clip, Skeleton
from ..motion.arrays import length
from ..motion.filters import runs
from ..notes import FRAMES, Note, distinct, info, warning
from ..outputs import check_writable
from ..progress import Progress
from ..retargeting.options import FitOptions
from ..retargeting.pipeline import retarget_with
from ..solve.root_motion import in_place
from ..words import listed
from .environment import has_blender, require_blender
from .options import TargetOptions
from .reader import is_gltf, open_scene, read_body, read_clip, read_file, run_on_file, sample_scene
from .worker import Worker
from .writer import numbered_paths, replacing_scene, resample_for_output, write_clip

SCENE_FORMATS = ("blend", "fbx", "usd", "gltf", "glb")  # those that can hold a mesh
_IMPORT_TOLERANCE = 0.1  # of the longest chain: a misread axis moves a limb farther than this

_SavedScene = tuple[list[Note], int, float]  # the notes, and the motion's frame count and rate


@dataclass(frozen=True)
class RigSource:
    """Where a rig comes from: a file, a standard skeleton's name, or None for the open scene."""

    source: Path | str | None
    options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def named(cls, given: str, options: ReadOptions) -> "RigSource":
        """From what a user typed: a standard skeleton's name in any case, or a file's."""
        if given.lower() in STANDARD_SKELETONS:
            return cls(given.lower(), options)
        if Path(given).suffix.lower() not in EXTENSIONS and not Path(given).exists():
            raise AnimaticaError(f"{given}: no such file, and none of {listed(STANDARD_SKELETONS)}")
        return cls(Path(given), options)

    @cached_property
    def is_character(self) -> bool:
        """Whether Blender opens it as a scene with an armature. A glTF needs a skin for that."""
        if not isinstance(self.source, Path):
            return self.source is None
        if is_gltf(self.source):
            return self.source.suffix.lower() != ".vrma" and _gltf_has(self.source, "skins")
        return format_of(self.source).name in SCENE_FORMATS

    @property
    def has_meshes(self) -> bool:
        """Whether it may have meshes, which a bare skeleton leaves out."""
        if isinstance(self.source, Path) and is_gltf(self.source):
            return _gltf_has(self.source, "meshes")
        return self.is_character

    @property
    def is_blend(self) -> bool:
        """Whether it is a .blend or the open scene."""
        if isinstance(self.source, Path):
            return format_of(self.source).name == "blend"
        return self.source is None

    def body(self, worker: Worker, progress: Progress) -> Clip | Skeleton:
        """Read the rig as a target for retargeting."""
        if isinstance(self.source, str):
            return STANDARD_SKELETONS[self.source].with_roles(self.options.role_map)
        return run_on_file(self.source, read_body, worker, progress, options=self.options)


def _gltf_has(path: Path, section: str) -> bool:
    """Whether a glTF file has any entry in a top-level list, such as "skins"."""
    with prefix_errors(path):
        return bool(open_document(path).all(section))


@dataclass(frozen=True)
class Delivery:
    """Where clips go. `source` is the rig that they are on, and `to` another to put them on.

    Options that do not go together, and an output that is an input, are refused on creation.
    """

    output: Path
    writing: WriteOptions
    source: RigSource
    to: RigSource | None = None
    baking: BakeOptions = field(default_factory=BakeOptions)
    fitting: FitOptions = field(default_factory=FitOptions)

    @classmethod
    def of(
        cls, source: RigSource, output: Path, writing: WriteOptions, target: TargetOptions
    ) -> "Delivery":
        """From a task's options. The target's scripts are trusted if the source's are."""
        reading = ReadOptions(
            armature=target.to_armature,
            roles=target.to_roles,
            trust_scripts=source.options.trust_scripts,
        )
        to = RigSource.named(target.to, reading) if target.to else None
        return cls(output, writing, source, to, target.baking, target.fitting)

    def __post_init__(self) -> None:
        rig = self.character
        if rig and (rig.options.units or rig.options.up or rig.options.source_fps):
            raise UsageError(
                "motion read with --units, --up or --source-fps no longer fits its rig; "
                "write it to a format that holds no rig, such as .json"
            )
        if not rig and self.baking.travel in ("root", "object"):
            raise UsageError(
                f"--travel {self.baking.travel} needs a character, in a format that holds one"
            )
        keeps_controls = rig and self.format.name == "blend"
        if not keeps_controls and (self.baking.tolerance or self.baking.limbs != "fk"):
            raise UsageError(
                "--tolerance and --limbs need a character (the input, or --to), written as .blend"
            )
        if rig and self.writing.fps and self.output.suffix.lower() == ".blend" and rig.is_blend:
            raise UsageError(
                "a .blend keeps its scene's rate; leave out --fps, or write FBX or glTF"
            )
        self._check_writable(self.output)

    @property
    def format(self) -> Format:
        return output_format(self.output, self.writing)

    @property
    def character(self) -> RigSource | None:
        """The rig that the output holds, meshes and all. None if it holds a bare skeleton."""
        rig = self.to or self.source
        can_hold = self.format.name in SCENE_FORMATS and (
            self.format.needs_blender or has_blender()
        )
        return rig if can_hold and rig.is_character else None

    def read(self, worker: Worker, progress: Progress) -> Clip:
        """Read the source's motion. If it is to go back onto that rig, then as Blender plays it."""
        path, options = self.source.source, self.source.options
        assert not isinstance(path, str)
        if self.character is self.source:
            clip = run_on_file(path, sample_scene, worker, progress, as_scene=True, options=options)
            if path and is_gltf(path):
                clip = clip.noting(*_gltf_import_warnings(clip, path, options))
        else:
            clip = read_file(path, options, worker, progress)
        self._check_writable(self.output)
        return clip

    def deliver(
        self, clips: list[Clip], worker: Worker, progress: Progress, as_pair: bool = False
    ) -> dict[str, Any]:
        """Write each clip to a numbered file, or all as the actions of a character in one .blend.

        With `as_pair` the clips are two people, who share one scene if the output can hold one.
        Returns the "outputs", the "frames" and "fps" of the motion in them, and the "notes".
        """
        rig = self.character
        share_a_scene = as_pair and self.format.name in SCENE_FORMATS and has_blender()
        clips = [resample_for_output(clip, self.writing.fps or clip.fps) for clip in clips]
        frames, fps = len(clips[0]), clips[0].fps
        in_one_file = share_a_scene or (rig and self.format.name == "blend")
        paths = numbered_paths(self.output, 1 if in_one_file else len(clips))
        for path in paths:
            self._check_writable(path)
        notes: list[Note] = []
        if not rig:
            clips = self._on_bare_skeleton(clips, worker, progress)
            notes += self._mesh_warnings()
        groups = [clips] if in_one_file else [[clip] for clip in clips]
        for group, path in zip(groups, paths, strict=True):
            if rig or share_a_scene:
                baking_notes, frames, fps = self._save(group, path, share_a_scene, worker, progress)
                notes += baking_notes
            else:
                notes += write_clip(group[0], path, self._writing_for(group[0]), progress, worker)
        if as_pair and not share_a_scene:
            message = "The files hold left, then right, with one origin"
            notes.append(info("pair_in_two_files", message))
        outputs = list(map(str, paths))
        return {"outputs": outputs, "frames": frames, "fps": fps, "notes": distinct(notes)}

    def _check_writable(self, path: Path) -> None:
        """Refuse an output before the long work, as far as the inputs are known by then."""
        sources = (rig.source for rig in (self.source, self.to) if rig)
        record_inputs(source for source in sources if isinstance(source, Path))
        check_writable(path)

    def _on_bare_skeleton(
        self, clips: list[Clip], worker: Worker, progress: Progress
    ) -> list[Clip]:
        """The clips retargeted onto `to`, if given, and without root motion if asked."""
        if self.to:
            body = self.to.body(worker, progress)
            clips = [retarget_with(clip, body, self.fitting, progress) for clip in clips]
        return [in_place(clip) for clip in clips] if self.baking.travel == "in_place" else clips

    def _mesh_warnings(self) -> list[Note]:
        """A warning if the rig has a mesh that the format could hold, for an output without it."""
        rig = self.to or self.source
        if self.format.name not in SCENE_FORMATS or not rig.has_meshes:
            return []
        cause = "would need Blender" if rig.is_character else "has no skin"
        return [warning("mesh_left_out", f"Only the skeleton is written: the mesh {cause}")]

    def _writing_for(self, clip: Clip) -> WriteOptions:
        """Options that keep the rig which was asked for: no format may swap it for its own."""
        if not self.to or self.format.holds(clip.skeleton):
            return self.writing
        is_any_npz = self.format.name == "amass" and not self.writing.format
        if is_any_npz and FORMATS["kimodo"].holds(clip.skeleton):
            return replace(self.writing, format="kimodo")
        raise UsageError(
            f"{self.format.label} cannot hold that rig; leave out --to, or write BVH or glTF"
        )

    def _save(
        self, clips: list[Clip], path: Path, as_pair: bool, worker: Worker, progress: Progress
    ) -> _SavedScene:
        """Have Blender write one file: the character with the clips baked, or a pair of people."""
        rig = self.character
        if as_pair:
            require_blender(f"writing two people as {self.format.label}")
        playing = clips[0] if as_pair else clips[-1]
        # Tweak controls are left at rest for the animator, and only a .blend has controls.
        baking = self.baking
        if self.format.name != "blend":
            baking = replace(baking, exact_tweaks=True)
        with replacing_scene(path, self.format, playing, worker, progress) as scratch:
            saving = _SceneToSave(
                clips, rig is self.to, self.fitting, baking, scratch, self.format.name
            )
            if not rig:
                return worker.run(_save_bare_pair, progress, saving=saving)
            assert not isinstance(rig.source, str)
            job = _save_character_pair if as_pair else _save_character
            return run_on_file(
                rig.source, job, worker, progress, as_scene=True, options=rig.options, saving=saving
            )


def _gltf_import_warnings(imported: Clip, path: Path, options: ReadOptions) -> list[Note]:
    """A warning if Blender's glTF importer poses the rig otherwise than the file does.

    It does so under a mirrored armature. The first frames are compared.
    """
    try:
        stored = read_clip(path, replace(options, action=imported.name), Progress())
    except AnimaticaError:  # Blender has names of its own for some armatures and actions
        return []
    names = [name for name in imported.skeleton.names if name in stored.skeleton.names]
    in_file, in_scene = (
        clip[:1].positions()[0, list(map(clip.skeleton.index, names))]
        for clip in (stored, imported)
    )
    gaps = length(in_file - in_scene)
    if gaps.max(initial=0.0) <= _IMPORT_TOLERANCE * stored.skeleton.reach[0]:
        return []
    joint, gap = names[gaps.argmax()], gaps.max()
    message = (
        f"Blender's glTF importer puts {joint!r} {gap * 100:.0f} cm from where the file has it, "
        "so the result is wrong too; write a bare skeleton, as .bvh"
    )
    return [warning("gltf_import_differs", message, joints=[joint], figures={"distance_m": gap})]


@dataclass(frozen=True)
class _SceneToSave:
    """What a worker is to put in a scene, and where it saves that."""

    clips: list[Clip]
    from_another_rig: bool
    fitting: FitOptions
    baking: BakeOptions
    output: Path
    format_name: str

    @property
    def is_export(self) -> bool:
        """Whether an exporter writes the file, as opposed to Blender saving a .blend."""
        return self.format_name != "blend"


def _save_character(
    path: Path | None, options: ReadOptions, saving: _SceneToSave, progress: Progress
) -> _SavedScene:
    """Open a character, bake each clip onto it as an action, and save it playing the last."""
    from ..blender.baking.baker import baked_length
    from ..blender.io.exporters import save_scene

    scene, last = open_scene(path, options, progress), saving.clips[-1]
    if saving.from_another_rig:
        notes = scene.receive(saving.clips, saving.fitting, saving.baking, saving.is_export)
    else:
        notes = scene.bake(saving.clips, saving.baking, saving.is_export)
    notes += save_scene(saving.output, saving.format_name, scene.armature, last.name)
    return notes, baked_length(last, scene.fps), scene.fps


def _save_character_pair(
    path: Path | None, options: ReadOptions, saving: _SceneToSave, progress: Progress
) -> _SavedScene:
    """Open a character, bake one person onto it and the other onto a copy, and save both.

    Returns the notes, with a warning if the two meshes intersect, the frame count and the rate.
    """
    from ..blender import mesh_collision
    from ..blender.io.exporters import save_scene
    from ..blender.io.scene_source import SceneSource
    from ..blender.skin import duplicate_character

    first = open_scene(path, options, progress)
    copy_name = duplicate_character(first.armature).name
    second = SceneSource(replace(options, armature=copy_name), "blend", progress, first.declared)
    notes = first.receive(saving.clips[:1], saving.fitting, saving.baking, saving.is_export)
    notes += second.receive(saving.clips[1:], saving.fitting, saving.baking, saving.is_export)
    armature: Any = first.armature  # the stubs do not know that it has an action by now
    start, end = map(round, armature.animation_data.action.frame_range)
    frames = np.arange(start, end + 1)
    touching = mesh_collision.mesh_contacts(armature, second.armature, frames.tolist())
    if spans := runs(np.isin(frames, touching)):
        message = f"The two meshes cut each other on scene {FRAMES}"
        notes.append(warning("meshes_intersect", message, frames=spans).shifted(start))
    notes += save_scene(saving.output, saving.format_name, armature, "Both")
    return notes, len(frames), first.fps


def _save_bare_pair(saving: _SceneToSave, progress: Progress) -> _SavedScene:
    """In a worker: save a new scene with a bare armature for each of two people."""
    from ..blender.builder import add_clip
    from ..blender.io import importers
    from ..blender.io.exporters import save_scene

    left, right = saving.clips
    notes = [*importers.new_scene(left), *left.notes, *right.notes]
    notes += save_scene(saving.output, saving.format_name, add_clip(right, "Armature", 1), "Both")
    return notes, len(left), left.fps
