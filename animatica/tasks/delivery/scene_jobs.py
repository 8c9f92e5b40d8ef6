"""What a worker does to write takes through Blender. Each job replaces its process's scene."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...bake_options import BakeOptions
from ...formats.options import ReadOptions, WriteOptions
from ...looping import ground_speed
from ...motion import Clip, loops
from ...motion.filters import runs
from ...motion.resample import frames_at_rate
from ...notes import FRAMES, Note, warning
from ...progress import Progress
from ...retargeting.options import FitOptions
from ..reader import open_scene
from .take import Take, naming_errors


@dataclass(frozen=True)
class TakeSummary:
    """A take as it was written. `speed` is a loop's over the ground in m/s, and else None."""

    name: str
    frames: int
    fps: float
    speed: float | None = None

    @classmethod
    def of(cls, clip: Clip, fps: float | None = None) -> "TakeSummary":
        """Of a clip that still has its travel, once it is baked at `fps`."""
        fps, is_loop = fps or clip.fps, clip.loop or loops.is_closed(clip)
        return cls(
            clip.name, frames_at_rate(clip, fps), fps, ground_speed(clip) if is_loop else None
        )


Written = tuple[list[Note], list[TakeSummary]]


@dataclass(frozen=True)
class SceneToSave:
    """The takes that a worker is to put in a scene, and the scratch path where it saves that.

    `writing` names its `format`. With `fitting`, the takes are from another rig.
    """

    takes: list[Take]
    output: Path
    writing: WriteOptions
    baking: BakeOptions
    fitting: FitOptions | None = None


def save_character(
    path: Path | None, options: ReadOptions, saving: SceneToSave, progress: Progress
) -> Written:
    """Open a character, bake each take onto it as an action, and save it playing the last."""
    from ...blender.io.scene_takes import SceneTakes

    source, preserve = open_scene(path, options, progress), saving.writing.preserve
    on_rig = SceneTakes(source, saving.baking, saving.writing)
    target, summaries = source.target() if saving.fitting else None, []
    for take in saving.takes:
        clip = take.clip
        if target:
            with naming_errors(clip, len(saving.takes)):
                clip = target.receive(clip, saving.fitting, progress)
            on_rig.add(clip)
        elif preserve and take.is_untouched and not options.frames:
            on_rig.change_rate(clip.fps)
        else:
            on_rig.add_over(clip, take.action, take.is_repair)
        summaries.append(TakeSummary.of(clip, source.fps))
    return on_rig.save(saving.output, every_action=preserve), summaries


def save_rig(
    path: Path,
    options: ReadOptions,
    output: Path,
    writing: WriteOptions,
    every_action: bool,
    progress: Progress,
) -> list[Note]:
    """Open a .blend, and save just one rig of it with its meshes, and what it plays or all."""
    from ...blender.io.game_rig import unlink_other_objects
    from ...blender.io.scene_takes import SceneTakes

    source = open_scene(path, options, progress)
    unlink_other_objects(source.armature)  # as the user asked, so its note is not passed on
    return SceneTakes(source, BakeOptions(), writing).save(output, every_action)


def save_character_pair(
    path: Path | None, options: ReadOptions, saving: SceneToSave, progress: Progress
) -> Written:
    """Open a character, bake one person onto it and the other onto a copy, and save both.

    The notes have a warning if the two meshes intersect.
    """
    from ...blender import mesh_collision
    from ...blender.io.scene_source import SceneSource
    from ...blender.io.scene_takes import SceneTakes
    from ...blender.skin import duplicate_character

    first = open_scene(path, options, progress)
    copy_name = duplicate_character(first.armature).name
    second = SceneSource(replace(options, armature=copy_name), "blend", progress, first.declared)
    people = [SceneTakes(each, saving.baking, saving.writing) for each in (first, second)]
    for on_rig, source, take in zip(people, (first, second), saving.takes, strict=True):
        on_rig.add(source.target().receive(take.clip, saving.fitting, progress))
    armature: Any = first.armature  # the stubs do not know that it has an action by now
    start, end = map(round, armature.animation_data.action.frame_range)
    frames = np.arange(start, end + 1)
    touching = mesh_collision.mesh_contacts(armature, second.armature, frames.tolist())
    notes = [*people[1].notes(), *people[0].save(saving.output, name="Both")]
    if spans := runs(np.isin(frames, touching)):
        message = f"The two meshes cut each other on scene {FRAMES}"
        notes.append(warning("meshes_intersect", message, frames=spans).shifted(start))
    return notes, [TakeSummary("Both", len(frames), first.fps)]


def save_bare_pair(saving: SceneToSave, progress: Progress) -> Written:
    """Save a new scene with a bare armature for each of two people."""
    from ...blender.builder import add_clip
    from ...blender.io import importers
    from ...blender.io.scene_source import SceneSource
    from ...blender.io.scene_takes import SceneTakes

    left, right = (take.clip for take in saving.takes)
    _, skeleton, notes = importers.new_scene(left)
    on_rig = SceneTakes(
        SceneSource(ReadOptions(), "new", progress, {}), BakeOptions(), saving.writing
    )
    on_rig.add(left.replace(skeleton=skeleton, resting=frozenset()))
    add_clip(right, "Armature", 1)
    notes += [*on_rig.save(saving.output, name="Both"), *right.notes]
    return notes, [TakeSummary("Both", len(left), left.fps)]
