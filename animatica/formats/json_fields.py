"""JSON from outside arrives as `object`. These narrow it, and name the key that is wrong."""

import json
import math
import re
from collections.abc import Collection
from typing import Any

from ..errors import AnimaticaError
from ..files import decode
from ..words import listed

Json = dict[str, Any]


def parse(data: bytes) -> object:
    try:
        return json.loads(decode(data))
    except json.JSONDecodeError as error:
        cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it stops short" if cut and error.pos else error.msg.lower()
        raise AnimaticaError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {cause}"
        ) from None
    except (RecursionError, ValueError):
        raise AnimaticaError("not usable JSON: it nests too deep or a number is too long") from None


def compact(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.encode("utf-8", "replace")


def _wrong(value: object, where: str, wanted: str) -> AnimaticaError:
    if value is None:
        return AnimaticaError(f"{where} is missing")
    found = {"dict": "an object", "list": "a list"}.get(type(value).__name__) or repr(value)[:40]
    return AnimaticaError(f"{where} must be {wanted}, not {found}")


def record(value: object, where: str) -> Json:
    if not isinstance(value, dict):
        raise _wrong(value, where, "an object")
    return value


def versioned(value: object, kind: str, version: int) -> Json:
    """A file of our own. Typed by hand, it may leave out its `format` and `version`."""
    document = dict(record(value, "the file"))
    if (found := document.pop("format", kind)) != kind:
        raise AnimaticaError(f"its format is {str(found)[:40]!r}, not {kind!r}")
    if whole(document.pop("version", version), "version") > version:
        raise AnimaticaError("it was saved by a newer version of Animatica Reference; update")
    return document


def only(entry: Json, keys: Collection[str]) -> None:
    """A key that is misspelt would otherwise be left out without a word."""
    if unknown := [key for key in entry if key not in keys]:
        raise AnimaticaError(f"{listed(unknown)} is not among its keys: {listed(keys, 12)}")


def own_kind(data: bytes) -> str | None:
    """What a file of ours that holds no motion says it is, such as "shot" or "plan"."""
    found = re.search(r'"format"\s*:\s*"animatica-(\w+)"', decode(data[:400]))
    return found[1] if found else None


def items(value: object, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise _wrong(value, where, "a list")
    return value


def records(value: object, where: str) -> list[Json]:
    return [record(item, f"{where}[{i}]") for i, item in enumerate(items(value, where))]


def text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise _wrong(value, where, "text")
    return value


def number(value: object, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise _wrong(value, where, "a number")
    return float(value)


def whole(value: object, where: str, below: float = math.inf) -> int:
    """A count or an index: a whole number from 0 up to, but not including, `below`."""
    found = number(value, where)
    if not found.is_integer() or not 0 <= found < below:
        raise _wrong(
            value, where, "a whole number" + f" from 0 and below {below:.0f}" * (below < math.inf)
        )
    return int(found)
