"""`Hit`: what any search finds."""

from dataclasses import dataclass

from ..catalog import Entry


@dataclass(frozen=True)
class Hit:
    """Frames `start` up to `stop` of a clip as it is indexed. A higher score is a better match.

    If it is `mirrored`, the clip matches once its left and right are swapped.
    """

    entry: Entry
    start: int
    stop: int
    score: float
    mirrored: bool = False

    @classmethod
    def whole(cls, entry: Entry, score: float = 0.0, mirrored: bool = False) -> "Hit":
        return cls(entry, 0, entry.record.own_frames, score, mirrored)
