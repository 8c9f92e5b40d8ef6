"""A model's own dials, as it advertises them."""

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..words import listed

_SWITCH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    """`kind` is number, integer, boolean, enum (one of `values`) or flags (any of them)."""

    name: str
    kind: str
    title: str
    description: str
    default: Any
    minimum: float
    maximum: float
    values: tuple[Any, ...]

    @classmethod
    def of(cls, entry: js.Json) -> "Option":
        name = js.text(entry.get("name"), "an option's name")
        minimum, maximum = (
            endless if entry.get(key) is None else js.number(entry[key], key)
            for key, endless in (("minimum", -math.inf), ("maximum", math.inf))
        )
        return cls(
            name,
            str(entry.get("type")),
            str(entry.get("title") or name),
            str(entry.get("description") or ""),
            entry.get("default"),
            minimum,
            maximum,
            tuple(js.items(entry.get("values") or [], "values")),
        )

    def checked(self, value: Any) -> Any:
        """The value as the protocol wants it. Any may be given as text, flags with commas."""
        choices = {str(choice): choice for choice in self.values}
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            if self.kind == "boolean":
                return _SWITCH[str(value).lower()]
            if self.kind == "enum":
                return choices[str(value)]
            if self.kind == "flags":
                flags = value.split(",") if isinstance(value, str) else value
                return [choices[str(flag).strip()] for flag in flags if flag != ""]
            if self.kind not in ("number", "integer"):
                return value
            number = float(value)
            sound = isinstance(value, Real | str) and math.isfinite(number)
            if sound and self.minimum <= number <= self.maximum:
                if self.kind == "number":
                    return number
                if number.is_integer():
                    return int(number)
        raise AnimaticaError(f"the {self.name} must be {self._wanted}, not {value!r}")

    @property
    def _wanted(self) -> str:
        if self.kind in ("enum", "flags"):
            return f"{'one' if self.kind == 'enum' else 'any'} of {listed(self.values, 12)}"
        if self.kind == "boolean":
            return "true or false"
        whole = "a whole number " * (self.kind == "integer")
        return f"{whole}from {self.minimum:g} to {self.maximum:g}"
