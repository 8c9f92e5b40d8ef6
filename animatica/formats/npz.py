"""NumPy archives as data only: nothing is unpickled, and no size is taken on trust."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.lib import format as npy

from ..errors import AnimaticaError
from ..files import size_text
from ..limits import MAX_FILE_BYTES
from ..motion.arrays import Floats
from .rates import rate_or_assumed

# What the zip and npy readers raise on damaged input.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError,
    SyntaxError, TypeError, ValueError, OverflowError,
)  # fmt: skip


class Archive:
    """Arrays are read only when asked for, so those that hold objects do no harm."""

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise AnimaticaError("not an .npz archive, or cut short") from None
        self._entries = {
            entry.filename.removesuffix(".npy"): entry for entry in self._zip.infolist()
        }
        self.keys = list(self._entries)
        self._budget = MAX_FILE_BYTES

    def first(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self._entries), None)

    def _array(self, key: str, kinds: str, wanted: str) -> np.ndarray:
        """An array whose dtype is of one of these `kinds`, which `wanted` names in an error."""
        entry = self._entries[key]
        try:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            with self._zip.open(entry) as stream, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # it warns of files from Python 2
                old = npy.read_magic(stream) == (1, 0)
                shape, fortran, kind = (
                    npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                )(stream)
                if kind.kind not in kinds:
                    what = (
                        "pickled objects, which are never loaded"
                        if kind.hasobject
                        else f"no {wanted}"
                    )
                    raise AnimaticaError(f"{key!r} holds {what}; save it as a plain array")
                self._budget -= math.prod(shape) * max(kind.itemsize, 4)
                if self._budget < 0 or min(shape, default=0) < 0:
                    raise AnimaticaError(
                        f"{key!r} unpacks to over the limit of {size_text(MAX_FILE_BYTES)}"
                    )
                flat = np.frombuffer(stream.read(math.prod(shape) * kind.itemsize + 1), kind)
                return flat.reshape(shape, order="F" if fortran else "C")
        except _DAMAGE:
            raise AnimaticaError(f"{key!r} is damaged or cut short") from None

    def text(self, key: str) -> str:
        value = next(self._array(key, "SU", "text").flat, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def numbers(self, key: str) -> Floats:
        values = self._array(key, "fiub", "numbers").astype(float)
        if not (np.abs(values) < 1e11).all():
            where = np.argwhere(np.atleast_1d(~(np.abs(values) < 1e11)))[0].tolist()
            raise AnimaticaError(f"{key!r} has NaN or an unusable number at {where}")
        return values

    def rate(self, given: float | None) -> tuple[float, list[str]]:
        """The frame rate: the user's, else the file's, else 30 with a note."""
        key = self.first("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")
        if given is not None or key is None:
            return rate_or_assumed(given)
        values = self.numbers(key)
        if values.size != 1:
            raise AnimaticaError(f"{key!r} must be one number; give --source-fps")
        return float(f"{values.item():.7g}") if values.item() == np.float32(
            values.item()
        ) else values.item(), []


def pack(arrays: Mapping[str, object]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **{key: np.asarray(value) for key, value in arrays.items()})
    return buffer.getvalue()
