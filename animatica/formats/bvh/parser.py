"""A BVH file's joints and numbers, exactly as it has them."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from ...errors import AnimaticaError
from ...files import is_unicode
from ...limits import MAX_MAGNITUDE, check_size
from ...motion.arrays import Floats
from ...notes import Note, warning
from ..rates import rate_from_step
from ..text import parse_number, parse_rows, plain_text

_FLAGS = re.IGNORECASE | re.ASCII
_MOTION = re.compile(r"MOTION\s+(?=FRAMES?\s*[:T\d])", _FLAGS)
_TIMING = re.compile(
    r"\s*(?:FRAMES\s*:?\s*(?P<frames>\d{1,15})\s*)?FRAME\s*TIME\s*:?[ \t]*(?P<step>\S+)[ \t]*",
    _FLAGS,
)
# How Microsoft's C libraries print NaN and infinity: -1.#IND00, 1.#QNAN0, 1.#INF, -nan(ind).
_MICROSOFT_NAN = re.compile(r"(?<![\d.,])1[.,]#[A-Z]\S*|nan\(\w*\)", _FLAGS)
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", _FLAGS)
# A name may hold a brace: that is the second byte of some Shift-JIS and GBK characters.
_NAME = r"(?:[^\n{]|(?<=[^\x00-\x7f])\{(?=[^\n{]*+\s*+\{))*+"
# Indentation with full-width spaces, as it reads if the file is not in Unicode.
_MISREAD_INDENT = re.compile(r"^[ \t]*+(?:[^\x00-\x7f]@?[ \t]*+)++", re.MULTILINE)
_STATEMENT = re.compile(
    r"""\s*+(?:
        (?P<close>\})
      | OFFSET(?P<offset>(?:\s++[^\s{}]++){3})
      | CHANNELS\s++(?P<channels>\d(?:\s++[XYZ](?:POSITION|ROTATION|SCALE))*+)
      | (?:ROOT|JOINT)(?P<joint>[ \t]<name>|)\s*+\{
      | (?P<ignored>END\s*+SITE<name>\s*+\{[^{}]*+\} | (?:\#|//)[^\n]*+)  # a tip has no motion
      | (?P<other>\S++)
    )""".replace("<name>", _NAME),
    re.IGNORECASE | re.VERBOSE,
)
_MAX_HEADER = 1 << 22  # characters that are parsed as the hierarchy if there is no MOTION


@dataclass
class Joint:
    """A ROOT or JOINT. `parent` is an index, or -1, and `offset` is in the file's unit."""

    name: str
    parent: int
    offset: list[float] | None = None
    channels: dict[str, int] = field(default_factory=dict)  # such as "XROTATION", to its column

    @property
    def rotation_axes(self) -> str:
        """The axes of its rotation channels in their order, such as "ZXY". It may lack some."""
        return "".join(name[0] for name in self.channels if name.endswith("ROTATION"))

    @property
    def euler_order(self) -> str:
        """`rotation_axes`, followed by any axis that it has no channel for."""
        return self.rotation_axes + "".join(a for a in "XYZ" if a not in self.rotation_axes)


@dataclass(frozen=True)
class BvhFile:
    """A parsed file. `fps` is None if its Frame Time is unusable."""

    joints: list[Joint]
    values: Floats  # (T, channels); NaN or infinite where the file has no data
    fps: float | None
    notes: list[Note]


def parse(data: bytes) -> BvhFile:
    """The content of a BVH file, or an error that names the faulty line."""
    text = plain_text(data)
    if not re.search("HIERARCHY|ROOT", text[:4096], _FLAGS):
        raise AnimaticaError("not a BVH file: it has no HIERARCHY")
    motion = _find_motion(text)
    header = text[: motion.start() if motion else _MAX_HEADER]
    is_legacy = not header.isascii() and not is_unicode(data)
    joints = _HierarchyParser(_MISREAD_INDENT.sub("", header) if is_legacy else header).parse()
    if motion is None:
        raise AnimaticaError("it has no MOTION section with a frame count; is the file cut short?")
    timing = _TIMING.match(text, motion.end())
    line = text.count("\n", 0, (timing or motion).end()) + 1
    if timing is None:
        raise AnimaticaError(f"line {line}: expected Frames and then Frame Time")
    values = _parse_frames(text[timing.end() :], joints, line, int(timing["frames"] or 0))
    if not len(values):
        raise AnimaticaError("it has a skeleton but no frames")

    stated_frames = int(timing["frames"] or len(values))
    if len(values) < stated_frames - 1 and not text[-1].isspace():
        last_line = text.count("\n") + 1
        raise AnimaticaError(
            f"the file is cut short at line {last_line}, in frame {len(values)} of {stated_frames}"
        )
    notes = []
    non_ascii = [joint.name for joint in joints if not joint.name.isascii()]
    if non_ascii and is_legacy:
        message = "The text is not UTF-8; read it as cp1252. If names look wrong, save it as UTF-8"
        notes.append(warning("legacy_encoding", message, joints=non_ascii))
    if stated_frames != len(values):
        message = (
            f"The header says {stated_frames} frames, but the file has {len(values)}; read all"
        )
        figures = {"stated_frames": stated_frames, "found_frames": len(values)}
        notes.append(warning("frame_count_mismatch", message, figures=figures))
    return BvhFile(joints, values, _parse_rate(timing["step"], line), notes)


def _find_motion(text: str) -> re.Match[str] | None:
    """The keyword MOTION. It is looked for in capitals first, which is quicker."""
    in_capitals = max(text.find("MOTION", 0, 1 << 20), 0)
    return _MOTION.search(text, in_capitals) or _MOTION.search(text)


def find_timing(text: str) -> re.Match[str]:
    """The lines Frames and Frame Time of a file that parses, with groups "frames" and "step"."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    motion = _find_motion(text)
    timing = motion and _TIMING.match(text, motion.end())
    assert timing
    return timing


def _parse_rate(frame_time: str, line: int) -> float | None:
    """The frame rate that a rounded Frame Time stands for. None if it is no usable time step."""
    step = parse_number(frame_time, line)
    if not 1e-5 <= step <= 1e3:  # seconds: the rates that a clip can have
        return None
    last_digit = 10.0 ** int(Decimal(frame_time.replace(",", ".")).as_tuple().exponent)
    return rate_from_step(step, max(last_digit, 1e-7 * step))


def _parse_frames(text: str, joints: list[Joint], first_line: int, stated_frames: int) -> Floats:
    """The channels' values (T, C) in the text that follows Frame Time."""
    width = sum(len(joint.channels) for joint in joints)
    check_size(min(text.count("\n") - 1, len(text) / max(2 * width, 1)), len(joints))
    if not width or not text or text.isspace():
        return np.empty((0, 0))
    if "#" in text or "(" in text:  # the search is slow, and few files need it
        text = _MICROSOFT_NAN.sub("nan", text)
    lines = text.split("\n")
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of a file with only comments
        values = np.loadtxt(lines, ndmin=2)
        is_too_large = np.isfinite(values) & (np.abs(values) >= MAX_MAGNITUDE)
        if values.shape[1] == width and not is_too_large.any():
            return values

    # The slow way takes decimal commas and rows that wrap, and finds the faulty line.
    split_lines = (content.partition("#")[0].split() for content in lines)
    rows = [(line, fields) for line, fields in enumerate(split_lines, first_line) if fields]
    value_count = sum(len(fields) for _, fields in rows)
    if len(rows) > stated_frames and value_count == stated_frames * width:
        wrapped = [_parse_value(word, line) for line, fields in rows for word in fields]
        return np.array(wrapped).reshape(-1, width)
    return parse_rows(rows, width, _parse_value)


def _parse_value(word: str, line: int) -> float:
    """A channel's value. NaN where the file has NaN or infinity, which mark missing data."""
    return np.nan if _NOT_FINITE.fullmatch(word) else parse_number(word, line)


class _HierarchyParser:
    """A parser of the text before MOTION."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self._joints: list[Joint] = []
        self._open: list[int] = []  # the joints whose braces are not closed yet
        self._columns = 0

    def parse(self) -> list[Joint]:
        """The joints in the file's order, so parents come first."""
        for statement in _STATEMENT.finditer(self._text.rstrip()):
            kind = statement.lastgroup or ""
            self._position = statement.start(kind)
            if kind == "joint":
                check_size(1, len(self._joints) + 1)
                name = statement["joint"].strip() or f"Joint{len(self._joints)}"
                self._joints.append(Joint(name, self._open[-1] if self._open else -1))
                self._open.append(len(self._joints) - 1)
            elif self._open and kind != "other":
                self._apply_to_open_joint(kind, statement[kind])
            elif self._joints and kind != "ignored":  # before the first root, anything goes
                is_near_end = len(self._text) - self._position < 200
                cause = "; is the file cut short?" if is_near_end else ""
                raise self._error(f"unexpected or incomplete {statement[kind][:30]!r}{cause}")
        if self._open or not self._joints:
            raise self._error("the hierarchy stops before it is complete; is the file cut short?")
        return self._joints

    def _apply_to_open_joint(self, kind: str, content: str) -> None:
        """Apply an OFFSET, a CHANNELS or a closing brace to the innermost open joint."""
        joint = self._joints[self._open[-1]]
        if kind == "close":
            if joint.offset is None:
                raise self._error(f"joint {joint.name!r} has no OFFSET")
            self._open.pop()
        elif kind == "offset":
            try:
                joint.offset = [parse_number(word, 0) for word in content.split()]
            except AnimaticaError:  # counting lines is slow, so it is done only for the error
                joint.offset = [parse_number(word, self._line_number()) for word in content.split()]
        elif kind == "channels":
            count, *names = content.upper().split()
            if int(count) != len(set(names)) or len(set(names)) < len(names) or joint.channels:
                raise self._error(f"joint {joint.name!r} does not list {count} different channels")
            joint.channels = {name: self._columns + n for n, name in enumerate(names)}
            self._columns += len(names)

    def _line_number(self) -> int:
        return self._text.count("\n", 0, self._position) + 1

    def _error(self, message: str) -> AnimaticaError:
        """An error that names the current line."""
        return AnimaticaError(f"line {self._line_number()}: {message}")
