"""The fixed skeletons that some formats imply."""

from .g1 import G1
from .smplx import SMPLX22, SMPLX52
from .soma import SOMA30, SOMA77
from .tables import conformed, order_in

NAMED = {"soma30": SOMA30, "soma77": SOMA77, "smplx": SMPLX22, "g1": G1}

__all__ = ["G1", "NAMED", "SMPLX22", "SMPLX52", "SOMA30", "SOMA77", "conformed", "order_in"]
