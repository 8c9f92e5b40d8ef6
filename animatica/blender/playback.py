"""What an object plays: its action, slot and NLA state, and swapping those for a while."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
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
    that the next one does not animate.
    """

    action: Action | None
    slot: str = ""
    blend: str = "REPLACE"
    influence: float = 1.0
    extrapolation: str = "HOLD"
    use_nla: bool = True
    solo: str | None = None
    tweaking: bool = False
    values: Values = field(default_factory=dict)

    @classmethod
    def of(cls, owner: Object, paths: set[str] | None = None) -> "Playback":
        """What `owner` plays now, with the present values of `paths`."""
        animation = owner.animation_data
        values = read_values(owner, paths or ())
        if animation is None:
            return cls(None, values=values)
        tweaking = animation.use_tweak_mode
        if tweaking:  # the tweaked strip's action stands where the real one belongs
            animation.use_tweak_mode = False
        playback = cls(
            animation.action,
            compat.slot_name(compat.slot_of(animation)),
            animation.action_blend_type,
            animation.action_influence,
            animation.action_extrapolation,
            animation.use_nla,
            next((track.name for track in animation.nla_tracks if track.is_solo), None),
            tweaking,
            values,
        )
        if tweaking:
            animation.use_tweak_mode = True
        return playback

    def apply(self, owner: Object) -> None:
        animation: Any = owner.animation_data or owner.animation_data_create()
        if animation is None or (owner.library and not owner.override_library):
            raise AnimaticaError(
                f"{owner.name!r} is linked from another file; make a library override of it first"
            )
        if animation.use_tweak_mode:
            animation.use_tweak_mode = False
        compat.assign(animation, self.action, self.slot)
        animation.action_blend_type = self.blend
        animation.action_influence = self.influence
        animation.action_extrapolation = self.extrapolation
        animation.use_nla = self.use_nla
        for track in animation.nla_tracks:
            if track.is_solo != (track.name == self.solo):
                track.is_solo = track.name == self.solo
        if self.tweaking:
            animation.use_tweak_mode = True
        write_values(owner, self.values)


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
    strips = (strip for strip in live_strips(owner) if strip.action)
    return {
        c.data_path for strip in strips for c in compat.curves(strip.action, compat.slot_of(strip))
    }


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


@contextmanager
def swapped(owner: Object, playback: Playback) -> Iterator[None]:
    """Play something else for a while, then put everything back, unkeyed changes included."""
    paths = animated_paths(owner) | touched_by(playback)
    had_animation = owner.animation_data is not None
    before = Playback.of(owner, paths)
    playback.apply(owner)
    try:
        yield
    finally:
        before.apply(owner)
        if not had_animation:
            owner.animation_data_clear()
        # Blender now replays the old action over the pose, so unkeyed changes go back after that.
        bpy.context.view_layer.update()
        write_values(owner, before.values)


@contextmanager
def playing(armature: Object, action: Action | None) -> Iterator[None]:
    """Play one action alone for a while. With None, whatever plays now goes on playing."""
    animation = armature.animation_data
    if action is None or (action == getattr(animation, "action", None) and _moves(armature)):
        yield
    else:
        with swapped(armature, alone(armature, action)):
            yield


def _moves(armature: Object) -> bool:
    return plays_alone(armature) and bool(active_curves(armature))
