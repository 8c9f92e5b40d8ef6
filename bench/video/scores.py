"""Measures a capture against the truth. Both are limb joints (T, 12, 3), as in a `Scene`."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip, Progress
from animatica.motion.filters import runs
from animatica.motion.resample import values_at
from animatica.video import landmarks
from animatica.video.estimators import BlazePoseEstimator, performances_of
from animatica.video.tracking.blazepose import BlazePose, Crop
from animatica.video.tracking.footage import Footage
from tests.support.video_files import limb_positions, pa_mpjpe

from .scenes import Scene


@dataclass(frozen=True)
class Score:
    """How one scene's capture went.

    alone, tracked   the PA-MPJPE in millimetres of BlazePose by itself, and under our tracker
    capture, on_rig  that of the capture, and of the capture once it is retargeted
    travel, depth    the captured and the true travel, as `travel` measures them
    seconds          for tracking, lifting and retargeting, and for the model alone
    """

    view: str
    alone: float
    tracked: float
    capture: float
    on_rig: float
    flips: int
    pops: int
    travel: tuple[float, float]
    depth: tuple[float, float]
    seconds: tuple[float, float]

    @property
    def estimator(self) -> float:
        """The error to beat. BlazePose by itself can lose a small person, which is no fair test."""
        return min(self.alone, self.tracked)


def score(scene: Scene, rig: Clip, model: BlazePose) -> Score:
    """Capture a scene with no option given, so that the lens too is estimated."""
    start = time.perf_counter()
    raw = model_alone(scene.video, model)
    middle = time.perf_counter()
    estimate = BlazePoseEstimator(Footage(scene.video), model).estimate(Progress())
    captured = performances_of(estimate, Progress())[0].clip
    retargeted = animatica.retarget(captured, rig)
    seconds = time.perf_counter() - middle, middle - start

    # The truth is for the file's frames, which may be uneven in time. A capture's are even.
    times, truth = np.array([when for when, _ in Footage(scene.video).frames()]), scene.truth
    tracked = estimate.people[0].positions[:, landmarks.LIMBS] * (1, -1, -1)
    tracked, limbs, on_rig = (
        values_at(np.arange(len(each)) / estimate.fps, each, times)
        for each in (tracked, limb_positions(captured), limb_positions(retargeted))
    )
    errors = (pa_mpjpe(each, truth) for each in (raw, tracked, limbs, on_rig))
    pops = sum(defect.kind == "pop" for defect in animatica.check(retargeted))
    travels = zip(travel(limbs, truth), travel(truth, truth), strict=True)
    return Score(scene.view, *errors, flips(limbs, truth), pops, *travels, seconds)


def model_alone(path: Path, model: BlazePose) -> np.ndarray:
    """The limb joints from the model alone: a detection, then each frame's pose.

    As in MediaPipe, it detects again when it has lost the person. Such a frame repeats the last.
    """
    crop, limbs = None, []
    for _, picture in Footage(path).frames():
        if crop is None:
            whole = Crop.upright(np.divide(picture.size, 2), max(picture.size))
            crop = next((found for _, found in model.detect(picture, whole)), None)
        pose = crop and model.find_pose(picture, crop)
        crop = pose and pose.next_crop
        limbs.append(pose.positions[landmarks.LIMBS] * (1, -1, -1) if pose else None)
    last = next(each for each in limbs if each is not None)
    return np.array([last := last if each is None else each for each in limbs])


def flips(found: np.ndarray, truth: np.ndarray) -> int:
    """How many times the shoulders come to face more than 90 degrees away from the true ones."""
    ours, theirs = (limbs[:, 0] - limbs[:, 1] for limbs in (found, truth))
    return len(runs((ours * theirs).sum(axis=1) < 0))


def travel(limbs: np.ndarray, like: np.ndarray) -> tuple[float, float]:
    """The farthest that the hips get from their start: over the ground, and in depth alone.

    It is in metres for a body with the legs of `like`, since one camera cannot tell size.
    """
    hips = limbs[:, 6:8].mean(axis=1) * _leg_length(like) / _leg_length(limbs)
    moves = (hips - hips[0])[:, ::2]
    return float(np.linalg.norm(moves, axis=1).max()), float(np.abs(moves[:, 1]).max())


def _leg_length(limbs: np.ndarray) -> float:
    return float(np.linalg.norm(limbs[:, 6:10] - limbs[:, 8:12], axis=2).mean())
