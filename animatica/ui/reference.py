"""The panel's choice of motion, and sampling it a slice at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Context, Object

from ..blender.sampling import Sampler
from ..blender.state import playing, posed, swapped
from ..blender.targets import Stand, Target, origin_of
from ..blender.zero_scale import at_full_size
from ..body.humanoid import Humanoid
from ..errors import Cancelled
from ..formats.options import ReadOptions
from ..motion import Clip
from ..progress import Progress
from ..tasks.reading import read_clip, read_every_action, run_on
from ..tasks.worker import Worker
from .jobs import Steps, in_thread
from .settings import reference_range, roles_of, settings_of, source_armature, waiting_take
from .takes import previous_playback, take_playback

_SLICE = 0.15  # seconds of sampling between two redraws


@dataclass(frozen=True)
class Reference:
    """Names data-blocks by `session_uid`, which, unlike a Python reference, survives an undo."""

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
    def of(cls, context: Context, armature: Object) -> "Reference":
        """All of whatever the armature plays."""
        return cls(context.scene.session_uid, armature.session_uid, roles_of(context, armature))

    @classmethod
    def chosen(cls, context: Context) -> "Reference":
        settings, armature = settings_of(context), source_armature(context)
        return replace(
            cls.of(context, armature),
            action_id=settings.action.session_uid if settings.action else None,
            frames=reference_range(context, armature) if settings.use_range else None,
            root=settings.root,
            bones=(settings.bones,) if settings.bones else (),
        )

    @classmethod
    def whole(cls, context: Context, armature: Object) -> "Reference":
        """As `of`, with the panel's choice of bones if that is about this armature."""
        if source_armature(context) != armature:
            return cls.of(context, armature)
        return replace(cls.chosen(context), action_id=None, frames=None)

    def armature(self) -> Object:
        """Raises `Cancelled` if it has been deleted, or the user has gone to another scene."""
        scene = bpy.context.scene
        if scene.session_uid != self.scene_id:
            raise Cancelled("Cancelled: the scene was switched")
        return _find(scene.objects, self.armature_id, "armature")

    def action(self) -> Action | None:
        return None if self.action_id is None else _find(bpy.data.actions, self.action_id, "action")

    def sample(self, progress: Progress) -> Steps[tuple[Clip, tuple[float, float]]]:
        """The clip, and the first and last frame that it was taken from."""
        sampler = None
        while True:
            with self._playing() as (armature, action), at_full_size(armature) as notes:
                sampler = sampler or Sampler(
                    armature, self.frames, action, None, self.root, self.bones
                )
                if sampler.advance(armature, _SLICE, progress):
                    clip = sampler.clip(armature, self.may_be_still).noting(*notes)
                    clip = clip.replace(skeleton=clip.skeleton.with_roles(self.roles))
                    return clip, (sampler.frames[0], sampler.frames[-1])
            yield

    def read(
        self, filepath: str, action: str, every: bool, progress: Progress
    ) -> Steps[list[Clip]]:
        """One action of a file, or every one, for this rig."""
        path, worker = Path(bpy.path.abspath(filepath)), Worker()
        job = read_every_action if every else read_clip

        def work() -> Any:
            with worker:
                return run_on(
                    path, job, worker, progress, options=ReadOptions(action=action or None)
                )

        found = yield from in_thread(work, still_wanted=self.armature)
        return found if every else [found]

    def waiting(self) -> "Reference":
        """The waiting take, which is what a repair starts from too."""
        return replace(self, action_id=None, frames=None, to_repair=True)

    def target(self) -> Target:
        """The rig to retarget onto, standing where it did before any waiting take moved it."""
        with self._playing() as (armature, _):
            return Target.of(armature, self.roles)

    def at_origin(self, clip: Clip) -> Clip:
        """A clip sampled from this rig, as if the rig stood at the origin."""
        return self.stand(clip).leave(clip)

    def stand(self, clip: Clip) -> Stand:
        """Where the rig stood for a clip that was sampled from it."""
        return Stand.of(Humanoid.find(clip.skeleton), origin_of(self.armature(), clip.skeleton))

    @contextmanager
    def _playing(self) -> Iterator[tuple[Object, Action | None]]:
        armature = self.armature()
        with ExitStack() as stack:
            stack.enter_context(posed(armature))
            # Another take is made from what a waiting take replaced, and so is another repair.
            action, waiting = self.action(), waiting_take(bpy.context, armature)
            if waiting and waiting.is_repair == self.to_repair:
                if not waiting.set_aside:
                    stack.enter_context(swapped(armature, previous_playback(waiting)))
            elif waiting:
                action = None
                if waiting.set_aside:
                    stack.enter_context(swapped(armature, take_playback(waiting)))
            stack.enter_context(playing(armature, action))
            yield armature, action


def _find(blocks: Any, session_uid: int, kind: str) -> Any:
    for block in blocks:
        if block.session_uid == session_uid:
            return block
    raise Cancelled(f"Cancelled: the {kind} was deleted")
