"""What the lifting network makes of one person's landmarks, at the video's own frame rate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...body.standard import figure
from ...motion import quat
from ...motion.arrays import Floats, cross, unit
from ...motion.filters import gaussian_filter
from ...motion.resample import spline_at, values_at
from .. import landmarks as lm
from ..landmarks import PersonLandmarks
from ..performance import Camera
from . import network
from .sighting import Sighting

_MIRROR = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Prediction:
    """T frames of the example figure in a `Sighting`'s view space, with legs `HUMAN_LEG` long.

    positions   (T, J, 3) metres from between the hip joints
    rotations   (T, J, 4) of the joints
    hips        (T, 2) metres across the view from the hips' landmarks to the hips themselves
    farther     (T,) how many times as far away the hips are as the sighting has them
    velocities  (T, 3) of the hips, in m/s
    ups         (T, 3) the direction that is up in the world
    contacts    (T, 2, 2) the log odds that each foot's heel and ball are planted
    misses      (T, 12) how many metres each limb landmark is likely to be off in the picture
    """

    positions: Floats
    rotations: Floats
    hips: Floats
    farther: Floats
    velocities: Floats
    ups: Floats
    contacts: Floats
    misses: Floats


def predict(person: PersonLandmarks, camera: Camera, fps: float) -> Prediction:
    """Run the network on the landmarks and on their mirror image, and take the mean."""
    frames = np.arange(len(person.detected)) * network.FPS / fps
    person = _at_network_rate(person, frames)
    direct, reflected = (
        network.run(Sighting.of(each, camera, network.FPS).features())
        for each in (person, _mirrored(person, camera))
    )
    reflected = _unmirrored(reflected)
    found = {name: spline_at((direct[name] + reflected[name]) / 2, frames) for name in direct}
    x_axes, y_axes = unit(found["axes"][:, :, 0]), unit(found["axes"][:, :, 1])
    z_axes = unit(cross(x_axes, y_axes))
    # Neither axis is surer than the other, so they are made perpendicular about their bisector.
    y_axes = unit(y_axes + cross(z_axes, x_axes))
    return Prediction(
        found["positions"],
        quat.continuous(quat.looking(y_axes, cross(y_axes, z_axes))),
        found["hips"],
        np.exp(np.clip(found["log_distance"], -1, 1)),
        found["velocity"],
        unit(found["up"]),
        found["contacts"],
        np.exp(np.clip(found["log_misses"], -6, 2)),
    )


def swap_odds(person: PersonLandmarks, camera: Camera, fps: float) -> Floats:
    """The log odds (T, 2) that the landmarks are back to front, and that their legs are swapped."""
    frames = np.arange(len(person.detected)) * network.FPS / fps
    features = Sighting.of(_at_network_rate(person, frames), camera, network.FPS).features()
    return spline_at(network.run(features, places=1)["swaps"], frames)


def _at_network_rate(person: PersonLandmarks, frames: Floats) -> PersonLandmarks:
    """The landmarks on whole frames of the network's, given where their own `frames` (T,) fall."""
    rows, wanted = person.rows(), np.arange(math.ceil(frames[-1] - 1e-6) + 1.0)
    if (step := len(frames) / len(wanted)) > 1.4:  # the frames in between would be wasted
        rows = gaussian_filter(rows, 0.3 * step)
    detected = np.interp(wanted, frames, person.detected) > 0.5
    return PersonLandmarks.from_rows(values_at(frames, rows, wanted), detected)


def _mirrored(person: PersonLandmarks, camera: Camera) -> PersonLandmarks:
    """The landmarks as they would be in the picture's mirror image."""
    swapped = PersonLandmarks.from_rows(person.rows()[:, lm.MIRRORED], person.detected)
    pixels = swapped.pixels * (-1, 1) + (camera.size[0], 0)
    return replace(swapped, pixels=pixels, positions=swapped.positions * _MIRROR)


def _unmirrored(outputs: dict[str, Floats]) -> dict[str, Floats]:
    """The network's outputs for a mirror image, as they are for the picture itself."""
    return outputs | {
        "positions": outputs["positions"][:, figure.MIRRORED] * _MIRROR,
        "axes": outputs["axes"][:, figure.MIRRORED] * (-_MIRROR, _MIRROR),
        "hips": outputs["hips"] * _MIRROR[:2],
        "velocity": outputs["velocity"] * _MIRROR,
        "up": outputs["up"] * _MIRROR,
        "contacts": outputs["contacts"][:, ::-1],
        "log_misses": outputs["log_misses"][:, np.arange(len(lm.LIMBS)) ^ 1],
    }
