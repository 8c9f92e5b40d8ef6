"""BlazePose (Bazarevsky et al., 2020) on LiteRT: a person detector, and a landmark network."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from ...motion.arrays import Floats, length
from .. import landmarks as lm

_DETECTOR_SIZE, _LANDMARKER_SIZE = 224, 256  # pixels: the side of each network's input
_MIN_DETECTION_LOGIT = -0.5
_MAX_DETECTIONS = 12  # in one tile
# The centres of the detector's anchor boxes, as fractions of its input.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


@dataclass(frozen=True, eq=False)
class Crop:
    """A rotated square of the picture: its `centre` and the vector to its top edge, in pixels."""

    centre: Floats
    up: Floats

    @classmethod
    def around(cls, hips: Floats, top: Floats) -> "Crop":
        """The crop round a person, from the two alignment points that both networks give."""
        return cls(hips, 1.25 * (top - hips))

    @classmethod
    def upright(cls, centre: Floats, side: float) -> "Crop":
        return cls(centre, np.array([0, -side / 2]))

    @property
    def side(self) -> float:
        return 2 * float(length(self.up))

    @property
    def axes(self) -> Floats:
        """The vectors along its top edge and down its left edge, as rows (2, 2)."""
        return 2 * np.array([[-self.up[1], self.up[0]], -self.up])

    def to_pixels(self, points: Floats) -> Floats:
        """The picture's pixels for points (..., 2) that run from 0 to 1 across the crop."""
        return self.centre + (points - 0.5) @ self.axes

    def sample(self, picture: Image.Image, size: int) -> Floats:
        """The crop's contents as RGB (size, size, 3), from 0 to 1."""
        matrix = np.column_stack([self.axes.T / size, self.to_pixels(np.zeros(2))])
        affine, bilinear = Image.Transform.AFFINE, Image.Resampling.BILINEAR
        square = picture.transform((size, size), affine, matrix.ravel().tolist(), bilinear)
        return np.asarray(square, np.float32) / 255


@dataclass(frozen=True, eq=False)
class FramePose:
    """A person in one frame. The first three fields are one frame of a `PersonLandmarks`.

    colours    (9,) of the clothes, to know the person again
    next_crop  where to look for the person in the next frame
    """

    pixels: Floats
    positions: Floats
    visibility: Floats
    colours: Floats
    next_crop: Crop

    @property
    def confidence(self) -> float:
        """The mean visibility of the limb joints, from 0 to 1."""
        return float(self.visibility[lm.LIMBS].mean())


class BlazePose:
    """The two networks, loaded from the contents of their .tflite files."""

    def __init__(self, detector: bytes, landmarker: bytes) -> None:
        threads = min(os.cpu_count() or 1, 8)
        self._detector, self._landmarker = (
            Interpreter(model_content=network, num_threads=threads)
            for network in (detector, landmarker)
        )
        with _stderr_silenced():
            self._detector.allocate_tensors()
            self._landmarker.allocate_tensors()

    def detect(self, picture: Image.Image, tile: Crop) -> list[tuple[float, Crop]]:
        """A score and a crop for each person in the tile, best first. One person gives many."""
        outputs = _infer(self._detector, 2 * tile.sample(picture, _DETECTOR_SIZE) - 1)
        boxes, scores = outputs["Identity"], outputs["Identity_1"][:, 0]
        best = np.argsort(-scores)[:_MAX_DETECTIONS]
        best = best[scores[best] > _MIN_DETECTION_LOGIT]
        offsets = boxes[best, 4:8].reshape(-1, 2, 2) / _DETECTOR_SIZE
        points = tile.to_pixels(offsets + _ANCHORS[best, None])
        return [(scores[n], Crop.around(*pair)) for n, pair in zip(best, points, strict=True)]

    def find_pose(
        self, picture: Image.Image, crop: Crop, mirrored: bool = False
    ) -> FramePose | None:
        """The landmarks of the person in the crop, or None if nobody is there.

        With `mirrored`, the network sees the crop flipped, and its answer is flipped back.
        """
        square = crop.sample(picture, _LANDMARKER_SIZE)
        if mirrored:
            square = square[:, ::-1]
        outputs = _infer(self._landmarker, square)
        presence = outputs["Identity_1"][0]
        if not presence > 0.5:
            return None
        rows, positions = outputs["Identity"].reshape(-1, 5), outputs["Identity_4"].reshape(-1, 3)
        in_crop, order = rows[:, :2] / _LANDMARKER_SIZE, np.arange(lm.COUNT)
        colours = _clothes_colours(square, in_crop)
        if mirrored:
            in_crop[:, 0], positions[:, 0], order = 1 - in_crop[:, 0], -positions[:, 0], lm.MIRRORED
        positions[:, :2] = positions[:, :2] @ crop.axes / crop.side
        pixels = crop.to_pixels(in_crop)
        visibility = (1 + np.tanh(rows[:, 3] / 2)) / 2  # a sigmoid that cannot overflow
        next_crop = Crop.around(pixels[lm.COUNT], pixels[lm.COUNT + 1])
        return FramePose(pixels[order], positions[order], visibility[order], colours, next_crop)


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """Discard the process's stderr. LiteRT announces itself there, and has no switch for that."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _infer(network: Any, square: Floats) -> dict[str, Floats]:
    """Run a network on one RGB image, and return its outputs by name."""
    network.set_tensor(network.get_input_details()[0]["index"], np.ascontiguousarray(square[None]))
    network.invoke()
    outputs = network.get_output_details()
    return {each["name"]: network.get_tensor(each["index"])[0].astype(float) for each in outputs}


def _clothes_colours(square: Floats, landmarks: Floats) -> Floats:
    """The median RGB of torso, thighs and shins (9,). Landmarks run from 0 to 1 across `square`."""
    parts = (lm.SHOULDERS, lm.HIPS), (lm.HIPS, lm.KNEES), (lm.KNEES, lm.ANKLES)
    along = np.linspace(0.15, 0.85, 8)[:, None, None]
    samples = np.array([landmarks[a] + along * (landmarks[b] - landmarks[a]) for a, b in parts])
    samples[0] = (samples[0] + samples[0].mean(axis=1, keepdims=True)) / 2  # in from the sides
    x, y = np.clip(samples.reshape(3, -1, 2) * len(square), 0, len(square) - 1).astype(int).T
    return np.median(square[y, x], axis=0).ravel()
