"""Puts a captured body on the ground by its beats: feet flat and locked, and jumps on parabolas."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG
from ...body.legs import Legs, human_legs
from ...motion import Clip, quat
from ...motion.arrays import GRAVITY, GROUND, Bools, Floats, X, Y, Z, smoothstep
from ...motion.filters import envelope, gaussian_filter_fitted_ends, runs
from ...motion.resample import values_at
from ...solve import foot_lock
from ...solve.contacts import joint_contacts, stances
from ..beats import Beats, phase_mask, side_masks

STOREY = 0.45  # m: a jump that ends this much higher or lower ends on another level
_FLESH = 0.06  # m under a joint that is lain on
_DEEPEST = 0.03  # m under the floor that the foot lock can still make up for
# The estimator's noise makes a planted foot seem to tip, and to pivot, by up to this much.
_FALSE_PITCH = np.radians(15)
_FALSE_PIVOT_SPEED = np.radians(60)  # a second
# Rough shares of the body's mass at shoulder, elbow, wrist, hip, knee and ankle, on each side.
_MASS_SHARES = np.repeat([0.185, 0.022, 0.014, 0.188, 0.062, 0.029], 2)


def lowest_heights(clip: Clip) -> Floats:
    """The height (T,) of a humanoid's lowest point: a sole, or the flesh under another joint."""
    person = Humanoid.of(clip)
    joints = [0, person.roles["head"], *person.limbs(ARM).ravel(), *person.limbs(LEG)[:, 1]]
    soles = human_legs(person).soles(clip)[..., 1].min(axis=(1, 2))
    return np.minimum(soles, clip.positions(joints)[..., 1].min(axis=1) - _FLESH)


def centre_of_mass(limb_joints: Floats) -> Floats:
    """The centre of mass (T, 3) from the 12 limb joints (T, 12, 3), from shoulders to ankles."""
    return _MASS_SHARES @ limb_joints / _MASS_SHARES.sum()


def grounded(clip: Clip, beats: Beats) -> tuple[Clip, float]:
    """The clip standing on a floor at 0 with its feet locked, and the height it stood at before.

    One camera sees depth badly, so the height comes from the beats: unless they say that the body
    is in the air, its lowest point is on the floor.
    """
    person, fps = Humanoid.of(clip), clip.fps
    legs, down = human_legs(person), side_masks(beats.support, len(clip))
    flying = phase_mask(beats.support, len(clip), "none")
    if flying.all():
        flying = ~flying
    rotations, flat = _flat_feet(clip.world(legs.ankles)[1], down, fps)
    clip = foot_lock.with_foot_rotations(clip, legs, rotations)

    heights, frames = lowest_heights(clip), np.arange(len(clip), dtype=float)
    storeys = _storeys(heights, flying, fps)
    rises = values_at(frames[~flying], (storeys - heights)[~flying], frames)
    clip = _moved(clip, gaussian_filter_fitted_ends(rises, 0.08 * fps)[:, None] * Y)
    clip = _moved(clip, _foot_odometry(clip, legs, down))
    limb_joints = np.concatenate([person.limbs(ARM).T, person.limbs(LEG).T]).ravel()
    clip = _moved(clip, _ballistic_shift(centre_of_mass(clip.positions(limb_joints)), flying, fps))
    too_deep = np.maximum(-_DEEPEST - lowest_heights(clip), 0)
    clip = _moved(clip, envelope(too_deep, 0.1 * fps)[:, None] * Y)

    planted = legs.sole_flags(heels=flat, balls=down)
    steps = foot_lock.ankle_steps(legs, rotations, planted)
    foot_heights = np.where(down, storeys[:, None], np.nan)
    clip = foot_lock.lock_feet(
        clip, legs, foot_lock.FootGoals(down, rotations, steps, foot_heights, floor=0.0)
    )
    clip = clip.replace(contacts=joint_contacts(legs, planted, clip.skeleton.names))
    return clip, float(np.median((heights - storeys)[~flying]))


def _moved(clip: Clip, shift: Floats) -> Clip:
    return clip.replace(root_positions=clip.root_positions + shift)


def _flat_feet(rotations: Floats, down: Bools, fps: float) -> tuple[Floats, Bools]:
    """Foot rotations (T, L, 4) without false tipping and pivoting, and where a foot is flat (T, L).

    A foot that is `down` lies flat and keeps its heading, unless it clearly tiptoes or pivots.
    """
    headings = np.unwrap(quat.twist(rotations, Y), axis=0)
    pitches = -np.arcsin(np.clip(quat.rotate(rotations, Z)[..., 1], -1, 1))
    for leg in np.flatnonzero(down.any(axis=0)):  # seen from above, a flat foot seems to tip
        pitches[:, leg] -= max(np.median(pitches[down[:, leg], leg]), 0)
    flat, corrections = down.copy(), np.zeros((*down.shape, 3))
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        heading = gaussian_filter_fitted_ends(headings[span], 0.16 * fps)
        pivoting = np.diff(heading, prepend=heading[0])
        pivoting *= smoothstep(np.abs(pivoting) * fps / _FALSE_PIVOT_SPEED - 1)
        heading = np.cumsum(pivoting) + np.median(heading - np.cumsum(pivoting))
        pitch = gaussian_filter_fitted_ends(pitches[span], 0.04 * fps)
        pitch = pitch * smoothstep(pitch / _FALSE_PITCH - 1)
        wanted = quat.mul(quat.about(Y, heading), quat.about(X, pitch))
        corrections[span] = quat.to_rotvec(quat.mul(wanted, quat.inv(rotations[span])))
        flat[span] = (pitch < 1e-3) & (pivoting == 0)
    return foot_lock.corrected_rotations(rotations, corrections, down, fps), flat


def _storeys(heights: Floats, flying: Bools, fps: float) -> Floats:
    """The height (T,) of the level that the body is on, over the lowest level that it visits.

    `heights` (T,) are its lowest point's. Only a jump changes the level, since a slope is as likely
    to be an error in depth.
    """
    levels, window = np.zeros(len(heights)), max(round(0.2 * fps), 1)
    for start, stop in runs(flying):
        if start and stop < len(heights):
            before, after = heights[max(start - window, 0) : start], heights[stop : stop + window]
            if abs(step := np.median(after) - np.median(before)) > STOREY:
                levels[stop:] += step
    # The footage may begin or end in the air, below any level that is stood on.
    first_and_last = np.flatnonzero(~flying)[[0, -1]]
    at_the_ends = levels[first_and_last] + heights[[0, -1]] - heights[first_and_last]
    return levels - min([levels.min(), *at_the_ends[at_the_ends < levels.min() - STOREY]])


def _foot_odometry(clip: Clip, legs: Legs, down: Bools) -> Floats:
    """The root shift (T, 3) that keeps the feet that are `down` from slipping.

    Its slow trend is left out, so that over several steps the travel is what the camera saw.
    """
    slips = np.diff(legs.soles(clip).mean(axis=2), axis=0) * GROUND
    stays_down = (down[1:] & down[:-1])[..., None]
    steps = -(slips * stays_down).sum(axis=1) / np.maximum(stays_down.sum(axis=1), 1)
    shift = np.concatenate([np.zeros((1, 3)), np.cumsum(steps, axis=0)])
    shift = gaussian_filter_fitted_ends(shift, 0.06 * clip.fps)
    # The trend is taken on a clock that runs only while a foot is up: standing still goes nowhere.
    clock = np.cumsum(~down.all(axis=1)) / clip.fps
    tenths = np.arange(0, clock[-1] + 0.1, 0.1)
    trend = values_at(clock + 1e-9 * np.arange(len(shift)), shift, tenths)
    trend = gaussian_filter_fitted_ends(np.pad(trend, ((30, 30), (0, 0)), "reflect"), 10)[30:-30]
    return shift - gaussian_filter_fitted_ends(values_at(tenths, trend, clock), 0.2 * clip.fps)


def _ballistic_shift(centres: Floats, flying: Bools, fps: float) -> Floats:
    """The root shift (T, 3) that puts the centre of mass (T, 3) on a parabola during each jump."""
    shift = np.zeros(centres.shape)
    for start, stop in runs(flying):
        if start and stop < len(centres) and stop - start > 2:
            span, seconds = slice(start - 1, stop + 1), (stop - start + 1) / fps
            phase = np.linspace(0, 1, stop - start + 2)[:, None]
            line = centres[start - 1] + phase * (centres[stop] - centres[start - 1])
            arc = GRAVITY / 2 * seconds**2 * phase * (1 - phase) * Y
            seen_gravity = np.sum((centres[span] - line) * arc) / np.sum(arc * arc)
            if 0.5 < seen_gravity < 1.5:  # else it is slow motion, or no free flight
                shift[span] = line + max(seen_gravity, 0.8) * arc - centres[span]
    return gaussian_filter_fitted_ends(shift, 0.03 * fps)
