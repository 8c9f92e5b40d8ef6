"""The fixed skeletons that some formats imply."""

from .g1 import G1
from .smplx import SMPLX22, SMPLX52
from .soma import SOMA30, SOMA77
from .tables import conformed

__all__ = ["G1", "SMPLX22", "SMPLX52", "SOMA30", "SOMA77", "conformed"]
