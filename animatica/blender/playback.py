"""What an object plays: its action, slot and NLA state."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import Action, Object

from ..errors import AnimaticaError
from ..words import listed
from . import compat
from .values import TRANSFORM_AT_REST, Values, bone_in, read_values, write_values

OVERWRITTEN = "animatica_overwritten"


@dataclass(frozen=True)
class Playback:
    """The defaults play an action at full strength over whatever the NLA holds.

    `values` are properties to set along with it: an action leaves its last pose in the channels
    that the next one does not animate. `solo` names the solo NLA track. Track names need not be
    unique, so `solo_index` says which of the tracks with that name it is.
    """

    action: Action | None
    slot: str = ""
    blend: str = "REPLACE"
    influence: float = 1.0
    extrapolation: str = "HOLD"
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
            _tracks_named(animation, solo.name).index(solo) if solo else 0,
            animation.use_tweak_mode,
        )

    def apply(self, owner: Object) -> None:
        require_editable(owner)
        animation: Any = owner.animation_data or owner.animation_data_create()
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
        namesakes = _tracks_named(animation, self.solo)
        if self.solo_index < len(namesakes):
            namesakes[self.solo_index].is_solo = True
        if self.tweaking:
            animation.use_tweak_mode = True
        write_values(owner, self.values)


def _tracks_named(animation: Any, name: str | None) -> list[Any]:
    return [track for track in animation.nla_tracks if track.name == name]


def require_editable(owner: Object) -> None:
    """Refuse an object whose animation cannot be changed in this file."""
    if owner.library and not owner.override_library:
        raise AnimaticaError(
            f"{owner.name!r} is linked from another file; make a library override of it first"
        )


def assigned_action(owner: Any) -> Action | None:
    """The active action. In NLA tweak mode, the one that is set aside for the tweaked strip's."""
    animation = owner.animation_data
    if animation is None:
        return None
    return animation.action_tweak_storage if animation.use_tweak_mode else animation.action


def active_curves(owner: Any) -> Any:
    animation = owner.animation_data
    if animation is None or animation.action is None:
        return ()
    return compat.curves(animation.action, compat.slot_of(animation))


def live_strips(owner: Any) -> list[Any]:
    """The NLA strips that have a say in the pose."""
    animation = owner.animation_data
    if animation is None or not animation.use_nla:
        return []
    solo = [track for track in animation.nla_tracks if track.is_solo]
    tracks = solo or [track for track in animation.nla_tracks if not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def plays_alone(owner: Any) -> bool:
    """Whether the pose is the active action's curves and nothing else of the animation system."""
    animation = owner.animation_data
    return animation is None or not (
        live_strips(owner)
        or animation.use_tweak_mode
        or animation.action_influence != 1.0
        or animation.action_blend_type != "REPLACE"
        or any(track.is_solo for track in animation.nla_tracks)
    )


def animated_paths(owner: Any) -> set[str]:
    """Every data path that the active action or a live strip writes to."""
    return {curve.data_path for curve in active_curves(owner)} | strip_paths(owner)


def strip_paths(owner: Any) -> set[str]:
    return {curve.data_path for curve in strip_curves(owner)}


def strip_curves(owner: Any) -> Iterator[Any]:
    """The F-curves of the live strips."""
    return _curves_of(live_strips(owner))


def keyed_paths(owner: Any) -> set[str]:
    """Every data path that the active action or any NLA strip has a curve for.

    Muted strips count: evaluating the NLA resets their properties to the defaults.
    """
    animation = owner.animation_data
    if animation is None:
        return set()
    strips = [strip for track in animation.nla_tracks for strip in track.strips]
    found = [*active_curves(owner), *_curves_of(strips)]
    if animation.use_tweak_mode and (action := assigned_action(owner)):
        found += compat.curves(action, compat.assigned_slot(animation))
    return {curve.data_path for curve in found}


def _curves_of(strips: Iterable[Any]) -> Iterator[Any]:
    for strip in strips:
        if strip.action:
            yield from compat.curves(strip.action, compat.slot_of(strip))
        yield from _curves_of(strip.strips)  # those of a meta strip


def slot_for(armature: Object, action: Action) -> tuple[Any, float]:
    """The slot of `action` meant for this rig, and the share of its bones that the rig has."""
    animation = armature.animation_data
    players = [animation, *(s for t in animation.nla_tracks for s in t.strips)] if animation else []
    for player in players:
        if player.action == action and compat.curves(action, compat.slot_of(player)):
            return compat.slot_of(player), 1.0
    names = set(armature.data.bones.keys())
    best, best_rank = None, (0.0, False)
    for slot in compat.slots(action):
        paths = {curve.data_path for curve in compat.curves(action, slot)}
        bones = set(map(bone_in, paths)) - {None}
        rank = (
            len(bones & names) / max(len(bones), 1),
            compat.slot_name(slot)[2:] == armature.name,
        )
        if rank > best_rank:
            best, best_rank = slot, rank
    return best, best_rank[0]


def actions_for(armature: Object) -> list[Action]:
    """The file's actions that animate this rig."""
    return [action for action in bpy.data.actions if slot_for(armature, action)[1] > 0.5]


def find_action(armature: Object, name: str) -> Action:
    action = bpy.data.actions.get(name)
    if action is None:
        known = listed((action.name for action in actions_for(armature)), most=8)
        raise AnimaticaError(
            f"there is no action {name!r}; {armature.name!r} has {known or 'none'}"
        )
    return action


def touched_by(playback: Playback) -> set[str]:
    """The data paths whose values change when this is played."""
    paths = set(playback.values)
    for slot in compat.slots(playback.action) if playback.action else ():
        paths |= {curve.data_path for curve in compat.curves(playback.action, slot)}
    return paths


def rest_values(armature: Object) -> Values:
    """The rest pose, for the bone channels that are animated now."""
    return {
        path: TRANSFORM_AT_REST[channel]
        for path in animated_paths(armature)
        if bone_in(path) and (channel := path.rpartition(".")[2]) in TRANSFORM_AT_REST
    }


def unanimated_values(armature: Object) -> Values:
    """For each property that is animated now, what it would be without that animation.

    Blender only knows its value on the present frame. So: what it was before a take keyed it, else
    the rest pose for a bone, else its first key.
    """
    values = read_values(armature, animated_paths(armature))
    for curve in active_curves(armature):
        path, first = curve.data_path, curve.evaluate(curve.range()[0])
        if isinstance(values.get(path), list) and curve.array_index < len(values[path]):
            values[path][curve.array_index] = type(values[path][0])(first)
        elif isinstance(values.get(path), int | float):
            values[path] = type(values[path])(first)
    playing_now = armature.animation_data and armature.animation_data.action
    return values | rest_values(armature) | overwritten_by(playing_now)


def overwritten_by(take: Action | None) -> Values:
    """The values that a take found in the unanimated properties that it keys."""
    return json.loads(take.get(OVERWRITTEN, "{}")) if take else {}


def alone(armature: Object, action: Action) -> Playback:
    """One action and nothing else. What only the present animation moves is put back."""
    slot, share = slot_for(armature, action)
    if not share:
        raise AnimaticaError(f"action {action.name!r} animates no bone of {armature.name!r}")
    return Playback(
        action, compat.slot_name(slot), use_nla=False, values=unanimated_values(armature)
    )
