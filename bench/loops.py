"""Loops made from the ACCAD and CMU walks and runs, measured from their joints' positions."""

import csv
import json
import runpy
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip
from animatica.body.humanoid import Humanoid
from animatica.looping import ground_speed, loop
from animatica.solve.footsteps import footsteps
from animatica.solve.root_motion import in_place

from .measure import ms, table

_RUNNING = 2.0  # m/s: people change from a walk to a run at about this speed
Measures = dict[str, float]
# Each measure's label, and the value that it should stay under, if it has one.
_ROWS = {
    "seam": ("Seam, mm", 1.0),
    "origin": ("From the origin, cm", 5.0),
    "travel": ("Travel from forward, °", 5.0),
    "facing": ("Hips from forward, °", 5.0),
    "jump": ("Velocity change at the seam, over the largest elsewhere", None),
    "slide": ("Planted foot, cm/s", None),
    "glide": ("Gliding frames, %", None),
    "phase": ("Left footstep from frame 0, frames", None),
}


def walks_and_runs(data: Path, folder: Path) -> list[Path]:
    """Unpack the library's ACCAD and CMU clips of the classes walk and run, and list them."""
    paths = []
    for name, column in (("starter", "path"), ("cmu", "file")):
        with (data / f"library/{name}.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        wanted = {Path(row[column]).name for row in rows if row["class"] in ("walk", "run")}
        with tarfile.open(data / f"library/{name}.tar.xz") as archive:
            for member in archive:
                path = folder / Path(member.name).name
                if path.suffix == ".bvh" and path.name in wanted:
                    path.write_bytes(archive.extractfile(member).read())
                    paths.append(path)
    return sorted(paths)


def feet_of(clip: Clip) -> list[int]:
    """The left ankle and toe joints, and then the right ones. An ankle stands in for a toe."""
    roles = Humanoid.of(clip).roles
    parts = [(side, part) for side in ("left", "right") for part in ("Foot", "Toes")]
    return [roles.get(side + part, roles[side + "Foot"]) for side, part in parts]


def slide(clip: Clip) -> float:
    """The mean speed in cm/s of the slowest foot joint that is within 2 cm of its lowest level."""
    feet = clip.positions(feet_of(clip))
    is_low = feet[..., 1] < np.percentile(feet[..., 1], 5, axis=0) + 0.02
    speeds = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1) * clip.fps
    slowest = np.where(is_low[1:] & is_low[:-1], speeds, np.inf).min(axis=1)
    return float(slowest[np.isfinite(slowest)].mean()) * 100


def measures(cycle: Clip, glide: Callable[[Clip], float]) -> Measures:
    """The figures of `_ROWS`, for a cycle that travels."""
    roles, positions = Humanoid.of(cycle).roles, in_place(cycle).positions()
    hips = positions[:, roles["hips"], ::2]
    left = (positions[:-1, roles["leftUpperLeg"]] - positions[:-1, roles["rightUpperLeg"]]).mean(0)
    travel = cycle.root_positions[-1] - cycle.root_positions[0]
    velocities = np.diff(positions, axis=0)
    changes = np.linalg.norm(velocities - np.roll(velocities, 1, axis=0), axis=-1).max(axis=1)
    period = len(cycle) - 1
    lefts = [step.frame for step in footsteps(cycle) if step.foot == "left"]
    return {
        "seam": np.linalg.norm(positions[-1] - positions[0], axis=-1).max() * 1000,
        "origin": np.linalg.norm([hips[0], hips.mean(axis=0)], axis=-1).max() * 100,
        "travel": abs(np.degrees(np.arctan2(travel[0], travel[2]))),
        "facing": abs(np.degrees(np.arctan2(left[2], left[0]))),
        "jump": changes[0] / changes[1:].max(),
        "slide": slide(cycle),
        "glide": glide(cycle),
        "phase": min((min(frame, period - frame) for frame in lefts), default=period),
    }


def glide_judge(data: Path, folder: Path) -> Callable[[Clip], float]:
    """The share of gliding frames in percent, by `tools/footwork.py` beside the data's folder."""
    tools = data.parent / "tools"
    sys.path.append(str(tools))
    measure = runpy.run_path(str(tools / "footwork.py"))["measure"]

    def glide(clip: Clip) -> float:
        animatica.write(clip, folder / "judged.json")
        reference = json.loads((folder / "judged.json").read_text(encoding="utf-8"))
        return measure(reference, [clip.skeleton.names[j] for j in feet_of(clip)])["glide_percent"]

    return glide


def _summary(results: list[Measures], key: str) -> str:
    """The median and the worst of a measure, and how many clips are over its bar."""
    values, bar = np.array([each[key] for each in results if key in each]), _ROWS[key][1]
    if not len(values):
        return ""
    over = f", {(values >= bar).sum()} over" if bar and (values >= bar).any() else ""
    return f"{np.median(values):.2f} ({values.max():.2f}{over})"


def _rows(paths: list[Path], data: Path, folder: Path) -> Iterator[list[str]]:
    """Table rows: each measure of the captured frames, of the loop, and of what is made from it."""
    glide = glide_judge(data, folder)
    character = animatica.read(data / "characters/mixamo_xbot_3_actions.glb").skeleton
    columns: list[list[Measures]] = [[] for _ in range(5)]
    durations, speeds, warned = [], [], 0
    for path in paths:
        clip = animatica.read(path)
        started = time.perf_counter()
        cycle = loop(clip, 30)
        durations.append(time.perf_counter() - started)
        speeds.append(ground_speed(cycle))
        notes = {note.code: note for note in cycle.notes}
        warned += bool(notes.keys() & {"loop_bent", "cycle_incomplete", "uneven_ground"})
        captured = clip[slice(*notes["cycle_found"].frames[0])]
        columns[0].append({"slide": slide(captured), "glide": glide(captured)})
        made = [cycle, animatica.retarget(cycle, character)]
        for suffix in ("bvh", "glb"):
            animatica.write(made[1], folder / f"written.{suffix}")
            made.append(animatica.read(folder / f"written.{suffix}"))
        for column, each in zip(columns[1:], made, strict=True):
            column.append(measures(each, glide))
    for key in ("seam", "origin", "travel", "facing", "jump", "phase"):
        yield [_ROWS[key][0], *(_summary(column, key) for column in columns)]
    for name, chosen in (
        ("walks", np.array(speeds) < _RUNNING),
        ("runs", np.array(speeds) >= _RUNNING),
    ):
        parts = [list(compress(column, chosen)) for column in columns]
        for key in ("slide", "glide"):
            yield [
                f"{_ROWS[key][0]}, {chosen.sum()} {name}",
                *(_summary(part, key) for part in parts),
            ]
    yield ["Clips with a warning", "", str(warned), "", "", ""]
    yield ["Median time", "", ms(float(np.median(durations))), "", "", ""]


def run(data: Path, folder: Path) -> None:
    paths = walks_and_runs(data, folder)
    header = ["Median (worst)", "As captured", "Loop", "On Mixamo", "then BVH", "then GLB"]
    for name, half in (("tuned on", paths[::2]), ("held out", paths[1::2])):
        table(f"Loops: {len(half)} clips {name}", header, _rows(half, data, folder))
