"""The result of a capture: a person's clip and beats, with the camera and what it observed."""

from dataclasses import dataclass, field

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import Floats
from .beats import Beats

PEOPLE = ("left", "right", "both")  # the choices when two people are in the video
MAIN = "main"  # the name of the most prominent person, when no choice is made


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera. In camera space x is right, y is up, and it looks along -z.

    `size` (width, height) and `focal` are in pixels. `rotation` and `position` are in the world.
    """

    size: Floats
    focal: float
    rotation: Floats = field(default_factory=quat.identity)
    position: Floats = field(default_factory=lambda: np.zeros(3))

    def unproject(self, pixels: Floats) -> Floats:
        """The rays (..., 3) through pixels (..., 2), in camera space, ending at a depth of 1."""
        xy = (pixels - self.size / 2) / self.focal * (1, -1)
        return np.concatenate([xy, -np.ones((*xy.shape[:-1], 1))], axis=-1)

    def project(self, positions: Floats) -> Floats:
        """The pixels (..., 2) at which world positions (..., 3) appear."""
        local = self._from_world(positions)
        xy = local[..., :2] / np.maximum(-local[..., 2:], 1e-3)
        return xy * (1, -1) * self.focal + self.size / 2

    def depths(self, positions: Floats) -> Floats:
        """How many metres world positions (..., 3) are in front of the camera."""
        return -self._from_world(positions)[..., 2]

    def to_world(self, positions: Floats) -> Floats:
        """World positions (..., 3) from positions in camera space."""
        return quat.rotate(self.rotation, positions) + self.position

    def _from_world(self, positions: Floats) -> Floats:
        return quat.rotate(quat.inv(self.rotation), positions - self.position)


@dataclass(frozen=True, eq=False)
class Observations:
    """A person's landmarks on the video's frames in `span`, to compare the finished clip with.

    positions   (T, 33, 3) in the world, in metres, before bone lengths are fixed
    pixels      (T, 33, 2) with the camera's pan taken out
    visibility  (T, 33) from 0 to 1
    """

    camera: Camera
    span: slice
    positions: Floats
    pixels: Floats
    visibility: Floats


@dataclass(frozen=True, eq=False)
class Performance:
    """One captured person, called "left", "right" or "main". Frame numbers are the video's.

    A clip that came from another estimator has no `observations`.
    """

    person: str
    clip: Clip
    beats: Beats
    observations: Observations | None = None
