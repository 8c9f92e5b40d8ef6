"""Finds arms and legs that have fewer than three joints, as block figures and toys do.

Such limbs have no proportions to go by, so they are found from where they start: on a body that
rests upright, as one mirrored pair of branches above another. Names only tip the balance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import GROUND, TINY, Floats, Y, Z, cross, dot, length, unit
from .limbs import BranchPair, fans_out, limb_readings, main_chain
from .roles import ARM, LEG, name_hints

_MAX_BRANCHES, _MAX_PAIRS = 16, 40  # that are looked at: of one joint, and in all
_MIRRORED = 0.1  # of the distance between two joints: how far they may be from mirror images
_PARALLEL = 0.95  # the cosine between the line of the hips and that of the shoulders
_UPRIGHT, _LEVEL = 0.8, 0.55  # the sine of a slope: over 53°, and under 33°
_NARROWEST_SHOULDERS = 0.6  # of the hips' width: a narrower pair is eyes or antennae
# A collar bone starts nearer to the midline than this share of its end's distance, and is shorter
# than this share of the next bone. A person's has 0.2 and 0.5, and an upper arm 0.4 and 1.15.
_COLLAR_START, _COLLAR_LENGTH = 0.3, 0.7
_SHORTEST_OTHER_LEG = 0.55  # of the longest: an insect's front legs are about 0.6 of its hind ones
_ANKLE_HEIGHT = 0.25  # of the hip's height: a person's ankle has 0.09, and the knee 0.54
_WHOLE_ARM = 0.85  # of the trunk's height: a person's upper arm has 0.58, and the whole arm 1.08


@dataclass(frozen=True, eq=False)
class MirroredPair:
    """Two branches that mirror each other, with their `middle` (3,) where they part.

    `across` (3,) is from the second one's start to the first one's.
    """

    branches: BranchPair
    middle: Floats
    across: Floats


def mirrored_pairs(skeleton: Skeleton) -> list[MirroredPair]:
    """The pairs of branches that leave one joint at the same height, to either side of it."""
    pairs = []
    for fork, children in enumerate(skeleton.children):
        longest = sorted(children, key=lambda child: -skeleton.branch_lengths[child])
        chains = [main_chain(skeleton, top) for top in longest[:_MAX_BRANCHES] if len(children) > 1]
        for two in combinations(chains, 2):
            if pair := _as_mirrored(skeleton, BranchPair(fork, two)):
                pairs.append(pair)
    return pairs[:_MAX_PAIRS]


def _as_mirrored(skeleton: Skeleton, branches: BranchPair) -> MirroredPair | None:
    """The pair, if the first joints of its chains that lie apart are mirror images."""
    rest = skeleton.rest_positions
    for a, b in zip(*branches.chains, strict=False):
        across = rest[a] - rest[b]
        if (width := np.linalg.norm(across)) > 0.01 * skeleton.reach[0]:
            middle = (rest[a] + rest[b]) / 2
            off_centre = abs((middle - rest[branches.fork]) @ across) / width
            is_mirrored = max(abs(across[1]), off_centre) < _MIRRORED * width
            return MirroredPair(branches, middle, across) if is_mirrored else None
    return None


def legs_and_arms(
    skeleton: Skeleton, pairs: list[MirroredPair]
) -> tuple[MirroredPair, MirroredPair] | None:
    """The likeliest pair of legs and pair of arms above it, each with the left one first."""
    rest = skeleton.rest_positions
    size = float(length(np.ptp(rest, axis=0))) + TINY

    def cost(option: tuple[MirroredPair, MirroredPair]) -> float:
        """Legs reach low and stand under the shoulders. Arms reach wide."""
        legs, arms = option
        lowest = rest[legs.branches.chains[0], 1].min()
        span = length(np.subtract(*(rest[chain[-1]] for chain in arms.branches.chains)))
        lean = length((arms.middle - legs.middle) * GROUND)
        by_name = _name_score(skeleton, legs, "leg") + _name_score(skeleton, arms, "arm")
        return float((2 * lowest + 2 * lean - span) / size - by_name)

    options = [two for two in permutations(pairs, 2) if _make_a_body(skeleton, *two)]
    return _left_first(skeleton, *min(options, key=cost)) if options else None


def count_legs(skeleton: Skeleton, legs: MirroredPair, pairs: list[MirroredPair]) -> int:
    """How many legs stand in a row with this pair: level with it, and built like it."""
    own, number = legs.branches.chains[0], 2
    for other in pairs:
        chain, apart = other.branches.chains[0], other.middle - legs.middle
        lengths = skeleton.reach[[chain[0], own[0]]]
        if (
            length(apart) > _MIRRORED * length(legs.across)
            and abs(unit(apart)[1]) < _LEVEL
            and _are_parallel(legs, other)
            and len(chain) == len(own)
            and min(lengths) >= _SHORTEST_OTHER_LEG * max(lengths)
            and _name_score(skeleton, other, "leg") >= 0
        ):
            number += 2
    return number


def _are_parallel(a: MirroredPair, b: MirroredPair) -> bool:
    return bool(abs(dot(unit(a.across), unit(b.across))) > _PARALLEL)


def _name_score(skeleton: Skeleton, pair: MirroredPair, kind: str) -> int:
    """1 if a pair is named as this `kind`, "arm" or "leg", -1 if as a wing or the like, or 0."""
    hints = set().union(*(name_hints(skeleton.names[j]) for j in pair.branches.chains[0][:3]))
    return -1 if "extra" in hints else int(kind in hints)


def _make_a_body(skeleton: Skeleton, legs: MirroredPair, arms: MirroredPair) -> bool:
    """Whether two pairs lie as the legs and the arms of an upright body do."""
    rest, leg, arm = skeleton.rest_positions, legs.branches.chains[0], arms.branches.chains[0]
    tops = {chain[0] for pair in (legs, arms) for chain in pair.branches.chains}
    forks = {*skeleton.lineage(legs.branches.fork), *skeleton.lineage(arms.branches.fork)}
    if len(tops) < 4 or tops & forks or not _are_parallel(legs, arms):
        return False
    half_span = np.abs((rest[arm] - arms.middle) @ unit(arms.across)).max()
    hangs = len(leg) == 1 or unit(rest[leg[0]] - rest[leg[-1]])[1] > _LEVEL
    is_wide = 2 * half_span > _NARROWEST_SHOULDERS * length(legs.across)
    return bool(hangs and is_wide and unit(arms.middle - legs.middle)[1] > _UPRIGHT)


def _left_first(
    skeleton: Skeleton, legs: MirroredPair, arms: MirroredPair
) -> tuple[MirroredPair, MirroredPair]:
    """Both pairs with the left limb first: by where any toes point, by names, or facing +Z."""
    if dot(legs.across, arms.across) < 0:
        arms = _swapped(arms)
    forward = cross(unit(legs.across), Y)
    last_bones = [unit(skeleton.offsets[chain[-1]]) for chain in legs.branches.chains if chain[1:]]
    evidence = 4 * sum(dot(bone, forward) for bone in last_bones if bone[1] > -_UPRIGHT)
    evidence += 0.2 * dot(forward, Z)
    for pair in (legs, arms):
        for sign, chain in zip((1, -1), pair.branches.chains, strict=True):
            hints = name_hints(skeleton.names[chain[0]])
            evidence += 0.5 * sign * (("left" in hints) - ("right" in hints))
    return (legs, arms) if evidence >= 0 else (_swapped(legs), _swapped(arms))


def _swapped(pair: MirroredPair) -> MirroredPair:
    first, second = pair.branches.chains
    return MirroredPair(BranchPair(pair.branches.fork, (second, first)), pair.middle, -pair.across)


def starts_with_collar(skeleton: Skeleton, chain: list[int], middle: Floats, out: Floats) -> bool:
    """Whether an arm starts with a collar bone. `out` (3,) leads from the body's `middle`."""
    if len(chain) < 2 or "upper" in name_hints(skeleton.names[chain[0]]):
        return False
    hints = name_hints(skeleton.names[chain[1]])
    if hints & {"upper", "lower", "end", "tip"}:
        return "upper" in hints
    start, end = np.abs((skeleton.rest_positions[chain[:2]] - middle) @ out)
    bones = length(skeleton.offsets[chain[1:3]])
    is_short = len(bones) < 2 or bones[0] < _COLLAR_LENGTH * bones[1]
    return bool(start < _COLLAR_START * end and is_short)


def arm_parts(skeleton: Skeleton, arms: MirroredPair, trunk: float) -> Iterator[dict[str, int]]:
    """For each arm, its joints by part, such as "UpperArm", on a `trunk` this many metres high."""
    for chain in arms.branches.chains:
        parts = {}
        if starts_with_collar(skeleton, chain, arms.middle, unit(arms.across)):
            parts["Shoulder"], chain = chain[0], chain[1:]
        is_wrist = [fans_out(skeleton, joint) for joint in chain]
        if len(chain) == 2:
            is_wrist[1] |= bool(length(skeleton.offsets[chain[1]]) > _WHOLE_ARM * trunk)
        yield parts | _limb_parts(skeleton, chain, is_wrist, arms, ARM)


def leg_parts(skeleton: Skeleton, legs: MirroredPair) -> Iterator[dict[str, int]]:
    """For each leg, its joints by part, such as "UpperLeg"."""
    for chain in legs.branches.chains:
        drops = (-unit(skeleton.offsets[chain[1:]])[:, 1]).tolist()  # the sine of each bone's slope
        while drops and drops[0] < _UPRIGHT:  # a bone of the pelvis
            chain, drops = chain[1:], drops[1:]
        heights = skeleton.rest_positions[chain, 1]
        is_low = np.abs(heights) < _ANKLE_HEIGHT * heights[0]
        is_ankle = (is_low | (np.array([*drops, 1.0]) < _LEVEL)).tolist()
        parts = _limb_parts(skeleton, chain, is_ankle, legs, LEG)
        if "Foot" in parts and parts["Foot"] != chain[-1]:
            parts["Toes"] = chain[chain.index(parts["Foot"]) + 1]
        yield parts


def _limb_parts(
    skeleton: Skeleton,
    chain: list[int],
    is_end: list[bool],
    pair: MirroredPair,
    parts: tuple[str, ...],
) -> dict[str, int]:
    """The joints of a chain that starts at the shoulder or hip, for those `parts` that it has.

    `is_end` says which joints lie as a wrist or an ankle does.
    """
    for n, joint in enumerate(chain[1:3], start=1):
        hints = name_hints(skeleton.names[joint])
        if "lower" not in hints and (is_end[n] or hints & {"end", "tip"}):
            return dict(zip(parts[:n], chain, strict=False)) | {parts[2]: joint}
    kind, start = "arm" if parts == ARM else "leg", float(length(pair.across)) / 2
    readings = limb_readings(skeleton, chain, start, kind, None)
    return dict(zip(parts, readings[0].joints if readings else chain, strict=False))
