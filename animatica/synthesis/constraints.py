"""Constraints on a take: root paths, key poses, pins and the ground.

Positions are in world space, in metres. Frames are the take's own, counted from 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from ..body.actor import Actor
from ..motion import quat
from ..motion.arrays import Floats, Ints, Y
from ..motion.resample import rotations_at, values_at


@dataclass(frozen=True, eq=False)
class RootPath:
    """The root's ground positions (N, 3) on some `frames`, and perhaps the body's headings (N,).

    A heading of 0 faces +Z, and pi/2 faces +X.
    """

    frames: Ints
    positions: Floats
    headings: Floats | None = None


@dataclass(frozen=True, eq=False)
class KeyPose:
    """The local `rotations` (K, 4) of some `joints` on a frame, and perhaps the root's position."""

    frame: int
    joints: Ints
    rotations: Floats
    root: Floats | None = None

    def poses_all_limbs(self, actor: Actor) -> bool:
        """Whether it poses every arm and leg, and so the whole body rather than a part."""
        return bool(np.isin(actor.limbs[0][:, :2], self.joints).all())

    def poses_legs(self, actor: Actor) -> bool:
        """Whether it sets every hip and knee."""
        return actor.legs is not None and bool(np.isin(actor.legs.joints[:, :2], self.joints).all())


@dataclass(frozen=True, eq=False)
class Pin:
    """A joint's world positions (N, 3) on some `frames`, and perhaps its local rotations (N, 4)."""

    joint: int
    frames: Ints
    positions: Floats
    rotations: Floats | None = None


@dataclass(frozen=True, eq=False)
class Constraints:
    """All the constraints on a take. `ground` has points (N, 3) on the surface to stand on."""

    paths: tuple[RootPath, ...] = ()
    poses: tuple[KeyPose, ...] = ()
    pins: tuple[Pin, ...] = ()
    ground: Floats | None = None

    def __bool__(self) -> bool:
        return bool(self.paths or self.poses or self.pins) or self.ground is not None

    def __add__(self, more: "Constraints") -> "Constraints":
        grounds = [ground for ground in (self.ground, more.ground) if ground is not None]
        ground = np.concatenate(grounds) if grounds else None
        return Constraints(
            self.paths + more.paths, self.poses + more.poses, self.pins + more.pins, ground
        )

    @property
    def last_frame(self) -> int:
        """The last frame that has a constraint, or -1 if none has."""
        tracks: tuple[RootPath | Pin, ...] = (*self.paths, *self.pins)
        frames = [int(track.frames.max(initial=-1)) for track in tracks]
        return max([*frames, *(pose.frame for pose in self.poses)], default=-1)

    def placed(self, move: Callable[[Floats], Floats]) -> "Constraints":
        """The constraints with `move` applied to all their positions (..., 3)."""
        return Constraints(
            tuple(replace(path, positions=move(path.positions)) for path in self.paths),
            tuple(p if p.root is None else replace(p, root=move(p.root)) for p in self.poses),
            tuple(replace(pin, positions=move(pin.positions)) for pin in self.pins),
            None if self.ground is None else move(self.ground),
        )

    def turned(self, angle: float) -> "Constraints":
        """The constraints rotated about the world's up axis by `angle` radians."""
        yaw = quat.about(Y, angle)
        moved = self.placed(lambda positions: quat.rotate(yaw, positions))

        def turn_path(path: RootPath) -> RootPath:
            return path if path.headings is None else replace(path, headings=path.headings + angle)

        def turn_pose(pose: KeyPose) -> KeyPose:
            is_root = (pose.joints == 0)[:, None]
            rotations = np.where(is_root, quat.mul(yaw, pose.rotations), pose.rotations)
            return replace(pose, rotations=rotations)

        def turn_pin(pin: Pin) -> Pin:
            if pin.joint != 0 or pin.rotations is None:
                return pin
            return replace(pin, rotations=quat.mul(yaw, pin.rotations))

        return Constraints(
            tuple(map(turn_path, moved.paths)),
            tuple(map(turn_pose, moved.poses)),
            tuple(map(turn_pin, moved.pins)),
            moved.ground,
        )

    def within(self, start: int, stop: int) -> "Constraints":
        """The constraints on frames `start` up to `stop`, with `start` as their frame 0."""

        def inside(tracks: tuple[_Track, ...]) -> tuple[_Track, ...]:
            kept = ((t, t.frames[(t.frames >= start) & (t.frames < stop)]) for t in tracks)
            return tuple(_resampled(t, at.astype(float), at - start) for t, at in kept if len(at))

        poses = (replace(p, frame=p.frame - start) for p in self.poses if start <= p.frame < stop)
        return Constraints(inside(self.paths), tuple(poses), inside(self.pins), self.ground)

    def later(self, frames: int) -> "Constraints":
        """The same constraints, so many `frames` later."""
        return self.within(-frames, self.last_frame + 1)

    def delayed(self, delay: Callable[[int], int]) -> "Constraints":
        """The constraints moved in time: a key pose by `delay(its frame)`, and so on."""
        return Constraints(
            tuple(delayed_track(path, delay) for path in self.paths),
            tuple(replace(p, frame=p.frame + delay(p.frame)) for p in self.poses),
            tuple(delayed_track(pin, delay) for pin in self.pins),
            self.ground,
        )

    def retimed(self, ratio: float, total: int) -> "Constraints":
        """The constraints for a take of `total` frames at `ratio` times the frame rate.

        A path or a pin that was given on consecutive frames gets every new frame between them.
        """

        def retime(track: _Track) -> _Track:
            times = np.arange(total) / ratio
            between = np.isin(np.floor(times), track.frames) & np.isin(np.ceil(times), track.frames)
            nearest = np.minimum(np.rint(track.frames * ratio), total - 1)
            frames = np.union1d(np.flatnonzero(between), nearest).astype(int)
            return _resampled(track, frames / ratio, frames)

        poses = (replace(p, frame=min(round(p.frame * ratio), total - 1)) for p in self.poses)
        return Constraints(
            tuple(map(retime, self.paths)), tuple(poses), tuple(map(retime, self.pins)), self.ground
        )


_Keyed = TypeVar("_Keyed")


def delayed_track(track: _Keyed, delay: Callable[[int], int]) -> _Keyed:
    """A path, a pin or the like, later by `delay(its last frame)`. It loses what is before frame 0.

    `track` is a dataclass with `frames`, and its other arrays have a row for each of those.
    """
    arrays = {name: value for name, value in vars(track).items() if isinstance(value, np.ndarray)}
    arrays["frames"] = arrays["frames"] + delay(int(arrays["frames"][-1]))
    kept = arrays["frames"] >= 0
    return replace(cast(Any, track), **{name: rows[kept] for name, rows in arrays.items()})


_Track = TypeVar("_Track", RootPath, Pin)


def _resampled(track: _Track, times: Floats, frames: Ints) -> _Track:
    """A path or a pin interpolated at fractional frames `times`, and keyed on `frames` instead."""
    keys = track.frames.astype(float)
    values: dict[str, Any] = {"positions": values_at(keys, track.positions, times)}
    if isinstance(track, RootPath) and track.headings is not None:
        values["headings"] = values_at(keys, np.unwrap(track.headings), times)
    if isinstance(track, Pin) and track.rotations is not None:
        values["rotations"] = rotations_at(keys, track.rotations, times)
    return replace(track, frames=frames, **values)
