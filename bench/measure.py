"""Timing and printing. Every speed is a ratio of two things timed in the same run."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

OUTPUT: TextIO = sys.stdout


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The best of several runs: the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def side_by_side(
    works: Sequence[Callable[[], object]], rounds: int, repeats: int = 1
) -> list[float]:
    """Each one's best time, taken in turns so that a busy spell hits all alike."""
    found = [
        [seconds(work, 1 if n else repeats) for n, work in enumerate(works)] for _ in range(rounds)
    ]
    return [min(column) for column in zip(*found, strict=True)]


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that Python and numpy held at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ms(duration: float) -> str:
    return f"{duration * 1000:,.0f} ms" if duration >= 0.01 else f"{duration * 1000:.1f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is measured."""
    print(
        f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}",
        file=OUTPUT,
        flush=True,
    )
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", file=OUTPUT, flush=True)
