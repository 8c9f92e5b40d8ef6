"""A rig and a choice of its motion, in a form that a job can hold from one step to the next."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

import bpy
from bpy.types import ID, Action, Context, Object

from ..blender.access import current_scene
from ..blender.mesh_outline import OutlineReader
from ..blender.rest_pose import origin_when_sampled
from ..blender.rig import ArmatureRig
from ..blender.sampling.sampler import SampledMotion, Sampler
from ..blender.scene.credits import credit_notes
from ..blender.scene.slicing import SlicedRig
from ..blender.scene.state import playing_alone, showing_pose, temporary_playback
from ..blender.scene.zero_scale import at_full_size
from ..blender.skin import SkinReader
from ..blender.targets import GroundPlacement, TargetRig, find_person, with_arm_ends
from ..body.shape.fitting import RigOutline
from ..errors import Cancelled
from ..formats.options import ReadOptions
from ..motion import Clip
from ..progress import Progress, Steps
from ..tasks.reader import read_every_action, read_file, run_on_file
from ..tasks.worker import Worker
from .jobs import in_thread
from .lookup import reference_range, roles_of, settings_of, source_armature, waiting_take
from .takes import previous_playback, take_playback

Block = TypeVar("Block", bound=ID)

_SECONDS_PER_STEP = 0.05  # of work between two redraws; with the tidying up, a step is under 0.1


class _SkinNeeded(Exception):
    """The hierarchy depends on skin weights, which only the main thread may read."""


def _ask_for_skin() -> NoReturn:
    raise _SkinNeeded


@dataclass(frozen=True)
class RigHandle:
    """Names data-blocks by `session_uid`, which, unlike a Python reference, survives an undo.

    roles         the user's choice of bone for each humanoid role
    action_id     the action to sample; None for whatever the rig plays
    frames        the first and last scene frame to sample; None for all
    root, bones   the skeleton's first bone and its bone collections; empty to find them
    to_repair     whether the motion is wanted for a repair or for a take. A waiting take of the
                  same kind is passed over for what it replaced; one of the other kind is sampled
    may_be_still  a rig with no animation is no error
    """

    scene_id: int
    armature_id: int
    roles: dict[str, str]
    action_id: int | None = None
    frames: tuple[float, float] | None = None
    root: str = ""
    bones: tuple[str, ...] = ()
    to_repair: bool = False
    may_be_still: bool = False

    @classmethod
    def of(cls, context: Context, armature: Object) -> RigHandle:
        """A handle on all of whatever the armature plays."""
        return cls(current_scene().session_uid, armature.session_uid, roles_of(context, armature))

    @classmethod
    def chosen(cls, context: Context) -> RigHandle:
        """A handle on the reference: the panel's source rig, action, frames and bones."""
        settings, armature = settings_of(context), source_armature(context)
        return replace(
            cls.of(context, armature),
            action_id=settings.action.session_uid if settings.action else None,
            frames=reference_range(context, armature) if settings.use_range else None,
            root=settings.root,
            bones=(settings.bones,) if settings.bones else (),
        )

    @classmethod
    def whole(cls, context: Context, armature: Object) -> RigHandle:
        """A handle on all that the armature plays, with the panel's bones if it is the source."""
        if source_armature(context) != armature:
            return cls.of(context, armature)
        return replace(cls.chosen(context), action_id=None, frames=None)

    def waiting(self, is_repair: bool = False) -> RigHandle:
        """A handle on all of the take, or the repair, that waits on this rig."""
        return replace(self, action_id=None, frames=None, to_repair=not is_repair)

    def armature(self) -> Object:
        """The object. Raises `Cancelled` if it was deleted, or the user went to another scene."""
        if current_scene().session_uid != self.scene_id:
            raise Cancelled("Cancelled: the scene was switched")
        return _find(current_scene().objects, self.armature_id, "armature")

    def sliced(self, progress: Progress) -> SlicedRig:
        """The rig for long work that pauses between steps."""
        return SlicedRig(self.armature, progress, _SECONDS_PER_STEP)

    def action(self) -> Action | None:
        """The action to sample, if one is named. Raises `Cancelled` if it was deleted."""
        return None if self.action_id is None else _find(bpy.data.actions, self.action_id, "action")

    def sample(self, progress: Progress) -> Steps[tuple[Clip, tuple[float, float]]]:
        """Sample the motion in short steps. Returns the clip and its first and last scene frame."""
        sampler = None
        while True:
            deadline = time.perf_counter() + _SECONDS_PER_STEP
            with self._playing() as (armature, action), at_full_size(armature) as notes:
                if sampler is None:
                    sampler = Sampler(armature, self.frames, action, None, self.root, self.bones)
                if sampler.advance(armature, deadline - time.perf_counter(), progress):
                    motion = sampler.motion(armature, self.may_be_still)
                    credits = credit_notes(armature)
                    break
            yield
        clip = (yield from self._clip_of(motion)).noting(*notes, *credits)
        clip = motion.with_shape(clip, (yield from self._outline()))
        clip = clip.replace(skeleton=clip.skeleton.with_roles(self.roles))
        return clip, (sampler.frames[0], sampler.frames[-1])

    def _clip_of(self, motion: SampledMotion) -> Steps[Clip]:
        """Build the clip in a thread. Skin weights are slow to read, so try without them first."""
        with suppress(_SkinNeeded):
            return (yield from in_thread(partial(motion.clip, _ask_for_skin), self.armature))
        yield
        skin = SkinReader(self.armature(), motion.rig.names)
        while not skin.advance(_SECONDS_PER_STEP):
            yield
            self.armature()  # cancels if it is gone
        return (yield from in_thread(partial(motion.clip, skin.bones), self.armature))

    def _outline(self) -> Steps[RigOutline]:
        """Read the outline of the rig's meshes in short steps, unless it is remembered."""
        with self._playing() as (armature, _), at_full_size(armature):
            reader = OutlineReader(armature, ArmatureRig.of(armature))
        while not reader.advance(_SECONDS_PER_STEP):
            yield
            self.armature()  # cancels if it is gone
        return reader.outline()

    def read(
        self, filepath: str, action: str, all_actions: bool, progress: Progress
    ) -> Steps[list[Clip]]:
        """Read a file's named or first action, or all of them. Cancels if this rig is deleted."""
        path, worker = Path(bpy.path.abspath(filepath)), Worker()
        options = ReadOptions(action=action or None)

        def read_clips() -> list[Clip]:
            with worker:
                if all_actions:
                    return run_on_file(path, read_every_action, worker, progress, options=options)
                return [read_file(path, options, worker, progress)]

        return (yield from in_thread(read_clips, still_wanted=self.armature))

    def target(self) -> Steps[TargetRig]:
        """The rig to retarget onto, standing where it did before any waiting take moved it."""
        yield from self._outline()  # `TargetRig.of` then finds it remembered
        with self._playing() as (armature, _):
            return TargetRig.of(armature, self.roles)

    def at_origin(self, clip: Clip) -> Clip:
        """A clip that was sampled from this rig, as if the rig stood at the origin, facing +Z."""
        origin = origin_when_sampled(self.armature(), clip.skeleton)
        person = find_person(clip.skeleton, origin)
        clip = clip.replace(skeleton=with_arm_ends(clip.skeleton, self.armature(), person))
        return GroundPlacement.of(person, origin).to_origin(clip)

    def placement(self, clip: Clip) -> GroundPlacement:
        """Where this rig stood, and which way it faced, when the clip was sampled from it."""
        origin = origin_when_sampled(self.armature(), clip.skeleton)
        return GroundPlacement.of(find_person(clip.skeleton, origin), origin)

    @contextmanager
    def _playing(self) -> Iterator[tuple[Object, Action | None]]:
        """Have the rig play the chosen motion for a while. Gives the armature and the action."""
        armature = self.armature()
        with ExitStack() as stack:
            stack.enter_context(showing_pose(armature))
            # Another take is made from what a waiting take replaced, and so is another repair.
            action, waiting = self.action(), waiting_take(bpy.context, armature)
            if waiting and waiting.is_repair == self.to_repair:
                if not waiting.set_aside:
                    stack.enter_context(temporary_playback(armature, previous_playback(waiting)))
            elif waiting:
                action = None
                if waiting.set_aside:
                    stack.enter_context(temporary_playback(armature, take_playback(waiting)))
            stack.enter_context(playing_alone(armature, action))
            yield armature, action


def _find(blocks: Iterable[Block], session_uid: int, kind: str) -> Block:
    """The data-block with that `session_uid`. Raises `Cancelled` if it has been deleted."""
    for block in blocks:
        if block.session_uid == session_uid:
            return block
    raise Cancelled(f"Cancelled: the {kind} was deleted")
