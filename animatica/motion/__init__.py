"""Motion as arrays: quaternions, skeletons, clips, kinematics, filters, resampling and blends."""

from .clip import Clip
from .skeleton import Skeleton

__all__ = ["Clip", "Skeleton"]
