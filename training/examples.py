"""Training examples: recorded motion, projected by a random camera, with BlazePose's errors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from animatica.body.legs import HUMAN_LEG
from animatica.body.standard.figure import FIGURE, LIMB_JOINTS, THIGHS, proportioned_figure
from animatica.motion import Skeleton, quat
from animatica.motion.arrays import Bools, Floats, length
from animatica.motion.filters import derivative, gaussian_filter
from animatica.motion.resample import spline_at, values_at
from animatica.video import landmarks as lm
from animatica.video.landmarks import PersonLandmarks
from animatica.video.lifting.network import FPS
from animatica.video.lifting.sighting import POINTS, Sighting
from animatica.video.performance import Camera

from . import measuring
from .error_model import ErrorModel, in_metres, nearest_reading, true_landmarks
from .measuring import Measurement
from .recordings import Variations, smooth_noise
from .views import View, random_view

Example = dict[
    str, Floats
]  # the network's `features`, its true outputs, and which frames `is_scored`

_CAMERA = Camera(np.zeros(2), 1.0)
# The shares of examples with each fault. Swaps are about as common as in the measurements.
_BRIEF_FLIP, _LONG_FLIP, _LEG_SWAP, _LOST_LIMB, _LOST_PERSON = 0.25, 0.2, 0.35, 0.35, 0.1
_HIPS_WITH_LEGS = 0.3  # the share of leg swaps in which the hips swap too
_HIPS_ALONE = 0.1  # the share with only the hips swapped, as undoing a leg swap leaves them
_MEASURED = 0.35  # of those that are short enough
_MANNEQUINS = 0.3
_SHAKY_CAMERA = 0.1
# Real people bias BlazePose otherwise than our renders do, so some examples have little bias.
_UNBIASED = 0.15
_WRONG_DEPTH = 0.2  # the share whose depths are scaled, so that foreshortening must be read too
_ARMS = np.array([lm.ELBOWS, lm.WRISTS, lm.PINKIES, lm.INDEXES]).T
_LEGS = np.array([lm.KNEES, lm.ANKLES, lm.HEELS, lm.TOES]).T


def draw_example(
    variations: Variations,
    errors: ErrorModel,
    measurements: Sequence[Measurement],
    rng: Generator,
    frames: int,
) -> Example:
    """An example of so many frames: mostly a simulated one, and now and then a measured one."""
    if frames < measuring.FRAMES / measuring.FPS * FPS and rng.random() < _MEASURED:
        return _measured(measurements[rng.integers(len(measurements))], errors, rng, frames)
    return _simulated(variations, errors, rng, frames)


def _measured(measurement: Measurement, errors: ErrorModel, rng: Generator, frames: int) -> Example:
    """A render's own landmarks, which have what the error model misses, at the network's rate."""
    step = measuring.FPS / FPS * rng.uniform(0.7, 1.05)
    times = np.arange(frames) * step + rng.random() * (measuring.FRAMES - 1 - (frames - 1) * step)
    view, found = measurement.view.at(times), in_metres(measurement)
    rows = spline_at(found.rows(), times)
    rows[:, POINTS, :5] += 0.005 * errors.noise(rng, frames, FPS)[..., :5]
    found = PersonLandmarks.from_rows(rows, found.detected[np.rint(times).astype(int)])
    swaps = nearest_reading(true_landmarks(view), found)[1]
    is_scored = ~swaps[:, 0] | (swaps[:, 0].mean() < 0.4)
    return _example_of(view, found, rng) | {"swaps": swaps, "is_scored": is_scored}


def _simulated(variations: Variations, errors: ErrorModel, rng: Generator, frames: int) -> Example:
    view = random_view(variations.draw(rng, frames), _random_figure(rng), rng)
    truth = true_landmarks(view, rng.normal(0, 0.012 * rng.random(), (lm.COUNT, 3)))
    is_mannequin = rng.random() < _MANNEQUINS
    bias, noisiness = rng.uniform(0.7, 1.2), rng.uniform(0.45, 1.2)
    if rng.random() < _UNBIASED:
        bias, noisiness = rng.uniform(-0.1, 0.7), rng.uniform(0.02, 0.9)
    noise = noisiness * errors.noise(rng, frames, FPS)
    found = errors.estimate(truth, is_mannequin, bias, noise)

    flips, is_scored = _faulty_frames(rng, frames, _BRIEF_FLIP, 0.6), np.ones(frames)
    is_long = rng.random() < _LONG_FLIP
    if is_long:
        flips = _faulty_frames(rng, frames, 1.0, 4.0)
    if flips.any():
        flipped = errors.estimate(truth.back_to_front(), is_mannequin, bias, noise)
        found = _blended(found, flipped, flips)
    if is_long and rng.random() < 0.4:  # as the network sees it once the flip has been undone
        undone = (flips > 0.5).astype(float)
        found, flips = _blended(found, found.back_to_front(), undone), np.minimum(flips, 1 - flips)
    elif is_long:  # it is only to tell the flip, since a guess between both poses would be neither
        is_scored[flips > 0.5] = 0.0
    swaps = _faulty_frames(rng, frames, _LEG_SWAP, 0.5)
    found = _blended(found, found.with_legs_swapped(), swaps)
    are_with_legs = rng.random() < _HIPS_WITH_LEGS
    hip_swaps = swaps if are_with_legs else _faulty_frames(rng, frames, _HIPS_ALONE, 0.5)
    found = _with_losses(_blended(found, _with_hips_swapped(found), hip_swaps), rng)
    if rng.random() < _WRONG_DEPTH:
        found = replace(found, positions=found.positions * (1, 1, rng.uniform(0.35, 1.3)))
    extras = {"swaps": np.column_stack([flips, swaps]) > 0.5, "is_scored": is_scored}
    return _example_of(view, found, rng) | extras


def _example_of(view: View, found: PersonLandmarks, rng: Generator) -> Example:
    """The features and true outputs for landmarks in the error model's units, but for `swaps`."""
    distances, frames = view.distances, len(view.aims)
    depths = np.broadcast_to(-distances[:, None, None], (frames, lm.COUNT, 1))
    rays = np.concatenate([found.pixels * (1, -1), depths], axis=2)
    pixels = _CAMERA.project(quat.rotate(view.aims[:, None], rays))
    if rng.random() < _SHAKY_CAMERA:
        pixels += 0.1 / distances.mean() * rng.random() * smooth_noise(rng, (frames, 1, 2), FPS)
    sighting = Sighting.of(replace(found, pixels=pixels), _CAMERA, FPS)

    hips = view.positions[:, THIGHS].mean(axis=1)
    velocities = derivative(quat.rotate(view.aims, hips), FPS)
    hip_error = found.pixels[:, lm.HIPS].mean(axis=1) * (1, -1)
    limbs = view.positions[:, LIMB_JOINTS]
    projections = limbs[..., :2] / -limbs[..., 2:] * distances[:, None, None]
    return {
        "features": sighting.features(),
        "positions": view.positions - hips[:, None],
        "axes": quat.to_matrix(view.rotations).swapaxes(2, 3)[:, :, :2],
        "hips": -hip_error * (sighting.distances / distances)[:, None],
        "log_distance": np.log(distances / sighting.distances),
        "velocity": quat.rotate(quat.inv(view.aims), velocities),
        "up": quat.rotate(quat.inv(view.aims), view.up),
        "contacts": view.contacts,
        "misses": length(found.pixels[:, lm.LIMBS] * (1, -1) - projections),
    }


def _random_figure(rng: Generator) -> Skeleton:
    """The figure with other proportions, and legs that are `HUMAN_LEG` long."""
    shoulder, hip = rng.normal(0.18, 0.022), rng.normal(0.1, 0.013)
    trunk, thigh = rng.normal(0.49, 0.035), HUMAN_LEG * rng.normal(0.5, 0.02)
    upper_arm, forearm = rng.normal(1, 0.06) * rng.normal((0.275, 0.255), 0.013)
    reach = np.cumsum([shoulder, upper_arm, forearm])
    left = [*((x, trunk, 0) for x in reach), *((hip, -y, 0) for y in (0, thigh, HUMAN_LEG))]
    limbs = np.repeat(left, 2, axis=0) * np.tile([(1, 1, 1), (-1, 1, 1)], (6, 1))
    offsets = proportioned_figure(limbs[None]).offsets.copy()
    offsets[0] = FIGURE.offsets[0]
    return Skeleton(FIGURE.names, FIGURE.parents, offsets)


def _span(rng: Generator, frames: int, longest: float) -> Bools:
    """A random run of frames (T,), of up to so many seconds, which may pass either end."""
    count = max(round(longest * FPS * rng.random() ** 1.5), 1)
    start = rng.integers(-count // 2, frames - count // 2 + 1)
    return (np.arange(frames) >= start) & (np.arange(frames) < start + count)


def _faulty_frames(rng: Generator, frames: int, chance: float, longest: float) -> Floats:
    """How far (T,) sides are swapped, from 0 to 1.

    The tracker averages a frame with its mirrored neighbours, so a swap on every other frame
    leaves both sides half way.
    """
    amounts = np.zeros(frames)
    if rng.random() < chance:
        for _ in range(rng.integers(1, 3)):
            amounts[_span(rng, frames, longest)] = rng.choice([0.45, 1.0, 1.0])
    return np.clip(gaussian_filter(amounts, rng.uniform(0, 1.5)), 0, 1)


def _blended(a: PersonLandmarks, b: PersonLandmarks, shares: Floats) -> PersonLandmarks:
    rows = a.rows() + shares[:, None, None] * (b.rows() - a.rows())
    return PersonLandmarks.from_rows(rows, a.detected)


def _with_hips_swapped(person: PersonLandmarks) -> PersonLandmarks:
    rows = person.rows()
    rows[:, lm.HIPS] = rows[:, lm.MIRRORED[lm.HIPS]]
    return PersonLandmarks.from_rows(rows, person.detected)


def _with_losses(person: PersonLandmarks, rng: Generator) -> PersonLandmarks:
    """The landmarks with some limbs astray, as if hidden or cut off, and some frames not found."""
    rows, frames = person.rows(), len(person.detected)
    while rng.random() < _LOST_LIMB:
        limbs = [_ARMS[:1], _ARMS[1:], _LEGS[:1], _LEGS[1:], _LEGS][rng.integers(5)]
        is_hidden = rng.random() < 0.6  # else BlazePose is sure of a wrong place, but not for long
        lost = gaussian_filter(_span(rng, frames, 6.0 if is_hidden else 0.4).astype(float), 0.7)
        farthest = 0.25 if is_hidden or rng.random() < 0.7 else 1.0  # metres
        for limb in limbs:
            strays = (
                rng.uniform(0.04, farthest) * lost[:, None] * smooth_noise(rng, (frames, 3), 15)
            )
            rows[:, limb, :5] += (
                np.array([0.35, 1, 1.1, 1.1])[:, None] * strays[:, None, [0, 1, 0, 1, 2]]
            )
            rows[:, limb, 5] *= 1 - is_hidden * rng.uniform(0.6, 1) * np.clip(lost[:, None], 0, 1)
    detected = np.ones(frames, bool)
    if rng.random() < _LOST_PERSON:
        detected[1:-1] = ~_span(rng, frames, 0.8)[1:-1]
        rows = values_at(np.flatnonzero(detected) * 1.0, rows[detected], np.arange(frames) * 1.0)
    return PersonLandmarks.from_rows(rows, detected)
