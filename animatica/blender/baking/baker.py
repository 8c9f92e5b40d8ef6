"""Bakes a clip onto an armature, as a new action."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Action, Object

from ...bake_options import BakeOptions
from ...errors import AnimaticaError
from ...motion import Clip
from ...motion.resample import frames_at_rate, resample, resample_loop, same_rate
from ...notes import Note, info, warning
from ...progress import Progress, Steps
from ...solve.root_motion import in_place
from ...words import listed
from ..access import view_layer
from ..rig import ArmatureRig
from ..scene import playback, timeline
from ..scene.credits import store_sources
from ..scene.playback import Playback
from ..scene.slicing import SlicedRig
from ..scene.state import SavedPlayback, showing_pose
from . import layer_merging
from .keys import cyclic
from .keys.markers import mark_footsteps
from .stages import BakeStages

NOTES_PROPERTY = "animatica_notes"  # on a take's action: text with one note a line


@dataclass(frozen=True, eq=False)
class BakedTake:
    """A take's new action. `playback` plays it, over the values that it was baked over.

    `take` is the motion at the scene's rate, which starts on scene frame `first`.
    """

    playback: Playback
    take: Clip
    first: float
    notes: tuple[Note, ...] = ()

    def noting(self, *notes: Note) -> "BakedTake":
        """The take with more notes, which are also added to those stored in its action."""
        stored = self.action.get(NOTES_PROPERTY, "").splitlines()
        self.action[NOTES_PROPERTY] = "\n".join([*stored, *notes])
        return replace(self, notes=(*self.notes, *notes))

    @property
    def action(self) -> Action:
        assert self.playback.action
        return self.playback.action

    def play(self, armature: Object) -> SavedPlayback:
        """Have the rig play the take. Returns what it played, which `restore` brings back."""
        before = SavedPlayback.save(armature, playback.paths_set_by(self.playback))
        with showing_pose(armature):
            self.playback.apply(armature)
            view_layer().update()  # or the old pose would be kept as an unkeyed change
        view_layer().update()
        return before


def bake(
    clip: Clip,
    armature: Object,
    *,
    start: float | None = None,
    travel: str = "hips",
    name: str | None = None,
    tolerance: float | None = None,
    limbs: str = "fk",
    exact_tweaks: bool = False,
) -> Action:
    """Key a clip onto an armature's controls as a new action, and play it. The old one stays.

    start         the scene frame that the clip starts on; by default the present action's first
    travel        what carries the root motion: "hips", "root", "object", "in_place" for none, or
                  "auto" for whichever carries it now
    tolerance     fit sparse Bézier keys that move no joint by more than this many metres;
                  by default every frame is keyed
    limbs         the controls that play a control rig's limbs: "fk", "ik", "ik-legs" or "ik-arms"
    exact_tweaks  also key tweak controls where joints would be less than 1 cm off without them

    Bones, channels and frames outside the clip play as they did, unless the clip is a `loop`: then
    the action is cyclic. What was approximated, and by how much, is in the action's
    "animatica_notes" property, one note a line.
    """
    options = BakeOptions(travel, tolerance, limbs, exact_tweaks)
    return bake_and_play(clip, armature, start, options, Progress(), name)[0].action


def bake_and_play(
    clip: Clip,
    armature: Object,
    start: float | None,
    options: BakeOptions,
    progress: Progress,
    name: str | None = None,
    base: Playback | None = None,
    full_size: bool = False,
) -> tuple[BakedTake, SavedPlayback]:
    """Do all of `bake_take` and `reduce_take` now, and play the take.

    Returns the take, and what the rig played before, whose action gets a fake user.
    """
    sliced = SlicedRig.blocking(armature, progress)
    baked = sliced.finish(bake_take(sliced, clip, start, options, name, base, full_size))
    if options.tolerance:
        dense, name = baked, baked.action.name
        try:
            baked = sliced.finish(reduce_take(sliced, dense, options.tolerance))
        finally:
            playback.delete_action(dense.action)
        baked.action.name = name
    before = baked.play(armature)
    playback.protect_action(before.action)
    return baked, before


def bake_take(
    sliced: SlicedRig,
    clip: Clip,
    start: float | None,
    options: BakeOptions,
    name: str | None = None,
    base: Playback | None = None,
    full_size: bool = False,
) -> Steps[BakedTake]:
    """Key a clip on every frame into a copy of `base`'s action, which the rig does not play yet.

    `base` is by default what plays now, and `start` is as for `bake`. `full_size` says that the
    clip's translations were sampled `at_full_size`; a clip without translations is always baked so.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"bake takes one Clip, not a {type(clip).__name__}")
    if start is not None and not abs(start) + len(clip) < timeline.LAST_FRAME:
        raise AnimaticaError(f"a take from frame {start:g} is beyond the frames that Blender has")
    at_rest = _rest_position_notes(sliced.armature())
    with sliced.temporary_change(showing_pose), ExitStack() as cleanup:
        armature = sliced.armature()
        rig = ArmatureRig.of(armature)
        playback.require_editable(armature)
        _require_bones(clip, rig, armature.name)
        first = round(timeline.default_range(armature)[0]) if start is None else start
        base = base or Playback.of(armature)
        scene = timeline.scene_of(armature)
        take = _at_scene_rate(clip, timeline.scene_rate(scene))
        take = cyclic.checked_loop(take)
        if options.travel == "in_place":
            take = in_place(take)
        notes = [*take.notes, *at_rest, *_nla_notes(base)]
        if layer_merging.is_blended(base):
            base = yield from layer_merging.merged(sliced, base)
            cleanup.callback(playback.delete_action, base.action)
        on_top = _with_action_on_top(sliced.armature(), base, take.loop)
        frames = first + np.arange(len(take), dtype=float)
        action_frames = frames * timeline.time_scale(scene)
        full_size = full_size or take.translations is None
        stages = BakeStages(sliced, rig, take, frames, on_top, full_size=full_size)
        yield
        keys, accuracy = yield from stages.solve(options)
        played = yield from stages.write(keys, name or clip.name or "Take")
        with playback.deleted_on_failure(played.action):
            left_behind = yield from stages.confirm(played, accuracy)
            yield
            mark_footsteps(played.action, take, action_frames)
    baked = BakedTake(played, take, first)
    baked.action[NOTES_PROPERTY] = ""  # those of the action that it was copied from
    store_sources(baked.action, take.notes)
    return baked.noting(*notes, *accuracy.notes, *left_behind)


def reduce_take(sliced: SlicedRig, dense: BakedTake, tolerance: float) -> Steps[BakedTake]:
    """A copy of a take with sparse keys, in the channels that have one on each of its frames.

    No joint moves by more than `tolerance` metres. The rig does not play the copy yet.
    """
    with sliced.temporary_change(showing_pose):
        rig, frames = ArmatureRig.of(sliced.armature()), dense.first + np.arange(len(dense.take))
        stages = BakeStages(
            sliced, rig, dense.take, frames.astype(float), dense.playback, full_size=True
        )
        keys, note = yield from stages.reduce(tolerance)
        played = yield from stages.write(keys, dense.action.name, sparse=True)
    return replace(dense, playback=played).noting(note)


def _at_scene_rate(clip: Clip, rate: float) -> Clip:
    """The clip at the scene's rate. A loop is stretched to whole frames, so it stays closed."""
    if same_rate(clip.fps, rate):
        return resample(clip, rate)
    take = (
        resample_loop(clip, rate) if clip.loop else resample(clip, rate, frames_at_rate(clip, rate))
    )
    text = f"Resampled from {clip.fps:g} to {rate:g} fps"
    return take.noting(info("resampled", text, figures={"from_fps": clip.fps, "to_fps": rate}))


def _rest_position_notes(armature: Object) -> list[Note]:
    """A note if the rig is in Rest Position. It may not be an armature: that is checked later."""
    if getattr(getattr(armature, "data", None), "pose_position", "") != "REST":
        return []
    text = "The rig is in Rest Position; switch to Pose Position to see the take"
    return [warning("rest_position", text)]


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


def _with_action_on_top(armature: Object, base: Playback, is_cyclic: bool) -> Playback:
    """`base` without tweak mode or solo, so that its action fully overrides the NLA."""
    # Over strips alone, the take must not hold its pose outside its own frames.
    only_strips = playback.live_strips(armature) and not base.action
    extrapolation = "NOTHING" if only_strips else base.extrapolation
    return Playback(
        base.action,
        base.slot,
        extrapolation="HOLD" if is_cyclic else extrapolation,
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
    if layer_merging.is_blended(base):
        text = "The action that blended with the NLA is merged with it, around the take"
        notes.append(info("action_blending_reset", text))
    return notes
