"""A take's time between landing on the rig and being kept or discarded."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.types import Action, Context, Object

from ..blender import compat, strips
from ..blender.baking import Baked, bake_take, protect_action
from ..blender.playback import (
    OVERWRITTEN,
    Playback,
    alone,
    animated_paths,
    overwritten_by,
    slot_for,
)
from ..blender.state import SavedPlayback
from ..blender.timeline import default_range
from ..blender.values import Values
from ..motion import Clip
from ..progress import Progress
from .settings import (
    is_waiting,
    settings_of,
    settings_of_all,
    take_records,
    waiting_records,
    waiting_take,
)

# Fake users are set here, where Discard can undo them. The panel samples at full size.
_bake = partial(bake_take, protect=False, full_size=True)


def previous_playback(record: Any) -> SavedPlayback:
    """What the take replaced: as it is now if it is showing, else as it was last shown."""
    stored = SavedPlayback.from_json(record.previous, record.playback)
    return SavedPlayback.save(record.armature, stored.values) if record.set_aside else stored


def take_playback(record: Any) -> SavedPlayback:
    """The take: as it is now if it is showing, else as it was last shown."""
    if record.set_aside:
        return SavedPlayback.from_json(record.take, record.set_aside)
    return SavedPlayback.save(record.armature, previous_playback(record).values)


def land(
    context: Context,
    armature: Object,
    samples: Sequence[Clip],
    reference: Action | None,
    first: int,
    travel: str,
    progress: Progress,
    is_repair: bool = False,
    delete_waiting: bool = False,
) -> Baked:
    """Bake each sample from frame `first`, and play the first. On failure nothing has changed.

    A take that was waiting stays in the file, unless `delete_waiting`. A repair that is made into
    a take is thereby kept, and so is a take that is repaired.
    """
    record = waiting_take(context, armature)
    replaces_waiting = record and record.is_repair == is_repair
    base: Playback
    if replaces_waiting:
        base = previous_playback(record)
        was_protected, whole = record.previous_was_protected, tuple(record.reference_range)
    elif record:
        base, reference = take_playback(record), None
        was_protected, whole = True, default_range(armature, record.take)
    else:
        base = Playback.of(armature)
        was_protected = bool(base.action and base.action.use_fake_user)
        whole = default_range(armature)
    over = base
    if reference and reference != base.action:
        chosen = alone(armature, reference)
        over = replace(chosen, use_nla=base.use_nla, values=base.values | chosen.values)
    earlier = waiting_records(context, armature)
    baked = _baked(samples, armature, first, travel, progress, over)

    before = _with_values_of(base if isinstance(base, SavedPlayback) else baked[0].before, baked)
    unwanted = record.take if replaces_waiting and delete_waiting else None
    if record and not replaces_waiting:
        _mark_kept(context, earlier)
    _forget(context, armature, delete=unwanted)
    protect_action(base.action)
    settings_of(context).check.defects.clear()
    record = settings_of(context).takes.add()
    record.armature, record.take, record.previous = armature, baked[0].action, base.action
    if len(baked) > 1:
        for each in baked:
            record.samples.add().action = each.action
    record.playback, record.is_repair = before.to_json(), is_repair
    record.previous_was_protected, record.reference_range = was_protected, whole
    return baked[0]


def _baked(
    samples: Sequence[Clip],
    armature: Object,
    first: int,
    travel: str,
    progress: Progress,
    over: Playback,
) -> list[Baked]:
    """Bake every sample, or on failure none. The first one plays."""
    done: list[Baked] = []
    try:
        for sample in samples:
            if done:
                done[-1].before.restore(armature)
            done.append(_bake(sample, armature, first, travel, None, progress, over))
    except BaseException:
        bpy.data.batch_remove([each.action for each in done])
        raise
    if len(done) > 1:
        _play(armature, done[0].action)
    return done


def _with_values_of(saved: SavedPlayback, baked: Sequence[Baked]) -> SavedPlayback:
    """`saved`, with the old values of any further properties that these bakes have keyed."""
    values = saved.values
    for each in baked:
        values = each.before.values | values
    return replace(saved, values=values)


def _play(armature: Object, sample: Action) -> None:
    replace(Playback.of(armature), action=sample).apply(armature)
    bpy.context.view_layer.update()


def shown_sample(record: Any) -> int:
    return next((n for n, each in enumerate(record.samples) if each.action == record.take), 0)


def flip(context: Context, armature: Object, step: int) -> None:
    """Play another of the waiting take's samples."""
    compare(context, armature, before=False)
    records = waiting_records(context, armature)
    if actions := [sample.action for sample in records[0].samples if sample.action]:
        chosen = actions[(actions.index(records[0].take) + step) % len(actions)]
        for record in records:
            record.take = chosen
        _play(armature, chosen)


def rework(
    context: Context, armature: Object, part: Clip, first: int, over: Playback, progress: Progress
) -> Baked:
    """Bake some frames over the waiting take or what it replaced. The result waits in its place."""
    records = waiting_records(context, armature)
    old, previous = records[0].take, previous_playback(records[0])
    name, travel = old.name, settings_of(context).travel
    baked = _bake(part, armature, first, travel, name, progress, over)
    baked.action.frame_range = old.frame_range
    for record in records:
        for sample in record.samples:
            if sample.action == old:
                sample.action = baked.action
        record.take, record.set_aside = baked.action, ""
        record.playback = _with_values_of(previous, [baked]).to_json()
    _delete(old)
    baked.action.name = name
    return baked


def compare(context: Context, armature: Object, before: bool) -> None:
    """Play the waiting take, or what it replaced. Each keeps its own unkeyed changes."""
    records = waiting_records(context, armature)
    if before == bool(records[0].set_aside):
        return
    previous, take = previous_playback(records[0]), take_playback(records[0])
    for record in records:
        record.playback = previous.to_json()
        record.set_aside = take.to_json() if before else ""
    (previous if before else take).restore(armature)


def keep(context: Context, armature: Object) -> None:
    compare(context, armature, before=False)
    _mark_kept(context, waiting_records(context, armature))
    _forget(context, armature)


def _mark_kept(context: Context, records: list[Any]) -> None:
    """Protect a take and what it replaced for good, and drop the defects that it has repaired."""
    protect_action(records[0].take)
    for other in take_records(context):
        if other.previous == records[0].previous:
            other.previous_was_protected = True
    for record in records:
        settings = record.id_data.animatica_ref
        for index in reversed(range(len(settings.check.defects))):
            if settings.check.defects[index].repaired:
                settings.check.defects.remove(index)
        if record.is_repair and settings.action and not settings.source:
            settings.action = record.take


def keep_as_strip(context: Context, armature: Object, blend: int) -> None:
    """The take on a new top track, over what the rig played before."""
    compare(context, armature, before=False)
    take, previous = Playback.of(armature), previous_playback(waiting_take(context, armature))
    keep(context, armature)
    strips.lay_over(armature, take, previous, blend)


def discard(context: Context, armature: Object) -> None:
    records = waiting_records(context, armature)
    take, was_protected = records[0].take, records[0].previous_was_protected
    previous = previous_playback(records[0])
    for record in records:
        defects = record.id_data.animatica_ref.check.defects
        if record.is_repair:
            defects.foreach_set("repaired", [False] * len(defects))
        else:
            defects.clear()
    previous.restore(armature)
    _forget(context, armature, delete=take)
    if previous.action and not previous.action.library and not was_protected:
        _unprotect(context, previous.action)


def _unprotect(context: Context, action: Action) -> None:
    """Remove the fake user that a take gave an action, or leave that to the last take over it."""
    sharing = [r for r in take_records(context) if r.previous == action and is_waiting(r)]
    for record in sharing:
        record.previous_was_protected = False
    if not sharing:
        action.use_fake_user = False


def displaced(armature: Object) -> Values:
    """What takes overwrote on this rig and the present animation does not set, as it was."""
    values: Values = {}
    for action in bpy.data.actions:
        if action.get(OVERWRITTEN) and slot_for(armature, action)[1] > 0.5:
            values = overwritten_by(action) | values
    animated = animated_paths(armature)
    return {path: value for path, value in values.items() if path not in animated}


def _forget(context: Context, armature: Object, delete: Action | None = None) -> None:
    """Remove the records of this armature, and of deleted ones, from every scene.

    Their takes stay in the file, except for `delete`. Samples that were not chosen are deleted.
    """
    unwanted = {delete}
    for settings in settings_of_all(context):
        for index in reversed(range(len(settings.takes))):
            record = settings.takes[index]
            if record.armature in (armature, None):
                if record.take != delete:
                    protect_action(record.take)
                unwanted.update(sample.action for sample in record.samples)
                settings.takes.remove(index)
    for action in filter(None, unwanted):
        _delete(action)


def _delete(action: Action) -> None:
    """Delete an action, unless it has been kept or put to use elsewhere meanwhile."""
    for scene in bpy.data.scenes:
        compat.drop_stale_copy(scene, "animatica_ref")
    if not action.users:  # a fake user counts
        bpy.data.actions.remove(action)
