"""What a worker does to write takes through Blender. Each job replaces its process's scene."""

from dataclasses import dataclass
from pathlib import Path

from ...bake_options import BakeOptions
from ...formats.options import ReadOptions, WriteOptions
from ...looping import ground_speed
from ...motion import Clip, loops
from ...motion.resample import frames_at_rate
from ...notes import Note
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

    `writing` names its `format`. With `fitting`, the takes are from another rig. For a pair,
    `partner` is the second one's character if that is no copy of the first's, and `names_rigs` has
    each armature named after its take.
    """

    takes: list[Take]
    output: Path
    writing: WriteOptions
    baking: BakeOptions
    fitting: FitOptions | None = None
    partner: Path | None = None
    names_rigs: bool = False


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
