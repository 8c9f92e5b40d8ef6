"""What an object plays: its action, slot and NLA state."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

import bpy
from bpy.types import ID, Action, FCurve, NlaStrip, NlaTrack, Object

from ...errors import AnimaticaError
from ...words import listed
from .. import compat
from ..access import active_action, armature_data, ensure_animation_data, nla_tracks
from .channels import TRANSFORM_AT_REST, Values, bone_name_in, read_values, write_values

OVERWRITTEN_PROPERTY = "animatica_overwritten"  # on a take's action: see `overwritten_values`


@dataclass(frozen=True)
class Playback:
    """An action with its NLA settings. The defaults play it at full strength over the NLA.

    `values` are properties to set along with it: an action leaves its last pose in the channels
    that the next one does not animate. `solo` names the solo NLA track. Track names need not be
    unique, so `solo_index` says which of the tracks with that name it is.
    """

    action: Action | None
    slot: str = ""
    blend: Literal["REPLACE", "COMBINE", "ADD", "SUBTRACT", "MULTIPLY"] = "REPLACE"
    influence: float = 1.0
    extrapolation: Literal["NOTHING", "HOLD", "HOLD_FORWARD"] = "HOLD"
    use_nla: bool = True
    solo: str | None = None
    solo_index: int = 0
    tweaking: bool = False
    values: Values = field(default_factory=dict)

    @classmethod
    def of(cls, owner: Object) -> "Playback":
        """What `owner` plays now."""
        animation = owner.animation_data
        if animation is None:
            return cls(None)
        solo = next((track for track in animation.nla_tracks if track.is_solo), None)
        return cls(
            assigned_action(owner),
            compat.slot_name(compat.assigned_slot(animation)),
            animation.action_blend_type,
            animation.action_influence,
            animation.action_extrapolation,
            animation.use_nla,
            solo.name if solo else None,
            _tracks_named(owner, solo.name).index(solo) if solo else 0,
            animation.use_tweak_mode,
        )

    def apply(self, owner: Object) -> None:
        """Make `owner` play this, and write the `values` to it."""
        require_editable(owner)
        animation = ensure_animation_data(owner)
        if animation.use_tweak_mode:
            animation.use_tweak_mode = False
        compat.assign(animation, self.action, self.slot)
        animation.action_blend_type = self.blend
        animation.action_influence = self.influence
        animation.action_extrapolation = self.extrapolation
        animation.use_nla = self.use_nla
        for track in animation.nla_tracks:
            if track.is_solo:
                track.is_solo = False
        namesakes = _tracks_named(owner, self.solo)
        if self.solo_index < len(namesakes):
            namesakes[self.solo_index].is_solo = True
        if self.tweaking:
            animation.use_tweak_mode = True
        write_values(owner, self.values)


def _tracks_named(owner: Object, name: str | None) -> list[NlaTrack]:
    return [track for track in nla_tracks(owner) if track.name == name]


def require_editable(owner: Object) -> None:
    """Refuse an object whose animation cannot be changed in this file."""
    if owner.library and not owner.override_library:
        raise AnimaticaError(
            f"{owner.name!r} is linked from another file; make a library override of it first"
        )


def protect_action(action: Action | None) -> None:
    """Give an action a fake user, since Blender does not save one that nothing uses."""
    if action and not action.library:
        action.use_fake_user = True


def delete_action(action: Action | None) -> None:
    """Remove an action of ours from the file, unless the user has purged it meanwhile."""
    with suppress(ReferenceError):
        if action:
            bpy.data.actions.remove(action)


@contextmanager
def deleted_on_failure(action: Action | None) -> Iterator[None]:
    """Delete a new action if the block that fills or checks it fails or is cancelled."""
    try:
        yield
    except BaseException:
        delete_action(action)
        raise


def assigned_action(owner: ID) -> Action | None:
    """The active action. In NLA tweak mode, the one that is set aside for the tweaked strip's."""
    animation = getattr(owner, "animation_data", None)
    if animation is None:
        return None
    return animation.action_tweak_storage if animation.use_tweak_mode else animation.action


def active_curves(owner: ID) -> Sequence[FCurve]:
    """The F-curves that the active action has for this data-block."""
    animation = getattr(owner, "animation_data", None)
    if animation is None or animation.action is None:
        return ()
    return compat.curves(animation.action, compat.slot_of(animation))


def live_strips(owner: Object) -> list[NlaStrip]:
    """The NLA strips that affect the pose: those that are not muted, nor silenced by a solo."""
    if owner.animation_data is None or not owner.animation_data.use_nla:
        return []
    solo = [track for track in nla_tracks(owner) if track.is_solo]
    tracks = solo or [track for track in nla_tracks(owner) if not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def is_animated(owner: Object) -> bool:
    """Whether an action or an NLA strip plays on the object."""
    return bool(active_curves(owner) or live_strips(owner))


def plays_only_its_action(owner: Object) -> bool:
    """Whether the active action plays as it is keyed, with no NLA strip, blending or tweaking."""
    animation = owner.animation_data
    return animation is None or not (
        live_strips(owner)
        or animation.use_tweak_mode
        or animation.action_influence != 1.0
        or animation.action_blend_type != "REPLACE"
        or any(track.is_solo for track in animation.nla_tracks)
    )


def strip_curves(strips: Iterable[NlaStrip]) -> Iterator[FCurve]:
    """The F-curves that these NLA strips play, those inside meta strips included."""
    for strip in strips:
        if strip.action:
            yield from compat.curves(strip.action, compat.slot_of(strip))
        yield from strip_curves(strip.strips)


def strip_paths(owner: Object) -> set[str]:
    """Every data path that a live NLA strip writes to."""
    return {curve.data_path for curve in strip_curves(live_strips(owner))}


def animated_paths(owner: Object) -> set[str]:
    """Every data path that the active action or a live strip writes to."""
    return {curve.data_path for curve in active_curves(owner)} | strip_paths(owner)


def keyed_paths(owner: ID) -> set[str]:
    """Every data path that the active action or any NLA strip has a curve for.

    Muted strips count: evaluating the NLA resets their properties to the defaults.
    """
    animation = getattr(owner, "animation_data", None)
    if animation is None:
        return set()
    curves = [*active_curves(owner), *strip_curves(_all_strips(owner))]
    if animation.use_tweak_mode and (action := assigned_action(owner)):
        curves += compat.curves(action, compat.assigned_slot(animation))
    return {curve.data_path for curve in curves}


def _all_strips(owner: ID) -> list[NlaStrip]:
    return [strip for track in nla_tracks(owner) for strip in track.strips]


def object_curves(action: Action) -> list[FCurve]:
    """The action's F-curves for objects, from all its slots."""
    return [curve for slot in compat.slots(action) for curve in compat.curves(action, slot)]


def paths_set_by(playback: Playback) -> set[str]:
    """The data paths that a playback's `values` and action write to."""
    curves = object_curves(playback.action) if playback.action else []
    return set(playback.values) | {curve.data_path for curve in curves}


def slot_for(armature: Object, action: Action) -> tuple[compat.Slot, float]:
    """The slot of `action` meant for this rig, and the fraction of its bones that the rig has."""
    for player in (armature.animation_data, *_all_strips(armature)):
        if player and player.action == action and compat.curves(action, compat.slot_of(player)):
            return compat.slot_of(player), 1.0
    rig_bones = set(armature_data(armature).bones.keys())
    best, best_rank = None, (0.0, False)
    for slot in compat.slots(action):
        paths = {curve.data_path for curve in compat.curves(action, slot)}
        keyed_bones = set(map(bone_name_in, paths)) - {""}
        fraction = len(keyed_bones & rig_bones) / max(len(keyed_bones), 1)
        rank = (fraction, compat.slot_name(slot)[2:] == armature.name)  # after the prefix "OB"
        if rank > best_rank:
            best, best_rank = slot, rank
    return best, best_rank[0]


def curves_for(armature: Object, action: Action) -> Sequence[FCurve]:
    """The F-curves of the action's slot that is meant for this rig."""
    return compat.curves(action, slot_for(armature, action)[0])


def actions_for(armature: Object) -> list[Action]:
    """The file's actions that animate this rig: it has more than half of the bones they key."""
    return [action for action in bpy.data.actions if slot_for(armature, action)[1] > 0.5]


def find_action(armature: Object, name: str) -> Action:
    """The file's action of that name. If there is none, the error lists the rig's actions."""
    action = bpy.data.actions.get(name)
    if action is None:
        known = listed((action.name for action in actions_for(armature)), most=8)
        raise AnimaticaError(
            f"there is no action {name!r}; {armature.name!r} has {known or 'none'}"
        )
    return action


def playback_of_action(armature: Object, action: Action) -> Playback:
    """A playback of just this action: no NLA, and no pose left over from what plays now."""
    slot, fraction = slot_for(armature, action)
    if not fraction:
        raise AnimaticaError(f"action {action.name!r} animates no bone of {armature.name!r}")
    return Playback(
        action, compat.slot_name(slot), use_nla=False, values=unanimated_values(armature)
    )


def rest_values(armature: Object) -> Values:
    """The rest pose's value for each bone transform channel that is animated now."""
    return {
        path: TRANSFORM_AT_REST[channel]
        for path in animated_paths(armature)
        if bone_name_in(path) and (channel := path.rpartition(".")[2]) in TRANSFORM_AT_REST
    }


def unanimated_values(armature: Object) -> Values:
    """For each property that is animated now, what it would be without that animation.

    Blender only knows its value on the current frame. So we take the value that it had before a
    take keyed it, else the rest pose for a bone, else its first key.
    """
    values = read_values(armature, animated_paths(armature))
    for curve in active_curves(armature):
        path, first = curve.data_path, curve.evaluate(curve.range()[0])
        if isinstance(values.get(path), list) and curve.array_index < len(values[path]):
            values[path][curve.array_index] = type(values[path][0])(first)
        elif isinstance(values.get(path), int | float):
            values[path] = type(values[path])(first)
    return values | rest_values(armature) | overwritten_values(active_action(armature))


def overwritten_values(take: Action | None) -> Values:
    """The values that unanimated properties had before this take's action keyed them."""
    return json.loads(take.get(OVERWRITTEN_PROPERTY, "{}")) if take else {}
