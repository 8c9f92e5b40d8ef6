"""NumPy archives as data only: nothing is unpickled, and no size is taken on trust."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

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
RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")


class NpzArchive:
    """An opened .npz. Arrays are read only when asked for, so pickled ones do no harm."""

    def __init__(self, data: bytes) -> None:
        self.data = data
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
        value = next(self.array(key, "SU", "text").flat, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def numbers(self, key: str) -> Floats:
        """An array of numbers as floats. NaN and huge values are refused."""
        values = self.array(key).astype(float)
        is_usable = np.abs(values) < MAX_MAGNITUDE
        if not is_usable.all():
            where = np.argwhere(np.atleast_1d(~is_usable))[0].tolist()
            raise AnimaticaError(f"{key!r} has NaN or an unusable number at {where}")
        return values

    def frame_rate(self, given: float | None) -> tuple[float, list[Note]]:
        """The frame rate and notes on it: the `given` one, else the file's, else 30 with a note."""
        key = self.first_key(*RATE_KEYS)
        if given is not None or key is None:
            return rate_or_assumed(given)
        values = self.numbers(key)
        if values.size != 1:
            raise AnimaticaError(f"{key!r} must be one number; give --source-fps")
        fps = values.item()
        if fps == np.float32(fps):  # single precision is good to 7 digits
            fps = float(f"{fps:.7g}")
        return fps, []

    def shape(self, key: str) -> tuple[int, ...]:
        """An array's shape, even a pickled one's. It is () for an entry that is no array."""
        if not self._entries[key].filename.endswith(".npy"):
            return ()
        with self._open(key) as stream:
            return _read_header(stream)[0]

    def array(self, key: str, dtype_kinds: str = "fiub", wanted: str = "numbers") -> np.ndarray:
        """An array as stored. Its dtype must be of one of these kinds, which `wanted` names."""
        with self._open(key) as stream:
            shape, is_fortran, dtype = _read_header(stream)
            if dtype.kind not in dtype_kinds or dtype.hasobject:
                pickled = "pickled objects, which are never loaded"
                found = pickled if dtype.hasobject else f"no {wanted}"
                raise AnimaticaError(f"{key!r} holds {found}; save it as a plain array")
            self._spend(key, math.prod(shape) * max(dtype.itemsize, 4), min(shape, default=0) < 0)
            flat = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize + 1), dtype)
            return flat.reshape(shape, order="F" if is_fortran else "C")

    def with_arrays(self, arrays: Mapping[str, np.ndarray | None]) -> bytes:
        """The archive's bytes with these arrays replaced, or left out where they are None.

        The other entries are copied without being parsed. All keep their order and compression.
        """
        if not arrays:
            return self.data
        self._bytes_left, buffer = MAX_FILE_BYTES, io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            for key, entry in self._entries.items():
                if key not in arrays:
                    self._spend(key, entry.file_size)
                    with self._open(key) as stream:
                        content = stream.read(entry.file_size)
                elif (array := arrays[key]) is not None:
                    np.save(saved := io.BytesIO(), array, allow_pickle=False)
                    content = saved.getvalue()
                else:
                    continue
                info = zipfile.ZipInfo(entry.filename, entry.date_time)
                copy.writestr(info, content, entry.compress_type)
        return buffer.getvalue()

    def _spend(self, key: str, size: int, is_invalid: bool = False) -> None:
        """Count bytes that are about to be unpacked, and refuse them if they are too many."""
        self._bytes_left -= size
        if self._bytes_left < 0 or is_invalid:
            raise AnimaticaError(
                f"{key!r} unpacks to over the limit of {size_text(MAX_FILE_BYTES)}"
            )

    @contextmanager
    def _open(self, key: str) -> Iterator[IO[bytes]]:
        """An entry's stream. Any sign of damage within the block becomes an error of ours."""
        entry = self._entries[key]
        try:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            with self._zip.open(entry) as stream:
                yield stream
        except _DAMAGE_ERRORS:
            raise AnimaticaError(f"{key!r} is damaged or cut short") from None


def npy_shape(header: bytes) -> tuple[int, ...]:
    """The shape that the first bytes of an .npy file state, or () if they are no such header."""
    try:
        return _read_header(io.BytesIO(header))[0]
    except _DAMAGE_ERRORS:
        return ()


def npy_as_archive(data: bytes, key: str) -> NpzArchive:
    """The contents of an .npy file, as an archive with that one array under `key`."""
    if not data.startswith(npy.MAGIC_PREFIX):
        raise AnimaticaError("not an .npy file")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{key}.npy", data)
    return NpzArchive(buffer.getvalue())


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """An array's shape, whether it is in Fortran's order, and its dtype."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of files from Python 2
        if npy.read_magic(stream) == (1, 0):
            return npy.read_array_header_1_0(stream)
        return npy.read_array_header_2_0(stream)


def encode_npz(arrays: Mapping[str, object]) -> bytes:
    """The bytes of an uncompressed .npz that holds these arrays."""
    buffer = io.BytesIO()
    np.savez(buffer, **{key: np.asarray(value) for key, value in arrays.items()})
    return buffer.getvalue()
