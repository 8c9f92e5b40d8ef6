"""The example figure: a plain 1.75 m person in a T-pose, facing +Z."""

import numpy as np

from ...motion import Skeleton
from ...motion.arrays import Floats, length, unit
from ..humanoid.roles import ARM, LEG, SIDES

HEIGHT = 1.75  # metres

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

# The 12 limb joints: shoulders, elbows, wrists, hips, knees and ankles, each left and then right.
LIMB_JOINTS = np.array([FIGURE.index(side.title() + part) for part in ARM + LEG for side in SIDES])
UPPER_ARMS, FOREARMS, HANDS, THIGHS, SHINS, FEET = LIMB_JOINTS.reshape(-1, 2)
TOES = np.array([FIGURE.index("LeftToes"), FIGURE.index("RightToes")])
HEAD = FIGURE.index("Head")
# For each joint, the same one on the body's other side.
MIRRORED = np.array([*range(5), *range(13, 21), *range(5, 13)])

_TRUNK = [j for j in range(1, len(FIGURE)) if not set(FIGURE.lineage(j)) & set(LIMB_JOINTS)]
_SHORTEST_BONE = 0.02  # metres


def proportioned_figure(limbs: Floats) -> Skeleton:
    """The figure with the trunk, hip and shoulder widths, and limb lengths of another person.

    `limbs` (T, 12, 3) are that person's `LIMB_JOINTS`, in any poses. Left and right are made equal.
    """

    def usual_distance(a: Floats, b: Floats) -> float:
        return max(float(np.median(length(a - b))), _SHORTEST_BONE)

    rest, offsets = FIGURE.rest_positions, FIGURE.offsets.copy()
    shoulders, elbows, wrists, hips, knees, ankles = np.split(limbs, 6, axis=1)
    trunk = usual_distance(shoulders.mean(axis=1), hips.mean(axis=1))
    offsets[_TRUNK, 1] *= trunk / (rest[UPPER_ARMS[0]] - rest[THIGHS[0]])[1]
    for pair, joints in ((shoulders, UPPER_ARMS), (hips, THIGHS)):
        wider = usual_distance(pair[:, 0], pair[:, 1]) / 2 - rest[joints[0], 0]
        offsets[joints, 0] += (wider, -wider)
    for joints, starts, ends in (
        (FOREARMS, shoulders, elbows),
        (HANDS, elbows, wrists),
        (SHINS, hips, knees),
        (FEET, knees, ankles),
    ):
        offsets[joints] = unit(offsets[joints]) * usual_distance(starts, ends)
    # The root rises by as much as the legs grew, so that the feet stay on the floor.
    offsets[0, 1] += (FIGURE.offsets - offsets)[[THIGHS[0], SHINS[0], FEET[0]], 1].sum()
    return Skeleton(FIGURE.names, FIGURE.parents, offsets)
