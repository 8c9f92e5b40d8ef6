"""The example figure: a plain 1.75 m person in a T-pose, facing +Z."""

import numpy as np

from ...motion import Skeleton

# Name, parent, world position in metres.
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


def _figure() -> Skeleton:
    """The skeleton of the centre joints, the left ones, and their mirror images on the right."""
    rows = [(name, parent, np.array(position)) for name, parent, position in _CENTRE]
    centre = {name for name, _, _ in rows}
    for side, mirror in (("Left", 1), ("Right", -1)):
        for name, parent, position in _LEFT:
            parent_name = parent if parent in centre else side + parent
            rows.append((side + name, parent_name, np.multiply(position, (mirror, 1, 1))))
    names = [name for name, _, _ in rows]
    parents = [names.index(parent) if parent else -1 for _, parent, _ in rows]
    return Skeleton.from_positions(names, parents, np.array([position for _, _, position in rows]))


FIGURE = _figure()
