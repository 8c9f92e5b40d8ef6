"""Long work on a rig, done in slices of time so that Blender stays usable between them."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TypeVar

from bpy.types import Object

from ...errors import Cancelled
from ...progress import Progress, Steps, run_to_end
from ..access import pose_bones
from .playback import Playback

T = TypeVar("T")
_Change = Callable[[Object], AbstractContextManager[object]]


class SlicedRig:
    """An armature, and the temporary changes that some work has made to it and its scene.

    The work is a generator, which yields wherever it could pause. When a slice is used up, `run`
    undoes the changes, so the user sees, edits and saves the scene without them. They are made
    again when the work next asks for the `armature`.

    Across a `yield` the work may hold whole data-blocks, such as actions, since Blender marks those
    as deleted. It must not hold bones, F-curves or constraints, which would dangle.
    """

    def __init__(self, find: Callable[[], Object], progress: Progress, seconds: float) -> None:
        self.progress = progress
        self._find, self._seconds = find, seconds
        self._armature: Object | None = None
        self._changes: list[tuple[_Change, ExitStack]] = []

    @classmethod
    def blocking(cls, armature: Object, progress: Progress) -> "SlicedRig":
        """A rig whose work never pauses."""
        return cls(lambda: armature, progress, math.inf)

    def armature(self) -> Object:
        """The object, with every temporary change in force."""
        self.resume()
        assert self._armature
        return self._armature

    def resume(self) -> None:
        """Make the temporary changes again, if a pause has undone them."""
        if self._armature is None:
            self._armature = armature = self._find()
            for change, undo in self._changes:
                undo.enter_context(change(armature))

    @contextmanager
    def temporary_change(self, change: _Change) -> Iterator[None]:
        """Keep a change in force during a block. `change(armature)` is a context that makes it."""
        with ExitStack() as undo:
            undo.enter_context(change(self.armature()))
            self._changes.append((change, undo))
            try:
                yield
            finally:
                self._changes.pop()

    def run(self, work: Steps[T]) -> Steps[T]:
        """Do the work, and yield only at the end of each slice. Returns the work's result."""
        deadline = time.perf_counter() + self._seconds
        with closing(work):
            while True:
                try:
                    next(work)
                except StopIteration as end:
                    self._undo_changes()
                    return end.value
                except ReferenceError:
                    raise Cancelled("Cancelled: an action that was in use was deleted") from None
                self.progress.check()
                if time.perf_counter() > deadline:
                    self._undo_changes()
                    state = _bones_and_playback(self._find())
                    yield
                    if state != _bones_and_playback(armature := self._find()):
                        raise Cancelled(
                            f"Cancelled: the bones or action of {armature.name!r} changed"
                        )
                    deadline = time.perf_counter() + self._seconds

    def finish(self, work: Steps[T]) -> T:
        """Do all the work now, and return its result."""
        return run_to_end(self.run(work))

    def _undo_changes(self) -> None:
        """Undo the temporary changes, until the work asks for them again."""
        if self._armature is not None:
            for _, undo in reversed(self._changes):
                undo.close()
            self._armature = None


def _bones_and_playback(armature: Object) -> tuple[list[str], Playback]:
    """What the user must leave alone during a pause, for the work to go on."""
    return list(pose_bones(armature).keys()), Playback.of(armature)
