"""Block figures whose limbs have one or two bones, and creatures with many legs."""

from dataclasses import replace
from itertools import product

import numpy as np

from animatica import Skeleton
from animatica.motion import quat
from animatica.motion.body_shape import BodyShape

# The left limbs of a 1.5 m figure: each joint's role and position, and last where the limb ends.
_SHOULDER, _HIP = ("UpperArm", (0.22, 1.15, 0)), ("UpperLeg", (0.1, 0.7, 0))
_ELBOW, _WRIST = ("LowerArm", (0.48, 1.15, 0)), ("Hand", (0.71, 1.15, 0))
_KNEE, _ANKLE = ("LowerLeg", (0.1, 0.38, 0)), ("Foot", (0.1, 0.07, 0))
_FINGERTIP, _SOLE, _TOE = (0.82, 1.15, 0), (0.1, 0, 0), (0.1, 0.07, 0.16)
ARMS = {
    "one bone": [_SHOULDER, _FINGERTIP],
    "hanging": [("UpperArm", (0.26, 1.15, 0)), (0.26, 0.6, 0)],
    "no hand": [_SHOULDER, _ELBOW, _FINGERTIP],
    "no elbow": [_SHOULDER, _WRIST, _FINGERTIP],
    "collar, no hand": [("Shoulder", (0.04, 1.15, 0)), _SHOULDER, _ELBOW, _FINGERTIP],
    "whole": [_SHOULDER, _ELBOW, _WRIST, _FINGERTIP],
}
LEGS = {
    "one bone": [_HIP, _SOLE],
    "no foot": [_HIP, _KNEE, _SOLE],
    "no knee": [_HIP, _ANKLE, _TOE],
    "whole": [_HIP, _KNEE, _ANKLE, _TOE],
}
_HALF_WIDTH = 0.07  # of a limb's box


def toy_rows(arms="one bone", legs="one bone", right_leg=None):
    """(role, parent, head, tail) rows of a figure that faces +Z, with Y up."""
    rows = [("hips", None, (0, 0.7, 0), (0, 1.2, 0)), ("head", "hips", (0, 1.2, 0), (0, 1.5, 0))]
    for side, x, leg in (("left", 1, legs), ("right", -1, right_leg or legs)):
        for *joints, tip in (ARMS[arms], LEGS[leg]):
            names = [side + part for part, _ in joints]
            points = np.multiply([*(point for _, point in joints), tip], (x, 1, 1))
            rows += zip(names, ["hips", *names], points, points[1:], strict=False)
    return rows


def toy(arms="one bone", legs="one bone", right_leg=None, mesh=True):
    """The figure with a box on each bone and meaningless names, and each role's joint."""
    rows = toy_rows(arms, legs, right_leg)
    roles = {role: joint for joint, (role, *_) in enumerate(rows)}
    names = [f"j{joint}" for joint in range(len(rows))]
    parents = [roles.get(parent, -1) for _, parent, *_ in rows]
    skeleton = Skeleton.from_positions(names, parents, np.array([row[2] for row in rows]))
    boxes = {name: _box(np.subtract(row[3], row[2])) for name, row in zip(names, rows, strict=True)}
    return replace(skeleton, shape=BodyShape(boxes, {}) if mesh else None), roles


def _box(bone):
    """The corners (8, 3) of a box around a bone that lies along an axis."""
    ends = [(0, reach) if reach else (-_HALF_WIDTH, _HALF_WIDTH) for reach in bone]
    return np.array(list(product(*ends)), float)


def box_bottoms(clip, skeleton):
    """The height (T, J) of the lowest corner of each box of a `toy`."""
    positions, rotations = clip.world()
    corners = np.array([skeleton.shape.skin[name] for name in skeleton.names])
    return (positions[:, :, None] + quat.rotate(rotations[:, :, None], corners))[..., 1].min(axis=2)


def bug(pairs, leg, names=("Arm", "Leg"), torso=False):
    """A level body on so many pairs of legs, which fan out.

    `leg` has each joint's distance out and height. With `torso`, a person's rises from its front.
    """
    height = leg[0][1]
    rows = [("Hips", None, (0, height, 0)), ("Chest", "Hips", (0, height, 0.3))]
    rows += [("Head", "Chest", (0, height + 0.75 * torso, 0.3 if torso else 0.55))]
    for side, x in (("Left", 1), ("Right", -1)):
        for n, along in enumerate(np.linspace(1, -1, pairs)):
            parent, size = "Chest" if along > 0 else "Hips", 1 + 0.15 * n
            for k, (out, up) in enumerate(leg):
                name, reach = f"{side}{names[n > 0]}{n}_{k}", size * (out - leg[0][0])
                rows.append(
                    (name, parent, (x * (leg[0][0] + reach), up, 0.15 + (0.2 + reach) * along))
                )
                parent = name
        for k, out in enumerate((0.18, 0.46, 0.7) if torso else ()):
            parent = f"{side}Top{k - 1}" if k else "Chest"
            rows.append((f"{side}Top{k}", parent, (x * out, height + 0.6, 0.3)))
    order = [name for name, *_ in rows]
    parents = [order.index(parent) if parent else -1 for _, parent, _ in rows]
    return Skeleton.from_positions(order, parents, np.array([row[2] for row in rows]))


def blender_rows(arms="one bone", legs="one bone", on_a_root=False):
    """`toy_rows` with Z up. `on_a_root`, the trunk and the legs hang from a bone on the floor."""
    rows = [("root", None, (0, 0, 0), (0, 0.3, 0))] if on_a_root else []
    for name, parent, *ends in toy_rows(arms, legs):
        if on_a_root and (name == "hips" or name.endswith("UpperLeg")):
            parent = "root"
        rows.append((name, parent, *((x, -z, y) for x, y, z in ends)))
    return rows
