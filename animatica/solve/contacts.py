"""Foot contact detection: on which frames each foot is down, and on which part of its sole.

A foot is down if it is stationary or bears weight. It is stationary while a point of its sole is
low and still. It bears weight while it is the slowest low foot under an upright body, even if it
slides, as the feet of generated motion often do.
"""

from functools import cached_property

import numpy as np

from ..body.legs import Legs, heel_and_ball
from ..motion import Clip
from ..motion.arrays import Bools, Floats, length
from ..motion.filters import close_gaps, gaussian_filter, runs
from .floor import estimate_floor, treadmill_velocity
from .foot_motion import NEAR_FLOOR, ON_FLOOR, SKID_SPEED, STILL_SPEED, FootMotion

_FLICKER = 0.04  # s: a shorter break in a stance is noise
_SHORTEST_STANCE = 0.08  # s: less than a sprinter's, so a shorter one is a foot that swings by
_RESTING_SHARE = 0.35  # of a stance: a foot that rests for less only pauses as it slides
_PIVOT_HEIGHT_COST = 5.0  # m/s for each metre: of two equally slow points, the lower is the pivot
_TOUCH_SPEED = 1.5 * STILL_SPEED  # m/s: a point that rests gets this slow at least once
_SETTLE_SPEED = 2 * STILL_SPEED  # m/s: it then rests for as long as it is slower than this
_PERCH_TIME = 0.25  # s: a point above the floor rests on a step or a box if it is still this long


class FootContacts(FootMotion):
    """A clip's feet, with their floor and their contacts. Make one with `detect_contacts`."""

    @cached_property
    def planted(self) -> Bools:
        """Whether each sole point (T, L, P) is on the ground.

        Stationary points are. A foot that bears weight but is stationary for little of its stance
        is sliding, and then the points that it pivots on count too, for that whole stance.
        """
        sliding = self.weight_bearing.copy()
        for leg, start, stop in stances(self.weight_bearing):
            if self.stationary[start:stop, leg].any(axis=1).mean() > _RESTING_SHARE:
                sliding[start:stop, leg] = False
        on_ground = self.pivots | (self.rolling_speeds < STILL_SPEED)
        return self.stationary | (sliding[..., None] & on_ground)

    @cached_property
    def down(self) -> Bools:
        """Whether any part of each foot (T, L) is on the ground."""
        return self.planted.any(axis=2)

    @cached_property
    def stationary(self) -> Bools:
        """Whether each sole point (T, L, P) is still, on the floor or on something higher."""
        size = self.legs.size
        # The speed limits scale with size. For a small body, loosen them by up to 2 times.
        speeds = length(self.velocities) * size / max(size, min(2 * size, 1))
        return _resting_points(self.soles, speeds, self.clip.fps)

    @cached_property
    def weight_bearing(self) -> Bools:
        """Whether each foot (T, L) is in the stance phase of a step on the floor, sliding or not.

        A foot that swings just over the floor is as low, but then another foot is slower.
        """
        speeds, level = self.slip_speed, ~self.moving_vertically
        # A still foot on a step can carry the body too, and then a lower, faster one does not.
        highest = np.where(self.still, 5 * NEAR_FLOOR, NEAR_FLOOR)
        candidates = self.upright & (self.clearance < highest) & level
        slowest = np.where(candidates, speeds, np.inf).min(axis=1, keepdims=True)
        carrying = candidates & (speeds <= np.minimum(1.2 * slowest, SKID_SPEED))
        carrying &= ~self.in_free_fall[:, None] | (self.clearance < 0)
        dragged = level & (self.clearance < ON_FLOOR / 2) & (speeds < 3 * STILL_SPEED)
        on_floor = self.upright & (self.clearance < NEAR_FLOOR)
        bearing = on_floor & (carrying | dragged | (speeds < 1.5 * STILL_SPEED))
        return _without_landing_and_lift_off(bearing, speeds, self.clip.fps)

    @cached_property
    def pivots(self) -> Bools:
        """The sole points (T, L, P) that each foot turns about: its heel's, or its ball's."""
        costs = self.rolling_speeds + self.soles[..., 1] * _PIVOT_HEIGHT_COST
        costs = gaussian_filter(costs, _FLICKER * self.clip.fps)
        heel, ball = (points.min(axis=2) for points in heel_and_ball(costs))
        return self.legs.sole_flags(heel < ball, ball <= heel)

    def by_joint(self) -> dict[str, Bools]:
        """The contacts as `Clip.contacts` has them: flags (T,) by ankle and toe joint name."""
        return joint_contacts(self.legs, self.planted, self.clip.skeleton.names)


def detect_contacts(clip: Clip, legs: Legs, expected_floor: float | None = None) -> FootContacts:
    """Estimate a clip's floor and treadmill velocity, and find its foot contacts against them.

    `expected_floor` is the height in metres to prefer, if the body stands on several levels.
    """
    feet = FootMotion(clip, legs, 0.0, np.zeros(3))
    if (treadmill := treadmill_velocity(feet)).any():
        feet = FootMotion(clip, legs, 0.0, treadmill)
    return FootContacts(clip, legs, estimate_floor(feet, expected_floor), treadmill)


def _resting_points(positions: Floats, speeds: Floats, fps: float) -> Bools:
    """Which of each foot's points rest (T, L, P), by thresholds on speed with hysteresis.

    `positions` (T, L, P, 3) are measured from the floor, and `speeds` (T, L, P) are in m/s.
    """
    heights = positions[..., 1]
    lowest = heights.min(axis=2)
    still = speeds < STILL_SPEED
    is_low_point = heights < lowest[..., None] + NEAR_FLOOR
    slow = np.where(is_low_point, speeds < _SETTLE_SPEED, still)
    resting = np.zeros(speeds.shape, bool)
    for leg, point in np.ndindex(speeds.shape[1:]):
        for start, stop in runs(slow[:, leg, point]):
            span, foot_heights = (slice(start, stop), leg, point), lowest[start:stop, leg]
            if foot_heights.min() < NEAR_FLOOR:
                lifted = foot_heights > 2 * NEAR_FLOOR  # slowly, as in a balance
                resting[span] = (speeds[span].min() < _TOUCH_SPEED) & ~lifted
            elif still[span].sum() > _PERCH_TIME * fps:
                resting[span] = np.ptp(positions[span][still[span]], axis=0).max() < NEAR_FLOOR
    return resting


def stances(down: Bools) -> list[tuple[int, int, int]]:
    """The leg, start frame and stop frame of each run of frames on which a foot (T, L) is down."""
    return [(leg, *span) for leg, foot in enumerate(down.T) for span in runs(foot)]


def split_drifting_stances(
    down: Bools, positions: Floats, limit: float, half_step: int, settle: int = 0
) -> Bools:
    """`down` (T, L), with a step put in wherever a foot drifts `limit` from where it came down.

    `positions` (T, L, D) are the feet's. The foot is up for `half_step` frames on either side of
    that moment. Its motion in the first and last `settle` frames of a stance does not count.
    """
    down = down.copy()
    for leg, start, stop in stances(down):
        while start + settle < stop - settle:
            path = positions[start + settle : stop - settle, leg]
            too_far = length(path - path[0]) >= limit
            if not too_far.any():
                break
            step = start + settle + int(too_far.argmax())
            down[max(step - half_step, start) : step + half_step, leg] = False
            start = step + half_step
    return down


def joint_contacts(legs: Legs, planted: Bools, names: tuple[str, ...]) -> dict[str, Bools]:
    """Planted sole points (T, L, P) as `Clip.contacts`: flags (T,) by ankle and toe joint name."""
    heels, balls = (points.any(axis=2).T for points in heel_and_ball(planted))
    flags = dict(zip(legs.toes, balls, strict=True))
    flags |= dict(zip(legs.ankles[legs.has_heel], heels[legs.has_heel], strict=True))
    return {names[joint]: flags[joint] for joint in sorted(flags)}


def _without_landing_and_lift_off(down: Bools, speeds: Floats, fps: float) -> Bools:
    """Stances (T, L) cut to the frames from where the foot has slowed to where it speeds up."""
    trimmed = np.zeros_like(down)
    for leg, foot in enumerate(down.T):
        for start, stop in runs(close_gaps(foot, _FLICKER * fps)):
            speed = speeds[start:stop, leg]
            # The 65th percentile. `np.quantile` would be the slowest step of contact detection.
            usual = float(np.interp(0.65 * (len(speed) - 1), np.arange(len(speed)), np.sort(speed)))
            limit = max(1.25 * usual, 1.2 * STILL_SPEED)
            slow = close_gaps(speed <= limit, stop - start)
            cut_by_the_clip = start == 0 or stop == len(foot)
            if slow.sum() > _SHORTEST_STANCE * fps or cut_by_the_clip:
                trimmed[start:stop, leg] = slow
    return trimmed
