"""Holds feet still, and at given heights, by moving the body a little and bending the legs.

After Kovar, Schreiner and Gleicher (2002): one place for each plant, a smooth shift of the root so
that every leg reaches, then each leg solved exactly. No foot is turned.
"""

from typing import Any

import numpy as np

from ..body.legs import Legs
from ..motion import Clip
from ..motion.arrays import TINY, Bools, Floats, length
from ..motion.axes import GROUND, Y
from ..motion.filters import envelope, fade_offset, gaussian_filter
from . import ik
from .contacts import stances

FADE = 0.3  # seconds over which a correction dies away
# Of its bend, a knee gives up no more: near straight it would snap. Less, if the body can help.
_STRAIGHTENING = {True: 0.6, False: 0.8}


def plant(
    clip: Clip,
    legs: Legs,
    held: Bools,
    heights: Floats,
    *,
    slides: Floats | None = None,
    **options: Any,
) -> Clip:
    """The clip with its `held` sole points (T, L, P) still. The options are those of `hold`.

    slides   (T - 1, L, 3) how far a held foot is to move all the same, from each frame to the next
    """
    levers = legs.levers(clip.world(legs.joints[:, 2])[1])
    steps = (0.0 if slides is None else slides) - pivot_steps(levers, held)
    return lock_feet(clip, legs, held.any(axis=2), steps, heights, **options)


def lock_feet(
    clip: Clip,
    legs: Legs,
    down: Bools,
    steps: Floats,
    heights: Floats,
    *,
    floor: float | Floats = -np.inf,
    carry: bool = True,
    anchors: Floats | None = None,
    strides: Floats | None = None,
    firm: Floats | float = 0.0,
    slack: float = 0.0,
) -> Clip:
    """The clip whose ankles take just these `steps` (T - 1, L, 3) over the ground while `down`.

    heights  (T, L) where each foot's lowest point is to be; NaN where that is left open
    floor    no foot goes below this, which may be (T, L)
    carry    whether the body follows its feet. If not, a leg that cannot reach lets go
    anchors  (T, L) how much each frame counts for where a foot is held; by default all alike
    strides  (T, L, 3) how far each foot is first moved. The body then keeps to its own path
    firm     (T,) from 0 to 1, how far the body keeps its height, and lets the legs bend instead
    slack    as for `ik.reach`
    """
    places, turns = clip.world(legs.joints)
    ankles, levers = places[:, :, 2], legs.levers(turns[:, :, 2])
    fade, lowest = FADE * clip.fps, ankles[..., 1] + levers[..., 1].min(axis=2)
    levelled = ~np.isnan(heights)

    path = np.concatenate([0 * ankles[:1], np.cumsum(steps, axis=0)])
    shift = np.zeros((len(clip), 3))
    weights = down * (1.0 if anchors is None else anchors + TINY)
    first = np.zeros(ankles.shape) if strides is None else strides
    misses = _misses(path, ankles + first, weights)
    for _ in range(2 * (carry and strides is None)):
        shift = _shared(misses, down * 1.0, fade, 0.06 * clip.fps)
        misses = _misses(path, ankles + shift[:, None], weights) + shift[:, None]
    sideways = first + _bridged(misses - shift[:, None], down, fade)
    rises = np.where(levelled, heights - lowest, 0.0)

    # The height at which each leg would keep its bend. A straight leg has the most to lose.
    limb = ankles - places[:, :, 0]
    apart = length((limb + sideways) * GROUND)

    def room(spans: Floats) -> Floats:
        over = np.sqrt(np.maximum(spans**2 - apart**2, 0.0))
        return rises + np.where(limb[..., 1] < -0.3 * spans, limb[..., 1] + over, 0.0)

    spans, farthest = length(limb), ik.spans(places, _STRAIGHTENING[carry])
    if carry:
        stiffness = 1 / np.sqrt(1.005 - (spans / (ik.spans(places) + TINY)) ** 2)
        shift[:, 1] = _shared(room(spans), levelled * stiffness, fade, 0.03 * clip.fps) * (1 - firm)
        short = np.where(down & levelled, shift[:, 1:2] - room(farthest), 0.0).max(axis=1)
        shift[:, 1] -= envelope(np.clip(short, 0.0, 0.2 * legs.length), 0.1 * clip.fps)

    rises = _bridged(rises - shift[:, 1:2], levelled, fade)
    rises = np.maximum(rises, floor - lowest - shift[:, 1:2])
    goals = limb + sideways + rises[..., None] * Y
    # A foot in the air may miss its goal, and does not stretch the knee for it.
    over = np.where(down & carry, 1.0, np.maximum(length(goals) / (farthest + TINY), 1.0))
    goals = places[:, :, 0] + goals / over[..., None]
    rotations = clip.rotations.copy()
    moved = length(goals - ankles) > 1e-9
    solved = ik.two_bone_ik(rotations[:, legs.joints], places, turns, goals, legs.hinges, slack)
    rotations[:, legs.joints] = np.where(moved[..., None, None], solved, rotations[:, legs.joints])
    return clip.replace(rotations=rotations, root_positions=clip.root_positions + shift)


def pivot_steps(points: Floats, held: Bools) -> Floats:
    """How far the `held` ones of each sole's points (T, L, P, 3) move in a frame (T - 1, L, 3)."""
    both = held[1:] & held[:-1]
    pivots = np.where(both.any(axis=2, keepdims=True), both, held[1:] | held[:-1])
    shares = pivots / np.maximum(pivots.sum(axis=2, keepdims=True), 1)
    return (np.diff(points, axis=0) * shares[..., None]).sum(axis=2)


def _misses(path: Floats, ankles: Floats, weights: Floats) -> Floats:
    """How far each ankle is from its path over the ground, once that is laid as near as can be."""
    down = weights > 0
    misses = (path - ankles) * GROUND * down[..., None]
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        misses[span] -= np.average(misses[span], axis=0, weights=weights[span])
    return misses


def _bridged(values: Floats, known: Bools, fade: float) -> Floats:
    return np.stack(
        [fade_offset(values[:, n], known[:, n], fade) for n in range(known.shape[1])], 1
    )


def _shared(wishes: Floats, weights: Floats, fade: float, sigma: float) -> Floats:
    """One smooth curve from what each leg wishes for (T, L, ...), where it has a say (T, L)."""
    spread = (*weights.shape, *[1] * (wishes.ndim - 2))
    say = np.maximum(gaussian_filter(weights, sigma), 0.0) * (weights > 0)
    total = np.maximum(say.sum(axis=1, keepdims=True), TINY)
    mean = (wishes * (say / total).reshape(spread)).sum(axis=1)
    return gaussian_filter(fade_offset(mean, weights.any(axis=1), 3 * fade, coast=0.1), sigma)
