"""Fits the example figure, with the performer's proportions, to a prediction and to the pixels."""

import numpy as np

from ...body.legs import HUMAN_LEG
from ...body.standard.figure import FIGURE, LIMB_JOINTS, THIGHS, proportioned_figure
from ...motion import Clip, kinematics, quat, space
from ...motion.arrays import Floats, length, unit
from ...motion.filters import gaussian_filter
from ...progress import Progress
from ...solve.point_fit import POINT_WEIGHT, fit_to_points
from ...solve.whole_body.levels import Level
from ...solve.whole_body.tasks import RayTask
from .. import landmarks as lm
from ..beats import Beats
from ..performance import Camera
from .steadying import steady_positions, steady_rotations, striking_joints
from .trajectory import Performer, hip_path

_LEVEL = Level(knot_time=0.1, iterations=2, tolerance=0.03, sample_time=1 / 30)
# A landmark that is likely to be this many metres off counts as much as the predicted joint.
_EQUAL_MISS = 0.02
_PIXEL_HUBER = 0.04  # metres: a landmark that is farther off pulls no harder
_WEIGHT_SMOOTHING = 0.1  # seconds: weights that flicker would shake a joint between its two targets
# The network softens a strike, so that limb's pixels count this many times as much.
_STRIKE_GAIN = 4.0
# Per radian. It is higher than for bare points, since the network predicts rotations too.
_STIFFNESS = 1.0


def predicted_joints(performer: Performer, camera: Camera) -> tuple[Floats, Floats]:
    """The joints' world positions (T, J, 3) and rotations (T, J, 4), as the network has them."""
    to_world = quat.mul(camera.rotation, performer.sighting(camera).aims)[:, None]
    from_hips = performer.scale * quat.rotate(to_world, performer.prediction.positions)
    positions = hip_path(performer, camera)[:, None] + from_hips
    return positions, quat.mul(to_world, performer.prediction.rotations)


def predicted_clip(positions: Floats, rotations: Floats, scale: float, fps: float) -> Clip:
    """The predicted rotations, on bones of fixed lengths that the positions measure."""
    limbs = positions[:, LIMB_JOINTS]
    # An unsure prediction lies between the poses that it hesitates over, so its bones are short.
    leg = np.median(length(limbs[:, 6:10] - limbs[:, 8:12]).sum(axis=1)) / 2
    skeleton = proportioned_figure(limbs * HUMAN_LEG / max(leg, 0.1))
    local = quat.continuous(kinematics.local_rotations(FIGURE.parents, rotations))
    clip = space.transformed(Clip(skeleton, local, np.zeros((len(local), 3)), fps), scale=scale)
    hips = positions[:, THIGHS].mean(axis=1)
    return clip.replace(root_positions=hips - clip.positions(THIGHS).mean(axis=1))


def fit_to_video(
    positions: Floats,
    rotations: Floats,
    performer: Performer,
    camera: Camera,
    beats: Beats,
    progress: Progress,
) -> Clip:
    """The figure drawn to the `predicted_joints`, and its limbs to their landmarks' pixels."""
    fps, landmarks = performer.fps, performer.landmarks
    seen = _on_their_pixels(positions, landmarks.pixels[:, lm.LIMBS], camera)
    hips = positions[:, THIGHS].mean(axis=1, keepdims=True)
    striking = striking_joints(beats, len(positions), fps)
    positions, seen = (steady_positions(each, hips, striking, fps) for each in (positions, seen))
    guess = predicted_clip(positions, steady_rotations(rotations, fps), performer.scale, fps)

    weights = POINT_WEIGHT * _EQUAL_MISS / np.maximum(performer.prediction.misses, _EQUAL_MISS / 2)
    weights = np.exp(gaussian_filter(np.log(weights), _WEIGHT_SMOOTHING * fps))
    weights *= landmarks.detected[:, None]
    weights *= 1 + (_STRIKE_GAIN - 1) * striking
    rays = unit(seen - camera.position)
    tasks = [
        RayTask(joint, camera.position, rays[:, joint], weights[:, n], _PIXEL_HUBER)
        for n, joint in enumerate(LIMB_JOINTS)
    ]
    return fit_to_points(guess, positions, tasks, _LEVEL, progress, _STIFFNESS)


def _on_their_pixels(positions: Floats, pixels: Floats, camera: Camera) -> Floats:
    """The positions (T, J, 3), with the limb joints moved across the view onto their pixels."""
    rays = unit(quat.rotate(camera.rotation, camera.unproject(pixels)))
    distances = length(positions[:, LIMB_JOINTS] - camera.position)
    moved = positions.copy()
    moved[:, LIMB_JOINTS] = camera.position + distances[..., None] * rays
    return moved
