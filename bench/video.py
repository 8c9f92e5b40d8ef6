"""Capture against known motion, and what it adds to the estimator's time."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip, Progress
from animatica.body.humanoid import Humanoid
from animatica.motion.resample import resample
from animatica.video import landmarks, model_files
from animatica.video.blazepose import BlazePose, Crop
from animatica.video.estimating import estimate
from animatica.video.footage import Footage
from animatica.video.lifting import lift
from tests.support import filming
from tests.support.sightings import stance_speed

from .measure import peak_bytes, table

_CHARACTER = "characters/mixamo_skinned.fbx"
# The clip, its first frame at 30 fps, and the camera's azimuth, pitch and lens.
_SCENES = {
    "walk": ("cmu_12_01_walk", 9, 60, 10, 35),
    "jumps": ("cmu_01_01_jumps", 30, 70, 5, 40),
    "boxing": ("boxing_frame_count_mismatch", 60, 30, 0, 50),
    "kick": ("bandai_kick", 30, 40, 15, 45),
    "dance": ("cmu_05_03_dance", 15, -20, 20, 30),
}


def _bare(path: Path, model: BlazePose) -> np.ndarray:
    """The estimator alone: decode, detect once, then each frame's landmarks."""
    crop, found = None, []
    for _, picture in Footage(path).frames():
        if crop is None:
            whole = Crop(np.divide(picture.size, 2), np.array([0, -max(picture.size) / 2]))
            crop = max(model.detect(picture, whole), key=lambda detection: detection[0])[1]
        sighting = model.sight(picture, crop)
        crop = sighting.next_crop if sighting else crop
        found.append(sighting.points[landmarks.LIMBS] if sighting else found[-1])
    return np.array(found) * (1, -1, -1)


def _limbs(clip: Clip) -> np.ndarray:
    roles = Humanoid.of(clip).roles
    return clip.positions([roles[role] for role in filming.LIMB_ROLES])


def _way(limbs: np.ndarray) -> float:
    hips = limbs[:, 6:8, ::2].mean(axis=1)
    return float(np.linalg.norm(hips - hips[0], axis=1).max())


def _row(name: str, path: Path, truth: np.ndarray, rig: Clip, model: BlazePose) -> Iterator[str]:
    ratios = []
    for _ in range(3):
        times = [time.perf_counter()]
        raw = _bare(path, model)
        times.append(time.perf_counter())
        (own,) = lift(estimate(Footage(path), model, 1, Progress()), None, {}, None, Progress())
        final = animatica.retarget(own.clip, rig)
        ratios.append((time.perf_counter() - times[1]) / (times[1] - times[0]))
    yield name
    yield from (f"{filming.pa_mpjpe(p, truth):.0f}" for p in (raw, *map(_limbs, (own.clip, final))))
    yield f"{100 * stance_speed(_limbs(final)[:, 10:], truth[:, 10:], final.fps):.1f}"
    yield str(sum(defect.kind == "pop" for defect in animatica.check(final)))
    yield f"{_way(_limbs(final)):.2f} / {_way(truth):.2f}"
    yield f"{np.median(ratios) - 1:+.0%}"


def _peak(path: Path, seconds: float, model: BlazePose) -> str:
    peak = peak_bytes(lambda: estimate(Footage(path, end_s=seconds), model, 1, Progress()))
    return f"{peak / 2**20:.1f} MB"


def report(data: Path, scenes: dict[str, tuple[Path, np.ndarray]]) -> None:
    model, rig = BlazePose(*model_files.networks()), animatica.read(data / _CHARACTER)
    real = {"balance_front.mp4": (data / "video/balance_front.mp4", filming.balance_truth(data))}
    heads = ["Estimator, mm", "Capture, mm", "On Mixamo, mm", "Planted, cm/s", "Pops"]
    table(
        "Capture",
        ["Footage", *heads, "Travel / true, m", "Added time"],
        (list(_row(name, *case, rig, model)) for name, case in (real | scenes).items()),
    )
    peaks = [(f"{s} s", _peak(data / "video/tennis.mp4", s, model)) for s in (2, 10)]
    table("Memory while estimating", ["Footage", "Peak"], peaks)


def run(data: Path, folder: Path) -> None:
    scenes = {}
    for name, (file, first, *camera) in _SCENES.items():
        clip = resample(animatica.read(data / f"bvh/{file}.bvh"), 30)[first:][:75]
        path = folder / f"{name}.mp4"
        scenes[f"{name}, rendered"] = path, filming.film(data / _CHARACTER, clip, path, *camera)
    report(data, scenes)
