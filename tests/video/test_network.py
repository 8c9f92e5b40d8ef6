"""The lifting network in numpy, and what is made of its outputs."""

from dataclasses import replace

import numpy as np
import pytest

from animatica import Progress
from animatica.body.standard import figure
from animatica.motion import quat, space
from animatica.motion.arrays import Y, Z, length
from animatica.synthesis import example_walk
from animatica.video import landmarks as lm
from animatica.video.landmarks import PersonLandmarks
from animatica.video.lifting import network
from animatica.video.lifting.pipeline import lift
from animatica.video.lifting.prediction import predict
from animatica.video.lifting.sighting import FEATURES
from animatica.video.performance import FILM_DIAGONAL, Camera

from ..support.synthetic_landmarks import SIZE, estimate_of, landmarks_of, lift_people

CAMERA = Camera.with_lens(SIZE, FILM_DIAGONAL)
WALK = space.turned(example_walk(seconds=2), quat.about(Y, 1.2))


def test_the_weights_are_under_5_mb():
    assert network.WEIGHTS_FILE.stat().st_size < 5e6


def test_a_long_video_gives_the_same_in_blocks_as_at_once(monkeypatch):
    features = np.random.default_rng(0).normal(size=(400, FEATURES))
    at_once = network.run(features)
    monkeypatch.setattr(network, "_BLOCK_FRAMES", 130)
    for name, values in network.run(features).items():
        assert np.allclose(values, at_once[name], atol=1e-3), name


def test_a_mirror_image_gives_the_mirrored_pose():
    person = landmarks_of(WALK)
    rows = person.rows()[:, lm.MIRRORED] * (-1, 1, -1, 1, 1, 1) + (SIZE[0], 0, 0, 0, 0, 0)
    direct = predict(person, CAMERA, 30)
    mirrored = predict(PersonLandmarks.from_rows(rows, person.detected), CAMERA, 30)
    assert np.allclose(mirrored.positions[:, figure.MIRRORED] * (-1, 1, 1), direct.positions)
    assert np.allclose(mirrored.contacts[:, ::-1], direct.contacts)


@pytest.mark.parametrize("fps", [15, 24, 60])
def test_any_frame_rate_gives_the_same_walk(fps):
    walk = space.turned(example_walk(seconds=2, fps=fps), quat.about(Y, 1.2))
    estimate = replace(estimate_of(landmarks_of(walk)), fps=fps)
    clip = lift(estimate, None, {}, None, Progress())[0].clip
    assert (len(clip), clip.fps) == (len(walk), fps)
    found, known = (c.positions() - c.positions()[0, 0] for c in (clip, walk))
    assert length(found - known).mean() < 0.12


def test_the_network_distrusts_a_limb_that_is_hidden_and_astray():
    person = landmarks_of(WALK)
    forearm = [lm.ELBOWS[0], lm.WRISTS[0], lm.PINKIES[0], lm.INDEXES[0]]
    person.pixels[20:40, forearm] += 50
    person.visibility[20:40, forearm] = 0.05
    left, right = predict(person, CAMERA, 30).misses[25:35, 4:6].mean(axis=0)
    assert left > 2 * right


@pytest.mark.parametrize("zoom", [0.5, 2.0])
def test_the_lens_is_estimated_from_a_walk_towards_the_camera(zoom):
    walk = example_walk(seconds=3)
    walk = walk.replace(root_positions=walk.root_positions - 1.5 * Z)
    person = landmarks_of(walk, zoom=zoom)
    result = lift_people(person)
    assert result.observations.camera.lens == pytest.approx(zoom * FILM_DIAGONAL, rel=0.25)
    found, known = (np.ptp(c.root_positions[:, 2]) for c in (result.clip, walk))
    assert found == pytest.approx(known, rel=0.15)
