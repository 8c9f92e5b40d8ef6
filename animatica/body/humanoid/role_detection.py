"""Detects a skeleton's humanoid roles from its structure and poses. Names only tip the balance.

Each pair of branches is scored as two legs and as two arms, and the cheapest combination wins.
Knees and toes then tell left from right, and the trunk, head and fingers follow from the limbs.
A body that has no four limbs of three joints is left to `short_limbs`.
"""

from contextlib import suppress
from itertools import islice, product

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, quat
from ...motion.arrays import Floats, Y, Z, across, cross, dot, length, unit
from ..robots.recognition import find_robot
from ..robots.structure import NoLimbs, robot_roles
from . import short_limbs
from .fingers import find_fingers
from .leg_count import MANY_LEGS, count_like, count_sprawled, grounded_branches, skirt_joints
from .limbs import BranchPair, Limb, Limbs, Posture, as_limbs, branch_pairs, main_chain
from .roles import ALL_ROLES, ARM, LEG, SIDES, Roles, name_hints, role_conflict

_MAX_LIMB_COST = 9.0
_MAX_PAIRS = 300  # of branches that are scored
_USUAL_ARM_TO_LEG = 0.65
_MIN_FOOT_LENGTH = 0.04  # of the leg: a joint any nearer to the ankle is not the toes


class NotHumanoid(AnimaticaError):
    """A body is no humanoid. The message completes "It is no humanoid: ..."."""


def find_roles(skeleton: Skeleton, poses: Clip | None) -> Roles:
    """Each role's joint, or `NotHumanoid`. `poses` are a few frames of motion, if there is any.

    A limb of one or two bones lacks some of its roles.
    """
    if rig := find_robot(skeleton):  # its hinges' axes say more than its bones do
        try:
            return {role: rig.joints[joint] for role, joint in robot_roles(rig.robot).items()}
        except NoLimbs as reason:
            raise NotHumanoid(str(reason)) from None
    swings = None if poses is None else _joint_swings(poses)
    grounded = grounded_branches(skeleton)
    best = _best_legs_and_arms(skeleton, swings, skirt_joints(skeleton, grounded))
    if best is None:
        _check_leg_count(count_sprawled(skeleton, grounded))
        return _short_limbed_roles(skeleton)
    (leg_pair, legs), (arm_pair, arms) = best
    positions = _biped_poses(skeleton, poses, legs, arms, grounded)
    if _has_collar_but_no_hand(skeleton, arms):
        with suppress(NotHumanoid):
            return _short_limbed_roles(skeleton)
    legs, arms, forward = _left_first(skeleton, positions, legs, arms)

    up = unit(skeleton.rest_positions[arm_pair.fork] - skeleton.rest_positions[0])
    roles = _trunk_roles(skeleton, leg_pair, arm_pair)
    roles |= _neck_and_head_roles(skeleton, arm_pair, up)
    for side, leg, arm in zip(SIDES, legs, arms, strict=True):
        limb_roles = [side + part for part in (*LEG, *ARM)]
        roles.update(zip(limb_roles, leg.joints + arm.joints, strict=True))
        if arm.chain[0] != arm.joints[0]:
            roles[f"{side}Shoulder"] = _collar_joint(skeleton, arm)
        if toes := _toe_joint(skeleton, leg):
            roles[f"{side}Toes"] = toes
        roles |= find_fingers(skeleton, arm.joints[2], side, positions[0], forward)
    return _checked(roles, skeleton)


def _short_limbed_roles(skeleton: Skeleton) -> Roles:
    """The roles of an upright body whose limbs may have one or two bones, or `NotHumanoid`."""
    pairs, rest = short_limbs.mirrored_pairs(skeleton), skeleton.rest_positions
    found = short_limbs.legs_and_arms(skeleton, pairs)
    if pairs:
        lowest = found[0] if found else min(pairs, key=lambda pair: pair.middle[1])
        _check_leg_count(short_limbs.count_legs(skeleton, lowest, pairs), most=2)
    if found is None:
        raise NotHumanoid("it has no pair of legs and pair of arms")
    legs, arms = found
    roles = _trunk_roles(skeleton, legs.branches, arms.branches)
    roles |= _neck_and_head_roles(skeleton, arms.branches, Y)
    leg_parts = short_limbs.leg_parts(skeleton, legs)
    arm_parts = short_limbs.arm_parts(skeleton, arms, arms.middle[1] - legs.middle[1])
    for side, leg, arm in zip(SIDES, leg_parts, arm_parts, strict=True):
        roles |= {side + part: joint for part, joint in (leg | arm).items()}
        if "Hand" in arm:
            roles |= find_fingers(skeleton, arm["Hand"], side, rest, cross(unit(legs.across), Y))
    return _checked(roles, skeleton)


def _has_collar_but_no_hand(skeleton: Skeleton, arms: Limbs) -> bool:
    """Whether arms of three joints are really a collar bone, an upper arm and a forearm."""
    if len(arms[0].chain) > 3:
        return False
    left, right = skeleton.rest_positions[[arm.chain[1] for arm in arms]]
    middle, out = (left + right) / 2, unit(left - right)
    return short_limbs.starts_with_collar(skeleton, arms[0].chain, middle, out)


def _check_leg_count(number: int, most: int = MANY_LEGS - 1) -> None:
    """Raise `NotHumanoid` for a body with more than `most` legs."""
    if number > most:
        raise NotHumanoid(f"it stands on {'four' if number < MANY_LEGS else 'six or more'} legs")


def _checked(roles: Roles, skeleton: Skeleton) -> Roles:
    """The roles in their usual order. Raises `NotHumanoid` if they contradict each other."""
    if conflict := role_conflict(roles, skeleton):
        raise NotHumanoid(conflict)
    return {role: roles[role] for role in ALL_ROLES if role in roles}


def _joint_swings(poses: Clip) -> Floats | None:
    """The most that each joint swings its bone (J,), as a unit chord. None if hardly any does."""
    skeleton = poses.skeleton
    longest_children = [
        max(children, key=skeleton.branch_lengths.__getitem__, default=joint)
        for joint, children in enumerate(skeleton.children)
    ]
    bones = unit(skeleton.offsets[longest_children])
    swings = length(quat.rotate(poses.rotations, bones) - bones).max(axis=0)
    return swings if swings[1:].max(initial=0) > 0.1 else None


def _best_legs_and_arms(
    skeleton: Skeleton, swings: Floats | None, skirt: set[int]
) -> tuple[tuple[BranchPair, Limbs], ...] | None:
    """The likeliest two legs, then two arms, each with their branches, if all have three joints."""
    pairs = list(islice(branch_pairs(skeleton, skirt), _MAX_PAIRS))
    candidates = (_limb_candidates(skeleton, pairs, kind, swings) for kind in ("leg", "arm"))
    heights = skeleton.rest_positions[:, 1]
    size = float(np.ptp(heights)) + 0.5 * skeleton.reach[0]
    options = []
    for (leg_cost, leg_pair, legs), (arm_cost, arm_pair, arms) in product(*candidates):
        to_arms, to_legs = (skeleton.lineage(pair.fork) for pair in (arm_pair, leg_pair))
        tops = {chain[0] for pair in (leg_pair, arm_pair) for chain in pair.chains}
        if len(tops) < 4 or tops & {*to_arms, *to_legs} or arm_pair.fork in to_legs[:-1]:
            continue
        ankle_height = heights[[leg.joints[2] for leg in legs]].mean() - heights.min()
        disproportion = np.log(arms[0].length / legs[0].length / _USUAL_ARM_TO_LEG) / 0.3
        cost = leg_cost + arm_cost + 6 * ankle_height / size + disproportion**2
        options.append((cost, (leg_pair, legs), (arm_pair, arms)))
    return min(options, key=lambda option: option[0])[1:] if options else None


def _limb_candidates(
    skeleton: Skeleton, pairs: list[BranchPair], kind: str, swings: Floats | None
) -> list[tuple[float, BranchPair, Limbs]]:
    """The eight pairs most like two limbs of a `kind`, "arm" or "leg", as (cost, pair, limbs)."""
    candidates = []
    for pair in pairs:
        limbs = as_limbs(skeleton, pair, kind, swings)
        if limbs is None or max(limb.cost for limb in limbs) > _MAX_LIMB_COST:
            continue
        hints = [name_hints(skeleton.names[joint]) for limb in limbs for joint in limb.joints]
        name_bonus = sum(kind in hint for hint in hints) - sum("extra" in hint for hint in hints)
        # The two of a pair are each other's mirror image, joint for joint.
        counts = [len(skeleton.below(chain[0])) for chain in pair.chains]
        asymmetry = 20 * abs(np.log(limbs[0].length / limbs[1].length))
        asymmetry += 2 * np.ptp(counts) / max(counts)
        smallness = -5 * np.log(min(limbs[0].length / skeleton.reach[0], 0.4))
        cost = (limbs[0].cost + limbs[1].cost) / 2 + asymmetry + smallness - name_bonus
        candidates.append((cost, pair, limbs))
    return sorted(candidates, key=lambda candidate: candidate[0])[:8]


def _biped_poses(
    skeleton: Skeleton, poses: Clip | None, legs: Limbs, arms: Limbs, grounded: list[list[int]]
) -> Floats:
    """World positions (N, J, 3) of the rest pose, if that is straight, and of the motion's poses.

    Raises `NotHumanoid` if they show a body on four legs or more. `grounded` are the skeleton's
    `grounded_branches`.
    """
    rest = skeleton.rest_positions[None]
    moving = rest if poses is None else poses.positions()
    at_rest, in_motion = (Posture.of(positions, legs, arms) for positions in (rest, moving))
    if grounded:
        # What else reaches the floor around a person's two legs is cloth, unless it is like them.
        is_person = at_rest.on_two or in_motion.on_two
        _check_leg_count(count_like(skeleton, legs[0], grounded) if is_person else len(grounded))
    # The stored pose may be a person's crouch or an animal's leap, so the motion counts too.
    if (at_rest.on_fours or in_motion.on_fours) and not (at_rest.upright or in_motion.upright):
        raise NotHumanoid("it stands on four legs")
    return np.concatenate([rest, moving]) if at_rest.straight and poses is not None else moving


def _left_first(
    skeleton: Skeleton, positions: Floats, legs: Limbs, arms: Limbs
) -> tuple[Limbs, Limbs, Floats]:
    """The legs and the arms, each with the left one first, and the first pose's forward (3,).

    It goes by toes and knees pointing forward in the poses (N, J, 3).
    """
    hips, knees, ankles = (positions[:, [leg.joints[n] for leg in legs]] for n in range(3))
    tips = positions[:, [leg.chain[-1] for leg in legs]]
    left = unit(hips[:, 0] - hips[:, 1])
    collars = positions[:, arms[0].chain[0]] - positions[:, arms[1].chain[0]]
    shoulders = positions[:, arms[0].joints[0]] - positions[:, arms[1].joints[0]]
    legs_named = _named_left_first(skeleton, legs)
    same_order = dot(unit(shoulders) + unit(collars), left).mean()
    if same_order + 0.5 * legs_named * _named_left_first(skeleton, arms) < 0:
        arms = arms[1], arms[0]

    thighs, shins = unit(knees - hips), unit(ankles - knees)
    by_knees = dot(cross(thighs, shins), left[:, None]).mean()
    by_toes = dot(cross(unit(tips - ankles), shins), left[:, None]).mean()
    by_names = legs_named + _named_left_first(skeleton, arms)
    by_convention = dot(cross(left[0], Y), Z)
    evidence = np.clip(6 * by_knees, -2, 2) + 2.5 * by_toes + 0.5 * by_names + 0.2 * by_convention
    forward = unit(across(cross(thighs[0].mean(axis=0), left[0]), left[0]))
    return (legs, arms, forward) if evidence >= 0 else (legs[::-1], arms[::-1], -forward)


def _named_left_first(skeleton: Skeleton, limbs: Limbs) -> float:
    """From 1, if all names call the first limb left and the second right, to -1 for the reverse."""

    def leftness(limb: Limb) -> float:
        hints = [name_hints(skeleton.names[joint]) for joint in limb.joints]
        return sum(("left" in hint) - ("right" in hint) for hint in hints) / len(hints)

    return (leftness(limbs[0]) - leftness(limbs[1])) / 2


def _trunk_roles(skeleton: Skeleton, legs: BranchPair, arms: BranchPair) -> Roles:
    """The hips, and up to three spine roles among the joints from there to the arms' fork."""
    to_arms = skeleton.lineage(arms.fork)
    hips = to_arms.index(skeleton.fork(legs.fork, arms.fork))
    hints = [name_hints(skeleton.names[joint]) for joint in to_arms]
    if hips and "spine" in hints[hips] and "pelvis" in hints[hips - 1]:
        hips -= 1  # 3ds Max hangs the thighs from the spine
    spine = to_arms[hips + 1 : -1] if "neck" in hints[-1] else to_arms[hips + 1 :]
    if len(spine) > 3:
        spine = [spine[0], spine[len(spine) // 2], spine[-1]]
    return dict(
        zip(("hips", "spine", "chest", "upperChest"), [to_arms[hips], *spine], strict=False)
    )


def _neck_and_head_roles(skeleton: Skeleton, arms: BranchPair, up: Floats) -> Roles:
    """The head and the neck, if found, on the branch that leads `up` (3,) from the arms."""
    names, offsets = skeleton.names, skeleton.offsets
    arm_tops = [chain[0] for chain in arms.chains]
    sideways = unit(offsets[arm_tops[0]] - offsets[arm_tops[1]])

    def neck_score(top: int) -> float:
        """How much the branch from `top` is named and points like a neck. Under 0 it is none."""
        hints = set().union(*(name_hints(names[joint]) for joint in main_chain(skeleton, top)[:4]))
        direction = unit(offsets[top] if length(offsets[top]) else offsets[skeleton.below(top)[-1]])
        by_name = (2 if hints & {"neck", "head"} else 0) - (1 if "extra" in hints else 0)
        return float(by_name + dot(direction, up) - 2 * abs(dot(direction, sideways)))

    # The neck may leave the spine below the arms' fork, where a yoke carries both shoulders.
    forks = [arms.fork, *skeleton.lineage(arms.fork)[1:-1][-1:]]
    taken = {*arm_tops, arms.fork}
    tops = [top for fork in forks for top in skeleton.children[fork] if top not in taken]
    if not tops or neck_score(top := max(tops, key=neck_score)) < 0:
        return {}
    chain = main_chain(skeleton, top)[:6]
    hints = [name_hints(names[joint]) for joint in chain]
    named = [n for n, hint in enumerate(hints) if "head" in hint and "tip" not in hint]
    branching = [n for n, joint in enumerate(chain) if len(skeleton.children[joint]) > 1]
    head = (named or branching or [len(chain) - 1])[0]
    while not named and head > 0 and _ends_in_head_tip(skeleton, chain[: head + 1]):
        head -= 1
    roles = {"head": chain[head]}
    if head > 0:
        roles["neck"] = chain[0]
    elif "neck" in name_hints(names[arms.fork]):
        roles["neck"] = arms.fork
    return roles


def _ends_in_head_tip(skeleton: Skeleton, chain: list[int]) -> bool:
    """Whether the last joint of a neck's chain only marks where the head ends."""
    last, before = length(skeleton.offsets[chain[-1]]), length(skeleton.offsets[chain[-2]])
    if "tip" in name_hints(skeleton.names[chain[-1]]) or last < 1e-3 * skeleton.reach[0]:
        return True
    unbranched = len(chain) > 2 and len(skeleton.children[chain[-1]]) < 2
    return unbranched and not 0.62 * before < last < 1.5 * before  # a neck is divided evenly


def _collar_joint(skeleton: Skeleton, arm: Limb) -> int:
    """Of the joints before the upper arm, the one that swings the longest outward bone."""
    before = arm.chain[: arm.chain.index(arm.joints[0]) + 1]
    outward = unit(skeleton.rest_positions[before[-1]] - skeleton.rest_positions[before[0]])
    return before[int(np.argmax(skeleton.offsets[before[1:]] @ outward))]


def _toe_joint(skeleton: Skeleton, leg: Limb) -> int | None:
    """The first joint below the ankle that lies some way from it, if there is one."""
    ankle, rest = leg.joints[2], skeleton.rest_positions
    beyond = leg.chain[leg.chain.index(ankle) + 1 :]
    least = _MIN_FOOT_LENGTH * leg.length
    return next((joint for joint in beyond if length(rest[joint] - rest[ankle]) > least), None)
