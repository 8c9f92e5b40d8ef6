"""BlazePose's 33 landmarks, and their paths through a video.

Finding them is the slow part of a capture, so a `PoseEstimate` can be saved and lifted again.
"""

from dataclasses import dataclass

import numpy as np

from ..errors import AnimaticaError
from ..formats.archives.npz import NpzArchive, encode_npz
from ..motion.arrays import Bools, Floats, checked
from ..motion.clip import checked_rate

# Indices of landmarks. Each pair is the performer's left, then right.
COUNT = 33
NOSE = 0
EYES, EARS = np.array([2, 5]), np.array([7, 8])
SHOULDERS, ELBOWS, WRISTS, PINKIES, INDEXES, THUMBS = np.arange(11, 23).reshape(-1, 2)
HIPS, KNEES, ANKLES, HEELS, TOES = np.arange(23, 33).reshape(-1, 2)

LEGS, BELOW_HIPS = np.arange(23, 33), np.arange(25, 33)
LIMBS = np.concatenate([SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES])
# For each landmark, the same one on the body's other side.
MIRRORED = np.array([0, 4, 5, 6, 1, 2, 3, *(n + 1 if n % 2 else n - 1 for n in range(7, COUNT))])

VERSION = 1
_VERSION_KEY = "animatica_landmarks"


@dataclass(frozen=True, eq=False)
class PersonLandmarks:
    """One person's landmarks on each of T frames.

    pixels      (T, 33, 2) from the picture's top left corner
    positions   (T, 33, 3) metres from between the hips: x right, y down, z along the line of sight
    visibility  (T, 33) from 0 to 1
    detected    (T,) whether the person was found. On other frames the values are only filled in
    """

    pixels: Floats
    positions: Floats
    visibility: Floats
    detected: Bools

    @classmethod
    def from_rows(cls, rows: Floats, detected: Bools) -> "PersonLandmarks":
        return cls(rows[..., :2], rows[..., 2:5], rows[..., 5], detected)

    def rows(self) -> Floats:
        """A new array (T, 33, 6) of each landmark's pixel, position and visibility."""
        return np.concatenate([self.pixels, self.positions, self.visibility[..., None]], axis=-1)

    def back_to_front(self) -> "PersonLandmarks":
        """The other pose that has the same outline: left and right swapped, and depth reversed."""
        rows = self.rows()[:, MIRRORED] * (1, 1, 1, 1, -1, 1)
        return PersonLandmarks.from_rows(rows, self.detected)

    def with_legs_swapped(self) -> "PersonLandmarks":
        rows = self.rows()
        rows[:, BELOW_HIPS] = rows[:, MIRRORED[BELOW_HIPS]]
        return PersonLandmarks.from_rows(rows, self.detected)

    @property
    def span(self) -> slice:
        """The frames from the first detection to the last."""
        frames = np.flatnonzero(self.detected)
        return slice(int(frames[0]), int(frames[-1]) + 1)


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    """The landmarks of one or two people, the most prominent first, on T evenly spaced frames.

    size  the picture's width and height in pixels
    pan   (T, 2) pixels that the background has moved by since the first frame
    """

    people: tuple[PersonLandmarks, ...]
    fps: float
    size: Floats
    pan: Floats

    def __len__(self) -> int:
        return len(self.pan)

    def encode(self) -> bytes:
        """The contents of a .landmarks.npz file."""
        rows = np.array([person.rows() for person in self.people], np.float32)
        detected = [person.detected for person in self.people]
        fields = {"fps": self.fps, "size": self.size, "drift": self.pan}
        return encode_npz({_VERSION_KEY: VERSION, "rows": rows, "seen": detected} | fields)

    @classmethod
    def decode(cls, data: bytes) -> "PoseEstimate":
        """Read and validate the contents of a .landmarks.npz file."""
        archive = NpzArchive(data)
        if {_VERSION_KEY, "rows", "seen", "fps", "size", "drift"} - set(archive.keys):
            raise AnimaticaError("it holds no landmarks of a capture")
        if archive.numbers(_VERSION_KEY).max(initial=0) > VERSION:
            raise AnimaticaError("it was saved by a newer version of Animatica Reference; update")
        pan = checked(archive.numbers("drift"), "drift", (None, 2))
        rows = checked(archive.numbers("rows"), "rows", (None, len(pan), COUNT, 6))
        detected = checked(archive.numbers("seen"), "seen", rows.shape[:2]) > 0
        size = checked(archive.numbers("size"), "size", (2,))
        if not len(rows) or detected.sum(axis=1).min() < 2 or size.min() < 1:
            raise AnimaticaError("its landmarks are of nobody")
        fps = checked_rate(float(checked(archive.numbers("fps"), "fps", ())))
        return cls(tuple(map(PersonLandmarks.from_rows, rows, detected)), fps, size, pan)
