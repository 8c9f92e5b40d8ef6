"""A clip onto an armature, as a new action."""

import json
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Action, Object

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.resample import resample, same_rate
from ..progress import Progress
from ..solve.root_motion import TRAVEL, in_place
from ..words import listed
from . import timeline
from .keys import Keys
from .landing import Landing
from .playback import (
    OVERWRITTEN,
    Playback,
    live_strips,
    overwritten_by,
    require_editable,
    strip_paths,
    touched_by,
)
from .rig import Rig
from .state import SavedPlayback, posed
from .values import write_values

NOTES = "animatica_notes"


@dataclass(frozen=True)
class Baked:
    """The new action, and what the rig played before, which `before.restore` brings back."""

    action: Action
    before: SavedPlayback
    notes: tuple[str, ...]


def bake(
    clip: Clip,
    armature: Object,
    *,
    start: float | None = None,
    travel: str = "hips",
    name: str | None = None,
) -> Action:
    """Key a clip onto an armature's controls as a new action, and play it. The old one stays.

    start   the scene frame of the clip's first frame; by default where the present action starts
    travel  what carries the body over the ground: "hips", "root", "object", or "in_place" for none

    Bones, channels and frames outside the clip play as they did. What was approximated, and by how
    much, is in the action's "animatica_notes" property, one note a line.
    """
    return bake_take(clip, armature, start, travel, name, Progress()).action


def bake_take(
    clip: Clip,
    armature: Object,
    start: float | None,
    travel: str,
    name: str | None,
    progress: Progress,
    base: Playback | None = None,
    protect: bool = True,
    full_size: bool = False,
) -> Baked:
    """`bake`, on top of `base` if given, else of what plays now. On failure nothing has changed.

    With `protect`, the action that played until now gets a fake user. `full_size` says that the
    clip's translations were sampled `at_full_size`; a clip without translations is always baked so.
    """
    if travel not in TRAVEL:
        raise AnimaticaError(f"travel must be one of {listed(TRAVEL)}, not {travel!r}")
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"bake takes one Clip, not a {type(clip).__name__}")
    if start is not None and not abs(start) + len(clip) < timeline.LAST_FRAME:
        raise AnimaticaError(f"a take from frame {start:g} is beyond the frames that Blender has")
    at_rest = getattr(getattr(armature, "data", None), "pose_position", "") == "REST"
    with posed(armature):
        rig = Rig.of(armature)
        require_editable(armature)
        _check_joints(clip, rig, armature.name)
        rate = timeline.scene_rate(timeline.scene_of(armature))
        notes = (
            [] if same_rate(clip.fps, rate) else [f"Resampled from {clip.fps:g} to {rate:g} fps"]
        )
        moved = in_place(clip) if travel == "in_place" else clip
        take = resample(moved, rate, baked_length(clip, rate))
        notes += ["The rig is in Rest Position; switch to Pose Position to see the take"] * at_rest
        first = round(timeline.default_range(armature)[0]) if start is None else start
        frames = first + np.arange(len(take), dtype=float)

        base = base or Playback.of(armature)
        on_top = _on_top(armature, base, notes)
        full_size = full_size or take.translations is None
        landing = Landing(armature, rig, take, frames, travel, on_top, progress, full_size)
        notes += landing.notes

        present = SavedPlayback.save(
            armature, {track.path for track in landing.tracks} | touched_by(base)
        )
        animated = touched_by(replace(base, values={})) | strip_paths(armature)
        found = present.values | base.values
        unanimated = {t.path: found[t.path] for t in landing.tracks if t.path not in animated}
        keys = Keys(armature, base, name or clip.name or "Take", frames)
        try:
            write_values(armature, base.values)
            for track in landing.tracks:
                track.write(keys)
            action = keys.finish()
            action[OVERWRITTEN] = json.dumps(overwritten_by(base.action) | unanimated)
            replace(on_top, action=action, slot=keys.slot).apply(armature)
            bpy.context.view_layer.update()  # or the old pose would be kept as an unkeyed change
            notes += landing.confirm()
            action[NOTES] = "\n".join((*clip.notes, *notes))
        except BaseException:
            present.restore(armature)
            bpy.data.actions.remove(keys.action)
            raise
        if protect:
            protect_action(present.action)
    bpy.context.view_layer.update()
    return Baked(action, present, (*clip.notes, *notes))


def protect_action(action: Action | None) -> None:
    """Give an action a fake user, since Blender does not save one that nothing uses."""
    if action and not action.library:
        action.use_fake_user = True


def _check_joints(clip: Clip, rig: Rig, name: str) -> None:
    root, *others = clip.skeleton.names
    wanted = [joint for joint in others if joint not in clip.resting]
    if not rig.object_is_pelvis:
        wanted.insert(0, root)
    if missing := [joint for joint in wanted if joint not in rig.index]:
        raise AnimaticaError(
            f"armature {name!r} has no bones {listed(missing)}; "
            "bake onto the rig that the take was made for"
        )


def baked_length(clip: Clip, rate: float) -> int:
    """How many frames of a scene at this rate the clip's take covers."""
    return round((len(clip) - 1) * rate / clip.fps) + 1


def _on_top(armature: Object, base: Playback, notes: list[str]) -> Playback:
    """`base` changed so that its action has the last word."""
    if base.tweaking:
        notes.append("Left NLA tweak mode, so that the take can play")
    if base.solo is not None:
        notes.append(f"NLA track {base.solo!r} is no longer solo, so that the take can play")
    if base.action and (base.blend != "REPLACE" or base.influence != 1.0):
        notes.append(
            "The action now replaces what is under it at full influence, outside the take too"
        )
    # Over strips alone, the take must step aside outside its frames.
    extrapolation = "NOTHING" if live_strips(armature) and not base.action else base.extrapolation
    return Playback(
        base.action,
        base.slot,
        extrapolation=extrapolation,
        use_nla=base.use_nla,
        values=base.values,
    )
