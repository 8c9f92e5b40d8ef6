"""Candidates for arms and legs in a joint tree, and the posture of a body with four of them.

Candidates go by lengths along the bones, so a rest pose that is no human pose does no harm.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import Floats, dot, length, unit
from .roles import name_hints

_LONGEST_CHAIN = 12  # joints that are looked at, from the fork outwards
_SAME_PLACE = 0.01  # of a bone or a limb: joints any nearer than this coincide
# A person's proportions, as shares of the limb: from the midline to its start, and beyond its end.
_USUAL_ENDS = {"arm": (0.33, 0.45), "leg": (0.13, 0.4)}
_USUAL_UPPER_TO_LOWER = 1.15

_EXTENDED = 0.6  # of a limb's length: one that reaches this far in a direction is not folded
_PAW_HEIGHT = 0.4  # of the leg: front paws are no higher than this above the hind ones
_LEVEL, _VERTICAL = 0.55, 0.9  # the sine of a trunk's slope: under 33°, and over 64°
_WIDEST_STANCE = 0.7  # of the leg, beyond the hips' width: each leg is then 20° from the vertical
_MIN_UPRIGHT_SHARE = 0.1  # of the poses
_EXTENSION_QUANTILE = 0.75  # that limbs are judged at: a gallop mostly folds them


@dataclass(frozen=True)
class Limb:
    """One reading of a chain of joints as an arm or a leg."""

    chain: list[int]  # from below the fork to the farthest end
    joints: tuple[int, int, int]  # hip or shoulder, knee or elbow, ankle or wrist
    length: float  # metres, along the bones between those
    cost: float  # about 0 for the proportions of a person, and more the less it is like one


Limbs = tuple[Limb, Limb]


@dataclass(frozen=True)
class BranchPair:
    """Two chains of joints that hang from the joint `fork`."""

    fork: int
    chains: tuple[list[int], list[int]]


def main_chain(skeleton: Skeleton, top: int) -> list[int]:
    """The joints from `top` down to the end of its longest branch."""
    chain = [top]
    while children := skeleton.children[chain[-1]]:
        chain.append(max(children, key=skeleton.branch_lengths.__getitem__))
    return chain


def branch_pairs(skeleton: Skeleton, without: set[int]) -> Iterator[BranchPair]:
    """Each pair of long branches, of roughly equal length, that leave one joint, `without` some."""
    lengths = skeleton.branch_lengths
    for fork, children in enumerate(skeleton.children):
        long = [c for c in children if lengths[c] > 0.2 * skeleton.reach[0] and c not in without]
        chains = [main_chain(skeleton, top) for top in sorted(long, key=lambda c: -lengths[c])[:16]]
        for a, b in combinations([chain for chain in chains if len(chain) >= 3], 2):
            if lengths[b[0]] > 0.4 * lengths[a[0]]:  # a prop in one hand makes that arm longer
                yield BranchPair(fork, (a, b))


def as_limbs(
    skeleton: Skeleton, pair: BranchPair, kind: str, swings: Floats | None
) -> Limbs | None:
    """The likeliest reading of a pair as two limbs of one length, if any. `kind`: "arm" or "leg".

    `swings` (J,) is how far each joint swings its bone in the motion, if there is any.
    """
    tops = [chain[0] for chain in pair.chains]
    start = float(length(skeleton.offsets[tops[0]] - skeleton.offsets[tops[1]])) / 2
    first, second = (limb_readings(skeleton, chain, start, kind, swings) for chain in pair.chains)
    options = [
        (a.cost + b.cost + 30 * abs(math.log(a.length / b.length)), a, b)
        for a in first
        for b in second
        if 0.8 < a.length / b.length < 1.25
    ]
    return min(options, key=lambda option: option[0])[1:] if options else None


def limb_readings(
    skeleton: Skeleton, chain: list[int], start: float, kind: str, swings: Floats | None
) -> list[Limb]:
    """The six likeliest choices of a limb's three joints in a chain, best first.

    `start` is the distance in metres from the body's midline to the chain's first joint.
    """
    steps = length(skeleton.offsets[chain])
    steps[0] = start
    along = np.cumsum(steps).tolist()
    hints = [name_hints(skeleton.names[joint]) for joint in chain]
    swing = [0.0] * len(chain) if swings is None else np.minimum(swings[chain], 0.6).tolist()
    turning = length(np.diff(unit(skeleton.offsets[chain]), axis=0))
    has_length = steps > _SAME_PLACE * along[-1]
    kinks = [*np.where(has_length[1:] & has_length[:-1], turning, 0.0).tolist(), 0.0]
    hands = [n for n, joint in enumerate(chain) if fans_out(skeleton, joint)]
    usual_start, usual_beyond = _USUAL_ENDS[kind]
    last = max(hands, default=0)  # fingers are no part of a limb
    if along[last] <= 0.6 * along[-1]:
        last = len(chain) - 1
    skip_costs = [0.3 + 4 * swing[n] + 3 * kinks[n] + 3 * (n in hands) for n in range(last)]
    # If two joints coincide, prefer the parent: it moves the skin of both.
    use_costs = [
        0.5 * (n > 0 and not has_length[n]) + 2 * ("helper" in hints[n]) for n in range(last + 1)
    ]
    least_swing = 0.2 * max(swing)
    limbs = []
    for i, j, k in combinations(range(min(last + 1, _LONGEST_CHAIN)), 3):
        upper, lower = along[j] - along[i], along[k] - along[j]
        if not 0 < 0.4 * lower < upper < 2.5 * lower:
            continue
        size = upper + lower
        cost = (math.log(upper / lower / _USUAL_UPPER_TO_LOWER) / 0.4) ** 2
        cost += min((math.log(along[i] / size / usual_start + 0.05) / 0.6) ** 2, 6.0)
        if k not in hands:
            beyond = max((along[-1] - along[k]) / size - usual_beyond, 0.0)
            cost += min((beyond / 0.2) ** 2, 4.0)  # capped, since it may hold a sword
        elif kind == "arm":
            cost -= 1.5
        # A twist joint lies halfway along a straight bone or at one end, and does not bend it.
        skipped = [n for n in range(i + 1, k) if n != j]
        shares = [
            (along[n] - along[i]) / upper if n < j else (along[n] - along[j]) / lower
            for n in skipped
        ]
        cost += 2.5 * sum(not _is_midway_or_at_an_end(share) for share in shares)
        cost += sum(skip_costs[n] for n in skipped)
        cost += use_costs[i] + use_costs[j] + use_costs[k]
        if swing[j] < least_swing:  # a knee or an elbow that hardly bends
            cost += 3
        cost -= sum(part in hints[n] for part, n in (("upper", i), ("lower", j), ("end", k)))
        limbs.append(Limb(chain, (chain[i], chain[j], chain[k]), size, cost))
    return sorted(limbs, key=lambda limb: limb.cost)[:6]


def _is_midway_or_at_an_end(share: float) -> bool:
    """Whether a point that far along a bone, from 0 to 1, is where a twist joint would be."""
    return abs(share - 0.5) <= 0.2 or min(share, 1 - share) <= _SAME_PLACE


def fans_out(skeleton: Skeleton, joint: int) -> bool:
    """Whether three or more chains start at a joint, as fingers do at a hand."""
    return sum(bool(skeleton.children[child]) for child in skeleton.children[joint]) >= 3


@dataclass(frozen=True)
class Posture:
    """How a body with two legs and two arms holds itself: as a person, or on all fours."""

    straight: bool  # the legs always carry on the line of the trunk, along whatever axis
    upright: bool  # now and then it stands straight, with its trunk vertical
    on_two: bool  # now and then its legs carry on the line of the trunk, and do not sprawl
    on_fours: bool  # it mostly has a level trunk over four limbs that reach the ground

    @classmethod
    def of(cls, positions: Floats, legs: Limbs, arms: Limbs) -> "Posture":
        """The posture that the joints' world positions (N, J, 3) show over N poses."""
        (hip, _, foot), (shoulder, _, hand) = (
            positions[:, [limb.joints for limb in pair]].mean(axis=1).swapaxes(0, 1)
            for pair in (legs, arms)
        )
        leg, arm = (hip - foot) / legs[0].length, (shoulder - hand) / arms[0].length
        trunk = unit(shoulder - hip)
        straight = dot(leg, trunk) > _EXTENDED
        on_fours = (
            np.quantile([leg[:, 1], arm[:, 1]], _EXTENSION_QUANTILE, axis=1).min() > _EXTENDED
            and np.median((hand - foot)[:, 1]) < _PAW_HEIGHT * legs[0].length
            and np.median(np.abs(trunk[:, 1])) < _LEVEL
        )
        upright = np.mean(straight & (trunk[:, 1] > _VERTICAL)) > _MIN_UPRIGHT_SHARE
        stance = length(positions[:, legs[0].joints[2]] - positions[:, legs[1].joints[2]])
        hip_width = length(positions[:, legs[0].joints[0]] - positions[:, legs[1].joints[0]])
        on_two = np.mean(straight & (stance - hip_width < _WIDEST_STANCE * legs[0].length))
        return cls(
            bool(straight.all()), bool(upright), bool(on_two > _MIN_UPRIGHT_SHARE), bool(on_fours)
        )
