"""`Skeleton`: a hierarchy of joints and its rest pose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InvalidMotion
from ..limits import check_size
from ..words import listed
from .arrays import Floats, checked, length
from .body_shape import BodyShape

if TYPE_CHECKING:
    from .robot import Robot

SAME_POSITION = 1e-3  # m: rest offsets that differ by less belong to the same skeleton


class SmplShape(NamedTuple):
    """An SMPL body's shape parameters, as an AMASS file stores them."""

    betas: tuple[float, ...]
    gender: str


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Skeleton:
    """Joints as parallel arrays, parents first, with identity rest rotations.

    `parents` holds indices, -1 for the root, which is joint 0. `offsets` (J, 3) are metres from
    the parent along the world's axes; the root's is its rest position in the world. `roles` are the
    user's corrections to the humanoid roles that would be found: a joint's name, or "" for none.
    `smpl_shape` is the body of the AMASS file that the skeleton stands in for, kept for writing.
    `shape` is the outline of the character's mesh, if it has one. `robot` is the model of the
    robot that this is. A skeleton with other joints or bones than the model's does not keep it.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Floats
    roles: Mapping[str, str]
    smpl_shape: SmplShape | None
    shape: BodyShape | None
    robot: Robot | None

    def __init__(
        self,
        names: Iterable[str],
        parents: Iterable[int],
        offsets: ArrayLike,
        roles: Mapping[str, str] | None = None,
        smpl_shape: SmplShape | None = None,
        shape: BodyShape | None = None,
        robot: Robot | None = None,
    ) -> None:
        names, parents = tuple(names), tuple(int(parent) for parent in parents)
        _check_tree(names, parents)
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "parents", parents)
        object.__setattr__(self, "offsets", checked(offsets, "rest offsets", (len(names), 3)))
        object.__setattr__(self, "roles", dict(roles or {}))
        if smpl_shape is not None:  # from a worker process it arrives as plain lists
            betas, gender = smpl_shape
            smpl_shape = SmplShape(tuple(betas), gender)
        object.__setattr__(self, "smpl_shape", smpl_shape)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "robot", robot if robot and self.matches(robot.skeleton) else None)

    @classmethod
    def from_positions(
        cls, names: Iterable[str], parents: Sequence[int], positions: Floats
    ) -> Skeleton:
        """The skeleton whose joints rest at these world positions (J, 3)."""
        offsets = np.array(positions, dtype=float)
        offsets[1:] -= positions[list(parents[1:])]
        return cls(names, parents, offsets)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Skeleton: {len(self)} joints from {self.names[0]!r}>"

    def index(self, name: str) -> int:
        if name not in self._indices:
            raise InvalidMotion(f"the skeleton has no joint {name!r}; it has {listed(self.names)}")
        return self._indices[name]

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        children: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents[1:], start=1):
            children[parent].append(joint)
        return tuple(map(tuple, children))

    @cached_property
    def rest_positions(self) -> Floats:
        """World positions (J, 3) with every rotation at identity."""
        positions = self.offsets.copy()
        for joint, parent in enumerate(self.parents[1:], start=1):
            positions[joint] += positions[parent]
        positions.flags.writeable = False
        return positions

    @cached_property
    def reach(self) -> Floats:
        """For each joint, the length in metres of the longest chain of bones below it."""
        reach, lengths = np.zeros(len(self)), length(self.offsets)
        for joint in range(len(self) - 1, 0, -1):
            parent = self.parents[joint]
            reach[parent] = max(reach[parent], reach[joint] + lengths[joint])
        reach.flags.writeable = False
        return reach

    @cached_property
    def branch_lengths(self) -> Floats:
        """For each joint, its `reach` plus its distance from its parent, in metres."""
        lengths = self.reach + length(self.offsets)
        lengths.flags.writeable = False
        return lengths

    def matches(self, other: Skeleton) -> bool:
        """Whether both have the same joints in the same order, and bones within a millimetre."""
        same_tree = (self.names, self.parents) == (other.names, other.parents)
        return same_tree and np.allclose(
            self.offsets[1:], other.offsets[1:], rtol=0, atol=SAME_POSITION
        )

    def is_at(self, other: Skeleton) -> bool:
        """Whether it `matches` the other, and rests in the same place."""
        root_distance = float(length(self.offsets[0] - other.offsets[0]))
        return self.matches(other) and root_distance < SAME_POSITION

    def on_the_floor(self) -> Skeleton:
        """The same skeleton at rest over the origin, with its lowest joint at height 0."""
        x, _, z = self.offsets[0]
        return self.shifted(-np.array([x, self.rest_positions[:, 1].min(), z]))

    def shifted(self, shift: Floats) -> Skeleton:
        """The skeleton with its rest pose moved by `shift` (3,)."""
        offsets = self.offsets.copy()
        offsets[0] += shift
        return replace(self, offsets=offsets)

    def with_roles(self, roles: Mapping[str, str]) -> Skeleton:
        return replace(self, roles=roles)

    def below(self, joint: int) -> list[int]:
        """A joint and all its descendants, parents first."""
        joints = [joint]
        for member in joints:
            joints.extend(self.children[member])
        return joints

    def lineage(self, joint: int) -> list[int]:
        """The joints from the root down to this one."""
        chain = [joint]
        while chain[-1]:
            chain.append(self.parents[chain[-1]])
        return chain[::-1]

    def fork(self, a: int, b: int) -> int:
        """The lowest common ancestor of two joints, which may be one of them."""
        while a != b:
            a, b = min(a, b), self.parents[max(a, b)]
        return a


def _check_tree(names: tuple[str, ...], parents: tuple[int, ...]) -> None:
    """Raise `InvalidMotion` unless these are uniquely named joints of one tree, parents first."""
    check_size(1, len(names))
    if not names or len(names) != len(parents):
        raise InvalidMotion("a skeleton needs at least one joint, and a parent for each name")
    if not all(isinstance(name, str) and name for name in names):
        raise InvalidMotion("every joint needs a name")
    if twice := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InvalidMotion(f"joint names must be unique, but {listed(twice)} occurs twice")
    roots = [name for name, parent in zip(names, parents, strict=True) if parent < 0]
    if len(roots) > 1:
        raise InvalidMotion(f"a skeleton has one root, but {listed(roots)} have no parent")
    for joint, parent in enumerate(parents):
        if not -1 <= parent < joint:
            raise InvalidMotion(f"joint {names[joint]!r} is listed before its parent")
