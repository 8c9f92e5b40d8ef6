"""Small pieces of the sentences that notes and errors are made of."""

import re
from collections.abc import Iterable, Sequence


def several(names: Sequence[str], most: int = 3) -> str:
    """Names on one line, cut short when there are many."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def listed(names: Iterable[str], most: int = 5) -> str:
    """`several`, in quotes."""
    return several([repr(name) for name in names], most)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(message: str) -> str:
    """An error's message with a capital letter, to stand by itself."""
    if message.startswith(("http://", "https://")):
        return message
    return message[:1].upper() + message[1:]


def valid_text(name: str) -> str:
    """A file's name with "?" for each byte that is not UTF-8. Blender takes only valid text."""
    return name.encode("utf-8", "replace").decode()


def natural(name: str) -> list[str]:
    """A key that sorts "Point 2" before "Point 10"."""
    return [
        part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())
    ]


def stretches(spans: Iterable[tuple[int, int]], most: int = 3) -> str:
    """Runs of frames, each given by its start and its stop."""
    return several([f"{a} to {b - 1}" if b - a > 1 else str(a) for a, b in spans], most)
