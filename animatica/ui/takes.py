"""A take's time between landing on the rig and being kept or discarded."""

import json
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import bpy
from bpy.types import Action, Context, Object

from ..blender import compat, strips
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


def take_playback(record: Any) -> Playback:
    """Of a take that is set aside."""
    return Playback(record.take, **json.loads(record.set_aside))


def _stored(playback: Playback) -> str:
    return json.dumps({f.name: getattr(playback, f.name) for f in fields(playback)[1:]})


def land(
    context: Context,
    armature: Object,
    samples: Sequence[Clip],
    reference: Action | None,
    first: int,
    travel: str,
    progress: Progress,
    is_repair: bool = False,
) -> Baked:
    """Bake each sample from frame `first`, and play the first. A waiting take stays in the file.

    A repair that is made into a take is thereby kept, and so is a take that is repaired.
    """
    if (record := waiting_take(context, armature)) and record.is_repair != is_repair:
        keep(context, armature)
        reference = None
    elif record:
        compare(context, armature, before=False)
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
    baked, *others = _baked(samples, armature, first, travel, progress, over)

    _forget(context, armature)
    settings_of(context).check.defects.clear()
    record = settings_of(context).takes.add()
    record.armature, record.take, record.previous = armature, baked.action, base.action
    for each in (baked, *others) if others else ():
        record.samples.add().action = each.action
    before = replace(base, values=baked.before.values | base.values)
    record.playback, record.is_repair = _stored(before), is_repair
    record.previous_was_protected, record.reference_range = protected, whole
    return baked


def _baked(
    samples: Sequence[Clip],
    armature: Object,
    first: int,
    travel: str,
    progress: Progress,
    over: Playback,
) -> list[Baked]:
    """All or none."""
    done: list[Baked] = []
    try:
        for sample in samples:
            if done:
                done[-1].before.apply(armature)
            done.append(bake_take(sample, armature, first, travel, None, progress, over))
    except BaseException:
        bpy.data.batch_remove([each.action for each in done])
        if done:
            done[0].before.apply(armature)
        raise
    if len(done) > 1:
        replace(Playback.of(armature), action=done[0].action).apply(armature)
    return done


def shown_sample(record: Any) -> int:
    return next((n for n, each in enumerate(record.samples) if each.action == record.take), 0)


def flip(context: Context, armature: Object, step: int) -> None:
    """Play another of the waiting take's samples."""
    compare(context, armature, before=False)
    record = waiting_take(context, armature)
    if actions := [sample.action for sample in record.samples if sample.action]:
        record.take = actions[(actions.index(record.take) + step) % len(actions)]
        replace(Playback.of(armature), action=record.take).apply(armature)


def rework(
    context: Context, armature: Object, part: Clip, first: int, over: Playback, progress: Progress
) -> Baked:
    """Bake some frames over the waiting take or what it replaced. The result waits in its place."""
    compare(context, armature, before=False)
    record = waiting_take(context, armature)
    old, travel = record.take, settings_of(context).travel
    name, span = old.name, tuple(old.frame_range)
    baked = bake_take(part, armature, first, travel, name, progress, over)
    for sample in record.samples:
        sample.action = baked.action if sample.action == old else sample.action
    record.take, baked.action.frame_range = baked.action, span
    _delete(old)
    baked.action.name = name
    return baked


def _delete(action: Action) -> None:
    compat.drop_stale_copy(bpy.context.scene, "animatica_ref")
    if action.users <= action.use_fake_user:  # unless it has been put to use elsewhere meanwhile
        bpy.data.actions.remove(action)


def _drop_other_samples(record: Any) -> None:
    others = [each.action for each in record.samples if each.action not in (None, record.take)]
    record.samples.clear()
    for action in others:
        _delete(action)


def compare(context: Context, armature: Object, before: bool) -> None:
    """Play the waiting take, or what it replaced."""
    record = waiting_take(context, armature)
    if before and not record.set_aside:
        previous = previous_playback(record)
        record.set_aside = _stored(Playback.of(armature, set(previous.values)))
        previous.apply(armature)
    elif record.set_aside and not before:
        take_playback(record).apply(armature)
        record.set_aside = ""


def keep(context: Context, armature: Object) -> None:
    compare(context, armature, before=False)
    record, settings = waiting_take(context, armature), settings_of(context)
    record.take.use_fake_user = True
    _drop_other_samples(record)
    for index in reversed(range(len(settings.check.defects))):
        if settings.check.defects[index].repaired:
            settings.check.defects.remove(index)
    if record.is_repair and settings.action and not settings.source:
        settings.action = record.take
    _forget(context, armature)


def keep_as_strip(context: Context, armature: Object, blend: int) -> None:
    """The take on a new top track, over what the rig played before."""
    compare(context, armature, before=False)
    record = waiting_take(context, armature)
    take, previous = Playback.of(armature), previous_playback(record)
    keep(context, armature)
    strips.lay_over(armature, take, previous, blend)


def discard(context: Context, armature: Object) -> None:
    record = waiting_take(context, armature)
    _drop_other_samples(record)
    take, previous, protected = record.take, record.previous, record.previous_was_protected
    previous_playback(record).apply(armature)
    defects = settings_of(context).check.defects
    if record.is_repair:
        defects.foreach_set("repaired", [False] * len(defects))
    else:
        defects.clear()
    _forget(context, armature)
    if previous and not previous.library:
        previous.use_fake_user = protected
    _delete(take)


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
            _drop_other_samples(takes[index])
            takes.remove(index)
