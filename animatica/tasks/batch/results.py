"""What became of each input of a batch, as `--json` lists it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...errors import AnimaticaError

# Of one input, or of one of its actions. A task gives "output" or "outputs" if it wrote motion,
# "page_data" if it wrote a file for the report, and its own fields. The batch adds "input",
# "status" and any "error". A task that withholds a take gives a "status" of its own.
Result = dict[str, Any]
Outcome = Result | list[Result] | AnimaticaError  # what a job returned, or why it failed
Announce = Callable[[Result], None]  # is called with each result as soon as it is known

_STATUSES = ("written", "skipped", "failed")
_PATH_FIELDS = ("output", "page_data")


def as_results(outcome: Outcome, action: str | None = None) -> list[Result]:
    """What a job returned, as a list. An error becomes one result, with this `action`."""
    if isinstance(outcome, AnimaticaError):
        return [{"action": action, "error": str(outcome)}]
    return outcome if isinstance(outcome, list) else [outcome]


def with_status(source: Path | None, result: Result, skipped: bool = False) -> Result:
    """A task's result with its "input" (None is the open scene) and its "status" in front.

    The first of several "outputs" is also its "output".
    """
    status = "failed" if "error" in result else "skipped" if skipped else "written"
    first_output = {"output": result["outputs"][0]} if result.get("outputs") else {}
    return {"input": source and str(source), "status": status, **first_output, **result}


def summary(results: list[Result]) -> Result:
    """The results, and how many are "written", "skipped" and "failed"."""
    statuses = [result["status"] for result in results]
    return {**{status: statuses.count(status) for status in _STATUSES}, "results": results}


def written_files(result: Result) -> list[Path]:
    """The motion files that a result says were written."""
    return list(map(Path, result.get("outputs", [result["output"]] if "output" in result else [])))


def with_paths_changed(result: Result, change: Callable[[Path], object]) -> Result:
    """The result with `change` applied to the path of each file that was written."""
    changed = {key: str(change(Path(result[key]))) for key in _PATH_FIELDS if key in result}
    if "outputs" in result:
        return result | changed | {"outputs": [str(change(Path(p))) for p in result["outputs"]]}
    return result | changed
