"""Foot locking: footskate cleanup after Kovar, Schreiner and Gleicher (2002).

Each foot is turned to its goal and given one place for each stance. The root shifts smoothly so
that every leg reaches, and two-bone IK then solves each leg exactly. Retargeting, repair, synthesis
and capture differ only in the `FootGoals` that they state.
"""

from dataclasses import dataclass

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Bools, Floats, Y, length, path_of
from ..motion.filters import envelope, fade_offset, gaussian_filter
from . import ik
from .contacts import stances

FADE_TIME = 0.3  # s over which a correction to a foot's position dies away
# The share of a knee's bend that IK may remove. It is capped because a nearly straight knee pops,
# and is lower when the root can move too.
_STRAIGHTENING_WITH_ROOT, _STRAIGHTENING_ALONE = 0.6, 0.8
_DEEPEST_CROUCH = 0.2  # of a leg's length: the most that the hips drop for a foot to reach


@dataclass(frozen=True, eq=False)
class FootGoals:
    """What L feet are to do over T frames, in the world and in metres.

    down       (T, L) the frames on which each foot is locked
    rotations  (T, L, 4) each foot's rotation, on every frame
    moves      (T - 1, L, 3) how far a locked ankle moves horizontally until the next frame
    heights    (T, L) the height of each foot's lowest point. NaN leaves it free, and then the
               hips do not come down for that foot to reach its place
    floor      a height, or (T, L), that no foot goes below
    anchors    (T, L) each frame's weight in choosing a stance's place; by default all alike
    """

    down: Bools
    rotations: Floats
    moves: Floats
    heights: Floats
    floor: float | Floats = -np.inf
    anchors: Floats | float = 1.0


def lock_feet(
    clip: Clip,
    legs: Legs,
    goals: FootGoals,
    *,
    move_root: bool = True,
    stride_offsets: Floats | None = None,
    keep_height: Floats | float = 0.0,
    soft_knee: float = 0.0,
) -> Clip:
    """The clip with its feet meeting the goals. Only the legs and the root's position change.

    move_root       whether the body follows its feet. If not, a leg that cannot reach lets go
    stride_offsets  (T, L, 3) moves each foot first. The root then keeps its horizontal path
    keep_height     (T,) from 0 to 1: how far the root keeps its height and the knees bend instead
    soft_knee       the `softness` of `ik.two_bone_ik`
    """
    positions, rotations = clip.world(legs.joints)
    local = _with_ankles_turned(clip.rotations, legs, rotations[:, :, 2], goals.rotations)
    rotations[:, :, 2] = goals.rotations
    hips, ankles, fade = positions[:, :, 0], positions[:, :, 2], FADE_TIME * clip.fps

    root_shift = np.zeros((len(clip), 3))
    strides = np.zeros(ankles.shape) if stride_offsets is None else stride_offsets
    skate = _skate_corrections(ankles + strides, goals)
    if move_root and stride_offsets is None:
        for _ in range(2):  # the second round places each stance for the root that has moved
            root_shift = _mean_over_legs(skate, goals.down.astype(float), fade, 0.06 * clip.fps)
            skate = _skate_corrections(ankles + root_shift[:, None], goals) + root_shift[:, None]
    sideways = strides + fade_per_foot(skate - root_shift[:, None], goals.down, fade)

    has_height = ~np.isnan(goals.heights)
    heights = ankles[..., 1] + legs.sole_offsets(rotations[:, :, 2])[..., 1].min(axis=2)
    rises = np.where(has_height, goals.heights - heights, 0.0)
    straightening = _STRAIGHTENING_WITH_ROOT if move_root else _STRAIGHTENING_ALONE
    reach = ik.limb_spans(positions, straightening)
    if move_root:
        preferred, highest = _root_rises(positions, sideways, rises, reach, goals, clip.fps)
        root_shift[:, 1] = preferred * (1 - keep_height)
        too_high = np.clip(root_shift[:, 1] - highest, 0.0, _DEEPEST_CROUCH * legs.length)
        root_shift[:, 1] -= envelope(too_high, 0.1 * clip.fps)
    rises = fade_per_foot(rises - root_shift[:, 1:2], has_height, fade)
    rises = np.maximum(rises, goals.floor - heights - root_shift[:, 1:2])

    # A foot in the air may fall short of its target, and does not straighten the knee for it.
    to_targets = ankles - hips + sideways + rises[..., None] * Y
    overreach = np.maximum(length(to_targets) / (reach + TINY), 1.0)
    if move_root:
        overreach[goals.down] = 1.0
    targets = hips + to_targets / overreach[..., None]
    bent = ik.two_bone_ik(
        local[:, legs.joints], positions, rotations, targets, legs.hinges, soft_knee
    )
    moved = length(targets - ankles) > 1e-9  # other frames stay the same, bit for bit
    local[:, legs.joints] = np.where(moved[..., None, None], bent, local[:, legs.joints])
    return clip.replace(rotations=local, root_positions=clip.root_positions + root_shift)


def with_foot_rotations(clip: Clip, legs: Legs, rotations: Floats) -> Clip:
    """The clip with its ankles turned so that the feet have these world rotations (T, L, 4)."""
    current = clip.world(legs.ankles)[1]
    return clip.replace(rotations=_with_ankles_turned(clip.rotations, legs, current, rotations))


def corrected_rotations(
    rotations: Floats, corrections: Floats, known: Bools, fps: float, fade_time: float = 0.2
) -> Floats:
    """Foot rotations (T, L, 4) turned by world rotation vectors (T, L, 3) on the `known` frames.

    Each correction fades out over `fade_time` seconds before and after them.
    """
    faded = fade_per_foot(corrections, known, fade_time * fps)
    return quat.mul(quat.from_rotvec(faded), rotations)


def stance_rotation_corrections(
    rotations: Floats, down: Bools, spins: Floats, anchors: Floats
) -> Floats:
    """World rotation vectors (T, L, 3) that make feet (T, L, 4) turn only by `spins` while `down`.

    `spins` (T - 1, L, 3) are rotation vectors from each frame to the next, in the foot's own axes.
    `anchors` (T, L) weight the frames whose rotation a stance is to keep.
    """
    expected_next = quat.mul(rotations[:-1], quat.from_rotvec(spins))
    corrections = np.zeros((*down.shape, 3))
    corrections[1:] = np.cumsum(
        quat.to_rotvec(quat.mul(expected_next, quat.inv(rotations[1:]))), axis=0
    )
    return centred_per_stance(corrections, down, anchors)


def planted_ankle_moves(legs: Legs, rotations: Floats, planted: Bools) -> Floats:
    """The `FootGoals.moves` that keep `planted` points (T, L, P) still as feet (T, L, 4) turn."""
    return -pivot_moves(legs.sole_offsets(rotations), planted)


def pivot_moves(points: Floats, planted: Bools) -> Floats:
    """How far the `planted` ones of each sole's points (T, L, P, 3) move a frame (T - 1, L, 3)."""
    return (np.diff(points, axis=0) * pivot_shares(planted)[..., None]).sum(axis=2)


def pivot_shares(planted: Bools) -> Floats:
    """Each sole point's share (T - 1, L, P) in the pivot that stays until the next frame."""
    both = planted[1:] & planted[:-1]
    pivots = np.where(both.any(axis=2, keepdims=True), both, planted[1:] | planted[:-1])
    return pivots / np.maximum(pivots.sum(axis=2, keepdims=True), 1)


def centred_per_stance(values: Floats, down: Bools, anchors: Floats | float) -> Floats:
    """Values (T, L) or (T, L, D) less their mean over each stance, weighted by `anchors`.

    Outside the stances, the result is zero.
    """
    centred, weights = np.zeros(values.shape), np.broadcast_to(anchors + TINY, down.shape)
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        centred[span] = values[span] - weights[span] @ values[span] / weights[span].sum()
    return centred


def fade_per_foot(offsets: Floats, known: Bools, fade: float) -> Floats:
    """Each foot's offsets (T, L, ...) where `known` (T, L), fading to 0 in `fade` frames."""
    feet = range(known.shape[1])
    return np.stack([fade_offset(offsets[:, leg], known[:, leg], fade) for leg in feet], axis=1)


def _with_ankles_turned(local: Floats, legs: Legs, current: Floats, wanted: Floats) -> Floats:
    """A copy of local rotations (T, J, 4) that gives the feet `wanted` world ones (T, L, 4)."""
    local = local.copy()
    if not np.array_equal(current, wanted):  # or else they stay the same, bit for bit
        changes = quat.mul(wanted, quat.inv(current))
        local[:, legs.ankles] = ik.rotated_in_world(local[:, legs.ankles], current, changes)
    return local


def _skate_corrections(ankles: Floats, goals: FootGoals) -> Floats:
    """The least horizontal offsets (T, L, 3) that make locked ankles make just the goals' moves."""
    path = path_of(goals.moves)
    return centred_per_stance((path - ankles) * GROUND, goals.down, goals.anchors)


def _root_rises(
    positions: Floats, sideways: Floats, rises: Floats, reach: Floats, goals: FootGoals, fps: float
) -> tuple[Floats, Floats]:
    """How far the root should rise (T,) for the knees to keep their bend, and how far it can (T,).

    The legs at `positions` (T, L, 3, 3) have their feet moved `sideways` (T, L, 3) and up by
    `rises` (T, L). No locked foot may be farther than `reach` (T, L) from its hip.
    """
    limbs, has_height = positions[:, :, 2] - positions[:, :, 0], ~np.isnan(goals.heights)
    horizontal = length((limbs + sideways) * GROUND)

    def rise_for(spans: Floats) -> Floats:
        vertical = np.sqrt(np.maximum(spans**2 - horizontal**2, 0.0))
        points_down = limbs[..., 1] < -0.3 * spans
        return rises + np.where(points_down, limbs[..., 1] + vertical, 0.0)

    # A straight leg weighs most, since a small change of length bends its knee a long way.
    spans = length(limbs)
    stiffness = 1 / np.sqrt(1.005 - (spans / (ik.limb_spans(positions) + TINY)) ** 2)
    weights = np.where(has_height, stiffness, 0.0)
    preferred = _mean_over_legs(rise_for(spans), weights, FADE_TIME * fps, 0.03 * fps)
    return preferred, np.where(goals.down & has_height, rise_for(reach), np.inf).min(axis=1)


def _mean_over_legs(offsets: Floats, weights: Floats, fade: float, sigma: float) -> Floats:
    """Weighted mean (T, ...) of the legs' offsets (T, L, ...), smoothed over `sigma` frames.

    Across frames on which no leg has any weight (T, L), it fades out over 3 `fade` frames.
    """
    eased = np.where(weights > 0, np.maximum(gaussian_filter(weights, sigma), 0.0), 0.0)
    shares = eased / np.maximum(eased.sum(axis=1, keepdims=True), TINY)
    mean = np.einsum("tl,tl...->t...", shares, offsets)
    return gaussian_filter(fade_offset(mean, weights.any(axis=1), 3 * fade, coast=0.1), sigma)
