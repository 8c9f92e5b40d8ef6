"""The `lock_feet` operation: turns a take's own contacts into goals for the foot lock."""

from functools import partial

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import Bools, Floats, Y, length, smoothstep
from ...motion.blending import blend
from ...motion.filters import close_gaps, dilate, envelope
from ...motion.loops import as_cycle
from ...solve import foot_lock
from ...solve.contacts import FootContacts, stances
from ...solve.foot_motion import NEAR_FLOOR, STILL_SPEED
from ..body_analysis import BodyAnalysis
from ..steps import StepWindow

# Distances are for a person.
_FLOOR_GIVE = 0.01  # m: no foot is pushed farther than this into the floor
_WOBBLE = 1.1  # radians for each m/s of noise: a flat foot that turns farther does so on purpose
_LONGEST_SLIDE = 0.35  # m: the leg alone cannot hold a foot that slides farther
_ANCHOR_DISTANCE = 0.001  # m: a foot is locked where it was before it had slid this far
_ROLLING_SPEED = 0.2  # m/s of the heel about the ball: a little more than a flat foot wobbles


def lock_feet(
    window: StepWindow,
    floor: float | None = None,
    fade: int = 9,
    carry: bool = False,
    until: int | None = None,
) -> Clip:
    """Lock each foot where it came down. With `carry`, the root's path gives way to the feet.

    After the frame `until`, a foot moves as it did before, but from where it was locked.
    """
    feet, clip = window.feet(floor), window.clip
    lock = partial(_locked, window.body, window.chosen_limbs(feet.legs.joints), carry)
    if window.stop - window.start == len(clip) and until is None:
        return as_cycle(
            clip, lambda cycle: lock(feet.in_clip(cycle), np.ones(len(cycle), bool), len(cycle))
        )
    locked = lock(feet, window.weights(fade) > 0.999, len(clip) if until is None else max(until, 0))
    # The lock's own fade has nearly ended at the step's ends, and this one makes sure of it.
    return blend(clip, locked, window.weights(fade // 3))


def _locked(
    body: BodyAnalysis,
    chosen: list[int],
    carry: bool,
    feet: FootContacts,
    frames: Bools,
    until: int,
) -> Clip:
    """The feet's clip with the `chosen` legs locked wherever they are down in `frames` (T,)."""
    clip, legs = feet.clip, feet.legs
    allowed = frames[:, None] & np.isin(np.arange(len(legs)), chosen)
    goals = locking_goals(feet, allowed, carry, until)
    locked = foot_lock.lock_feet(clip, legs, goals, move_root=carry)
    if not carry:
        return locked

    # A body that kneels or lies must not sink for the sake of its feet.
    before, after = (
        feet.in_clip(each).penetration(body.main_joints)[1][:, len(legs) :].max(axis=1)
        for each in (clip, locked)
    )
    sunk = np.maximum(after - np.maximum(before, 0.0) - _FLOOR_GIVE / 2, 0.0)
    if not sunk.any():
        return locked
    raised = locked.root_positions + envelope(sunk * legs.size, 0.15 * clip.fps)[:, None] * Y
    return foot_lock.lock_feet(locked.replace(root_positions=raised), legs, goals, move_root=False)


def locking_goals(
    feet: FootContacts, allowed: Bools, carry: bool, until: int
) -> foot_lock.FootGoals:
    """Goals that take the slip and the wobble out of feet that are down, where `allowed` (T, L)."""
    legs, fps = feet.legs, feet.clip.fps
    noise = _noise_speeds(feet, 1.5 if carry else 0.3)
    down = allowed & _lockable(feet, noise, carry)
    anchors = np.ones(down.shape)
    if not carry:
        for leg, start, stop in stances(down):
            slid = length(np.cumsum(feet.slip[start:stop, leg], axis=0)) / fps
            since_landing = np.maximum.accumulate(slid) - slid[0]
            anchors[start:stop, leg] = np.exp(-since_landing / _ANCHOR_DISTANCE)
            down[start:stop, leg] = slid[: max(until - start, 1)].max() < _LONGEST_SLIDE
    rotations, flat = _without_wobble(feet, down & (np.arange(len(down)) <= until)[:, None], noise)
    steadied = feet.in_clip(foot_lock.with_foot_rotations(feet.clip, legs, rotations))
    planted = down[..., None] & (flat[..., None] | steadied.pivots)

    # A foot that rolls quickly has no point at rest: it keeps that motion, and loses only its slip.
    pivot_moves = foot_lock.pivot_moves(steadied.soles, planted)
    kept = pivot_moves - (steadied.slip[1:] + steadied.slip[:-1]) / (2 * fps)
    is_quick = smoothstep((length(kept) * fps - noise[1:]) / STILL_SPEED)
    kept *= np.where(flat[1:] & flat[:-1], 0.0, is_quick)[..., None]
    kept[until:] = pivot_moves[until:]
    onto_floor = feet.standing & carry
    heights = _stance_heights(steadied.heights, (pivot_moves - kept)[..., 1], down, onto_floor)
    moves = foot_lock.planted_ankle_moves(legs, rotations, planted) + kept * legs.size
    return foot_lock.FootGoals(
        down,
        rotations,
        moves + feet.treadmill / fps,
        heights=heights * legs.size + feet.floor,
        floor=(np.minimum(feet.heights, 0.0) - _FLOOR_GIVE) * legs.size + feet.floor,
        anchors=anchors,
    )


def _lockable(feet: FootContacts, noise: Floats, carry: bool) -> Bools:
    """The frames (T, L) on which a foot can be locked."""
    fps = feet.clip.fps
    on_floor = feet.clearance < NEAR_FLOOR
    down = (feet.down | feet.weight_bearing) & on_floor
    if carry:
        down |= (
            dilate(feet.weight_bearing, fps / 30)
            & on_floor
            & (feet.slip_speed < noise + 2 * STILL_SPEED)
        )
    else:
        # A foot that rolls onto or off the floor may be in the air already. Holding it there would
        # leave less of the swing in which to catch up.
        is_firm = feet.down | (feet.turning_speed < _ROLLING_SPEED)
        for leg, start, stop in stances(down):
            if is_firm[start:stop, leg].any():
                down[start:stop, leg] = close_gaps(is_firm[start:stop, leg], stop - start)
    return down


def _noise_speeds(feet: FootContacts, slip_share: float) -> Floats:
    """The speed (T, L) under which a foot's motion is taken for error.

    It grows by `slip_share` of the speed at which the foot slips in that stance.
    """
    slips = np.zeros(feet.down.shape)
    for leg, start, stop in stances(feet.weight_bearing):
        slips[start:stop, leg] = np.median(feet.slip_speed[start:stop, leg])
    return 1.3 * STILL_SPEED + slip_share * dilate(slips, feet.clip.fps / 15)


def _without_wobble(feet: FootContacts, down: Bools, noise: Floats) -> tuple[Floats, Bools]:
    """Foot rotations (T, L, 4), held constant while a foot lies flat, and those frames (T, L)."""
    fps = feet.clip.fps
    flat = down & close_gaps(down & (feet.turning_speed < noise), 0.07 * fps)
    corrections = np.zeros((*flat.shape, 3))
    for leg, start, stop in stances(flat):
        rotations = feet.rotations[start:stop, leg]
        to_mean = quat.mul(quat.mean(rotations), quat.inv(rotations))
        corrections[start:stop, leg] = quat.to_rotvec(to_mean)
        largest = length(corrections[start:stop, leg]).max()
        flat[start:stop, leg] = largest < _WOBBLE * noise[start, leg]
    return foot_lock.corrected_rotations(feet.rotations, corrections, flat, fps), flat


def _stance_heights(heights: Floats, errors: Floats, down: Bools, onto_floor: Bools) -> Floats:
    """The feet's heights (T, L) while `down`, without the frame-to-frame `errors` (T - 1, L).

    A stance keeps its median height, or is put at 0 where `onto_floor` (T, L). The rest are NaN.
    """
    levelled = heights - np.concatenate([np.zeros_like(errors[:1]), np.cumsum(errors, axis=0)])
    wanted = np.where(onto_floor, 0.0, heights)
    goals = np.full(heights.shape, np.nan)
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        goals[span] = levelled[span] - np.median(levelled[span] - wanted[span])
    return goals
