"""The result of a capture: a person's clip and beats, with the camera and what it observed."""

from dataclasses import dataclass, field

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import Floats, length
from .beats import Beats

FILM_DIAGONAL = 43.3  # millimetres, of 35 mm film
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

    @classmethod
    def with_lens(cls, size: Floats, lens: float) -> "Camera":
        """A camera at the origin, whose focal length is `lens` millimetres on 35 mm film."""
        return cls(size, float(length(size)) * lens / FILM_DIAGONAL)

    @property
    def lens(self) -> float:
        """The focal length in millimetres on 35 mm film."""
        return self.focal * FILM_DIAGONAL / float(length(self.size))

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

    def _from_world(self, positions: Floats) -> Floats:
        return quat.rotate(quat.inv(self.rotation), positions - self.position)


@dataclass(frozen=True, eq=False)
class Observations:
    """What was seen of a person on the video's frames in `span`, to compare the result with.

    limbs       (T, 12, 3) the limb joints in the world, as the lifting network has them
    gaze        (T, 3) the direction that the head faces, likewise
    pixels      (T, 12, 2) the limb joints' landmarks, with the camera's pan taken out
    visibility  (T, 12) of those, from 0 to 1
    """

    camera: Camera
    span: slice
    limbs: Floats
    gaze: Floats
    pixels: Floats
    visibility: Floats


@dataclass(frozen=True, eq=False)
class Performance:
    """One captured person, called "left", "right" or "main". Frame numbers are the video's.

    `pan` (T, 2) is how many pixels the background has moved by. A clip that came from another
    estimator's file has neither that nor `observations`.
    """

    person: str
    clip: Clip
    beats: Beats
    observations: Observations | None = None
    pan: Floats | None = None
