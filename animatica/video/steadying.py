"""Landmarks with the estimator's slips taken out, and notes on what it could not see."""

from collections.abc import Iterator

import numpy as np

from ..motion.arrays import Bools, Floats, Ints, length, unit
from ..motion.filters import close_gaps, median_filter, runs
from ..words import stretches
from . import landmarks as lm
from .estimate import Estimate, Person

_BRIDGED = 0.5  # seconds: a shorter loss goes unmentioned
_SLIP = 0.2  # metres from where the frames round it have a landmark
_SMALLEST = 25  # pixels from hips to shoulders
_PARTS = {
    "head": [lm.NOSE],
    "left hand": lm.WRISTS[:1],
    "right hand": lm.WRISTS[1:],
    "left foot": lm.ANKLES[:1],
    "right foot": lm.ANKLES[1:],
}


def in_view(person: Person) -> slice:
    seen = np.flatnonzero(person.seen)
    return slice(int(seen[0]), int(seen[-1]) + 1)


def steadied(person: Person, estimate: Estimate) -> Person:
    """On the frames that it is `in_view`, as a locked camera would have seen it."""
    span = in_view(person)
    rows = person.rows[span]
    rows[..., :2] -= estimate.drift[span, None]
    spreads = [part[:, lm.LIMBS, :2].std(axis=1) for part in (person.points, person.pixels)]
    metres = np.median(length(spreads[0][span]) / np.maximum(length(spreads[1][span]), 1e-6))
    scale = np.array([metres, metres, 0.5, 0.5, 0.5, 0])
    for group, turned in ((np.arange(lm.COUNT), -1), (lm.LEGS, 1)):
        other = rows.copy()
        other[:, group] = rows[:, lm.MIRRORED[group]] * (1, 1, 1, 1, turned, 1)
        swapped = _swapped(rows * scale, other * scale, np.intersect1d(group, lm.LIMBS), estimate)
        rows[swapped] = other[swapped]
    usual = median_filter(rows, max(estimate.fps / 15, 1))
    slips = length((rows - usual) * scale) > _SLIP
    slips[[0, -1]] = False
    rows[slips] = usual[slips]
    return Person.of(rows, person.seen[span])


def _swapped(own: Floats, other: Floats, joints: Ints, estimate: Estimate) -> Bools:
    """The frames on which left and right were mistaken: swapping them back saves two jumps."""
    own, other = own[:, joints], other[:, joints]
    stay, switch = (length(each[1:] - own[:-1]).mean(axis=1) for each in (own, other))
    costs, doubt, choices = np.zeros(2), np.array([0, 0.4 / estimate.fps]), []
    for steps in np.array([[stay, switch + 0.02], [switch + 0.02, stay]]).transpose(2, 0, 1):
        choices.append((costs + steps).argmin(axis=1))
        costs = (costs + steps).min(axis=1) + doubt
    states = [int(costs.argmin())]
    for choice in reversed(choices):
        states.append(choice[states[-1]])
    return np.array(states[::-1], bool)


def blind_spots(person: Person, estimate: Estimate) -> Iterator[str]:
    span, fps = in_view(person), estimate.fps
    if len(estimate) - (span.stop - span.start) > _BRIDGED * fps:
        yield f"In view only on frames {span.start} to {span.stop - 1}; the pose is held outside"
    lost = [(a + span.start, b + span.start) for a, b in runs(~person.seen[span])]
    if lost := [(a, b) for a, b in lost if b - a > _BRIDGED * fps]:
        yield f"Lost on frames {stretches(lost)}; the motion there is made up"
    trunks = np.diff(person.pixels[person.seen][:, [lm.HIPS, lm.SHOULDERS]].mean(axis=2), axis=1)
    if np.quantile(length(trunks), 0.8) < _SMALLEST:
        yield "The person is too small in the picture for a pose that can be trusted"
    if not (unit(trunks)[..., 1] < -0.5).any():
        yield "The person is never upright; if the video lies on its side, rotate it first"
    # The model squeezes what it cannot see into the picture, near its edge.
    inside = np.minimum(person.pixels, estimate.size - person.pixels).min(axis=2)
    tall = np.ptp(person.pixels, axis=1).max(axis=1, keepdims=True)
    outside = inside < 0.1 * tall * (person.visible < 0.5)
    for name, marks in _PARTS.items():
        cut = runs(close_gaps(outside[:, marks].all(axis=1) & person.seen, 0.2 * fps))
        if cut := [(a, b) for a, b in cut if b - a > min(_BRIDGED * fps, len(estimate) / 3)]:
            yield f"The {name} is cut off by the picture on frames {stretches(cut)}, and is a guess"
        elif (person.visible[person.seen][:, marks] < 0.4).mean() > 0.8:
            yield f"The {name} is hardly ever seen, and is a guess"
