"""Measures a camera's pan by phase correlation (Kuglin and Hines, 1975) of the background."""

from itertools import product

import numpy as np
from PIL import Image

from ...motion.arrays import Floats
from .blazepose import Crop

# The picture is scaled down until its longer side holds this many square patches of this size.
_PATCHES_ACROSS = 6
_PATCH = 64  # pixels
_WINDOW = np.outer(np.hanning(_PATCH), np.hanning(_PATCH))
_MAX_KEYFRAME_SHIFT = _PATCH / 12  # pixels: beyond this, a frame becomes the new keyframe
_MIN_CONTRAST = 3  # grey levels of standard deviation: a plainer patch is not matched
_MIN_PEAK = 0.08  # of the correlation, which is 1 for a perfect match


class PanTracker:
    """Adds up the background's motion, by matching each frame with an earlier keyframe."""

    def __init__(self) -> None:
        self._keyframe: Floats | None = None  # its patches
        self._keyframe_pan = self._pan = np.zeros(2)

    def update(self, picture: Image.Image, people: list[Crop]) -> Floats:
        """Take the next frame. Returns the pixels (2,) that the background has moved in all."""
        scale = max(picture.size) / (_PATCH * _PATCHES_ACROSS)
        patches = _background_patches(picture, people, scale)
        shift = None if self._keyframe is None else _phase_correlate(self._keyframe, patches)
        if shift is not None:
            self._pan = self._keyframe_pan + shift * scale
        if shift is None or np.abs(shift).max() >= _MAX_KEYFRAME_SHIFT:
            self._keyframe, self._keyframe_pan = patches, self._pan
        return self._pan


def _background_patches(picture: Image.Image, people: list[Crop], scale: float) -> Floats:
    """Grey patches (N, 64, 64) of the picture divided by `scale`. Those near people are zero."""
    size = [max(round(side / scale), _PATCH) for side in picture.size]
    doubled = picture.resize((2 * size[0], 2 * size[1]), Image.Resampling.NEAREST)
    grey = np.asarray(doubled.convert("L").reduce(2), float)
    corners = np.array(list(product(*(range(0, side - _PATCH + 1, _PATCH) for side in size))))
    patches = np.array([grey[y : y + _PATCH, x : x + _PATCH] for x, y in corners])
    for crop in people:
        offsets = np.abs((corners + _PATCH / 2) * scale - crop.centre)
        body_half_size = np.multiply((0.25, 0.4), crop.side)
        patches[(offsets < body_half_size + _PATCH * scale / 3).all(axis=1)] = 0
    return patches


def _phase_correlate(before: Floats, after: Floats) -> Floats | None:
    """The sub-pixel shift (x, y) that the patches have in common, or None if none is clear."""
    textured = np.minimum(before.std(axis=(1, 2)), after.std(axis=(1, 2))) > _MIN_CONTRAST
    if textured.sum() < max(len(before) / 4, 2):
        return None
    first, second = (
        np.fft.rfft2((patches - patches.mean(axis=(1, 2), keepdims=True)) * _WINDOW)
        for patches in (before[textured], after[textured])
    )
    cross_power = second * first.conj()
    phases = (cross_power / (np.abs(cross_power) + 1e-9)).mean(axis=0)
    correlation = np.fft.fftshift(np.fft.irfft2(phases))
    if correlation.max() < _MIN_PEAK:
        return None
    y, x = np.clip(np.unravel_index(correlation.argmax(), correlation.shape), 1, _PATCH - 2)
    peak = np.maximum(correlation[y - 1 : y + 2, x - 1 : x + 2], 0)
    centroid = np.array([peak.sum(axis=axis) @ (-1, 0, 1) for axis in (0, 1)]) / (peak.sum() + 1e-9)
    return np.array([x, y]) + centroid - _PATCH // 2
