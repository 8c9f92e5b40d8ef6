"""Bakes takes onto the armature of a scratch scene, and saves that scene as a file."""

from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import Action

from ...bake_options import BakeOptions
from ...formats.engines import ENGINES
from ...formats.options import WriteOptions
from ...formats.table import FORMATS
from ...motion import Clip, quat, space
from ...motion.resample import same_rate
from ...notes import Note, info, notes_by_take, warning
from ...words import count, listed
from .. import compat
from ..access import active_action, nla_tracks
from ..baking.baker import BakedTake, bake_and_play
from ..builder import add_action
from ..scene import timeline
from ..scene.playback import Playback, playback_of_action, protect_action
from ..scene.retiming import change_scene_rate
from .exporters import Takes, save_scene
from .game_rig import add_root_bone, make_game_rig
from .scene_source import SceneSource


class SceneTakes:
    """The takes that one rig gets. `writing` must name its `format`.

    The rig is given a root bone, or is made ready for an engine, on creation.
    """

    def __init__(self, source: SceneSource, baking: BakeOptions, writing: WriteOptions) -> None:
        assert writing.format
        self._source, self._baking, self._writing = source, baking, writing
        self._format, self._armature = FORMATS[writing.format], source.armature
        self._engine = ENGINES.get(writing.engine or "")
        self._default_action = source.action(source.options.action)
        self._played_before = Playback.of(source.armature)
        self._first_frame = source.scene.frame_start
        self._bases: dict[Action | None, Playback] = {}  # what each action's takes are baked over
        self._originals: dict[str, Action | None] = {}  # by take: the action that it was made from
        self.baked: dict[str, BakedTake] = {}  # by take
        self._rig_notes: list[Note] = []
        if self._engine:
            self._placement = source.target().placement
            self._rig_notes = make_game_rig(
                self._armature, self._placement, self._engine, self._format.name
            )
        elif writing.add_root:
            self._rig_notes = add_root_bone(self._armature)

    @property
    def _is_users_blend(self) -> bool:
        """Whether a .blend is saved as a .blend, and so keeps its scene's rate and range."""
        return self._source.kind == "blend" and self._format.name == "blend"

    @property
    def _is_target(self) -> bool:
        """Whether the takes come from another rig, so that the user did not ask for its own."""
        return bool(self.baked and not self._originals)

    def add(self, clip: Clip) -> str:
        """Bake a clip as an action of its own, from the scene's first frame. Returns its name."""
        if self._format.name == "blend":  # which also keeps the rig's own actions
            self.change_rate(clip.fps)
        else:
            timeline.set_rate(self._source.scene, clip.fps)
        return self._record(clip, add_action(clip, self._armature, self._first_frame, self._baking))

    def add_over(self, clip: Clip, action_name: str | None, is_repair: bool) -> None:
        """Bake a clip that was made from one of the rig's own actions over a copy of that action.

        With no name it is what the file plays. `is_repair` is as in `BakeOptions`.
        """
        source, armature = self._source, self._armature
        action = self._default_action if action_name is None else source.action(action_name)
        original = action or self._played_before.action
        if self._engine:  # the rig has moved to the origin, and its old keys no longer fit it
            # Unlike `GroundPlacement.to_origin`, this turns the rest pose too, as the rig's was.
            at_origin = space.shifted(clip, -self._placement.position)
            name = self.add(space.transformed(at_origin, quat.inv(self._placement.rotation)))
            self._originals[name] = original
            return
        if action and action not in self._bases:
            self._bases[action] = playback_of_action(armature, action)
        base = self._bases.get(action)
        start = (source.timing(original)[0] or timeline.default_range(armature, action))[0]
        if self._format.name != "blend" or self._writing.preserve:
            start *= self.change_rate(clip.fps)
        baking = replace(self._baking, is_repair=is_repair)
        baked, before = bake_and_play(
            clip, armature, round(start), baking, source.progress, None, base, full_size=True
        )
        self._bases.setdefault(action, before)
        self._originals[self._record(clip, baked)] = original

    def change_rate(self, fps: float) -> float:
        """Give the scene this rate, with the animation as fast as it was.

        Returns the new frames for each old one. A user's .blend keeps its rate.
        """
        if self._is_users_blend or same_rate(fps, self._source.fps):
            return 1.0
        return change_scene_rate(self._source.scene, fps)

    def _record(self, clip: Clip, baked: BakedTake) -> str:
        """Keep a take, and return its name: the clip's, unless another take has that."""
        name = clip.name if clip.name and clip.name not in self.baked else baked.action.name
        self.baked[name] = baked
        return name

    def notes(self) -> list[Note]:
        """The notes so far, on the rig and on each take."""
        return [*self._rig_notes, *notes_by_take({n: b.notes for n, b in self.baked.items()})]

    def save(self, path: Path, every_action: bool = False, name: str = "") -> list[Note]:
        """Write the scene to a scratch path from `outputs.replacing`. Returns all the notes.

        With `preserve`, each take stands in for the action that it was made from, and
        `every_action` writes the rig's other actions too. Without any take it writes what plays.
        `name` is for the motion of a scene in which other rigs play too.
        """
        notes, takes = self.notes(), {key: baked.action for key, baked in self.baked.items()}
        if self._default_action and not takes:
            playback_of_action(self._armature, self._default_action).apply(self._armature)
        self._fit_scene_range(next(reversed(takes.values()), self._default_action))
        if self._format.name == "blend":
            notes += self._keep_in_blend()
            return notes + save_scene(path, "blend", self._armature)

        written = self._takes_to_write(takes, every_action, name)
        if takes or every_action:
            notes += self._left_out_notes({*written.values(), *self._originals.values()})
        if self._engine:
            notes += self._engine.notes(self._format.name, len(written))
        kind, are_own = self._format.name, not self._is_target
        return notes + save_scene(path, kind, self._armature, written, self._engine, are_own)

    def _takes_to_write(self, baked: dict[str, Action], every_action: bool, name: str) -> Takes:
        """The actions that an exporter is to write, by their names in the file."""
        own, playing = self._source.actions, active_action(self._armature)
        if every_action and self._format.holds_many_takes and len(own | baked) > 1:
            return own | baked  # a take has the name of its original, and so gets its place
        if baked and not name:
            return baked
        playing_name = next((key for key in own if own[key] == playing), self._source.scene.name)
        return {name or playing_name: playing}

    def _fit_scene_range(self, action: Action | None) -> None:
        """Set the scene's range to an action's, or for None to that of what plays.

        A user's .blend keeps its range if that reaches the action's end, or is to be preserved.
        """
        scene = self._source.scene
        start, end = map(round, timeline.default_range(self._armature, action))
        if not self._is_users_blend or (end > scene.frame_end and not self._writing.preserve):
            scene.frame_start, scene.frame_end = start, end

    def _keep_in_blend(self) -> list[Note]:
        """Have a .blend save every take. Returns a note on any that could not have its name."""
        for name, baked in self.baked.items():
            protect_action(baked.action)
            if self._writing.preserve and (original := self._originals.get(name)):
                self._stand_in(baked, original)
        renamed = [f"{n} > {b.action.name}" for n, b in self.baked.items() if n != b.action.name]
        if not renamed or self._writing.preserve:
            return []
        text = f"Names that were taken or too long for Blender changed: {listed(renamed)}"
        return [info("takes_renamed", text)]

    def _stand_in(self, baked: BakedTake, original: Action) -> None:
        """Give a take the name of the action that it was made from, and that one's place."""
        for track in nla_tracks(self._armature):
            for strip in track.strips:
                if strip.action == original:
                    compat.assign(strip, baked.action, baked.playback.slot)
        if self._played_before.action == original:
            self._played_before = replace(
                self._played_before, action=baked.action, slot=baked.playback.slot
            )
        if self._played_before.action:
            self._played_before.apply(self._armature)
        name = original.name
        if original.users > original.use_fake_user:  # something else plays it too
            original.name = f"{name} original"
        else:
            bpy.data.actions.remove(original)
        baked.action.name = name

    def _left_out_notes(self, written: set[Action | None]) -> list[Note]:
        """A note that names the rig's takes which are not among those `written`, if any."""
        names = [name for name, action in self._source.actions.items() if action not in written]
        if not names:
            return []
        text = f"Left out the rig's {count(len(names), 'other take')}: {listed(names)}"
        note = info if self._is_target else warning
        return [note("takes_left_out", text, figures={"takes": len(names)})]
