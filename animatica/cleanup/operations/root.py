"""Operations that move the whole body."""

from collections.abc import Sequence

import numpy as np

from ...motion import Clip
from ...motion.arrays import Y
from ...motion.filters import envelope, gaussian_filter, median_filter
from ..finding.sliding import drift
from .job import Job

_GRAZE = 0.012  # metres: good capture dips this far into the floor


def move_root(job: Job, by: Sequence[float] = (0.0, 0.0, 0.0), fade: int = 0) -> Clip:
    return job.shifted(job.fading(fade)[:, None] * np.array(by))


def stop_drift(job: Job, until: int | None = None, floor: float | None = None) -> Clip:
    """Take out what keeps moving the planted feet. After `until`, the body stays moved back."""
    ground, fps = job.feet(floor), job.clip.fps
    frames = np.arange(len(job.clip))
    drifts = (frames > job.start) & (frames <= (job.stop if until is None else until))
    velocities = (
        gaussian_filter(drift(ground) * drifts[:, None], 0.1 * fps) * (frames >= job.start)[:, None]
    )
    shift = -np.cumsum(velocities, axis=0) * ground.legs.size / fps
    return job.shifted(
        shift * np.where(frames < job.stop - fps / 2, 1.0, job.fading(round(fps / 2)))[:, None]
    )


def ground_body(job: Job, floor: float | None = None, fade: int = 3) -> Clip:
    """Raise or lower the body until it stands on the floor, and no joint is under it."""
    ground, fps = job.feet(floor), job.clip.fps
    frames, standing = np.arange(len(job.clip)), np.flatnonzero(ground.supported)
    shift = np.zeros(len(frames))
    if len(standing):
        heights = median_filter(ground.lowest_clearance[standing], 0.1 * fps)
        shift = -gaussian_filter(np.interp(frames, standing, heights), 0.04 * fps)
        shift *= gaussian_filter(ground.standing.any(axis=1) * 1.0, 0.1 * fps)
    left = ground.penetration(job.subject.frame)[1].max(axis=1) - shift
    shift += envelope(np.maximum(left - _GRAZE, 0.0), 0.1 * fps)
    return job.shifted((shift * job.fading(fade) * ground.legs.size)[:, None] * Y)
