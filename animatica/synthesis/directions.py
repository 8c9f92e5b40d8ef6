"""What a take must do, in the world and in its own frames."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..body.actor import Actor
from ..motion import quat
from ..motion.arrays import Floats, Ints
from ..motion.axes import Y
from ..motion.resample import rotations_at, values_at


@dataclass(frozen=True, eq=False)
class RootPath:
    """Where the root is over the ground (N, 3) on some `frames`, and which way the body faces.

    A heading of 0 faces +Z, and a quarter turn faces +X.
    """

    frames: Ints
    places: Floats
    headings: Floats | None = None


@dataclass(frozen=True, eq=False)
class KeyPose:
    """The `rotations` (K, 4) of some `joints` on a frame, and perhaps the root's position."""

    frame: int
    joints: Ints
    rotations: Floats
    root: Floats | None = None

    def sets_limbs(self, actor: Actor) -> bool:
        """Whether it poses every arm and leg, and so the whole body rather than a part."""
        return bool(np.isin(actor.limbs[0][:, :2], self.joints).all())


@dataclass(frozen=True, eq=False)
class Pin:
    """A joint's `places` (N, 3) on some `frames`, and perhaps its rotations from its parent."""

    joint: int
    frames: Ints
    places: Floats
    rotations: Floats | None = None


@dataclass(frozen=True, eq=False)
class Directions:
    """`ground` are points (N, 3) on whatever there is to stand on."""

    paths: tuple[RootPath, ...] = ()
    poses: tuple[KeyPose, ...] = ()
    pins: tuple[Pin, ...] = ()
    ground: Floats | None = None

    def __bool__(self) -> bool:
        return bool(self.paths or self.poses or self.pins) or self.ground is not None

    def __add__(self, more: "Directions") -> "Directions":
        grounds = [ground for ground in (self.ground, more.ground) if ground is not None]
        ground = np.concatenate(grounds) if grounds else None
        return Directions(
            self.paths + more.paths, self.poses + more.poses, self.pins + more.pins, ground
        )

    @property
    def last_frame(self) -> int:
        """-1 if they name none."""
        tracks: tuple[RootPath | Pin, ...] = (*self.paths, *self.pins)
        frames = [int(track.frames.max(initial=-1)) for track in tracks]
        return max([*frames, *(pose.frame for pose in self.poses)], default=-1)

    def placed(self, move: Callable[[Floats], Floats]) -> "Directions":
        """With every place (..., 3) put through `move`."""
        return Directions(
            tuple(replace(path, places=move(path.places)) for path in self.paths),
            tuple(p if p.root is None else replace(p, root=move(p.root)) for p in self.poses),
            tuple(replace(pin, places=move(pin.places)) for pin in self.pins),
            None if self.ground is None else move(self.ground),
        )

    def turned(self, angle: float) -> "Directions":
        """Turned about the world's up axis: places, headings, and rotations of the root."""
        turn = quat.about(Y, angle)
        moved = self.placed(lambda places: quat.rotate(turn, places))

        def pose(key: KeyPose) -> KeyPose:
            is_root = (key.joints == 0)[:, None]
            rotations = np.where(is_root, quat.mul(turn, key.rotations), key.rotations)
            return replace(key, rotations=rotations)

        def path(way: RootPath) -> RootPath:
            return way if way.headings is None else replace(way, headings=way.headings + angle)

        def pin(held: Pin) -> Pin:
            if held.joint or held.rotations is None:
                return held
            return replace(held, rotations=quat.mul(turn, held.rotations))

        return Directions(
            tuple(map(path, moved.paths)),
            tuple(map(pose, moved.poses)),
            tuple(map(pin, moved.pins)),
            moved.ground,
        )

    def within(self, start: int, stop: int) -> "Directions":
        """Those for some frames, which then count from 0."""

        def inside(tracks: tuple[Track, ...]) -> tuple[Track, ...]:
            kept = ((t, t.frames[(t.frames >= start) & (t.frames < stop)]) for t in tracks)
            return tuple(_at(track, at * 1.0, at - start) for track, at in kept if len(at))

        poses = (replace(p, frame=p.frame - start) for p in self.poses if start <= p.frame < stop)
        return Directions(inside(self.paths), tuple(poses), inside(self.pins), self.ground)

    def later(self, frames: int) -> "Directions":
        return self.within(-frames, self.last_frame + 1)

    def retimed(self, ratio: float, total: int) -> "Directions":
        """For `total` frames at `ratio` times the rate. What held on every frame still does."""

        def moved(track: Track) -> Track:
            times = np.arange(total) / ratio
            between = np.isin(np.floor(times), track.frames) & np.isin(np.ceil(times), track.frames)
            nearest = np.minimum(np.rint(track.frames * ratio), total - 1)
            frames = np.union1d(np.flatnonzero(between), nearest).astype(int)
            return _at(track, frames / ratio, frames)

        poses = (replace(p, frame=min(round(p.frame * ratio), total - 1)) for p in self.poses)
        return Directions(
            tuple(map(moved, self.paths)), tuple(poses), tuple(map(moved, self.pins)), self.ground
        )


Track = TypeVar("Track", RootPath, Pin)


def _at(track: Track, times: Floats, frames: Ints) -> Track:
    """The track's values at `times`, on other `frames`."""
    keys = track.frames * 1.0
    values: dict[str, Any] = {"places": values_at(keys, track.places, times)}
    if isinstance(track, RootPath) and track.headings is not None:
        values["headings"] = values_at(keys, np.unwrap(track.headings), times)
    if isinstance(track, Pin) and track.rotations is not None:
        values["rotations"] = rotations_at(keys, track.rotations, times)
    return replace(track, frames=frames, **values)
