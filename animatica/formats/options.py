"""The options for reading and writing a file. They are plain data, so they can cross processes.

An export record holds a hash of the options' repr. Fields added since 1.0 stay out of the repr, so
that older records still match.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

from ..body.standard.smplx import HAND_POSES
from ..errors import AnimaticaError, InvalidMotion, UsageError
from ..files import PathLike
from ..motion.arrays import checked
from ..motion.clip import checked_rate
from ..words import listed
from . import role_map
from .engines import ENGINES

UNITS = {  # metres per unit
    "m": 1.0,
    "dm": 0.1,
    "cm": 0.01,
    "mm": 0.001,
    "in": 0.0254,
    "ft": 0.3048,
    "cmu": 0.0254 / 0.45,
}
_UNIT_NAMES = {
    "metre": "m",
    "decimetre": "dm",
    "centimetre": "cm",
    "millimetre": "mm",
    "inch": "in",
    "inche": "in",  # "inches" without its last letter
    "foot": "ft",
    "feet": "ft",
}
QUAT_ORDERS = ("wxyz", "xyzw")
UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
_WITH_PRESERVE = ("preserve", "format", "fps", "mirror")
_MAX_BETAS = 300  # all that SMPL-X has


@dataclass(frozen=True)
class ReadOptions:
    """How to read a motion file. The fields are the command's reading flags.

    `units`, `up` and `source_fps` overrule what a file says or what is inferred from it.
    `allow_missing` reads frames that have no data, as `Clip.missing`, instead of refusing them.
    `robot` is the MJCF or URDF of the robot whose motion a file holds, if that is no G1.
    """

    armature: str | None = None
    action: str | None = None
    frames: tuple[float, float] | None = None
    root: str | None = None
    bones: Sequence[str] | None = None
    units: str | float | None = None
    up: str | None = None
    source_fps: float | None = None
    trust_scripts: bool = False
    keep_first_frame: bool = False
    quat_order: str | None = None
    rest_zero: bool = False
    roles: Mapping[str, str] | PathLike | None = None
    allow_missing: bool = field(default=False, repr=False)
    robot: PathLike | None = field(default=None, repr=False)

    @property
    def role_map(self) -> Mapping[str, str]:
        """The joint's name for each role that the user gives. Empty if there is none."""
        return self.roles if isinstance(self.roles, Mapping) else {}

    def __post_init__(self) -> None:
        _check_conventions(self)
        if self.roles is not None and not isinstance(self.roles, Mapping):
            object.__setattr__(self, "roles", role_map.load(Path(self.roles)))
        if isinstance(self.bones, str):
            object.__setattr__(self, "bones", [self.bones])
        if self.source_fps is not None:
            checked_rate(self.source_fps)
        if self.frames is not None:
            object.__setattr__(self, "frames", frame_range(self.frames))


@dataclass(frozen=True)
class WriteOptions:
    """How to write a motion file. The fields are the command's writing flags.

    `duration_frames` is the length of take that a reference asks for.
    For AMASS, `betas` replace the body's shape parameters, and `hand_pose` holds both hands in one
    pose: "flat", "relaxed", or the 90 numbers of `pose_hand`.
    For a robot's format, `robot` is the MJCF or URDF to retarget onto, as `--to` does.
    `preserve` writes in the input's own conventions, so no option that sets one goes with it.
    """

    format: str | None = None
    fps: float | None = None
    duration_frames: int | None = None
    max_frames: int | None = None
    max_bytes: int | None = None
    units: str | float | None = None
    up: str | None = None
    standard_tpose: bool = False
    quat_order: str | None = None
    rest_zero: bool = False
    clamp: bool = False
    betas: Sequence[float] | None = field(default=None, repr=False)
    hand_pose: str | Sequence[float] | None = field(default=None, repr=False)
    preserve: bool = field(default=False, repr=False)
    mirror: bool = field(default=False, repr=False)
    add_root: bool = field(default=False, repr=False)
    engine: str | None = field(default=None, repr=False)
    robot: PathLike | None = field(default=None, repr=False)

    @property
    def wants_root(self) -> bool:
        """Whether a rig with no root bone is to get one. An engine needs it for root motion."""
        return self.add_root or self.engine is not None

    @property
    def own_conventions(self) -> list[str]:
        """The names of the given options that decide the file's conventions or its size."""
        return [name for name, value in vars(self).items() if value and name not in _WITH_PRESERVE]

    def __post_init__(self) -> None:
        _check_conventions(self)
        if self.engine not in (None, *ENGINES):
            raise UsageError(f"the engine is one of {listed(ENGINES)}, not {self.engine!r}")
        if self.betas is not None:
            object.__setattr__(self, "betas", checked_betas(self.betas))
        if self.hand_pose is not None:
            object.__setattr__(self, "hand_pose", checked_hand_pose(self.hand_pose))
        for name in ("duration_frames", "max_frames", "max_bytes"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checked_count(getattr(self, name), name))
        if self.preserve and (others := self.own_conventions):
            raise UsageError(
                f"--preserve keeps the input's own conventions, so leave out the option {others[0]}"
            )


def _check_conventions(options: ReadOptions | WriteOptions) -> None:
    """Refuse a unit, up axis or quaternion order that is unknown, and normalise the axis."""
    if options.units is not None:
        metres_per_unit(options.units)
    if options.up is not None:
        object.__setattr__(options, "up", up_axis(options.up))
    if options.quat_order not in (None, *QUAT_ORDERS):
        raise AnimaticaError(f"the quaternion order is wxyz or xyzw, not {options.quat_order!r}")


def checked_betas(given: str | Sequence[float]) -> tuple[float, ...]:
    """SMPL shape parameters, from numbers or from "A,B,C"."""
    betas = _parse_numbers(given)
    if not 1 <= len(betas) <= _MAX_BETAS:
        raise AnimaticaError(f"betas are 1 to {_MAX_BETAS} numbers, such as 0.5,-1.2,0")
    return betas


def checked_hand_pose(given: str | Sequence[float]) -> str | tuple[float, ...]:
    """A known hand pose's name, or its 90 numbers, from a sequence or from "A,B,C"."""
    if isinstance(given, str) and given in HAND_POSES:
        return given
    if len(pose := _parse_numbers(given)) != len(HAND_POSES["flat"]):
        raise AnimaticaError(f"the hand pose is {listed(HAND_POSES)} or 90 numbers")
    return pose


def _parse_numbers(given: str | Sequence[float]) -> tuple[float, ...]:
    """Finite numbers from a sequence or from text with commas. Empty if it holds anything else."""
    try:
        values = given.split(",") if isinstance(given, str) else given
        return tuple(checked(values, "numbers", (None,)).tolist())
    except InvalidMotion:
        return ()


def frame_range(given: str | Sequence[float]) -> tuple[float, float]:
    """The first and last frame, from a pair or from "A:B"."""
    try:
        start, end = map(float, given.split(":") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise AnimaticaError(
            f"frames are given as FIRST:LAST, such as 1:120, not {given!r}"
        ) from None
    if not -1e9 < start <= end < 1e9:
        raise AnimaticaError(
            f"frames {start:g}:{end:g} are no range; give the first, then the last"
        )
    return start, end


def checked_count(value: object, name: str) -> int:
    """The value as an int if it is a whole number above 0, else an error that calls it `name`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else 0.0
    if not (number >= 1 and number.is_integer()):
        raise AnimaticaError(f"{name} must be a whole number above 0, not {value!r}")
    return int(number)


def metres_per_unit(units: str | float) -> float:
    """A unit's length in metres, from a name such as "cm" or "inches", or from that number."""
    name = str(units).strip().lower()
    name = _UNIT_NAMES.get(name.removesuffix("s").replace("meter", "metre"), name)
    with suppress(ValueError):
        if 1e-9 <= (metres := UNITS.get(name) or float(name)) <= 1e6:
            return metres
    raise AnimaticaError(f"units must be {listed(UNITS, 9)} or metres per unit, not {units!r}")


def up_axis(typed: str) -> str:
    """An axis as typed, such as "+Z", as one of `UP_AXES`."""
    axis = typed.strip().lower().removeprefix("+")
    if axis not in UP_AXES:
        raise AnimaticaError(f"the up axis must be one of {listed(UP_AXES, 6)}, not {typed!r}")
    return axis


def units_name(metres: float) -> str:
    """The name of the unit that is this many metres long, such as "cm", or else "0.037 m"."""
    named = (name for name, size in UNITS.items() if abs(size - metres) < 1e-6 * size)
    return next(named, f"{metres:.4g} m")
