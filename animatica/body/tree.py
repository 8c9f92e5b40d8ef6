"""One sound body tree from any rig's bones and their motion.

The wire format has one root and moves nothing else. So floor roots under a travelling pelvis are
cut off, loose body parts are hung where they stay put, and IK helpers and props are left out.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..motion import Clip, Skeleton, quat, rigid
from ..motion.arrays import Floats, length
from ..motion.axes import GROUND
from ..words import count, listed
from .bones import HELPER_NAME, Bones, link

# Lengths, as shares of the body's size.
_EXACT = 2e-4  # a link that slides less than this is rigid
_FIRM = 0.03  # less than this, and it is a joint with some give
_NEAR = 0.25  # a part of the body is no farther than this from the rest, and slides no more


def body_clip(
    bones: Bones,
    members: Sequence[int],
    positions: Floats,
    turns: Floats,
    fps: float,
    root: str | None = None,
    keep_all: bool = False,
    in_order: bool = False,
    from_pelvis: bool = False,
) -> Clip:
    """The body's clip, from its members' world positions (T, M, 3) and turns from rest (T, M, 4).

    `root` overrules where the skeleton starts. With `keep_all`, no member is left out unless it is
    above that root. Joints come level by level, or with `in_order` as the bones do if they can.
    `from_pelvis` cuts off floor roots even if the pelvis does not move on them.
    """
    tree = _Tree(bones, members, positions, turns)
    notes = tree.settle(None if root is None else bones.index(root), keep_all, from_pelvis)
    order = tree.below(tree.root)
    if in_order and all(tree.above[bone] < bone for bone in order):
        order.sort()
    place = {bone: joint for joint, bone in enumerate(order)}
    rest = Skeleton.from_positions(
        [bones.names[bone] for bone in order],
        [place.get(tree.above[bone], -1) for bone in order],
        bones.heads[order],
    )
    columns = [tree.column[bone] for bone in order]
    return rigid.from_world(rest, positions[:, columns], turns[:, columns], fps).noting(*notes)


def at_rest(bones: Bones) -> Skeleton:
    """The body of a rig that is yet to be moved, and so from the pelvis down."""
    members = bones.select(None, None)
    still = bones.heads[None, members], quat.identity(1, len(members))
    return body_clip(bones, members, *still, fps=1.0, from_pelvis=True).skeleton


def rebuilt(
    clip: Clip,
    root: str | None = None,
    patterns: Sequence[str] | None = None,
    from_pelvis: bool = False,
) -> Clip:
    """A clip's own joints put through `body_clip`, in the order they had."""
    skeleton = clip.skeleton
    bones = Bones.bare(skeleton.names, skeleton.parents, skeleton.rest_positions)
    members = bones.select(patterns, root)
    positions, turns = (array[:, members] for array in clip.world())
    body = body_clip(
        bones, members, positions, turns, clip.fps, root, bool(patterns), True, from_pelvis
    )
    kept = set(body.skeleton.names)
    roles = {role: joint for role, joint in skeleton.roles.items() if not joint or joint in kept}
    # The new root takes on the motion of the joints above it, and so their missing frames.
    top = body.skeleton.names[0]
    above = [skeleton.names[joint] for joint in skeleton.lineage(skeleton.index(top))]
    missing = {joint: flags for joint, flags in clip.missing.items() if joint in kept}
    if gaps := [clip.missing[joint] for joint in above if joint in clip.missing]:
        missing[top] = np.any(gaps, axis=0)
    return clip.replace(
        missing=missing,
        skeleton=replace(body.skeleton, roles=roles, smpl_shape=skeleton.smpl_shape),
        rotations=body.rotations,
        root_positions=body.root_positions,
        translations=body.translations,
        resting=clip.resting & kept,
        contacts={joint: planted for joint, planted in clip.contacts.items() if joint in kept},
        notes=clip.notes + body.notes,
    )


class _Tree:
    def __init__(
        self, bones: Bones, members: Sequence[int], positions: Floats, turns: Floats
    ) -> None:
        self.size = bones.size(members)
        self.bones, self.positions, self.turns = (
            bones.with_tails_within(self.size),
            positions,
            turns,
        )
        self.column = {bone: column for column, bone in enumerate(members)}
        self.above = link(bones, members)
        self.children: dict[int, list[int]] = {bone: [] for bone in (-1, *members)}
        for bone, parent in self.above.items():
            self.children[parent].append(bone)
        self.floor = min(float(bones.heads[list(members), 1].min()), float(bones.origin[1]))
        self.root = -1

    def below(self, bone: int) -> list[int]:
        found = [bone]
        for member in found:
            found.extend(self.children[member])
        return found

    def settle(self, root: int | None, keep_all: bool, from_pelvis: bool) -> list[str]:
        """Make the forest one tree under `self.root`, and say what that took."""
        trunk = self._trunk() if root is None else self._ancestry(root)
        if root is not None or from_pelvis:
            start = len(trunk) - 1
        elif keep_all:
            start = 0
        else:
            sliding = [i for i in range(1, len(trunk)) if self._strain(trunk[i]) > _EXACT]
            start = max(sliding, default=0)
        self.root = trunk[start]
        strays = [
            b for holder in (-1, *trunk[:-1]) for b in self.children[holder] if b not in trunk
        ]
        homes = {bone: self.above[bone] for bone in strays}
        for bone in (self.root, *strays):
            self._hang(bone, -1)
        left_out = self._gather(homes, set(trunk[start:]), keep_all)
        self._second_guess()

        names, notes = self.bones.names, []
        if start and root is None:
            carriers = listed(names[bone] for bone in trunk[:start])
            notes.append(
                f"The skeleton starts at {names[self.root]!r}, which moves apart from {carriers}"
            )
        if left_out:
            notes.append(
                f"Left out {count(len(left_out), 'bone')} outside the body (helpers or props): "
                f"{listed(names[bone] for bone in left_out)}"
            )
        return notes

    def _hang(self, bone: int, parent: int) -> None:
        self.children[self.above[bone]].remove(bone)
        self.children[parent].append(bone)
        self.children[parent].sort()
        self.above[bone] = parent

    def _ancestry(self, bone: int) -> list[int]:
        line = [bone]
        while self.above[line[0]] >= 0:
            line.insert(0, self.above[line[0]])
        return line

    def _trunk(self) -> list[int]:
        """The bones from the top of the rig down to the pelvis."""
        trunk = [self._main(self.children[-1])]
        while self.children[trunk[-1]]:
            child = self._main(self.children[trunk[-1]])
            if len(self.below(trunk[-1])) <= len(trunk) or not self._carries(trunk[-1], child):
                break
            trunk.append(child)
        return trunk

    def _main(self, tops: list[int]) -> int:
        """Of several branches, the one that holds most of the body, else the most central."""
        branches = [self.below(top) for top in tops]
        sizes = np.array([len(branch) for branch in branches])
        if sizes.max() < 0.6 * sizes.sum() and self.bones.skinned is not None:
            sizes = (
                np.array([self.bones.skinned[branch].sum() for branch in branches]) + sizes / 1e3
            )
        if sizes.max() > sizes.sum() / 2:
            return tops[int(sizes.argmax())]
        heads = self.bones.heads[[bone for branch in branches for bone in branch]]
        centre = (heads.min(axis=0) + heads.max(axis=0)) / 2
        away = self.bones.heads[tops] - centre
        score = length(away * GROUND) + length(away) / 4 - self.size / 4 * sizes / sizes.sum()
        return tops[int(np.argmin(np.where(sizes >= sizes.max() / 10, score, np.inf)))]

    def _carries(self, bone: int, child: int) -> bool:
        """Is `bone` only a carrier of the body that starts at `child`?"""
        heads = self.bones.heads
        if self.bones.connected[child]:
            return False
        body_height = heads[self.below(child), 1].mean() - self.floor
        if body_height > _FIRM * self.size and heads[bone, 1] - self.floor < 0.2 * body_height:
            return True
        if any(self._strain(side) < _NEAR / 2 for side in self.children[bone] if side != child):
            return False
        places = np.array([heads[child], self.bones.origin])
        return length(places - heads[bone]).min() < _FIRM * self.size or self._strain(child) > _NEAR

    def _offsets(self, bones: Sequence[int], parents: Sequence[int], step: int = 1) -> Floats:
        """Where bones (one, or one each) are in these parents' frames (T, P, 3)."""
        columns = [self.column[parent] for parent in parents]
        apart = (
            self.positions[::step, [self.column[bone] for bone in bones]]
            - self.positions[::step, columns]
        )
        return quat.rotate(quat.inv(self.turns[::step, columns]), apart)

    def _strain(self, bone: int, parent: int | None = None) -> float:
        """How far a bone gets from its rest place on its parent, as a share of the body's size."""
        parent = self.above[bone] if parent is None else parent
        rest = self.bones.heads[bone] - self.bones.heads[parent]
        return float(length(self._offsets([bone], [parent]) - rest).max()) / self.size

    def _gather(self, homes: dict[int, int], kept: set[int], keep_all: bool) -> list[int]:
        """Hang each stray branch that is part of the body. Returns the bones of the others."""
        left_out, waiting, strays = [], [], list(homes.items())
        for top, home in strays:
            branch = self.below(top)
            at_home = home in kept and self._strain(top, home) < _FIRM
            named_helper = bool(HELPER_NAME.search(self.bones.names[top]))
            if at_home and (keep_all or not named_helper):
                self._hang(top, home)
                continue
            skinned = self.bones.skinned
            is_helper = named_helper if skinned is None else not skinned[branch].any()
            if keep_all:
                waiting.append(top)
            elif is_helper:
                left_out += branch
            elif self._is_handle(top):
                left_out.append(top)
                for child in list(self.children[top]):
                    self._hang(child, -1)
                    strays.append((child, -1))
            else:
                waiting.append(top)

        # Nearest first, so that an arm can wait for the shoulder that it belongs on.
        offers = dict.fromkeys(waiting, (np.inf, -1, False))
        fresh = self.below(self.root)
        while offers:
            for top in offers:
                offers[top] = min(offers[top], self._offer(top, fresh))
            top = min(offers, key=lambda bone: (not offers[bone][2], offers[bone][0]))
            _, parent, holds = offers.pop(top)
            fresh = self.below(top)
            if holds or keep_all:
                self._hang(top, parent)
            else:
                return left_out + fresh + [bone for other in offers for bone in self.below(other)]
        return left_out

    def _is_handle(self, bone: int) -> bool:
        """Whether a stray bone is no part of the body, although the bones under it may be.

        It has no skin, and is a floor bone, is named as a helper, or moves with no body part.
        """
        skinned, head = self.bones.skinned, self.bones.heads[bone]
        if skinned is not None and skinned[bone]:
            return False
        at_origin = length((head - self.bones.origin) * GROUND) < _FIRM * self.size
        if at_origin and head[1] - self.floor < _FIRM * self.size:
            return True
        if HELPER_NAME.search(self.bones.names[bone]):
            return True
        return skinned is not None and not self._offer(bone, self.below(self.root))[2]

    def _second_guess(self) -> None:
        """Where a parent was only inferred and the bone slides on it, try the bones round it."""
        body = self.below(self.root)
        inferred = [bone for bone in body[1:] if self.above[bone] != self.bones.parents[bone]]
        if not inferred:
            return
        slides = self._slides(inferred, [self.above[bone] for bone in inferred])
        for bone, slide in zip(inferred, slides, strict=True):
            if slide <= _EXACT:
                continue
            own = set(self.below(bone))
            for others in (
                self._ancestry(bone)[:-1],
                [other for other in body if other not in own],
            ):
                _, parent, holds = self._offer(bone, others)
                if holds and self._slides([bone], [parent])[0] < slide / 4:
                    self._hang(bone, parent)
                    break

    def _slides(self, bones: list[int], parents: list[int]) -> Floats:
        """How far bones wander on these parents, over some frames, as shares of the body's size."""
        offsets = self._offsets(bones, parents, step=max(len(self.positions) // 12, 1))
        return length(offsets - offsets.mean(axis=0)).max(axis=0) / self.size

    def _offer(self, bone: int, parents: list[int]) -> tuple[float, int, bool]:
        """The best of these parents for a bone: its cost, itself, and whether it is good enough."""
        slides = self._slides([bone], parents)
        gaps = self.bones.gaps(bone, parents) / self.size
        from_tail = length(self.bones.tails[parents] - self.bones.heads[bone]) / self.size
        costs = 20 * slides + gaps + from_tail / 10
        best = int(costs.argmin())
        return float(costs[best]), parents[best], slides[best] < _FIRM and gaps[best] < _NEAR
