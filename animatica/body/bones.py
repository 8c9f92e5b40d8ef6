"""A rig's bones as plain data, and which of them hangs from which in the body."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from ..errors import AnimaticaError
from ..motion import Skeleton
from ..motion.arrays import TINY, Bools, Floats, Y, dot, length, unit
from ..words import listed

HELPER_NAME = re.compile(r"(?<![a-z])ik|IK|(?i:pole|target|ctr?l|control)")
MIN_SKIN_WEIGHT = 0.01  # a bone with no larger vertex weight does not count as moving the mesh
_PELVIS_RADIUS = 0.2  # of the body's size: the spine and thighs start within this of the pelvis
_SAME_PLACE = 1e-3  # of the body's size
_PARALLEL = 0.999  # the cosine of 2.6°


@dataclass(frozen=True, eq=False)
class Bones:
    """Every bone of a rig at rest in the world (Y up, metres), controls and helpers included.

    origin        where the rig's object is
    follows       the bone whose position a constraint gives this one, or -1
    find_skinned  tells which bones move a mesh, or None without one. Slow, so called on demand
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    heads: Floats
    tails: Floats
    origin: Floats
    deform: Bools
    connected: Bools
    follows: tuple[int, ...]
    find_skinned: Callable[[], Bools | None]

    @classmethod
    def bare(
        cls,
        names: Sequence[str],
        parents: Sequence[int],
        heads: Floats,
        find_skinned: Callable[[], Bools | None] = lambda: None,
    ) -> "Bones":
        """The bones of a file that has only joints, with `heads` (B, 3) in the world.

        Each bone ends at its first child. One with no child carries on as far as the bone above it,
        so that a shin reaches a foot that hangs from an IK handle.
        """
        above = np.array(parents)
        tails = np.where(above[:, None] >= 0, 2 * heads - heads[above], heads)
        for bone in reversed(range(len(names))):
            if parents[bone] >= 0:
                tails[parents[bone]] = heads[bone]
        return cls(
            tuple(names),
            tuple(parents),
            heads,
            tails,
            origin=np.zeros(3),
            deform=np.ones(len(names), bool),
            connected=np.zeros(len(names), bool),
            follows=(-1,) * len(names),
            find_skinned=find_skinned,
        )

    def with_tails_within(self, longest: float) -> "Bones":
        """The bones, with any over `longest` metres ending as in `bare`. Importers invent tails."""
        too_long = length(self.tails - self.heads) > longest
        if not too_long.any():
            return self
        guessed = Bones.bare(self.names, self.parents, self.heads).tails
        return replace(self, tails=np.where(too_long[:, None], guessed, self.tails))

    def under_origin(self, name: str) -> "Bones":
        """The bones and a last one, `name`, at the origin, from which all the top bones hang."""
        while name in self.names:
            name += "_"
        added = len(self.names)
        return Bones(
            (*self.names, name),
            (*(added if parent < 0 else parent for parent in self.parents), -1),
            np.vstack([self.heads, self.origin]),
            np.vstack([self.tails, self.origin]),
            self.origin,
            np.append(self.deform, True),
            np.append(self.connected, False),
            (*self.follows, -1),
            lambda: None if self.skinned is None else np.append(self.skinned, True),
        )

    @cached_property
    def skinned(self) -> Bools | None:
        """Which bones move a mesh (B,), or None if there is no mesh."""
        return self.find_skinned()

    def select(self, patterns: Sequence[str] | None, root: str | None) -> list[int]:
        """The bones that `patterns` match, else those that deform, else all; and `root`."""
        if patterns:
            chosen = {bone for pattern in patterns for bone in self._matching(pattern)}
        else:
            chosen = set(np.flatnonzero(self.deform).tolist() or range(len(self.names)))
        if root:
            chosen.add(self.index(root))
        return sorted(chosen)

    def index(self, name: str) -> int:
        """The bone of that name. Raises `AnimaticaError` if there is none."""
        if name not in self.names:
            raise AnimaticaError(f"there is no bone {name!r}; the rig has {listed(self.names)}")
        return self.names.index(name)

    def _matching(self, pattern: str) -> list[int]:
        """The bone of that name, or those that match it as a wildcard. An error if none does."""
        if pattern in self.names:
            return [self.names.index(pattern)]
        found = [bone for bone, name in enumerate(self.names) if fnmatchcase(name, pattern)]
        return found or [self.index(pattern)]

    def size(self, members: Sequence[int]) -> float:
        """The extent in metres of these bones' heads; if they coincide, the longest bone, or 1."""
        heads, tails = self.heads[list(members)], self.tails[list(members)]
        return float(np.ptp(heads, axis=0).max() or length(tails - heads).max() or 1.0)

    def gaps(self, bone: int, others: Sequence[int]) -> Floats:
        """Metres from a bone's head to each of the other bones, taken as line segments."""
        indices = np.array(others)
        heads = self.heads[indices]
        along, to_bone = self.tails[indices] - heads, self.heads[bone] - heads
        share = np.clip(dot(to_bone, along) / np.maximum(dot(along, along), TINY), 0.0, 1.0)
        return length(to_bone - along * share[:, None])


def parents_first(bones: Iterable[int], parent_of: Callable[[int], int]) -> list[int]:
    """These bones and their ancestors, each after its parent (-1: none). A cycle is cut."""
    order: dict[int, None] = {}
    for bone in bones:
        upwards: dict[int, None] = {}
        while bone >= 0 and bone not in order and bone not in upwards:
            upwards[bone] = None
            bone = parent_of(bone)
        order.update(dict.fromkeys(reversed(upwards)))
    return list(order)


def origin_is_pelvis(names: Sequence[str], parents: Sequence[int], heads: Floats) -> bool:
    """Whether a rig has no pelvis bone, and its spine and legs start round its own origin.

    Blender imports an FBX so when its top joint is the hips: they become the armature object.
    `heads` (B, 3) are measured from that origin.
    """
    branches: dict[int, int] = {}  # the number of bones under each top bone
    if list(parents).count(-1) >= 3:
        for bone in range(len(names)):
            while parents[bone] >= 0:
                bone = parents[bone]
            branches[bone] = branches.get(bone, 0) + 1
    near = length(heads) < _PELVIS_RADIUS * np.ptp(heads, axis=0).max()
    limbs = [
        size
        for top, size in branches.items()
        if size >= 3 and near[top] and not HELPER_NAME.search(names[top])
    ]
    return len(limbs) >= 3 and sum(limbs) > len(names) / 2


def bone_tails(skeleton: Skeleton) -> Floats:
    """Where each joint's bone ends at rest (J, 3): at its main child, or a little way on."""
    heads = skeleton.rest_positions
    shortest = 0.01 * (float(skeleton.reach[0]) or 10.0)
    bones = np.zeros_like(heads)
    for joint, parent in enumerate(skeleton.parents):
        before = bones[parent] if parent >= 0 else Y * shortest * 10
        onward = heads[list(skeleton.children[joint])] - heads[joint]
        onward = onward[length(onward) > shortest]
        if len(onward):
            # A fork goes on along its middle branch: the spine, the neck, the middle finger.
            sideways = np.abs((onward - onward.mean(axis=0))[:, 0]) / length(onward)
            bones[joint] = onward[np.argmax(unit(onward) @ unit(before) - 2 * sideways)]
        else:
            bones[joint] = unit(before) * np.clip(0.6 * length(before), shortest, 12 * shortest)
    return heads + bones


def infer_parents(bones: Bones, members: Sequence[int]) -> dict[int, int]:
    """For each of the bones `members`, its parent among them or -1, from the rig's structure.

    Control rigs hang deform bones from helpers. A helper that lies along a deform bone stands for
    it, which is how a Rigify thigh finds the pelvis although no deform bone is among its ancestors.
    """
    parents = dict.fromkeys(members, -1)
    undecided = []
    for bone in members:
        if bones.parents[bone] in parents and (bones.connected[bone] or bones.follows[bone] < 0):
            parents[bone] = bones.parents[bone]
        else:
            undecided.append(bone)
    if not undecided:
        return parents
    driven_by = [f if f >= 0 else p for f, p in zip(bones.follows, bones.parents, strict=True)]
    aligned = AlignedBones(bones, members)
    for bone in undecided:
        ancestors = (
            _nearest_member_above(bone, steps, parents, aligned)
            for steps in (bones.parents, driven_by)
        )
        found = [parent for parent in dict.fromkeys(ancestors) if parent >= 0]
        if len(found) == 2:
            gaps = bones.gaps(bone, found)
            parents[bone] = found[1] if gaps[1] < gaps[0] / 2 else found[0]
        elif found:
            parents[bone] = found[0]
    for bone in undecided:
        _reverse_if_inbound(bones, bone, parents)
    return parents


def _reverse_if_inbound(bones: Bones, top: int, parents: dict[int, int]) -> None:
    """Reverse a chain in `parents` if it runs from its tip into the body, as Rigify's tails do."""
    chain, parent_of_top = [top], parents[top]
    while len(below := [bone for bone, parent in parents.items() if parent == chain[-1]]) == 1:
        chain += below
    if below or parent_of_top < 0 or len(chain) < 2:
        return
    base = bones.heads[parent_of_top]
    if length(bones.tails[chain[-1]] - base) < length(bones.heads[top] - base) / 100:
        parents.update(zip(chain, [*chain[1:], parent_of_top], strict=True))


class AlignedBones:
    """Finds the body's bones (`members`) that lie along a given helper bone."""

    def __init__(self, bones: Bones, members: Sequence[int]) -> None:
        self._bones, self._members = bones, np.array(members)
        self._heads = bones.heads[self._members]
        self._directions = unit(bones.tails - bones.heads)
        self._near = _SAME_PLACE * float(np.ptp(self._heads, axis=0).max())
        self._found: dict[int, list[int]] = {}

    def of(self, helper: int) -> list[int]:
        """The members that start where the helper does and point its way, the best fit first."""
        if helper not in self._found:
            alike = self._members[length(self._heads - self._bones.heads[helper]) <= self._near]
            if len(alike):
                alike = alike[self._directions[alike] @ self._directions[helper] > _PARALLEL]
            if len(alike) > 1:
                misfit = length(self._bones.tails[alike] - self._bones.tails[helper])
                alike = alike[np.argsort(misfit, kind="stable")]
            self._found[helper] = alike.tolist()
        return self._found[helper]


def _nearest_member_above(
    bone: int, steps: Sequence[int], parents: dict[int, int], aligned: AlignedBones
) -> int:
    """The first member above `bone`, or aligned with a helper above it, that makes no cycle.

    `steps` gives the next bone up from each bone. Returns -1 if there is no such member.
    """
    seen, current = {bone}, steps[bone]
    while current >= 0 and current not in seen:
        seen.add(current)
        candidates = [current] if current in parents else aligned.of(current)
        if bone not in candidates:
            for candidate in candidates:
                if bone not in parents_first([candidate], parents.__getitem__):
                    return candidate
        current = steps[current]
    return -1
