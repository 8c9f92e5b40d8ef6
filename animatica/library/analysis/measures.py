"""Measures of a clip on each frame: its speed, heading, posture and gait.

All motion is on SOMA-30 with the floor at 0, so the thresholds are plain metres. That body's hips
are 1.0 m high when it stands.
"""

from functools import cached_property

import numpy as np

from ...body.standard import SOMA30
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Bools, Floats, Y, length, unit
from ...motion.filters import derivative, gaussian_filter, gaussian_filter_fitted_ends
from .. import states
from ..body import FPS
from ..states import State
from .features import ANKLES, HANDS, matching_features

_SWAY_FRAMES = 0.25 * FPS  # anything quicker is the swing of a step, and not travel or turning
_LURCH_FRAMES = 0.8 * FPS  # likewise for a crawl, which is slower
_TRAVEL_SPEED = 0.35  # m/s: an upright body that is slower only shifts its weight
_LOW_TRAVEL_SPEED = 0.15  # m/s, likewise for a crawl
RUN_SPEED = 2.1  # m/s at which people break into a run
_RUN_FLIGHT = 0.12  # the share of a slower run, such as a backward one, that is in the air
_AIRBORNE = 0.035  # m by which the lowest foot joint is higher than when it stands
_ONE_SIDED = 1.25  # times as fast as the other side
_FOOT_HEIGHTS = {"Foot": 0.075, "ToeBase": 0.025}  # m, of a foot that stands

# The greatest heights in metres of a joint in each posture:
_FLOOR_HIPS, _FLOOR_KNEE, _FLOOR_WRIST = 0.3, 0.16, 0.2  # that rests on the floor
_LYING_HEAD, _CRAWLING_HEAD = 0.55, 0.75  # it may be propped up on the elbows
_ALL_FOURS_HIPS, _CROUCHING_HIPS, _SEATED_HIPS = 0.66, 0.72, 0.85  # a stool can be high
_KNEELING_HIPS = 0.25  # the least: lower hips sit on the floor
_PRONE = 0.5  # `uprightness` at a tilt of 60°
# A seat is what holds up a body whose thighs are level and whose weight is not over its feet.
_LEVEL_THIGH = 0.36  # m of the hips above the knees
_OFF_BALANCE, _FEET_AHEAD = 0.18, 0.08  # m of the feet from under the trunk, and before the hips


class Measures:
    """A clip in the library's form, and what is measured on its T frames."""

    def __init__(self, clip: Clip) -> None:
        self.clip, self.frames = clip, len(clip)
        self._positions = clip.positions()
        self.features = matching_features(clip)

    def joint(self, name: str) -> Floats:
        """A joint's world position (T, 3)."""
        return self._positions[:, SOMA30.index(name)]

    def pair(self, part: str) -> Floats:
        """The world positions (T, 2, 3) of a left and a right joint, such as "Hand"."""
        return np.stack([self.joint(side + part) for side in ("Left", "Right")], axis=1)

    @cached_property
    def velocities(self) -> Floats:
        """The body's velocity (T, 3) over the ground in m/s, without its sway."""
        path = self.clip.root_positions * GROUND
        upright, low = (gaussian_filter(path, sigma) for sigma in (_SWAY_FRAMES, _LURCH_FRAMES))
        return self._by_height(derivative(upright, FPS), derivative(low, FPS))

    @cached_property
    def speeds(self) -> Floats:
        return length(self.velocities)

    @cached_property
    def headings(self) -> Floats:
        """Where the body faces (T,), in unwrapped radians to its left of +Z, without its sway."""
        yaws = np.unwrap(quat.twist(self.clip.rotations[:, 0], Y))
        upright = gaussian_filter_fitted_ends(yaws, 1.2 * _SWAY_FRAMES)
        return self._by_height(upright, gaussian_filter_fitted_ends(yaws, _LURCH_FRAMES))

    @cached_property
    def climbs(self) -> Floats:
        """How fast the hips rise (T,), in m/s, without the bounce of each step."""
        heights = self.clip.root_positions[:, 1]
        upright, low = (gaussian_filter(heights, sigma) for sigma in (_SWAY_FRAMES, _LURCH_FRAMES))
        return self._by_height(derivative(upright, FPS), derivative(low, FPS))

    def busier_side(self, start: int, stop: int) -> str:
        """The side whose hand and foot clearly move more on these frames, or "" for neither."""
        velocities = self.features[start:stop, :, 1]
        speeds = length(velocities - velocities[:, :1]).max(axis=0)
        left, right = speeds[HANDS] + speeds[ANKLES]
        if max(left, right) < _ONE_SIDED * min(left, right) + _TRAVEL_SPEED:
            return ""
        return states.LEFT if left > right else states.RIGHT

    def _by_height(self, upright: Floats, low: Floats) -> Floats:
        """A measure (T, ...) that is `low` while the head is near the floor, and else `upright`."""
        is_low = gaussian_filter(
            (self.joint("Head")[:, 1] < _CRAWLING_HEAD).astype(float), _SWAY_FRAMES
        )
        return upright + ((low - upright).T * is_low).T

    @cached_property
    def uprightness(self) -> Floats:
        """The cosine (T,) of the trunk's tilt: 1 when upright, 0 when level, -1 upside down."""
        return unit(self.joint("Neck1") - self.joint("Hips"))[:, 1]

    @cached_property
    def foot_heights(self) -> Floats:
        """How far each foot (T, 2) is above where it would stand on the floor."""
        return np.minimum(*(self.pair(part)[..., 1] - h for part, h in _FOOT_HEIGHTS.items()))

    @cached_property
    def airborne(self) -> Bools:
        """Whether both feet (T,) are off the floor."""
        return self.foot_heights.min(axis=1) > _AIRBORNE

    @cached_property
    def activity(self) -> Floats:
        """The mean speed (T,) in m/s of the head and limbs relative to the hips."""
        velocities = self.features[:, :, 1]
        return gaussian_filter(length(velocities[:, 2:] - velocities[:, :1]).mean(axis=1), 2.0)

    @cached_property
    def spreads(self) -> Floats:
        """How far (T,), in metres, the hands are from the hips and the feet from each other."""
        hands = length(self.pair("Hand") - self.joint("Hips")[:, None]).sum(axis=1)
        return hands + length(self.joint("LeftFoot") - self.joint("RightFoot"))

    @cached_property
    def postures(self) -> list[str]:
        """Each frame's posture, as one of `states.POSTURES`."""
        hips, chest, head = self.joint("Hips"), self.joint("Chest"), self.joint("Head")[:, 1]
        feet, knees = self.pair("Foot"), self.pair("Shin")[..., 1]
        over_feet = hips[:, 1] - np.maximum(self.foot_heights.min(axis=1), 0)
        feet_ahead = self.features[:, ANKLES, 0, 2]
        thighs_level = (hips[:, 1, None] - knees).max(axis=1) < _LEVEL_THIGH
        beside_feet = length((feet.mean(axis=1) - (hips + chest) / 2) * GROUND) > _OFF_BALANCE
        on_a_seat = thighs_level & beside_feet & (feet_ahead.min(axis=1) > _FEET_AHEAD)
        on_the_floor = hips[:, 1] < _FLOOR_HIPS
        hands_down = self.pair("Hand")[..., 1].min(axis=1) < _FLOOR_WRIST
        is_prone = (self.uprightness < _PRONE) & (hips[:, 1] < _ALL_FOURS_HIPS)
        rules = {  # the first that holds counts
            states.LIE: on_the_floor & (head < _LYING_HEAD),
            states.ALL_FOURS: hands_down & is_prone,
            states.KNEEL: (knees.min(axis=1) < _FLOOR_KNEE) & (hips[:, 1] > _KNEELING_HIPS),
            states.SIT: on_the_floor | (on_a_seat & (over_feet < _SEATED_HIPS)),
            states.CROUCH: over_feet < _CROUCHING_HIPS,
        }
        return np.select(list(rules.values()), list(rules), states.STAND).tolist()

    def direction(self, start: int, stop: int) -> str:
        """The way that the body mostly goes on these frames, relative to where it faces."""
        left, _, ahead = self._own_velocity(start, stop)
        if abs(left) > abs(ahead):
            return states.LEFT if left > 0 else states.RIGHT
        return states.FORWARD if ahead > 0 else states.BACKWARD

    def _own_velocity(self, start: int, stop: int) -> Floats:
        """The mean velocity (3,) on these frames, turned so that the body faces +Z."""
        facing_forward = quat.about(Y, -self.headings[start:stop])
        return quat.rotate(facing_forward, self.velocities[start:stop]).mean(axis=0)

    def state(self, start: int, stop: int) -> State:
        """The state that the body is mostly in on these frames."""
        postures = self.postures[start:stop]
        posture = max(states.POSTURES, key=postures.count)
        speed = length(self._own_velocity(start, stop))
        if speed > RUN_SPEED:  # a runner who ducks or lands is briefly as low as one who sits
            posture = states.STAND
        is_upright = posture == states.STAND
        if speed < (_TRAVEL_SPEED if is_upright else _LOW_TRAVEL_SPEED) or posture == states.SIT:
            return State(posture)
        direction = self.direction(start, stop)
        if not is_upright:
            is_on_feet = posture in (states.CROUCH, states.KNEEL)
            return State(states.CROUCH_WALK if is_on_feet else states.CRAWL, direction)
        bounds = speed > RUN_SPEED / 2 and self.airborne[start:stop].mean() > _RUN_FLIGHT
        return State(states.RUN if speed > RUN_SPEED or bounds else states.WALK, direction)
