"""An independent check of G1 motion: Unitree's own model in MuJoCo."""

from xml.etree import ElementTree

import numpy as np

_TO_Y_UP = [1, 2, 0]  # MuJoCo's axes in our order


class Robot:
    """The G1's model with no shapes but those of its feet."""

    def __init__(self, data):
        import mujoco

        root = ElementTree.parse(data / "kimodo/g1.xml").getroot()
        for parent in list(root.iter()):
            for child in list(parent):
                other_shape = child.tag == "geom" and "_foot" not in child.get("name", "")
                if other_shape or child.tag in ("asset", "contact", "sensor"):
                    parent.remove(child)
        self.model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root).decode())
        self._mujoco, self._state = mujoco, mujoco.MjData(self.model)

    def play(self, path):
        """Play a CSV. Returns the world positions, Y up, of the bodies (T, B, 3) and the soles.

        Soles are the undersides of the capsules' ends: (T, 2 feet, heel and toe, 7 capsules, 3).
        """
        model, state, bodies, soles = self.model, self._state, [], []
        for state.qpos in np.loadtxt(path, delimiter=","):
            self._mujoco.mj_kinematics(model, state)
            bodies.append(state.xpos[1:, _TO_Y_UP])
            along = state.geom_xmat.reshape(-1, 3, 3)[:, :, 2] * model.geom_size[:, 1:2]
            forward = state.xmat[model.geom_bodyid].reshape(-1, 3, 3)[:, :, 0]
            along *= np.sign((along * forward).sum(axis=1, keepdims=True))
            ends = state.geom_xpos[:, None] + along[:, None] * [[-1], [1]]
            ends[..., 2] -= model.geom_size[:, :1]
            soles.append(ends[..., _TO_Y_UP].reshape(2, 7, 2, 3).swapaxes(1, 2))
        return np.array(bodies), np.array(soles)

    def beyond_limits(self, path):
        """How many angles in a CSV are outside their hinges' ranges."""
        angles, (low, high) = np.loadtxt(path, delimiter=",")[:, 7:], self.model.jnt_range[1:].T
        return int(((angles < low) | (angles > high)).sum())
