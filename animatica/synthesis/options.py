"""What `synthesize` is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..library.catalog import Catalog
from ..motion import Clip
from .constraints import Constraints

DEFAULT_VARIATION = 0.5


@dataclass(frozen=True)
class SynthesisSegment:
    """So many frames of motion like a reference's, with a seed for each take.

    A segment with no reference is a bridge: its neighbours play on into it and blend across it.
    One that `plays_whole` is not cut up: its reference is the motion itself, at the take's rate.
    """

    reference: Clip | None
    frames: int
    seeds: Sequence[int]
    plays_whole: bool = False


@dataclass(frozen=True)
class SynthesisOptions:
    """The settings that hold for a whole take.

    variation   from 0, the reference itself, to 1
    loop        the last frame repeats the first
    transition  the least frames over which one reference blends into the next; 0 is a hard cut
    library     the clips that a person's starts, stops and turns may be taken from
    """

    fps: float
    constraints: Constraints = field(default_factory=Constraints)
    variation: float = DEFAULT_VARIATION
    loop: bool = False
    transition: int = 5
    library: Catalog | None = None
