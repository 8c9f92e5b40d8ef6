"""The pickled dictionary that GMR (Araujo et al., 2025) saves. It is written, and never loaded."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, quat
from ...motion.robot import TO_MUJOCO
from ..options import ReadOptions, WriteOptions
from ..source import Encoded, Source
from .qpos import ROOT_COLUMNS, HingedMotion, Layout


def read(path: Path, options: ReadOptions) -> Source:
    raise AnimaticaError("a pickle can run code, so it is never opened; give the motion as CSV")


def encode(clip: Clip, options: WriteOptions) -> Encoded:
    """A clip on a robot's skeleton. `local_body_pos` has the links in the root link's frame."""
    motion = HingedMotion.of(clip, options.clamp)
    rows = Layout(motion.robot, "xyzw").rows(motion.clip, motion.angles)
    positions, rotations = motion.robot.link_poses(motion.clip)
    local = quat.rotate(quat.inv(rotations[:, :1]), positions - positions[:, :1])
    fields = {
        "fps": clip.fps,
        "root_pos": rows[:, :3],
        "root_rot": rows[:, 3:ROOT_COLUMNS],
        "dof_pos": rows[:, ROOT_COLUMNS:],
        "local_body_pos": local[..., TO_MUJOCO],
        "link_body_list": [link.name for link in motion.robot.links],
    }
    _PortablePickler(buffer := io.BytesIO(), protocol=4).dump(fields)
    return Encoded(buffer.getvalue(), motion.clip.notes)


class _PortablePickler(pickle.Pickler):
    """Pickles arrays for any numpy. Numpy 2 would name a module that older ones lack."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return NotImplemented
        return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
