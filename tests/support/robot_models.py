"""MuJoCo as the judge of how a robot's MJCF or URDF file is read."""

from pathlib import Path
from xml.etree import ElementTree


def mujoco_spec(path):
    """MuJoCo's uncompiled model. A root that has no free joint is given one, as we take it to."""
    import mujoco

    path = Path(path)
    spec = mujoco.MjSpec.from_file(str(path))
    if ElementTree.parse(path).getroot().tag == "robot":
        spec.meshdir = ""  # published URDFs repeat it in each mesh's path
    roots = spec.worldbody.bodies
    if len(roots) == 1 and not roots[0].joints:
        roots[0].add_freejoint()
    return spec


def mujoco_model(path):
    """MuJoCo's compiled model of an MJCF or URDF file, with a floating root."""
    return mujoco_spec(path).compile()
