"""What the command prints about a batch: errors as they happen, then notes, lines and totals."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise

from ..notes import Note
from ..review.verdicts import ERROR, FAIL, PASS
from ..tasks.batch import Announce, Result
from ..words import count, several
from .console import DEFECTS_FOUND, FAILED, Console

_OTHER_STATUSES = ("skipped", "rejected", "failed")


def is_batch(result: Result) -> bool:
    return "failed" in result


def announce_errors(console: Console) -> Announce:
    def announce(result: Result) -> None:
        if "error" in result:
            console.error(result["error"])

    return announce


def print_batch(totals: Result, console: Console, lines: Iterable[str]) -> int:
    """Print the takes' notes and the result, and return the batch's exit code."""
    console.notes(_grouped_notes(totals["results"]))
    console.result(totals, lines)
    return FAILED if totals["failed"] else 0


def verdict_code(results: Iterable[Result]) -> int:
    """The exit code for takes that were all judged."""
    return DEFECTS_FOUND if any(result["verdict"] == FAIL for result in results) else 0


def wrote_line(totals: Result, output: object, noun: str = "file") -> str:
    """Such as "Wrote 12 files to out, 3 skipped, 1 failed"."""
    others = [f"{totals[status]} {status}" for status in _OTHER_STATUSES if totals.get(status)]
    return ", ".join([f"Wrote {count(totals['written'], noun)} to {output}", *others])


def verdict_lines(totals: Result) -> list[str]:
    """A line for each take that fails, and then how many have each verdict."""
    results, verdicts = totals["results"], totals["verdicts"]
    name = _namer(results)
    lines = [f"{name(r)}: {'; '.join(r['reasons'])}" for r in results if r["verdict"] == FAIL]
    counts = f"{verdicts[PASS]:,} pass, {verdicts[FAIL]:,} fail"
    errors = f", {verdicts[ERROR]:,} with an error" if verdicts[ERROR] else ""
    return [*lines, f"{count(len(results), 'take')}: {counts}{errors}"]


def _namer(results: list[Result]) -> Callable[[Result], str]:
    """A function that names a result by its input, and by its action if that input has several."""
    inputs = [result["input"] for result in results]
    repeated = {a for a, b in pairwise(inputs) if a == b}
    return lambda r: f"{r['input']}: {r['action']}" if r["input"] in repeated else r["input"]


def _grouped_notes(results: list[Result]) -> list[Note]:
    """The notes of the takes that were just done. One that many share is there once."""
    inputs: dict[Note, dict[str, None]] = defaultdict(dict)
    for result in results:
        if result["status"] != "skipped":
            for note in result.get("notes", ()):
                inputs[note][result["input"]] = None
    return [note.about(several(list(paths), 2)) for note, paths in inputs.items()]
