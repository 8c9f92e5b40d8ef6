"""Two people in one scene, each on a rig of their own. The jobs replace their process's scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from ...bake_options import BakeOptions
from ...formats.options import ReadOptions
from ...motion.filters import runs
from ...notes import FRAMES, OPTIONS, warning
from ...progress import Progress
from ..reader import open_scene, run_on_file
from ..worker import Worker
from .rig_source import RigSource
from .scene_jobs import SceneToSave, TakeSummary, Written

if TYPE_CHECKING:
    from ...blender.io.scene_source import SceneSource
    from ...blender.io.scene_takes import SceneTakes
    from ...blender.targets import GroundPlacement


@dataclass(frozen=True)
class Cast:
    """One or two rigs with a take baked on each. Both start from the first one's `placement`."""

    sources: "list[SceneSource]"
    takes: "list[SceneTakes]"
    placement: "GroundPlacement"


@contextmanager
def partner_file(
    rig: RigSource | None, worker: Worker, progress: Progress
) -> Iterator[Path | None]:
    """A temporary .blend of the second person's character, for `SceneToSave.partner`."""
    if rig is None:
        yield None
        return
    assert isinstance(rig.source, Path)
    with TemporaryDirectory() as folder:
        saved = Path(folder, "partner.blend")
        run_on_file(
            rig.source,
            save_partner,
            worker,
            progress,
            as_scene=True,
            options=rig.options,
            saved=saved,
        )
        yield saved


def save_partner(path: Path, options: ReadOptions, saved: Path, progress: Progress) -> None:
    from ...blender.io.character_transfer import save_character

    save_character(open_scene(path, options, progress).armature, saved)


def baked_cast(
    path: Path | None, options: ReadOptions, saving: SceneToSave, progress: Progress
) -> Cast:
    """Open a character, add the partner or a copy if there are two takes, and bake each one's."""
    from ...blender.io.character_transfer import append_character
    from ...blender.io.scene_source import SceneSource
    from ...blender.io.scene_takes import SceneTakes
    from ...blender.skin import duplicate_character

    first = open_scene(path, options, progress)
    sources = [first]
    if saving.partner:
        partner = ReadOptions(armature=append_character(saving.partner).name)
        sources.append(SceneSource(partner, "blend", progress, saving.takes[1].clip.skeleton.roles))
    elif len(saving.takes) > 1:
        copy = replace(options, armature=duplicate_character(first.armature).name)
        sources.append(SceneSource(copy, "blend", progress, first.declared))
    targets = [source.target() for source in sources]
    on_rigs = [SceneTakes(each, saving.baking, saving.writing) for each in sources]
    for source, target, on_rig, take in zip(sources, targets, on_rigs, saving.takes, strict=True):
        on_stage = replace(target, placement=targets[0].placement)
        on_rig.add(on_stage.receive(take.clip, saving.fitting, progress))
        if saving.names_rigs:
            source.armature.name = take.clip.name
    return Cast(sources, on_rigs, targets[0].placement)


def save_character_pair(
    path: Path | None, options: ReadOptions, saving: SceneToSave, progress: Progress
) -> Written:
    """Save a scene with both people's characters. The notes tell if their meshes intersect."""
    from ...blender import mesh_collision

    cast = baked_cast(path, options, saving, progress)
    armatures: Any = [source.armature for source in cast.sources]  # each has an action by now
    start, end = map(round, armatures[0].animation_data.action.frame_range)
    frames = np.arange(start, end + 1)
    touching = mesh_collision.mesh_contacts(armatures[0], armatures[1], frames.tolist())
    notes = [*cast.takes[1].notes(), *cast.takes[0].save(saving.output, name="Both")]
    if spans := runs(np.isin(frames, touching)):
        text = f"The two meshes cut each other on scene {FRAMES}; {OPTIONS} moves them apart"
        note = warning("meshes_intersect", text, frames=spans, options=["clearance"])
        notes.append(note.shifted(start))
    return notes, [TakeSummary("Both", len(frames), cast.sources[0].fps)]


def save_bare_pair(saving: SceneToSave, progress: Progress) -> Written:
    """Save a new scene with a bare armature for each of two people."""
    from ...blender.builder import add_clip
    from ...blender.io import importers
    from ...blender.io.scene_source import SceneSource
    from ...blender.io.scene_takes import SceneTakes

    left, right = (take.clip for take in saving.takes)
    armature, skeleton, notes = importers.new_scene(left)
    on_rig = SceneTakes(
        SceneSource(ReadOptions(), "new", progress, {}), BakeOptions(), saving.writing
    )
    on_rig.add(left.replace(skeleton=skeleton, resting=frozenset()))
    add_clip(right, right.name if saving.names_rigs else "Armature", 1)
    if saving.names_rigs:
        armature.name = left.name
    notes += [*on_rig.save(saving.output, name="Both"), *right.notes]
    return notes, [TakeSummary("Both", len(left), left.fps)]
