"""A take's quality in a few numbers."""

from collections.abc import Sequence

import numpy as np

from ..motion import Clip
from ..motion.arrays import length
from ..solve.contacts import FootContacts
from ..solve.foot_motion import STILL_SPEED
from .body_analysis import BodyAnalysis
from .defects import VISIBLE_SIZE, Defect

Figures = dict[str, float | None]

LABELS = {
    "defects": "Defects",
    **{kind: f"  {kind.replace('_', ' ')}" for kind in VISIBLE_SIZE},
    "planted_speed": "Planted foot speed (cm/s)",
    "floor": "Feet stand at (cm)",
    "depth": "Deepest under that (cm)",
    "peak_speed": "Peak joint speed (m/s)",
    "peak_acceleration": "Peak joint acceleration (m/s²)",
    "moved": "Farthest a joint was moved (cm)",
    "root_moved": "Farthest the root was moved (cm)",
}


def figures(clip: Clip, defects: Sequence[Defect], original: Clip | None = None) -> Figures:
    """A value for each key of `LABELS`, or None.

    For a repair, the `original` says when feet count as planted, and where the body was.
    """
    body = BodyAnalysis.of(clip)
    values: Figures = dict.fromkeys(LABELS)
    values |= {kind: sum(defect.kind == kind for defect in defects) for kind in VISIBLE_SIZE}
    values["defects"] = len(defects)
    positions = clip.positions(body.main_joints or None)
    for order, key in enumerate(("peak_speed", "peak_acceleration"), start=1):
        if len(clip) > order:
            values[key] = float(length(np.diff(positions, order, axis=0)).max()) * clip.fps**order
    if original is not None:
        moved = 100 * length(clip.positions() - original.positions())
        values["moved"], values["root_moved"] = float(moved.max()), float(moved[:, 0].max())
    if body.legs is None or len(clip) < 3:
        return values
    feet, to_cm = body.feet, 100 * body.legs.size
    values["floor"] = 100 * feet.floor
    values["depth"] = to_cm * max(float(body.depths(feet)[1].max()), 0.0)
    speed = planted_speed(feet, feet if original is None else BodyAnalysis.of(original).feet)
    values["planted_speed"] = None if speed is None else to_cm * speed
    return values


def planted_speed(feet: FootContacts, labels: FootContacts) -> float | None:
    """The mean speed of planted feet's slowest points, in m/s for a person. None if there are none.

    A foot counts as planted while, in `labels`, it bears weight and does not roll quickly.
    """
    rolling = labels.rolling_speeds.min(axis=2)
    planted = labels.weight_bearing & (rolling < STILL_SPEED + labels.slip_speed)
    speeds = length(np.diff(feet.soles, axis=0)).min(axis=2)[planted[1:] & planted[:-1]]
    return float(speeds.mean()) * feet.clip.fps if len(speeds) else None


def table(columns: Sequence[Figures]) -> list[list[str]]:
    """Rows of a label and each column's figure, without unknown figures and absent defect kinds."""
    return [
        [label, *(_formatted(column[key]) for column in columns)]
        for key, label in LABELS.items()
        if any(each[key] if key in VISIBLE_SIZE else each[key] is not None for each in columns)
    ]


def _formatted(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:z.1f}"
