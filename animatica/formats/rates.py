"""The frame rate that a rounded time step stands for."""

COMMON = (
    30.0,
    24.0,
    25.0,
    60.0,
    50.0,
    120.0,
    100.0,
    48.0,
    90.0,
    240.0,
    *(n / 1.001 for n in (30, 24, 60, 120)),
)


def rate_for(step: float, slack: float) -> float:
    """The plainest rate whose frames are within `slack` seconds of `step` apart."""
    slack = min(slack, 0.025 * step)
    whole = float(max(round(1 / step), 1))
    if abs(1 / whole - step) < 1e-12:
        return whole
    near = [rate for rate in COMMON if abs(1 / rate - step) <= slack]
    if near:
        return min(near, key=lambda rate: (not rate.is_integer(), abs(1 / rate - step)))
    return whole if abs(1 / whole - step) <= slack else 1 / step


def rate_or_assumed(known: float | None) -> tuple[float, list[str]]:
    """30 with a note, where neither the file nor the user gives a rate."""
    if known is not None:
        return known, []
    return 30.0, ["The file has no frame rate; assumed 30 fps, overrule with --source-fps"]
