"""The results of GVHMR (Shen et al., 2024): `hmr4d_results.pt`, or its arrays in an .npz."""

import numpy as np

from ..body.standard import SMPLX22
from ..body.standard.smplx import PELVIS
from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Floats, checked
from .npz import Archive
from .options import ReadOptions
from .rates import rate_or_assumed
from .source import Source, overruled, single, stated
from .torch_files import Tensors

_GROUP = "smpl_params_global"
POSE_KEY = f"{_GROUP}.body_pose"
_STILL_KEY = "net_outputs.static_conf_logits"
_STILL_JOINTS = ("left_ankle", "left_foot", "right_ankle", "right_foot")


def read(archive: Archive | Tensors, name: str, options: ReadOptions) -> Source:
    def rows(key: str, frames: int | None, width: int) -> Floats:
        if not archive.first(key):
            raise AnimaticaError(f"it has no {key!r}, so it is no result of GVHMR")
        return checked(archive.numbers(key), key, (frames, width))

    body = rows(POSE_KEY, None, 63)
    turn, travel = (rows(f"{_GROUP}.{key}", len(body), 3) for key in ("global_orient", "transl"))
    rotations = quat.from_rotvec(np.hstack([turn, body]).reshape(len(body), 22, 3))
    contacts = {}
    if archive.first(_STILL_KEY) and (still := archive.numbers(_STILL_KEY)).size == 6 * len(body):
        contacts = dict(zip(_STILL_JOINTS, still.reshape(-1, 6).T > 0, strict=False))
    fps, notes = rate_or_assumed(options.source_fps)
    clip = Clip(SMPLX22, rotations, travel + PELVIS, fps, name=name, contacts=contacts)
    clip = clip.replace(rotations=quat.continuous(clip.rotations)).noting(*notes)
    return single(overruled(clip, options, 1.0, "y"), options, *stated(options, 1.0, "y"))
