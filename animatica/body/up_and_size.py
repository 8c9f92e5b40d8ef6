"""Estimates a body's up axis and size, for files that give no axes or unit. No names are used."""

from dataclasses import dataclass

import numpy as np

from ..motion import Clip, Skeleton
from ..motion.arrays import Bools, Floats, X, Y, Z, dot, length, unit

_AXES = {"y": Y, "z": Z, "x": X, "-y": -Y, "-z": -Z, "-x": -X}
_AXIS_PRIORS = {"y": 0.15, "z": 0.15}  # files are seldom written with any other axis up
_FRAMES_LOOKED_AT = 24
# Heights as shares of `_LimbEnds.span`, which is about 2.25 m on an adult.
_LYING_HEIGHT = 0.17  # 38 cm: pelvis and chest are lower even on one's side, or propped on an arm
_TOUCHING = 0.03  # 7 cm: the lowest joint of a body that lies on the floor is this near to it
_LYING_WEIGHT = 0.7  # against 1 for standing, which is the likelier when both fit


@dataclass(frozen=True)
class _LimbEnds:
    """The ends of a body's two pairs of limbs, and the joints where each pair meets."""

    feet: list[int]
    hands: list[int]
    pelvis: int
    chest: int
    span: float  # along the bones from a foot to a hand, in the skeleton's own unit


@dataclass(frozen=True)
class UpAndSize:
    """What a clip shows of its file's axes and unit."""

    up: str  # an axis, such as "y" or "-z"
    span: float | None  # along the bones from foot to hand, in the file's unit; None for no person
    rests_upright: str | None  # the axis along which the rest pose stands, if it is a standing one


def _find_limb_ends(skeleton: Skeleton) -> _LimbEnds | None:
    """The ends of the four longest branches, if by their bone lengths they are two equal pairs.

    Unlike humanoid role detection, this accepts quadrupeds and needs no up axis.
    """
    lengths = length(skeleton.offsets)
    stem = 0  # a root on the floor is as far from the hips as a foot is, but is no limb
    while len(skeleton.children[stem]) == 1:
        (stem,) = skeleton.children[stem]
        lengths[stem] = 0.0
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

    def path_length(pair: list[int]) -> float:
        """The distance along the bones between two joints."""
        return float((paths[pair[0]] ^ paths[pair[1]]) @ lengths)

    pairings = [([ends[0], other], [e for e in ends[1:] if e != other]) for other in ends[1:]]
    pairs = min(pairings, key=lambda two: sum(map(path_length, two)))
    feet, hands = sorted(pairs, key=lambda pair: paths[skeleton.fork(*pair)] @ lengths)
    span = path_length([feet[0], hands[0]])
    for pair in pairs:
        sides = [path_length([end, skeleton.fork(*pair)]) for end in pair]
        if min(sides) < 0.88 * max(sides) or min(sides) < 0.15 * span:
            return None
    return _LimbEnds(feet, hands, skeleton.fork(*feet), skeleton.fork(*hands), span)


def estimate(clip: Clip, usual_up: str, rest_is_evidence: bool = True) -> UpAndSize:
    """The up axis and size of a clip in a file's own axes and unit.

    Each axis is scored by whether the body stands along it or lies flat on the plane through the
    origin, and by how near that plane its lowest joint stays. Without evidence, up is `usual_up`.
    `rest_is_evidence` is false for a rest pose that does not come from the file.
    """
    limbs = _find_limb_ends(clip.skeleton)
    if limbs is None:
        return UpAndSize(usual_up, None, None)
    positions = clip[:: max(len(clip) // _FRAMES_LOOKED_AT, 1)].positions()
    legs, trunk, arms = _body_directions(positions, limbs)
    on_all_fours = (np.abs(dot(legs, trunk)) < 0.55) & (dot(legs, arms) > 0.7)
    rest = clip.skeleton.rest_positions
    rest_legs, rest_trunk, rest_arms = _body_directions(rest, limbs)
    rest_height = length(rest[limbs.chest] - rest[limbs.feet].mean(axis=0))
    stands = dot(rest_legs, rest_trunk) > 0.8 and rest_height > 0.45 * limbs.span
    is_person = bool(stands or on_all_fours.mean() < 0.7)
    if is_person:
        moving_up, resting_up = unit(legs + trunk).mean(axis=0), rest_legs
    else:
        moving_up, resting_up = unit(legs + arms).mean(axis=0), unit(rest_legs + rest_arms)

    names, axes = list(_AXES), np.array(list(_AXES.values()), float)
    rest_axis = names[int(np.argmax(axes @ rest_legs))] if stands else None
    heights = positions @ axes.T / limbs.span
    levels = heights.min(axis=1)
    floor_gaps = np.sort(np.abs(levels), axis=0)[len(positions) // 2]
    # Lying on a floor looks like standing against a wall, so only an expected floor counts.
    expected_up_axes = [rest_axis or usual_up] if rest_is_evidence else [rest_axis, usual_up]
    lying = np.array(
        [
            _is_lying(heights[..., n], limbs).mean() if name in expected_up_axes else 0.0
            for n, name in enumerate(names)
        ]
    )
    posture = axes @ moving_up
    posture = np.where(lying > 0, np.maximum(posture, _LYING_WEIGHT * lying), posture)
    prior = [0.3 if name == usual_up else _AXIS_PRIORS.get(name, -0.3) for name in names]
    evidence = 1.2 * posture + 1.3 * np.exp(-floor_gaps / 0.1) + prior
    if stands or not is_person:
        evidence += 0.2 * axes @ resting_up
    # A rest pose that stands on a floor shows it to be one, if the motion too stays above that.
    rest_levels = (rest @ axes.T).min(axis=0) / limbs.span
    grounded = (axes @ resting_up > 0.8) & (np.abs(rest_levels) < 0.06)
    if not rest_is_evidence:
        # Then the motion must mostly stand or lie on that floor, and not lie on the usual one.
        grounded &= (posture > 0.5) & (lying[names.index(usual_up)] < 0.5)
    evidence[grounded & (levels.min(axis=0) > -0.12) & (floor_gaps < 0.5)] += 1.5
    return UpAndSize(names[int(evidence.argmax())], limbs.span if is_person else None, rest_axis)


def _is_lying(heights: Floats, limbs: _LimbEnds) -> Bools:
    """On which frames (T,) the trunk lies on the floor, from the joints' heights (T, J)."""
    trunk = heights[:, [limbs.pelvis, limbs.chest]]
    is_low = ((trunk > 0) & (trunk < _LYING_HEIGHT)).all(axis=1)
    return is_low & (np.abs(heights.min(axis=1)) < _TOUCHING)


def _body_directions(positions: Floats, limbs: _LimbEnds) -> tuple[Floats, Floats, Floats]:
    """Unit vectors (..., 3) from feet to pelvis, from pelvis to chest, and from hands to chest."""
    pelvis, chest = positions[..., limbs.pelvis, :], positions[..., limbs.chest, :]
    feet, hands = (positions[..., pair, :].mean(axis=-2) for pair in (limbs.feet, limbs.hands))
    return unit(pelvis - feet), unit(chest - pelvis), unit(chest - hands)
