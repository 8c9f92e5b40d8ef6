"""A rig's bones as plain data, and which of them hangs from which in the body."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from ..errors import AnimaticaError
from ..motion import Skeleton
from ..motion.arrays import TINY, Bools, Floats, dot, length, unit
from ..motion.axes import Y
from ..words import listed

HELPER_NAME = re.compile(r"(?<![a-z])ik|IK|(?i:pole|target|ctr?l|control)")
_PELVIS_RADIUS = 0.2  # of the body's size: the spine and thighs start within this of the pelvis


@dataclass(frozen=True, eq=False)
class Bones:
    """Every bone of a rig at rest in the world (Y up, metres), controls and helpers included.

    follows  the bone whose position a constraint gives this one, or -1
    weigh    tells which bones move a mesh, or None without one; slow, so asked only if it matters
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    heads: Floats
    tails: Floats
    origin: Floats
    deform: Bools
    connected: Bools
    follows: tuple[int, ...]
    weigh: Callable[[], Bools | None]

    @classmethod
    def bare(
        cls,
        names: Sequence[str],
        parents: Sequence[int],
        heads: Floats,
        weigh: Callable[[], Bools | None] = lambda: None,
    ) -> "Bones":
        """From a file that has only joints.

        Each bone ends at its first child. One with no child carries on as far as the bone above it,
        so that a shin reaches a foot that hangs from an IK handle.
        """
        above = np.array(parents)
        tails = np.where(above[:, None] >= 0, 2 * heads - heads[above], heads)
        for bone in reversed(range(len(names))):
            if parents[bone] >= 0:
                tails[parents[bone]] = heads[bone]
        every = np.ones(len(names), bool)
        return cls(
            tuple(names),
            tuple(parents),
            heads,
            tails,
            np.zeros(3),
            every,
            ~every,
            (-1,) * len(names),
            weigh,
        )

    def with_tails_within(self, longest: float) -> "Bones":
        """With any longer bone ending as in `bare`. Importers make tails up, in any unit."""
        too_long = length(self.tails - self.heads) > longest
        if not too_long.any():
            return self
        guessed = Bones.bare(self.names, self.parents, self.heads).tails
        return replace(self, tails=np.where(too_long[:, None], guessed, self.tails))

    def under_origin(self, name: str) -> "Bones":
        """With one more bone, at the origin, from which all the top bones hang. It comes last."""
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
        return self.weigh()

    def select(self, patterns: Sequence[str] | None, root: str | None) -> list[int]:
        """The bones named or matched by `patterns`, else those that deform, else all."""
        if patterns:
            chosen = {bone for pattern in patterns for bone in self._matching(pattern)}
        else:
            chosen = set(np.flatnonzero(self.deform).tolist() or range(len(self.names)))
        if root:
            chosen.add(self.index(root))
        return sorted(chosen)

    def index(self, name: str) -> int:
        if name not in self.names:
            raise AnimaticaError(f"there is no bone {name!r}; the rig has {listed(self.names)}")
        return self.names.index(name)

    def _matching(self, pattern: str) -> list[int]:
        if pattern in self.names:
            return [self.names.index(pattern)]
        found = [bone for bone, name in enumerate(self.names) if fnmatchcase(name, pattern)]
        return found or [self.index(pattern)]

    def size(self, members: Sequence[int]) -> float:
        """The extent of these bones. Importers make tails up, so those count only if need be."""
        heads, tails = self.heads[list(members)], self.tails[list(members)]
        return float(np.ptp(heads, axis=0).max() or length(tails - heads).max() or 1.0)

    def gaps(self, bone: int, others: Sequence[int]) -> Floats:
        """How far a bone's head is from each of the other bones, taken as line segments."""
        heads = self.heads[list(others)]
        along, to_bone = self.tails[list(others)] - heads, self.heads[bone] - heads
        share = np.clip(dot(to_bone, along) / np.maximum(dot(along, along), TINY), 0.0, 1.0)
        return length(to_bone - along * share[:, None])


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


def tails_of(skeleton: Skeleton) -> Floats:
    """Where each bone should end (J, 3): at the joint that carries on from it, where one does."""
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


def link(bones: Bones, members: Sequence[int]) -> dict[int, int]:
    """For each member, the member it hangs from, or -1, as far as the rig's structure tells.

    Control rigs hang deform bones from helpers. A helper that lies along a deform bone stands for
    it, which is how a Rigify thigh finds the pelvis although no deform bone is among its ancestors.
    """
    above = dict.fromkeys(members, -1)
    undecided = []
    for bone in members:
        if bones.parents[bone] in above and (bones.connected[bone] or bones.follows[bone] < 0):
            above[bone] = bones.parents[bone]
        else:
            undecided.append(bone)
    if not undecided:
        return above
    driven_by = [f if f >= 0 else p for f, p in zip(bones.follows, bones.parents, strict=True)]
    twins = Twins(bones, members)
    for bone in undecided:
        routes = (_climb(bone, steps, above, twins) for steps in (bones.parents, driven_by))
        if found := [parent for parent in routes if parent >= 0]:
            gaps = bones.gaps(bone, found)
            above[bone] = found[-1] if gaps[-1] < gaps[0] / 2 else found[0]
    for bone in undecided:
        _reverse_if_inbound(bones, bone, above)
    return above


def _reverse_if_inbound(bones: Bones, top: int, above: dict[int, int]) -> None:
    """Hang a chain that runs from its free end into the body, as Rigify's tails do, by its base."""
    chain, holder = [top], above[top]
    while len(below := [bone for bone, parent in above.items() if parent == chain[-1]]) == 1:
        chain += below
    if below or holder < 0 or len(chain) < 2:
        return
    start, end = length(np.array([bones.heads[top], bones.tails[chain[-1]]]) - bones.heads[holder])
    if end < start / 100:
        above.update(zip(chain, [*chain[1:], holder], strict=True))


def descends(bone: int, ancestor: int, above: dict[int, int]) -> bool:
    while bone >= 0 and bone != ancestor:
        bone = above.get(bone, -1)
    return bone == ancestor


class Twins:
    """Finds the members that start where a helper starts and point the same way."""

    def __init__(self, bones: Bones, members: Sequence[int]) -> None:
        self._bones, self._members = bones, np.array(members)
        self._heads = bones.heads[self._members]
        self._directions = unit(bones.tails - bones.heads)
        self._near = 1e-3 * float(np.ptp(self._heads, axis=0).max())
        self._found: dict[int, list[int]] = {}

    def of(self, helper: int) -> list[int]:
        if helper not in self._found:
            here = self._members[length(self._heads - self._bones.heads[helper]) <= self._near]
            alike = here[self._directions[here] @ self._directions[helper] > 0.999]
            misfit = length(self._bones.tails[alike] - self._bones.tails[helper])
            self._found[helper] = alike[np.argsort(misfit, kind="stable")].tolist()
        return self._found[helper]


def _climb(bone: int, steps: Sequence[int], above: dict[int, int], twins: Twins) -> int:
    """The first member met, or stood for, on the way up from `bone` that is not below it."""
    seen, current = {bone}, steps[bone]
    while current >= 0 and current not in seen:
        seen.add(current)
        candidates = [current] if current in above else twins.of(current)
        if bone not in candidates:
            for candidate in candidates:
                if not descends(candidate, bone, above):
                    return candidate
        current = steps[current]
    return -1
