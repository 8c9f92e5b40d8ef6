"""Where a result departs from its footage, and how two people stand to each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import TINY, Floats, dot, length
from ..motion.axes import GROUND, Z
from ..motion.filters import close_gaps, gaussian_filter, runs
from . import landmarks as lm
from .performance import Performance, Witness
from .posing import HEAD, LIMBS, gaze

# Metres and degrees, after the QA figures of the mixamo-llm-mocap project.
_LIMITS = {
    "pixels": 0.15,  # as long as this looks at the performer's distance
    "hand height": 0.06,
    "hand distance": 0.06,
    "gaze": 20.0,
    "separation": 0.1,
    "reach": 0.09,
    "intrusion": 0.02,
}
_UNITS = {"pixels": "px", "gaze": "°"}
_TORSO = 0.16  # its radius
_ENDS = [4, 5, 10, 11]  # hands and feet among the limb joints


@dataclass(frozen=True)
class Window:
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


def pixel_errors(own: Performance) -> Floats:
    """Of the limb joints (T, 12), on the frames on which the person is in view."""
    seen = _witness(own)
    return length(seen.camera.pixels(_limbs(own)[seen.span]) - seen.pixels[:, lm.LIMBS])


def departures(own: Performance) -> list[Window]:
    seen, fps = _witness(own), own.clip.fps
    ours, theirs = _limbs(own)[seen.span], seen.places[:, lm.LIMBS]
    sure = seen.visible[:, lm.LIMBS] > 0.5
    pixels = (pixel_errors(own) * sure).max(axis=1)
    metre = seen.camera.focal / np.maximum(seen.camera.depths(theirs).mean(axis=1), 0.5)
    heights, gaps = (
        [p[:, 4:6, 1] - p[:, :2, 1].mean(axis=1, keepdims=True) for p in (ours, theirs)],
        [length(p[:, 4] - p[:, 5]) for p in (ours, theirs)],
    )
    looks = [quat.rotate(own.clip[seen.span].world(HEAD)[1], Z), quat.rotate(gaze(seen.places), Z)]
    turned = np.degrees(np.arccos(np.clip(dot(looks[0], looks[1]), -1, 1)))
    measures = {
        "hand height": (np.abs(heights[0] - heights[1]) * sure[:, 4:6]).max(axis=1),
        "hand distance": np.abs(gaps[0] - gaps[1]) * sure[:, 4:6].all(axis=1),
        "gaze": gaussian_filter(turned, 0.05 * fps),
    }
    found = [*_windows("pixels", own.person, pixels, seen.span.start, fps, metre)]
    for name, values in measures.items():
        found += _windows(name, own.person, values, seen.span.start, fps)
    return sorted(found, key=lambda window: window.start)


def between(a: Performance, b: Performance) -> tuple[dict[str, float], list[Window]]:
    """Figures of the two while both are in view, and where the result has them otherwise.

    Reach is from a hand or a foot to the other's torso. Below 0 it is an intrusion.
    """
    spans = [_witness(own).span for own in (a, b)]
    start, stop = max(span.start for span in spans), min(span.stop for span in spans)
    if stop <= start:
        return {}, []
    ours = _pair(*(_limbs(own)[start:stop] for own in (a, b)))
    theirs = _pair(
        *(
            seen.places[start - seen.span.start : stop - seen.span.start, lm.LIMBS]
            for seen in map(_witness, (a, b))
        )
    )
    measures = {
        "separation": np.abs(ours[0] - theirs[0]),
        "reach": np.abs(ours[1] - theirs[1]) * (np.minimum(ours[1], theirs[1]) < 0.5),
        "intrusion": -ours[1],
    }
    figures = {
        "separation": np.median(ours[0]),
        "least_separation": ours[0].min(),
        "least_reach": ours[1].min(),
    }
    windows = [w for n, v in measures.items() for w in _windows(n, "both", v, start, a.clip.fps)]
    return {name: round(float(value), 3) for name, value in figures.items()}, windows


def _pair(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    apart = length((a - b)[:, 6:8].mean(axis=1) * GROUND)
    return apart, np.minimum(_reach(a, b), _reach(b, a))


def _reach(own: Floats, other: Floats) -> Floats:
    hips, shoulders = (other[:, n : n + 2].mean(axis=1, keepdims=True) for n in (6, 0))
    spine, ends = 1.4 * (shoulders - hips), own[:, _ENDS] - hips  # up to the head
    along = np.clip(dot(ends, spine) / (dot(spine, spine) + TINY), 0, 1)[..., None]
    return length(ends - along * spine).min(axis=1) - _TORSO


def _windows(
    measure: str, person: str, values: Floats, first: int, fps: float, scale: Floats | float = 1.0
) -> Iterator[Window]:
    for start, stop in runs(close_gaps(values > _LIMITS[measure] * scale, 0.1 * fps)):
        if stop - start > 0.1 * fps or measure == "intrusion":
            size, unit = round(float(values[start:stop].max()), 3), _UNITS.get(measure, "m")
            yield Window(measure, person, first + start, first + stop - 1, size, unit)


def _witness(own: Performance) -> Witness:
    assert own.witness
    return own.witness


def _limbs(own: Performance) -> Floats:
    return own.clip.positions(LIMBS)
