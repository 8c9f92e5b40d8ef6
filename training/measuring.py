"""Measures BlazePose: renders known motion, and tracks it as a capture does."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from animatica import AnimaticaError, Progress
from animatica.video.landmarks import PersonLandmarks
from animatica.video.performance import Camera
from animatica.video.tracking.blazepose import BlazePose
from animatica.video.tracking.tracker import estimate_poses

from . import wardrobe
from .characters import Character
from .recordings import Variations
from .rendering import Studio
from .views import View, random_view

# Frames that are close in time have the same errors, so a low rate measures more in an hour.
FPS, FRAMES = 10.0, 18
_PICTURE = 340  # pixels
_FIELD = 2.5, 3.2  # metres that the picture spans at the hips: the least and the most
_PLASTIC_PEOPLE, _DRESSED_MANNEQUINS = 0.1, 0.2  # shares


@dataclass(frozen=True, eq=False)
class Measurement:
    """What BlazePose found in a render of a `view`, by a `camera` that follows the hips."""

    view: View
    camera: Camera
    landmarks: PersonLandmarks
    is_mannequin: bool


@dataclass(frozen=True)
class _Render:
    """Pictures that the tracker can read as footage."""

    pictures: list[Image.Image]
    fps: float

    def timing(self) -> tuple[float, float]:
        return self.fps, 0.0

    def frames(self) -> Iterator[tuple[float, Image.Image]]:
        return ((number / self.fps, picture) for number, picture in enumerate(self.pictures))


def render(
    character: Character, view: View, is_mannequin: bool, rng: Generator
) -> tuple[Camera, list[Image.Image]]:
    """The character's pictures in a view, and the camera that took them."""
    outfit = (wardrobe.plastic if is_mannequin else wardrobe.clothes)(character, rng)
    distance = view.distances.mean()
    camera = Camera(np.full(2, float(_PICTURE)), _PICTURE * distance / rng.uniform(*_FIELD))
    studio = Studio(camera, rng)
    poses = zip(view.positions, view.rotations, strict=True)
    return camera, [studio.picture(character.skinned(*p), character.faces, outfit) for p in poses]


def measure(
    variations: Variations,
    character: Character,
    model: BlazePose,
    rng: Generator,
) -> Measurement | None:
    """Render a random stretch of motion on a character, and track it. None if nobody is found."""
    view = random_view(variations.draw(rng, FRAMES, FPS), character.skeleton, rng)
    is_mannequin = rng.random() < (
        _PLASTIC_PEOPLE if character.has_face else 1 - _DRESSED_MANNEQUINS
    )
    camera, pictures = render(character, view, is_mannequin, rng)
    try:
        estimate = estimate_poses(_Render(pictures, FPS), model, 1, Progress())
    except AnimaticaError:
        return None
    return Measurement(view, camera, estimate.people[0], is_mannequin)
