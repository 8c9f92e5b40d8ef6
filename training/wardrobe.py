"""Dresses a character at random: skin, hair, a face, a top, trousers and shoes, or plain plastic.

BlazePose tells front from back by the face and hair, and finds limbs by their colours, so its
errors depend on these far more than on fine shading.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from animatica.body.standard.figure import FEET, HANDS, HEAD, THIGHS, UPPER_ARMS
from animatica.motion.arrays import Floats, length

from .characters import Character

_PALE, _DARK = np.array([0.93, 0.74, 0.63]), np.array([0.33, 0.2, 0.14])
_BLACK, _BLOND = np.array([0.05, 0.04, 0.04]), np.array([0.6, 0.45, 0.25])
_FACELESS = 0.2  # the share of people whose face is blank, as if blurred or masked


@dataclass(frozen=True, eq=False)
class Outfit:
    """Each vertex's `colours` (V, 3) from 0 to 1, and how many metres (V,) its cloth stands off."""

    colours: Floats
    thickness: Floats
    gloss: float


def random_colour(rng: Generator) -> Floats:
    """As clothes and walls are: mostly dull, and often dark."""
    return np.clip(rng.random() ** 1.4 + rng.normal(size=3) * 0.35 * rng.random() ** 1.5, 0.02, 1)


def plastic(character: Character, rng: Generator) -> Outfit:
    """A mannequin's look: one colour for each part of the mesh."""
    palette = np.array([rng.uniform(0.15, 0.9, 3), random_colour(rng) * rng.random()])
    return Outfit(palette[character.parts], np.zeros(len(character.parts)), rng.uniform(0, 0.4))


def clothes(character: Character, rng: Generator) -> Outfit:
    vertices, rest = character.t_pose(), character.skeleton.rest_positions
    reach, height = np.abs(vertices[:, 0]), vertices[:, 1]
    shoulder, wrist, hip, ankle = (rest[pair[0]] for pair in (UPPER_ARMS, HANDS, THIGHS, FEET))
    skin = _PALE + rng.random() ** 1.5 * (_DARK - _PALE)
    colours, thickness = np.tile(skin, (len(vertices), 1)), np.zeros(len(vertices))

    waist, collar = hip[1] + rng.uniform(-0.04, 0.12), shoulder[1] + 0.07
    cuff = rng.choice([shoulder[0], shoulder[0] + 0.16, wrist[0] - 0.02, wrist[0] - 0.02])
    hem = rng.choice([hip[1] - 0.2, hip[1] - 0.36, ankle[1] + 0.02, ankle[1] + 0.02])
    on_head = character.joints[:, 0] == HEAD
    top = (height > waist) & ((height < collar) | (reach > 0.08)) & (reach < cuff) & ~on_head
    trousers, shoes = (height > hem) & (height <= waist), height < ankle[1] + 0.02
    for garment in (top, trousers, shoes):
        folds = np.sin(vertices @ rng.normal(0, 25, (3, 3))).mean(axis=1)[garment]
        colours[garment] = random_colour(rng) * (1 + rng.uniform(0, 0.4) * folds[:, None])
        thickness[garment] = rng.uniform(0.003, 0.025) * (1 + 0.5 * folds)
    if character.has_face:
        _paint_head(vertices, on_head, colours, thickness, rng)
    return Outfit(colours, thickness, 0.0)


def _paint_head(
    vertices: Floats, on_head: Floats, colours: Floats, thickness: Floats, rng: Generator
) -> None:
    """Add hair, eyes, brows and lips to `colours` and `thickness`."""
    nose = vertices[on_head][vertices[on_head, 2].argmax()]
    size = (vertices[on_head, 1].max() - nose[1]) / 0.145  # against a usual head
    x, y, z = ((vertices - nose) / size).T
    hair_colour = _BLACK + rng.random() ** 2 * (_BLOND - _BLACK)
    hairline = np.interp(z, [-0.16, -0.11, -0.06], [rng.uniform(-0.08, 0), 0.04, 0.09])
    hair = on_head & (y > hairline)
    colours[hair], thickness[hair] = hair_colour, rng.uniform(0.003, 0.02)
    if rng.random() < _FACELESS:
        return
    for centre, radii, colour in (
        ((0.031, 0.036), (0.013, 0.006), 2 * _BLACK),
        ((0.033, 0.056), (0.022, 0.006), hair_colour),
        ((0.0, -0.034), (0.024, 0.008), colours[on_head].max(axis=0) * (0.75, 0.5, 0.5)),
    ):
        inside = length((np.column_stack([np.abs(x), y]) - centre) / radii) < 1
        colours[on_head & inside & (z > -0.07)] = colour
