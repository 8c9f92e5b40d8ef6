"""Finds where a capture, as its rig plays it, departs from the video."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..body.humanoid.virtual_joints import completed, on_skeleton
from ..cleanup.body_analysis import BodyAnalysis
from ..cleanup.detectors.collisions import arm_depths_in_trunk
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Floats, Z, dot, length
from ..motion.filters import close_gaps, gaussian_filter, runs
from .performance import Observations
from .staging import Staged, stage_scale

# The largest error that is not reported, in metres or degrees. After the QA figures of the
# mixamo-llm-mocap project.
_TOLERANCES = {
    "pixels": 0.15,  # metres, converted to pixels at the performer's distance
    "hand height": 0.06,
    "hand distance": 0.06,
    "gaze": 20.0,
    "limb in torso": 0.02,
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


def pixel_errors(staged: Staged) -> Floats:
    """The reprojection error in pixels (T, 12) of each limb joint, while the person is in view."""
    observed = _observations(staged)
    return length(observed.camera.project(_limbs_as_performed(staged)) - observed.pixels)


def departures(staged: Staged) -> list[Departure]:
    """Where the rig's limbs, hands or gaze differ from what was seen, earliest first.

    Distances are for a body of the performer's size.
    """
    observed, person, fps = _observations(staged), staged.performance.person, staged.clip.fps
    clip, first_frame = staged.clip[observed.span], observed.span.start
    limbs, observed_limbs = _limbs_as_performed(staged), observed.limbs
    visible = observed.visibility > 0.5

    pixels = np.where(visible, pixel_errors(staged), 0).max(axis=1)
    distances = np.maximum(observed.camera.depths(observed_limbs).mean(axis=1), 0.5)
    pixels_per_metre = observed.camera.focal / distances
    found = list(_over_tolerance("pixels", person, pixels, first_frame, fps, pixels_per_metre))

    height_errors = np.abs(_hand_heights(limbs) - _hand_heights(observed_limbs))
    distance_errors = np.abs(_hand_distances(limbs) - _hand_distances(observed_limbs))
    gaze_errors = np.degrees(
        np.arccos(np.clip(dot(_gaze(staged)[observed.span], observed.gaze), -1, 1))
    )
    measures = {
        "hand height": np.where(visible[:, _HANDS], height_errors, 0).max(axis=1),
        "hand distance": np.where(visible[:, _HANDS].all(axis=1), distance_errors, 0),
        "gaze": gaussian_filter(gaze_errors, 0.05 * fps),
        "limb in torso": arm_depths_in_trunk(clip, BodyAnalysis.of(clip)) / staged.scale,
    }
    for measure, errors in measures.items():
        found += _over_tolerance(measure, person, errors, first_frame, fps)
    return sorted(found, key=lambda departure: departure.start)


def compare_pair(a: Staged, b: Staged) -> tuple[dict[str, float], list[Departure]]:
    """Two rigs' spacing in metres while both are in view, and where it departs from the video.

    Separation is between their hips. Reach is from a hand or a foot to the other's torso, and a
    reach below 0 is an intrusion. A clearance that was added counts as a departure like any other.
    """
    both = _observations(a), _observations(b)
    start, stop = max(each.span.start for each in both), min(each.span.stop for each in both)
    if stop <= start:
        return {}, []
    scale = stage_scale([a, b])
    limbs = [_limbs(each.clip)[start:stop] / scale for each in (a, b)]
    observed_limbs = [each.limbs[start - each.span.start : stop - each.span.start] for each in both]
    separation, reach = _separation_and_reach(*limbs)
    observed_separation, observed_reach = _separation_and_reach(*observed_limbs)
    close = np.minimum(reach, observed_reach) < _CLOSE_REACH
    measures = {
        "separation": scale * np.abs(separation - observed_separation),
        "reach": scale * np.where(close, np.abs(reach - observed_reach), 0),
        "intrusion": scale * -reach,
    }
    found: list[Departure] = []
    for measure, errors in measures.items():
        found += _over_tolerance(measure, "both", errors, start, a.clip.fps)
    figures = {
        "separation": np.median(separation),
        "least_separation": separation.min(),
        "least_reach": reach.min(),
        "least_separation_in_video": observed_separation.min(),
    }
    return {name: round(scale * float(value), 3) for name, value in figures.items()}, found


def _limbs(clip: Clip) -> Floats:
    """Any humanoid's limb joints (T, 12, 3). A limb of fewer bones has virtual ones."""
    person = completed(clip)
    whole = on_skeleton(clip, person.skeleton) if person.virtual else clip
    return whole.positions(person.limb_joints)


def _limbs_as_performed(staged: Staged) -> Floats:
    """The rig's limb joints (T, 12, 3) while the person is in view, back in the video's world."""
    return (_limbs(staged.clip)[_observations(staged).span] - staged.shift) / staged.scale


def _gaze(staged: Staged) -> Floats:
    """The direction (T, 3) that the rig's head faces, or its chest if it has no head."""
    person = completed(staged.clip)
    clip = on_skeleton(staged.clip, person.skeleton) if person.virtual else staged.clip
    head = person.roles.get("head", person.chest)
    return quat.rotate(quat.mul(clip.world(head)[1], quat.inv(person.body_t_pose[head])), Z)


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


def _observations(staged: Staged) -> Observations:
    assert staged.performance.observations
    return staged.performance.observations
