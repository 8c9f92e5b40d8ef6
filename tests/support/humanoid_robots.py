"""Humanoid robots of many builds, written as MJCF with names that say nothing."""

from dataclasses import dataclass
from itertools import count
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}


@dataclass(frozen=True)
class Build:
    """A robot's build. Chains are given by their hinges' axes, with X forward and Z up.

    arms_out     the model is built in a T-pose, and not with its arms hanging
    chest_root   the root is the chest, and the pelvis hangs from the waist
    heading      degrees by which the whole model is turned
    limb_shape   "capsule", "cylinder", "box", "ellipsoid" or "mesh"
    """

    shoulder: str = "yxz"
    wrist: str = "zyx"
    waist: str = "zxy"
    hip: str = "yxz"
    ankle: str = "yx"
    neck: str = ""
    fingers: int = 0
    toes: bool = False
    arms_out: bool = False
    chest_root: bool = False
    heading: float = 0.0
    size: float = 1.0
    limb_shape: str = "capsule"


BUILDS = {
    "usual": Build(),
    "small, three hinges an arm": Build("yx", "", "", "zxy", size=0.35, limb_shape="box"),
    "root in the chest": Build("yxz", "", "z", neck="zy", chest_root=True, limb_shape="cylinder"),
    "fingers and toes": Build(wrist="zy", waist="zy", fingers=2, toes=True, limb_shape="ellipsoid"),
    "turned, in a T-pose": Build(
        wrist="z", hip="zyx", arms_out=True, heading=90, limb_shape="mesh"
    ),
    "backwards, no ankle roll": Build("xyz", waist="yz", hip="xzy", ankle="y", heading=180),
}


def _text(*values):
    return " ".join(f"{value:g}" for value in np.hstack(values))


class _Writer:
    def __init__(self, build):
        self.build, self._numbers = build, count()
        self.root = Element("mujoco")
        self._assets = SubElement(self.root, "asset")

    def body(self, parent, position=(0, 0, 0), **attributes):
        name, position = (
            f"b{next(self._numbers) * 37 % 101}",
            np.multiply(position, self.build.size),
        )
        return SubElement(parent, "body", name=name, pos=_text(position), **attributes)

    def chain(self, parent, position, axes, degrees, **attributes):
        """A body for each hinge, all in one place. With no hinges it is one fixed body."""
        for axis in axes or [None]:
            parent = self.body(parent, position, **attributes)
            SubElement(parent, "inertial", pos="0 0 0", mass="1", diaginertia="0.01 0.01 0.01")
            if axis:
                name = "j" + parent.get("name")
                SubElement(parent, "joint", name=name, axis=_text(AXES[axis]), range=_text(degrees))
            position, attributes = (0, 0, 0), {}
        return parent

    def shape(self, body, kind, position, size):
        position, size = (np.multiply(each, self.build.size) for each in (position, size))
        SubElement(body, "geom", type=kind, pos=_text(position), size=_text(size))

    def bone(self, body, length, radius):
        """A shape along the middle of a bone that points down."""
        kind, half, middle = self.build.limb_shape, 0.3 * length, (0, 0, -length / 2)
        if kind == "mesh":
            angles = np.linspace(0, 2 * np.pi, 7)[:-1]
            rings = [
                (radius * np.cos(a), radius * np.sin(a), z) for a in angles for z in (-half, half)
            ]
            points, name = (np.array(rings) + middle) * self.build.size, body.get("name")
            SubElement(self._assets, "mesh", name=name, vertex=_text(points.ravel()))
            SubElement(body, "geom", type="mesh", mesh=name)
        else:
            is_round = kind in ("capsule", "cylinder")
            self.shape(body, kind, middle, (radius, half) if is_round else (radius, radius, half))

    def leg(self, pelvis, side):
        thigh = self.chain(pelvis, (0, 0.1 * side, -0.08), self.build.hip, (-130, 130))
        shin = self.chain(thigh, (0, 0, -0.38), "y", (-3, 150))
        foot = self.chain(shin, (0, 0, -0.38), self.build.ankle, (-45, 45))
        self.bone(thigh, 0.38, 0.055)
        self.bone(shin, 0.38, 0.045)
        self.shape(foot, "box", (0.03, 0, -0.045), (0.1, 0.045, 0.015))
        if self.build.toes:
            toes = self.chain(foot, (0.13, 0, -0.045), "y", (-40, 10))
            self.shape(toes, "box", (0.025, 0, 0), (0.02, 0.045, 0.015))
        return [thigh, shin, foot]

    def arm(self, chest, side):
        turned = {"euler": f"{90 * side} 0 0"} if self.build.arms_out else {}
        upper = self.chain(chest, (0, 0.2 * side, 0.36), self.build.shoulder, (-175, 175), **turned)
        lower = self.chain(upper, (0, 0, -0.26), "y", (-145, 5))
        hand = self.chain(lower, (0, 0, -0.24), self.build.wrist, (-80, 80))
        self.bone(upper, 0.26, 0.04)
        self.bone(lower, 0.24, 0.035)
        self.shape(hand, "sphere", (0, 0, -0.06), 0.04)
        for finger in range(self.build.fingers):
            knuckle = self.chain(hand, (0.02 * finger, 0, -0.1), "x", (-60, 60))
            self.chain(knuckle, (0, 0, -0.04), "x", (-60, 60))
        return [upper, lower, hand]


def write_robot(path, build):
    """Write a robot's MJCF. Returns the labels of its limbs, as `robot.ROBOTS` has them."""
    writer = _Writer(build)
    world = SubElement(writer.root, "worldbody")
    top = writer.body(world, (0, 0, 1), euler=f"0 0 {build.heading}")
    SubElement(top, "freejoint")
    other = writer.chain(top, (0, 0, -0.08 if build.chest_root else 0.08), build.waist, (-40, 40))
    chest, pelvis = (top, other) if build.chest_root else (other, top)
    writer.shape(pelvis, "sphere", (0, 0, -0.02), 0.08)
    writer.shape(chest, "box", (0, 0, 0.22), (0.08, 0.12, 0.16))
    head = writer.chain(chest, (0, 0, 0.44), build.neck, (-60, 60))
    writer.shape(head, "sphere", (0, 0, 0.1), 0.08)
    right, left = (writer.arm(chest, side) + writer.leg(pelvis, side) for side in (-1, 1))
    path.write_bytes(tostring(writer.root))
    return " ".join(
        f"{a.get('name')}|{b.get('name')}" for a, b in zip(left, right, strict=True)
    ), "l r"
