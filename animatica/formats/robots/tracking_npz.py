"""The .npz that motion-tracking policies are trained on, as mjlab's and BeyondMimic's have it.

It has the hinges' angles and each link's pose in the world, with Z up, and all their velocities.
"""

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, quat
from ...motion.arrays import Floats, checked
from ...motion.filters import derivative
from ...motion.resample import same_rate
from ...motion.robot import TO_MUJOCO
from ..archives.npz import NpzArchive, encode_npz
from ..options import ReadOptions, WriteOptions
from ..source import Encoded, Source, single_action_source
from .qpos import ROOT_COLUMNS, HingedMotion, Layout, rate_note
from .qpos_csv import columns_by_name, robot_for

KEYS = ("joint_pos", "body_pos_w", "body_quat_w")  # those that are read
_POLICY_FPS = 50.0  # trainers play one frame for each step of the policy, whatever `fps` says
_CHECKED_FRAMES = 8
_SAME_PLACE = 0.02  # m: releases of one robot's model differ by less


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on a robot's skeleton. Hinges and links are in the model's order, and are named."""
    motion, fps = HingedMotion.of(clip, options.clamp), clip.fps
    robot, notes = motion.robot, motion.clip.notes
    positions, rotations = robot.link_poses(motion.clip)
    rotations = quat.continuous(rotations)
    arrays = {
        "joint_pos": motion.angles,
        "joint_vel": derivative(motion.angles, fps),
        "body_pos_w": positions[..., TO_MUJOCO],
        "body_quat_w": rotations[..., [3, *TO_MUJOCO]],
        "body_lin_vel_w": derivative(positions, fps)[..., TO_MUJOCO],
        "body_ang_vel_w": _angular_velocities(rotations, fps)[..., TO_MUJOCO],
    }
    labels = {
        "fps": [fps],
        "joint_names": [hinge.name for hinge in robot.hinges],
        "body_names": [link.name for link in robot.links],
    }
    if not same_rate(fps, _POLICY_FPS):
        fault = f"It has {fps:g} fps, and trainers usually play 50 frames a second"
        notes += (rate_note("rate_not_the_policys", fault, fps, _POLICY_FPS),)
    return Encoded(encode_npz(labels | {k: v.astype(np.float32) for k, v in arrays.items()}), notes)


def _angular_velocities(rotations: Floats, fps: float) -> Floats:
    """In the world and in radians a second (T, B, 3), by central differences of (T, B, 4)."""
    frames = np.arange(len(rotations))
    before, after = np.maximum(frames - 1, 0), np.minimum(frames + 1, frames[-1])
    turns = quat.to_rotvec(quat.mul(rotations[after], quat.inv(rotations[before])))
    return turns * fps / np.maximum(after - before, 1)[:, None, None]


def read(archive: NpzArchive, name: str, options: ReadOptions) -> Source:
    """Open the motion of the first body and of the hinges, and check it against the others."""
    angles = checked(archive.numbers("joint_pos"), "joint_pos", (None, None))
    positions = checked(archive.numbers("body_pos_w"), "body_pos_w", (len(angles), None, 3))
    rotations = checked(archive.numbers("body_quat_w"), "body_quat_w", (*positions.shape[:2], 4))
    if not positions.size:
        raise AnimaticaError("it has no frames, or no bodies")
    robot = robot_for(ROOT_COLUMNS + angles.shape[1], options)
    columns: tuple[int, ...] = ()
    if "joint_names" in archive.keys:
        names = archive.array("joint_names", "U", "text").ravel()[: angles.shape[1]]
        columns = columns_by_name(robot, [str(name).lower() for name in names])
    fps, notes = archive.frame_rate(options.source_fps)
    rows = np.hstack([positions[:, 0], rotations[:, 0], angles])
    clip = Layout(robot, hinge_columns=columns).clip(rows, fps)
    some = slice(None, None, len(clip) // _CHECKED_FRAMES + 1)
    _refuse_other_order(robot.link_poses(clip[some])[0], positions[some])
    return single_action_source(clip.named(name).noting(*robot.notes, *notes), options, up="z")


def _refuse_other_order(links: Floats, stored: Floats) -> None:
    """Raise unless each of our `links` (T, B, 3) is where one of the file's bodies is, with Z up.

    Isaac Lab orders hinges otherwise than the model does, and its files do not name them.
    """
    gaps = np.linalg.norm(links[:, :, None, TO_MUJOCO] - stored[:, None], axis=-1).max(axis=0)
    if min(gaps.min(axis=0).max(), gaps.min(axis=1).max()) > _SAME_PLACE:
        raise AnimaticaError(
            "its angles do not put the bodies where it has them, so it is of another robot, or its "
            "hinges are in another order than the model's and are not named in 'joint_names'"
        )
