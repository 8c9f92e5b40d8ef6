"""The levels of a correction: how finely each resolves time, and the step that it takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Floats, Ints
from . import spline
from .freedoms import Freedom
from .linear_system import LinearSystem

# The trust region shrinks with each step, so that where tasks conflict, the last step cannot throw
# a limb into something that it did not see.
_SHRINKING = 0.8
# A long clip's step is solved in overlapping windows, which bounds the memory. In spline segments:
_WINDOW, _MIN_OVERLAP = 320, 24
_OVERLAP = 10  # ease times, in which a change dies away
_RATE_SLACK = 0.25  # frames, so that 29.97 fps is sampled as 30 is
_MIN_SAMPLES = 8  # a clip that would have fewer is sampled more densely

EVERY_FRAME = 1e-6  # as a `knot_time`: a knot on every frame, at any rate


@dataclass(frozen=True)
class Level:
    """One layer of the correction.

    knot_time    seconds between the spline's knots. With None, each frame is solved by itself
    iterations   the most Gauss-Newton steps
    tolerance    it stops after a step that turns no limb by more than about this many radians
    sample_time  seconds between the frames on which tasks are measured. With 0, it is all of them
    first_step   the most radians that the first step turns a limb. The Jacobian holds no farther
    """

    knot_time: float | None
    iterations: int
    tolerance: float
    sample_time: float = 0.0
    first_step: float = 0.6


class Layer:
    """A level's share of the changes: its splines' control points, or a value for each frame.

    `step_scales` (D,) turn each freedom's unit into radians. `samples` are the frames to measure.
    """

    def __init__(
        self,
        level: Level,
        freedoms: Sequence[Freedom],
        frames: int,
        fps: float,
        step_scales: Floats,
    ) -> None:
        self._frames, self._step_scales = frames, step_scales
        self._is_spline, self._first_step = level.knot_time is not None, level.first_step
        stride = max(min(int(level.sample_time * fps + _RATE_SLACK), frames // _MIN_SAMPLES), 1)
        per_segment = max(round((level.knot_time or 0) * fps / stride), 1)
        self.samples, span = slice(None, None, stride), stride * per_segment
        self.steps = 0  # taken so far
        self._basis = spline.basis(span)
        count = -(-frames // span) + 2 if self._is_spline else frames
        self._controls = np.zeros((count, len(freedoms)))
        self._stiffness = np.array([freedom.stiffness for freedom in freedoms])
        if self._is_spline:
            ease = np.array([freedom.ease_time for freedom in freedoms]) * fps / span
            self._overlap = max(math.ceil(_OVERLAP * ease.max(initial=0)), _MIN_OVERLAP)
            self._bands = per_segment * spline.smoothness_bands(count, self._stiffness, ease)

    def step(self, system: LinearSystem, columns: Ints) -> Floats:
        """Improve these C freedoms. Returns their change on each frame (T, C)."""
        step = (self._spline_step if self._is_spline else self._frame_step)(system, columns)
        largest = (np.abs(step) * self._step_scales[columns]).max(axis=1, keepdims=True)
        step /= np.maximum(largest / (self._first_step * _SHRINKING**self.steps), 1.0)
        self._controls[:, columns] += step
        return spline.evaluate(step, self._basis)[: self._frames] if self._is_spline else step

    def _frame_step(self, system: LinearSystem, columns: Ints) -> Floats:
        stiffness, steps = self._stiffness[columns], []
        for start in range(0, self._frames, _WINDOW):
            stop = min(start + _WINDOW, self._frames)
            normals, pulls = system.normal_equations(start, stop)
            pulls -= stiffness**2 * self._controls[start:stop, columns]
            steps.append(np.linalg.solve(normals + np.diag(stiffness**2), pulls[..., None])[..., 0])
        return np.concatenate(steps)

    def _spline_step(self, system: LinearSystem, columns: Ints) -> Floats:
        bands, basis = self._bands[..., columns], self._basis[self.samples]
        pull = -spline.band_product(bands, self._controls[:, columns])
        step, segments = np.zeros(pull.shape), len(pull) - 2
        for first in range(0, segments, _WINDOW):
            start, stop = (
                max(first - self._overlap, 0),
                min(first + _WINDOW + self._overlap, segments),
            )
            samples, points = (start * len(basis), stop * len(basis)), slice(start, stop + 2)
            equations = system.normal_equations(*samples)
            fitted = spline.fit_step(*equations, bands[points], pull[points], basis)
            step[first : stop + 2] = fitted[first - start :]
        return step
