"""Fitted Bézier keys, against scipy's Hermite splines and its least squares."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.linalg import lstsq

from animatica.motion.bezier import SAMPLES_PER_FRAME, fit_keys, sample_times

pytestmark = pytest.mark.extras

FRAMES = 25
TIMES = sample_times(FRAMES)


def random_tracks(seed, count=3):
    """Samples (count, S, 2) of wavy tracks, and on which frames (count, T) they have keys."""
    rng = np.random.default_rng(seed)
    samples = np.sin(TIMES[:, None] * rng.uniform(0.1, 0.8, (count, 1, 2)))
    is_key = rng.random((count, FRAMES)) < rng.uniform(0, 0.6, (count, 1))
    is_key[:, [0, -1]] = True
    return samples, is_key


@pytest.mark.parametrize("seed", range(8))
def test_smooth_keys_are_the_least_squares_spline(seed):
    samples, is_key = random_tracks(seed)
    none = np.zeros_like(is_key)
    for keys, fitted, track in zip(*fit_keys(samples, is_key, none, none), samples, strict=True):
        values, slopes = np.split(np.eye(2 * len(keys.frames)), 2)
        basis = CubicHermiteSpline(keys.frames, values, slopes)(TIMES)
        assert fitted == pytest.approx(basis @ lstsq(basis, track)[0], abs=1e-4)
        assert keys.slopes_in == pytest.approx(keys.slopes_out, abs=1e-5)
        played = CubicHermiteSpline(keys.frames, keys.values, keys.slopes_out)(TIMES)
        assert played == pytest.approx(fitted, abs=1e-4)


def test_a_corner_follows_a_bounce_that_a_smooth_key_cannot():
    bounce = np.abs(TIMES - 12)[None, :, None]
    is_key, none = np.arange(FRAMES)[None] % 12 == 0, np.zeros((1, FRAMES), bool)
    (keys,), fitted = fit_keys(bounce, is_key, is_key, none)
    assert fitted == pytest.approx(bounce, abs=1e-5)
    assert (keys.slopes_in[1, 0], keys.slopes_out[1, 0]) == pytest.approx((-1, 1))
    assert np.abs(fit_keys(bounce, is_key, none, none)[1] - bounce).max() > 0.5


def test_an_exact_key_has_its_frames_own_value():
    samples, is_key = random_tracks(3)
    for keys, track in zip(fit_keys(samples, is_key, is_key, is_key)[0], samples, strict=True):
        assert keys.values == pytest.approx(track[keys.frames * SAMPLES_PER_FRAME], abs=1e-6)
