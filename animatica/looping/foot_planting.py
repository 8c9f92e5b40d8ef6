"""Plants the feet of a closed cycle: first on the floor, and then still on it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..body.legs import Legs
from ..cleanup.operations.feet import locking_goals
from ..motion import Clip, loops
from ..motion.arrays import GROUND, Bools, Y, length
from ..motion.filters import derivative
from ..solve.contacts import detect_contacts
from ..solve.foot_lock import (
    FootGoals,
    fade_per_foot,
    lock_feet,
    planted_ankle_moves,
    with_foot_rotations,
)
from ..solve.foot_motion import STILL_SPEED
from ..solve.footsteps import stance_phases
from ..solve.ik import SOFT_KNEE

_CLEARANCE = 0.06  # m for a person: a swinging foot that is lower gets no lower, or it would scrape
_LIFT_OFF = 0.07  # s in which a foot is back at its own height after a stance


def on_the_floor(cycle: Clip, legs: Legs, down: Bools, floor: float) -> Clip:
    """The cycle with each stance of the capture, `down` (T, L), level and at the `floor`'s height.

    Closing and straightening tilt and lift the stances, by so much that they might not be found.
    """

    def goals_for(padded: Clip, first: int) -> tuple[FootGoals, float]:
        in_stance = down[(np.arange(len(padded)) - first) % (len(cycle) - 1)]
        ankles, rotations = padded.world(legs.ankles)
        moves, heights = np.diff(ankles, axis=0) * GROUND, np.where(in_stance, floor, np.nan)
        return FootGoals(in_stance, rotations, moves, heights, floor), floor

    if not down.any():
        return cycle
    level = np.median(legs.soles(cycle)[..., 1].min(axis=2)[down])
    lowered = cycle.replace(root_positions=cycle.root_positions + (floor - level) * Y)
    return _locked(lowered, legs, goals_for)


def without_sliding(cycle: Clip, legs: Legs) -> Clip:
    """The cycle with each foot still in the world while it is down, also across the seam."""

    def goals_for(padded: Clip, _first: int) -> tuple[FootGoals, float]:
        feet = detect_contacts(padded, legs)
        # A foot that overtakes the body is swinging, however low. Locked, it would take no step.
        body_speed = length(derivative(padded.root_positions * GROUND, padded.fps)) / legs.size
        allowed = feet.slip_speed < body_speed[:, None] + 3 * STILL_SPEED
        goals = locking_goals(feet, allowed, carry=True, until=len(padded))
        # A repair lets a foot skim the floor as it lands and leaves. Over a floor that moves at one
        # speed that shows, and in a run it is half the stance. So here the pivot is always held.
        down = goals.down | (stance_phases(feet) & allowed)
        pivots = feet.in_clip(with_foot_rotations(padded, legs, goals.rotations)).pivots
        moves = planted_ankle_moves(legs, goals.rotations, down[..., None] & pivots)
        return replace(goals, down=down, moves=moves), feet.floor

    return _locked(cycle, legs, goals_for)


def _locked(
    cycle: Clip, legs: Legs, goals_for: Callable[[Clip, int], tuple[FootGoals, float]]
) -> Clip:
    """The cycle with its feet locked between more rounds of itself. It keeps its travel and closes.

    `goals_for` is given those rounds and the cycle's first frame in them. It returns the goals, and
    the floor's height in metres.
    """
    padded, own_frames = loops.between_rounds(cycle)
    goals, floor = goals_for(padded, own_frames.start)
    if not goals.down.any():
        return cycle
    is_free = 1 - fade_per_foot(np.ones(goals.down.shape), goals.down, _LIFT_OFF * cycle.fps)
    heights = legs.soles(padded)[..., 1].min(axis=2) - floor
    clearance = np.clip(heights, 0.0, _CLEARANCE * legs.size) * is_free
    goals = replace(goals, floor=np.where(clearance > 0, floor + clearance, goals.floor))
    locked = lock_feet(padded, legs, goals, soft_knee=SOFT_KNEE)[own_frames]
    shifts = (locked.root_positions - cycle.root_positions) * GROUND
    drift = np.outer(np.linspace(0, 1, len(cycle)), shifts[-1] - shifts[0])
    locked = locked.replace(root_positions=locked.root_positions - drift)
    return loops.match_loop_ends(locked, GROUND, turns=False).replace(loop=True)
