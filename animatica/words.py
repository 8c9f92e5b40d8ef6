"""Small pieces of the sentences that notes and errors are made of."""

import re
from collections.abc import Iterable, Sequence


def several(names: Sequence[str], most: int = 3) -> str:
    """At most `most` names on one line: "Hips, Spine, Chest and 2 more"."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def listed(names: Iterable[str], most: int = 5) -> str:
    """At most `most` names on one line, each in quotes: "'Hips', 'Spine' and 2 more"."""
    return several([repr(name) for name in names], most)


def count(number: int, noun: str) -> str:
    """A number with its noun, in the plural where needed: "1 frame", "1,200 frames"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(message: str) -> str:
    """The message with a capital first letter, unless it starts with a URL or a file's name."""
    if re.match(r"https?://|\S*\.\w{2,5}: ", message):
        return message
    return message[:1].upper() + message[1:]


def valid_text(name: str) -> str:
    """A file's name with "?" for each byte that is not UTF-8. Blender takes only valid text."""
    return name.encode("utf-8", "replace").decode()


def natural_sort_key(name: str) -> list[str]:
    """A key that sorts "Point 2" before "Point 10"."""
    return [
        part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())
    ]


def stretches(spans: Iterable[tuple[int, int]], most: int = 3) -> str:
    """Runs of frames as text, "3 to 9, 20", from (start, stop) pairs that exclude the stop."""
    return several([f"{a} to {b - 1}" if b - a > 1 else str(a) for a, b in spans], most)
