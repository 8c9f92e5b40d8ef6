"""The robot that a user names: a built-in one, or a model's file."""

from pathlib import Path

import numpy as np

from ...body.robots.g1 import BUILT_IN_ROBOTS, with_known_speeds
from ...body.robots.recognition import find_robot
from ...errors import UsageError
from ...files import PathLike
from ...motion import Clip
from ...motion.resample import at_frames
from ...motion.robot import Robot
from ...notes import info, warning
from ...words import listed
from ..options import ReadOptions
from ..rates import ASSUMED_FPS
from ..source import Source, single_action_source
from .models import MODEL_EXTENSIONS, read_robot


def is_robot_model(path: Path) -> bool:
    return path.suffix.lower() in MODEL_EXTENSIONS


def named_robot(given: PathLike) -> Robot:
    """A built-in robot by its name in any case, or the one in an MJCF or URDF file."""
    if robot := BUILT_IN_ROBOTS.get(str(given).lower()):
        return robot
    if not is_robot_model(Path(given)):
        raise UsageError(f"{given}: a robot is an .xml or .urdf file, or {listed(BUILT_IN_ROBOTS)}")
    return with_known_speeds(read_robot(Path(given)))


def read_rest_pose(path: Path, options: ReadOptions) -> Source:
    """Open a robot's model as a motion file, which holds the pose that the model is built in."""
    robot = named_robot(path)
    held = at_frames(robot.rest_pose, np.zeros(2), ASSUMED_FPS).replace(skeleton=robot.rig)
    note = info("single_pose", "A robot's model has no motion, so its pose is held for 2 frames")
    return single_action_source(held.named(path.stem).noting(*robot.notes, note), options, up="z")


def on_named_robot(clip: Clip, options: ReadOptions) -> Clip:
    """A clip from any file as the motion of `options.robot`, or with a warning if it is not."""
    if options.robot is None or clip.skeleton.robot:
        return clip
    if rig := find_robot(clip.skeleton, named_robot(options.robot)):
        return rig.to_robot(clip)
    text = "The motion is not on that robot's skeleton; to put it there, give the robot as --to"
    return clip.noting(warning("options_unused", text, options=["robot"]))
