"""A model of BlazePose's errors, fitted to measurements, which stands in for it during training.

BlazePose takes 80 ms a frame, so an hour on one core measures only 27,000 frames. The model has two
parts. A small network gives each error's mean and scale for a pose. What is left over is taken
from the measured sequences themselves, so it keeps its heavy tails and its course in time.

Landmarks are rows (T, 33, 6) as in `PersonLandmarks.rows`, but in metres throughout: where a point
is in the plane through the hips that faces the camera, then its position, then its visibility.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from animatica.body.standard.figure import FEET, HANDS, HEAD, LIMB_JOINTS, THIGHS
from animatica.motion import quat
from animatica.motion.arrays import Bools, Floats, length
from animatica.motion.resample import values_at
from animatica.video import landmarks as lm
from animatica.video.landmarks import PersonLandmarks
from animatica.video.lifting.sighting import POINTS

from . import measuring
from .measuring import Measurement
from .recordings import back_and_forth
from .views import View

_WIDTH, _DROPOUT, _STEPS, _BATCH = 256, 0.15, 7000, 256
_CLEAR_SWAP = 0.03  # metres by which swapped sides must fit better, to count as swapped
_MIRROR = np.array([-1, 1, -1, 1, 1, 1])  # what mirroring the picture does to a row
# The landmarks that ride on a joint, and the left one's offset from it in metres.
_RIDERS = (
    ([lm.NOSE, lm.NOSE], [HEAD, HEAD], (0, 0.05, 0.11)),
    (lm.EYES, [HEAD, HEAD], (0.03, 0.08, 0.09)),
    (lm.EARS, [HEAD, HEAD], (0.07, 0.06, 0)),
    (lm.PINKIES, HANDS, (0.08, 0, -0.03)),
    (lm.INDEXES, HANDS, (0.08, 0, 0.03)),
    (lm.HEELS, FEET, (0, -0.06, -0.05)),
    (lm.TOES, FEET, (0, -0.06, 0.16)),
)


def true_landmarks(view: View, offsets: Floats | float = 0.0) -> PersonLandmarks:
    """What a perfect estimator would give. `offsets` (33, 3) move each in its joint's frame."""
    joints, local = np.full(lm.COUNT, HEAD), np.zeros((lm.COUNT, 3))
    joints[lm.LIMBS] = LIMB_JOINTS
    for pair, carriers, left in _RIDERS:
        joints[pair], local[pair] = carriers, np.multiply(left, [(1, 1, 1), (-1, 1, 1)])
    points = view.positions[:, joints] + quat.rotate(view.rotations[:, joints], local + offsets)
    scales = view.distances[:, None, None] / -points[..., 2:]
    from_hips = points - view.positions[:, THIGHS].mean(axis=1, keepdims=True)
    pixels, positions = points[..., :2] * scales * (1, -1), from_hips * (1, -1, -1)
    return PersonLandmarks(pixels, positions, np.ones(points.shape[:2]), np.ones(len(points), bool))


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """`residuals` (N, T, P, 6) are the errors that the `network` leaves, over their scale."""

    network: nn.Module
    residuals: Floats

    @classmethod
    def fit(cls, measurements: list[Measurement]) -> "ErrorModel":
        landmarks = [(true_landmarks(each.view), in_metres(each)) for each in measurements]
        truth = np.array([nearest_reading(*pair)[0] for pair in landmarks])
        found = np.array([each.rows() for _, each in landmarks])
        truth, found = (
            np.concatenate([rows, rows[:, :, lm.MIRRORED] * _MIRROR]) for rows in (truth, found)
        )
        is_mannequin = [each.is_mannequin for each in measurements] * 2
        inputs = torch.stack([_inputs(*each) for each in zip(truth, is_mannequin, strict=True)])
        errors = torch.tensor((found - truth)[:, :, POINTS], dtype=torch.float32)
        network = _fitted_network(inputs.flatten(0, 1), errors.flatten(0, 1))
        with torch.no_grad():
            means, scales = _means_and_scales(network, inputs)
        return cls(network, ((errors - means) / scales).numpy())

    def noise(self, rng: Generator, frames: int, fps: float) -> Floats:
        """Errors (T, P, 6) over their scale: a blend of two measured sequences, and jitter."""
        last, jitter = measuring.FRAMES - 1, 0.5 * rng.random() ** 2
        noise = jitter * rng.standard_normal((frames, len(POINTS), 6), np.float32)
        for share in (0.85, 0.45):
            times = np.arange(frames) * measuring.FPS / fps * rng.uniform(0.4, 1.4)
            times = back_and_forth(times + rng.uniform(0, 2 * last), last)
            sequence = self.residuals[rng.integers(len(self.residuals))]
            noise += share * rng.choice([-1, 1]) * values_at(np.arange(last + 1.0), sequence, times)
        return noise

    def estimate(
        self, truth: PersonLandmarks, is_mannequin: bool, bias: float, noise: Floats
    ) -> PersonLandmarks:
        """The landmarks with `bias` times their mean error, and `noise` times its scale."""
        rows = truth.rows()
        with torch.no_grad():
            means, scales = _means_and_scales(self.network, _inputs(rows, is_mannequin))
        rows[:, POINTS] += bias * means.numpy() + noise * scales.numpy()
        rows[..., 5] = np.clip(rows[..., 5], 0, 1)
        return PersonLandmarks.from_rows(rows, truth.detected)


def in_metres(measurement: Measurement) -> PersonLandmarks:
    """What BlazePose found, in this module's units."""
    found, camera = measurement.landmarks, measurement.camera
    scales = measurement.view.distances[:, None, None] / camera.focal
    return replace(found, pixels=(found.pixels - camera.size / 2) * scales)


def nearest_reading(truth: PersonLandmarks, found: PersonLandmarks) -> tuple[Floats, Bools]:
    """The true rows with BlazePose's swaps, and which frames (T, 2) swap the body or legs."""
    bodies = truth, truth.back_to_front()
    readings = np.array(
        [each.rows() for body in bodies for each in (body, body.with_legs_swapped())]
    )
    misses = length((readings - found.rows())[:, :, lm.LIMBS, :5]).mean(axis=2)
    misses[1:] += _CLEAR_SWAP
    nearest = misses.argmin(axis=0)
    return readings[nearest, np.arange(len(nearest))], np.column_stack(np.divmod(nearest, 2)) > 0


def _inputs(rows: Floats, is_mannequin: bool) -> torch.Tensor:
    points = 3 * rows[:, POINTS][..., [0, 1, 4]].reshape(len(rows), -1)
    return torch.tensor(np.column_stack([points, np.full(len(rows), is_mannequin)])).float()


def _means_and_scales(network: nn.Module, inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
    means, logs = network(inputs).unflatten(-1, (2, len(POINTS), 6)).unbind(-3)
    return 0.1 * means, 0.003 + 0.05 * logs.exp()


def _fitted_network(inputs: torch.Tensor, errors: torch.Tensor) -> nn.Module:
    """The network under which the errors (N, P, 6) are likeliest, as Laplace distributions."""
    network = nn.Sequential(
        *(nn.Linear(inputs.shape[1], _WIDTH), nn.SiLU(), nn.Dropout(_DROPOUT)),
        *(nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Dropout(_DROPOUT)),
        nn.Linear(_WIDTH, 2 * errors[0].numel()),
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = torch.randint(len(inputs), (_BATCH,))
        means, scales = _means_and_scales(network, inputs[batch])
        loss = ((errors[batch] - means).abs() / scales + scales.log()).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.eval()
