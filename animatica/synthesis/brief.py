"""What takes are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..motion import Clip
from .directions import Directions

VARIATION = 0.5  # by default


@dataclass(frozen=True)
class Part:
    """So many frames of a reference's kind, or with none, a bridge; and a seed for each take."""

    reference: Clip | None
    frames: int
    seeds: Sequence[int]


@dataclass(frozen=True)
class Brief:
    """`transition` is the least frames over which one reference gives way to the next."""

    fps: float
    directions: Directions = field(default_factory=Directions)
    variation: float = VARIATION
    loop: bool = False
    transition: int = 5
