"""How a task declares its options, and the options that several tasks share.

A task's options are a frozen dataclass, with each field declared as `Option(...).field(default)`.
The command builds its flags from these, and a field that is itself such a dataclass becomes a group
of flags.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..bake_options import LIMBS, MAX_TOLERANCE, TRAVEL, BakeOptions
from ..errors import UsageError
from ..formats.options import ReadOptions, checked_count, metres_per_unit, up_axis
from ..motion.clip import checked_rate
from ..retargeting.options import RANGES, FitOptions
from ..retargeting.targets import NAMED_TARGETS

T = TypeVar("T")

_MAX_VALUE = 1e6  # seconds or metres: far beyond real use, and it keeps out infinity and NaN


@dataclass(frozen=True)
class Option:
    """What a user is told about one option, and how its typed value is read.

    help      one line. "%(default)s" stands for the field's default
    parse     makes the value from its text, or raises. A field that defaults to False takes none
    metavar   the value's name in the help, such as "FILE"
    choices   the only values that are allowed
    flag      the command's flag, if it is not the field's name with dashes
    repeats   the flag may be given several times, and the field gets a list
    """

    help: str
    parse: Callable[[str], object] = str
    metavar: str | None = None
    choices: Collection[str] | None = None
    flag: str | None = None
    repeats: bool = False

    def field(self, default: object = None) -> Any:
        """A dataclass field with this default, which carries the option in its metadata."""
        return field(default=default, metadata={"option": self})


def _parse(text: str, convert: Callable[[str], T], accept: Callable[[T], object], kind: str) -> T:
    """`convert(text)`, if that works and passes `accept`. The error says which `kind` was due."""
    with suppress(ValueError):
        if accept(value := convert(text)):
            return value
    raise UsageError(f"expected {kind}, not {text!r}")


def parse_count(text: str) -> int:
    """A whole number above 0."""
    return checked_count(_parse(text, int, lambda _: True, "a whole number"), "it")


def parse_fps(text: str) -> float:
    return checked_rate(_parse(text, float, lambda _: True, "frames per second"))


def parse_seconds(text: str) -> float:
    return _parse(text, float, lambda seconds: 0 < seconds < _MAX_VALUE, "seconds above 0")


def parse_speed(text: str) -> float:
    return _parse(text, float, lambda speed: 0 < speed < _MAX_VALUE, "radians a second above 0")


def parse_height(text: str) -> float:
    return _parse(text, float, lambda metres: abs(metres) < _MAX_VALUE, "a height in metres")


def parse_number(text: str) -> float:
    return _parse(text, float, lambda _: True, "a number")


def parse_tolerance(text: str) -> float:
    return _parse(text, float, lambda metres: 0 < metres <= MAX_TOLERANCE, "metres, up to 1")


def parse_html_path(text: str) -> Path:
    def is_html(path: Path) -> bool:
        return path.suffix.lower() in (".html", ".htm")

    return _parse(text, Path, is_html, "the name of an .html file")


FLOOR = Option("the floor's height; default: 0, or that of the rest pose", parse_height, "METRES")
REPORT = Option("also write a review page, as .html", parse_html_path, "PAGE")
ALL_ACTIONS = Option("take every action of the input, not just one")
UNITS = Option(
    "m, dm, cm, mm, in, ft, cmu, or metres per unit", metres_per_unit, "UNITS", flag="--units"
)
UP = Option("the file's up axis: x, y, z, -x, -y or -z", up_axis, "AXIS", flag="--up")
TRUST_SCRIPTS = Option("let a .blend run its Python drivers and scripts")
MAX_HINGE_SPEED = Option("for a robot: a speed that no hinge may exceed", parse_speed, "RAD/S")
POSE_MODEL = Option(
    "the pose model's npm archive; default: ANIMATICA_POSE_MODEL, else the one fetched",
    Path,
    "PATH",
)


def check_all_actions(all_actions: bool, reading: ReadOptions) -> None:
    """Refuse options that choose within one action, if every action is asked for."""
    if all_actions and (reading.action or reading.frames):
        flag = "--action" if reading.action else "--frames"
        raise UsageError(f"give either {flag} or --all-actions")


@dataclass(frozen=True)
class TargetOptions:
    """The rig that gets the motion."""

    to: str | None = Option(
        "a file, a robot's MJCF or URDF, or " + ", ".join(NAMED_TARGETS), str, "RIG"
    ).field()
    to_armature: str | None = Option(
        "which of its armatures, if there are several", str, "NAME"
    ).field()
    to_roles: Path | None = Option("a role map for it", Path, "FILE").field()
    arm_spacing: float | None = Option(
        "spread hanging arms from the body by this angle", parse_number, "DEGREES"
    ).field()
    stance_width: float | None = Option("add this between the feet", parse_number, "METRES").field()
    posture: float | None = Option(
        "bend the back forward by this angle; below 0, straighten it", parse_number, "DEGREES"
    ).field()
    contacts: float | None = Option(
        "how firmly what touches in the source touches; default: 1", parse_number, "0..1"
    ).field()
    collisions: float | None = Option(
        "how firmly the body stays out of itself and the floor; default: 1", parse_number, "0..1"
    ).field()
    rest_fingers: bool = Option("do not curl the fingers that the source lacks").field(False)
    max_hinge_speed: float | None = MAX_HINGE_SPEED.field()
    travel: str = Option(
        "what carries the body over the ground; default: auto, which is what does in the input",
        choices=TRAVEL,
    ).field("auto")
    tolerance: float | None = Option(
        "fit sparse keys that move no joint farther than this, such as 0.005",
        parse_tolerance,
        "METRES",
    ).field()
    limbs: str = Option(
        "the controls that play a control rig's limbs (default: %(default)s)", choices=LIMBS
    ).field("fk")
    exact_tweaks: bool = Option("key tweak controls for the last millimetres too").field(False)

    @property
    def baking(self) -> BakeOptions:
        return BakeOptions(self.travel, self.tolerance, self.limbs, self.exact_tweaks)

    @property
    def fitting(self) -> FitOptions:
        """The options for retargeting. Raises `UsageError` if one is out of range."""
        numbers = {name: getattr(self, name) for name in self._given_numbers}
        return FitOptions(**numbers, relax_fingers=not self.rest_fingers)

    @property
    def _given_numbers(self) -> list[str]:
        return [name for name in (*RANGES, "max_hinge_speed") if getattr(self, name) is not None]

    def __post_init__(self) -> None:
        if self.to:
            return
        if self.to_armature or self.to_roles:
            raise UsageError("--to-armature and --to-roles need --to")
        if given := self._given_numbers or (["rest_fingers"] if self.rest_fingers else []):
            flag = "--" + given[0].replace("_", "-")
            raise UsageError(f"{flag} is for retargeting, so it needs --to")
