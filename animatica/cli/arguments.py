"""Builds a verb's flags from its task's options, and those options from the parsed flags."""

import argparse
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..errors import AnimaticaError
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
from ..tasks.options import TRUST_SCRIPTS, Option, parse_count, parse_fps
from .console import Console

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
    "units": Option("m, dm, cm, mm, in, ft, cmu, or metres per unit", metres_per_unit, "UNITS"),
    "up": Option("the file's up axis: x, y, z, -x, -y or -z", up_axis, "AXIS"),
    "source_fps": Option("the rate that the file's frames really have", parse_fps, "FPS"),
    "trust_scripts": TRUST_SCRIPTS,
    "roles": Option("a role map that corrects the humanoid's roles", Path, "FILE"),
    "keep_first_frame": Option("BVH: keep an inserted pose at the start"),
    "quat_order": Option("G1 CSV: the order of the root's quaternion", choices=QUAT_ORDERS),
    "rest_zero": Option("G1 CSV: angles are zero in Kimodo's rest pose"),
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
    "quat_order": Option("G1 CSV; default: wxyz", choices=QUAT_ORDERS, flag="--out-quat-order"),
    "rest_zero": Option("G1 CSV: zero angles in Kimodo's rest pose", flag="--out-rest-zero"),
    "clamp": Option("G1 CSV: keep every hinge within its limits"),
    "duration_frames": Option(
        "the length of take that a reference asks for", parse_count, "FRAMES", flag="--duration"
    ),
    "max_frames": Option("thin the motion to at most N frames", parse_count, "N"),
    "max_bytes": Option("make a reference fit N bytes", parse_count, "N"),
}
_FORMAT_OPTIONS: dict[type, dict[str, Option]] = {ReadOptions: _READING, WriteOptions: _WRITING}
_GROUP_TITLES = {"target": "the rig that gets the motion", "batch": "batches"}


class Verbs:
    """The verbs of a command, or of a group such as `library`. `parsers` has each one's parser."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        self.parsers: list[argparse.ArgumentParser] = []

    def add(
        self, name: str, run: Callable[[argparse.Namespace, Console], int]
    ) -> argparse.ArgumentParser:
        """Add a verb with no flags yet. Its help is the docstring of `run`."""
        verb = self.add_group(name, run.__doc__ or "")
        verb.set_defaults(run=run)
        self.parsers.append(verb)
        return verb

    def add_group(self, name: str, about: str) -> argparse.ArgumentParser:
        """Add a word that has verbs of its own."""
        return self._commands.add_parser(name, help=about, description=about)


def add_options(
    parser: argparse.ArgumentParser,
    options_class: type,
    required: Collection[str] = (),
    without: Collection[str] = (),
) -> None:
    """Add a flag for each field of an options dataclass, and a group for each nested dataclass.

    `required` and `without` name the fields whose flags must be given, and those that get none.
    """
    groups: list[tuple[Any, str, type]] = [(parser, "", options_class)]
    for name, nested_class in _nested_classes(options_class):
        group = parser.add_argument_group(_GROUP_TITLES.get(name, name))
        groups.append((group, f"{name}.", nested_class))
    for group, prefix, kind in groups:
        for name, option, default in _declared_options(kind):
            if name not in without:
                _add_flag(group, prefix + name, option, default, name in required)


def options_from(given: argparse.Namespace, options_class: type[T], prefix: str = "") -> T:
    """The options dataclass that the flags of `add_options` describe."""
    values = {
        name: vars(given).get(prefix + name) for name, _, _ in _declared_options(options_class)
    }
    for name, nested_class in _nested_classes(options_class):
        values[name] = options_from(given, nested_class, f"{name}.")
    return options_class(**{name: value for name, value in values.items() if value is not None})


def _nested_classes(options_class: Any) -> list[tuple[str, Any]]:
    """The name and class of each field that is itself a dataclass of options."""
    return [(field.name, field.type) for field in fields(options_class) if is_dataclass(field.type)]


def _declared_options(options_class: Any) -> Iterator[tuple[str, Option, object]]:
    """The name, `Option` and default of each field of a dataclass that has a flag."""
    defaults = {field.name: field.default for field in fields(options_class)}
    declared = _FORMAT_OPTIONS.get(options_class) or {
        field.name: field.metadata["option"] for field in fields(options_class) if field.metadata
    }
    return ((name, option, defaults[name]) for name, option in declared.items())


def _add_flag(
    group: Any, destination: str, option: Option, default: object, required: bool
) -> None:
    """Add one flag to a parser or a group. `destination` is "field" or "nested.field"."""
    flag = option.flag or "--" + destination.rpartition(".")[2].replace("_", "-")
    if default is False:
        group.add_argument(flag, dest=destination, action="store_true", help=option.help)
        return
    group.add_argument(
        flag,
        dest=destination,
        action="append" if option.repeats else "store",
        type=argument_type(option.parse),
        default=None if option.repeats else default,
        choices=option.choices,
        required=required,
        metavar=option.metavar,
        help=option.help,
    )


def argument_type(parse: Any) -> Any:
    """A parsing function as an argparse `type`, so that our errors are shown with the flag."""

    def parse_argument(text: str) -> object:
        try:
            return parse(text)
        except AnimaticaError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parse_argument.__name__ = parse.__name__  # argparse says "invalid <name> value"
    return parse_argument
