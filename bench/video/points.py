"""A skeleton fitted to joint positions alone, against the motion that those came from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip
from animatica.body.standard import SMPLX22
from animatica.motion import quat
from animatica.motion.arrays import length
from animatica.motion.resample import resample

from ..measure import table

_RECORDED = ("cmu_12_01_walk", "cmu_05_03_dance", "cmu_85_02_flip_daz", "lafan1_fall_and_get_up")
_NOISE = 0.01  # metres, the standard deviation along each axis


def report(data: Path, folder: Path) -> None:
    columns = ["Mean, mm", "Worst, mm", "Rotations, °", "With 10 mm of noise, mm"]
    rows = ([name, *_cells(clip, folder / "points.npy")] for name, clip in _clips(data))
    table("A skeleton fitted to joint positions", ["Motion", *columns], rows)


def _clips(data: Path) -> Iterator[tuple[str, Clip]]:
    """Kimodo's examples on their own joints, and recorded motion on SMPL's."""
    for path in [*sorted(data.glob("kimodo/soma30_*")), data / "kimodo/golden/smplx22_input.npz"]:
        yield path.name, animatica.read(path)
    for name in _RECORDED:
        recorded = resample(animatica.read(data / f"bvh/{name}.bvh")[1:], 30)
        yield f"{name}.bvh", animatica.retarget(recorded, SMPLX22)


def _cells(truth: Clip, path: Path) -> list[str]:
    exact, rotations = truth.world()
    np.save(path, exact)
    fitted = animatica.read(path)
    misses = 1000 * length(fitted.positions() - exact)
    turns = np.degrees(quat.angle(quat.mul(fitted.world()[1], quat.inv(rotations))))
    np.save(path, exact + np.random.default_rng(0).normal(0, _NOISE, exact.shape))
    noisy = 1000 * length(animatica.read(path).positions() - exact)
    return [f"{each:.1f}" for each in (misses.mean(), misses.max(), turns.mean(), noisy.mean())]
