"""The numbers in a clause: how often, how long, how far, how fast and by what angle."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from .words import stem

_ONES = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS: dict[str, float] = {stem(name): n for n, name in enumerate(_ONES.split(), 1)}
_NUMBERS |= {stem(name): 10 * n for n, name in enumerate(_TENS.split(), 2)}
_NUMBERS |= {stem("couple"): 2, "few": 3, "several": 4, "half": 0.5, stem("hundred"): 100}
_COUNTS = {stem("once"): 1.0, stem("twice"): 2.0, stem("thrice"): 3.0}
# Each unit's stems, the field that it gives, and its size in that field's unit.
_UNITS = {
    tuple(map(stem, unit.split())): (field, size)
    for field, size, units in (
        ("seconds", 1.0, "second, sec, s"),
        ("seconds", 60.0, "minute, min"),
        ("metres", 1.0, "metre, m"),
        ("metres", 0.01, "centimetre, centimeter, cm"),
        ("metres", 0.3048, "foot, ft"),
        ("metres", 0.9144, "yard"),
        ("speed", 1.0, "m s, metre per second, metre a second"),
        ("speed", 1 / 3.6, "km h, kph, kmh"),
        ("speed", 0.44704, "mph"),
        ("steps", 1.0, "step, pace, stride"),
        ("count", 1.0, "time, x"),
        ("angle", 1.0, "degree, deg"),
    )
    for unit in units.split(", ")
}
_LONGEST_UNIT = max(map(len, _UNITS))
_PACES = {
    stem(word): pace
    for pace, words in (
        (0.7, "slow slowly slower leisurely gently"),
        (0.9, "casually"),
        (1.35, "fast faster quick quickly quicker briskly brisk rapidly swiftly hurriedly"),
    )
    for word in words.split()
}
_ANGLES = {"slight": 40.0, "slightly": 40.0, "sharp": 110.0, "sharply": 110.0}  # degrees
_MIN_BARE_ANGLE = 10  # a number with no unit after "left" or "right" is an angle from here on
_LINKS = ("a", "of", "and")  # as in "half a metre" and "a couple of steps"


@dataclass(frozen=True)
class Quantities:
    """What a clause gives, or None.

    `pace` is a multiple of the usual speed, `speed` is in m/s, and `angle` is in degrees.
    """

    count: float | None = None
    seconds: float | None = None
    metres: float | None = None
    steps: float | None = None
    angle: float | None = None
    pace: float | None = None
    speed: float | None = None

    @property
    def given(self) -> dict[str, float]:
        """The fields that have a value."""
        return {name: value for name, value in vars(self).items() if value}

    def updated(self, other: "Quantities") -> "Quantities":
        """These, with whatever `other` gives in their place."""
        return replace(self, **other.given)


def read_quantities(row: list[str], counted: Container[int] = ()) -> tuple[Quantities, set[int]]:
    """The quantities in a row of stems, and the indices of the stems that gave them.

    A number with no unit is an angle after "left" or "right". Just before one of the stems at
    `counted`, as in "three high jumps", it is a count. A zero is not read.
    """
    values: dict[str, float] = {}
    read: set[int] = set()
    for index, word in enumerate(row):
        if index in read:
            continue
        field, value, stop = "", 0.0, index + 1
        if word in _COUNTS:
            field, value = "count", _COUNTS[word]
        elif word in _PACES:
            field, value = "pace", _PACES[word]
        elif word in _ANGLES:
            field, value = "angle", _ANGLES[word]
        elif word == "a" or _number(word) is not None:
            field, value, stop = _measurement(row, index, counted)
        if field and value:
            values[field] = values.get(field, 0.0) + value if field == "seconds" else value
            read |= {*range(index, stop)}
    return Quantities(**values), read


def _number(word: str) -> float | None:
    """The number that a word is: "three", "2.5", "2,5", "1,000" or "1/2". None for any other."""
    if match := re.fullmatch(r"(\d+)/(\d*[1-9]\d*)", word):
        return float(match[1]) / float(match[2])
    if re.fullmatch(r"\d*[.,]?\d+", word):
        return float(re.sub(r",(\d{3})$", r"\1", word).replace(",", "."))
    return _NUMBERS.get(word)


def _measurement(row: list[str], start: int, counted: Container[int]) -> tuple[str, float, int]:
    """The field, if any, and the value of the number at `start`, and the index after its unit."""
    is_article, stop = row[start] == "a", start + 1
    number = 1.0 if is_article else _number(row[start]) or 0.0
    while not is_article and stop < len(row) and (row[stop] in _LINKS or row[stop] in _NUMBERS):
        more = _NUMBERS.get(row[stop], 0.0)  # "forty five", "two hundred", "one and a half"
        number, stop = number * more if more == 100 else number + more, stop + 1
    for end in range(stop + _LONGEST_UNIT, stop, -1):
        unit = tuple(row[stop:end])
        is_limb = unit == ("foot",) and number == 1  # "hop on one foot"
        if unit in _UNITS and not is_limb:
            field, size = _UNITS[unit]
            return field, number * size, stop + len(unit)
    if is_article:
        return "", 0.0, stop
    if any(index in counted for index in range(stop, stop + 3)):
        return "count", number, stop
    is_angle = number >= _MIN_BARE_ANGLE and {"left", "right", "turn"} & {*row[:start]}
    return "angle" if is_angle else "", number, stop
