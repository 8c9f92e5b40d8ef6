"""Parsing JSON from outside, and narrowing its values from `object` to the types that we expect.

Each `as_...` function returns its value, or raises an error that calls the value `where`.
"""

import json
import math
from collections.abc import Collection
from typing import Any

from ..errors import AnimaticaError
from ..files import decode
from ..words import listed

Json = dict[str, Any]


def parse(data: bytes) -> object:
    """The JSON value in `data`, or an error that gives the line and the column."""
    try:
        return json.loads(decode(data))
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it stops short" if is_cut and error.pos else error.msg.lower()
        raise AnimaticaError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {cause}"
        ) from None
    except (RecursionError, ValueError):
        raise AnimaticaError("not usable JSON: it nests too deep or a number is too long") from None


def compact(value: object) -> bytes:
    """The value as UTF-8 JSON with no spaces."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.encode("utf-8", "replace")


def refuse_unknown_keys(entry: Json, keys: Collection[str]) -> None:
    """Raise an error if `entry` has any other key, so that a misspelt one is not ignored."""
    if unknown := [key for key in entry if key not in keys]:
        raise AnimaticaError(f"{listed(unknown)} is not among its keys: {listed(keys, 12)}")


def as_object(value: object, where: str) -> Json:
    if not isinstance(value, dict):
        raise _type_error(value, where, "an object")
    return value


def as_list(value: object, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise _type_error(value, where, "a list")
    return value


def as_objects(value: object, where: str) -> list[Json]:
    return [as_object(item, f"{where}[{i}]") for i, item in enumerate(as_list(value, where))]


def as_text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise _type_error(value, where, "text")
    return value


def as_bool(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise AnimaticaError(f"{where} must be true or false")
    return value


def as_number(value: object, where: str) -> float:
    """The value if it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise _type_error(value, where, "a number")
    return float(value)


def as_whole(value: object, where: str, below: float = math.inf) -> int:
    """A count or an index: a whole number from 0 up to, but not including, `below`."""
    number = as_number(value, where)
    if not number.is_integer() or not 0 <= number < below:
        bounds = f" from 0 and below {below:.0f}" if below < math.inf else ""
        raise _type_error(value, where, f"a whole number{bounds}")
    return int(number)


def _type_error(value: object, where: str, wanted: str) -> AnimaticaError:
    """The error for a value that is missing, or is not what `wanted` describes."""
    if value is None:
        return AnimaticaError(f"{where} is missing")
    found = {"dict": "an object", "list": "a list"}.get(type(value).__name__) or repr(value)[:40]
    return AnimaticaError(f"{where} must be {wanted}, not {found}")
