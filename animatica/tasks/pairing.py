"""Two people's clips, delivered into one scene where the output can hold one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..formats.options import ReadOptions
from ..formats.table import output_format
from ..motion import Clip
from ..motion.filters import runs
from ..motion.resample import resample
from ..progress import Progress
from ..retargeting import retarget
from ..solve.root_motion import in_place
from ..words import stretches
from .delivering import SCENES, Delivered, Delivery
from .environment import has_blender, require_blender
from .reading import open_scene, run_on
from .worker import Worker
from .writing import replacing_scene


def deliver_pair(
    delivery: Delivery, clips: list[Clip], worker: Worker, progress: Progress
) -> Delivered:
    kind, rig = output_format(delivery.output, delivery.writing), delivery.character
    if kind.name not in SCENES or not has_blender():
        done = delivery.deliver(clips, worker, progress)
        return replace(
            done,
            notes=[
                *done.notes,
                "The files hold left, then right, with one origin",
            ],
        )
    clips = [resample(clip, delivery.writing.fps or clip.fps) for clip in clips]
    if delivery.to and not rig:
        body = delivery.to.body(worker, progress)
        clips = [retarget(clip, body) for clip in clips]
    if not rig and delivery.travel == "in_place":
        clips = [in_place(clip) for clip in clips]
    require_blender(f"writing two people as {kind.label}")
    with replacing_scene(delivery.output, kind, clips[0], worker, progress) as scratch:
        job = {"clips": clips, "travel": delivery.travel, "output": scratch, "kind": kind.name}
        if rig:
            assert not isinstance(rig.source, str)
            notes, frames, fps = run_on(
                rig.source, stage_pair, worker, progress, True, options=rig.options, **job
            )
        else:
            notes, frames, fps = worker.run(stage_pair, progress, path=None, options=None, **job)
    return Delivered([delivery.output], frames, fps, list(dict.fromkeys(notes)))


def stage_pair(
    path: Path | None,
    options: ReadOptions | None,
    clips: list[Clip],
    travel: str,
    output: Path,
    kind: str,
    progress: Progress,
) -> tuple[list[str], int, float]:
    """On a character and its twin, or with no `options` on bare armatures. As `bake_and_save`."""
    from ..blender import company, scene_files
    from ..blender.building import add_clip
    from ..blender.exporters import save_scene
    from ..blender.scene_source import SceneSource

    if options is None:
        notes = [*scene_files.new_scene(clips[0]), *clips[0].notes, *clips[1].notes]
        notes += save_scene(output, kind, add_clip(clips[1], "Armature", 1), "Both")
        return notes, len(clips[0]), clips[0].fps
    first = open_scene(path, options, progress)
    name = company.twin(first.armature).name
    second = SceneSource(replace(options, armature=name), "blend", progress, first.declared)
    notes = first.receive(clips[:1], travel, kind != "blend")
    notes += second.receive(clips[1:], travel, kind != "blend")
    start, end = map(round, first.armature.animation_data.action.frame_range)
    frames = np.arange(start, end + 1)
    touching = company.mesh_contacts(first.armature, second.armature, frames.tolist())
    if spans := [(a + start, b + start) for a, b in runs(np.isin(frames, touching))]:
        notes.append(f"The two meshes cut each other on scene frames {stretches(spans, 8)}")
    notes += save_scene(output, kind, first.armature, "Both")
    return notes, len(frames), first.fps
