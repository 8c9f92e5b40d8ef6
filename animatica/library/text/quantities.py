"""The numbers in a clause: how often, how long, how far, how fast and by what angle."""

from collections.abc import Container
from dataclasses import dataclass, replace

from .words import stem

_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS: dict[str, float] = {stem(name): n for n, name in enumerate(_NAMES.split(), 1)}
_NUMBERS |= {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "sixty": 60, "ninety": 90}
_NUMBERS |= {"coupl": 2, "few": 3, "several": 4, "half": 0.5}
_COUNTS = {"onc": 1, "twic": 2, "thric": 3}
# Each unit's stem, the field that it gives, and its size in that field's unit.
_UNITS = {
    stem(word): (field, size)
    for field, size, words in (
        ("seconds", 1.0, "second sec s"),
        ("seconds", 60.0, "minute min"),
        ("metres", 1.0, "metre m"),
        ("metres", 0.01, "centimetre centimeter cm"),
        ("metres", 0.3048, "foot ft"),
        ("metres", 0.9144, "yard"),
        ("steps", 1.0, "step pace stride"),
        ("count", 1.0, "time x"),
        ("angle", 1.0, "degree deg"),
    )
    for word in words.split()
}
_PACES = {
    stem(word): pace
    for pace, words in (
        (0.7, "slow slowly leisurely gently"),
        (0.9, "casually"),
        (1.35, "fast quick quickly briskly brisk rapidly swiftly hurriedly"),
    )
    for word in words.split()
}
_ANGLES = {"slight": 40.0, "slightly": 40.0, "sharp": 110.0, "sharply": 110.0}  # degrees
_SKIPPED = ("a", "of", "and")  # as in "half a metre" and "a couple of steps"


@dataclass(frozen=True)
class Quantities:
    """What a clause gives, or None. `pace` is a multiple of the usual speed, `angle` in degrees."""

    count: float | None = None
    seconds: float | None = None
    metres: float | None = None
    steps: float | None = None
    angle: float | None = None
    pace: float | None = None

    def updated(self, other: "Quantities") -> "Quantities":
        """These, with whatever `other` gives in their place."""
        return replace(self, **{name: value for name, value in vars(other).items() if value})


def read_quantities(row: list[str], counted: Container[int] = ()) -> tuple[Quantities, set[int]]:
    """The quantities in a row of stems, and the indices of the stems that gave them.

    A number with no unit is an angle after "left" or "right". Just before one of the stems at
    `counted`, as in "three high jumps", it is a count.
    """
    values: dict[str, float] = {}
    read: set[int] = set()
    for index, word in enumerate(row):
        if index in read:
            continue
        found, stop = {}, index + 1
        if word in _COUNTS:
            found = {"count": float(_COUNTS[word])}
        elif word in _PACES:
            found = {"pace": _PACES[word]}
        elif word in _ANGLES:
            found = {"angle": _ANGLES[word]}
        elif word == "a" or word in _NUMBERS or word[:1].isdecimal():
            found, stop = _measurement(row, index, counted)
        if found:
            values |= found
            read |= {*range(index, stop)}
    return Quantities(**{name: value for name, value in values.items() if value}), read


def _measurement(
    row: list[str], start: int, counted: Container[int]
) -> tuple[dict[str, float], int]:
    """The field that the number at `start` gives, if any, and the index after its unit."""
    word, stop = row[start], start + 1
    number = float(word) if word[0].isdecimal() else _NUMBERS.get(word, 1.0)
    while word != "a" and stop < len(row) and row[stop] in (*_SKIPPED, "half"):
        number += 0.5 if row[stop] == "half" else 0.0
        stop += 1
    unit = row[stop] if stop < len(row) else ""
    is_limb = unit == "foot" and number == 1  # "hop on one foot"
    if unit in _UNITS and not is_limb:
        field, size = _UNITS[unit]
        return {field: number * size}, stop + 1
    if word == "a":
        return {}, stop
    if any(index in counted for index in range(stop, stop + 3)):
        return {"count": number}, stop
    if number >= 10 and {"left", "right", "turn"} & {*row[:start]}:
        return {"angle": number}, stop
    return {}, stop
