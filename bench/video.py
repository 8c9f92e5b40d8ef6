"""Capture against known motion, and what it adds to the estimator's time."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip, Progress
from animatica.motion.resample import resample
from animatica.video import landmarks
from animatica.video.lifting.pipeline import lift
from animatica.video.tracking import model_files
from animatica.video.tracking.blazepose import BlazePose, Crop
from animatica.video.tracking.footage import Footage
from animatica.video.tracking.tracker import estimate_poses
from tests.support import video_files
from tests.support.synthetic_landmarks import stance_speed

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


def _model_alone(path: Path, model: BlazePose) -> np.ndarray:
    """The limb joints (T, 12, 3) from the model alone: one detection, then each frame's pose."""
    crop = None
    limbs: list[np.ndarray] = []
    for _, picture in Footage(path).frames():
        if crop is None:
            whole = Crop.upright(np.divide(picture.size, 2), max(picture.size))
            crop = max(model.detect(picture, whole), key=lambda detection: detection[0])[1]
        pose = model.find_pose(picture, crop)
        crop = pose.next_crop if pose else crop
        limbs.append(pose.positions[landmarks.LIMBS] if pose else limbs[-1])
    return np.array(limbs) * (1, -1, -1)


def _travel(limbs: np.ndarray) -> float:
    """The farthest that the hips get from their start, in metres over the ground."""
    hips = limbs[:, 6:8, ::2].mean(axis=1)
    return float(np.linalg.norm(hips - hips[0], axis=1).max())


def _row(name: str, path: Path, truth: np.ndarray, rig: Clip, model: BlazePose) -> Iterator[str]:
    """The cells of the Capture table for one video."""
    ratios = []
    for _ in range(3):
        start = time.perf_counter()
        raw = _model_alone(path, model)
        middle = time.perf_counter()
        estimate = estimate_poses(Footage(path), model, 1, Progress())
        captured = lift(estimate, None, {}, None, Progress())[0].clip
        retargeted = animatica.retarget(captured, rig)
        ratios.append((time.perf_counter() - middle) / (middle - start))
    limbs = video_files.limb_positions(retargeted)
    yield name
    for joints in (raw, video_files.limb_positions(captured), limbs):
        yield f"{video_files.pa_mpjpe(joints, truth):.0f}"
    yield f"{100 * stance_speed(limbs[:, 10:], truth[:, 10:], retargeted.fps):.1f}"
    yield str(sum(defect.kind == "pop" for defect in animatica.check(retargeted)))
    yield f"{_travel(limbs):.2f} / {_travel(truth):.2f}"
    yield f"{np.median(ratios) - 1:+.0%}"


def _peak_memory(path: Path, seconds: float, model: BlazePose) -> str:
    """The most memory that is in use while the first `seconds` of a video are tracked."""
    peak = peak_bytes(lambda: estimate_poses(Footage(path, end_s=seconds), model, 1, Progress()))
    return f"{peak / 2**20:.1f} MB"


def report(data: Path, scenes: dict[str, tuple[Path, np.ndarray]]) -> None:
    """Print the tables. Each scene is a video and its true limb joints (T, 12, 3)."""
    model, rig = BlazePose(*model_files.networks()), animatica.read(data / _CHARACTER)
    real = data / "video/balance_front.mp4", video_files.balance_truth(data)
    videos = {"balance_front.mp4": real} | scenes
    columns = ["Estimator, mm", "Capture, mm", "On Mixamo, mm", "Planted, cm/s", "Pops"]
    table(
        "Capture",
        ["Footage", *columns, "Travel / true, m", "Added time"],
        (list(_row(name, path, truth, rig, model)) for name, (path, truth) in videos.items()),
    )
    peaks = [(f"{s} s", _peak_memory(data / "video/tennis.mp4", s, model)) for s in (2, 10)]
    table("Memory while estimating", ["Footage", "Peak"], peaks)


def run(data: Path, folder: Path) -> None:
    scenes = {}
    for name, (file, first, *camera) in _SCENES.items():
        clip = resample(animatica.read(data / f"bvh/{file}.bvh"), 30)[first:][:75]
        path = folder / f"{name}.mp4"
        truth = video_files.render_video(data / _CHARACTER, clip, path, *camera)
        scenes[f"{name}, rendered"] = path, truth
    report(data, scenes)
