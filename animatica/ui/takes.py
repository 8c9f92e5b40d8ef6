"""A take's time between landing on the rig and being kept or discarded."""

import json
from dataclasses import fields, replace
from typing import Any

import bpy
from bpy.types import Action, Context, Object

from ..blender.baking import Baked, bake_take
from ..blender.playback import (
    OVERWRITTEN,
    Playback,
    alone,
    animated_paths,
    overwritten_by,
    slot_for,
)
from ..blender.timeline import default_range
from ..blender.values import Values
from ..motion import Clip
from ..progress import Progress
from .settings import settings_of, waiting_take


def previous_playback(record: Any) -> Playback:
    return Playback(record.previous, **json.loads(record.playback))


def land(
    context: Context,
    armature: Object,
    take: Clip,
    reference: Action | None,
    frames: tuple[float, float],
    travel: str,
    name: str,
    progress: Progress,
) -> Baked:
    """Bake a take where its reference was. One that was still waiting stays in the file."""
    record = waiting_take(context, armature)
    base = previous_playback(record) if record else Playback.of(armature)
    protected = (
        record.previous_was_protected if record else bool(base.action and base.action.use_fake_user)
    )
    whole = tuple(record.reference_range) if record else default_range(armature)
    over = base
    if reference and reference != base.action:
        chosen = alone(armature, reference)
        over = replace(chosen, use_nla=base.use_nla, values=base.values | chosen.values)
    baked = bake_take(take, armature, round(frames[0]), travel, name, progress, over)

    _forget(context, armature)
    record = settings_of(context).takes.add()
    record.armature, record.take, record.previous = armature, baked.action, base.action
    before = replace(base, values=baked.before.values | base.values)
    record.playback = json.dumps({f.name: getattr(before, f.name) for f in fields(before)[1:]})
    record.previous_was_protected, record.reference_range = protected, whole
    return baked


def keep(context: Context, armature: Object) -> None:
    waiting_take(context, armature).take.use_fake_user = True
    _forget(context, armature)


def discard(context: Context, armature: Object) -> None:
    record = waiting_take(context, armature)
    take, previous, protected = record.take, record.previous, record.previous_was_protected
    previous_playback(record).apply(armature)
    _forget(context, armature)
    if previous and not previous.library:
        previous.use_fake_user = protected
    if take.users <= take.use_fake_user:  # unless it has been put to use elsewhere meanwhile
        bpy.data.actions.remove(take)


def displaced(armature: Object) -> Values:
    """What takes overwrote on this rig and the present animation does not set, as it was."""
    values: Values = {}
    for action in bpy.data.actions:
        if action.get(OVERWRITTEN) and slot_for(armature, action)[1] > 0.5:
            values = overwritten_by(action) | values
    animated = animated_paths(armature)
    return {path: value for path, value in values.items() if path not in animated}


def _forget(context: Context, armature: Object) -> None:
    takes = settings_of(context).takes
    for index in reversed(range(len(takes))):
        if takes[index].armature in (armature, None):
            if takes[index].take and takes[index].take != armature.animation_data.action:
                takes[index].take.use_fake_user = True
            takes.remove(index)
