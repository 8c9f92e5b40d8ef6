"""A skeleton's roles, from its structure and poses. Names only tip the balance."""

from itertools import islice, product

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, Skeleton, quat
from ...motion.arrays import Floats, across, cross, dot, length, unit
from ...motion.axes import Y, Z
from ..standard import G1, order_in
from ..standard.g1 import ROLES as G1_ROLES
from . import hints
from .fingers import find_fingers
from .limbs import Limb, Pair, as_limbs, main_chain, mirrored_pairs
from .posture import Posture
from .roles import ALL, ARM, LEG, SIDES, Roles, disorder

Limbs = tuple[Limb, Limb]
_TOO_ODD = 9.0  # for a limb


class NotHumanoid(AnimaticaError):
    """The message completes "It is no humanoid: ..."."""


def find_roles(skeleton: Skeleton, poses: Clip | None) -> Roles:
    """`poses` are a few frames of motion on the skeleton, if there is any."""
    if order := order_in(skeleton, G1):  # with three hinges in a row, a hip could be any of them
        return {role: order[G1.index(name)] for role, name in G1_ROLES.items()}
    bends = None if poses is None else _bends(poses)
    (leg_pair, legs), (arm_pair, arms) = _four_limbs(skeleton, bends)
    places = _telling_poses(skeleton, poses, legs, arms)
    legs, arms, forward = _left_first(skeleton, places, legs, arms)

    roles = _trunk(skeleton, leg_pair, arm_pair) | _neck_and_head(skeleton, arm_pair)
    for side, leg, arm in zip(SIDES, legs, arms, strict=True):
        roles.update(
            zip((side + part for part in (*LEG, *ARM)), leg.joints + arm.joints, strict=True)
        )
        if arm.chain[0] != arm.joints[0]:
            roles[f"{side}Shoulder"] = _collar(skeleton, arm)
        if toes := _toes(skeleton, leg):
            roles[f"{side}Toes"] = toes
        roles |= find_fingers(skeleton, arm.joints[2], side, places[0], forward)
    if fault := disorder(roles, skeleton):
        raise NotHumanoid(fault)
    return {role: roles[role] for role in ALL if role in roles}


def _bends(poses: Clip) -> Floats | None:
    """How far each joint swings the bone below it (J,). Twist does not count."""
    skeleton = poses.skeleton
    onward = skeleton.branch_lengths
    below = [max(c, key=onward.__getitem__, default=j) for j, c in enumerate(skeleton.children)]
    bones = unit(skeleton.offsets[below])
    bends = length(quat.rotate(poses.rotations, bones) - bones).max(axis=0)
    return bends if bends[1:].max(initial=0) > 0.1 else None


def _four_limbs(skeleton: Skeleton, bends: Floats | None) -> tuple[tuple[Pair, Limbs], ...]:
    pairs = list(islice(mirrored_pairs(skeleton), 300))
    legs, arms = (_candidates(skeleton, pairs, kind, bends) for kind in ("leg", "arm"))
    lowest = skeleton.rest_positions[:, 1]
    height = float(np.ptp(lowest)) + 0.5 * skeleton.reach[0]
    options = []
    for (leg_cost, leg_pair, two_legs), (arm_cost, arm_pair, two_arms) in product(legs, arms):
        to_arms, to_legs = (skeleton.lineage(pair.fork) for pair in (arm_pair, leg_pair))
        tops = {chain[0] for pair in (leg_pair, arm_pair) for chain in pair.chains}
        if len(tops) < 4 or tops & {*to_arms, *to_legs} or arm_pair.fork in to_legs[:-1]:
            continue
        feet = lowest[[leg.joints[2] for leg in two_legs]].mean() - lowest.min()
        proportion = np.log(two_arms[0].length / two_legs[0].length / 0.65) / 0.3
        cost = leg_cost + arm_cost + 6 * feet / height + proportion**2
        options.append((cost, (leg_pair, two_legs), (arm_pair, two_arms)))
    if not options:
        raise NotHumanoid("it has no pair of legs and pair of arms with three joints each")
    return min(options, key=lambda option: option[0])[1:]


def _candidates(
    skeleton: Skeleton, pairs: list[Pair], kind: str, bends: Floats | None
) -> list[tuple[float, Pair, Limbs]]:
    found = []
    for pair in pairs:
        limbs = as_limbs(skeleton, pair, kind, bends)
        if limbs is None or max(limb.oddness for limb in limbs) > _TOO_ODD:
            continue
        said = [hints.hints(skeleton.names[joint]) for limb in limbs for joint in limb.joints]
        named = sum((kind in kinds) - ("extra" in kinds) for kinds in said)
        # The two of a pair are each other's mirror image, joint for joint.
        sizes = [len(skeleton.below(chain[0])) for chain in pair.chains]
        unlike = 20 * abs(np.log(limbs[0].length / limbs[1].length)) + 2 * np.ptp(sizes) / max(
            sizes
        )
        small = -5 * np.log(min(limbs[0].length / skeleton.reach[0], 0.4))
        found.append(
            ((limbs[0].oddness + limbs[1].oddness) / 2 + unlike + small - named, pair, limbs)
        )
    return sorted(found, key=lambda candidate: candidate[0])[:8]


def _columns(limbs: Limbs) -> list[list[int]]:
    return [list(joints) for joints in zip(*(limb.joints for limb in limbs), strict=True)]


def _telling_poses(skeleton: Skeleton, poses: Clip | None, legs: Limbs, arms: Limbs) -> Floats:
    """Poses (N, J, 3) that show the body as it is: the rest pose if it stands, and the motion's."""
    rest = skeleton.rest_positions[None]
    moving = rest if poses is None else poses.positions()
    at_rest, in_motion = (Posture.of(places, legs, arms) for places in (rest, moving))
    # The stored pose may be a person's crouch or an animal's leap, so the motion has a say too.
    if (at_rest.on_fours or in_motion.on_fours) and not (at_rest.upright or in_motion.upright):
        raise NotHumanoid("it stands on four legs")
    return np.concatenate([rest, moving]) if at_rest.straight and poses is not None else moving


def _left_first(
    skeleton: Skeleton, places: Floats, legs: Limbs, arms: Limbs
) -> tuple[Limbs, Limbs, Floats]:
    """Toes and knees point forward. Also returns that direction, in the first pose."""

    def named(limbs: Limbs) -> float:
        first, second = ([skeleton.names[joint] for joint in limb.joints] for limb in limbs)
        return (hints.side(first) - hints.side(second)) / 2

    hips, knees, ankles = (places[:, pair] for pair in _columns(legs))
    tips = places[:, [leg.chain[-1] for leg in legs]]
    left = unit(hips[:, 0] - hips[:, 1])
    collars = places[:, arms[0].chain[0]] - places[:, arms[1].chain[0]]
    shoulders = places[:, arms[0].joints[0]] - places[:, arms[1].joints[0]]
    if dot(unit(shoulders) + unit(collars), left).mean() + 0.5 * named(legs) * named(arms) < 0:
        arms = arms[1], arms[0]

    thighs, shins = unit(knees - hips), unit(ankles - knees)
    knees_say = dot(cross(thighs, shins), left[:, None]).mean()
    toes_say = dot(cross(unit(tips - ankles), shins), left[:, None]).mean()
    usual = dot(cross(left[0], Y), Z) * 0.2
    evidence = np.clip(6 * knees_say, -2, 2) + 2.5 * toes_say + 0.5 * (named(legs) + named(arms))
    sign = 1.0 if evidence + usual >= 0 else -1.0
    forward = unit(across(cross(thighs[0].mean(axis=0), left[0]), left[0])) * sign
    return (legs, arms, forward) if sign > 0 else (legs[::-1], arms[::-1], forward)


def _trunk(skeleton: Skeleton, legs: Pair, arms: Pair) -> Roles:
    to_arms = skeleton.lineage(arms.fork)
    start = to_arms.index(skeleton.fork(legs.fork, arms.fork))
    said = [hints.hints(skeleton.names[joint]) for joint in to_arms]
    if start and "spine" in said[start] and "pelvis" in said[start - 1]:
        start -= 1  # 3ds Max hangs the thighs from the spine
    spine = to_arms[start + 1 : len(to_arms) - ("neck" in said[-1])]
    picks = spine if len(spine) <= 3 else [spine[0], spine[len(spine) // 2], spine[-1]]
    return {"hips": to_arms[start]} | dict(
        zip(("spine", "chest", "upperChest"), picks, strict=False)
    )


def _neck_and_head(skeleton: Skeleton, arms: Pair) -> Roles:
    names, offsets = skeleton.names, skeleton.offsets
    tops = [chain[0] for chain in arms.chains]
    sideways = unit(offsets[tops[0]] - offsets[tops[1]])
    before = skeleton.rest_positions[arms.fork] - skeleton.rest_positions[0]

    def likeness(top: int) -> float:
        said = set().union(*(hints.hints(names[joint]) for joint in main_chain(skeleton, top)[:4]))
        direction = unit(offsets[top] if length(offsets[top]) else offsets[skeleton.below(top)[-1]])
        return float(
            2 * bool(said & {"neck", "head"})
            - ("extra" in said)
            + dot(direction, unit(before))
            - 2 * abs(dot(direction, sideways))
        )

    # The neck may leave the spine below the arms' fork, where a yoke carries both shoulders.
    holders = [arms.fork, *skeleton.lineage(arms.fork)[1:-1][-1:]]
    taken = {*tops, arms.fork}
    others = [top for holder in holders for top in skeleton.children[holder] if top not in taken]
    if not others or likeness(top := max(others, key=likeness)) < 0:
        return {}
    chain = main_chain(skeleton, top)[:6]
    said = [hints.hints(names[joint]) for joint in chain]
    named = [n for n, kinds in enumerate(said) if "head" in kinds and "tip" not in kinds]
    forks = [n for n, joint in enumerate(chain) if len(skeleton.children[joint]) > 1]
    last = (named or forks or [len(chain) - 1])[0]
    while not named and last > 0 and _is_tip(skeleton, chain[: last + 1]):
        last -= 1
    neck = chain[0] if last else arms.fork if "neck" in hints.hints(names[arms.fork]) else None
    return {"head": chain[last]} | ({} if neck is None else {"neck": neck})


def _is_tip(skeleton: Skeleton, chain: list[int]) -> bool:
    """Whether the chain's last joint only marks where the head ends."""
    own, before = length(skeleton.offsets[chain[-1]]), length(skeleton.offsets[chain[-2]])
    if "tip" in hints.hints(skeleton.names[chain[-1]]) or own < 1e-3 * skeleton.reach[0]:
        return True
    plain = len(chain) > 2 and len(skeleton.children[chain[-1]]) < 2
    return plain and not 0.62 * before < own < 1.5 * before  # a neck is divided evenly


def _collar(skeleton: Skeleton, arm: Limb) -> int:
    """Of the joints before the upper arm, the one that swings the longest outward bone."""
    before = arm.chain[: arm.chain.index(arm.joints[0]) + 1]
    outward = unit(skeleton.rest_positions[before[-1]] - skeleton.rest_positions[before[0]])
    return before[int(np.argmax(skeleton.offsets[before[1:]] @ outward))]


def _toes(skeleton: Skeleton, leg: Limb) -> int | None:
    beyond = leg.chain[leg.chain.index(leg.joints[2]) + 1 :]
    away = length(skeleton.rest_positions[beyond] - skeleton.rest_positions[leg.joints[2]])
    return next((j for j, far in zip(beyond, away, strict=True) if far > 0.04 * leg.length), None)
