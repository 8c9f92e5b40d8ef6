"""What a take must do, in the world and in its own frames."""

from dataclasses import dataclass

from ..motion.arrays import Floats, Ints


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
