"""The landmarks that a noisy estimator would give for a known clip on the example figure."""

import numpy as np

from animatica import Progress
from animatica.body.standard.figure import FEET, HANDS, HEAD, LIMB_JOINTS
from animatica.motion import quat
from animatica.video import landmarks as lm
from animatica.video.landmarks import PersonLandmarks, PoseEstimate
from animatica.video.lifting.pipeline import lift

SIZE = np.array([1280.0, 720.0])  # of the picture


def _world_landmarks(clip):
    """The true landmarks (T, 33, 3). Those of the face, hands and feet ride on their joints."""
    positions, rotations = clip.world()
    landmarks = np.repeat(positions[:, HEAD, None], lm.COUNT, axis=1)
    landmarks[:, lm.LIMBS] = positions[:, LIMB_JOINTS]
    heads = [HEAD, HEAD]
    for pair, joints, left_offset in (
        ([lm.NOSE, lm.NOSE], heads, (0, 0.05, 0.11)),
        (lm.EYES, heads, (0.03, 0.08, 0.09)),
        (lm.EARS, heads, (0.07, 0.06, 0)),
        (lm.PINKIES, HANDS, (0.08, 0, -0.03)),
        (lm.INDEXES, HANDS, (0.08, 0, 0.03)),
        (lm.THUMBS, HANDS, (0.04, 0, 0.04)),
        (lm.HEELS, FEET, (0, -0.06, -0.05)),
        (lm.TOES, FEET, (0, -0.06, 0.16)),
    ):
        offsets = np.multiply(left_offset, [(1, 1, 1), (-1, 1, 1)])
        landmarks[:, pair] = positions[:, joints] + quat.rotate(rotations[:, joints], offsets)
    return landmarks


def camera_position(pitch=10):
    return np.array([0, 1 + 6 * np.tan(np.radians(pitch)), 6])


def landmarks_of(clip, pitch=10, noise=1.0, zoom=1.0):
    """The clip as seen by a camera 6 m along +Z that looks down by `pitch` degrees.

    A `noise` of 1 is 1.5 pixels in the picture, and 3 cm in depth. A `zoom` of 1 is a 43 mm lens.
    """
    rng, tilt = np.random.default_rng(0), quat.about([1, 0, 0], np.radians(pitch))
    in_camera = quat.rotate(tilt, _world_landmarks(clip) - camera_position(pitch))
    pixels = in_camera[..., :2] / -in_camera[..., 2:] * (1, -1) * zoom * np.hypot(*SIZE) + SIZE / 2
    hips = in_camera[:, lm.HIPS].mean(axis=1, keepdims=True)
    aim = quat.between(hips, np.array([0, 0, -1.0]))
    positions = quat.rotate(aim, in_camera - hips) * (1, -1, -1)
    return PersonLandmarks(
        pixels + noise * rng.normal(0, 1.5, pixels.shape),
        positions + noise * rng.normal(0, (0.01, 0.01, 0.03), positions.shape),
        np.ones(pixels.shape[:2]),
        np.ones(len(clip), bool),
    )


def estimate_of(*people):
    """Those people's landmarks as a video at 30 fps from a camera that stands still."""
    return PoseEstimate(people, 30.0, SIZE, np.zeros((len(people[0].detected), 2)))


def lift_people(*people, beats=None, who=None):
    """The first person's performance, or a list of them if `who` is left, right or both."""
    found = lift(estimate_of(*people), who, {"main": beats} if beats else {}, None, Progress())
    return found if who else found[0]


def stance_speed(feet, true_feet, fps):
    """The median speed in m/s of foot joints (T, 2, 3) while the true ones are low and still."""
    speeds, true_speeds = (
        np.linalg.norm(np.diff(joints, axis=0), axis=-1) * fps for joints in (feet, true_feet)
    )
    heights = true_feet[1:, :, 1] - true_feet[1:, :, 1].min(axis=1, keepdims=True)
    planted = (true_speeds < 0.1) & (heights < 0.05)
    assert planted.any(), "the true feet are never planted, so there is nothing to measure"
    return float(np.median(speeds[planted]))
