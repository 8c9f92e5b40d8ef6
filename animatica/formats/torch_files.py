"""The tensors in a file that `torch.save` wrote, read without torch and without running it."""

import io
import math
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..limits import MAX_FILE_BYTES, MAX_JOINT_FRAMES
from ..motion.arrays import Floats

_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Bool": "?"}


class Tensors:
    """As an `Archive`. The keys of nested dictionaries are joined with dots."""

    def __init__(self, data: bytes) -> None:
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise AnimaticaError("it unpacks to more than any result of GVHMR")
            (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            self._tensors = dict(_flat(_Unpickler(archive, index).load(), "", 2))
        except AnimaticaError:
            raise
        except Exception:  # a pickle can fail in any way at all
            raise AnimaticaError("it is no file of tensors, or is damaged or cut short") from None
        self.keys = list(self._tensors)

    def first(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self._tensors), None)

    def numbers(self, key: str) -> Floats:
        return self._tensors[key].astype(float)


class _Unpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile, index: str) -> None:
        super().__init__(io.BytesIO(archive.read(index)))
        self._archive, self._folder = archive, index.removesuffix(".pkl")
        self._read: dict[str, bytes] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return partial(_tensor)
        if module == "torch" and name.removesuffix("Storage") in _STORAGES:
            return _STORAGES[name.removesuffix("Storage")]
        raise AnimaticaError(f"it holds a {f'{module}.{name}'[:60]!r}, and only tensors are loaded")

    def persistent_load(self, pid: Any) -> Any:
        _, kind, key, *_ = pid
        if key not in self._read:
            self._read[key] = self._archive.read(f"{self._folder}/{key}")
        if kind not in _STORAGES.values():
            raise ValueError
        return np.frombuffer(self._read[key], kind)


def _tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: object) -> Any:
    if math.prod(shape) > MAX_JOINT_FRAMES or min((offset, *strides)) < 0:
        raise ValueError
    size = storage.itemsize  # numpy checks that the view stays within the storage
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])


def _flat(value: object, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        yield key, value
    elif isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}".lstrip("."), depth - 1)
