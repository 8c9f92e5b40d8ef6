"""Capture against known motion, what it adds to the estimator's time, and the fit to points.

Rendering the scenes takes longer than capturing them. To keep the renders for the next run, name a
folder in ANIMATICA_BENCH_RENDERS.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip, Progress
from animatica.video.tracking import model_files
from animatica.video.tracking.blazepose import BlazePose
from animatica.video.tracking.footage import Footage
from animatica.video.tracking.tracker import estimate_poses

from ..measure import peak_bytes, table
from . import points, scenes
from .scores import Score, score

_RIG = "characters/mixamo_skinned.fbx"
_TRAVELS = 0.5  # metres: less is left out of the means, since any error is a large share of it
_COLUMNS = [
    *("Alone, mm", "Estimator, mm", "Capture, mm", "Lower by", "On Mixamo, mm", "Flips", "Pops"),
    *("Travel", "In depth", "Added time"),
]


def run(data: Path, folder: Path) -> None:
    renders = Path(os.environ.get("ANIMATICA_BENCH_RENDERS", folder))
    renders.mkdir(parents=True, exist_ok=True)
    model, rig = BlazePose(*model_files.networks()), animatica.read(data / _RIG)
    real = _clips("Real videos", [scenes.balance(data), scenes.tennis(data)], rig, model)
    held_out = _clips("Held-out renders", scenes.rendered("held_out", data, renders), rig, model)
    tuning = _clips("Tuning renders", scenes.rendered("tuning", data, renders), rig, model)

    groups = {"held out, all": held_out}
    for each in held_out:
        groups.setdefault(f"held out, {each.view}", []).append(each)
    groups |= {"tuning": tuning, "balance_front.mp4": real[:1]}
    table(
        "Capture, by view",
        ["Footage", "Clips", "Lower on", *_COLUMNS],
        ([name, *_summary(scores)] for name, scores in groups.items()),
    )
    peaks = [(f"{s} s", _peak_memory(data / "video/tennis.mp4", s, model)) for s in (2, 10)]
    table("Memory while estimating", ["Footage", "Peak"], peaks)
    points.report(data, folder)


def _clips(title: str, chosen: list[scenes.Scene], rig: Clip, model: BlazePose) -> list[Score]:
    """Capture each scene, and print a table of them. Travel is captured / true, in metres."""
    scores = []

    def rows() -> Iterator[list[str]]:
        for scene in chosen:
            scores.append(found := score(scene, rig, model))
            travels = (f"{ours:.2f} / {true:.2f}" for ours, true in (found.travel, found.depth))
            name = f"{scene.view}, {scene.move}"
            yield [name, *_pose_cells([found]), *travels, _added_time([found])]

    table(title, ["Footage", *_COLUMNS], rows())
    return scores


def _summary(scores: list[Score]) -> list[str]:
    """The cells for a group of clips."""
    lower = sum(each.capture < each.estimator for each in scores)
    travel, depth = [each.travel for each in scores], [each.depth for each in scores]
    cells = [*_pose_cells(scores), _travel_error(travel), _travel_error(depth), _added_time(scores)]
    return [str(len(scores)), str(lower), *cells]


def _pose_cells(scores: list[Score]) -> list[str]:
    errors = [(each.alone, each.estimator, each.capture, each.on_rig) for each in scores]
    alone, raw, ours, on_rig = np.mean(errors, axis=0)
    counts = map(str, np.sum([(each.flips, each.pops) for each in scores], axis=0))
    return [
        f"{alone:.0f}",
        f"{raw:.0f}",
        f"{ours:.0f}",
        f"{1 - ours / raw:.0%}",
        f"{on_rig:.0f}",
        *counts,
    ]


def _travel_error(travels: list[tuple[float, float]]) -> str:
    """The mean error of the clips that travel, and how many of them are within 20%."""
    errors = np.array([abs(ours / true - 1) for ours, true in travels if true >= _TRAVELS])
    if not len(errors):
        return "none travels"
    return f"{errors.mean():.0%} off; {np.sum(errors <= 0.2)} of {len(errors)} within 20%"


def _added_time(scores: list[Score]) -> str:
    ours, alone = np.sum([each.seconds for each in scores], axis=0)
    return f"{ours / alone - 1:+.0%}"


def _peak_memory(path: Path, seconds: float, model: BlazePose) -> str:
    """The most memory that is in use while the first `seconds` of a video are tracked."""
    peak = peak_bytes(lambda: estimate_poses(Footage(path, end_s=seconds), model, 1, Progress()))
    return f"{peak / 2**20:.1f} MB"
