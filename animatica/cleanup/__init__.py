"""Finds mocap defects, and repairs them without touching the rest of the performance.

`inspection` runs the `detectors`, which propose steps. `repair_loop` tries each step's operation
on a `draft`, and collects the steps that help in a `plan`.
"""

from .defects import Defect
from .inspection import check
from .plan import Plan
from .repair_loop import Repair, clean, repair

__all__ = ["Defect", "Plan", "Repair", "check", "clean", "repair"]
