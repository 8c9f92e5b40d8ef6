"""Timing: how far along its route a body is on each frame, and how long a turn or a step takes."""

import math
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import TINY, Floats
from ...motion.filters import gaussian_filter
from .routes import Route

MAX_YAW_RATE = 3.5  # radians per second: the quickest moment of a turn on the spot
FASTEST = 1.4  # times its own pace, for a gait that is in a hurry
STEPPING_SPEED = 0.9  # m/s at which a person walks whose reference only stands
FASTEST_STEPS = 1.35  # m/s at which such a person can go forwards, at most
# On a faster path, a body falls behind. These are a little beyond what a blocking asks for, so that
# its own rounding is no lag:
FASTEST_GAIT, FASTEST_TURN = 1.07 * FASTEST, 1.07 * MAX_YAW_RATE
# For a person, from the ACCAD starts, stops and turns:
_SIDEWAYS_ACCELERATION = 5.0  # m/s² in a bend
_BEND_YAW_RATE = 2.4  # radians per second in a bend
_HARD_BRAKING = 1.6  # times the usual, for a body that has run out of time
_CREEPING_SPEED = 0.2  # m/s, in the tightest of bends


def acceleration(speed: float, size: float) -> float:
    """The m/s² at which a gait of this speed starts and stops: a walk in 0.7 s, a run in 1.1 s."""
    return 0.9 * size + 0.7 * speed


def turn_seconds(angle: float) -> float:
    """How long a person takes to turn on the spot by so many radians: 1.6 s for a half turn."""
    return 0.0 if abs(angle) < 1e-3 else 0.6 + abs(angle) / np.pi


def step_seconds(distance: float, size: float) -> float:
    """How long a person takes to step so many metres in any direction, and to stand again."""
    return 0.0 if distance < 1e-3 else 0.8 + distance / (0.75 * size)


@dataclass(frozen=True)
class RouteState:
    """Where a body is on a route: on `frame`, `distance` metres along it, at `speed` m/s."""

    frame: int
    distance: float
    speed: float


class RouteTimer:
    """Moves a body along a route at the pace (T,) in m/s of each frame, slowing down for bends.

    If it `stops`, it comes to rest at the route's end. Whatever is left of the route, it comes to
    rest by frame `halt`, if there is one.
    """

    def __init__(
        self, route: Route, speeds: Floats, stops: bool, halt: int | None, fps: float, size: float
    ) -> None:
        self._speeds, self._halt, self._fps = speeds.tolist(), halt, fps
        self._acceleration = acceleration(float(speeds.max()), size)
        distances = route.distances
        self._length = float(distances[-1])
        self._step = max(self._length / (len(distances) - 1), TINY)
        # The limits are looked up at even steps, which the route's own points only nearly have.
        even = np.arange(len(distances)) * self._step
        curvatures = np.gradient(np.interp(even, distances, route.bearings)) / self._step
        curvatures = np.abs(gaussian_filter(curvatures, 2.0)) + TINY
        limits = np.minimum(
            np.sqrt(_SIDEWAYS_ACCELERATION / curvatures), _BEND_YAW_RATE / curvatures
        )
        squares = np.clip(limits, _CREEPING_SPEED * size, 100 * size) ** 2
        if stops:
            squares[-1] = 0.0
        # To be slow enough in time, brake beforehand: v² falls by at most 2 a s.
        braking = 2 * self._acceleration * even
        squares = np.minimum.accumulate((squares + braking)[::-1])[::-1] - braking
        self._squared_limits = [*squares.tolist(), float(squares[-1])]

    def advance(self, start: RouteState, goal: float, until: int, hurry: float) -> list[RouteState]:
        """The positions after `start` at `hurry` times the pace, up to `goal` or frame `until`."""
        fps, change, limits = self._fps, self._acceleration / self._fps, self._squared_limits
        distance, speed, positions = start.distance, start.speed, []
        for frame in range(start.frame + 1, until + 1):
            if distance >= goal - 1e-9:
                break
            index, fraction = divmod(distance / self._step, 1.0)
            low, high = limits[int(index) : int(index) + 2]
            limit = math.sqrt(max(low + fraction * (high - low), 0.0))
            if self._halt is not None:
                limit = min(limit, _HARD_BRAKING * change * (self._halt - frame + 0.5))
            wanted = min(
                max(hurry * self._speeds[frame], speed - change), speed + change * max(hurry, 1)
            )
            speed = max(min(wanted, limit), 0.25 * change)
            distance = min(distance + speed / fps, self._length)
            positions.append(RouteState(frame, distance, speed))
        return positions

    def hurry_for(self, start: RouteState, goal: float, frame: int, slowest: float) -> float:
        """The multiple of the pace, from `slowest` to `FASTEST`, that reaches `goal` on `frame`."""

        def is_in_time(hurry: float) -> bool:
            positions = self.advance(start, goal, frame, hurry)
            return (positions[-1] if positions else start).distance >= goal - 1e-9

        low, high = slowest, FASTEST
        if is_in_time(low):
            return low
        for _ in range(13):  # a bisection, to a millimetre in ten metres
            middle = (low + high) / 2
            low, high = (low, middle) if is_in_time(middle) else (middle, high)
        return high
