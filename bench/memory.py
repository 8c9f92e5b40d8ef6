"""Remembered repairs against the defaults, on a second set of takes with the same planted flaws."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from animatica import Clip
from animatica.cleanup import Plan, repair
from animatica.cleanup.memory.store import RepairMemory
from animatica.cleanup.repair_loop import remedies_of
from tests.support import flaws

from .cleanup import HELD_OUT, TUNED_ON, base_clip
from .measure import table

_FPS = 30
_REVIEWERS_STRENGTH = 2.0  # what the second reviewer sets each `smooth` step to


def _flawed(bases: list[Clip], method: str, seed: int) -> Iterator[tuple[Clip, Clip]]:
    """Each base with each visible size of one kind of flaw, and that base."""
    sizes, visible = flaws.SIZES[method]
    for (number, base), size in product(enumerate(bases), sizes):
        flaw = getattr(flaws.Planter(base, [number, round(100 * size), seed]), method)(size)
        if flaw and flaws.joint_errors(flaw.clip, base).max() >= visible:
            yield flaw.clip, base


def _with_stronger_smoothing(plan: Plan) -> Plan:
    stronger = {"strength": _REVIEWERS_STRENGTH}
    steps = [
        replace(step, options={**step.options, **stronger}) if step.op == "smooth" else step
        for step in plan.steps
    ]
    return replace(plan, steps=tuple(steps))


def _row(first: list[Clip], second: list[Clip], method: str, file: Path, edit: bool) -> list[str]:
    """Approve the repairs of the first set, and repair the second with and without that memory."""
    for number, (clip, _) in enumerate(_flawed(first, method, 0)):
        plan, name = repair(clip).plan, f"take {number}"
        plan = _with_stronger_smoothing(plan) if edit else plan
        RepairMemory(file).remember({name: remedies_of(clip, plan, None, name)})
    rows = []
    for clip, base in _flawed(second, method, 1):
        default, remembered = repair(clip), repair(clip, memory=file)
        is_used = any(note.code == "step_remembered" for note in remembered.clip.notes)
        clips = clip, default.clip, remembered.clip
        errors = [flaws.joint_errors(each, base).sum() for each in clips]
        counts = bool(default.plan.steps), is_used, len(default.after), len(remembered.after)
        rows.append((*errors, *counts))
    planted, *left, repaired, used, left_by_default, left_by_memory = np.sum(rows, axis=0)
    removed = [f"{1 - each / planted:.1%}" for each in left]
    defects = f"{left_by_default:.0f}, {left_by_memory:.0f}"
    return [f"{used:.0f} of {repaired:.0f}", *removed, defects]


def _rows(data: Path, folder: Path) -> Iterator[list[str]]:
    sets = {
        lock: [[base_clip(data, n, _FPS, lock) for n in names] for names in (TUNED_ON, HELD_OUT)]
        for lock in (False, True)
    }
    for method, edit in [*product(flaws.SIZES, [False]), ("jitter", True)]:
        first, second = sets[method == "foot_slide"]
        label = method.replace("_", " ") + (", approved with a stronger filter" if edit else "")
        yield [label, *_row(first, second, method, folder / f"{label}.sqlite", edit)]


def run(data: Path, folder: Path) -> None:
    """Print the table for the files in `data`. The memories go to the scratch `folder`."""
    header = "Flaw", "Takes with a remembered step", "Error removed: defaults", "Memory"
    table("Remembered repairs", (*header, "Defects left: defaults, memory"), _rows(data, folder))
