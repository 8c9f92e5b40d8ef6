"""Pairs of limbs in a joint tree, and the three joints of each that make it a limb.

Only lengths along the bones count, so a zero pose that is no human pose does no harm.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import Floats, length, unit
from .hints import hints

_LONGEST_CHAIN = 12  # joints that are looked at, from the fork outwards
_SAME_PLACE = 0.01  # of a bone or a limb: joints any nearer than this coincide


@dataclass(frozen=True)
class Limb:
    chain: list[int]  # from below the fork to the farthest end
    joints: tuple[int, int, int]  # hip or shoulder, knee or elbow, ankle or wrist
    length: float
    oddness: float  # 0 for the proportions of a person


@dataclass(frozen=True)
class Pair:
    fork: int
    chains: tuple[list[int], list[int]]


def main_chain(skeleton: Skeleton, top: int) -> list[int]:
    """From a joint down its longest branch."""
    onward, chain = skeleton.branch_lengths, [top]
    while children := skeleton.children[chain[-1]]:
        chain.append(max(children, key=onward.__getitem__))
    return chain


def mirrored_pairs(skeleton: Skeleton) -> Iterator[Pair]:
    """Long branches of about equal length that leave one joint."""
    onward = skeleton.branch_lengths
    for fork, children in enumerate(skeleton.children):
        long = [child for child in children if onward[child] > 0.2 * skeleton.reach[0]]
        chains = [main_chain(skeleton, top) for top in sorted(long, key=lambda c: -onward[c])[:16]]
        for a, b in combinations([chain for chain in chains if len(chain) >= 3], 2):
            if onward[b[0]] > 0.4 * onward[a[0]]:  # a prop in one hand makes that arm longer
                yield Pair(fork, (a, b))


def as_limbs(
    skeleton: Skeleton, pair: Pair, kind: str, bends: Floats | None
) -> tuple[Limb, Limb] | None:
    """The pair read as two "arm"s or two "leg"s. `bends` is how far each joint swings (J,)."""
    tops = [chain[0] for chain in pair.chains]
    start = float(length(skeleton.offsets[tops[0]] - skeleton.offsets[tops[1]])) / 2
    first, second = (_readings(skeleton, chain, start, kind, bends) for chain in pair.chains)
    both = [
        (a.oddness + b.oddness + 30 * abs(math.log(a.length / b.length)), a, b)
        for a in first
        for b in second
        if 0.8 < a.length / b.length < 1.25
    ]
    return min(both, key=lambda found: found[0])[1:] if both else None


def _readings(
    skeleton: Skeleton, chain: list[int], start: float, kind: str, bends: Floats | None
) -> list[Limb]:
    """The likeliest few choices of three joints. `start` is the chain's way from the midline."""
    steps = length(skeleton.offsets[chain])
    steps[0] = start
    along = np.cumsum(steps).tolist()
    said = [hints(skeleton.names[joint]) for joint in chain]
    swings = [0.0] * len(chain) if bends is None else np.minimum(bends[chain], 0.6).tolist()
    bones = unit(skeleton.offsets[chain])
    has_length = steps > _SAME_PLACE * along[-1]
    angles = np.where(has_length[1:] & has_length[:-1], length(np.diff(bones, axis=0)), 0.0)
    kinks = [*angles.tolist(), 0.0]
    hands = [_fans_out(skeleton, joint) for joint in chain]
    usual_start, usual_rest = (0.33, 0.45) if kind == "arm" else (0.13, 0.4)
    found = []
    last = max((n for n, fans in enumerate(hands) if fans), default=0)  # fingers are no limb
    last = last if along[last] > 0.6 * along[-1] else len(chain) - 1
    for i, j, k in combinations(range(min(last + 1, _LONGEST_CHAIN)), 3):
        upper, lower = along[j] - along[i], along[k] - along[j]
        if not 0 < 0.4 * lower < upper < 2.5 * lower:
            continue
        size = upper + lower
        skipped = [n for n in range(i + 1, k) if n != j]
        # A twist joint lies halfway along a straight bone or at one end, and does not bend it.
        shares = [
            (along[n] - along[i]) / upper if n < j else (along[n] - along[j]) / lower
            for n in skipped
        ]
        beyond = max((along[-1] - along[k]) / size - usual_rest, 0.0) * (not hands[k])
        oddness = (
            (math.log(upper / lower / 1.15) / 0.4) ** 2
            + min((math.log(along[i] / size / usual_start + 0.05) / 0.6) ** 2, 6.0)
            + min((beyond / 0.2) ** 2, 4.0)  # it may hold a sword
            + sum(0.3 + 4 * swings[n] + 3 * kinks[n] + 3 * hands[n] for n in skipped)
            + 2.5 * sum(not _is_midway_or_at_an_end(share) for share in shares)
            # If two joints coincide, prefer the parent: it moves the skin of both.
            + 0.5 * sum(n > 0 and not has_length[n] for n in (i, j, k))
            + 3 * (swings[j] < 0.2 * max(swings))
            - 1.5 * hands[k] * (kind == "arm")
            - sum(part in said[n] for part, n in (("upper", i), ("lower", j), ("end", k)))
            + 2 * sum("helper" in said[n] for n in (i, j, k))
        )
        found.append(Limb(chain, (chain[i], chain[j], chain[k]), size, oddness))
    return sorted(found, key=lambda limb: limb.oddness)[:6]


def _is_midway_or_at_an_end(share: float) -> bool:
    return abs(share - 0.5) <= 0.2 or min(share, 1 - share) <= _SAME_PLACE


def _fans_out(skeleton: Skeleton, joint: int) -> bool:
    """Whether three or more chains start here, as fingers do."""
    return sum(bool(skeleton.children[child]) for child in skeleton.children[joint]) >= 3
