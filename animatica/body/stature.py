"""Which way is up and how large a body is, for files that do not say. Names play no part."""

from dataclasses import dataclass

import numpy as np

from ..motion import Clip, Skeleton
from ..motion.arrays import Bools, Floats, dot, length, unit
from ..motion.axes import X, Y, Z

_AXES = {"y": Y, "z": Z, "x": X, "-y": -Y, "-z": -Z, "-x": -X}
_FRAMES_LOOKED_AT = 24
# Heights as shares of `Limbs.span`, which is about 2.25 m on an adult.
_LYING_HEIGHT = 0.17  # 38 cm: pelvis and chest are lower even on one's side, or propped on an arm
_TOUCHING = 0.03  # 7 cm: the lowest joint of a body that lies on the floor is this near to it
_LYING_WEIGHT = 0.7  # against 1 for standing, which is the likelier when both fit


@dataclass(frozen=True)
class Limbs:
    """The ends of a body's two pairs of limbs, and the joints where each pair meets."""

    feet: list[int]
    hands: list[int]
    pelvis: int
    chest: int
    span: float  # along the bones from a foot to a hand, in the skeleton's own unit


@dataclass(frozen=True)
class Stature:
    up: str
    span: float | None  # of a person; None for any other body
    rests_upright: str | None  # the axis along which the rest pose stands, if it is a standing one


def find_limbs(skeleton: Skeleton) -> Limbs | None:
    """The four longest branches, if they are two matching pairs. Only bone lengths count."""
    lengths = length(skeleton.offsets)
    # paths[j, k]: bone k lies between the root and joint j.
    paths = np.eye(len(skeleton), dtype=bool)
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        paths[joint] |= paths[parent]
    ends = [int(np.argmax(paths @ lengths))]
    routes, covered = paths ^ paths[ends[0]], np.zeros(len(skeleton), bool)
    for _ in range(3):
        ends.append(int(np.argmax((routes & ~covered) @ lengths)))
        covered |= routes[ends[-1]]
    if len(set(ends)) < 4:
        return None

    def between(pair: list[int]) -> float:
        return float((paths[pair[0]] ^ paths[pair[1]]) @ lengths)

    def fork(pair: list[int]) -> int:
        return int(np.flatnonzero(paths[pair[0]] & paths[pair[1]])[-1])

    pairings = [([ends[0], other], [e for e in ends[1:] if e != other]) for other in ends[1:]]
    pairs = min(pairings, key=lambda two: sum(map(between, two)))
    feet, hands = sorted(pairs, key=lambda pair: paths[fork(pair)] @ lengths)
    span = between([feet[0], hands[0]])
    for pair in pairs:
        sides = [between([end, fork(pair)]) for end in pair]
        if min(sides) < 0.88 * max(sides) or min(sides) < 0.15 * span:
            return None
    return Limbs(feet, hands, fork(feet), fork(hands), span)


def measure(clip: Clip, usual_up: str, rest_is_evidence: bool = True) -> Stature:
    """The up axis and size of a clip in a file's own axes and unit.

    Each axis is scored by whether the body stands along it or lies flat on the plane through the
    origin, and by how near that plane its lowest joint stays. Without evidence, up is `usual_up`.
    `rest_is_evidence` is false for a rest pose that does not come from the file.
    """
    limbs = find_limbs(clip.skeleton)
    if limbs is None:
        return Stature(usual_up, None, None)
    positions = clip[:: max(len(clip) // _FRAMES_LOOKED_AT, 1)].positions()
    legs, trunk, arms = _directions(positions, limbs)
    on_all_fours = (np.abs(dot(legs, trunk)) < 0.55) & (dot(legs, arms) > 0.7)
    rest_legs, rest_trunk, rest_arms = _directions(clip.skeleton.rest_positions, limbs)
    rest_feet = clip.skeleton.rest_positions[limbs.feet].mean(axis=0)
    rest_height = length(clip.skeleton.rest_positions[limbs.chest] - rest_feet)
    stands = dot(rest_legs, rest_trunk) > 0.8 and rest_height > 0.45 * limbs.span
    person = bool(stands or on_all_fours.mean() < 0.7)
    rising = (unit(legs + trunk) if person else unit(legs + arms)).mean(axis=0)
    resting = rest_legs * stands if person else unit(rest_legs + rest_arms)

    names, axes = list(_AXES), np.array(list(_AXES.values()), float)
    along = names[int(np.argmax(axes @ rest_legs))] if stands else None
    heights = positions @ axes.T / limbs.span
    levels = heights.min(axis=1)
    lowest = np.sort(np.abs(levels), axis=0)[len(positions) // 2]
    # Lying on a floor looks like standing against a wall, so only an expected floor counts.
    expected_up_axes = [along or usual_up] if rest_is_evidence else [along, usual_up]
    lying = np.array(
        [
            _lying(heights[..., n], limbs).mean() if name in expected_up_axes else 0.0
            for n, name in enumerate(names)
        ]
    )
    posture = np.where(lying > 0, np.maximum(axes @ rising, _LYING_WEIGHT * lying), axes @ rising)
    habit = [0.3 if name == usual_up else 0.15 if name in "yz" else -0.3 for name in names]
    evidence = 1.2 * posture + 0.2 * axes @ resting + 1.3 * np.exp(-lowest / 0.1) + habit
    # A rest pose that stands on a floor shows it to be one, if the motion too stays above that.
    rest_levels = (clip.skeleton.rest_positions @ axes.T).min(axis=0) / limbs.span
    grounded = (axes @ (rest_legs if person else resting) > 0.8) & (np.abs(rest_levels) < 0.06)
    if not rest_is_evidence:
        # Then the motion must mostly stand or lie on that floor, and not lie on the usual one.
        grounded &= (posture > 0.5) & (lying[names.index(usual_up)] < 0.5)
    evidence += 1.5 * (grounded & (levels.min(axis=0) > -0.12) & (lowest < 0.5))
    return Stature(names[int(evidence.argmax())], limbs.span if person else None, along)


def _lying(heights: Floats, limbs: Limbs) -> Bools:
    """On which frames (T,) the trunk lies on the floor, from the joints' heights (T, J)."""
    trunk = heights[:, [limbs.pelvis, limbs.chest]]
    is_low = ((trunk > 0) & (trunk < _LYING_HEIGHT)).all(axis=1)
    return is_low & (np.abs(heights.min(axis=1)) < _TOUCHING)


def _directions(positions: Floats, limbs: Limbs) -> tuple[Floats, Floats, Floats]:
    """From feet to pelvis, from pelvis to chest, and from hands to chest."""
    pelvis, chest = positions[..., limbs.pelvis, :], positions[..., limbs.chest, :]
    feet, hands = (positions[..., pair, :].mean(axis=-2) for pair in (limbs.feet, limbs.hands))
    return unit(pelvis - feet), unit(chest - pelvis), unit(chest - hands)
