"""`Directions`: what a user has asked of a shot, beyond the protocol's own constraints."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...motion.arrays import Floats, Ints
from ...synthesis.blocking.marks import Mark
from ...synthesis.blocking.obstacles import Obstacle
from ...synthesis.constraints import delayed_track


@dataclass(frozen=True, eq=False)
class Grip:
    """The "left" or "right" hand holds an object, centred at `positions` (N, 3) on `frames`.

    rotations  (N, 4) the object's in the world, if the hand is to turn with it
    radius     in metres: the palm touches the object so far from its centre
    carries    the hand stays closed after the last frame, and takes the object with it
    """

    side: str
    frames: Ints
    positions: Floats
    rotations: Floats | None = None
    radius: float = 0.0
    carries: bool = False


@dataclass(frozen=True, eq=False)
class Look:
    """The head and chest turn towards `positions` (N, 3) on `frames`."""

    frames: Ints
    positions: Floats


@dataclass(frozen=True, eq=False)
class Directions:
    """A shot's marks, obstacles, grips and looks, and the `path` (N, 3) that its segments share."""

    marks: tuple[Mark, ...] = ()
    path: Floats | None = None
    obstacles: tuple[Obstacle, ...] = ()
    grips: tuple[Grip, ...] = ()
    looks: tuple[Look, ...] = ()

    @property
    def last_frame(self) -> int:
        """The last frame that a mark, a grip or a look is on, or -1 if there is none."""
        spans: tuple[Grip | Look, ...] = (*self.grips, *self.looks)
        frames = [mark.frame for mark in self.marks if mark.frame is not None]
        return max([*frames, *(int(span.frames[-1]) for span in spans)], default=-1)

    def delayed(self, delay: Callable[[int], int]) -> "Directions":
        """The same with each mark, grip and look later by `delay(its last frame)` frames."""
        marks = (
            mark if mark.frame is None else replace(mark, frame=mark.frame + delay(mark.frame))
            for mark in self.marks
        )
        return replace(
            self,
            marks=tuple(marks),
            grips=tuple(delayed_track(grip, delay) for grip in self.grips),
            looks=tuple(delayed_track(look, delay) for look in self.looks),
        )
