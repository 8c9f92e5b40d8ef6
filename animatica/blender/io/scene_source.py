"""The open scene as a source of clips, and as the place where takes are baked."""

from collections.abc import Mapping

import bpy
import numpy as np
from bpy.types import Action

from ...bake_options import BakeOptions
from ...formats.options import ReadOptions
from ...formats.source import (
    Source,
    override_units_and_up,
    units_and_up,
    unknown_action,
    with_armature_note,
    with_declared_roles,
    with_roles,
)
from ...motion import Clip, Skeleton, quat
from ...motion.resample import same_rate
from ...notes import OPTIONS, Note, distinct, warning
from ...progress import Progress
from ...retargeting.options import FitOptions
from ...solve.rest_pose import with_true_rest_pose
from ...words import listed
from ..access import active_action
from ..baking.baker import bake_and_play
from ..builder import add_action
from ..rest_pose import rest_alignment
from ..rig import ArmatureRig
from ..sampling.sampler import sample
from ..scene import timeline
from ..scene.playback import is_animated, playback_of_action
from ..scene.state import playing_alone
from ..scene.zero_scale import at_full_size
from ..targets import TargetRig
from . import importers


class SceneSource:
    """One armature of the open scene, chosen and read as the `options` say.

    `kind` is the format that the scene was opened from, and `declared` that file's humanoid map.
    """

    def __init__(
        self, options: ReadOptions, kind: str, progress: Progress, declared: Mapping[str, str]
    ) -> None:
        self._options, self._kind, self._progress = options, kind, progress
        self.declared = declared
        self.armature = importers.choose_armature(options.armature)
        self._scene = timeline.scene_of(self.armature)
        self._units = self._scene.unit_settings.scale_length
        self._actions = importers.named_actions(self.armature, kind)
        self._armatures = [o.name for o in self._scene.objects if o.type == "ARMATURE"]

    @property
    def fps(self) -> float:
        """The scene's frames per second."""
        return timeline.scene_rate(self._scene)

    def source(self) -> Source:
        """The scene behind the interface that every opened file has."""
        units, up = units_and_up(self._options, self._units, "z")
        read, actions = self._clip_with_true_rest_pose, list(self._actions)
        return Source(read, actions, units, up, self._armatures, body=self._target_body)

    def _target(self) -> TargetRig:
        return TargetRig.of(self.armature, self._options.role_map, self.declared)

    def _target_body(self) -> Clip | Skeleton:
        """The body to retarget onto, in the units and axes that the options ask for."""
        body = self._target().body
        clip = Clip.at_rest(body) if isinstance(body, Skeleton) else body
        clip = override_units_and_up(clip, self._options, self._units, "z")
        return clip.skeleton if isinstance(body, Skeleton) else clip

    def _action(self, name: str | None) -> Action | None:
        """The named action. With no name: None for what plays, or an idle import's first action."""
        if name is None:
            if self._kind == "blend" or is_animated(self.armature):
                return None
            return next(iter(self._actions.values()), None)
        action = self._actions.get(name) or bpy.data.actions.get(name)
        if action is None:
            raise unknown_action(name, list(self._actions))
        return action

    def _timing(self, action: Action | None) -> tuple[tuple[float, float] | None, float | None]:
        """The scene frames to sample and the rate to sample them at, each None for the default."""
        frames: tuple[float, float] | None = self._options.frames
        action = action or active_action(self.armature)
        if not action or self._kind not in ("gltf", "glb"):
            return frames, None
        # The glTF importer keeps the scene's rate, so keys of another rate fall between frames.
        rate = importers.key_rate(self.armature, action)
        if rate and frames:
            step = self.fps / rate
            frames = frames[0] * step, frames[1] * step
        return frames, rate

    def clip(self, name: str | None) -> Clip:
        """Sample the named action, or with None the one that the file would show."""
        options, action = self._options, self._action(name)
        frames, rate = self._timing(action)
        with playing_alone(self.armature, action), at_full_size(self.armature) as notes:
            clip = sample(
                self.armature,
                frames,
                action=action,
                fps=rate,
                root=options.root,
                bones=options.bones,
                progress=self._progress,
            ).noting(*notes)
        clip = override_units_and_up(clip, options, self._units, "z")
        clip = with_declared_roles(clip, self.declared)
        if options.source_fps:
            clip = clip.replace(fps=options.source_fps)
        elif self._scene.get(importers.RATE_UNKNOWN_PROPERTY):
            text = f"This Blender cannot tell a USD's rate; assumed {clip.fps:g} fps, see {OPTIONS}"
            figures = {"rate_fps": clip.fps}
            note = warning("rate_assumed", text, figures=figures, options=["source_fps"])
            clip = clip.noting(note)
        if frames and self._kind != "blend":
            first, last = timeline.default_range(self.armature, action)
            if frames[0] < first - 0.5 or frames[1] > last + 0.5:
                text = f"The motion has only frames {first:g}:{last:g}; the rest are held"
                figures = {"first_scene_frame": first, "last_scene_frame": last}
                clip = clip.noting(warning("range_beyond_motion", text, figures=figures))
        if len(self._armatures) > 1 and options.armature is None:
            clip = with_armature_note(clip, self.armature.name)
        if self._kind == "fbx" and (slides := importers.ignored_slides(self.armature)):
            text = f"Blender's FBX importer ignores the sliding of {listed(slides)}"
            clip = clip.noting(warning("fbx_sliding_ignored", text, joints=slides))
        names_in_file = {each.name: in_file for in_file, each in self._actions.items()}
        return clip.named(names_in_file.get(clip.name, clip.name))

    def _clip_with_true_rest_pose(self, name: str | None) -> Clip:
        """Sample an action for use on other rigs, with the rest pose repaired if need be.

        An FBX with no mesh may rest in any frame's pose.
        """
        clip = self.clip(name)
        rig = ArmatureRig.of(self.armature)
        has_mesh = any(each.type == "MESH" for each in self._scene.objects)
        if self._kind != "fbx" or has_mesh or clip.skeleton.names[0] not in rig.index:
            return clip
        bones = [rig.index[name] for name in clip.skeleton.names]
        to_clip = rest_alignment(clip.skeleton, rig, np.eye(4))
        zero_pose = quat.inv(quat.mul(to_clip, rig.orientations[bones]))
        return with_true_rest_pose(with_roles(clip, self._options), zero_pose)

    def bake(self, takes: list[Clip], baking: BakeOptions, exporting: bool) -> list[Note]:
        """Bake takes over the chosen action's frames. The last one plays. Returns the notes.

        `exporting` says that the scene will be saved in another format than .blend.
        """
        action = self._action(self._options.action)
        if exporting and not same_rate(takes[0].fps, self.fps):
            return self._add_actions(takes, baking, exporting)
        base = playback_of_action(self.armature, action) if action else None
        frames = self._timing(action)[0] or timeline.default_range(self.armature, action)
        start = round(frames[0])
        notes: list[Note] = []
        for take in takes:
            baked, before = bake_and_play(
                take, self.armature, start, baking, self._progress, None, base, full_size=True
            )
            base = base or before
            notes += baked.notes
        self._fit_scene_range(baked.action, exporting)
        return list(distinct(notes))

    def receive(
        self, clips: list[Clip], fitting: FitOptions, baking: BakeOptions, exporting: bool
    ) -> list[Note]:
        """Retarget clips from another rig onto the armature, as new actions. Returns the notes."""
        target = self._target()
        clips = [target.receive(clip, fitting, self._progress) for clip in clips]
        return self._add_actions(clips, baking, exporting)

    def _add_actions(self, clips: list[Clip], baking: BakeOptions, exporting: bool) -> list[Note]:
        """Bake each clip as an action of its own. Only a user's .blend keeps its frame rate."""
        if exporting or self._kind != "blend":
            timeline.set_rate(self._scene, clips[0].fps)
        baked = [add_action(clip, self.armature, self._scene.frame_start, baking) for clip in clips]
        self._fit_scene_range(baked[-1].action, exporting)
        return list(distinct(note for each in baked for note in each.notes))

    def _fit_scene_range(self, action: Action, exporting: bool) -> None:
        """Set the scene's range to the action's, unless a user's .blend already reaches its end."""
        if exporting or self._kind != "blend" or action.frame_end > self._scene.frame_end:
            timeline.set_range_to_action(self._scene, action)
