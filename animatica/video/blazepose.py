"""BlazePose (Bazarevsky et al., 2020) on LiteRT: a detector, and landmarks in a square crop."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from ..motion.arrays import Floats, length
from . import landmarks as lm

_DETECTOR, _LANDMARKER = 224, 256  # pixels
_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


@dataclass(frozen=True, eq=False)
class Crop:
    """A square of the picture, by its `centre` and the vector from there to its top edge."""

    centre: Floats
    up: Floats

    @classmethod
    def around(cls, hips: Floats, top: Floats) -> "Crop":
        return cls(hips, 1.25 * (top - hips))

    @property
    def side(self) -> float:
        return 2 * float(length(self.up))

    @property
    def axes(self) -> Floats:
        """Its top edge and its left edge, as rows."""
        return 2 * np.array([[-self.up[1], self.up[0]], -self.up])

    def place(self, inside: Floats) -> Floats:
        """Pixels of the picture, from shares of the square."""
        return self.centre + (inside - 0.5) @ self.axes

    def cut(self, picture: Image.Image, size: int) -> Floats:
        matrix = np.column_stack([self.axes.T / size, self.place(np.zeros(2))])
        affine, bilinear = Image.Transform.AFFINE, Image.Resampling.BILINEAR
        square = picture.transform((size, size), affine, matrix.ravel().tolist(), bilinear)
        return np.asarray(square, np.float32) / 255


@dataclass(frozen=True, eq=False)
class Sighting:
    """A person in one frame.

    pixels   (33, 2)
    points   (33, 3) metres from between the hips: x right, y down, z along the line of sight
    visible  (33,) from 0 to 1
    colours  of the clothes, to know the person again
    """

    pixels: Floats
    points: Floats
    visible: Floats
    colours: Floats
    next_crop: Crop


class BlazePose:
    def __init__(self, detector: bytes, landmarker: bytes) -> None:
        threads = min(os.cpu_count() or 1, 8)
        self._detector, self._landmarker = (
            Interpreter(model_content=network, num_threads=threads)
            for network in (detector, landmarker)
        )
        with _hushed():
            self._detector.allocate_tensors()
            self._landmarker.allocate_tensors()

    def detect(self, picture: Image.Image, tile: Crop) -> list[tuple[float, Crop]]:
        """Scores and crops. One person gives many."""
        found = _run(self._detector, 2 * tile.cut(picture, _DETECTOR) - 1)
        boxes, scores = found["Identity"], found["Identity_1"][:, 0]
        best = [anchor for anchor in np.argsort(-scores)[:12] if scores[anchor] > -0.5]
        points = tile.place(boxes[best, 4:8].reshape(-1, 2, 2) / _DETECTOR + _ANCHORS[best, None])
        return [(scores[n], Crop.around(*pair)) for n, pair in zip(best, points, strict=True)]

    def sight(self, picture: Image.Image, crop: Crop, mirrored: bool = False) -> Sighting | None:
        square = crop.cut(picture, _LANDMARKER)
        square = square[:, ::-1] if mirrored else square
        found = _run(self._landmarker, square)
        if not found["Identity_1"][0] > 0.5:
            return None
        rows, world = found["Identity"].reshape(-1, 5), found["Identity_4"].reshape(-1, 3)
        inside, order = rows[:, :2] / _LANDMARKER, lm.MIRRORED if mirrored else np.arange(lm.COUNT)
        colours = _colours(square, inside)
        if mirrored:
            inside[:, 0], world[:, 0] = 1 - inside[:, 0], -world[:, 0]
        world[:, :2] = world[:, :2] @ crop.axes / crop.side
        pixels, visible = crop.place(inside), (1 + np.tanh(rows[:, 3] / 2)) / 2
        next_crop = Crop.around(pixels[33], pixels[34])
        return Sighting(pixels[order], world[order], visible[order], colours, next_crop)


@contextmanager
def _hushed() -> Iterator[None]:
    """LiteRT announces itself on the process's stderr, and has no switch for that."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _run(network: Any, square: Floats) -> dict[str, Floats]:
    network.set_tensor(network.get_input_details()[0]["index"], np.ascontiguousarray(square[None]))
    network.invoke()
    outputs = network.get_output_details()
    return {each["name"]: network.get_tensor(each["index"])[0].astype(float) for each in outputs}


def _colours(square: Floats, inside: Floats) -> Floats:
    parts = (lm.SHOULDERS, lm.HIPS), (lm.HIPS, lm.KNEES), (lm.KNEES, lm.ANKLES)
    shares = np.linspace(0.15, 0.85, 8)[:, None, None]
    places = np.array([inside[a] + shares * (inside[b] - inside[a]) for a, b in parts])
    places[0] = (places[0] + places[0].mean(axis=1, keepdims=True)) / 2
    x, y = np.clip(places.reshape(3, -1, 2) * len(square), 0, len(square) - 1).astype(int).T
    return np.median(square[y, x], axis=0).ravel()
