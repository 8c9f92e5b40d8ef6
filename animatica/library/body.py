"""The one body and frame rate that all motion in the library has: SOMA-30 at 30 fps."""

from functools import cache

from ..body.actor import Actor
from ..body.legs import Legs
from ..body.standard import SOMA30
from ..motion import Clip

FPS = 30.0


@cache
def library_actor() -> Actor:
    """The body that all indexed motion is on."""
    return Actor.of(Clip.at_rest(SOMA30))


def library_legs() -> Legs:
    legs = library_actor().legs
    assert legs
    return legs
