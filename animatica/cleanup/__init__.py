"""Finds mocap defects, and repairs them without touching the rest of the performance."""

from .checking import check
from .defects import Defect
from .plan import Plan
from .repairing import Repair, clean, repair

__all__ = ["Defect", "Plan", "Repair", "check", "clean", "repair"]
