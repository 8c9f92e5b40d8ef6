"""Bakes a clip onto an armature, as a new action."""

import json
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Action, Object

from ...errors import AnimaticaError
from ...motion import Clip
from ...motion.resample import resample, same_rate
from ...notes import Note, info, warning
from ...progress import Progress
from ...solve.root_motion import TRAVEL, in_place
from ...words import listed
from ..access import view_layer
from ..rig import ArmatureRig
from ..scene import playback, timeline
from ..scene.channels import write_values
from ..scene.playback import Playback
from ..scene.state import SavedPlayback, showing_pose
from .keyframes import ActionWriter
from .solver import BakeSolver

NOTES_PROPERTY = "animatica_notes"  # on a take's action: text with one note a line


@dataclass(frozen=True)
class BakeResult:
    """The new action, and what the rig played before, which `before.restore` brings back."""

    action: Action
    before: SavedPlayback
    notes: tuple[Note, ...]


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
    travel  what carries the root motion: "hips", "root", "object", or "in_place" for none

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
) -> BakeResult:
    """Key a clip into a copy of `base`'s action, and play that. On failure nothing has changed.

    `base` is by default what plays now, and `start` and `travel` are as for `bake`. With `protect`,
    the action that played until now gets a fake user. `full_size` says that the clip's translations
    were sampled `at_full_size`; a clip without translations is always baked so.
    """
    if travel not in TRAVEL:
        raise AnimaticaError(f"travel must be one of {listed(TRAVEL)}, not {travel!r}")
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"bake takes one Clip, not a {type(clip).__name__}")
    if start is not None and not abs(start) + len(clip) < timeline.LAST_FRAME:
        raise AnimaticaError(f"a take from frame {start:g} is beyond the frames that Blender has")
    at_rest = getattr(getattr(armature, "data", None), "pose_position", "") == "REST"
    with showing_pose(armature):
        rig = ArmatureRig.of(armature)
        playback.require_editable(armature)
        _require_bones(clip, rig, armature.name)
        notes = list(clip.notes)
        rate = timeline.scene_rate(timeline.scene_of(armature))
        if not same_rate(clip.fps, rate):
            text = f"Resampled from {clip.fps:g} to {rate:g} fps"
            notes.append(info("resampled", text, figures={"from_fps": clip.fps, "to_fps": rate}))
        if at_rest:
            text = "The rig is in Rest Position; switch to Pose Position to see the take"
            notes.append(warning("rest_position", text))
        moved = in_place(clip) if travel == "in_place" else clip
        take = resample(moved, rate, baked_length(clip, rate))
        first = round(timeline.default_range(armature)[0]) if start is None else start
        frames = first + np.arange(len(take), dtype=float)

        base = base or Playback.of(armature)
        on_top = _with_action_on_top(armature, base)
        full_size = full_size or take.translations is None
        solver = BakeSolver(armature, rig, take, frames, travel, on_top, progress, full_size)
        notes += _nla_notes(base) + solver.notes

        keyed = [keys.path for keys in solver.keys]
        before = SavedPlayback.save(armature, playback.paths_set_by(base).union(keyed))
        animated = playback.paths_set_by(replace(base, values={})) | playback.strip_paths(armature)
        old_values = before.values | base.values
        overwritten = playback.overwritten_values(base.action)
        overwritten |= {path: old_values[path] for path in keyed if path not in animated}
        writer = ActionWriter(armature, base, name or clip.name or "Take", frames)
        try:
            write_values(armature, base.values)
            for keys in solver.keys:
                writer.write(keys)
            action = writer.finish()
            action[playback.OVERWRITTEN_PROPERTY] = json.dumps(overwritten)
            replace(on_top, action=action, slot=writer.slot).apply(armature)
            view_layer().update()  # or the old pose would be kept as an unkeyed change
            notes += solver.confirm()
            action[NOTES_PROPERTY] = "\n".join(notes)
        except BaseException:
            before.restore(armature)
            bpy.data.actions.remove(writer.action)
            raise
        if protect:
            playback.protect_action(before.action)
    view_layer().update()
    return BakeResult(action, before, tuple(notes))


def baked_length(clip: Clip, rate: float) -> int:
    """How many frames the clip covers once it is baked in a scene of `rate` frames per second."""
    return round((len(clip) - 1) * rate / clip.fps) + 1


def _require_bones(clip: Clip, rig: ArmatureRig, armature_name: str) -> None:
    """Refuse a clip that animates joints for which the rig has no bones."""
    root, *others = clip.skeleton.names
    wanted = [joint for joint in others if joint not in clip.resting]
    if not rig.object_is_pelvis:
        wanted.insert(0, root)
    if missing := [joint for joint in wanted if joint not in rig.index]:
        raise AnimaticaError(
            f"armature {armature_name!r} has no bones {listed(missing)}; "
            "bake onto the rig that the take was made for"
        )


def _with_action_on_top(armature: Object, base: Playback) -> Playback:
    """`base` without tweak mode, solo or blending, so that its action fully overrides the NLA."""
    # Over strips alone, the take must not hold its pose outside its own frames.
    only_strips = playback.live_strips(armature) and not base.action
    return Playback(
        base.action,
        base.slot,
        extrapolation="NOTHING" if only_strips else base.extrapolation,
        use_nla=base.use_nla,
        values=base.values,
    )


def _nla_notes(base: Playback) -> list[Note]:
    """A note for each NLA setting of `base` that a bake switches off."""
    notes = []
    if base.tweaking:
        notes.append(info("left_tweak_mode", "Left NLA tweak mode, so that the take can play"))
    if base.solo is not None:
        text = f"NLA track {base.solo!r} is no longer solo, so that the take can play"
        notes.append(info("solo_cleared", text))
    if base.action and (base.blend != "REPLACE" or base.influence != 1.0):
        text = "The action now replaces what is under it at full influence, outside the take too"
        notes.append(warning("action_blending_reset", text))
    return notes
