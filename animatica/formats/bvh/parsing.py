"""A BVH file's joints and numbers, exactly as it has them."""

import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from ...errors import AnimaticaError
from ...limits import MAX_FRAMES, check_size
from ...motion.arrays import Floats
from ..rates import rate_for
from ..scanning import scan_rows
from ..text import number, number_rows, to_utf8

_MOTION = re.compile(rb"MOTION\s+(?=FRAMES?\s*[:T\d])", re.IGNORECASE)
_TIMING = re.compile(
    rb"\s*(?:FRAMES\s*:?\s*(\d{1,15})\s*)?FRAME\s*TIME\s*:?[ \t]*(\S+)[ \t]*", re.IGNORECASE
)
# How Microsoft's C libraries print NaN and infinity: -1.#IND00, 1.#QNAN0, 1.#INF, -nan(ind).
_MICROSOFT_NAN = re.compile(rb"(?<![\d.,])1[.,]#[A-Z]\S*|nan\(\w*\)", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE)
_STATEMENT = re.compile(
    r"""\s*+(?:
        (?P<close>\})
      | OFFSET(?P<offset>(?:\s++[^\s{}]++){3})
      | CHANNELS\s++(?P<channels>\d(?:\s++[XYZ](?:POSITION|ROTATION|SCALE))*+)
      | (?:ROOT|JOINT)(?P<joint>[ \t][^\n{]*+|)\s*+\{
      | (?P<ignored>END\s*+SITE[^\n{]*+\s*+\{[^{}]*+\} | (?:\#|//)[^\n]*+)  # a tip has no motion
      | (?P<other>\S++)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    channels: dict[str, int] = field(default_factory=dict)  # such as "XROTATION", to its column


@dataclass(frozen=True)
class Parsed:
    joints: list[Joint]
    values: Floats  # (T, channels); NaN or infinite where the file has no data
    fps: float | None
    notes: list[str]


def parse(raw: bytes) -> Parsed:
    data, notes = to_utf8(raw)
    motion = _MOTION.search(data, max(data.find(b"MOTION", 0, 1 << 20), 0)) or _MOTION.search(data)
    if not re.search(rb"(?i)HIERARCHY|ROOT", data[:4096]):
        raise AnimaticaError("not a BVH file: it has no HIERARCHY")
    joints = _Hierarchy(
        data[: motion.start() if motion else 1 << 22].decode(errors="replace")
    ).read()
    if motion is None:
        raise AnimaticaError("it has no MOTION section with a frame count; is the file cut short?")
    timing = _TIMING.match(data, motion.end())
    line = data.count(b"\n", 0, (timing or motion).end()) + 1
    if timing is None:
        raise AnimaticaError(f"line {line}: expected Frames and then Frame Time")
    width = sum(len(joint.channels) for joint in joints)
    body = data[timing.end() :]
    if (most := len(body) / max(2 * width, 1)) > MAX_FRAMES / 200:
        check_size(min(np.count_nonzero(np.frombuffer(body, "B") == 10) - 1, most), len(joints))
    values = (
        _rows(body, width, line, int(timing[1] or 0))
        if width and not body.isspace() and body
        else np.empty((0, 0))
    )
    if not len(values):
        raise AnimaticaError("it has a skeleton but no frames")

    stated = int(timing[1] or len(values))
    if len(values) < stated - 1 and not body[-1:].isspace():
        last = data.count(b"\n") + 1
        raise AnimaticaError(
            f"the file is cut short at line {last}, in frame {len(values)} of {stated}"
        )
    if stated != len(values):
        notes.append(f"The header says {stated} frames, but the file has {len(values)}; read all")
    return Parsed(joints, values, _rate(timing[2].decode(errors="replace"), line), notes)


def _rate(text: str, line: int) -> float | None:
    step = number(text, line)
    if not 1e-5 <= step <= 1e3:
        return None
    last_digit = 10.0 ** int(Decimal(text.replace(",", ".")).as_tuple().exponent)
    return rate_for(step, max(last_digit, 1e-7 * step))


def _rows(body: bytes, width: int, first_line: int, stated: int) -> Floats:
    if b"#" in body or b"(" in body:  # the search is slow, and few files need it
        body = _MICROSOFT_NAN.sub(b"nan", body)
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of a file with only comments
        values = scan_rows(body, width)
        if values is None:
            values = np.loadtxt(io.BytesIO(body), ndmin=2, encoding="latin-1")
        if values.shape[1] == width and _are_usable(values):
            return values
    # The slow way takes decimal commas and rows that wrap, and finds the line to blame.
    lines = enumerate(body.decode(errors="replace").split("\n"), start=first_line)
    rows = [(line, fields) for line, text in lines if (fields := text.partition("#")[0].split())]
    if len(rows) > stated and sum(len(fields) for _, fields in rows) == stated * width:
        return np.array([_value(f, line) for line, fields in rows for f in fields]).reshape(
            -1, width
        )
    return number_rows(rows, width, _value)


def _are_usable(values: Floats) -> bool:
    """Whether each value is a number of a sane size, or marks missing data."""
    if max(values.max(), -values.min()) < 1e11:
        return True
    return bool((np.abs(values[np.isfinite(values)]) < 1e11).all())


def _value(field: str, line: int) -> float:
    return np.nan if _NOT_FINITE.fullmatch(field) else number(field, line)


class _Hierarchy:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._joints: list[Joint] = []
        self._columns = 0

    def _line(self) -> int:
        return self._text.count("\n", 0, self._at) + 1

    def _error(self, message: str) -> AnimaticaError:
        return AnimaticaError(f"line {self._line()}: {message}")

    def read(self) -> list[Joint]:
        inside: list[int] = []
        for statement in _STATEMENT.finditer(self._text.rstrip()):
            kind = statement.lastgroup or ""
            self._at = statement.start(kind)
            if kind == "joint":
                check_size(1, len(self._joints) + 1)
                name = statement["joint"].strip() or f"Joint{len(self._joints)}"
                self._joints.append(Joint(name, inside[-1] if inside else -1))
                inside.append(len(self._joints) - 1)
            elif inside and kind != "other":
                self._property(kind, statement[kind], inside)
            elif self._joints and kind != "ignored":  # before the first root, anything goes
                cut = "; is the file cut short?" * (len(self._text) - self._at < 200)
                raise self._error(f"unexpected or incomplete {statement[kind][:30]!r}{cut}")
        if inside or not self._joints:
            raise self._error("the hierarchy stops before it is complete; is the file cut short?")
        return self._joints

    def _property(self, kind: str, content: str, inside: list[int]) -> None:
        joint = self._joints[inside[-1]]
        if kind == "close":
            if joint.offset is None:
                raise self._error(f"joint {joint.name!r} has no OFFSET")
            inside.pop()
        elif kind == "offset":
            try:
                joint.offset = [number(word, 0) for word in content.split()]
            except AnimaticaError:  # counting lines is slow, so only now
                joint.offset = [number(word, self._line()) for word in content.split()]
        elif kind == "channels":
            count, *names = content.upper().split()
            if int(count) != len(set(names)) or len(set(names)) < len(names) or joint.channels:
                raise self._error(f"joint {joint.name!r} does not list {count} different channels")
            joint.channels = {name: self._columns + n for n, name in enumerate(names)}
            self._columns += len(names)
