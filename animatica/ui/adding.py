"""Clips from elsewhere, as new actions in the scene."""

from collections.abc import Callable
from functools import partial

import bpy
from bpy.types import Object

from ..blender.building import add_action
from ..blender.scene_files import set_rate
from ..blender.targets import Target
from ..errors import AnimaticaError
from ..files import blaming
from ..motion import Clip
from ..progress import Progress
from ..words import count, sentence
from . import jobs
from .jobs import Report, Steps
from .reference import Reference


def add_actions(
    clips: list[Clip],
    home: Callable[[Clip], tuple[Object, Clip]],
    travel: str,
    failures: list[str],
    verb: str,
    use_rate: bool = False,
) -> Report:
    """All in one step, so that one undo takes them back. `home` gives each clip its armature.

    With `use_rate` the scene gets the first clip's rate, unless no clip can be added.
    """
    scene, notes, added = bpy.context.scene, [], 0
    rate = scene.render.fps, scene.render.fps_base
    if use_rate and clips:
        set_rate(scene, clips[0].fps)
    for clip in clips:
        try:
            with blaming(clip.name):
                armature, fitting = home(clip)
                baked = add_action(fitting, armature, scene.frame_start, travel)
        except AnimaticaError as error:
            failures.append(str(error))
            continue
        baked.action.use_fake_user, added = True, added + 1
        notes += [f"{clip.name}: {note}" if len(clips) > 1 else note for note in baked.notes]
    if not added:
        if use_rate:
            scene.render.fps, scene.render.fps_base = rate
        return Report(sentence(failures[0]), failures[1:], failed=True)
    jobs.push_undo(f"{verb} Motion")
    headline = f"{verb} {count(added, 'action')}" + f", {len(failures)} failed" * bool(failures)
    return Report(headline, failures + notes, warns=bool(failures))


def add_retargeted(
    clips: list[Clip],
    onto: Reference,
    travel: str,
    failures: list[str],
    verb: str,
    progress: Progress,
    use_rate: bool = False,
) -> Steps[Report]:
    moving = partial(_received, clips, onto.target(), failures, progress)
    clips = yield from jobs.in_thread(moving, still_wanted=onto.armature)
    progress.report(0.95, "Baking")
    yield
    return add_actions(
        clips, lambda clip: (onto.armature(), clip), travel, failures, verb, use_rate
    )


def _received(
    clips: list[Clip], target: Target, failures: list[str], progress: Progress
) -> list[Clip]:
    received = []
    for number, clip in enumerate(clips):
        progress.report(number / len(clips), f"Retargeting {clip.name}")
        try:
            with blaming(clip.name):
                received.append(target.receive(clip))
        except AnimaticaError as error:
            failures.append(str(error))
    return received
