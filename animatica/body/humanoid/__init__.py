"""Finds the person in a skeleton: which joint plays which role, and how it would stand."""

from .body import Humanoid
from .search import NotHumanoid

__all__ = ["Humanoid", "NotHumanoid"]
