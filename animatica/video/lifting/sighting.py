"""A person's landmarks as the lifting network reads them: whatever the lens, size and framing.

Each frame is put in its own view space, that of a camera which turns to face the person's hips.
BlazePose's 3D points are in that space already, since it looks at a crop round the hips.
"""

from dataclasses import dataclass

import numpy as np

from ...motion import quat
from ...motion.arrays import TINY, Floats, Z, length
from ...motion.filters import derivative, gaussian_filter_fitted_ends, median_filter
from .. import landmarks as lm
from ..landmarks import PersonLandmarks
from ..performance import Camera

# The landmarks that are read. The corners of the eyes and mouth, and the thumbs, add nothing.
POINTS = np.array([lm.NOSE, *lm.EYES, *lm.EARS, *range(11, 21), *lm.LEGS])
FEATURES = 6 * len(POINTS) + 4  # numbers in a frame

_DISTANCE_SMOOTHING = 0.3  # seconds
_DISTANCE_RANGE = 0.5, 300.0  # metres
_FASTEST = 12.0  # m/s: a faster move across the picture is a jump of the tracker's


@dataclass(frozen=True, eq=False)
class Sighting:
    """T frames of landmarks in view space, where x is right, y is up and the hips are along -z.

    aims        (T, 4) from view space to the camera's
    distances   (T,) roughly how many metres away the hips are
    projections (T, 33, 2) metres from the hips, in the plane through them that faces the camera
    positions   (T, 33, 3) metres from the hips, as BlazePose guesses them
    visibility  (T, 33) from 0 to 1
    detected    (T,) from 0 to 1
    drift       (T, 3) how the hips seem to move: in m/s across the view, and as the share by which
                they recede in a second. Neither depends on the lens
    """

    aims: Floats
    distances: Floats
    projections: Floats
    positions: Floats
    visibility: Floats
    detected: Floats
    drift: Floats

    @classmethod
    def of(cls, person: PersonLandmarks, camera: Camera, fps: float) -> "Sighting":
        rays = camera.unproject(person.pixels)
        aims = quat.between(-Z, rays[:, lm.HIPS].mean(axis=1))
        to_view = quat.to_matrix(aims)
        rays = rays @ to_view
        slopes = rays[..., :2] / np.maximum(-rays[..., 2:], 0.05)
        positions = person.positions * (1, -1, -1)

        sizes = _spread(positions[:, lm.LIMBS, :2]) / (_spread(slopes[:, lm.LIMBS]) + TINY)
        logs = median_filter(np.log(np.clip(sizes, *_DISTANCE_RANGE)), 0.1 * fps)
        logs = gaussian_filter_fitted_ends(logs, _DISTANCE_SMOOTHING * fps)
        distances = np.exp(logs)

        turning = np.einsum("ti,tij->tj", derivative(-to_view[..., 2], fps), to_view)
        across = np.clip(turning[:, :2] * distances[:, None], -_FASTEST, _FASTEST)
        drift = np.column_stack([across, derivative(logs, fps)])
        projections = slopes * distances[:, None, None]
        detected = np.asarray(person.detected, float)
        return cls(aims, distances, projections, positions, person.visibility, detected, drift)

    def points(self) -> Floats:
        """The landmarks (T, 33, 3), for measuring moves in metres. Noisy depth counts half."""
        return np.concatenate([self.projections, self.positions[..., 2:] / 2], axis=2)

    def features(self) -> Floats:
        """The network's input (T, `FEATURES`), scaled so that each number is of the order of 1."""
        parts = [3 * self.projections, 3 * self.positions, 2 * self.visibility[..., None] - 1.5]
        points = np.clip(np.concatenate(parts, axis=2)[:, POINTS], -6, 6).reshape(
            len(self.aims), -1
        )
        return np.column_stack([points, self.drift * (0.7, 0.7, 3), 1 - self.detected])


def _spread(points: Floats) -> Floats:
    """The root mean square distance (T,) of points (T, N, 2) from their centre."""
    return length(points.std(axis=1))
