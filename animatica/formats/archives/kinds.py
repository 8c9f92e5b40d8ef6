"""Which kind of motion an .npz holds, as told by its keys."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...errors import AnimaticaError
from ...files import read_bytes
from ...words import listed
from ..options import ReadOptions
from ..robots import tracking_npz
from ..source import Source
from . import amass, gvhmr, joints, kimodo
from .npz import NpzArchive

READERS: dict[str, Callable[[NpzArchive, str, ReadOptions], Source]] = {
    "kimodo": kimodo.read,
    "gvhmr": gvhmr.read,
    "amass": amass.read,
    "tracking-npz": tracking_npz.read,
    "joints-npz": joints.read,
}


def kind_of(archive: NpzArchive) -> str:
    """The name of the archive's format, or an error that lists its keys."""
    if archive.first_key(*kimodo.ROTATION_KEYS):
        return "kimodo"
    if gvhmr.POSE_KEY in archive.keys:
        return "gvhmr"
    if archive.first_key(*amass.POSE_KEYS):
        return "amass"
    if all(key in archive.keys for key in tracking_npz.KEYS):
        return "tracking-npz"
    if joints.KEY in archive.keys:
        return "joints-npz"
    kind = "a body shape but no motion" if "betas" in archive.keys else "no motion of a known kind"
    raise AnimaticaError(
        f"it holds {kind}: its keys are {listed(archive.keys, 8) or 'none'}. "
        f"Joint positions go under {joints.KEY!r}"
    )


def read(path: Path, options: ReadOptions) -> Source:
    """Open an .npz as Kimodo, GVHMR, AMASS, a robot's motion or joint positions, by its keys."""
    archive = NpzArchive(read_bytes(path))
    kind = kind_of(archive)
    return replace(READERS[kind](archive, path.stem, options), format=kind)
