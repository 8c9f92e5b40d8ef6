"""Frame rates of files that give only a rounded time step, or no rate at all."""

from ..notes import OPTIONS, Note, warning

_NTSC_RATES = tuple(rate / 1.001 for rate in (30, 24, 60, 120))
COMMON_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0, 100.0, 48.0, 90.0, 240.0, *_NTSC_RATES)
ASSUMED_FPS = 30.0
_MAX_RELATIVE_ERROR = 0.025  # of the time step, however few digits it was rounded to


def rate_from_step(step: float, tolerance: float) -> float:
    """The frame rate that a time step stands for, given its `tolerance`. Both are in seconds.

    A common rate is preferred, then any whole number, and last the exact `1 / step`.
    """
    tolerance = min(tolerance, _MAX_RELATIVE_ERROR * step)
    whole = float(max(round(1 / step), 1))
    if abs(1 / whole - step) < 1e-12:
        return whole
    near = [rate for rate in COMMON_RATES if abs(1 / rate - step) <= tolerance]
    if near:
        return min(near, key=lambda rate: (not rate.is_integer(), abs(1 / rate - step)))
    return whole if abs(1 / whole - step) <= tolerance else 1 / step


def rate_or_assumed(fps: float | None) -> tuple[float, list[Note]]:
    """`fps` and no notes, or, if it is None, 30 and a note that says so."""
    if fps is not None:
        return fps, []
    text = f"The file has no frame rate; assumed {ASSUMED_FPS:g} fps, overrule with {OPTIONS}"
    note = warning("rate_assumed", text, figures={"rate_fps": ASSUMED_FPS}, options=["source_fps"])
    return ASSUMED_FPS, [note]
