"""Which joints below a hand are fingers, and which finger each is."""

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import Floats, across, dot, length, unit
from .hints import hints
from .roles import FINGERS, Roles, finger

_FEWER = {1: (0,), 2: (0, 1), 3: (0, 1, 3), 4: (0, 1, 2, 3)}  # of index, middle, ring and little


def find_fingers(
    skeleton: Skeleton, hand: int, side: str, places: Floats, forward: Floats
) -> Roles:
    """`places` (J, 3) is a pose, in which the body faces `forward`."""
    chains = _chains(skeleton, hand)
    if not chains:
        return {}
    named = [[name for name in FINGERS if name in hints(skeleton.names[c[-1]])] for c in chains]
    kinds = [found[0] for found in named if len(found) == 1]
    if len(set(kinds)) == len(kinds) >= max(len(chains) - 1, 1):
        chosen = {found[0]: c for found, c in zip(named, chains, strict=True) if len(found) == 1}
    else:
        chosen = _by_place(chains, places - places[hand], forward)
    roles: Roles = {}
    for name, chain in chosen.items():
        joints = _from_knuckle(chain, places - places[hand], name)
        if len(joints) >= 2:
            roles.update(zip(finger(side, name), joints, strict=False))
    return roles


def _chains(skeleton: Skeleton, hand: int) -> list[list[int]]:
    """For each end below the hand, the joints that lead to it alone."""
    chains = []
    for end in skeleton.below(hand)[1:]:
        if not skeleton.children[end]:
            chain = [end]
            while (above := skeleton.parents[chain[0]]) != hand and (
                len(skeleton.children[above]) == 1
            ):
                chain.insert(0, above)
            chains += [chain] * (len(chain) >= 2)
    return chains


def _by_place(chains: list[list[int]], places: Floats, forward: Floats) -> dict[str, list[int]]:
    """The thumb points away from the others, which follow in their order across the hand."""
    if not 2 <= len(chains) <= 5:
        return {}
    seconds = np.array([_from_knuckle(chain, places, "Thumb")[:2][-1] for chain in chains])
    ends = places[[chain[-1] for chain in chains]]
    axis = unit(np.median(ends, axis=0))
    oddness = length(across(unit(ends), axis)) - length(places[seconds]) / length(ends).max()
    thumb = int(np.argmax(oddness + 0.2 * dot(unit(ends), forward)))
    others = [n for n in range(len(chains)) if n != thumb]
    knuckles = places[[_from_knuckle(chains[n], places, "Index")[0] for n in others]]
    towards_thumb = across(places[seconds[thumb]] - knuckles.mean(axis=0), axis)
    row = np.linalg.svd(knuckles - knuckles.mean(axis=0))[2][0]
    order = np.argsort(-(knuckles @ row) * np.sign(row @ towards_thumb))
    names = [list(FINGERS)[1 + n] for n in _FEWER[len(others)]]
    return {"Thumb": chains[thumb]} | {
        name: chains[others[n]] for name, n in zip(names, order, strict=True)
    }


def _from_knuckle(chain: list[int], places: Floats, name: str) -> list[int]:
    """Without the bones in the palm. `places` are from the wrist."""
    for start, (here, after) in enumerate(zip(places[chain], places[chain[1:]], strict=False)):
        outward = dot(unit(after - here), unit(after)) > 0.4
        if outward and (name == "Thumb" or length(here) > 0.55 * length(after)):
            return chain[start:]
    return chain[-1:]
