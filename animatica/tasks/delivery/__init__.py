"""Writes a task's results: on a bare skeleton, on a character, or into a copy of the input."""

from .delivery import Delivery, Grouping
from .rig_source import RigSource
from .take import Take

__all__ = ["Delivery", "Grouping", "RigSource", "Take"]
