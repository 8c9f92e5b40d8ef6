"""Bakes takes for a job, in slices, and holds them back until the job has all of them.

So a cancel at any point leaves the scene as it was. Meanwhile a finished take is already shown.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import bpy
from bpy.types import Object

from ..bake_options import BakeOptions
from ..blender.baking.baker import BakedTake, bake_take, reduce_take
from ..blender.scene.playback import Playback, assigned_action, delete_action, protect_action
from ..errors import Cancelled
from ..motion import Clip
from ..progress import Progress, Steps
from .lookup import settings_of
from .rig_handle import RigHandle


def chosen_options(travel: str | None = None) -> BakeOptions:
    """The Keys panel's options, with the Options panel's Travel unless another is given."""
    settings = settings_of(bpy.context)
    limbs = {
        ("FK", "FK"): "fk",
        ("IK", "FK"): "ik-legs",
        ("FK", "IK"): "ik-arms",
        ("IK", "IK"): "ik",
    }[settings.legs, settings.arms]
    tolerance = settings.tolerance if settings.use_tolerance else None
    return BakeOptions(travel or settings.travel, tolerance, limbs, settings.exact_tweaks)


class PendingTakes:
    """Takes that are baked but not yet on their rigs. `pending_takes` makes one."""

    def __init__(self, progress: Progress, previews: ExitStack) -> None:
        self.takes: list[BakedTake] = []
        self.dropped: list[BakedTake] = []
        self._progress, self._previews = progress, previews
        self._hidden_values: dict[int, dict[str, object]] = {}  # by each previewing rig's id
        self._unshown: tuple[RigHandle, BakedTake] | None = None

    def bake(
        self,
        rig: RigHandle,
        clip: Clip,
        first: int,
        options: BakeOptions,
        base: Playback,
        name: str | None = None,
        *,
        full_size: bool = True,
    ) -> Steps[BakedTake]:
        """Bake a clip over `base` from scene frame `first`. Any take before it plays meanwhile."""
        yield from self._show_the_last_take()
        # A take that is shown has set properties that the base leaves alone.
        base = replace(base, values=self._hidden_values.get(rig.armature_id, {}) | base.values)
        sliced = rig.sliced(self._progress)
        work = bake_take(sliced, clip, first, options, name, base, full_size)
        baked = yield from self._add(rig, (yield from sliced.run(work)))
        if not options.tolerance:
            return baked
        yield from self._show_the_last_take()
        self.drop([baked])
        sparse = yield from sliced.run(reduce_take(sliced, baked, options.tolerance))
        name = baked.action.name
        baked.action.name = f".{name}"
        sparse.action.name = name
        return (yield from self._add(rig, sparse))

    def drop(self, takes: list[BakedTake]) -> None:
        """Have these takes deleted once they are no longer shown."""
        self.dropped += takes

    def _add(self, rig: RigHandle, baked: BakedTake) -> Steps[BakedTake]:
        self.takes.append(baked)
        self._unshown = rig, baked
        yield from self._pause()
        return baked

    def _show_the_last_take(self) -> Steps[None]:
        """Have its rig play the take that was baked last, unless it shows an earlier one."""
        if self._unshown and self._unshown[0].armature_id not in self._hidden_values:
            rig, baked = self._unshown
            preview = _previewing(rig.armature(), baked)
            self._hidden_values[rig.armature_id] = self._previews.enter_context(preview)
            yield from self._pause()

    def _pause(self) -> Steps[None]:
        """Let Blender redraw. Nothing uses a take's action yet, so the user may purge it then."""
        yield
        wanted = (each.playback.action for each in self.takes if each not in self.dropped)
        if not set(wanted) <= set(bpy.data.actions):
            raise Cancelled("Cancelled: an action that was in use was deleted")


@contextmanager
def pending_takes(progress: Progress) -> Iterator[PendingTakes]:
    """A block to bake in. Then the rigs play what they did. If it fails, the takes are deleted."""
    pending = PendingTakes(progress, previews := ExitStack())
    try:
        with previews:
            yield pending
    except BaseException:
        for each in pending.takes:
            delete_action(each.playback.action)
        raise
    finally:
        for each in pending.dropped:
            delete_action(each.playback.action)


@contextmanager
def _previewing(armature: Object, take: BakedTake) -> Iterator[dict[str, object]]:
    """Play a take for a while. Gives the old values of the properties that it sets."""
    before = take.play(armature)
    was_protected = not before.action or before.action.library or before.action.use_fake_user
    protect_action(before.action)  # in case the user saves meanwhile
    try:
        yield before.values
    finally:
        with suppress(ReferenceError):  # the user has deleted the rig, or one of the actions
            if before.action and not was_protected:
                before.action.use_fake_user = False
            if assigned_action(armature) in (take.playback.action, None):
                before.restore(armature)
