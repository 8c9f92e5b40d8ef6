"""Puts a captured body on the ground by its beats: feet flat and locked, and jumps on parabolas.

Throughout, `down` (T, 2) says which feet are on the ground, and `airborne` (T,) when the body is
in the air.
"""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...body.legs import Legs, human_legs
from ...motion import Clip, quat
from ...motion.arrays import GRAVITY, GROUND, Bools, Floats, X, Y, Z, path_of, smoothstep
from ...motion.filters import envelope, gaussian_filter_fitted_ends, runs
from ...motion.resample import values_at
from ...solve import foot_lock
from ...solve.contacts import joint_contacts, stances
from ..beats import Beats, phase_mask, side_masks

MIN_LEVEL_CHANGE = 0.45  # metres: a jump that ends this much higher or lower lands on another level
_JOINT_RADIUS = 0.06  # metres from a joint to the skin, on which a lying body rests
_TREND_TIME = 1.0  # seconds of stepping, over which the travel is what the camera saw
_MAX_PENETRATION = 0.03  # metres below the floor that the foot lock can still make up for

# The estimator's noise makes a planted foot seem to tip, and to pivot, by up to this much.
_FALSE_PITCH = np.radians(15)
_FALSE_PIVOT_SPEED = np.radians(60)  # radians a second
_PUSH_OFF_TIME = 0.3  # seconds
# Rough shares of the body's mass at shoulder, elbow, wrist, hip, knee and ankle, on each side.
_MASS_SHARES = np.repeat([0.185, 0.022, 0.014, 0.188, 0.062, 0.029], 2)


def lowest_heights(clip: Clip, person: Humanoid) -> Floats:
    """The height (T,) of a humanoid's lowest point: a sole, or the skin under another joint."""
    joints = [0, person.roles["head"], *person.limbs(ARM).ravel(), *person.limbs(LEG)[:, 1]]
    soles = human_legs(person).soles(clip)[..., 1].min(axis=(1, 2))
    return np.minimum(soles, clip.positions(joints)[..., 1].min(axis=1) - _JOINT_RADIUS)


def centre_of_mass(limb_joints: Floats) -> Floats:
    """The centre of mass (T, 3) from the 12 limb joints (T, 12, 3), from shoulders to ankles."""
    return _MASS_SHARES @ limb_joints / _MASS_SHARES.sum()


def place_on_ground(clip: Clip, beats: Beats) -> tuple[Clip, float]:
    """Move the clip onto a floor at 0 and lock its feet. Returns it, and its floor's old height.

    One camera sees depth badly, so the height comes from the beats: unless they say that the body
    is in the air, its lowest point is on the floor.
    """
    person, fps = Humanoid.of(clip), clip.fps
    legs, down = human_legs(person), side_masks(beats.support, len(clip))
    airborne = phase_mask(beats.support, len(clip), "none")
    if airborne.all():  # then no frame would tell where the floor is
        airborne = ~airborne
    rotations, flat = _flatten_feet(clip.world(legs.ankles)[1], down, fps)
    clip = foot_lock.with_foot_rotations(clip, legs, rotations)

    heights, frames = lowest_heights(clip, person), np.arange(len(clip), dtype=float)
    levels = _ground_levels(heights, airborne, fps)
    height_shifts = values_at(frames[~airborne], (levels - heights)[~airborne], frames)
    clip = _shift_root(clip, gaussian_filter_fitted_ends(height_shifts, 0.08 * fps)[:, None] * Y)
    clip = _shift_root(clip, _foot_odometry(clip, legs, down))
    centres = centre_of_mass(clip.positions(person.limb_joints))
    clip = _shift_root(clip, _ballistic_shift(centres, airborne, fps))
    penetration = np.maximum(-_MAX_PENETRATION - lowest_heights(clip, person), 0)
    clip = _shift_root(clip, envelope(penetration, 0.1 * fps)[:, None] * Y)

    planted = legs.sole_flags(heels=flat, balls=down)
    steps = foot_lock.planted_ankle_moves(legs, rotations, planted)
    foot_heights = np.where(down, levels[:, None], np.nan)
    goals = foot_lock.FootGoals(down, rotations, steps, foot_heights, floor=0.0)
    clip = foot_lock.lock_feet(clip, legs, goals)
    clip = clip.replace(contacts=joint_contacts(legs, planted, clip.skeleton.names))
    return clip, float(np.median((heights - levels)[~airborne]))


def _shift_root(clip: Clip, shift: Floats) -> Clip:
    return clip.replace(root_positions=clip.root_positions + shift)


def _flatten_feet(rotations: Floats, down: Bools, fps: float) -> tuple[Floats, Bools]:
    """Take noise out of the feet's world rotations (T, 2, 4). Also returns when each lies flat.

    A foot that is `down` lies flat and keeps its heading, unless it clearly tiptoes or pivots.
    Before it lifts, its heel may rise by any amount, or the hips would dip to reach it.
    """
    headings = np.unwrap(quat.twist(rotations, Y), axis=0)
    pitches = -np.arcsin(np.clip(quat.rotate(rotations, Z)[..., 1], -1, 1))
    for leg in np.flatnonzero(down.any(axis=0)):  # seen from above, a flat foot seems to tip
        pitches[:, leg] -= max(np.median(pitches[down[:, leg], leg]), 0)
    flat, corrections = down.copy(), np.zeros((*down.shape, 3))
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        heading = gaussian_filter_fitted_ends(headings[span], 0.16 * fps)
        pivot_steps = np.diff(heading, prepend=heading[0])
        pivot_steps *= smoothstep(np.abs(pivot_steps) * fps / _FALSE_PIVOT_SPEED - 1)
        heading = np.cumsum(pivot_steps) + np.median(heading - np.cumsum(pivot_steps))
        pitch = gaussian_filter_fitted_ends(pitches[span], 0.04 * fps)
        push_off = max(len(pitch) - max(round(_PUSH_OFF_TIME * fps), 1), 0)
        heel_rise = np.zeros(len(pitch))
        if stop < len(down):
            heel_rise[push_off:] = pitch[push_off:] - max(pitch[push_off], 0)
        pitch = np.maximum(pitch * smoothstep(pitch / _FALSE_PITCH - 1), heel_rise)
        wanted = quat.mul(quat.about(Y, heading), quat.about(X, pitch))
        corrections[span] = quat.to_rotvec(quat.mul(wanted, quat.inv(rotations[span])))
        flat[span] = (pitch < 1e-3) & (pivot_steps == 0)
    return foot_lock.corrected_rotations(rotations, corrections, down, fps), flat


def _ground_levels(heights: Floats, airborne: Bools, fps: float) -> Floats:
    """The ground's height (T,) under the body, in metres above the lowest level that it visits.

    `heights` (T,) are those of the body's lowest point. Only a jump changes the level, since a
    slope is as likely to be an error in depth.
    """
    levels, window = np.zeros(len(heights)), max(round(0.2 * fps), 1)
    for start, stop in runs(airborne):
        if start and stop < len(heights):
            before, after = heights[max(start - window, 0) : start], heights[stop : stop + window]
            if abs(step := np.median(after) - np.median(before)) > MIN_LEVEL_CHANGE:
                levels[stop:] += step
    # The footage may begin or end in the air, below any level that is stood on.
    first_and_last = np.flatnonzero(~airborne)[[0, -1]]
    at_the_ends = levels[first_and_last] + heights[[0, -1]] - heights[first_and_last]
    lowest = at_the_ends.min()
    return levels - (lowest if lowest < levels.min() - MIN_LEVEL_CHANGE else levels.min())


def _foot_odometry(clip: Clip, legs: Legs, down: Bools) -> Floats:
    """The root shift (T, 3) that keeps the feet that are `down` from slipping.

    Its slow trend is left out, so that over several steps the travel is what the camera saw.
    """
    slips = np.diff(legs.soles(clip).mean(axis=2), axis=0) * GROUND
    stays_down = (down[1:] & down[:-1])[..., None]
    steps = -slips.sum(axis=1, where=stays_down) / np.maximum(stays_down.sum(axis=1), 1)
    # The trend pauses while both feet are down, since any slip then is an error.
    is_stepping = ~stays_down.all(axis=(1, 2))
    trend = gaussian_filter_fitted_ends(path_of(steps[is_stepping]), _TREND_TIME * clip.fps)
    steps[is_stepping] -= np.diff(trend, axis=0)
    return gaussian_filter_fitted_ends(path_of(steps), 0.06 * clip.fps)


def _ballistic_shift(centres: Floats, airborne: Bools, fps: float) -> Floats:
    """The root shift (T, 3) that puts the centre of mass (T, 3) on a parabola during each jump."""
    shift = np.zeros(centres.shape)
    for start, stop in runs(airborne):
        if start and stop < len(centres) and stop - start > 2:
            span, seconds = slice(start - 1, stop + 1), (stop - start + 1) / fps
            phase = np.linspace(0, 1, stop - start + 2)[:, None]
            line = centres[start - 1] + phase * (centres[stop] - centres[start - 1])
            arc = GRAVITY / 2 * seconds**2 * phase * (1 - phase) * Y
            gravity_ratio = np.sum((centres[span] - line) * arc) / np.sum(arc * arc)
            if 0.5 < gravity_ratio < 1.5:  # otherwise it is slow motion, or no free flight
                shift[span] = line + max(gravity_ratio, 0.8) * arc - centres[span]
    return gaussian_filter_fitted_ends(shift, 0.03 * fps)
