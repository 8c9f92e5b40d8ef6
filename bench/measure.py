"""Timing and printing. Every speed is a ratio of two things timed in the same run."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

OUTPUT: TextIO = sys.stdout


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest time of several runs, which is the one that other processes disturbed least."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return min(durations)


def side_by_side(
    works: Sequence[Callable[[], object]], rounds: int, repeats: int = 1
) -> list[float]:
    """The best time in seconds of each work. They take turns, so a busy spell slows all alike.

    In each round the first work runs `repeats` times, and the others once.
    """
    durations = [
        [seconds(work, 1 if n else repeats) for n, work in enumerate(works)] for _ in range(rounds)
    ]
    return [min(column) for column in zip(*durations, strict=True)]


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that Python and numpy hold at once during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ms(duration: float) -> str:
    """A duration in seconds, as text in milliseconds."""
    return f"{duration * 1000:,.0f} ms" if duration >= 0.01 else f"{duration * 1000:.1f} ms"


def times(ratio: float) -> str:
    """A ratio as text: "2.5x"."""
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    head = f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}"
    print(head, file=OUTPUT, flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", file=OUTPUT, flush=True)
