"""Reading BVH against pybvh and Blender's importer, and batches."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import bpy
import pybvh

import animatica
from animatica.blender import sample
from animatica.tasks.batch import BatchOptions
from animatica.tasks.verbs.export import ExportOptions, export_files

from .measure import ms, seconds, side_by_side, table, times


def _read_times(data: Path) -> Iterator[tuple[str, ...]]:
    """Table rows: our time to read groups of BVH files, and pybvh's as a multiple of it."""
    warnings.simplefilter("ignore")
    times_by_file = {}
    for path in (data / "bvh").glob("*.bvh"):
        with suppress(ValueError):  # pybvh refuses some
            tasks = [partial(animatica.read, path), partial(pybvh.read_bvh_file, path)]
            times_by_file[path] = side_by_side(tasks, rounds=7)
    groups = {
        "All that pybvh reads": list(times_by_file),
        "Over 300 KB": [path for path in times_by_file if path.stat().st_size > 300_000],
        "Under 300 KB": [path for path in times_by_file if path.stat().st_size <= 300_000],
    }
    for name, paths in groups.items():
        our_time, their_time = (sum(times_by_file[path][side] for path in paths) for side in (0, 1))
        yield name, str(len(paths)), ms(our_time), times(their_time / our_time)


def _conversion_times(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """Table rows: our time from BVH to reference.json, and that through Blender as a multiple."""

    def ours(path: Path) -> None:
        animatica.write(animatica.read(path), folder / "reference.json")

    def through_blender(path: Path) -> None:
        bpy.ops.import_anim.bvh(filepath=str(path))
        animatica.write(sample(bpy.context.object), folder / "reference.json")

    for name in ("cmu_12_01_walk", "mixamo_walk_in_circle", "lafan1_fall_and_get_up"):
        bpy.ops.wm.read_homefile(use_empty=True)
        tasks = [partial(convert, data / f"bvh/{name}.bvh") for convert in (ours, through_blender)]
        our_time, their_time = side_by_side(tasks, rounds=2, repeats=3)
        yield name, ms(our_time), times(their_time / our_time)


def _batch_times(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """Table rows: the files written, skipped and failed by batch exports, and their times."""
    (folder / "in").mkdir()
    for number in range(1000):
        shutil.copy(data / "bvh/cmu_12_01_walk.bvh", folder / f"in/walk{number}.bvh")

    def export(source: Path, out: str, jobs: int) -> str:
        arguments = (
            [source],
            folder / out,
            ExportOptions(all_actions=True, batch=BatchOptions(jobs)),
        )
        summary: dict[str, int] = {}
        duration = seconds(
            lambda: summary.update(export_files(*arguments, animatica.Progress())), 1
        )
        return (
            f"{summary['written']} | {summary['skipped']} | {summary['failed']} | {duration:.1f} s"
        )

    yield "The actions of kaykit_knight.glb", export(data / "characters/kaykit_knight.glb", "a", 1)
    yield "1,000 BVH files, 1 job", export(folder / "in", "b", 1)
    yield "the same, 2 jobs", export(folder / "in", "c", 2)
    yield "the same again", export(folder / "in", "c", 2)


def run(data: Path, folder: Path) -> None:
    """Print the tables for the files in `data`. Outputs go to the scratch `folder`."""
    table("Reading BVH", ("Files", "Count", "Ours", "pybvh"), _read_times(data))
    table(
        "BVH to reference.json",
        ("File", "Ours", "Through Blender's importer"),
        _conversion_times(data, folder),
    )
    table("Batches", ("Job", "Written", "Skipped", "Failed", "Time"), _batch_times(data, folder))
