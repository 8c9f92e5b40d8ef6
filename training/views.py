"""Motion as a random camera sees it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from animatica.body.standard.figure import THIGHS
from animatica.motion import Skeleton, kinematics, quat
from animatica.motion.arrays import GROUND, Floats, X, Y, Z, length, unit
from animatica.motion.resample import spline_at

from .recordings import Recording

_DISTANCE = 2.2, 10.0  # metres from the hips: the least and the most
_PITCH_MEAN, _PITCH_SPREAD = np.radians(8), np.radians(16)  # looking down
_PITCH_RANGE = np.radians([-28, 60])
_ROLL_SPREAD = np.radians(3)
_LOWEST_CAMERA = 0.05  # metres over the floor


@dataclass(frozen=True, eq=False)
class View:
    """T frames of a figure, each in the space of a camera that turns on its spot to face the hips.

    positions, rotations  (T, J, 3) and (T, J, 4) of the joints
    aims                  (T, 4) from that space to the space of a camera that stays as it is
    up                    (3,) the world's, for the camera that stays
    contacts              (T, 2, 2) as in a `Recording`
    """

    positions: Floats
    rotations: Floats
    aims: Floats
    up: Floats
    contacts: Floats

    @property
    def distances(self) -> Floats:
        """How many metres (T,) the hips are from the camera."""
        return length(self.positions[:, THIGHS].mean(axis=1))

    def at(self, frames: Floats) -> "View":
        """The view at these fractional frames."""
        rotations, aims = (
            unit(spline_at(quat.continuous(q), frames)) for q in (self.rotations, self.aims)
        )
        positions, contacts = spline_at(self.positions, frames), spline_at(self.contacts, frames)
        return View(positions, rotations, aims, self.up, np.clip(contacts, 0, 1))


def random_view(motion: Recording, skeleton: Skeleton, rng: Generator) -> View:
    """The motion on a figure of other proportions, from a random distance, pitch and roll."""
    offsets = np.repeat(skeleton.offsets[None], len(motion), axis=0)
    offsets[:, 0] = motion.root
    positions, rotations = kinematics.forward(skeleton.parents, motion.rotations, offsets)
    hips = positions[:, THIGHS].mean(axis=1)

    centre = hips.mean(axis=0)
    distance = np.exp(rng.uniform(*np.log(_DISTANCE))) + length((hips - centre) * GROUND).max()
    pitch = np.clip(rng.normal(_PITCH_MEAN, _PITCH_SPREAD), *_PITCH_RANGE)
    if centre[1] + distance * np.sin(pitch) < _LOWEST_CAMERA:  # a low camera must be near
        distance = max(distance / 2, _DISTANCE[0] + length((hips - centre) * GROUND).max())
    place = centre + distance * quat.rotate(quat.about(X, -pitch), Z)
    # The person is seldom in the middle of the picture.
    off_centre = quat.from_rotvec(rng.normal(0, (0.08, 0.15, _ROLL_SPREAD)))
    to_camera = quat.inv(quat.mul(quat.about(X, -pitch), off_centre))

    aims = quat.between(-Z, quat.rotate(to_camera, hips - place))
    to_view = quat.mul(quat.inv(aims), to_camera)[:, None]
    return View(
        quat.rotate(to_view, positions - place),
        quat.mul(to_view, rotations),
        aims,
        quat.rotate(to_camera, Y),
        motion.contacts,
    )
