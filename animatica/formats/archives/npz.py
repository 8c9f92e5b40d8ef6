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

from ...errors import AnimaticaError
from ...files import size_text
from ...limits import MAX_FILE_BYTES, MAX_MAGNITUDE
from ...motion.arrays import Floats
from ...notes import Note
from ..rates import rate_or_assumed

# What the zip and npy readers raise on damaged input.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError,
    SyntaxError, TypeError, ValueError, OverflowError,
)  # fmt: skip
_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")


class NpzArchive:
    """An opened .npz. Arrays are read only when asked for, so pickled ones do no harm."""

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE_ERRORS:
            raise AnimaticaError("not an .npz archive, or cut short") from None
        self._entries = {
            entry.filename.removesuffix(".npy"): entry for entry in self._zip.infolist()
        }
        self.keys = list(self._entries)
        self._bytes_left = MAX_FILE_BYTES

    def first_key(self, *keys: str) -> str | None:
        """The first of these keys that the archive has, if any."""
        return next((key for key in keys if key in self._entries), None)

    def text(self, key: str) -> str:
        """The first string in an array of text."""
        value = next(self._read_array(key, "SU", "text").flat, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def numbers(self, key: str) -> Floats:
        """An array of numbers as floats. NaN and huge values are refused."""
        values = self._read_array(key, "fiub", "numbers").astype(float)
        is_usable = np.abs(values) < MAX_MAGNITUDE
        if not is_usable.all():
            where = np.argwhere(np.atleast_1d(~is_usable))[0].tolist()
            raise AnimaticaError(f"{key!r} has NaN or an unusable number at {where}")
        return values

    def frame_rate(self, given: float | None) -> tuple[float, list[Note]]:
        """The frame rate and notes on it: the `given` one, else the file's, else 30 with a note."""
        key = self.first_key(*_RATE_KEYS)
        if given is not None or key is None:
            return rate_or_assumed(given)
        values = self.numbers(key)
        if values.size != 1:
            raise AnimaticaError(f"{key!r} must be one number; give --source-fps")
        fps = values.item()
        if fps == np.float32(fps):  # single precision is good to 7 digits
            fps = float(f"{fps:.7g}")
        return fps, []

    def _read_array(self, key: str, dtype_kinds: str, wanted: str) -> np.ndarray:
        """An array whose dtype is of one of these kinds, which `wanted` names in an error."""
        entry = self._entries[key]
        try:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            with self._zip.open(entry) as stream, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # it warns of files from Python 2
                if npy.read_magic(stream) == (1, 0):
                    shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
                else:
                    shape, is_fortran, dtype = npy.read_array_header_2_0(stream)
                if dtype.kind not in dtype_kinds:
                    pickled = "pickled objects, which are never loaded"
                    found = pickled if dtype.hasobject else f"no {wanted}"
                    raise AnimaticaError(f"{key!r} holds {found}; save it as a plain array")
                self._bytes_left -= math.prod(shape) * max(dtype.itemsize, 4)
                if self._bytes_left < 0 or min(shape, default=0) < 0:
                    raise AnimaticaError(
                        f"{key!r} unpacks to over the limit of {size_text(MAX_FILE_BYTES)}"
                    )
                flat = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize + 1), dtype)
                return flat.reshape(shape, order="F" if is_fortran else "C")
        except _DAMAGE_ERRORS:
            raise AnimaticaError(f"{key!r} is damaged or cut short") from None


def encode_npz(arrays: Mapping[str, object]) -> bytes:
    """The bytes of an uncompressed .npz that holds these arrays."""
    buffer = io.BytesIO()
    np.savez(buffer, **{key: np.asarray(value) for key, value in arrays.items()})
    return buffer.getvalue()
