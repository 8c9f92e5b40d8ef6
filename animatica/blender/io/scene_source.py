"""The open scene as a source of clips."""

from collections.abc import Mapping

import bpy
import numpy as np
from bpy.types import Action

from ...formats.options import ReadOptions
from ...formats.source import (
    Source,
    override_units_and_up,
    units_and_up,
    unknown_action,
    with_armature_note,
    with_declared_roles,
    with_first_action_note,
    with_roles,
)
from ...motion import Clip, Skeleton, quat
from ...notes import OPTIONS, warning
from ...progress import Progress
from ...solve.rest_pose import with_true_rest_pose
from ...words import listed
from ..access import active_action
from ..rest_pose import rest_alignment
from ..rig import ArmatureRig
from ..sampling.sampler import sample
from ..scene import timeline
from ..scene.playback import is_animated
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
        self.options, self.kind, self.progress = options, kind, progress
        self.declared = declared
        self.armature = importers.choose_armature(options.armature)
        self.scene = timeline.scene_of(self.armature)
        self._units = self.scene.unit_settings.scale_length
        self.actions = importers.named_actions(self.armature, kind)
        self._armatures = [o.name for o in self.scene.objects if o.type == "ARMATURE"]

    @property
    def fps(self) -> float:
        """The scene's frames per second."""
        return timeline.scene_rate(self.scene)

    def source(self) -> Source:
        """The scene behind the interface that every opened file has."""
        units, up = units_and_up(self.options, self._units, "z")
        read, actions = self._clip_with_true_rest_pose, list(self.actions)
        return Source(read, actions, units, up, self._armatures, body=self._target_body)

    def target(self) -> TargetRig:
        """The armature as a target for retargeting."""
        return TargetRig.of(self.armature, self.options.role_map, self.declared)

    def _target_body(self) -> Clip | Skeleton:
        """The body to retarget onto, in the units and axes that the options ask for."""
        body = self.target().body
        clip = Clip.at_rest(body) if isinstance(body, Skeleton) else body
        clip = override_units_and_up(clip, self.options, self._units, "z")
        return clip.skeleton if isinstance(body, Skeleton) else clip

    def action(self, name: str | None) -> Action | None:
        """The named action. With no name: None for what plays, or an idle import's first action."""
        if name is None:
            if self.kind == "blend" or is_animated(self.armature):
                return None
            return next(iter(self.actions.values()), None)
        action = self.actions.get(name) or bpy.data.actions.get(name)
        if action is None:
            raise unknown_action(name, list(self.actions))
        return action

    def timing(self, action: Action | None) -> tuple[tuple[float, float] | None, float | None]:
        """The scene frames to sample and the rate to sample them at, each None for the default."""
        frames: tuple[float, float] | None = self.options.frames
        action = action or active_action(self.armature)
        if not action or self.kind not in ("gltf", "glb"):
            return frames, None
        # The glTF importer keeps the scene's rate, so keys of another rate fall between frames.
        rate = importers.key_rate(self.armature, action)
        if rate and frames:
            step = self.fps / rate
            frames = frames[0] * step, frames[1] * step
        return frames, rate

    def clip(self, name: str | None) -> Clip:
        """Sample the named action, or with None the one that the file would show."""
        options, action = self.options, self.action(name)
        frames, rate = self.timing(action)
        with playing_alone(self.armature, action), at_full_size(self.armature) as notes:
            clip = sample(
                self.armature,
                frames,
                action=action,
                fps=rate,
                root=options.root,
                bones=options.bones,
                progress=self.progress,
            ).noting(*notes)
        clip = override_units_and_up(clip, options, self._units, "z")
        clip = with_declared_roles(clip, self.declared)
        if options.source_fps:
            clip = clip.replace(fps=options.source_fps)
        elif self.scene.get(importers.RATE_UNKNOWN_PROPERTY):
            text = f"This Blender cannot tell a USD's rate; assumed {clip.fps:g} fps, see {OPTIONS}"
            figures = {"rate_fps": clip.fps}
            note = warning("rate_assumed", text, figures=figures, options=["source_fps"])
            clip = clip.noting(note)
        if frames and self.kind != "blend":
            first, last = timeline.default_range(self.armature, action)
            if frames[0] < first - 0.5 or frames[1] > last + 0.5:
                text = f"The motion has only frames {first:g}:{last:g}; the rest are held"
                figures = {"first_scene_frame": first, "last_scene_frame": last}
                clip = clip.noting(warning("range_beyond_motion", text, figures=figures))
        if len(self._armatures) > 1 and options.armature is None:
            clip = with_armature_note(clip, self.armature.name)
        if self.kind == "fbx" and (slides := importers.ignored_slides(self.armature)):
            text = f"Blender's FBX importer ignores the sliding of {listed(slides)}"
            clip = clip.noting(warning("fbx_sliding_ignored", text, joints=slides))
        names_in_file = {each.name: in_file for in_file, each in self.actions.items()}
        clip = clip.named(names_in_file.get(clip.name, clip.name))
        if name is None and self.kind != "blend" and len(self.actions) > 1:
            return with_first_action_note(clip, len(self.actions))
        return clip

    def _clip_with_true_rest_pose(self, name: str | None) -> Clip:
        """Sample an action for use on other rigs, with the rest pose repaired if need be.

        An FBX with no mesh may rest in any frame's pose.
        """
        clip = self.clip(name)
        rig = ArmatureRig.of(self.armature)
        has_mesh = any(each.type == "MESH" for each in self.scene.objects)
        if self.kind != "fbx" or has_mesh or clip.skeleton.names[0] not in rig.index:
            return clip
        bones = [rig.index[name] for name in clip.skeleton.names]
        to_clip = rest_alignment(clip.skeleton, rig, np.eye(4))
        zero_pose = quat.inv(quat.mul(to_clip, rig.orientations[bones]))
        return with_true_rest_pose(with_roles(clip, self.options), zero_pose)
