"""Undoes BlazePose's mix-ups of left and right.

A body seen from behind has the outline of one seen from the front with its sides swapped, and
BlazePose sometimes jumps between the two. It also swaps the legs as they pass each other. The
network tells how likely each is on a frame, and the Viterbi algorithm then finds the stretches
whose swapping back agrees best with that and leaves the smoothest motion.
"""

import numpy as np

from ...motion.arrays import Bools, Floats, length
from ...motion.viterbi import viterbi
from .. import landmarks as lm
from ..landmarks import PersonLandmarks
from ..performance import Camera
from .prediction import swap_odds
from .sighting import Sighting

# The costs are in metres that the limbs move, on average.
_SWITCH_COST = 0.02  # for starting or ending a swap
_ODDS_COST = 0.15  # for each second and each unit of log odds against a swap
_TRUST = 0.5  # log odds that BlazePose has the front right, if both readings are as likely
_SUREST_ODDS = 4.0  # the network is no surer than this, whatever it says


def with_swaps_undone(person: PersonLandmarks, camera: Camera, fps: float) -> PersonLandmarks:
    """The landmarks, with those that are back to front or have their legs swapped, corrected."""
    odds = swap_odds(person, camera, fps)
    # The network learned that flips are rare, so it is slow to believe in a long one. Comparing its
    # odds for the two readings takes that bias out.
    odds[:, 0] = (odds[:, 0] - swap_odds(person.back_to_front(), camera, fps)[:, 0]) / 2 - _TRUST
    readings = PersonLandmarks.back_to_front, PersonLandmarks.with_legs_swapped
    for swap, log_odds in zip(readings, odds.T, strict=True):
        other = swap(person)
        limbs, other_limbs = (
            Sighting.of(each, camera, fps).points()[:, lm.LIMBS] for each in (person, other)
        )
        swapped = _swapped_frames(limbs, other_limbs, log_odds, fps)
        rows = np.where(swapped[:, None, None], other.rows(), person.rows())
        person = PersonLandmarks.from_rows(rows, person.detected)
    return person


def _swapped_frames(limbs: Floats, other: Floats, log_odds: Floats, fps: float) -> Bools:
    """The frames (T,) on which `other` should replace `limbs` (T, 12, 3)."""
    stay = length(limbs[1:] - limbs[:-1]).mean(axis=1)
    switch = length(other[1:] - limbs[:-1]).mean(axis=1) + _SWITCH_COST
    transition_costs = np.array([[stay, switch], [switch, stay]])
    state_costs = np.zeros((len(limbs), 2))
    state_costs[:, 1] = -np.clip(log_odds, -_SUREST_ODDS, _SUREST_ODDS) * _ODDS_COST / fps
    return viterbi(state_costs, lambda frame: transition_costs[..., frame - 1]).states() == 1
