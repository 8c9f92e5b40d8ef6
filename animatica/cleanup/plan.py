"""A repair as a list of steps: to read, edit, save, and replay on this take or a sister take."""

import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from ..files import PathLike, blaming, read_bytes
from ..formats import json_fields as js
from ..motion import Clip
from ..motion.clip import checked_rate
from ..motion.resample import same_rate
from ..outputs import write_bytes
from ..words import listed
from .operations import OPERATIONS
from .steps import Step

_FORMAT, _VERSION = "animatica-plan", 1
_KEYS = ("op", "joints", "frames", "why", "force")
_ALL_FRAMES = (0, 2**31)


def _one_of(*words: str) -> Callable[[object, str], str]:
    def parse(value: object, where: str) -> str:
        if value not in words:
            raise AnimaticaError(
                f"{where} must be one of {listed(words, len(words))}, not {str(value)[:40]!r}"
            )
        return str(value)

    return parse


def _within(low: float, high: float) -> Callable[[object, str], float]:
    def parse(value: object, where: str) -> float:
        if not low <= js.number(value, where) <= high:
            raise AnimaticaError(f"{where} must be from {low:g} to {high:g}, not {value}")
        return js.number(value, where)

    return parse


def _flag(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise AnimaticaError(f"{where} must be true or false")
    return value


def _several(size: int, parse: Callable[[object, str], Any]) -> Callable[[object, str], list[Any]]:
    def parsed(value: object, where: str) -> list[Any]:
        if not isinstance(value, list | tuple) or len(value) != size:
            raise AnimaticaError(f"{where} must be a list of {size} numbers")
        return [parse(item, where) for item in value]

    return parsed


def _frame(value: object, where: str) -> int:
    return js.whole(value, where, _ALL_FRAMES[1])


_METRES = _within(-1e6, 1e6)
_OPTIONS: dict[str, Callable[[object, str], Any]] = {
    "part": _one_of("rotation", "position", "both"),
    "space": _one_of("local", "world"),
    "how": _one_of("straighten", "mirror", "swing"),
    "strength": _within(0, 100),
    "fade": _frame,
    "until": _frame,
    "floor": _METRES,
    "by": _several(3, _METRES),
    "carry": _flag,
}


@dataclass(frozen=True)
class Plan:
    """`fps` and `frames` are those of the take that it was made for, if known."""

    steps: tuple[Step, ...]
    fps: float | None = None
    frames: int | None = None

    @classmethod
    def of(cls, given: "PlanLike") -> "Plan":
        """From a file, from what such a file holds, or from its list of steps alone."""
        if isinstance(given, Plan):
            return given
        if isinstance(given, str | os.PathLike):
            with blaming(given):
                return cls._parsed(js.parse(read_bytes(Path(given))))
        return cls._parsed(list(given) if isinstance(given, tuple) else given)

    @classmethod
    def _parsed(cls, value: object) -> "Plan":
        document = js.versioned(
            {"steps": value} if isinstance(value, list) else value, _FORMAT, _VERSION
        )
        steps = js.records(document.get("steps"), "steps")
        return cls(
            tuple(_step(step, f"step {number}") for number, step in enumerate(steps, start=1)),
            checked_rate(document["fps"]) if "fps" in document else None,
            js.whole(document["frames"], "frames") if "frames" in document else None,
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "op": step.op,
                "joints": list(step.joints),
                "frames": list(step.frames),
                **step.options,
            }
            | ({"force": True} if step.force else {})
            | ({"why": step.why} if step.why else {})
            for step in self.steps
        ]

    def save(self, path: PathLike) -> None:
        """One step a line."""
        head = {"format": _FORMAT, "version": _VERSION, "fps": self.fps, "frames": self.frames}
        lines = [f'  "{key}": {json.dumps(value)},' for key, value in head.items() if value]
        steps = [f"    {json.dumps(record, ensure_ascii=False)}" for record in self.records()]
        text = "\n".join(
            ["{", *lines, '  "steps": [', *filter(None, [",\n".join(steps)]), "  ]", "}\n"]
        )
        write_bytes(Path(path), text.encode("utf-8", "backslashreplace"))

    def fitted(self, clip: Clip) -> tuple[list[Step], list[str]]:
        """The steps in a take's own joints and frames, and notes on what that changed."""
        scale = 1.0 if not self.fps or same_rate(self.fps, clip.fps) else clip.fps / self.fps
        notes = [f"The plan is for {self.fps:g} fps; its frames were scaled"] if scale != 1 else []
        if self.frames and abs(self.frames * scale - len(clip)) >= max(scale, 1):
            notes.append(
                f"The plan is for {self.frames * scale:.0f} frames; this take has {len(clip)}"
            )
        steps = []
        for step in self.steps:
            start, end = (round(frame * scale) for frame in step.frames)
            if step.frames[1] + 1 == self.frames:
                end = len(clip)
            if start >= len(clip):
                skipped = replace(step, frames=(start, end))
                notes.append(f"Skipped {skipped}: the take ends at frame {len(clip) - 1}")
                continue
            timed = {k: round(v * scale) for k, v in step.options.items() if k in ("fade", "until")}
            joints = tuple(_namesake(name, clip) for name in step.joints) or clip.skeleton.names
            frames = start, min(end, len(clip) - 1)
            steps.append(
                replace(step, joints=joints, frames=frames, options={**step.options, **timed})
            )
        return steps, notes


PlanLike = Plan | PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _step(record: js.Json, where: str) -> Step:
    op = _one_of(*OPERATIONS)(record.get("op"), f"the op of {where}")
    allowed = list(inspect.signature(OPERATIONS[op]).parameters)[1:]
    given = {key: v for key, v in record.items() if key not in _KEYS}
    if unknown := [key for key in given if key not in allowed]:
        raise AnimaticaError(
            f"{where}: {op} has no {listed(unknown)}; it has {listed([*allowed, *_KEYS], 12)}"
        )
    joints = record.get("joints", [])
    joints = js.items([joints] if isinstance(joints, str) else joints, f"the joints of {where}")
    if "joints" in record and not joints:
        raise AnimaticaError(f"{where} names no joint; leave out its joints to mean them all")
    start, end = (
        _several(2, _frame)(record["frames"], f"the frames of {where}")
        if "frames" in record
        else _ALL_FRAMES
    )
    if start > end:
        raise AnimaticaError(f"the frames of {where} must be the first, then the last")
    return Step(
        op,
        tuple(dict.fromkeys(js.text(joint, f"a joint of {where}") for joint in joints)),
        (start, end),
        {key: _OPTIONS[key](value, f"the {key} of {where}") for key, value in given.items()},
        str(record.get("why") or ""),
        _flag(record.get("force", False), f"the force of {where}"),
    )


def _namesake(name: str, clip: Clip) -> str:
    """Sister takes may differ in the prefix, as `mixamorig:` and `mixamorig7:` do."""
    names = clip.skeleton.names
    alike = [own for own in names if own.rpartition(":")[2] == name.rpartition(":")[2]]
    if name not in names and len(alike) != 1:
        raise AnimaticaError(
            f"the plan names the joint {name!r}, and this take has {listed(names)}"
        )
    return name if name in names else alike[0]
