"""A model of self-hosted Kimodo (`motionmcp-kimodo` 0.1) for the SDK's server. Needs extras."""

import numpy as np
from motionmcp import Backbone, ModelSpec, MotionResult, ProtocolError
from scipy.spatial.transform import Rotation

from animatica.body.standard import SOMA30
from animatica.formats import reference

SKELETON = reference.skeleton_json(SOMA30.on_the_floor())
CONTACTS = ["LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase"]
EFFECTORS = [*CONTACTS, "LeftHand", "LeftHandMiddleEnd", "RightHand", "RightHandMiddleEnd"]


class LikeKimodo(Backbone):
    """Plays one SOMA motion to and fro from the origin, with its root on any path of several keys.

    It refuses what the real server refuses, and also what that would misread or its docs forbid.
    """

    def __init__(self, motion, name="kimodo-soma-rp"):
        self.motion, self.name, self.requests = motion, name, []

    def capabilities(self):
        return ModelSpec(
            id=self.name,
            fps=30,
            canonical_skeleton=SKELETON,
            supports_retargeting=False,
            supported_constraints=["root_path", "effector_target", "pose_keyframe"],
            predicted_contact_joints=CONTACTS,
            native_clip_seconds=10,
            chunking="none",
        )

    def generate(self, request):
        document = request.model_dump(mode="json", exclude_none=True)
        self.requests.append(document)
        kinds = {kind: self.sent(kind) for kind in self.capabilities().supported_constraints}
        _check_request(document)
        _check_pins(kinds["effector_target"])
        _check_poses(kinds["pose_keyframe"])
        _check_first_frame(kinds["root_path"], kinds["pose_keyframe"])

        frames, last = np.arange(request.total_frames), len(self.motion) - 1
        played = last - np.abs(frames % (2 * last) - last)
        root = self.motion.root_positions[played]
        for path in kinds["root_path"]:
            if len(path["frames"]) > 1:
                for axis, values in zip((0, 2), np.transpose(path["positions_xz"]), strict=True):
                    root[:, axis] = np.interp(frames, path["frames"], values)
        # Of its six channels, three a foot, the first four get these names.
        left = self.motion.positions(SOMA30.index("LeftToeBase"))[played, 1] < 0.05
        contacts = dict(zip(CONTACTS, np.stack([left, left, left, ~left])[:, None], strict=True))
        return MotionResult(self.motion.rotations[played][None], root[None], foot_contacts=contacts)

    def sent(self, kind):
        """The last request's constraints of one kind."""
        return [each for each in self.requests[-1].get("constraints", []) if each["type"] == kind]


def _require(condition, message, code="invalid_options"):
    if not condition:
        raise ProtocolError(code, message)


def _check_request(document):
    _require(document.get("timing", {"fps": 30})["fps"] == 30, "it does not resample")
    _require(
        max(s["duration_frames"] for s in document["segments"]) <= 300, "a segment is over 10 s"
    )
    given, canonical = (
        [joint["rest_translation"] for joint in skeleton["joints"]]
        for skeleton in (document["skeleton"], SKELETON)
    )
    _require(np.allclose(given, canonical, atol=1e-3), "the skeleton is not the canonical one")


def _check_pins(pins):
    _require(sum(len(pin["frames"]) for pin in pins) < 20, "20 or more pinned frames")
    for pin in pins:
        _require(pin["joint"] in EFFECTORS, "not in a constrainable chain", "unknown_joint")
        _require("rotations" not in pin, "a pin's rotations would be read in world axes")


def _check_poses(poses):
    _require(len(poses) < 20, "20 or more key poses")
    for pose in poses:
        _require("root_position" in pose, "a pose with no place would stand at the origin")
        _require(pose["fill_mode"] == "rest", "only hips, hands and feet would be held")


def _check_first_frame(paths, poses):
    """Refuse a frame 0 that is off the origin or turned. Hips may swing by 0.3 rad."""
    for path in (path for path in paths if path["frames"][0] == 0):
        _require(np.linalg.norm(path["positions_xz"][0]) < 0.05, "frame 0 is off the origin")
        _require(np.cos(path.get("heading_radians", [0])[0]) > 0.999, "frame 0 is turned")
    for pose in (pose for pose in poses if pose["frame"] == 0):
        _require(np.linalg.norm(pose["root_position"][::2]) < 0.05, "frame 0 is off the origin")
        x, _, z = Rotation.from_quat(pose["joint_rotations"]["Hips"]).apply([0, 0, 1])
        _require(abs(np.arctan2(x, z)) < 0.3, "frame 0 is turned")
