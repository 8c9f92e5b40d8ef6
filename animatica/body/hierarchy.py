"""Builds one body hierarchy from any rig's bones and their motion.

The wire format has one root, and no other joint translates. So floor roots under a travelling
pelvis are cut off, loose body parts get the parent on which they stay put, and IK helpers and props
are left out.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..motion import Clip, Skeleton, quat, rigid
from ..motion.arrays import GROUND, Floats, length
from ..notes import Note, info, warning
from ..words import count, listed
from .bones import HELPER_NAME, Bones, infer_parents, parents_first

# Lengths, as shares of the body's size.
_RIGID = 2e-4  # a bone that slides less than this on its parent is fixed to it
_FIRM = 0.03  # less than this, and it is a joint with some give
_NEAR = 0.25  # a part of the body is no farther than this from the rest, and slides no more

_SLIDE_FRAMES = 12  # about this many frames show whether a bone slides on a possible parent

_DETAIL_NAME = re.compile(
    r"thumb|index|middle|ring(?![a-z])|pinky|little|finger|eye|jaw|tongue|teeth|brow|cheek|nose",
    re.IGNORECASE,
)
_DETAIL_REACH = 0.3  # of the longest chain from the root; a hand's reach is about 0.15 of it


def body_clip(
    bones: Bones,
    members: Sequence[int],
    positions: Floats,
    rotations: Floats,
    fps: float,
    root: str | None = None,
    keep_all: bool = False,
    in_order: bool = False,
    from_pelvis: bool = False,
) -> Clip:
    """The body's clip, from the world positions (T, M, 3) and rotations of the bones `members`.

    `root` overrules where the skeleton starts. With `keep_all`, no member is left out unless it is
    above that root. Joints come level by level, or with `in_order` as the bones do if they can.
    `from_pelvis` cuts off floor roots even if the pelvis does not move on them.
    """
    tree = _Hierarchy(bones, members, positions, rotations)
    notes = tree.join(None if root is None else bones.index(root), keep_all, from_pelvis)
    order = tree.below(tree.root)
    if in_order and all(tree.parents[bone] < bone for bone in order):
        order.sort()
    joint_of = {bone: joint for joint, bone in enumerate(order)}
    rest = Skeleton.from_positions(
        [bones.names[bone] for bone in order],
        [joint_of.get(tree.parents[bone], -1) for bone in order],
        bones.heads[order],
    )
    columns = [tree.column[bone] for bone in order]
    return rigid.from_world(rest, positions[:, columns], rotations[:, columns], fps).noting(*notes)


def body_skeleton(bones: Bones) -> Skeleton:
    """The skeleton of a rig's body at rest, from the pelvis down, with no helpers or props."""
    members = bones.select(None, None)
    still = bones.heads[None, members], quat.identity(1, len(members))
    return body_clip(bones, members, *still, fps=1.0, from_pelvis=True).skeleton


def rebuild_hierarchy(
    clip: Clip,
    root: str | None = None,
    patterns: Sequence[str] | None = None,
    from_pelvis: bool = False,
) -> Clip:
    """The clip with its hierarchy rebuilt by `body_clip`, and its joints in the order they had.

    `root` names the joint to start at, and `patterns` those to keep.
    """
    skeleton = clip.skeleton
    bones = Bones.bare(skeleton.names, skeleton.parents, skeleton.rest_positions)
    members = bones.select(patterns, root)
    positions, rotations = (array[:, members] for array in clip.world())
    options = {"keep_all": bool(patterns), "in_order": True, "from_pelvis": from_pelvis}
    body = body_clip(bones, members, positions, rotations, clip.fps, root, **options)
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
        skeleton=replace(
            body.skeleton, roles=roles, smpl_shape=skeleton.smpl_shape, shape=skeleton.shape
        ),
        rotations=body.rotations,
        root_positions=body.root_positions,
        translations=body.translations,
        resting=clip.resting & kept,
        contacts={joint: planted for joint, planted in clip.contacts.items() if joint in kept},
        notes=clip.notes + body.notes,
    )


def detail_joints(skeleton: Skeleton) -> frozenset[str]:
    """The names of finger and face joints: those below a small joint that fans out, or so named."""
    small = skeleton.reach < _DETAIL_REACH * skeleton.reach[0]
    found: set[int] = set()
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        fans_out = small[parent] and len(skeleton.children[parent]) >= 3
        named = small[parent] and _DETAIL_NAME.search(skeleton.names[joint])
        if parent in found or fans_out or named:
            found.add(joint)
    return frozenset(skeleton.names[joint] for joint in found)


class _Attachment(NamedTuple):
    """A possible parent for a bone. It `holds` if the bone lies near it and hardly slides on it."""

    cost: float
    parent: int
    holds: bool
    slide: float


class _Hierarchy:
    """A rig's chosen bones as a forest, which `join` makes into one tree under `root`."""

    def __init__(
        self, bones: Bones, members: Sequence[int], positions: Floats, rotations: Floats
    ) -> None:
        self.size = bones.size(members)
        self.bones = bones.with_tails_within(self.size)
        self.positions, self.rotations = positions, rotations
        self.column = {bone: column for column, bone in enumerate(members)}
        self.parents = infer_parents(bones, members)
        self.children: dict[int, list[int]] = {bone: [] for bone in (-1, *members)}
        for bone, parent in self.parents.items():
            self.children[parent].append(bone)
        self.floor = min(float(bones.heads[list(members), 1].min()), float(bones.origin[1]))
        self.root = -1

    def below(self, bone: int) -> list[int]:
        """A bone and all its descendants, level by level."""
        found = [bone]
        for member in found:
            found.extend(self.children[member])
        return found

    def join(self, root: int | None, keep_all: bool, from_pelvis: bool) -> list[Note]:
        """Choose the root and attach the other branches, as in `body_clip`. Returns the notes."""
        trunk = self._bones_to_pelvis() if root is None else self._lineage(root)
        if root is not None or from_pelvis:
            start = len(trunk) - 1
        elif keep_all:
            start = 0
        else:
            sliding = [n for n in range(1, len(trunk)) if self._deviation(trunk[n]) > _RIGID]
            start = max(sliding, default=0)
        self.root = trunk[start]
        old_parents = {
            bone: parent
            for parent in (-1, *trunk[:-1])
            for bone in self.children[parent]
            if bone not in trunk
        }
        for bone in (self.root, *old_parents):
            self._set_parent(bone, -1)
        loose, left_out = self._sort_detached(old_parents, set(trunk[start:]), keep_all)
        left_out += self._attach(loose, keep_all)
        self._revise_inferred_parents()

        names, notes = self.bones.names, []
        if start and root is None:
            carriers = listed(names[bone] for bone in trunk[:start])
            text = f"The skeleton starts at {names[self.root]!r}, which moves apart from {carriers}"
            notes.append(info("root_chosen", text, joints=[names[self.root]], options=["root"]))
        if dropped := [names[bone] for bone in left_out]:
            text = (
                f"Left out {count(len(dropped), 'bone')} outside the body (helpers or props): "
                f"{listed(dropped)}"
            )
            notes.append(warning("bones_left_out", text, joints=dropped))
        return notes

    def _set_parent(self, bone: int, parent: int) -> None:
        """Move a bone under another, or with -1 to the top of the forest."""
        self.children[self.parents[bone]].remove(bone)
        self.children[parent].append(bone)
        self.children[parent].sort()
        self.parents[bone] = parent

    def _lineage(self, bone: int) -> list[int]:
        """The bones from the top of its tree down to this one."""
        return parents_first([bone], self.parents.__getitem__)

    def _bones_to_pelvis(self) -> list[int]:
        """The bones from the top of the rig down to the pelvis."""
        trunk = [self._main_branch(self.children[-1])]
        while self.children[bone := trunk[-1]]:
            child = self._main_branch(self.children[bone])
            if len(self.below(bone)) <= len(trunk) or not self._only_carries(bone, child):
                break
            trunk.append(child)
        return trunk

    def _main_branch(self, tops: list[int]) -> int:
        """Of several branches' top bones, the one with most of the body, else the most central."""
        branches = [self.below(top) for top in tops]
        sizes = np.array([len(branch) for branch in branches])
        if sizes.max() < 0.6 * sizes.sum() and self.bones.skinned is not None:
            skinned = np.array([self.bones.skinned[branch].sum() for branch in branches])
            sizes = skinned + sizes / 1e3  # the other bones only break ties
        if sizes.max() > sizes.sum() / 2:
            return tops[int(sizes.argmax())]
        heads = self.bones.heads[[bone for branch in branches for bone in branch]]
        centre = (heads.min(axis=0) + heads.max(axis=0)) / 2
        away = self.bones.heads[tops] - centre
        costs = length(away * GROUND) + length(away) / 4 - self.size / 4 * sizes / sizes.sum()
        return tops[int(np.argmin(np.where(sizes >= sizes.max() / 10, costs, np.inf)))]

    def _only_carries(self, bone: int, child: int) -> bool:
        """Whether `bone` is no body part, but a root that carries the body from `child` down."""
        heads = self.bones.heads
        if self.bones.connected[child]:
            return False
        body_height = heads[self.below(child), 1].mean() - self.floor
        if body_height > _FIRM * self.size and heads[bone, 1] - self.floor < 0.2 * body_height:
            return True
        if any(self._deviation(side) < _NEAR / 2 for side in self.children[bone] if side != child):
            return False
        gap = length(np.array([heads[child], self.bones.origin]) - heads[bone]).min()
        return gap < _FIRM * self.size or self._deviation(child) > _NEAR

    def _sort_detached(
        self, old_parents: dict[int, int], trunk: set[int], keep_all: bool
    ) -> tuple[list[int], list[int]]:
        """Put back each cut-off branch that is firm on its old parent in the `trunk`.

        Of the others, returns the top bones of body parts that need a parent, and all helper bones.
        """
        loose, helpers, detached = [], [], list(old_parents.items())
        for top, old_parent in detached:
            branch = self.below(top)
            is_firm = old_parent in trunk and self._deviation(top, old_parent) < _FIRM
            named_helper = bool(HELPER_NAME.search(self.bones.names[top]))
            if is_firm and (keep_all or not named_helper):
                self._set_parent(top, old_parent)
                continue
            skinned = self.bones.skinned
            is_helper = named_helper if skinned is None else not skinned[branch].any()
            if keep_all:
                loose.append(top)
            elif is_helper:
                helpers += branch
            elif self._is_handle(top):
                helpers.append(top)
                for child in list(self.children[top]):
                    self._set_parent(child, -1)
                    detached.append((child, -1))
            else:
                loose.append(top)
        return loose, helpers

    def _attach(self, tops: list[int], keep_all: bool) -> list[int]:
        """Give each loose branch its best parent. Returns the bones that no parent holds.

        The nearest goes first, so that an arm can wait for the shoulder that it belongs on.
        """
        best = dict.fromkeys(tops, _Attachment(np.inf, -1, False, np.inf))
        added = self.below(self.root)
        while best:
            for top in best:
                best[top] = min(best[top], self._best_parent(top, added))
            top = min(best, key=lambda bone: (not best[bone].holds, best[bone].cost))
            attachment, added = best.pop(top), self.below(top)
            if not (attachment.holds or keep_all):
                return added + [bone for other in best for bone in self.below(other)]
            self._set_parent(top, attachment.parent)
        return []

    def _is_handle(self, bone: int) -> bool:
        """Whether a detached bone is no part of the body, although the bones under it may be.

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
        return skinned is not None and not self._best_parent(bone, self.below(self.root)).holds

    def _revise_inferred_parents(self) -> None:
        """Where a bone slides on a parent that was only inferred, move it to a much firmer one."""
        body = self.below(self.root)
        inferred = [bone for bone in body[1:] if self.parents[bone] != self.bones.parents[bone]]
        if not inferred:
            return
        slides = self._slides(inferred, [self.parents[bone] for bone in inferred])
        for bone, slide in zip(inferred, slides, strict=True):
            if slide <= _RIGID:
                continue
            branch = set(self.below(bone))
            for candidates in (self._lineage(bone)[:-1], [b for b in body if b not in branch]):
                best = self._best_parent(bone, candidates)
                if best.holds and best.slide < slide / 4:
                    self._set_parent(bone, best.parent)
                    break

    def _best_parent(self, bone: int, candidates: list[int]) -> _Attachment:
        """The candidate on which a bone slides least, and to which it lies nearest."""
        slides = self._slides([bone], candidates)
        gaps = self.bones.gaps(bone, candidates) / self.size
        from_tail = length(self.bones.tails[candidates] - self.bones.heads[bone]) / self.size
        costs = 20 * slides + gaps + from_tail / 10
        n = int(costs.argmin())
        holds = slides[n] < _FIRM and gaps[n] < _NEAR
        return _Attachment(float(costs[n]), candidates[n], holds, slides[n])

    def _deviation(self, bone: int, parent: int | None = None) -> float:
        """How far a bone gets from its rest offset on its parent, as a share of the body's size."""
        parent = self.parents[bone] if parent is None else parent
        rest = self.bones.heads[bone] - self.bones.heads[parent]
        column, parent_column = self.column[bone], self.column[parent]
        in_world = self.positions[:, column] - self.positions[:, parent_column]
        offsets = quat.rotate(quat.inv(self.rotations[:, parent_column]), in_world)
        return float(length(offsets - rest).max()) / self.size

    def _slides(self, bones: list[int], parents: list[int]) -> Floats:
        """How far bones stray from their mean offsets on parents (P,), as shares of body size.

        There is one bone, or one for each parent.
        """
        positions, axes = self._sparse_poses
        columns = np.array([self.column[parent] for parent in parents])
        in_world = positions[[self.column[bone] for bone in bones]] - positions[columns]
        offsets = np.einsum("prct,prt->pct", axes[columns], in_world)
        offsets -= offsets.mean(axis=2, keepdims=True)
        return np.sqrt(np.einsum("pct,pct->pt", offsets, offsets).max(axis=1)) / self.size

    @cached_property
    def _sparse_poses(self) -> tuple[Floats, Floats]:
        """The bones' positions (M, 3, t) and rotation matrices (M, 3, 3, t) on a few frames."""
        step = max(len(self.positions) // _SLIDE_FRAMES, 1)
        positions, axes = self.positions[::step], quat.to_matrix(self.rotations[::step])
        return np.moveaxis(positions, 0, -1).copy(), np.moveaxis(axes, 0, -1).copy()
