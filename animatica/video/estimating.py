"""Footage to landmarks. Needs the `video` extra."""

import numpy as np

from ..errors import AnimaticaError
from ..motion.arrays import Floats
from ..motion.filters import gaussian_filter
from ..motion.resample import bracket, values_at
from ..progress import Progress
from .blazepose import BlazePose
from .drift import Drift
from .estimate import Estimate, Person
from .footage import Footage
from .tracking import Track, Tracker

_DRIFT_EVERY = 0.25  # seconds


def estimate(footage: Footage, model: BlazePose, people: int, progress: Progress) -> Estimate:
    fps, seconds = footage.timing()
    tracker, drift = Tracker(model, people), Drift()
    times, checks, shifts = [], [-np.inf], []
    for time, picture in footage.frames():
        progress.report(0.9 * min(time / seconds, 1) if seconds else 0.0, "Finding the pose")
        crops = tracker.see(time, picture)
        times.append(time)
        if time - checks[-1] > _DRIFT_EVERY - 1e-3:
            checks.append(time)
            shifts.append(drift.see(picture, crops))
    if len(times) < 3:
        raise AnimaticaError("it has under 3 frames that can be decoded")
    if times[-1] < seconds - max(0.5, 3 / fps):
        raise AnimaticaError(
            f"it is cut short at {times[-1]:.1f} s of {seconds:.1f}; give that end"
        )
    if not (tracks := tracker.people(fps)):
        raise AnimaticaError("no person was found in it; the head and the body must be in view")
    even = np.arange(round(times[-1] * fps) + 1) / fps
    found = tuple(_evenly(track, np.array(times), even) for track in tracks)
    shifted = values_at(np.array(checks[1:]), np.array(shifts), even)
    return Estimate(found, fps, np.array(picture.size, float), shifted)


def _evenly(track: Track, times: Floats, even: Floats) -> Person:
    numbers, rows = np.array(list(track.rows)), np.array(list(track.rows.values()), float)
    # What alternates from frame to frame is the difference that mirroring makes.
    signs = (1.0 - 2 * (numbers % 2))[:, None, None]
    if len(rows) > 2:
        ripple = (rows[1:-1] - (rows[:-2] + rows[2:]) / 2) / 2
        unbroken = (numbers[2:] - numbers[:-2] == 2)[:, None, None]
        ripple = np.pad(ripple * signs[1:-1] * unbroken, ((1, 1), (0, 0), (0, 0)), "edge")
        rows -= gaussian_filter(ripple, 0.7) * signs
    before, after, share = bracket(times, even)
    seen = np.isin(np.where(share < 0.5, before, after), numbers)
    return Person.of(values_at(times[numbers], rows, even), seen)
