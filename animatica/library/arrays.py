"""A clip's arrays in the library's folder: its motion and its pose features, in one `.npz`."""

import io
import zipfile
from pathlib import Path

import numpy as np

from ..body.standard import SOMA30
from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import Floats
from ..outputs import write_bytes
from .body import FPS

_QUATERNION_SCALE = 32767  # as 16-bit integers, rotations are within 0.004°


def write_arrays(path: Path, clip: Clip, features: Floats) -> None:
    data = io.BytesIO()
    np.savez(
        data,
        rotations=np.rint(clip.rotations * _QUATERNION_SCALE).astype(np.int16),
        root_positions=clip.root_positions.astype(np.float32),
        features=features.astype(np.float16),
    )
    write_bytes(path, data.getvalue())


def read_motion(path: Path) -> Clip:
    rotations, root_positions = _read(path, "rotations", "root_positions")
    return Clip(SOMA30, rotations / _QUATERNION_SCALE, root_positions, FPS)


def read_features(path: Path) -> Floats:
    return _read(path, "features")[0].astype(np.float32)


def _read(path: Path, *names: str) -> list[Floats]:
    try:
        with np.load(path) as arrays:
            return [arrays[name] for name in names]
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise AnimaticaError(
            f"the library's file clips/{path.name} is missing or damaged; "
            "index its folders again with `animatica library add --force`"
        ) from error
