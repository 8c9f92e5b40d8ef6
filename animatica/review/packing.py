"""Packs a clip's arrays, and a robot's shapes, as view.js reads them."""

import base64

import numpy as np

from ..body.robots.outlines import shape_outline
from ..formats.json_fields import Json
from ..motion import Clip
from ..motion.arrays import Floats

_ROTATION_STEPS = 32767  # of a quaternion's part, from 0 to 1


def packed(values: Floats, dtype: str) -> str:
    """An array's bytes in base64."""
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def robot_shapes(clip: Clip) -> Json:
    """The fields for a robot's collision shapes, or none for any other clip.

    Each of the `shapes` is the hull of spheres of one `radius`, whose `centres` are in the frame of
    its `joint`. `rotations` has those joints' world rotations on each frame, by `slot`.
    """
    robot = clip.skeleton.robot
    if robot is None or not robot.shapes:
        return {}
    joints = sorted({shape.joint for shape in robot.shapes})
    shapes = [
        {
            "joint": shape.joint,
            "slot": joints.index(shape.joint),
            "centres": outline.centres.round(4).tolist(),
            "radius": float(outline.radii[0]),
        }
        for shape in robot.shapes
        for outline in [shape_outline(shape)]
    ]
    rotations = np.rint(clip.world(joints)[1] * _ROTATION_STEPS)
    return {"shapes": shapes, "slots": len(joints), "rotations": packed(rotations, "<i2")}
