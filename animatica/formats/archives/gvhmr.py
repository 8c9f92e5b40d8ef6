"""The results of GVHMR (Shen et al., 2024): `hmr4d_results.pt`, or its arrays in an .npz."""

import io
import math
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...body.standard import SMPLX22
from ...body.standard.smplx import PELVIS
from ...errors import AnimaticaError
from ...limits import MAX_FILE_BYTES, MAX_JOINT_FRAMES
from ...motion import Clip, quat
from ...motion.arrays import Floats, checked
from ..options import ReadOptions
from ..rates import rate_or_assumed
from ..source import Source, override_units_and_up, single_action_source
from .npz import NpzArchive

_GROUP = "smpl_params_global"
POSE_KEY = f"{_GROUP}.body_pose"
_CONTACT_KEY = "net_outputs.static_conf_logits"  # (T, 6), of which the feet have the first four
_CONTACT_JOINTS = ("left_ankle", "left_foot", "right_ankle", "right_foot")
_STORAGE_DTYPES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Bool": "?"}


class TorchArchive:
    """The tensors in a file that `torch.save` wrote, read without torch and without running it.

    The keys of nested dictionaries are joined with dots.
    """

    def __init__(self, data: bytes) -> None:
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise AnimaticaError("it unpacks to more than any result of GVHMR")
            (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            self._tensors = dict(_flatten(_TensorUnpickler(archive, index).load(), "", depth=2))
        except AnimaticaError:
            raise
        except Exception:  # a pickle can fail in any way at all
            raise AnimaticaError("it is no file of tensors, or is damaged or cut short") from None
        self.keys = list(self._tensors)

    def numbers(self, key: str) -> Floats:
        """A tensor as an array of floats."""
        return self._tensors[key].astype(float)


def read(archive: NpzArchive | TorchArchive, name: str, options: ReadOptions) -> Source:
    """Open a result of GVHMR: its motion in the world, on SMPL-X, with its foot contacts."""

    def read_rows(key: str, frames: int | None, width: int) -> Floats:
        if key not in archive.keys:
            raise AnimaticaError(f"it has no {key!r}, so it is no result of GVHMR")
        return checked(archive.numbers(key), key, (frames, width))

    body = read_rows(POSE_KEY, None, 63)
    frames = len(body)
    root_orient = read_rows(f"{_GROUP}.global_orient", frames, 3)
    trans = read_rows(f"{_GROUP}.transl", frames, 3)
    rotations = quat.from_rotvec(np.hstack([root_orient, body]).reshape(frames, len(SMPLX22), 3))
    contacts = {}
    if _CONTACT_KEY in archive.keys:
        logits = archive.numbers(_CONTACT_KEY)
        if logits.size == 6 * frames:
            contacts = dict(zip(_CONTACT_JOINTS, logits.reshape(-1, 6).T > 0, strict=False))
    fps, notes = rate_or_assumed(options.source_fps)
    clip = Clip(SMPLX22, quat.continuous(rotations), trans + PELVIS, fps, contacts=contacts)
    clip = override_units_and_up(clip.named(name).noting(*notes), options)
    return single_action_source(clip, options)


class _TensorUnpickler(pickle.Unpickler):
    """An unpickler that makes numpy arrays of tensors, and refuses every other class."""

    def __init__(self, archive: zipfile.ZipFile, index: str) -> None:
        super().__init__(io.BytesIO(archive.read(index)))
        self._archive, self._folder = archive, index.removesuffix(".pkl")
        self._storages: dict[str, bytes] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Our harmless stand-in for a class or function that the pickle names."""
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return partial(_rebuild_tensor)  # a copy, since a pickle can set attributes on it
        if module == "torch" and name.removesuffix("Storage") in _STORAGE_DTYPES:
            return _STORAGE_DTYPES[name.removesuffix("Storage")]
        raise AnimaticaError(f"it holds a {f'{module}.{name}'[:60]!r}, and only tensors are loaded")

    def persistent_load(self, pid: Any) -> Any:
        """The flat array of a tensor's storage, which is a file of its own in the zip."""
        _, dtype, key, *_ = pid
        if key not in self._storages:
            self._storages[key] = self._archive.read(f"{self._folder}/{key}")
        if dtype not in _STORAGE_DTYPES.values():
            raise ValueError
        return np.frombuffer(self._storages[key], dtype)


def _rebuild_tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: object) -> Any:
    """A tensor as a view of its flat storage. The offset and the strides count elements."""
    if math.prod(shape) > MAX_JOINT_FRAMES or min((offset, *strides)) < 0:
        raise ValueError
    size = storage.itemsize  # numpy checks that the view stays within the storage
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])


def _flatten(value: object, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Each array within `depth` levels of nested dictionaries, with its dotted key."""
    if isinstance(value, np.ndarray):
        yield key, value
    elif isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}".lstrip("."), depth - 1)
