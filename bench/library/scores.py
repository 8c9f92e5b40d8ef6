"""The benchmark's rows, and the cases that failed."""

from collections.abc import Sequence
from typing import NamedTuple


class Score(NamedTuple):
    """A row of the table. Each miss is a case that failed, and why."""

    measure: str
    result: str
    bar: str = ""
    misses: Sequence[tuple[str, str]] = ()


def share(passed: Sequence[bool]) -> str:
    """How many cases passed, as text: "52 of 60, 87%"."""
    return f"{sum(passed)} of {len(passed)}, {sum(passed) / max(len(passed), 1):.0%}"
