"""How far the background has moved in the picture, which tells of a moving camera."""

from itertools import product

import numpy as np
from PIL import Image

from ..motion.arrays import Floats
from .blazepose import Crop

_PATCH, _ACROSS = 64, 6  # pixels of a patch, and patches along the picture's longer side
_WINDOW = np.outer(np.hanning(_PATCH), np.hanning(_PATCH))


class Drift:
    """Phase correlation of the patches that show nobody, against an earlier frame."""

    def __init__(self) -> None:
        self._earlier: tuple[Floats, Floats] | None = None  # its patches, and its own drift
        self._last = np.zeros(2)

    def see(self, picture: Image.Image, people: list[Crop]) -> Floats:
        """In pixels, since the first frame."""
        scale = max(picture.size) / (_PATCH * _ACROSS)
        size = [max(round(side / scale), _PATCH) for side in picture.size]
        rough = picture.resize((2 * size[0], 2 * size[1]), Image.Resampling.NEAREST)
        grey = np.asarray(rough.convert("L").reduce(2), float)
        corners = np.array(list(product(*(range(0, s - _PATCH + 1, _PATCH) for s in size))))
        patches = np.array([grey[y : y + _PATCH, x : x + _PATCH] for x, y in corners])
        for crop in people:
            apart = np.abs((corners + _PATCH / 2) * scale - crop.centre)
            patches[(apart < np.multiply((0.25, 0.4), crop.side) + _PATCH * scale / 3).all(1)] = 0
        if self._earlier:
            shift = _shift(self._earlier[0], patches)
            self._last = self._last if shift is None else self._earlier[1] + shift * scale
            if shift is not None and np.abs(shift).max() < _PATCH / 12:
                return self._last
        self._earlier = patches, self._last
        return self._last


def _shift(before: Floats, after: Floats) -> Floats | None:
    textured = np.minimum(before.std(axis=(1, 2)), after.std(axis=(1, 2))) > 3
    if textured.sum() < max(len(before) / 4, 2):
        return None
    a, b = (
        np.fft.rfft2((p[textured] - p[textured].mean(axis=(1, 2), keepdims=True)) * _WINDOW)
        for p in (before, after)
    )
    both = b * a.conj()
    match = np.fft.fftshift(np.fft.irfft2((both / (np.abs(both) + 1e-9)).mean(axis=0)))
    y, x = np.clip(np.unravel_index(match.argmax(), match.shape), 1, _PATCH - 2)
    if match.max() < 0.08:
        return None
    near = np.maximum(match[y - 1 : y + 2, x - 1 : x + 2], 0)
    within = np.array([near.sum(axis=axis) @ (-1, 0, 1) for axis in (0, 1)]) / (near.sum() + 1e-9)
    return np.array([x, y]) + within - _PATCH // 2
