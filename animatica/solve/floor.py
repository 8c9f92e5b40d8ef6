"""The floor estimate: how high the ground is, and how fast it runs under a walk on the spot."""

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats, Y, length, unit
from ..motion.filters import derivative, runs
from .foot_motion import NEAR_FLOOR, ON_FLOOR, STILL_SPEED, FootMotion

_MIN_SHARE = 0.15  # the least share of frames, or of heights, that a level is judged by
_SAMPLED_POSES = 30
_PLATFORM = 0.2  # m for a person: a level this far up may be a box or a bed, and not the floor
_WALKING_HIP = 0.4  # of a leg's length: feet that move under a lower hip take no steps
_TREADMILL_AGREEMENT = 0.6  # how much of the low feet's motion must go the ground's way
_STRIDING_SPEED = 0.25  # m/s for a person: feet that are slower only shuffle


def estimate_floor(feet: FootMotion, expected: float | None = None) -> float:
    """The world height in metres of the level that the body stands on.

    It prefers a level near `expected` (by default 0, or the rest pose's floor), or else the median.
    If that level is a raised platform, it returns the lowest level instead. The `feet` may be
    measured from any floor.
    """
    legs = feet.legs
    heights = feet.lowest_clearance[feet.supported] * legs.size + feet.floor
    if len(heights) < _MIN_SHARE * len(feet.clip):
        return _lowest_level(feet)
    usual = float(np.median(heights))
    low = expected_floor(legs, usual, expected)
    high = low + legs.padding[1]
    as_expected = heights[np.abs(np.clip(heights, low, high) - heights) < ON_FLOOR * legs.size]
    level = float(np.median(as_expected)) if len(as_expected) > _MIN_SHARE * len(heights) else usual
    if level > high and level > (lowest := _lowest_level(feet)) + 5 * NEAR_FLOOR * legs.size:
        return lowest
    return level


def expected_floor(legs: Legs, level: float, given: float | None) -> float:
    """The floor's height if `given`, else 0 or the rest pose's, whichever is nearer `level`."""
    if given is not None:
        return given
    return min(0.0, legs.rest_floor, key=lambda height: abs(height - level))


def _lowest_level(feet: FootMotion) -> float:
    """The world height of the lowest level that feet keep coming to rest on.

    A level high above the rest pose's floor counts only if the body walks on it.
    """
    legs, heights = feet.legs, feet.heights
    resting = (length(feet.velocities) < STILL_SPEED).any(axis=2)
    levels = heights[resting] if resting.any(axis=1).mean() > _MIN_SHARE else heights.min(axis=1)
    level = float(np.median(levels[levels <= np.quantile(levels, 0.1) + NEAR_FLOOR]))

    upright = feet.hip_heights > level + _WALKING_HIP * legs.length / legs.size
    down = resting & upright & (heights < level + NEAR_FLOOR)
    steps = sum(len(runs(foot)) for foot in down.T) - len(legs)
    default = (max(legs.rest_floor, 0.0) - feet.floor) / legs.size
    if feet.supported.mean() < _MIN_SHARE:
        # The feet of a body that lies or crawls rest on their sides, so their soles mislead.
        bottom = (_usual_bottom(feet.clip) - feet.floor) / legs.size
        # One sunken knee does not move the floor, or a repair would lift the hands off it.
        is_near = level > default - 1.5 * _PLATFORM
        level = float(np.clip(bottom, default, max(level, default))) if is_near else level
    if level > default + NEAR_FLOOR and feet.seated.mean() > 1 - _MIN_SHARE:
        level = default  # seated feet dangle
    comes_down = level > default + 2 * _PLATFORM and abs(heights.min() - default) < _PLATFORM / 2
    if comes_down or (level >= default + _PLATFORM and steps < 2):
        level = default
    return level * legs.size + feet.floor


def _usual_bottom(clip: Clip) -> float:
    """The median world height of a body's lowest point: of its skin, or else of its joints."""
    skeleton = clip.skeleton
    positions, rotations = clip[:: len(clip) // _SAMPLED_POSES + 1].world()
    heights, ups = positions[..., 1].copy(), quat.rotate(quat.inv(rotations), Y)
    for name, points in skeleton.shape.skin.items() if skeleton.shape else ():
        if name in skeleton.names:
            heights[:, skeleton.index(name)] += (ups[:, skeleton.index(name)] @ points.T).min(
                axis=1
            )
    return float(np.median(heights.min(axis=1)))


def treadmill_velocity(feet: FootMotion) -> Floats:
    """The ground's velocity (3,) in m/s under a walk on the spot, or zeros for any other motion.

    In such a walk the body stays, and whichever foot is lowest moves back at one speed.
    """
    clip, heights = feet.clip, feet.soles[..., 1]
    low = heights < np.quantile(feet.heights.min(axis=1), 0.2) + ON_FLOOR * 0.75
    velocities = derivative(feet.soles * GROUND, clip.fps)[low] * feet.legs.size
    velocity = np.median(velocities, axis=0)
    speed = float(length(velocity))
    even = np.mean(length(velocities - velocity) < 0.5 * speed) > _TREADMILL_AGREEMENT
    root_travel = length((clip.root_positions[-1] - clip.root_positions[0]) * GROUND)
    stays = root_travel < 0.25 * speed * len(clip) / clip.fps
    return velocity if speed > STILL_SPEED * feet.legs.size and even and stays else np.zeros(3)


def rough_treadmill_velocity(feet: FootMotion) -> Floats:
    """`treadmill_velocity` (3,) for a clip that is known to stay on the spot, and may be keyed.

    The low feet of a keyed cycle need only go one way. Their speed and height may be uneven.
    """
    if feet.treadmill.any():
        return feet.treadmill
    low = feet.heights <= np.quantile(feet.heights, 0.3, axis=0)
    velocities = derivative(feet.soles[:, :, -1] * GROUND, feet.clip.fps)[low]
    striding = np.median(length(velocities)) > _STRIDING_SPEED
    if striding and length(unit(velocities).mean(axis=0)) > _TREADMILL_AGREEMENT:
        return np.median(velocities, axis=0) * feet.legs.size
    return np.zeros(3)
