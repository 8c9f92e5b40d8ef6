"""Adds imported or retargeted clips to the scene as new actions."""

from collections.abc import Callable
from functools import partial

from bpy.types import Object

from ...blender.access import current_scene
from ...blender.builder import add_action
from ...blender.scene.timeline import set_rate
from ...blender.targets import TargetRig
from ...failures import Failures
from ...motion import Clip
from ...progress import Progress
from ...words import count
from .. import jobs
from ..jobs import Report, Steps
from ..rig_handle import RigHandle


def add_actions(
    clips: list[Clip],
    armature_for: Callable[[Clip], tuple[Object, Clip]],
    travel: str,
    failures: Failures,
    verb: str,
    use_rate: bool = False,
) -> Report:
    """Bake each clip as a new action, all in one undo step, and report "<verb> 3 actions".

    `armature_for` returns a clip's armature, and the clip as that armature can play it.
    `failures` are those of the job so far. With `use_rate` the scene gets the first clip's rate,
    unless no clip can be added.
    """
    scene, notes, added = current_scene(), [], 0
    old_rate = scene.render.fps, scene.render.fps_base
    if use_rate and clips:
        set_rate(scene, clips[0].fps)
    for clip in clips:
        with failures.caught(clip.name):
            armature, playable = armature_for(clip)
            baked = add_action(playable, armature, scene.frame_start, travel)
            baked.action.use_fake_user = True
            added += 1
            notes += [n.about(clip.name) if len(clips) > 1 else n for n in baked.notes]
    if not added:
        if use_rate:
            scene.render.fps, scene.render.fps_base = old_rate
        return Report.of_errors(failures)
    jobs.push_undo(f"{verb} Motion")
    headline = f"{verb} {count(added, 'action')}"
    if failures:
        headline += f", {len(failures)} failed"
    return Report.of_batch(headline, failures, notes)


def add_retargeted(
    clips: list[Clip],
    rig: RigHandle,
    travel: str,
    failures: Failures,
    verb: str,
    progress: Progress,
    use_rate: bool = False,
) -> Steps[Report]:
    """Retarget the clips onto one armature on a thread, and then add them as `add_actions` does."""
    work = partial(_retarget_each, clips, rig.target(), failures, progress)
    clips = yield from jobs.in_thread(work, still_wanted=rig.armature)
    progress.report(0.95, "Baking")
    yield
    armature = rig.armature()
    return add_actions(clips, lambda clip: (armature, clip), travel, failures, verb, use_rate)


def _retarget_each(
    clips: list[Clip], target: TargetRig, failures: Failures, progress: Progress
) -> list[Clip]:
    """The clips on the target's skeleton. One that fails is left out, and added to `failures`."""
    retargeted = []
    for index, clip in enumerate(clips):
        progress.report(index / len(clips), f"Retargeting {clip.name}")
        with failures.caught(clip.name):
            retargeted.append(target.receive(clip))
    return retargeted
