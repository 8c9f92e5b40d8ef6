"""A robot as its file describes it, in terms that MJCF and URDF share: bodies, joints and geoms.

It is still in the file's axes, with Z up. Lengths are metres, angles are radians, and quaternions
are x, y, z, w.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ...motion import quat
from ...motion.arrays import Floats
from ...notes import Note

NO_LIMITS = (-math.inf, math.inf)
# For each primitive, how many numbers MuJoCo's `size` has.
SIZE_COUNTS = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3}


@dataclass(frozen=True, eq=False)
class Transform:
    """A frame's position (3,) and rotation (4,) in another frame."""

    position: Floats = field(default_factory=lambda: np.zeros(3))
    rotation: Floats = field(default_factory=quat.identity)

    def __matmul__(self, inner: Transform) -> Transform:
        """A frame that is given in this one, in this one's parent frame."""
        return Transform(self.apply(inner.position), quat.mul(self.rotation, inner.rotation))

    def apply(self, points: Floats) -> Floats:
        """Points (..., 3) that are given in this frame, in its parent frame."""
        return self.position + quat.rotate(self.rotation, points)


@dataclass(frozen=True, eq=False)
class Joint:
    """A hinge or a sliding joint, with its `anchor` and unit `axis` in its body's frame.

    `rest` is its value in the pose that the file describes. Its name may be empty.
    """

    name: str
    slides: bool
    anchor: Floats
    axis: Floats
    limits: tuple[float, float] = NO_LIMITS
    max_speed: float = math.inf
    rest: float = 0.0


@dataclass(frozen=True, eq=False)
class Geom:
    """A collision shape, placed by `transform` in its body's frame.

    kind      one of `SIZE_COUNTS`, with `size` as MuJoCo has it, or "mesh", with `points` (V, 3)
    contype, conaffinity  bit masks: two geoms collide if one's type meets the other's affinity
    """

    kind: str
    transform: Transform
    size: Floats = field(default_factory=lambda: np.zeros(3))
    points: Floats | None = None
    name: str = ""
    contype: int = 1
    conaffinity: int = 1


@dataclass(frozen=True, eq=False)
class Body:
    """A rigid body, placed by `transform` in its parent's frame. The root's `parent` is -1.

    With no joints it is welded to its parent. It `is_fused` if MuJoCo then merges the two, and so
    does not list it. `centre_of_mass` is in its own frame.
    """

    name: str
    parent: int
    transform: Transform
    joints: list[Joint]
    geoms: list[Geom]
    centre_of_mass: Floats
    is_fused: bool = False


@dataclass(frozen=True, eq=False)
class Description:
    """A tree of bodies, depth first in MuJoCo's order, whose root has no joints and floats.

    excludes         the names of pairs of bodies that do not collide
    pairs            the names of pairs of geoms that collide, whatever else is said
    filters_parents  whether a body passes through its parent
    coupled_joints   the names of joints that the model makes follow each other
    unread_meshes    the files of the collision meshes that are left out
    """

    name: str
    bodies: list[Body]
    excludes: list[tuple[str, str]] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    filters_parents: bool = True
    coupled_joints: list[str] = field(default_factory=list)
    unread_meshes: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
