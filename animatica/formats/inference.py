"""The unit and the up axis of a file that states neither, as inferred from the body in it."""

import numpy as np

from ..motion import Clip, Skeleton
from ..notes import OPTIONS, info
from .options import UNITS, ReadOptions, units_name

_ADULT_SPAN = 2.25  # metres along an adult's bones from a toe to a hand
_ADULT_SIZES = (0.78, 1.28)  # times that span: a unit that gives such a size is taken as right
_OTHER_SIZES = (0.45, 1.8)  # children, giants and cartoons, which come in the common units


def with_inference_note(clip: Clip, options: ReadOptions, units: float, up: str) -> Clip:
    """The clip with a note on whichever of the unit and the up axis the user did not give."""
    inferred = []
    if options.units is None:
        inferred.append(f"units of {units_name(units)}")
    if options.up is None:
        inferred.append(f"{up.upper()} up")
    if not inferred:
        return clip
    text = f"Inferred {' and '.join(inferred)}; overrule with {OPTIONS}"
    figures = {"unit_m": units}
    return clip.noting(info("units_or_up_inferred", text, figures=figures, options=["units", "up"]))


def infer_units(span: float | None, skeleton: Skeleton) -> float:
    """The metres per unit that give a person, with this `span` from toe to hand, a human size.

    For other bodies, whose `span` is None, it is the likeliest metric unit.
    """
    if span is None:
        reach = skeleton.reach[0]
        return UNITS["m" if reach < 5 else "cm" if reach < 1000 else "mm"]
    sizes = {
        name: span * UNITS[name] / _ADULT_SPAN for name in ("m", "dm", "cm", "mm", "in", "cmu")
    }
    nearest = min(sizes, key=lambda name: abs(np.log(sizes[name])))
    if _ADULT_SIZES[0] < sizes[nearest] < _ADULT_SIZES[1]:
        return UNITS[nearest]
    for name in ("cm", "m"):
        if _OTHER_SIZES[0] < sizes[name] < _OTHER_SIZES[1]:
            return UNITS[name]
    return _ADULT_SPAN / span
