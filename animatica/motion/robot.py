"""`Robot`: a skeleton whose joints are hinges, with their limits and its collision shapes.

Like all else, it is in our axes: Y up, in metres, with quaternions as x, y, z, w.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..notes import Note
from . import quat
from .arrays import Bools, Floats, Ints, dot, wrap_angle
from .clip import Clip
from .skeleton import Skeleton

# MuJoCo and URDF have X forward, Y left and Z up, so their Y, Z and X are our X, Y and Z. These
# reorder the parts of a vector, or the first three of a quaternion.
FROM_MUJOCO, TO_MUJOCO = [1, 2, 0], [2, 0, 1]


@dataclass(frozen=True, eq=False)
class Hinge:
    """One column of the robot's `qpos`. Its joint's local rotation is `mount`, then the angle.

    axis        (3,) in the joint's frame. It is 0 for a sliding joint, which is held still
    low, high   its range in radians, which is infinite if it has no stops
    max_speed   in radians a second, or infinite if that is not known
    rest_angle  its angle in the pose in which the model is built: MuJoCo's `ref`
    """

    name: str
    joint: int
    axis: Floats
    low: float
    high: float
    max_speed: float = math.inf
    rest_angle: float = 0.0
    mount: Floats = field(default_factory=quat.identity)


@dataclass(frozen=True, eq=False)
class Link:
    """A body as a simulator lists it: its frame's `position` and `rotation` in its joint's."""

    name: str
    joint: int
    position: Floats
    rotation: Floats


@dataclass(frozen=True, eq=False)
class Shape:
    """A collision shape. Its middle's `position` and its `rotation` are in its joint's frame.

    It is a box of `half_size` (3,) that is swept by an ellipsoid of `radii` (3,). So a box has no
    radii, a sphere has no half size, a capsule is (0, 0, h) and (r, r, r), and a cylinder is
    (0, 0, h) and (r, r, 0). A mesh is the hull of its `points` (V, 3), which that box encloses.
    """

    joint: int
    position: Floats
    rotation: Floats
    half_size: Floats
    radii: Floats
    points: Floats | None = None


@dataclass(frozen=True, eq=False)
class Robot:
    """A robot's model. Its root, joint 0, floats freely, and any joint with no hinge is fixed.

    hinges  in the order of `qpos`
    links   in the model's order. The first is at the root joint, and `qpos` has its pose
    pairs   (P, 2) the shapes that may not overlap, by the model's contact masks and excludes
    notes   on whatever of the model's file is not modelled
    """

    name: str
    skeleton: Skeleton
    hinges: tuple[Hinge, ...]
    links: tuple[Link, ...]
    shapes: tuple[Shape, ...]
    pairs: Ints
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        # From a worker process, every array arrives as floats.
        object.__setattr__(self, "pairs", np.asarray(self.pairs, int).reshape(-1, 2))

    @cached_property
    def rig(self) -> Skeleton:
        """Its skeleton, with this model attached as `Skeleton.robot`."""
        return replace(self.skeleton, robot=self)

    def rig_with_roles(self, roles: Mapping[str, str]) -> Skeleton:
        """The `rig` with a user's role map, which may name a hinge in place of its link."""
        names = self.skeleton.names
        links = {hinge.name: names[hinge.joint] for hinge in self.hinges if hinge.name not in names}
        return self.rig.with_roles({role: links.get(name, name) for role, name in roles.items()})

    @cached_property
    def hinge_joints(self) -> list[int]:
        return [hinge.joint for hinge in self.hinges]

    @cached_property
    def axes(self) -> Floats:
        """The hinges' axes (H, 3), each in its joint's frame."""
        return np.array([hinge.axis for hinge in self.hinges]).reshape(-1, 3)

    @cached_property
    def mounts(self) -> Floats:
        """The hinges' local rotations (H, 4) at angle 0."""
        return np.array([hinge.mount for hinge in self.hinges]).reshape(-1, 4)

    @cached_property
    def limits(self) -> Floats:
        """The hinges' least and greatest angles (H, 2), in radians."""
        return np.array([(hinge.low, hinge.high) for hinge in self.hinges]).reshape(-1, 2)

    @cached_property
    def middles(self) -> Floats:
        """The middle (H,) of each hinge's range, which is 0 unless it has both stops."""
        return np.where(np.isfinite(self.limits).all(axis=1)[:, None], self.limits, 0.0).mean(
            axis=1
        )

    @cached_property
    def goes_round(self) -> Bools:
        """Which hinges (H,) can make more than a whole turn."""
        return np.ptp(self.limits, axis=1) > 2 * np.pi

    @cached_property
    def max_speeds(self) -> Floats:
        return np.array([hinge.max_speed for hinge in self.hinges])

    @cached_property
    def rest_angles(self) -> Floats:
        return np.array([hinge.rest_angle for hinge in self.hinges])

    @cached_property
    def rest_pose(self) -> Clip:
        """One frame of the pose in which the model is built: MuJoCo's `qpos0`."""
        return self.posed(self.rest_angles[None], Clip.at_rest(self.skeleton))

    def rotations(self, angles: Floats) -> Floats:
        """The joints' local rotations (T, J, 4) for hinge angles (T, H). The root is unrotated."""
        rotations = quat.identity(len(angles), len(self.skeleton))
        turns = quat.about(self.axes, angles * self.axes.any(axis=1))
        rotations[:, self.hinge_joints] = quat.mul(self.mounts, turns)
        return rotations

    def angles(self, rotations: Floats) -> Floats:
        """How far (T, H), in radians, local rotations (T, J, 4) turn about the hinges' axes."""
        # A hinge's rotations are cos(angle / 2) times its mount, plus sin times its half turn.
        own, half_turns = rotations[:, self.hinge_joints], quat.about(self.axes, np.pi)
        sines, cosines = dot(own, quat.mul(self.mounts, half_turns)), dot(own, self.mounts)
        angles = wrap_angle(2 * np.arctan2(sines, cosines) - self.middles) + self.middles
        goes_round = self.goes_round
        if goes_round.any():  # such a hinge's path is unbroken, and as near its middle as can be
            paths = np.unwrap(angles[:, goes_round], axis=0)
            offsets = (paths.min(axis=0) + paths.max(axis=0)) / 2 - self.middles[goes_round]
            angles[:, goes_round] = paths - 2 * np.pi * np.round(offsets / (2 * np.pi))
        return np.where(self.axes.any(axis=1), angles, self.rest_angles)

    def past_stops(self, angles: Floats) -> Floats:
        """How far (T, H) hinge angles are past their stops. It is negative within their range."""
        return np.maximum(self.limits[:, 0] - angles, angles - self.limits[:, 1])

    def carrier(self, joint: int) -> int:
        """The joint that this one turns with: itself or the nearest hinge above, or the root."""
        return max({0, *self.hinge_joints}.intersection(self.skeleton.lineage(joint)))

    def posed(self, angles: Floats, like: Clip) -> Clip:
        """A clip with these hinge angles (T, H), and the root and all else as in `like`."""
        rotations = self.rotations(angles)
        rotations[:, 0] = like.rotations[:, 0]
        return like.replace(rotations=rotations)

    def link_poses(self, clip: Clip) -> tuple[Floats, Floats]:
        """The links' world positions (T, B, 3) and rotations (T, B, 4) in a clip."""
        positions, rotations = clip.world([link.joint for link in self.links])
        positions += quat.rotate(rotations, np.array([link.position for link in self.links]))
        return positions, quat.mul(rotations, np.array([link.rotation for link in self.links]))

    def no_faster_than(self, max_speed: float) -> Robot:
        """The robot with no hinge faster than this many radians a second."""
        hinges = [replace(each, max_speed=min(each.max_speed, max_speed)) for each in self.hinges]
        return replace(self, hinges=tuple(hinges))
