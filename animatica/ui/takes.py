"""A waiting take: one that is baked and plays on its rig, but is neither kept nor discarded yet.

The scene's settings hold a record of it, with all that Discard needs to put the rig back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import bpy
from bpy.types import Action, Context, Object, Scene

from ..blender import compat
from ..blender.access import current_scene, view_layer
from ..blender.baking.baker import BakedTake
from ..blender.scene import carrying
from ..blender.scene.channels import Values
from ..blender.scene.layers import add_additive_layer
from ..blender.scene.playback import (
    OVERWRITTEN_PROPERTY,
    Playback,
    animated_paths,
    overwritten_values,
    paths_set_by,
    playback_of_action,
    protect_action,
)
from ..blender.scene.state import SavedPlayback
from ..blender.scene.strips import add_as_top_strip
from ..blender.scene.timeline import default_range
from ..motion import Clip
from .lookup import (
    is_waiting,
    required_take,
    scene_settings,
    settings_of,
    settings_of_all,
    take_records,
    waiting_records,
    waiting_take,
)
from .settings import ANIMATICA_REF_Take
from .shot.settings import action_fits


@dataclass(frozen=True)
class _Previous:
    """What a new take replaces, and Discard brings back."""

    playback: Playback
    was_protected: bool  # its action has a fake user that Discard must leave
    frame_range: tuple[float, float]


def previous_playback(record: ANIMATICA_REF_Take) -> SavedPlayback:
    """How to play what a take replaced: as it is now if it is showing, else as last shown."""
    stored = SavedPlayback.from_json(record.previous, record.playback)
    return SavedPlayback.save(record.armature, stored.values) if record.set_aside else stored


def take_playback(record: ANIMATICA_REF_Take) -> SavedPlayback:
    """How to play a waiting take: as it is now if it is showing, else as last shown."""
    if record.set_aside:
        return SavedPlayback.from_json(record.take, record.set_aside)
    return SavedPlayback.save(record.armature, previous_playback(record).values)


def with_scene_frames(take: Clip, first_frame: int) -> Clip:
    """The take with the frames in its notes counted as the scene's, if it starts on this one."""
    return take.replace(notes=tuple(note.shifted(first_frame) for note in take.notes))


def base_of_new_take(
    context: Context, armature: Object, reference: Action | None, is_repair: bool = False
) -> Playback:
    """What a new take is baked over: the action `reference`, or else what the rig played.

    A waiting take counts as played only if one of the two is a repair and the other is not.
    """
    old = waiting_take(context, armature)
    keeps_old = old is not None and old.is_repair != is_repair
    previous = _previous_of_new_take(armature, old, keeps_old).playback
    return previous if keeps_old else _with_action(armature, previous, reference)


def add_waiting_take(
    context: Context,
    armature: Object,
    samples: Sequence[BakedTake],
    is_repair: bool = False,
    delete_waiting: bool = False,
) -> None:
    """Play the first of these baked samples, and record that it waits for Keep or Discard.

    A take that was waiting is replaced, and stays in the file unless `delete_waiting`. If one of
    the two is a repair and the other is not, the old one is kept instead.
    """
    old = waiting_take(context, armature)
    old_records = waiting_records(context, armature)  # once the new one plays, they no longer wait
    keeps_old = old is not None and old.is_repair != is_repair
    previous = _previous_of_new_take(armature, old, keeps_old)
    keyed = {path for each in samples for path in paths_set_by(each.playback)}
    before = SavedPlayback.save(armature, keyed)
    samples[0].play(armature)

    if keeps_old:
        _mark_kept(context, old_records)
    else:
        _restore_scene_ends(old_records)
        carrying.discard(armature)
    unwanted = old.take if old and delete_waiting and not keeps_old else None
    _remove_records(context, armature, delete=unwanted)
    protect_action(previous.playback.action)
    settings_of(context).check.defects.clear()
    record = settings_of(context).takes.add()
    record.armature, record.take, record.is_repair = armature, samples[0].action, is_repair
    if len(samples) > 1:
        for each in samples:
            record.samples.add().action = each.action
    saved = previous.playback if isinstance(previous.playback, SavedPlayback) else before
    record.previous = previous.playback.action
    record.playback = replace(saved, values=before.values | saved.values).to_json()
    record.previous_was_protected = previous.was_protected
    record.reference_range = previous.frame_range


def _previous_of_new_take(
    armature: Object, old: ANIMATICA_REF_Take | None, keeps_old: bool
) -> _Previous:
    """What the rig plays. If a take `old` waits: that take if it is kept, else what it replaced."""
    if old is None:
        playback = Playback.of(armature)
        is_protected = bool(playback.action and playback.action.use_fake_user)
        return _Previous(playback, is_protected, default_range(armature))
    if keeps_old:
        return _Previous(take_playback(old), True, default_range(armature, old.take))
    first, last = old.reference_range
    return _Previous(previous_playback(old), old.previous_was_protected, (first, last))


def _with_action(armature: Object, playback: Playback, action: Action | None) -> Playback:
    """`playback` with another active action, if one is given. Its NLA stays on or off."""
    if action is None or action == playback.action:
        return playback
    solo = playback_of_action(armature, action)
    return replace(solo, use_nla=playback.use_nla, values=playback.values | solo.values)


def _play(armature: Object, action: Action) -> None:
    """Make an action the active one, with the rest of the rig's playback as it is."""
    replace(Playback.of(armature), action=action).apply(armature)
    view_layer().update()


def flip(context: Context, armature: Object, step: int) -> None:
    """Play the waiting take's sample that is `step` further on in their list, which wraps round."""
    compare(context, armature, before=False)
    records = waiting_records(context, armature)
    if actions := [sample.action for sample in records[0].samples if sample.action]:
        chosen = actions[(actions.index(records[0].take) + step) % len(actions)]
        for record in records:
            record.take = chosen
        _play(armature, chosen)


def replace_take(context: Context, armature: Object, baked: BakedTake) -> None:
    """Replace the waiting take by a newly baked action, which takes its name and range."""
    waiting, records = required_take(context, armature), waiting_records(context, armature)
    old, previous = waiting.take, previous_playback(waiting)
    name, baked.action.frame_range = old.name, old.frame_range
    before = baked.play(armature)
    for record in records:
        for sample in record.samples:
            if sample.action == old:
                sample.action = baked.action
        record.take, record.set_aside = baked.action, ""
        record.playback = replace(previous, values=before.values | previous.values).to_json()
    _delete_if_unused(old)
    baked.action.name = name


def compare(context: Context, armature: Object, before: bool) -> None:
    """Play the waiting take, or if `before` what it replaced. Each keeps its unkeyed changes."""
    records = waiting_records(context, armature)
    if before == bool(records[0].set_aside):
        return
    previous, take = previous_playback(records[0]), take_playback(records[0])
    for record in records:
        record.playback = previous.to_json()
        record.set_aside = take.to_json() if before else ""
    (previous if before else take).restore(armature)
    carrying.show(armature, waiting=not before)


def keep(context: Context, armature: Object) -> None:
    """Leave the waiting take as the rig's action, and delete its other samples."""
    compare(context, armature, before=False)
    _mark_kept(context, waiting_records(context, armature))
    _remove_records(context, armature)


def _mark_kept(context: Context, records: list[ANIMATICA_REF_Take]) -> None:
    """Protect a take and what it replaced for good, and unlist the defects that it has repaired."""
    protect_action(records[0].take)
    carrying.keep(records[0].armature)
    for other in take_records(context):
        if other.previous == records[0].previous:
            other.previous_was_protected = True
    for record in records:
        settings = scene_settings(record.id_data)
        for index in reversed(range(len(settings.check.defects))):
            if settings.check.defects[index].repaired:
                settings.check.defects.remove(index)
        if record.is_repair and settings.action and not settings.source:
            settings.action = record.take


def keep_as_strip(context: Context, armature: Object, blend: int) -> None:
    """Keep the waiting take as a strip on a new top NLA track, fading over `blend` frames."""
    compare(context, armature, before=False)
    take, previous = Playback.of(armature), previous_playback(required_take(context, armature))
    keep(context, armature)
    add_as_top_strip(armature, take, previous, blend)


def keep_under_layer(context: Context, armature: Object) -> None:
    """Keep the waiting take as an NLA strip, under an empty action that adds to it."""
    keep(context, armature)
    add_additive_layer(armature)


def discard(context: Context, armature: Object) -> None:
    """Delete the waiting take and its samples, and play what it replaced."""
    records = waiting_records(context, armature)
    take, was_protected = records[0].take, records[0].previous_was_protected
    previous = previous_playback(records[0])
    for record in records:
        defects = scene_settings(record.id_data).check.defects
        if record.is_repair:
            defects.foreach_set("repaired", [False] * len(defects))
        else:
            defects.clear()
    previous.restore(armature)
    carrying.discard(armature)
    _restore_scene_ends(records)
    _remove_records(context, armature, delete=take)
    if previous.action and not previous.action.library and not was_protected:
        _unprotect(context, previous.action)


def extend_scene(record: ANIMATICA_REF_Take, last_frame: int) -> None:
    """Move the scene's end to a waiting take's last frame, until that take is discarded."""
    record.scene_ends = current_scene().frame_end, last_frame
    current_scene().frame_end = last_frame


def _restore_scene_ends(records: list[ANIMATICA_REF_Take]) -> None:
    """Undo `extend_scene`, unless the user has set another end since."""
    for record in records:
        scene, (before, after) = cast(Scene, record.id_data), record.scene_ends
        if scene.frame_end == after:
            scene.frame_end = before


def _unprotect(context: Context, action: Action) -> None:
    """Remove the fake user that a take gave an action, or leave that to the last take over it."""
    sharing = [r for r in take_records(context) if r.previous == action and is_waiting(r)]
    for record in sharing:
        record.previous_was_protected = False
    if not sharing:
        action.use_fake_user = False


def values_before_takes(armature: Object) -> Values:
    """The old values, by data path, of the properties that takes keyed and nothing animates now."""
    values: Values = {}
    for action in bpy.data.actions:
        if action.get(OVERWRITTEN_PROPERTY) and action_fits(action, armature):
            values = overwritten_values(action) | values
    animated = animated_paths(armature)
    return {path: value for path, value in values.items() if path not in animated}


def _remove_records(context: Context, armature: Object, delete: Action | None = None) -> None:
    """Remove the take records of this armature, and of deleted ones, from every scene.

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
        _delete_if_unused(action)


def _delete_if_unused(action: Action) -> None:
    """Delete an action, unless it has been kept or put to use elsewhere meanwhile."""
    for scene in bpy.data.scenes:
        compat.drop_stale_copy(scene, "animatica_ref")
    if not action.users:  # a fake user counts
        bpy.data.actions.remove(action)
