"""Reading a robot's model, from MuJoCo's MJCF or from ROS's URDF."""

from pathlib import Path

from ...errors import AnimaticaError
from ...files import prefix_errors
from ...motion.robot import Robot
from .assembly import assemble
from .elements import read_xml
from .mjcf import describe_mjcf
from .urdf import describe_urdf

MODEL_EXTENSIONS = (".xml", ".urdf", ".mjcf")

_READERS = {"mujoco": describe_mjcf, "robot": describe_urdf}


def read_robot(path: Path) -> Robot:
    """The robot in an MJCF or URDF file. Its root element tells which, whatever its extension."""
    with prefix_errors(path):
        root = read_xml(path)
        if root.tag not in _READERS:
            raise AnimaticaError(
                f"it is not a robot's model: it starts with <{root.tag[:60]}>, "
                "where MJCF has <mujoco> and URDF has <robot>"
            )
        return assemble(_READERS[root.tag](root, path))
