"""Finds where a captured clip departs from its video, and measures two people's spacing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import GROUND, TINY, Floats, Z, dot, length
from ..motion.filters import close_gaps, gaussian_filter, runs
from . import landmarks as lm
from .lifting.pose import HEAD, LIMB_JOINTS, head_rotations
from .performance import Observations, Performance

# The largest error that is not reported, in metres or degrees. After the QA figures of the
# mixamo-llm-mocap project.
_TOLERANCES = {
    "pixels": 0.15,  # metres, converted to pixels at the performer's distance
    "hand height": 0.06,
    "hand distance": 0.06,
    "gaze": 20.0,
    "separation": 0.1,
    "reach": 0.09,
    "intrusion": 0.02,
}
_UNITS = {"pixels": "px", "gaze": "°"}  # the others are in metres
_MIN_DURATION = 0.1  # seconds: a shorter departure is ignored, unless it is an intrusion
_TORSO_RADIUS = 0.16  # metres
_CLOSE_REACH = 0.5  # metres: reach is compared only when a limb is this near the other person
# Indices into the 12 limb joints, which are called `limbs` (T, 12, 3) below.
_SHOULDERS, _, _HANDS, _HIPS, _, _FEET = np.arange(12).reshape(-1, 2)


@dataclass(frozen=True)
class Departure:
    """From frame `start` to `end`, both included, a `measure` is off by up to `size`."""

    measure: str
    person: str
    start: int
    end: int
    size: float
    unit: str

    def __str__(self) -> str:
        size = f"{100 * self.size:.0f} cm" if self.unit == "m" else f"{self.size:.0f} {self.unit}"
        return f"{self.person}: {self.measure} on frames {self.start} to {self.end}, {size}"


def pixel_errors(performance: Performance) -> Floats:
    """The reprojection error in pixels (T, 12) of each limb joint, while the person is in view."""
    observed = _observations(performance)
    limbs = performance.clip.positions(LIMB_JOINTS)[observed.span]
    return length(observed.camera.project(limbs) - observed.pixels[:, lm.LIMBS])


def departures(performance: Performance) -> list[Departure]:
    """Where the clip's limbs, hands or gaze differ from the visible landmarks, earliest first."""
    observed, person, fps = _observations(performance), performance.person, performance.clip.fps
    clip, first_frame = performance.clip[observed.span], observed.span.start
    limbs, observed_limbs = clip.positions(LIMB_JOINTS), observed.positions[:, lm.LIMBS]
    visible = observed.visibility[:, lm.LIMBS] > 0.5

    pixels = np.where(visible, pixel_errors(performance), 0).max(axis=1)
    distances = np.maximum(observed.camera.depths(observed_limbs).mean(axis=1), 0.5)
    pixels_per_metre = observed.camera.focal / distances
    found = list(_over_tolerance("pixels", person, pixels, first_frame, fps, pixels_per_metre))

    height_errors = np.abs(_hand_heights(limbs) - _hand_heights(observed_limbs))
    distance_errors = np.abs(_hand_distances(limbs) - _hand_distances(observed_limbs))
    gaze = quat.rotate(clip.world(HEAD)[1], Z)
    observed_gaze = quat.rotate(head_rotations(observed.positions), Z)
    gaze_errors = np.degrees(np.arccos(np.clip(dot(gaze, observed_gaze), -1, 1)))
    measures = {
        "hand height": np.where(visible[:, _HANDS], height_errors, 0).max(axis=1),
        "hand distance": np.where(visible[:, _HANDS].all(axis=1), distance_errors, 0),
        "gaze": gaussian_filter(gaze_errors, 0.05 * fps),
    }
    for measure, errors in measures.items():
        found += _over_tolerance(measure, person, errors, first_frame, fps)
    return sorted(found, key=lambda departure: departure.start)


def compare_pair(a: Performance, b: Performance) -> tuple[dict[str, float], list[Departure]]:
    """Two people's spacing in metres while both are in view, and where it departs from the video.

    Separation is between their hips. Reach is from a hand or a foot to the other's torso, and a
    reach below 0 is an intrusion.
    """
    both = _observations(a), _observations(b)
    start, stop = max(each.span.start for each in both), min(each.span.stop for each in both)
    if stop <= start:
        return {}, []
    limbs = [each.clip.positions(LIMB_JOINTS)[start:stop] for each in (a, b)]
    observed_limbs = [
        each.positions[start - each.span.start : stop - each.span.start, lm.LIMBS] for each in both
    ]
    separation, reach = _separation_and_reach(*limbs)
    observed_separation, observed_reach = _separation_and_reach(*observed_limbs)
    close = np.minimum(reach, observed_reach) < _CLOSE_REACH
    measures = {
        "separation": np.abs(separation - observed_separation),
        "reach": np.where(close, np.abs(reach - observed_reach), 0),
        "intrusion": -reach,
    }
    found: list[Departure] = []
    for measure, errors in measures.items():
        found += _over_tolerance(measure, "both", errors, start, a.clip.fps)
    figures = {
        "separation": np.median(separation),
        "least_separation": separation.min(),
        "least_reach": reach.min(),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}, found


def _hand_heights(limbs: Floats) -> Floats:
    """Each hand's height in metres (T, 2) above the middle of the shoulders."""
    return limbs[:, _HANDS, 1] - limbs[:, _SHOULDERS, 1].mean(axis=1, keepdims=True)


def _hand_distances(limbs: Floats) -> Floats:
    """The distance in metres (T,) between the two hands."""
    return length(limbs[:, _HANDS[0]] - limbs[:, _HANDS[1]])


def _separation_and_reach(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Of two people's limbs: the hips' horizontal distance (T,), and the lesser reach (T,)."""
    separation = length((a - b)[:, _HIPS].mean(axis=1) * GROUND)
    return separation, np.minimum(_reach(a, b), _reach(b, a))


def _reach(limbs: Floats, other: Floats) -> Floats:
    """Metres (T,) from the nearest hand or foot to a capsule round the other's torso and head."""
    hips, shoulders = (other[:, pair].mean(axis=1, keepdims=True) for pair in (_HIPS, _SHOULDERS))
    spine = 1.4 * (shoulders - hips)  # up to the head
    ends = limbs[:, [*_HANDS, *_FEET]] - hips
    along = np.clip(dot(ends, spine) / (dot(spine, spine) + TINY), 0, 1)[..., None]
    return length(ends - along * spine).min(axis=1) - _TORSO_RADIUS


def _over_tolerance(
    measure: str,
    person: str,
    errors: Floats,
    first_frame: int,
    fps: float,
    scale: Floats | float = 1.0,
) -> Iterator[Departure]:
    """A departure for each run of `errors` (T,) above the measure's tolerance times `scale`."""
    over = close_gaps(errors > _TOLERANCES[measure] * scale, _MIN_DURATION * fps)
    for start, stop in runs(over):
        if stop - start > _MIN_DURATION * fps or measure == "intrusion":
            size, unit = round(float(errors[start:stop].max()), 3), _UNITS.get(measure, "m")
            first, last = first_frame + start, first_frame + stop - 1
            yield Departure(measure, person, first, last, size, unit)


def _observations(performance: Performance) -> Observations:
    assert performance.observations
    return performance.observations
