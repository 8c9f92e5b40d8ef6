"""Lists a task's declared options, for flags and schemas, and builds the options from values."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UsageError
from ..files import prefix_errors
from ..formats.engines import ENGINES
from ..formats.options import (
    QUAT_ORDERS,
    ReadOptions,
    WriteOptions,
    checked_betas,
    checked_hand_pose,
    frame_range,
    metres_per_unit,
    up_axis,
)
from ..formats.table import FORMATS
from ..words import listed
from .options import TRUST_SCRIPTS, UNITS, UP, Option, parse_count, parse_fps

T = TypeVar("T")

# `ReadOptions` and `WriteOptions` belong to `formats`, which knows nothing of flags.
_READING = {
    "armature": Option("which armature, if there are several", str, "NAME"),
    "action": Option("which action; default: whatever the file plays", str, "NAME"),
    "frames": Option("first and last frame", frame_range, "A:B"),
    "root": Option("the bone that the skeleton starts at", str, "BONE"),
    "bones": Option(
        "bones to take instead of the deform bones: a name, a pattern such as 'DEF-*', or a "
        "bone collection; may be repeated",
        metavar="PATTERN",
        repeats=True,
    ),
    "units": UNITS,
    "up": UP,
    "source_fps": Option("the rate that the file's frames really have", parse_fps, "FPS"),
    "trust_scripts": TRUST_SCRIPTS,
    "roles": Option("a role map that corrects the humanoid's roles", Path, "FILE"),
    "keep_first_frame": Option("BVH: keep an inserted pose at the start"),
    "quat_order": Option("robot CSV: the order of the root's quaternion", choices=QUAT_ORDERS),
    "rest_zero": Option("G1 CSV: angles are zero in Kimodo's rest pose"),
    "robot": Option(
        "the MJCF or URDF of the robot whose motion it is; default: a G1", str, "MODEL"
    ),
}
_WRITING = {
    "format": Option("default: by the extension", choices=FORMATS),
    "fps": Option("resample to this rate", parse_fps, "FPS"),
    "preserve": Option("write in the input's own conventions, with all else that it holds"),
    "mirror": Option("swap left and right"),
    "add_root": Option("add a root bone if the rig has none, and put the travel on it"),
    "engine": Option("FBX, glTF: the axes, scale and root that it expects", choices=ENGINES),
    "units": Option("BVH; default: cm", metres_per_unit, "UNITS", flag="--out-units"),
    "up": Option("AMASS; default: z", up_axis, "AXIS", flag="--out-up"),
    "betas": Option(
        "AMASS: the body's shape, as --betas=-0.5,1.2; default: the input's or Kimodo's",
        checked_betas,
        "A,B,...",
    ),
    "hand_pose": Option(
        "AMASS: hold both hands flat, relaxed, or in a pose of 90 numbers",
        checked_hand_pose,
        "POSE",
    ),
    "standard_tpose": Option("SOMA BVH: rest in the T-pose, not its own"),
    "quat_order": Option("robot CSV; default: wxyz", choices=QUAT_ORDERS, flag="--out-quat-order"),
    "rest_zero": Option("G1 CSV: zero angles in Kimodo's rest pose", flag="--out-rest-zero"),
    "clamp": Option("robots: keep every hinge within its limits"),
    "duration_frames": Option(
        "the length of take that a reference asks for", parse_count, "FRAMES", flag="--duration"
    ),
    "max_frames": Option("thin the motion to at most N frames", parse_count, "N"),
    "max_bytes": Option("make a reference fit N bytes", parse_count, "N"),
}
_FORMAT_OPTIONS: dict[type, dict[str, Option]] = {ReadOptions: _READING, WriteOptions: _WRITING}


@dataclass(frozen=True)
class Declaration:
    """One option of a task: the `field` of its options, or of their nested dataclass `group`."""

    group: str
    field: str
    option: Option
    default: object

    @property
    def path(self) -> str:
        """Its field, such as "floor" or "reading.fps"."""
        return f"{self.group}.{self.field}" if self.group else self.field

    @property
    def flag(self) -> str:
        return self.option.flag or "--" + self.field.replace("_", "-")

    @property
    def name(self) -> str:
        """What Python and agents call it: its flag, with "_" for "-"."""
        return self.flag.removeprefix("--").replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return self.default is False

    def parsed(self, value: object) -> object:
        """The field's value for one that a program gives, checked as the flag's text would be."""
        option = self.option
        if self.is_switch:
            if not isinstance(value, bool):
                raise UsageError(f"expected true or false, not {value!r}")
            return value
        if option.repeats:
            items = value if isinstance(value, list | tuple) else [value]
            return [self._parsed_item(item) for item in items]
        return self._parsed_item(value)

    def _parsed_item(self, value: object) -> object:
        choices, separator = self.option.choices, ":" if self.option.parse is frame_range else ","
        text = separator.join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        if choices and text not in choices:
            raise UsageError(f"expected one of {listed(choices, len(choices))}, not {text!r}")
        try:
            return self.option.parse(text)
        except ValueError:
            raise UsageError(f"expected a number, not {text!r}") from None


def declarations(options_class: type, without: Collection[str] = ()) -> list[Declaration]:
    """The options of a dataclass and of those nested in it, except these fields or paths."""
    groups = [("", options_class), *_nested_classes(options_class)]
    declared = (each for group, kind in groups for each in _own_declarations(group, kind))
    return [each for each in declared if each.field not in without and each.path not in without]


def options_by_path(options_class: type[T], values: Mapping[str, object]) -> T:
    """The options dataclass with these values, by declarations' paths. None is the default."""

    def given(group: str, kind: type) -> dict[str, object]:
        own = {each.field: values.get(each.path) for each in _own_declarations(group, kind)}
        return {name: value for name, value in own.items() if value is not None}

    nested = {group: kind(**given(group, kind)) for group, kind in _nested_classes(options_class)}
    return options_class(**given("", options_class), **nested)


def options_by_name(
    options_class: type[T], declared: Sequence[Declaration], values: Mapping[str, object]
) -> T:
    """The options dataclass with a program's values, by the names of the `declared` options."""
    by_name, parsed = {each.name: each for each in declared}, {}
    for name, value in values.items():
        if name not in by_name:
            raise UsageError(f"there is no option {name!r}; there are {', '.join(by_name)}")
        with prefix_errors(name):
            parsed[by_name[name].path] = by_name[name].parsed(value)
    return options_by_path(options_class, parsed)


def _nested_classes(options_class: Any) -> list[tuple[str, Any]]:
    """The name and class of each field that is itself a dataclass of options."""
    return [(field.name, field.type) for field in fields(options_class) if is_dataclass(field.type)]


def _own_declarations(group: str, options_class: Any) -> Iterator[Declaration]:
    defaults = {field.name: field.default for field in fields(options_class)}
    declared = _FORMAT_OPTIONS.get(options_class) or {
        field.name: field.metadata["option"] for field in fields(options_class) if field.metadata
    }
    return (Declaration(group, name, option, defaults[name]) for name, option in declared.items())
