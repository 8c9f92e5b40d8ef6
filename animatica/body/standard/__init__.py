"""The fixed skeletons: SOMA, SMPL-X and the Unitree G1, which formats imply, and an example."""

from .g1 import G1
from .smplx import SMPLX22, SMPLX52
from .soma import SOMA30, SOMA77
from .tables import matching_joint_order, on_standard_skeleton

STANDARD_SKELETONS = {"soma30": SOMA30, "soma77": SOMA77, "smplx": SMPLX22, "g1": G1}

__all__ = [
    "G1",
    "SMPLX22",
    "SMPLX52",
    "SOMA30",
    "SOMA77",
    "STANDARD_SKELETONS",
    "matching_joint_order",
    "on_standard_skeleton",
]
