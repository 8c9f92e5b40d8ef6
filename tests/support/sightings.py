"""What a noisy estimator would say of a known clip on the example figure."""

import numpy as np

from animatica import Progress
from animatica.motion import quat
from animatica.video import landmarks as lm
from animatica.video.estimate import Estimate, Person
from animatica.video.lifting import lift
from animatica.video.posing import HEAD, LIMBS

SIZE = np.array([1280.0, 720.0])


def _marks(clip):
    places, turns = clip.world()
    marks = np.repeat(places[:, HEAD, None], lm.COUNT, axis=1)
    marks[:, lm.LIMBS] = places[:, LIMBS]
    heads, hands, feet = [HEAD, HEAD], LIMBS[4:6], LIMBS[10:]
    for own, joints, offset in (
        ([0, 0], heads, (0, 0.05, 0.11)),
        (lm.EYES, heads, (0.03, 0.08, 0.09)),
        (lm.EARS, heads, (0.07, 0.06, 0)),
        (lm.PINKIES, hands, (0.08, 0, -0.03)),
        (lm.INDEXES, hands, (0.08, 0, 0.03)),
        (lm.THUMBS, hands, (0.04, 0, 0.04)),
        (lm.HEELS, feet, (0, -0.06, -0.05)),
        (lm.TOES, feet, (0, -0.06, 0.16)),
    ):
        offsets = np.multiply(offset, [(1, 1, 1), (-1, 1, 1)])
        marks[:, own] = places[:, joints] + quat.rotate(turns[:, joints], offsets)
    return marks


def person(clip, pitch=10, noise=1.0):
    """From 6 m along +Z. The noise is 1.5 pixels, and 3 cm in depth."""
    rng, turn = np.random.default_rng(0), quat.about([1, 0, 0], np.radians(pitch))
    own = quat.rotate(turn, _marks(clip) - (0, 1 + 6 * np.tan(np.radians(pitch)), 6))
    pixels = own[..., :2] / -own[..., 2:] * (1, -1) * np.hypot(*SIZE) + SIZE / 2
    hips = own[:, lm.HIPS].mean(axis=1, keepdims=True)
    points = quat.rotate(quat.between(hips, np.array([0, 0, -1.0])), own - hips) * (1, -1, -1)
    return Person(
        pixels + noise * rng.normal(0, 1.5, pixels.shape),
        points + noise * rng.normal(0, (0.01, 0.01, 0.03), points.shape),
        np.ones(pixels.shape[:2]),
        np.ones(len(clip), bool),
    )


def stance_speed(feet, true_feet, fps):
    """The median speed in m/s of foot joints (T, 2, 3) while the true ones are low and still."""
    speeds, true_speeds = (
        np.linalg.norm(np.diff(joints, axis=0), axis=-1) * fps for joints in (feet, true_feet)
    )
    heights = true_feet[1:, :, 1] - true_feet[1:, :, 1].min(axis=1, keepdims=True)
    planted = (true_speeds < 0.1) & (heights < 0.05)
    assert planted.any(), "the true feet are never planted, so there is nothing to measure"
    return float(np.median(speeds[planted]))


def estimate(*people, fps=30.0):
    return Estimate(people, fps, SIZE, np.zeros((len(people[0].seen), 2)))


def lifted(*people, beats=None, who=None):
    found = lift(estimate(*people), who, {"main": beats} if beats else {}, None, Progress())
    return found if who else found[0]
