"""What a target of retargeting can be given as, besides a skeleton or a clip."""

import os
from pathlib import Path

from ..body.robots.g1 import BUILT_IN_ROBOTS
from ..body.standard import STANDARD_SKELETONS
from ..errors import AnimaticaError
from ..files import PathLike
from ..formats.robots.named import is_robot_model, named_robot
from ..motion import Clip, Skeleton
from ..words import listed

NAMED_TARGETS = STANDARD_SKELETONS | {name: robot.rig for name, robot in BUILT_IN_ROBOTS.items()}

Target = Skeleton | Clip | PathLike


def resolve_target(given: Target) -> Skeleton | Clip:
    """A skeleton or clip as it is, or the skeleton of a name such as "soma30" or a robot's file."""
    if isinstance(given, Skeleton | Clip):
        return given
    if isinstance(given, str) and given.lower() in NAMED_TARGETS:
        return NAMED_TARGETS[given.lower()]
    if isinstance(given, str | os.PathLike) and is_robot_model(Path(given)):
        return named_robot(given).rig
    raise AnimaticaError(
        f"the target is a Skeleton, a Clip, a robot's MJCF or URDF, or {listed(NAMED_TARGETS)}, "
        f"not {given!r}"
    )
