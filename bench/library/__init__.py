"""The motion library: search by text and by example, takes from prompts, and their speed.

ANIMATICA_TEXT_MODEL     the folder of all-MiniLM-L6-v2. Without it, its rows are left out
ANIMATICA_BENCH_ONLY     some of the parts (text, example, prompts, speed, large, judge) and of the
                         halves (tuning, held_out), with commas between. By default all
ANIMATICA_BENCH_LIBRARY  a library folder to reuse. If it is empty, it is built and kept
ANIMATICA_BENCH_REVEAL   if set, the held-out cases that fail are listed too. Never tune on them
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import animatica

from ..measure import table
from . import building, calibration, example, prompts, speed, text
from .scores import Score

_PARTS = ("text", "example", "prompts", "speed", "large", "judge")
_HALVES = ("tuning", "held_out")


def _chosen(options: tuple[str, ...]) -> list[str]:
    """The options that ANIMATICA_BENCH_ONLY names, or all of them if it names none."""
    words = os.environ.get("ANIMATICA_BENCH_ONLY", "").replace(",", " ").split()
    if set(words) - {*_PARTS, *_HALVES}:
        raise ValueError(f"ANIMATICA_BENCH_ONLY takes any of: {', '.join(_PARTS + _HALVES)}")
    return [option for option in options if option in words] or list(options)


def _report(title: str, scores: Iterable[Score], list_misses: bool) -> None:
    """Print the scores as they come, and then the cases that failed."""
    misses = []

    def rows() -> Iterator[tuple[str, str, str]]:
        for score in scores:
            misses.extend((score.measure, *miss) for miss in score.misses)
            yield score.measure, score.result, score.bar

    table(title, ["Measure", "Result", "Bar"], rows())
    if misses and list_misses:
        table(f"{title}: misses", ["Measure", "Case", "Got"], misses)


def _scores(
    library: "animatica.Library", home: Path, half: str, data: Path, folder: Path
) -> Iterator[Score]:
    """The rows of the chosen parts, for one half of the cases."""
    parts = _chosen(_PARTS)
    if "text" in parts:
        if (home / "text-model").exists():
            yield from text.scores(library, half, has_model=True)
        plain = building.without_model(home, folder / "without-model")
        yield from text.scores(plain, half, has_model=False)
    if "example" in parts:
        yield from example.scores(library, half, data)
    if "prompts" in parts:
        yield from prompts.scores(library, half, data, folder)


def _measure_library(data: Path, folder: Path) -> None:
    """Build or open the library, and print the tables of the chosen parts."""
    parts, model = _chosen(_PARTS), building.text_model()
    home = Path(os.environ.get("ANIMATICA_BENCH_LIBRARY") or folder / "library").absolute()
    os.environ["ANIMATICA_LIBRARY"] = str(home)  # where `generate` finds its clips
    library = building.recorded_library(data, home)
    if {"text", "example", "prompts"} & set(parts):
        for half in _chosen(_HALVES):
            _report(
                f"Library: {half.replace('_', '-')} cases, {len(library.clips())} clips",
                _scores(library, home, half, data, folder),
                list_misses=half == "tuning" or bool(os.environ.get("ANIMATICA_BENCH_REVEAL")),
            )
    rows = []
    if "speed" in parts:
        rows.extend(speed.take_rows(data))
        if model:
            rows.append(speed.search_row(library, model))
    if "large" in parts and model:
        rows.append(speed.search_row(building.large_library(library, home), model))
    if rows:
        table("Library: warm speed", ["", "Time", "Against", "Ratio", "Bar"], rows)


def run(data: Path, folder: Path) -> None:
    parts = _chosen(_PARTS)
    if parts != ["judge"]:
        _measure_library(data, folder)
    if "judge" in parts:
        building.unpack(data, folder / "library-clips")
        scores = calibration.scores(data, folder / "library-clips")
        _report("Library: the judge on recorded clips", scores, list_misses=True)
