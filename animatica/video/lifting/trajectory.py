"""The path of a person's hips, and the camera that saw it.

A picture shows well where the hips are across it, and poorly how far away they are: a size that is
4% off is 20 cm at five metres. The network's velocity, which it reads from the gait, is as good
along the line of sight as across it, but drifts. A least-squares smoother weighs the two.

Distance by size grows with the focal length and the velocity does not. So if the lens is unknown,
it is taken to be the one with which they agree best.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import GROUND, Floats, Y, Z, cross, length, unit
from ...solve.whole_body.banded import solve_banded
from ..landmarks import PersonLandmarks
from ..performance import FILM_DIAGONAL, Camera
from .prediction import Prediction
from .sighting import Sighting

# Standard deviations of the errors, each of which is taken to last for `_ERROR_TIME`.
_ACROSS = 0.004  # metres, of the hips' place across the picture
_DISTANCE = 0.04  # of their distance
_SPEED, _SPEED_SHARE = 0.04, 0.12  # of their horizontal velocity: m/s, and a share of the speed
_CLIMB, _CLIMB_SHARE = 0.04, 0.05  # the same for their vertical velocity
_ERROR_TIME = 0.5  # seconds
_LENS_SPREAD = 0.45  # of the logarithm of the focal lengths that people film with
_LENSES = FILM_DIAGONAL * np.exp(np.linspace(-0.9, 1.2, 15))  # millimetres, from 18 to 140
_MIN_ROLL = 0.09  # as a sine, about 5 degrees: a camera is seldom rolled by only a little


@dataclass(frozen=True, eq=False)
class Performer:
    """A person's landmarks, the network's prediction, and their height over the figure's."""

    landmarks: PersonLandmarks
    prediction: Prediction
    scale: float
    fps: float

    def sighting(self, camera: Camera) -> Sighting:
        return Sighting.of(self.landmarks, camera, self.fps)


def likeliest_lens(performers: Sequence[Performer], picture_size: Floats) -> float:
    """The focal length in millimetres on 35 mm film.

    Only a move towards or away from the camera shows it. With none, it is a usual lens.
    """
    costs = np.log(_LENSES / FILM_DIAGONAL) ** 2 / _LENS_SPREAD**2
    for index, lens in enumerate(_LENSES):
        camera = Camera.with_lens(picture_size, lens)
        sightings = {performer: performer.sighting(camera) for performer in performers}
        camera = _levelled(camera, sightings)
        costs[index] += sum(_smoothed_path(*each, camera)[1] for each in sightings.items())
    weights = np.exp((costs.min() - costs) / 2)
    return float(np.exp(np.average(np.log(_LENSES), weights=weights)))


def placed_camera(camera: Camera, performers: Sequence[Performer]) -> Camera:
    """The camera in a world where Y is up, and the people start round the origin."""
    camera = _levelled(camera, {performer: performer.sighting(camera) for performer in performers})
    starts = [hip_path(performer, camera)[0] for performer in performers]
    return replace(camera, position=-np.mean(starts, axis=0) * GROUND)


def hip_path(performer: Performer, camera: Camera) -> Floats:
    """The world positions (T, 3) of the point between the hip joints."""
    path, _ = _smoothed_path(performer, performer.sighting(camera), camera)
    return performer.scale * path + camera.position


def _levelled(camera: Camera, sightings: Mapping[Performer, Sighting]) -> Camera:
    """The camera rotated so that what the network takes for up, on average, is Y."""
    ups = [
        quat.rotate(seen.aims, performer.prediction.ups) for performer, seen in sightings.items()
    ]
    up = unit(np.concatenate(ups).mean(axis=0))
    if abs(up[0]) < _MIN_ROLL:
        up[0] = 0
    return replace(camera, rotation=quat.inv(quat.looking(up, cross(up, Z))))


def _smoothed_path(performer: Performer, seen: Sighting, camera: Camera) -> tuple[Floats, float]:
    """The path (T, 3) from the camera, for a body of the usual size, and its chi-square."""
    prediction, fps = performer.prediction, performer.fps
    to_world = quat.mul(camera.rotation, seen.aims)
    in_view = np.column_stack([prediction.hips, -seen.distances]) * prediction.farther[:, None]
    places = quat.rotate(to_world, in_view)
    velocities = quat.rotate(to_world, prediction.velocities)
    steps = (velocities[1:] + velocities[:-1]) / (2 * fps)

    speeds = length(steps) * fps
    place_weights = _precisions(
        unit(places), _DISTANCE * length(places), np.full(len(places), _ACROSS)
    )
    step_weights = _precisions(
        Y, (_CLIMB + _CLIMB_SHARE * speeds) / fps, (_SPEED + _SPEED_SHARE * speeds) / fps
    )

    # The normal equations, as `solve_banded` takes them. For each frame: its own 3 x 3 block, the
    # blocks that tie it to the next two frames, and its right-hand side. Two frames are padding.
    rows = np.zeros((len(places) + 2, 3, 10))
    own, to_next, right = rows[:-2, :, :3], rows[:-3, :, 3:6], rows[:-2, :, 9]
    pulls = np.einsum("tij,tj->ti", step_weights, steps)
    own += place_weights
    own[:-1] += step_weights
    own[1:] += step_weights
    to_next -= step_weights
    right += np.einsum("tij,tj->ti", place_weights, places)
    right[:-1] -= pulls
    right[1:] += pulls
    path = solve_banded(rows)

    misses = (path - places, place_weights), (np.diff(path, axis=0) - steps, step_weights)
    cost = sum(np.einsum("ti,tij,tj->", miss, weights, miss) for miss, weights in misses)
    return path, float(cost) / (_ERROR_TIME * fps)


def _precisions(axes: Floats, along: Floats, across: Floats) -> Floats:
    """Inverse covariances (T, 3, 3), from standard deviations (T,) along and across unit axes."""
    onto_axes = axes[..., :, None] * axes[..., None, :]
    return (
        onto_axes / along[:, None, None] ** 2 + (np.eye(3) - onto_axes) / across[:, None, None] ** 2
    )
