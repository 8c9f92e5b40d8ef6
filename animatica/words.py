"""Small pieces of the sentences that notes and errors are made of."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 5) -> str:
    """Quoted names on one line, cut short when there are many."""
    every = [repr(name) for name in names]
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(message: str) -> str:
    """An error's message with a capital letter, to stand by itself."""
    return message[:1].upper() + message[1:]
