"""A root bone or an object that carries a clip's root motion."""

from ..motion import Clip, matrices, quat
from ..motion.arrays import GROUND, Floats, Y, length
from .root_motion import ground_path, heading_change

_UNDER_THE_BODY = 0.05  # of the root joint's reach, so about as far as the hips sway
_STILL = 1e-3  # metres: a root that moves less over the ground carries no root motion


def root_trajectory(take: Clip, start: Floats) -> Floats:
    """Matrices (T, 4, 4) for a root at `start` (4, 4) that follows the take's path and heading."""
    path = ground_path(take)
    under_body = start.copy()
    under_body[:3, 3] -= start[:3, 3] * GROUND
    offset = (start[:3, 3] - path[0]) * GROUND
    # A root that starts under the body stays exactly as near it; one far away joins it at once.
    if length(offset) < _UNDER_THE_BODY * (take.skeleton.reach[0] or 1.0):
        under_body[:3, 3] += offset
    return matrices.compose(path, quat.about(Y, heading_change(take))) @ under_body


def travels(positions: Floats) -> bool:
    """Whether a root at these positions (T, 3), in metres, moves over the ground."""
    return bool(length((positions - positions[0]) * GROUND).max() > _STILL)
