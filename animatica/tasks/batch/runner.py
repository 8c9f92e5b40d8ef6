"""Runs any task on many files, here or on a Dask cluster. A bad file costs only itself."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import AnimaticaError, one_line
from ...files import check_readable
from ...formats.table import format_of
from ...progress import Progress
from ..options import Option, parse_count, parse_seconds
from ..worker import DEFAULT_HANG_TIMEOUT
from .executors import FileJob, TotalProgress, run_here, run_on_cluster
from .ledger import Ledger
from .results import Announce, Result, as_results, with_status

_DEFAULT_JOBS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class BatchOptions:
    jobs: int = Option("worker processes (default: %(default)s)", parse_count, "N").field(
        _DEFAULT_JOBS
    )
    scheduler: str | None = Option(
        "run on this Dask cluster, which must see the same paths", str, "ADDRESS"
    ).field()
    timeout: float = Option(
        "give up on a file whose worker hangs this long (default: %(default)g)",
        parse_seconds,
        "SECONDS",
    ).field(DEFAULT_HANG_TIMEOUT)
    force: bool = Option("write again what an earlier run has finished").field(False)
    keep_tree: bool = Option("give the output folder the inputs' sub-folders").field(False)


def is_read_by_blender(path: Path) -> bool:
    """Whether only Blender reads this motion file. Raises if its format is not known."""
    return format_of(path).needs_blender


@dataclass(frozen=True)
class JobInputs:
    """What one file's job is given: its keyword `arguments`, and files that it must not replace."""

    arguments: dict[str, Any]
    protected: Sequence[Path] = field(default_factory=list)


@dataclass(frozen=True)
class BatchTask:
    """What a batch does with each of its files.

    function       a worker's job, called as `function(path=..., progress=..., **arguments)`.
                   It returns a `Result`, or a list of them
    inputs         is given all the files that are to be run, and returns the `JobInputs` of each
    needs_blender  whether the job's own process must load Blender. It may raise, to refuse the
                   file. Not so if the job opens scenes through a worker, as `read_file` does
    ledger         lets a rerun skip the files whose outputs are finished
    settings       all that shapes a file's outputs besides the file. If their repr changes, the
                   ledger has the file done again
    """

    function: Callable[..., Result | list[Result]]
    inputs: Callable[[list[Path]], list[JobInputs]]
    needs_blender: Callable[[Path], bool] = lambda _: False
    ledger: Ledger | None = None
    settings: Callable[[Path], Sequence[object]] = lambda _: ()


def run_batch(
    task: BatchTask,
    sources: Sequence[Path],
    options: BatchOptions,
    progress: Progress,
    announce: Announce,
) -> list[Result]:
    """Run a task on each file in a worker process, and return the results in the files' order."""
    results: dict[Path, list[Result]] = {}
    stamps: dict[Path, str] = {}  # of the files that are to be run
    sizes: dict[Path, int] = {}
    ledger = task.ledger

    def finish(source: Path, of_file: list[Result], skipped: bool = False) -> None:
        results[source] = [with_status(source, result, skipped) for result in of_file]
        for result in results[source]:
            announce(result)

    def skip_or_queue(source: Path) -> None:
        check_readable(source)
        task.needs_blender(source)  # which may refuse the file
        stamp = ledger.stamp(source, task.settings(source)) if ledger else ""
        if ledger and not options.force and (earlier := ledger.finished_results(source, stamp)):
            finish(source, earlier, skipped=True)
        else:
            sizes[source], stamps[source] = source.stat().st_size, stamp

    for source in sources:
        try:
            skip_or_queue(source)
        except (AnimaticaError, OSError) as error:
            finish(source, as_results(AnimaticaError(one_line(error))))
    queued = list(stamps)
    jobs = [
        FileJob(task.function, source, given.arguments, given.protected, task.needs_blender(source))
        for source, given in zip(queued, task.inputs(queued), strict=True)
    ]
    # The longest jobs start first, so that no worker is left with one while the others idle.
    jobs.sort(key=lambda job: -sizes[job.path])
    total = TotalProgress(len(jobs), progress)
    if options.scheduler:
        finished = run_on_cluster(jobs, options.scheduler, options.timeout)
    else:
        finished = run_here(jobs, options.jobs, options.timeout, total)
    with closing(finished):
        for index, (outcome, linked) in finished:
            source, of_file = jobs[index].path, as_results(outcome)
            if ledger:
                ledger.record(source, stamps[source], linked, of_file)
            finish(source, of_file)
            total.finish(index)
    return [result for source in sources for result in results[source]]


def task_without_outputs(
    function: Callable[..., Result | list[Result]], **arguments: Any
) -> BatchTask:
    """The task of calling a function that writes nothing, with these arguments for every file."""
    return BatchTask(function, lambda paths: [JobInputs(arguments) for _ in paths])
