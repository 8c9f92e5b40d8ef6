"""Notes on what a blocking cannot meet, which are known before any motion is made."""

from collections.abc import Sequence

import numpy as np

from ...motion.arrays import Floats, length, wrap_angle
from ...motion.filters import runs
from ...notes import FRAMES, Note, miss
from ...words import sentence
from ..steering import limit_speed
from .goals import RouteGoal
from .marks import PacedSegment
from .mover import Mover
from .obstacles import Obstacle, by_name
from .timing import FASTEST_GAIT, FASTEST_STEPS

_MARK_TOLERANCE, _HEADING_TOLERANCE = 0.03, np.radians(5)  # metres and radians
_LEAST_LAG = 0.5  # metres for a person: the engine may make up less, by leaning and longer strides
_TRUNK_RADIUS = 0.12  # metres for a person: a root that is nearer to an obstacle has hit it


def goal_miss(goal: RouteGoal, mover: Mover, last: int) -> Note | None:
    """A miss if the body is not at a goal on its frame, or for one without, by frame `last`."""
    mark = goal.mark
    frame = mover.arrivals.get(goal, last) if mark.frame is None else mark.frame
    cure = "allow more time" if mark.frame is not None else "fit the lengths, or move it nearer"
    distance = float(length(mover.positions[frame] - mark.position))
    is_passed = mark.frame is None and goal in mover.arrivals  # perhaps between two frames
    if distance > _MARK_TOLERANCE and not is_passed:
        text = f"the body is {distance:.2f} m short of {mark.name} on {FRAMES}; {cure}"
        return miss("mark_missed", sentence(text), frames=[frame], figures={"distance_m": distance})
    angle = 0.0 if mark.heading is None else abs(wrap_angle(mover.headings[frame] - mark.heading))
    if angle > _HEADING_TOLERANCE:
        degrees = float(np.degrees(angle))
        text = f"The body has {degrees:.0f}° left to turn at {mark.name} on {FRAMES}; {cure}"
        return miss("mark_heading_missed", text, frames=[frame], figures={"angle_deg": degrees})
    return None


def pace_misses(
    positions: Floats, segments: Sequence[PacedSegment], fps: float, size: float
) -> list[Note]:
    """A miss if root positions (T, 3) with their own timing are too fast for the segments."""
    paces = np.repeat([each.pace.speed for each in segments], [each.frames for each in segments])
    fastest = np.maximum(FASTEST_GAIT * paces, FASTEST_STEPS * size)
    lag = limit_speed(positions, fastest / fps, _LEAST_LAG * size, fps)[1]
    if not lag.any():
        return []
    text = (
        f"The path is too fast: on {FRAMES} the body is about {lag.max():.1f} m behind; "
        "allow more time, or fit the lengths"
    )
    frame = int(lag.argmax())
    return [miss("path_too_fast", text, frames=[frame], figures={"distance_m": lag[frame]})]


def obstacle_misses(positions: Floats, obstacles: Sequence[Obstacle], size: float) -> list[Note]:
    """A miss for each obstacle that a body with these root positions (T, 3) goes through."""
    hits = {
        name: np.min([part.distances(positions) for part in parts], axis=0) < _TRUNK_RADIUS * size
        for name, parts in by_name(obstacles).items()
    }
    return [
        miss(
            "obstacle_hit",
            f"The body goes through {name} on {FRAMES}; "
            "leave a way round it, and keep marks out of it",
            frames=runs(inside),
        )
        for name, inside in hits.items()
        if inside.any()
    ]
