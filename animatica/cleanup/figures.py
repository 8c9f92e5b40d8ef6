"""A take's quality in a few numbers."""

from collections.abc import Sequence

import numpy as np

from ..motion import Clip
from ..motion.arrays import length
from ..solve.contacts import FootContacts
from ..solve.foot_motion import STILL_SPEED
from .defects import VISIBLE, Defect
from .subject import Subject

Figures = dict[str, float | None]

LABELS = {
    "defects": "Defects",
    **{kind: f"  {kind.replace('_', ' ')}" for kind in VISIBLE},
    "planted_speed": "Planted foot speed (cm/s)",
    "floor": "Feet stand at (cm)",
    "depth": "Deepest under that (cm)",
    "peak_speed": "Peak joint speed (m/s)",
    "peak_acceleration": "Peak joint acceleration (m/s²)",
}


def figures(clip: Clip, defects: Sequence[Defect], labels_of: Clip | None = None) -> Figures:
    """By the keys of `LABELS`. Feet count as planted where they are in `labels_of`, if given."""
    subject = Subject.of(clip)
    found: Figures = dict.fromkeys(LABELS)
    found |= {kind: sum(defect.kind == kind for defect in defects) for kind in VISIBLE}
    found["defects"] = len(defects)
    places = clip.positions(subject.frame or None)
    for order, key in enumerate(("peak_speed", "peak_acceleration"), start=1):
        if len(clip) > order:
            found[key] = float(length(np.diff(places, order, axis=0)).max()) * clip.fps**order
    if subject.legs is None or len(clip) < 3:
        return found
    ground, size = subject.footing, subject.legs.size
    found["floor"] = 100 * ground.floor
    found["depth"] = 100 * size * max(float(ground.penetration(subject.frame)[1].max()), 0.0)
    labelled = ground if labels_of is None else Subject.of(labels_of).footing
    speed = planted_speed(ground, labelled)
    found["planted_speed"] = None if speed is None else 100 * size * speed
    return found


def planted_speed(ground: FootContacts, labelled: FootContacts) -> float | None:
    """Of the slowest point of each foot that is down in `labelled`, unless it rolls too fast."""
    rolling = length(labelled.velocities - labelled.slip[:, :, None]).min(axis=2)
    planted = labelled.weight_bearing & (rolling < STILL_SPEED + length(labelled.slip))
    speeds = length(np.diff(ground.soles, axis=0)).min(axis=2)[planted[1:] & planted[:-1]]
    return float(speeds.mean()) * ground.clip.fps if len(speeds) else None


def table(columns: Sequence[Figures]) -> list[list[str]]:
    """Rows of a label and each column's figure, without the rows that say nothing."""
    return [
        [label, *(_shown(column[key]) for column in columns)]
        for key, label in LABELS.items()
        if any(column[key] if key in VISIBLE else column[key] is not None for column in columns)
    ]


def _shown(value: float | None) -> str:
    if value is None:
        return "-"
    return (
        f"{value:,.0f}"
        if isinstance(value, int) or abs(value) >= 100
        else f"{round(value, 1) + 0.0:.1f}"
    )
