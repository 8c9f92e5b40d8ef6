"""The example figure: a plain 1.75 m person in a T-pose, facing +Z."""

import numpy as np

from ..motion import Skeleton

_CENTRE = (
    ("Hips", None, (0.0, 0.96, 0.0)),
    ("Spine", "Hips", (0.0, 1.07, -0.01)),
    ("Chest", "Spine", (0.0, 1.25, -0.01)),
    ("Neck", "Chest", (0.0, 1.47, -0.02)),
    ("Head", "Neck", (0.0, 1.56, 0.0)),
)
_LEFT = (
    ("Shoulder", "Chest", (0.04, 1.42, 0.0)),
    ("UpperArm", "Shoulder", (0.18, 1.42, -0.02)),
    ("LowerArm", "UpperArm", (0.47, 1.42, -0.02)),
    ("Hand", "LowerArm", (0.72, 1.42, -0.02)),
    ("UpperLeg", "Hips", (0.09, 0.92, 0.0)),
    ("LowerLeg", "UpperLeg", (0.09, 0.50, 0.0)),
    ("Foot", "LowerLeg", (0.09, 0.08, 0.0)),
    ("Toes", "Foot", (0.09, 0.025, 0.13)),
)


def _build() -> Skeleton:
    rows = [(name, parent, np.array(place)) for name, parent, place in _CENTRE]
    centre = {name for name, _, _ in rows}
    for side, mirror in (("Left", 1), ("Right", -1)):
        for name, parent, place in _LEFT:
            above = parent if parent in centre else side + parent
            rows.append((side + name, above, np.multiply(place, (mirror, 1, 1))))
    names = [name for name, _, _ in rows]
    parents = [names.index(parent) if parent else -1 for _, parent, _ in rows]
    return Skeleton.from_positions(names, parents, np.array([place for _, _, place in rows]))


FIGURE = _build()
