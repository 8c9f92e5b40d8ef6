"""The libraries that are measured: of the recorded clips, without the model, and of 4,000 clips."""

import itertools
import os
import shutil
import tarfile
import time
from pathlib import Path

import animatica

from ..measure import table

_LARGE = 4000
_CUT = 15  # frames: a search by text costs the same for short clips, and they index sooner
_WORDS = (
    "tired proud nervous cheerful angry careful clumsy old young wounded",
    "guard farmer pirate dancer robot sailor nurse thief wizard athlete",
    "walks runs jumps crawls waves kicks sits climbs bows turns",
    "indoors uphill outside onstage",
)


def text_model() -> Path | None:
    """The folder of all-MiniLM-L6-v2, if the environment names it."""
    folder = os.environ.get("ANIMATICA_TEXT_MODEL")
    return Path(folder) if folder else None


def unpack(data: Path, folder: Path) -> None:
    """Unpack the starter set into `starter`, and CMU into `cmu`, unless they are there."""
    for name in ("starter", "cmu"):
        if not (folder / name).exists():
            with tarfile.open(data / f"library/{name}.tar.xz") as archive:
                archive.extractall(folder / name, filter="data")


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f"{folder.name}-{suffix}")


def _with_model(folder: Path) -> "animatica.Library":
    library = animatica.Library(folder)
    if model := text_model():
        library.get("text-model", source=model)
    return library


def _print_indexing(library: "animatica.Library", started: float) -> None:
    duration, clips = time.perf_counter() - started, len(library.clips())
    row = (f"{clips:,}", os.cpu_count(), f"{duration:.0f} s")
    table("Library: indexing", ["Clips", "Cores", "Time"], [row])


def recorded_library(data: Path, folder: Path) -> "animatica.Library":
    """The library in a folder. If it is empty, the starter set and CMU are indexed into it."""
    library = animatica.Library(folder)
    if library.clips():
        return library
    library, clips = _with_model(folder), _beside(folder, "clips")
    unpack(data, clips)
    started = time.perf_counter()
    library.get("starter", source=clips / "starter")
    library.add(clips / "cmu/cmu", labels=data / "library/cmu.tsv")
    _print_indexing(library, started)
    return library


def without_model(folder: Path, copy: Path) -> "animatica.Library":
    """A copy of the library in a folder, without its text model."""
    if not copy.exists():
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("text-model"))
    return animatica.Library(copy)


def large_library(source: "animatica.Library", folder: Path) -> "animatica.Library":
    """A library beside `folder`, of 4,000 short cuts of the source's clips, each labelled apart."""
    library, clips = _with_model(_beside(folder, "large")), _beside(folder, "large-clips")
    if len(library.clips()) >= _LARGE:
        return library
    clips.mkdir(exist_ok=True)
    cuts = (
        motion[start : start + _CUT]
        for motion in map(source.motion, source.clips())
        for start in range(0, len(motion) - _CUT, _CUT)
    )
    labels = itertools.product(*map(str.split, _WORDS))
    lines = ["file\tdescription"]
    for n, cut, words in zip(range(_LARGE), cuts, labels, strict=False):
        animatica.write(cut, clips / f"take_{n:04}.bvh")
        lines.append(f"take_{n:04}.bvh\t{' '.join(words)}")
    labels_table = _beside(folder, "large-labels.tsv")
    labels_table.write_text("\n".join(lines) + "\n", encoding="utf-8")
    started = time.perf_counter()
    library.add(clips, labels=labels_table)
    _print_indexing(library, started)
    return library
