"""JSON Schemas of the tools' parameters, made from the same declarations as the command's flags."""

import inspect
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..cleanup.operations import OPERATIONS, option_defaults
from ..cleanup.plan import OPTION_CHOICES
from ..formats.json_fields import Json
from ..formats.options import frame_range
from ..tasks.declarations import Declaration

_JSON_TYPES = {int: "integer", float: "number"}
_STEP_OPTIONS: dict[str, Json] = {
    "part": {"description": "which of the joints' curves to change"},
    "space": {"description": "world works on the joints' world rotations"},
    "how": {"description": "swing keeps the hand or foot in place"},
    "strength": {"type": "number", "description": "above 1 smooths more; 0 to 100"},
    "fade": {"type": "integer", "description": "frames over which each end blends in"},
    "until": {"type": "integer", "description": "the last frame that is corrected"},
    "floor": {"type": "number", "description": "the height at which the feet stand, in metres"},
    "by": {"type": "array", "items": {"type": "number"}, "description": "[x, y, z] metres, Y up"},
    "carry": {"type": "boolean", "description": "let the body's path change too"},
}


def text(description: str) -> Json:
    return {"type": "string", "description": description}


def frame_pair(description: str) -> Json:
    items = {"type": "integer", "minimum": 0}
    return {
        "type": "array",
        "items": items,
        "minItems": 2,
        "maxItems": 2,
        "description": description,
    }


def object_schema(properties: Json, required: Sequence[str] = ()) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def option_properties(declared: Iterable[Declaration]) -> Json:
    """A property for each option, under its name."""
    return {each.name: _option_schema(each) for each in declared}


def _option_schema(declared: Declaration) -> Json:
    option = declared.option
    description = option.help % {"default": declared.default}
    if declared.is_switch:
        return {"type": "boolean", "description": description}
    if option.parse is frame_range:
        pair = frame_pair(f"{description} to read; the results then count from that first frame")
        return pair | {"items": {"type": "number"}}
    if option.metavar and option.metavar not in ("N", "NAME", "TEXT"):
        description += f" ({option.metavar})"
    value: Json = {"type": _json_type(option.parse)}
    if option.choices:
        value["enum"] = list(option.choices)
    return ({"type": "array", "items": value} if option.repeats else value) | {
        "description": description
    }


def _json_type(parse: Any) -> str:
    """The JSON type of what a parser returns, if that is a number and is given as one."""
    takes_text = parse in (str, int, float, Path) or _takes_only_text(parse)
    returned = parse if isinstance(parse, type) else inspect.signature(parse).return_annotation
    return _JSON_TYPES.get(returned, "string") if takes_text else "string"


def _takes_only_text(parse: Any) -> bool:
    """False for a parser such as that of units, which takes a name or a number."""
    (given,) = inspect.signature(parse).parameters.values()
    return given.annotation is str


def _operation_line(op: str) -> str:
    """An operation's name, its options and the first line of its docstring."""
    options = (k if v is None else f"{k}={json.dumps(v)}" for k, v in option_defaults(op).items())
    return f"{op}({', '.join(options)}): {(inspect.getdoc(OPERATIONS[op]) or '').splitlines()[0]}"


def steps_schema() -> Json:
    """The steps of a plan. The description of `op` has a line for each operation."""
    lines = list(map(_operation_line, OPERATIONS))
    choices = {
        name: {"type": "string", "enum": list(each)} for name, each in OPTION_CHOICES.items()
    }
    operation = (
        "The operation, here with the options that it takes and their defaults:\n"
        + "\n".join(lines)
    )
    names = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    step = {
        "op": {"type": "string", "enum": list(OPERATIONS), "description": operation},
        "joints": names
        | {
            "description": "Joints by name. A step on a limb names the limb's three joints, "
            "and a step that moves the body names the root"
        },
        "frames": frame_pair("The first and the last frame, both included"),
        **{name: choices.get(name, {}) | schema for name, schema in _STEP_OPTIONS.items()},
        "why": text("A comment for whoever reads the plan"),
    }
    items = object_schema(step, ["op", "joints", "frames"])
    return {"type": "array", "items": items, "description": "The steps, in the order to apply them"}
