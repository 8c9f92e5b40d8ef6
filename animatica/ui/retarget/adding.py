"""Adds imported or retargeted clips to the scene as new actions."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from bpy.types import Scene

from ...bake_options import BakeOptions
from ...blender.access import current_scene
from ...blender.baking.baker import BakedTake
from ...blender.builder import blank_playback
from ...blender.scene.playback import Playback, protect_action
from ...blender.scene.timeline import set_rate
from ...blender.targets import TargetRig
from ...failures import Failures
from ...motion import Clip
from ...progress import Progress, Steps
from ...retargeting.options import FitOptions
from ...words import count
from .. import jobs
from ..baking import pending_takes
from ..files.origins import remember_origin
from ..jobs import Report
from ..rig_handle import RigHandle


def add_actions(
    clips: list[Clip],
    rig_for: Callable[[Clip], tuple[RigHandle, Clip]],
    options: BakeOptions,
    failures: Failures,
    verb: str,
    progress: Progress,
    use_rate: bool = False,
) -> Steps[Report]:
    """Bake each clip as a new action, and report "<verb> 3 actions". Each rig plays its last.

    `rig_for` returns a clip's rig, and the clip as that rig can play it. `failures` are those of
    the job so far. With `use_rate` the scene gets the first clip's rate, unless no clip is added.
    """
    start, notes = current_scene().frame_start, []
    blanks: dict[int, Playback] = {}  # by rig, from before it shows any of the new actions
    added: list[tuple[RigHandle, BakedTake]] = []
    with ExitStack() as unless_added:
        if use_rate and clips:
            unless_added.enter_context(_at_rate(current_scene(), clips[0].fps))
        with pending_takes(progress) as pending:
            for clip in clips:
                with failures.caught(clip.name):
                    rig, playable = rig_for(clip)
                    armature = rig.armature()
                    blank = blanks.setdefault(rig.armature_id, blank_playback(armature))
                    name = clip.name or armature.name
                    yield
                    baked = yield from pending.bake(
                        rig, playable, start, options, blank, name, full_size=False
                    )
                    remember_origin(baked.action, playable)
                    added.append((rig, baked))
                    notes += [n.about(clip.name) if len(clips) > 1 else n for n in baked.notes]
            last_takes = {rig.armature(): baked for rig, baked in added}
        if not added:
            return Report.of_errors(failures)
        unless_added.pop_all()
    for _, baked in added:
        protect_action(baked.action)
    for armature, baked in last_takes.items():
        protect_action(baked.play(armature).action)
    headline = f"{verb} {count(len(added), 'action')}"
    if failures:
        headline += f", {len(failures)} failed"
    return Report.of_batch(headline, failures, notes)


def _at_rate(scene: Scene, fps: float) -> ExitStack:
    """Set a scene's rate. Returns a context that restores the old one."""
    undo = ExitStack()
    undo.callback(_set_fps, scene, scene.render.fps, scene.render.fps_base)
    set_rate(scene, fps)
    return undo


def _set_fps(scene: Scene, fps: int, fps_base: float) -> None:
    with suppress(ReferenceError):  # the user has deleted the scene
        scene.render.fps, scene.render.fps_base = fps, fps_base


def add_retargeted(
    clips: list[Clip],
    rig: RigHandle,
    fitting: FitOptions,
    options: BakeOptions,
    failures: Failures,
    verb: str,
    progress: Progress,
    use_rate: bool = False,
) -> Steps[Report]:
    """Retarget the clips onto one armature on a thread, and add them in one undo step."""
    target = yield from rig.target()
    work = partial(_retarget_each, clips, target, fitting, failures, progress)
    clips = yield from jobs.in_thread(work, still_wanted=rig.armature)
    report = yield from add_actions(
        clips, lambda clip: (rig, clip), options, failures, verb, progress, use_rate
    )
    if not report.failed:
        jobs.push_undo(f"{verb} Motion")
    return report


def _retarget_each(
    clips: list[Clip],
    target: TargetRig,
    fitting: FitOptions,
    failures: Failures,
    progress: Progress,
) -> list[Clip]:
    """The clips on the target's skeleton. One that fails is left out, and added to `failures`."""
    retargeted = []
    for index, clip in enumerate(clips):
        progress.report(index / len(clips), f"Retargeting {clip.name}")
        with failures.caught(clip.name):
            # On another rig, the motion no longer fits the file that it came from.
            retargeted.append(target.receive(clip, fitting, progress).replace(origin=None))
    return retargeted
