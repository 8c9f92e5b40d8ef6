"""The open scene as a source of clips, and as the place where takes go."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ..formats.options import ReadOptions, metres_per_unit
from ..formats.source import (
    Source,
    overruled,
    unknown_action,
    with_declared_roles,
    with_others,
    with_roles,
)
from ..motion import Clip, Skeleton, quat
from ..motion.resample import same_rate
from ..progress import Progress
from ..solve.rest_pose import with_true_rest_pose
from ..words import listed
from . import scene_files, timeline
from .baking import bake_take
from .building import add_action
from .placing import rest_alignment
from .playback import active_curves, alone, live_strips
from .rig import Rig
from .sampling import sample
from .state import playing
from .targets import Target
from .zero_scale import at_full_size


class SceneSource:
    """`kind` is the format that the scene was opened from, and `declared` its humanoid map."""

    def __init__(
        self, options: ReadOptions, kind: str, progress: Progress, declared: Mapping[str, str]
    ) -> None:
        self._options, self._kind, self._progress = options, kind, progress
        self.declared = declared
        self.armature: Object = scene_files.choose_armature(options.armature)
        self._scene = timeline.scene_of(self.armature)
        self._actions = scene_files.named_actions(self.armature, kind)
        self._armatures = [o.name for o in self._scene.objects if o.type == "ARMATURE"]

    @property
    def fps(self) -> float:
        return timeline.scene_rate(self._scene)

    def source(self) -> Source:
        units = self._options.units or self._scene.unit_settings.scale_length
        return Source(
            self._read,
            list(self._actions),
            metres_per_unit(units),
            self._options.up or "z",
            self._armatures,
            body=self._body,
        )

    def _target(self) -> Target:
        return Target.of(self.armature, self._options.role_map, self.declared)

    def _body(self) -> Clip | Skeleton:
        body = self._target().body
        clip = Clip.at_rest(body) if isinstance(body, Skeleton) else body
        clip = overruled(clip, self._options, self._scene.unit_settings.scale_length, "z")
        return clip.skeleton if isinstance(body, Skeleton) else clip

    def _action(self, name: str | None) -> Action | None:
        """None stands for whatever plays now."""
        if name is None:
            idle = not active_curves(self.armature) and not live_strips(self.armature)
            return (
                next(iter(self._actions.values()), None) if idle and self._kind != "blend" else None
            )
        action = self._actions.get(name) or bpy.data.actions.get(name)
        if action is None:
            raise unknown_action(name, list(self._actions))
        return action

    def _timing(self, action: Action | None) -> tuple[Any, float | None]:
        """The scene frames to sample, and the rate if it is not the scene's."""
        animation, frames = self.armature.animation_data, self._options.frames
        keyed = action or (animation and animation.action)
        # The glTF importer keeps the scene's rate, so keys of another rate fall between frames.
        rate = scene_files.key_rate(self.armature, keyed) if keyed and "gl" in self._kind else None
        if rate and frames:
            step = self.fps / rate
            frames = frames[0] * step, frames[1] * step
        return frames, rate

    def clip(self, name: str | None) -> Clip:
        options, action = self._options, self._action(name)
        frames, rate = self._timing(action)
        with playing(self.armature, action), at_full_size(self.armature) as notes:
            clip = sample(
                self.armature,
                frames,
                action=action,
                fps=rate,
                root=options.root,
                bones=options.bones,
                progress=self._progress,
            ).noting(*notes)
        clip = overruled(clip, options, self._scene.unit_settings.scale_length, "z")
        clip = with_declared_roles(clip, self.declared)
        if options.source_fps:
            clip = clip.replace(fps=options.source_fps)
        elif self._scene.get(scene_files.RATE_UNKNOWN):
            clip = clip.noting(
                f"This Blender cannot tell a USD's rate; assumed {clip.fps:g} fps, see --source-fps"
            )
        if frames and self._kind != "blend":
            first, last = timeline.default_range(self.armature, action)
            if frames[0] < first - 0.5 or frames[1] > last + 0.5:
                clip = clip.noting(
                    f"The motion has only frames {first:g}:{last:g}; the rest are held"
                )
        if len(self._armatures) > 1 and options.armature is None:
            clip = with_others(clip, self.armature.name)
        if self._kind == "fbx" and (slides := scene_files.ignored_slides(self.armature)):
            clip = clip.noting(f"Blender's FBX importer ignores the sliding of {listed(slides)}")
        in_file = {found.name: own for own, found in self._actions.items()}
        return clip.named(in_file.get(clip.name, clip.name))

    def _read(self, name: str | None) -> Clip:
        """As `clip`, for use on other rigs. An FBX with no mesh may rest in any frame's pose."""
        clip, options = self.clip(name), self._options
        rig = Rig.of(self.armature)
        has_mesh = any(found.type == "MESH" for found in self._scene.objects)
        if self._kind != "fbx" or has_mesh or clip.skeleton.names[0] not in rig.index:
            return clip
        bones = [rig.index[name] for name in clip.skeleton.names]
        to_clip = rest_alignment(clip.skeleton, rig, np.eye(4))
        zero_pose = quat.inv(quat.mul(to_clip, rig.orientations[bones]))
        return with_true_rest_pose(with_roles(clip, options), zero_pose)

    def bake(self, takes: list[Clip], travel: str, exporting: bool) -> list[str]:
        """Bake takes over the chosen action's frames. The last one plays. Returns the notes."""
        action = self._action(self._options.action)
        if exporting and not same_rate(takes[0].fps, self.fps):
            return self._add(takes, travel, exporting)
        base = alone(self.armature, action) if action else None
        frames = self._timing(action)[0] or timeline.default_range(self.armature, action)
        notes: list[str] = []
        for take in takes:
            baked = bake_take(
                take,
                self.armature,
                round(frames[0]),
                travel,
                None,
                self._progress,
                base,
                full_size=True,
            )
            base = base or baked.before
            notes += baked.notes
        if exporting or self._kind != "blend" or baked.action.frame_end > self._scene.frame_end:
            scene_files.show_range(self._scene, baked.action)
        return list(dict.fromkeys(notes))

    def receive(self, clips: list[Clip], travel: str, exporting: bool) -> list[str]:
        """As `bake`, for motion from another rig."""
        target = self._target()
        return self._add([target.receive(clip) for clip in clips], travel, exporting)

    def _add(self, clips: list[Clip], travel: str, exporting: bool) -> list[str]:
        """Each clip as an action of its own. Only a user's .blend keeps its rate and its range."""
        ours = exporting or self._kind != "blend"
        if ours:
            scene_files.set_rate(self._scene, clips[0].fps)
        baked = [add_action(clip, self.armature, self._scene.frame_start, travel) for clip in clips]
        if ours or baked[-1].action.frame_end > self._scene.frame_end:
            scene_files.show_range(self._scene, baked[-1].action)
        return list(dict.fromkeys(note for each in baked for note in each.notes))
