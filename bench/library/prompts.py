"""Takes from prompts: whether each action is there, in order, and how well the clips are joined."""

import json
import runpy
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip

from . import judge
from .body import Body
from .scores import Score, share
from .tables import cases

_FEET = ["LeftFoot", "LeftToeBase", "RightFoot", "RightToeBase"]
_PEAK_BAR = 1.3
Figures = dict[str, float]


def _footwork(data: Path, folder: Path) -> Callable[[Clip], Figures]:
    """The figures of `tools/footwork.py`, beside the data's folder, for a clip on "soma30"."""
    tools = data.parent / "tools"
    sys.path.append(str(tools))
    measure = runpy.run_path(str(tools / "footwork.py"))["measure"]

    def figures(clip: Clip) -> Figures:
        animatica.write(clip, folder / "judged.json")
        return measure(json.loads((folder / "judged.json").read_text(encoding="utf-8")), _FEET)

    return figures


def _sources(take: Clip, names: list[str]) -> list[str]:
    """The names of the clips that the take's notes say were played, in order."""
    notes = [note for note in take.notes if note.code == "source_clip"]
    return list(dict.fromkeys(name for note in notes for name in names if repr(name) in note))


def _join_scores(
    library: "animatica.Library", takes: dict[str, Clip], footwork: Callable[[Clip], Figures]
) -> Iterator[Score]:
    """Rows: each take's peak acceleration and longest glide, against the worst of its clips'."""
    matches = {match.name: match for match in library.clips()}
    sources = {prompt: _sources(take, list(matches)) for prompt, take in takes.items()}
    if not all(sources.values()):
        raise ValueError("a take names none of the library's clips as its source")
    played = set().union(*sources.values())
    recorded = {name: footwork(library.motion(matches[name])) for name in played}
    ratios, jolts, glides = [], [], []
    for prompt, take in takes.items():
        figures = footwork(take)
        worst = {key: max(recorded[name][key] for name in sources[prompt]) for key in figures}
        ratios.append(figures["peak_acceleration"] / max(worst["peak_acceleration"], 1))
        if ratios[-1] > _PEAK_BAR:
            jolts.append((prompt, f"{ratios[-1]:.2f} times {worst['peak_acceleration']} m/s²"))
        glide, allowed = figures["longest_glide_s"], worst["longest_glide_s"]
        if glide > allowed:
            glides.append((prompt, f"{glide} s against {allowed} s"))
    result = f"worst {max(ratios):.2f}, median {np.median(ratios):.2f}, {len(jolts)} over"
    yield Score("Joins: peak acceleration over the clips' own", result, str(_PEAK_BAR), jolts)
    result = f"{len(glides)} of {len(takes)}"
    yield Score("Joins: takes with a glide longer than their clips'", result, "0", glides)


def scores(library: "animatica.Library", half: str, data: Path, folder: Path) -> Iterator[Score]:
    """Rows: the prompts that pass the judge, and the joins. A refused prompt fails."""
    names = [match.name for match in library.clips()]
    takes, passed, misses = {}, [], []
    for case in cases("prompts", half):
        prompt = case["prompt"]
        try:
            shot = animatica.Shot("soma30").text(prompt, library.frames_for(prompt, fps=30))
            take = takes[prompt] = animatica.generate(shot, seed=1)[0]
        except animatica.AnimaticaError as error:
            reason = f"refused: {error}"
        else:
            body = Body(take.positions(), take.skeleton.names, take.fps)
            if reason := judge.failure(body, judge.parse(case["checks"])):
                played = ", ".join(_sources(take, names))
                reason = f"{reason}. Seen: {judge.timeline(body)}. Played: {played}"
        passed.append(not reason)
        if reason:
            misses.append((prompt, reason))
    yield Score("Prompts: each action there, in order", share(passed), "90%", misses)
    if takes:
        yield from _join_scores(library, takes, _footwork(data, folder))
