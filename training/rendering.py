"""A small renderer, which paints flat triangles from far to near over a cluttered backdrop.

Measuring BlazePose takes tens of thousands of pictures, and this makes one in a fraction of the
time that the model needs to look at it.
"""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from animatica.motion.arrays import Floats, Ints, Z, cross, unit
from animatica.video.performance import Camera

from .wardrobe import Outfit, random_colour


class Studio:
    """One random backdrop, light and picture quality, for a `camera` that stays at the origin."""

    def __init__(self, camera: Camera, rng: Generator) -> None:
        self._camera, self._rng = camera, rng
        self._backdrop = _backdrop(int(camera.size[0]), rng)
        self._light = unit(rng.normal((0, 0.8, 0.7), 0.6))
        self._ambient, self._blur = rng.uniform(0.3, 0.75), rng.uniform(0.45, 1.3)
        self._grain = rng.uniform(0, 5)

    def picture(self, vertices: Floats, faces: Ints, outfit: Outfit) -> Image.Image:
        """The mesh, whose `vertices` (V, 3) are in camera space, wearing the outfit."""
        normals = _vertex_normals(vertices, faces)
        vertices = vertices + normals * outfit.thickness[:, None]
        lit = self._ambient + (1.15 - self._ambient) * np.maximum(normals @ self._light, 0)
        lit *= 0.75 + 0.25 * np.abs(normals[:, 2])  # edges are darker, as if in their own shade
        shine = outfit.gloss * np.maximum(normals @ unit(self._light + Z), 0) ** 20
        colours = outfit.colours * lit[:, None] + shine[:, None]

        corners = np.rint(self._camera.project(vertices) - 0.5).astype(int)[faces]
        first, second = (corners[:, n] - corners[:, 0] for n in (1, 2))
        facing = np.flatnonzero(first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0])
        order = facing[np.argsort(vertices[faces[facing], 2].sum(axis=1))]
        fills = (255 * np.clip(colours[faces[order]].mean(axis=1), 0, 1)).astype(int)
        picture = self._backdrop.copy()
        pen = ImageDraw.Draw(picture)
        inks = (fills @ (1, 1 << 8, 1 << 16)).tolist()
        for triangle, ink in zip(corners[order].reshape(-1, 6).tolist(), inks, strict=True):
            pen.polygon(triangle, ink)
        pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(self._blur)))
        grain = self._grain * self._rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        return Image.fromarray(np.clip(pixels + grain, 0, 255).astype(np.uint8))


def _vertex_normals(vertices: Floats, faces: Ints) -> Floats:
    a, b, c = vertices[faces.T]
    of_corners = cross(b - a, c - a).repeat(3, axis=0)
    sums = [np.bincount(faces.ravel(), part, len(vertices)) for part in of_corners.T]
    return unit(np.column_stack(sums))


def _backdrop(size: int, rng: Generator) -> Image.Image:
    """A wall and a floor, with up to 30 boxes and poles in front."""

    def ink() -> tuple[int, ...]:
        return tuple((255 * (0.2 + 0.75 * random_colour(rng))).astype(int))

    picture = Image.new("RGB", (size, size), ink())
    pen = ImageDraw.Draw(picture)
    for _ in range(int(30 * rng.random() ** 2)):
        corner = rng.uniform(-0.1, 1, 2) * size
        pen.rectangle([*corner, *(corner + size * 0.5 * rng.random(2) ** 2)], ink())
    pen.rectangle([0, rng.uniform(0.3, 0.8) * size, size, size], ink())
    return picture
