"""Operations that unbend limbs, or move the whole body by its root."""

from collections.abc import Sequence

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import cross, dot, unit
from ...motion.filters import gaussian_filter
from ...solve import ik
from ..detectors.footskate import drift_velocities
from ..steps import StepWindow


def unbend(window: StepWindow, how: str = "straighten") -> Clip:
    """Correct knees and elbows wherever they bend backwards.

    straighten  they stop at straight
    mirror      they bend forwards by as much
    swing       the same, and the limb swings so that its hand or foot stays in place
    """
    clip, (limbs, hinges) = window.clip, window.body.hinge_limbs
    chosen = window.chosen_limbs(limbs)
    limbs, local = limbs[chosen], clip.rotations.copy()
    positions, world = clip.world(limbs)
    upper, lower = np.moveaxis(np.diff(positions, axis=2), 2, 0)
    is_backward = ik.bend_angles(positions, world[:, :, 0], hinges[chosen]) < 0
    angles = np.where(is_backward, np.arccos(np.clip(dot(unit(upper), unit(lower)), -1, 1)), 0.0)
    bend = quat.about(unit(cross(upper, lower)), -angles if how == "straighten" else -2 * angles)
    changes = quat.identity(*positions.shape[:3])
    changes[:, :, 1] = bend
    if how == "swing":
        changes[:, :, 0] = quat.between(upper + quat.rotate(bend, lower), upper + lower)
        changes[:, :, 2] = quat.inv(quat.mul(changes[:, :, 0], bend))
    local[:, limbs] = ik.rotated_in_world(local[:, limbs], world, changes)
    return clip.replace(rotations=local)


def move_root(window: StepWindow, by: Sequence[float] = (0.0, 0.0, 0.0), fade: int = 0) -> Clip:
    """Move the whole body `by` a world vector in metres."""
    return window.with_root_moved(window.weights(fade)[:, None] * np.array(by))


def stop_drift(window: StepWindow, until: int | None = None, floor: float | None = None) -> Clip:
    """Subtract the planted feet's drift from the root's path, up to the frame `until`.

    The shift then stays. It fades out in the step's last half second, unless the take ends there.
    """
    feet, fps, frames = window.feet(floor), window.clip.fps, np.arange(len(window.clip))
    drifting = (frames > window.start) & (frames <= (window.stop if until is None else until))
    drift = gaussian_filter(np.where(drifting[:, None], drift_velocities(feet), 0.0), 0.1 * fps)
    drift = np.where(frames[:, None] >= window.start, drift, 0.0)
    shift = -np.cumsum(drift, axis=0) * feet.legs.size / fps
    weights = np.where(frames < window.stop - fps / 2, 1.0, window.weights(round(fps / 2)))
    return window.with_root_moved(shift * weights[:, None])
