"""Replaces landmarks that jump away and back within a frame or two, as in a glitch of BlazePose's.

The lifting network would only soften such a jump. Jumps are measured relative to the hips, so one
of the hips themselves, or of the whole body, is not found.
"""

from ...motion.arrays import length
from ...motion.filters import median_filter
from ..landmarks import PersonLandmarks
from ..performance import Camera
from .sighting import Sighting

_NEIGHBOURHOOD = 1 / 15  # seconds to each side
_OUTLIER_DISTANCE = 0.3  # metres from a landmark's median over that time


def without_outliers(person: PersonLandmarks, camera: Camera, fps: float) -> PersonLandmarks:
    """The landmarks, with each outlier replaced by its median over the neighbouring frames."""
    points, radius = Sighting.of(person, camera, fps).points(), max(round(_NEIGHBOURHOOD * fps), 1)
    is_outlier = length(points - median_filter(points, radius)) > _OUTLIER_DISTANCE
    is_outlier[:radius] = is_outlier[-radius:] = False  # the median is off centre there
    rows = person.rows()
    rows[is_outlier] = median_filter(rows, radius)[is_outlier]
    return PersonLandmarks.from_rows(rows, person.detected)
