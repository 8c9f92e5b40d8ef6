"""Motion as arrays: quaternions, skeletons, clips, kinematics and resampling."""

from .clip import Clip
from .skeleton import Skeleton

__all__ = ["Clip", "Skeleton"]
