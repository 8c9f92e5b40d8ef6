"""What the estimator saw. It is the slow part, so it can be saved and lifted again."""

from dataclasses import dataclass

import numpy as np

from ..errors import AnimaticaError
from ..formats.npz import Archive, pack
from ..motion.arrays import Bools, Floats, checked
from ..motion.clip import checked_rate
from . import landmarks as lm

VERSION = 1
_MARK = "animatica_landmarks"


@dataclass(frozen=True, eq=False)
class Person:
    """As a `Sighting` has them, for every frame. They mean nothing where nobody was `seen`."""

    pixels: Floats
    points: Floats
    visible: Floats
    seen: Bools

    @classmethod
    def of(cls, rows: Floats, seen: Bools) -> "Person":
        return cls(rows[..., :2], rows[..., 2:5], rows[..., 5], seen)

    @property
    def rows(self) -> Floats:
        return np.concatenate([self.pixels, self.points, self.visible[..., None]], axis=-1)


@dataclass(frozen=True, eq=False)
class Estimate:
    """One or two people, the most prominent first, on evenly spaced frames.

    size   the picture's width and height
    drift  (T, 2) pixels that the background has moved by
    """

    people: tuple[Person, ...]
    fps: float
    size: Floats
    drift: Floats

    def __len__(self) -> int:
        return len(self.drift)

    def encode(self) -> bytes:
        rows = np.array([person.rows for person in self.people], np.float32)
        seen = [person.seen for person in self.people]
        fields = {"fps": self.fps, "size": self.size, "drift": self.drift}
        return pack({_MARK: VERSION, "rows": rows, "seen": seen} | fields)

    @classmethod
    def decode(cls, data: bytes) -> "Estimate":
        archive = Archive(data)
        if {_MARK, "rows", "seen", "fps", "size", "drift"} - set(archive.keys):
            raise AnimaticaError("it holds no landmarks of a capture")
        if archive.numbers(_MARK).max(initial=0) > VERSION:
            raise AnimaticaError("it was saved by a newer version of Animatica Reference; update")
        drift = checked(archive.numbers("drift"), "drift", (None, 2))
        rows = checked(archive.numbers("rows"), "rows", (None, len(drift), lm.COUNT, 6))
        seen = checked(archive.numbers("seen"), "seen", rows.shape[:2]) > 0
        size = checked(archive.numbers("size"), "size", (2,))
        if not len(rows) or seen.sum(axis=1).min() < 2 or size.min() < 1:
            raise AnimaticaError("its landmarks are of nobody")
        fps = checked_rate(float(checked(archive.numbers("fps"), "fps", ())))
        return cls(tuple(map(Person.of, rows, seen)), fps, size, drift)
