"""A repair as a list of steps: to save as JSON or a script, edit, and replay on a similar take."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from ..files import PathLike, prefix_errors
from ..formats import json_fields as js
from ..formats.own_files import (
    Fields,
    FileKind,
    frame_span,
    number_within,
    one_of,
    parse_fields,
    unchecked,
    vector_of,
)
from ..motion import Clip
from ..motion.clip import checked_rate
from ..motion.resample import same_rate
from ..notes import FRAMES, Note, info, miss, warning
from ..outputs import write_bytes
from ..words import count, listed, several
from .operations import OPERATIONS, option_defaults
from .steps import Step

_ALL_FRAMES = (0, 2**31)


def _parse_frame(value: object, where: str) -> int:
    """A frame's number, or a number of frames."""
    return js.as_whole(value, where, _ALL_FRAMES[1])


def _parse_joints(value: object, where: str) -> tuple[str, ...]:
    """Joint names, each once, from one name or from a list that is not empty."""
    names = js.as_list([value] if isinstance(value, str) else value, where)
    if not names:
        raise AnimaticaError("it names no joint; leave out its joints to mean them all")
    return tuple(dict.fromkeys(js.as_text(name, "a joint") for name in names))


def _parse_steps(value: object, where: str) -> tuple[Step, ...]:
    """The steps in a JSON list. Each may have only the options that its operation takes."""
    steps = []
    for number, entry in enumerate(js.as_objects(value, where), start=1):
        with prefix_errors(f"step {number}"):
            op = one_of(*OPERATIONS)(entry.get("op"), "op")
            allowed = option_defaults(op)
            option_fields = {key: parse for key, parse in _OPTION_FIELDS.items() if key in allowed}
            fields = parse_fields(entry, {**option_fields, **_STEP_FIELDS})
        options = {key: value for key, value in fields.items() if key in option_fields}
        joints, frames = fields.get("joints", ()), fields.get("frames", _ALL_FRAMES)
        why, force = str(fields.get("why") or ""), fields.get("force", False)
        steps.append(Step(op, joints, frames, options, why, force, fields.get("enabled", True)))
    return tuple(steps)


_METRES = number_within(-1e6, 1e6)
_STEP_FIELDS: Fields = {
    "op": unchecked,
    "joints": _parse_joints,
    "frames": frame_span(_ALL_FRAMES[1]),
    "why": unchecked,
    "force": js.as_bool,
    "enabled": js.as_bool,
}
OPTION_CHOICES = {
    "part": ("rotation", "position", "both"),
    "space": ("local", "world"),
    "how": ("straighten", "mirror", "swing"),
}
_OPTION_FIELDS: Fields = {
    **{option: one_of(*choices) for option, choices in OPTION_CHOICES.items()},
    "strength": number_within(0, 100),
    "fade": _parse_frame,
    "until": _parse_frame,
    "floor": _METRES,
    "by": vector_of(3, _METRES),
    "carry": js.as_bool,
}
_FILE = FileKind(
    "animatica-plan",
    version=1,
    fields={"steps": _parse_steps, "fps": lambda fps, _: checked_rate(fps), "frames": js.as_whole},
    required=["steps"],
    other_keys=unchecked,
    list_key="steps",
)


@dataclass(frozen=True)
class Plan:
    """The steps of a repair. `fps` and `frames` are those of the take it was made for, if known."""

    steps: tuple[Step, ...]
    fps: float | None = None
    frames: int | None = None

    @classmethod
    def of(cls, given: "PlanLike") -> "Plan":
        """Read a plan from a file's path, from that file's parsed JSON, or from a list of steps."""
        if isinstance(given, Plan):
            return given
        if isinstance(given, str | os.PathLike):
            fields = _FILE.load(Path(given))
        else:
            fields = _FILE.parse(list(given) if isinstance(given, tuple) else given)
        return cls(fields["steps"], fields.get("fps"), fields.get("frames"))

    def records(self) -> list[dict[str, Any]]:
        """The steps as JSON objects, as a saved plan has them."""
        records = []
        for step in self.steps:
            record: js.Json = {"op": step.op, "joints": list(step.joints)}
            record |= {"frames": list(step.frames), **step.options}
            if step.force:
                record["force"] = True
            if not step.enabled:
                record["enabled"] = False
            if step.why:
                record["why"] = step.why
            records.append(record)
        return records

    def save(self, path: PathLike) -> None:
        """Write the plan as JSON, with one step on each line."""
        head = _FILE.header | {"fps": self.fps, "frames": self.frames}
        lines = [f'  "{key}": {json.dumps(value)},' for key, value in head.items() if value]
        steps = ",".join(f"\n    {json.dumps(step, ensure_ascii=False)}" for step in self.records())
        text = "\n".join(["{", *lines, f'  "steps": [{steps}', "  ]", "}\n"])
        write_bytes(Path(path), text.encode("utf-8", "backslashreplace"))

    def fitted(self, clip: Clip, with_disabled: bool = False) -> tuple[list[Step], list[Note]]:
        """The steps adapted to a clip's joint names, rate and length, and notes on the changes."""
        scale, notes = 1.0, []
        if self.fps and not same_rate(self.fps, clip.fps):
            scale = clip.fps / self.fps
            text = f"The plan is for {self.fps:g} fps; its frames were scaled"
            notes.append(info("plan_rate_differs", text, figures={"plan_fps": self.fps}))
        if self.frames and abs(self.frames * scale - len(clip)) >= max(scale, 1):
            text = f"The plan is for {self.frames * scale:.0f} frames; this take has {len(clip)}"
            figures = {"plan_frames": self.frames * scale, "take_frames": len(clip)}
            notes.append(warning("plan_length_differs", text, figures=figures))
        steps = []
        for step in (step for step in self.steps if step.enabled or with_disabled):
            first, last = (round(frame * scale) for frame in step.frames)
            if step.frames[1] + 1 == self.frames:  # it ran to the end, so it does here too
                last = len(clip)
            if first >= len(clip):
                text = f"Skipped {step.op} on {several(step.joints) or 'all joints'}: "
                text += f"it starts on {FRAMES}, and the take has {count(len(clip), 'frame')}"
                notes.append(miss("step_skipped", text, joints=step.joints, frames=[first]))
                continue
            timed = {k: round(v * scale) for k, v in step.options.items() if k in ("fade", "until")}
            joints = tuple(_match_joint(name, clip) for name in step.joints) or clip.skeleton.names
            frames, options = (first, min(last, len(clip) - 1)), {**step.options, **timed}
            steps.append(replace(step, joints=joints, frames=frames, options=options))
        return steps, notes


PlanLike = Plan | PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _match_joint(name: str, clip: Clip) -> str:
    """The clip's joint of this name, or the only one that differs in a prefix like `rig:`."""
    names = clip.skeleton.names
    if name in names:
        return name
    alike = [other for other in names if other.rpartition(":")[2] == name.rpartition(":")[2]]
    if len(alike) != 1:
        raise AnimaticaError(
            f"the plan names the joint {name!r}, and this take has {listed(names)}"
        )
    return alike[0]


_SCRIPT = '''\
"""Repairs the motion of the active armature, as a new action. The old action stays.

Edit the steps as you like. Their frames count from 0 at the action's first frame.
"""

import importlib

import bpy

STEPS = [
{steps}]

# An installed extension has a longer name than the pip package.
installed = [name for name in bpy.context.preferences.addons.keys() if name.endswith(".animatica")]
animatica = importlib.import_module(installed[0] if installed else "animatica")
blender = importlib.import_module(animatica.__name__ + ".blender")

armature = bpy.context.object
clip = blender.sample(armature)
repaired = animatica.clean(clip, {{{take}"steps": STEPS}})
blender.bake(repaired, armature, name=f"{{clip.name}} repaired")
print(*repaired.notes, sep="\\n")
'''


def blender_script(plan: Plan) -> str:
    """A script for Blender's text editor that replays the plan. Names appear only as literals."""
    steps = "".join(f"    {record!r},\n" for record in plan.records())
    made_for = {"fps": plan.fps, "frames": plan.frames}
    take = "".join(f'"{key}": {value!r}, ' for key, value in made_for.items() if value)
    return _SCRIPT.format(steps=steps, take=take)
