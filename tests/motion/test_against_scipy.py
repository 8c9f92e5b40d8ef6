"""Our own maths, judged by scipy's."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import polar
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation, Slerp

from animatica import Skeleton
from animatica.motion import euler, matrices, quat, rigid

from ..support.clips import random_clip, random_rotations

pytestmark = pytest.mark.extras
seeds = st.integers(0, 10_000)
ORDERS = ["".join(axes) for axes in permutations("XYZ")]
HALF_TURNS = np.vstack([np.eye(4), [[0.6, 0.8, 0, 0], [0, -0.6, 0.8, 1e-9]]])


def assert_same(ours, theirs, within=1e-7):
    assert np.max((Rotation.from_quat(ours) * theirs.inv()).magnitude()) < within


def random_and_half_turns(seed):
    return np.vstack([random_rotations(np.random.default_rng(seed), 20), HALF_TURNS])


@given(seeds)
def test_products_vectors_and_conversions(seed):
    a, b = random_and_half_turns(seed), random_and_half_turns(seed + 1)[::-1]
    first, second = Rotation.from_quat(a), Rotation.from_quat(b)
    assert_same(quat.mul(a, quat.inv(b)), first * second.inv())
    assert np.allclose(quat.rotate(a, b[:, :3]), first.apply(b[:, :3]))
    assert np.allclose(quat.to_matrix(a), first.as_matrix())
    assert np.allclose(quat.angle(a), first.magnitude())
    assert_same(quat.from_matrix(first.as_matrix()), first)
    assert_same(quat.from_matrix(first.as_matrix()[-1]), first[-1])
    assert_same(quat.from_rotvec(first.as_rotvec()), first)
    assert_same(a, Rotation.from_rotvec(quat.to_rotvec(a)))


@given(seeds, st.floats(0, 1))
def test_slerp(seed, share):
    a, b = random_rotations(np.random.default_rng(seed), 2)
    assert_same(quat.slerp(a, b, share), Slerp([0, 1], Rotation.from_quat([a, b]))(share))
    assert_same(quat.slerp(a, -a, share), Rotation.from_quat(a))


@given(seeds)
def test_between_also_for_opposite_directions(seed):
    a = random_and_half_turns(seed)[:20, :3]
    for b in (random_and_half_turns(seed + 1)[:20, :3], -2 * a, a):
        rotated = Rotation.from_quat(quat.between(a, b)).apply(a)
        assert np.allclose(np.cross(rotated, b), 0, atol=1e-7)
        assert ((rotated * b).sum(axis=1) > 0).all()


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_in_gimbal_lock_too(order):
    angles = np.random.default_rng(0).uniform(-4, 4, (60, 3))
    angles[:10, 1], angles[10:20, 1] = np.pi / 2, -np.pi / 2
    theirs = Rotation.from_euler(order, angles)
    assert_same(euler.to_quat(angles, order), theirs)
    for ours in (euler.from_quat(theirs.as_quat(), order), euler.curves(theirs.as_quat(), order)):
        assert_same(theirs.as_quat(), Rotation.from_euler(order, ours))


@pytest.mark.parametrize("order", ORDERS)
def test_euler_curves_run_on_through_poles_and_full_turns(order):
    angles = np.linspace([0, 0, 0.1], [9, 7, -8], 400)
    assert np.allclose(euler.curves(Rotation.from_euler(order, angles).as_quat(), order), angles)


@given(seeds)
def test_orientation_is_the_polar_decomposition_and_invert_inverts(seed):
    matrix = np.eye(4)
    matrix[:3] = np.random.default_rng(seed).normal(size=(3, 4))
    nearest = polar(matrix[:3, :3])[0]
    assert_same(
        matrices.orientation(matrix), Rotation.from_matrix(nearest * np.linalg.det(nearest))
    )
    assert np.allclose(matrices.invert(matrix) @ matrix, np.eye(4))


@given(seeds, st.sampled_from([1e-3, 0.1, 10.0]), st.sampled_from([1e-2, 1.0, 1e3]))
def test_orientation_of_many_sheared_mirrored_and_flat_matrices(seed, shear, size):
    rng = np.random.default_rng(seed)
    rotations = Rotation.random(100, random_state=seed).as_matrix()
    linear = size * rotations @ (np.eye(3) + shear * rng.normal(size=(100, 3, 3)))
    linear[::3, :, 0] *= -1
    linear[::7, :, 1] *= 1e-5
    linear[-1] = 0
    ours = matrices.orientation(linear)
    nearest = np.array([polar(matrix)[0] for matrix in linear[:-1]])
    theirs = Rotation.from_matrix(nearest * np.linalg.det(nearest)[:, None, None])
    assert_same(ours[:-1], theirs, within=1e-4 if shear < 0.1 else 1e-9)
    assert np.isclose(np.linalg.norm(ours[-1]), 1)


@given(seeds)
def test_forward_kinematics(seed):
    clip = random_clip(seed)
    positions, rotations = clip.world()
    for joint, parent in enumerate(clip.skeleton.parents[1:], start=1):
        parent_rotation = Rotation.from_quat(rotations[:, parent])
        offset = clip.skeleton.offsets[joint].copy()
        assert np.allclose(
            positions[:, joint], positions[:, parent] + parent_rotation.apply(offset)
        )
        assert_same(
            rotations[:, joint],
            parent_rotation * Rotation.from_quat(clip.rotations[:, joint].copy()),
        )


@pytest.mark.parametrize("seed", range(8))
def test_a_fixed_length_misses_by_little_more_than_it_must(seed):
    positions = np.random.default_rng(seed).exponential(0.05, (50, 3))
    offsets = np.stack([0 * positions, positions], axis=1)
    clip = rigid.from_local(
        Skeleton("ab", [-1, 0], np.zeros((2, 3))), quat.identity(50, 2), offsets, 30
    )

    def worst(centre):
        return np.linalg.norm(positions - centre, axis=1).max()

    best = minimize(worst, positions.mean(axis=0), method="Nelder-Mead", tol=1e-9).fun
    assert worst(clip.skeleton.offsets[1]) < 1.03 * best
