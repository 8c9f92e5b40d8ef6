"""An independent check of a robot's motion: its own model in MuJoCo."""

from dataclasses import dataclass
from itertools import product
from xml.etree import ElementTree

import numpy as np

from . import people
from .robot_models import mujoco_spec

TO_Y_UP = [1, 2, 0]  # MuJoCo's axes in our order
_TOUCHING = 0.015  # m

# Model-labelled from each file's names: the links of `people.PARTS`, and the words for the sides.
_UNITREE_LEG = "{}_hip_roll_link {}_knee_link {}_ankle_roll_link"
ROBOTS = {
    "robots/g1_29dof.xml": (
        f"{{}}_shoulder_roll_link {{}}_elbow_link {{}}_wrist_yaw_link {_UNITREE_LEG}",
        "left right",
    ),
    "robots/booster_t1.xml": (
        "AL2|AR2 AL4|AR4 left_hand_link|right_hand_link Hip_Roll_{} Shank_{} "
        "left_foot_link|right_foot_link",
        "Left Right",
    ),
    "robots/h1_2/h1_2_simplified.urdf": (
        "{}_shoulder_roll_link {}_elbow_pitch_link L_hand_base_link|R_hand_base_link "
        + _UNITREE_LEG,
        "left right",
    ),
}


def limb_links(labels):
    """The links' names (4 limbs, 3): the left arm and leg, then the right arm and leg."""
    names, sides = (text.split() for text in labels)
    links = [name.split("|")[-n].format(side) for n, side in enumerate(sides) for name in names]
    return np.reshape(links, (4, 3)).tolist()


@dataclass
class Played:
    """T rows of `qpos` as MuJoCo poses them, with Y up and limbs as in `limb_links`.

    limbs     (T, 4, 3, 3) the positions of each limb's joints
    soles     (T, 2, P, 3) the undersides of the ends and corners of the feet's shapes
    overlaps  (T,) the deepest overlap of two shapes that are apart in the model's own pose
    depths    (T,) how far the lowest shape is under the floor
    blocked   (T, 4) whether a hinge of the limb is at a stop, or the limb is against something
    """

    limbs: np.ndarray
    soles: np.ndarray
    overlaps: np.ndarray
    depths: np.ndarray
    blocked: np.ndarray

    def limb_errors(self, clip, roles):
        """Degrees (T, 4 limbs, 2 bones) between the limbs' directions and those of a clip."""
        joints = [roles[side + part] for side in ("left", "right") for part in people.PARTS]
        own, other = np.diff([self.limbs, clip.positions(joints).reshape(-1, 4, 3, 3)], axis=3)
        sines = np.linalg.norm(np.cross(own, other), axis=-1)
        return np.degrees(np.arctan2(sines, (own * other).sum(axis=-1)))

    def contacts(self, clip, roles):
        """For each frame on which a foot of the clip is planted: its height, and its speed."""
        planted = people.planted(people.foot_joints(clip, roles), clip.fps).any(axis=2)
        speeds = people.speeds(self.soles[..., [0, 2]], clip.fps).min(axis=2)
        return self.soles[1:, ..., 1].min(axis=2)[planted], speeds[planted]


class MujocoRobot:
    """A model over a floor, with the `labels` of its limbs as in `ROBOTS`."""

    def __init__(self, path, labels):
        import mujoco

        spec = mujoco_spec(path)
        spec.compiler.fusestatic = False
        for geom in spec.geoms:
            geom.margin = _TOUCHING / 2
        plane = mujoco.mjtGeom.mjGEOM_PLANE
        spec.worldbody.add_geom(type=plane, size=[0, 0, 1], contype=255, conaffinity=255)
        self.model = model = spec.compile()
        self._mujoco, self._state = mujoco, mujoco.MjData(model)
        self.limbs = np.array([[model.body(n).id for n in limb] for limb in limb_links(labels)])
        lineages = [self._lineage(body) for body in range(model.nbody)]
        tops = [
            min(lineages[limb[0]] - lineages[other[0]])
            for limb, other in zip(self.limbs, np.roll(self.limbs, 2, axis=0), strict=True)
        ]
        self._in_limb = np.array([[top in lineage for top in tops] for lineage in lineages])
        in_foot = np.array([[ankle in line for ankle in self.limbs[1::2, 2]] for line in lineages])
        collides = (model.geom_contype | model.geom_conaffinity) > 0
        self._feet = (in_foot[model.geom_bodyid] & collides[:, None]).T
        self._built_in = {pair for pair, depth in self._contacts(model.qpos0) if depth > 0}

    def _lineage(self, body):
        return {body} | self._lineage(self.model.body_parentid[body]) if body else set()

    def _contacts(self, row):
        """Each pair of shapes that are near each other in a pose, with the depth of its overlap."""
        self._state.qpos[:] = row
        self._mujoco.mj_kinematics(self.model, self._state)
        self._mujoco.mj_collision(self.model, self._state)
        contact = self._state.contact
        return zip(map(tuple, np.sort(contact.geom).tolist()), -contact.dist, strict=True)

    def _sole(self, geoms):
        """The undersides (P, 3) of the corners of boxes and the ends of round shapes."""
        points = []
        for geom in np.flatnonzero(geoms):
            size, axes = self.model.geom_size[geom], self._state.geom_xmat[geom].reshape(3, 3)
            is_box = self.model.geom_type[geom] == self._mujoco.mjtGeom.mjGEOM_BOX
            local = (
                list(product((-1, 1), repeat=3)) * size
                if is_box
                else [[0, 0, -size[1]], [0, 0, size[1]]]
            )
            points += list(
                self._state.geom_xpos[geom] + local @ axes.T - [0, 0, 0 if is_box else size[0]]
            )
        return points

    def play(self, qpos):
        model, frames = self.model, len(qpos)
        limbs, soles, overlaps, depths = [], [], np.zeros(frames), np.zeros(frames)
        low, high = model.jnt_range[1:].T
        at_stop = np.minimum(qpos[:, 7:] - low, high - qpos[:, 7:]) < 0.02 * (high - low)
        # An ankle or a wrist at its stop does not keep the limb from pointing anywhere.
        points_limb = [[body <= limb[1] for limb in self.limbs] for body in model.jnt_bodyid[1:]]
        blocked = at_stop @ (self._in_limb[model.jnt_bodyid[1:]] & points_limb)
        for frame, row in enumerate(qpos):
            for pair, depth in self._contacts(row):
                bodies = model.geom_bodyid[list(pair)]
                if not bodies.all():
                    depths[frame] = max(depths[frame], depth)
                elif pair in self._built_in:
                    continue
                else:
                    overlaps[frame] = max(overlaps[frame], depth)
                if bodies.all() or not self._feet[:, pair].any():
                    blocked[frame] |= self._in_limb[bodies].any(axis=0)
            limbs.append(self._state.xpos[self.limbs])
            soles.append([self._sole(geoms) for geoms in self._feet])
        limbs, soles = np.array(limbs)[..., TO_Y_UP], np.array(soles)[..., TO_Y_UP]
        return Played(limbs, soles, overlaps, depths, blocked)

    def beyond_limits(self, qpos):
        """How many angles are outside their hinges' ranges."""
        angles, (low, high) = qpos[:, 7:], self.model.jnt_range[1:].T
        return int((((angles < low) | (angles > high)) & (self.model.jnt_limited[1:] > 0)).sum())


def kimodo_g1(data):
    """MuJoCo's model of the G1 that Kimodo exports for, without its missing meshes."""
    import mujoco

    root = ElementTree.parse(data / "kimodo/g1.xml").getroot()
    for parent in list(root.iter()):
        for child in list(parent):
            if child.tag in ("geom", "asset", "contact", "sensor"):
                parent.remove(child)
    return mujoco.MjModel.from_xml_string(ElementTree.tostring(root).decode())


def body_positions(model, qpos):
    """The world positions (T, B, 3), with Y up, of a model's bodies."""
    import mujoco

    state, positions = mujoco.MjData(model), []
    for state.qpos in qpos:
        mujoco.mj_kinematics(model, state)
        positions.append(state.xpos[1:, TO_Y_UP])
    return np.array(positions)


def rated_speeds(path, model):
    """The hinges' top speeds (H,) in rad/s: a URDF's, mjlab's for the G1, or else our default."""
    names = [model.joint(joint).name for joint in range(1, model.njnt)]
    root = ElementTree.parse(path).getroot()
    if root.tag == "robot":
        limits = {joint.get("name"): joint.find("limit") for joint in root.findall("joint")}
        return np.array([float(limits[name].get("velocity")) for name in names])
    if not path.name.startswith("g1"):
        return np.full(len(names), 20.0)
    speeds = {"hip_roll": 20, "knee": 20, "hip": 32, "waist_yaw": 32, "wrist_p": 22, "wrist_y": 22}
    return np.array([next((speeds[part] for part in speeds if part in n), 37) for n in names])
