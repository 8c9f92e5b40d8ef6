"""A captured person: the clip, its beats, and what the footage showed."""

from dataclasses import dataclass

from ..motion import Clip
from ..motion.arrays import Floats
from .beats import Beats
from .camera import Camera

PEOPLE = ("left", "right", "both")
MAIN = "main"


@dataclass(frozen=True, eq=False)
class Witness:
    """What the footage shows, on the frames of `span`: landmarks in the world, and as pixels."""

    camera: Camera
    span: slice
    places: Floats
    pixels: Floats
    visible: Floats


@dataclass(frozen=True, eq=False)
class Performance:
    """`person` is "left", "right" or "main". Frames are the footage's."""

    person: str
    clip: Clip
    beats: Beats
    witness: Witness | None = None
