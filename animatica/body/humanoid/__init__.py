"""Humanoids: which joint of a skeleton has which role, and the T-pose that all of them share."""

from .humanoid import Humanoid
from .role_detection import NotHumanoid

__all__ = ["Humanoid", "NotHumanoid"]
