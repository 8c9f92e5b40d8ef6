"""Puts a captured body on the ground by its beats: feet flat and held, and arcs in the air."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.legs import Legs, human_legs
from ..motion import Clip, quat
from ..motion.arrays import Bools, Floats, smoothstep
from ..motion.axes import GROUND, X, Y, Z
from ..motion.filters import envelope, fade_offset, gaussian_filter_fitted_ends, runs
from ..motion.resample import values_at
from ..solve import ik
from ..solve.contacts import named_contacts, stances
from ..solve.foot_lock import plant
from .beats import Beats, during, sides

_GRAVITY = 9.81
STOREY = 0.45  # metres: a jump that ends this much higher or lower ends on another level
_FLESH = 0.06  # metres under a joint that is lain on
# A foot that is down only seems to tip by less, or to turn by less in a second.
_TIPTOE, _PIVOT = np.radians(15), np.radians(60)


def lowest(clip: Clip) -> Floats:
    """The height (T,) of the body's lowest point."""
    person = Humanoid.of(clip)
    joints = [0, person.roles["head"], *person.limbs(ARM).ravel(), *person.limbs(LEG)[:, 1]]
    soles = human_legs(person).soles(clip)[..., 1].min(axis=(1, 2))
    return np.minimum(soles, clip.positions(joints)[..., 1].min(axis=1) - _FLESH)


def balance_point(limbs: Floats) -> Floats:
    """The centre of mass, from the 12 limb joints (T, 12, 3), by their rough shares of it."""
    shares = np.repeat([0.185, 0.022, 0.014, 0.188, 0.062, 0.029], 2)
    return shares @ limbs / shares.sum()


def grounded(clip: Clip, beats: Beats) -> tuple[Clip, float]:
    """Also the height that its lowest level had, which is now 0."""
    person, fps = Humanoid.of(clip), clip.fps
    legs, down = human_legs(person), sides(beats.support, len(clip))
    flying = during(beats.support, len(clip), "none")
    flying &= not flying.all()
    clip, flat = _levelled(clip, legs, down)
    heights, frames = lowest(clip), np.arange(len(clip))
    levels = _levels(heights, flying, fps)
    rises = values_at(frames[~flying] * 1.0, (levels - heights)[~flying], frames * 1.0)
    clip = _moved(clip, gaussian_filter_fitted_ends(rises, 0.08 * fps)[:, None] * Y)
    clip = _moved(clip, _odometry(clip, legs, down))

    limbs = np.concatenate([person.limbs(ARM).T[:3], person.limbs(LEG).T[:3]]).ravel()
    clip = _moved(clip, _arcs(balance_point(clip.positions(limbs)), flying, fps))
    clip = _moved(clip, envelope(np.maximum(-0.03 - lowest(clip), 0), 0.1 * fps)[:, None] * Y)
    held = np.stack([down & flat, down], axis=2)
    clip = plant(clip, legs, held, np.where(down, levels[:, None], np.nan), floor=0.0)
    floor = float(np.median((heights - levels)[~flying]))
    return clip.replace(contacts=named_contacts(legs, held, clip.skeleton.names)), floor


def _moved(clip: Clip, shift: Floats) -> Clip:
    return clip.replace(root_positions=clip.root_positions + shift)


def _levelled(clip: Clip, legs: Legs, down: Bools) -> tuple[Clip, Bools]:
    """Feet that are down lie flat and keep their heading, unless they plainly do not."""
    ankles, fps = legs.joints[:, 2], clip.fps
    turns = clip.world(ankles)[1]
    ahead = quat.rotate(turns, Z)
    headings = np.unwrap(quat.twist(turns, Y), axis=0)
    pitches = -np.arcsin(np.clip(ahead[..., 1], -1, 1))
    for leg in np.flatnonzero(down.any(axis=0)):  # seen from above, a flat foot seems to tip
        pitches[:, leg] -= max(np.median(pitches[down[:, leg], leg]), 0)
    flat, changes = down.copy(), np.zeros((*down.shape, 3))
    for leg, start, stop in stances(down):
        span = slice(start, stop), leg
        heading, pitch = (
            gaussian_filter_fitted_ends(headings[span], 0.16 * fps),
            gaussian_filter_fitted_ends(pitches[span], 0.04 * fps),
        )
        turning = np.diff(heading, prepend=heading[0])
        turning *= smoothstep(np.abs(turning) * fps / _PIVOT - 1)
        heading = np.cumsum(turning) + np.median(heading - np.cumsum(turning))
        pitch = pitch * smoothstep(pitch / _TIPTOE - 1)
        wanted = quat.mul(quat.about(Y, heading), quat.about(X, pitch))
        changes[span] = quat.to_rotvec(quat.mul(wanted, quat.inv(turns[span])))
        flat[span] = (pitch < 1e-3) & (turning == 0)
    for leg, known in enumerate(down.T):
        changes[:, leg] = fade_offset(changes[:, leg], known, 0.2 * fps, coast=0.1)
    rotations = clip.rotations.copy()
    rotations[:, ankles] = ik.turned(rotations[:, ankles], turns, quat.from_rotvec(changes))
    return clip.replace(rotations=rotations), flat


def _levels(heights: Floats, flying: Bools, fps: float) -> Floats:
    """The ground's height (T,). Only a jump changes it: a slope is as likely a fault of depth."""
    levels, near = np.zeros(len(heights)), max(round(0.2 * fps), 1)
    for start, stop in runs(flying):
        if start and stop < len(heights):
            before, after = heights[max(start - near, 0) : start], heights[stop : stop + near]
            step = np.median(after) - np.median(before)
            levels[stop:] += step * (abs(step) > STOREY)
    # The footage may begin or end in the air, below any level that is stood on.
    grounded = np.flatnonzero(~flying)[[0, -1]]
    below = levels[grounded] + heights[[0, -1]] - heights[grounded]
    return levels - min([levels.min(), *below[below < levels.min() - STOREY]])


def _odometry(clip: Clip, legs: Legs, down: Bools) -> Floats:
    """The shift (T, 3) that stills the feet that are down, and in time gives way to the camera."""
    slips = np.diff(legs.soles(clip).mean(axis=2), axis=0) * GROUND
    held = (down[1:] & down[:-1])[..., None]
    steps = -(slips * held).sum(axis=1) / np.maximum(held.sum(axis=1), 1)
    shift = np.concatenate([np.zeros((1, 3)), np.cumsum(steps, axis=0)])
    shift = gaussian_filter_fitted_ends(shift, 0.06 * clip.fps)
    # The camera's word counts only as far as feet are lifted: a body that stands goes nowhere.
    stepping = np.cumsum(~down.all(axis=1)) / clip.fps
    even = np.arange(0, stepping[-1] + 0.1, 0.1)
    trend = values_at(stepping + 1e-9 * np.arange(len(shift)), shift, even)
    trend = gaussian_filter_fitted_ends(np.pad(trend, ((30, 30), (0, 0)), "reflect"), 10)[30:-30]
    return shift - gaussian_filter_fitted_ends(values_at(even, trend, stepping), 0.2 * clip.fps)


def _arcs(centres: Floats, flying: Bools, fps: float) -> Floats:
    """The shift (T, 3) that puts the centre of mass on a parabola, if the footage is near one."""
    shift = np.zeros(centres.shape)
    for start, stop in runs(flying):
        if start and stop < len(centres) and stop - start > 2:
            span, seconds = slice(start - 1, stop + 1), (stop - start + 1) / fps
            share = np.linspace(0, 1, stop - start + 2)[:, None]
            line = centres[start - 1] + share * (centres[stop] - centres[start - 1])
            rise = _GRAVITY / 2 * seconds**2 * share * (1 - share) * Y
            seen = np.sum((centres[span] - line) * rise) / np.sum(rise * rise)
            if 0.5 < seen < 1.5:  # else it is slow motion, or no free flight
                shift[span] = line + max(seen, 0.8) * rise - centres[span]
    return gaussian_filter_fitted_ends(shift, 0.03 * fps)
