"""Planted feet as evidence for the true rotations of noisy or missing hips and legs.

What smoothing or interpolation gets wrong makes a planted foot wander. So their estimate is updated
by Bayes' rule, with a heavy-tailed prior on the velocities of the soles: a point that is nearly
still is probably quite still, and one that moves says nothing. It is solved by Gauss-Newton steps
with iterative reweighting, and needs neither contact labels nor a floor.
"""

import numpy as np

from ...motion.arrays import Floats, dot, length, unit
from ...motion.gaussian_process import Posterior
from ..steps import StepWindow

_CREEP_SPEED = 0.03  # m/s for a person: a planted foot moves this fast in good capture
_ITERATIONS = 3  # more gain nothing
_MAX_UNKNOWNS = 2000  # axes times frames: a larger system takes seconds to solve
_NUDGE = 1e-5  # the step of the finite differences, in a quaternion's units


def given_still_feet(window: StepWindow, joints: list[int], estimate: Posterior) -> Floats:
    """The joints' most likely local rotations (T, N, 4), from an estimate and the feet."""
    legs, clip = window.body.legs, window.clip
    if legs is None:
        return estimate.mean
    above_feet = {joint for ankle in legs.ankles for joint in clip.skeleton.lineage(ankle)}
    errors = [error for error in estimate.errors if joints[error.curve] in above_feet]
    # The good frame on either side ties the feet to where they really are.
    first, stop = max(estimate.frames[0] - 1, 0), min(estimate.frames[-1] + 2, len(clip))
    if not 0 < len(errors) * (stop - first) <= _MAX_UNKNOWNS:
        return estimate.mean
    part, uncertain = clip[first:stop], estimate.frames - first
    covariances = np.zeros((len(errors), len(part), len(part)))
    covariances[:, uncertain[:, None], uncertain] = [error.covariance for error in errors]
    directions = np.zeros((len(errors), len(joints), 4))
    for direction, error in zip(directions, errors, strict=True):
        direction[error.curve] = error.axis

    def soles(curves: Floats) -> Floats:
        rotations = part.rotations.copy()
        rotations[:, joints] = unit(curves)
        ankles, feet = part.replace(rotations=rotations).world(legs.ankles)
        return (ankles[:, :, None] + legs.sole_offsets(feet)).reshape(len(part), -1, 3) / legs.size

    rotations, change = estimate.mean.copy(), np.zeros((len(errors), len(part)))
    for _ in range(_ITERATIONS):
        current = rotations[first:stop]
        points = soles(current)
        jacobians = np.array([soles(current + _NUDGE * d) - points for d in directions]) / _NUDGE
        change = _reweighted_step(points, jacobians, change, covariances, clip.fps)
        rotations[first:stop] = estimate.mean[first:stop] + np.tensordot(change.T, directions, 1)
    return rotations


def _reweighted_step(
    points: Floats, jacobians: Floats, change: Floats, covariances: Floats, fps: float
) -> Floats:
    """A more likely `change` (A, F) along A axes on F frames, whose prior has `covariances`.

    The change so far has put the soles at `points` (F, P, 3), with `jacobians` (A, F, P, 3).
    """
    to_velocity = np.diff(np.eye(len(points)), axis=0) * fps
    weights = 1 / (_CREEP_SPEED**2 + (length(np.diff(points, axis=0)) * fps) ** 2)
    unchanged = points - np.einsum("af,afpd->fpd", change, jacobians)
    hessian, gradient = np.zeros(change.shape * 2), np.zeros(change.shape)
    for point, weight in enumerate(weights.T):
        stiffness, jacobian = to_velocity.T * weight @ to_velocity, jacobians[:, :, point]
        hessian += np.tensordot(jacobian, jacobian, (2, 2)) * stiffness[:, None]
        gradient += dot(jacobian, stiffness @ unchanged[:, point])
    # The normal equations are multiplied through by the covariances, which may be singular.
    system = (covariances @ hessian.reshape(*change.shape, -1)).reshape(change.size, -1)
    pull = (covariances @ gradient[..., None]).ravel()
    return -np.linalg.solve(np.eye(change.size) + system, pull).reshape(change.shape)
