"""Text files of numbers as people save them, and names in whatever encoding they came."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from ..errors import AnimaticaError
from ..files import decode
from ..motion.arrays import Floats

# Bytes alone do not tell these encodings apart, but a rig's names are about bodies.
_BODY_WORDS = re.compile(
    "[左右腕足首頭头腰骨脊手腿肩胸身指膝肘髋臀颈根]|センター|ひざ|ひじ|왼|오른|머리|척추|골반|팔|다리|"
    "бедр|рук|ног|голов|лев|прав|таз|спин|плеч|шея|стоп|кист|колен",
    re.IGNORECASE,
)
_LEGACY = ("cp932", "gbk", "cp949", "cp950", "cp1251")


def to_utf8(data: bytes) -> tuple[bytes, list[str]]:
    """The same text as UTF-8 with plain line ends, and a note if its encoding was guessed."""
    notes = []
    if 0 in data[:4] or not data.isascii():
        text = decode(data)
        if 0 not in data[:4] and text.encode() not in data:
            encoding = _guess(b" ".join(re.findall(rb"[^\s]*[\x80-\xff][^\s]*", data[: 1 << 20])))
            text = data.decode(encoding, "replace")
            notes.append(f"The text is not UTF-8; read it as {encoding}")
        data = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{MINUS SIGN}", "-").encode()
    if b"\r" in data:
        data = data.replace(b"\r", b"" if b"\r\n" in data else b"\n")
    return data.rstrip(b"\0\x1a"), notes


def _guess(words: bytes) -> str:
    def score(encoding: str) -> int:
        text = words.decode(encoding, "replace")
        return len("".join(_BODY_WORDS.findall(text)).encode(encoding)) - 4 * text.count("\ufffd")

    best = max(_LEGACY, key=score)
    return best if score(best) > 0 else "cp1252"


def unique_names(names: Iterable[str]) -> list[str]:
    """Repeated names numbered as Blender numbers them: `Bone`, `Bone.001`."""
    found: dict[str, None] = {}
    uses: dict[str, int] = {}
    for wanted in names:
        name = wanted
        while name in found:
            uses[wanted] = uses.get(wanted, 0) + 1
            name = f"{wanted}.{uses[wanted]:03d}"
        found[name] = None
    return list(found)


def number(field: str, line: int) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    try:
        value = float(field.replace(",", ".").replace("_", "?"))
    except ValueError:
        value = float("nan")
    if not abs(value) < 1e11:
        raise AnimaticaError(f"line {line}: {field[:30]!r} is not a usable number")
    return value


def number_rows(
    rows: Iterable[tuple[int, list[str]]], width: int, parse: Callable[[str, int], float] = number
) -> Floats:
    """(N, width) from each line's number and fields, or an error that names the line."""
    values = []
    for line, fields in rows:
        if len(fields) != width:
            cause = "; is the file cut short?" if len(fields) < width else ""
            raise AnimaticaError(f"line {line} has {len(fields)} values, not {width}{cause}")
        values.append(np.array([parse(field, line) for field in fields]))
    return np.array(values).reshape(len(values), width)
