"""Runs any task on many files, here or on a Dask cluster. A bad file costs only itself."""

import os
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from ..failures import attempt
from ..files import check_readable, prefix_errors
from ..formats.own_files import stated_kind
from ..formats.table import EXTENSIONS, format_of
from ..progress import Progress
from .environment import require_blender, require_extra
from .options import Option, parse_count, parse_seconds
from .output_folder import Ledger
from .worker import DEFAULT_HANG_TIMEOUT, Worker

# What became of one input, or of one of its actions, as `--json` lists it. A task gives "output" or
# "outputs" if it wrote files, and its own fields. The batch adds "input", "status" and any "error".
Result = dict[str, Any]
_Outcome = Result | list[Result] | AnimaticaError  # what a job returned, or why it failed
_Finished = Generator[tuple[int, _Outcome], None, None]  # each job's index and its outcome

_DEFAULT_JOBS = min(os.cpu_count() or 1, 4)
_CONNECT_TIMEOUT = 10  # seconds to wait for a Dask scheduler
_HEADER_BYTES = 400  # our own JSON files name their format within these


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


def _is_read_by_blender(path: Path) -> bool:
    """Whether only Blender reads this motion file. Raises if its format is not known."""
    return format_of(path).needs_blender


@dataclass(frozen=True)
class BatchTask:
    """What a batch does with each of its files.

    function       a worker's job, called as `function(path=..., progress=..., **arguments)`.
                   It returns a `Result`, or a list of them
    arguments      is given all the files that are to be run, and returns the arguments for each
    needs_blender  whether a file's process must load Blender. It may raise, to refuse the file
    ledger         lets a rerun skip the files whose outputs are finished
    """

    function: Callable[..., Result | list[Result]]
    arguments: Callable[[list[Path]], list[dict[str, Any]]]
    needs_blender: Callable[[Path], bool] = _is_read_by_blender
    ledger: Ledger | None = None


@dataclass(frozen=True)
class _FileJob:
    """One call of a batch's function, as it is handed to a thread or to a cluster."""

    function: Callable[..., Result | list[Result]]
    path: Path
    arguments: dict[str, Any]
    needs_blender: bool

    def run(self, worker: Worker, progress: Progress) -> Result | list[Result]:
        """Call the function in the worker. An error names the file."""
        with prefix_errors(self.path):
            if self.needs_blender:
                require_blender(f"reading {self.path.suffix} files")
            return worker.run(self.function, progress, path=self.path, **self.arguments)


def run_batch(
    task: BatchTask,
    sources: Sequence[Path],
    options: BatchOptions,
    progress: Progress,
    announce: Callable[[Result], None],
) -> list[Result]:
    """Run a task on each file in a worker process, and return the results in the files' order.

    `announce` is called with each result as soon as it is known.
    """
    results: dict[Path, list[Result]] = {}
    stamps: dict[Path, str] = {}  # of the files that are to be run
    ledger = task.ledger

    def finish(source: Path, found: list[Result], skipped: bool = False) -> None:
        results[source] = [with_status(source, result, skipped) for result in found]
        for result in results[source]:
            announce(result)

    def skip_or_queue(source: Path) -> None:
        check_readable(source)
        task.needs_blender(source)
        stamp = ledger.stamp(source) if ledger else ""
        if ledger and not options.force and (outputs := ledger.finished_outputs(source, stamp)):
            finish(source, [{"output": str(path)} for path in outputs], skipped=True)
        else:
            stamps[source] = stamp

    for source in sources:
        if refusal := attempt(skip_or_queue, source):
            finish(source, as_results(refusal))
    queued = list(stamps)
    jobs = [
        _FileJob(
            task.function,
            source.absolute() if options.scheduler else source,
            arguments,
            task.needs_blender(source),
        )
        for source, arguments in zip(queued, task.arguments(queued), strict=True)
    ]
    total = _TotalProgress(len(jobs), progress)
    finished = (
        _run_on_cluster(jobs, options) if options.scheduler else _run_here(jobs, options, total)
    )
    with closing(finished):
        for index, outcome in finished:
            source, found = queued[index], as_results(outcome)
            if ledger and (outputs := [path for result in found for path in _outputs(result)]):
                is_complete = not any("error" in result for result in found)
                ledger.record(source, stamps[source] if is_complete else None, outputs)
            finish(source, found)
            total.report(index, 1.0)
    return [result for source in sources for result in results[source]]


def as_results(outcome: _Outcome, action: str | None = None) -> list[Result]:
    """What a job returned, as a list. An error becomes one result, with this `action`."""
    if isinstance(outcome, AnimaticaError):
        return [{"action": action, "error": str(outcome)}]
    return outcome if isinstance(outcome, list) else [outcome]


def _outputs(result: Result) -> list[Path]:
    """The files that a result says were written."""
    return list(map(Path, [result["output"]] if "output" in result else result.get("outputs", ())))


def with_status(source: Path | None, result: Result, skipped: bool = False) -> Result:
    """A task's result with its "input" (None is the open scene) and its "status" in front."""
    status = "failed" if "error" in result else "written"
    return {"input": source and str(source), "status": "skipped" if skipped else status, **result}


def summary(results: list[Result]) -> dict[str, Any]:
    """The results, and how many are "written", "skipped" and "failed", as `--json` prints them."""
    statuses = [result["status"] for result in results]
    counts = {status: statuses.count(status) for status in ("written", "skipped", "failed")}
    return {**counts, "results": results}


class _TotalProgress:
    """Reports the mean progress of many jobs, which may run on several threads."""

    def __init__(self, job_count: int, progress: Progress) -> None:
        self._fractions, self._progress = [0.0] * job_count, progress
        self._sum, self._done, self._lock = 0.0, 0, threading.Lock()

    def report(self, index: int, fraction: float, _label: str = "") -> None:
        """Record how far one job is, from 0 to 1."""
        with self._lock:
            self._sum += fraction - self._fractions[index]
            self._fractions[index] = fraction
            if fraction == 1.0:
                self._done += 1
            job_count = len(self._fractions)
            self._progress.report(self._sum / job_count, f"{self._done} of {job_count} files")


def _run_here(jobs: Sequence[_FileJob], options: BatchOptions, total: _TotalProgress) -> _Finished:
    """Run the jobs in local worker processes, and yield each as it finishes. Closing cancels."""
    with ExitStack() as stack:
        workers = {
            needs_blender: stack.enter_context(Worker(options.timeout, needs_blender))
            for needs_blender in (False, True)
        }
        threads = ThreadPoolExecutor(options.jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        indices = {}
        for index, job in enumerate(jobs):
            progress = Progress(partial(total.report, index))
            stack.callback(progress.cancel)
            indices[threads.submit(attempt, job.run, workers[job.needs_blender], progress)] = index
        for future in as_completed(indices):
            yield indices[future], future.result()


def _run_on_cluster(jobs: Sequence[_FileJob], options: BatchOptions) -> _Finished:
    """Run the jobs on Dask workers that have this package, and yield each as it finishes."""
    require_extra("cluster", "--scheduler")
    import distributed

    try:
        client = distributed.Client(options.scheduler, timeout=_CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise AnimaticaError(
            f"cannot reach the Dask scheduler at {options.scheduler}; check the address"
        ) from error
    with client:
        futures = [client.submit(_run_in_dask, job, options.timeout, pure=False) for job in jobs]
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures):
            index = indices[future.key]
            if future.status == "finished":
                yield index, future.result()
            else:
                cause = future.exception() if future.status == "error" else future.status
                yield index, AnimaticaError(f"{jobs[index].path}: the cluster failed: {cause}")


_lasting_worker = cache(Worker)  # its processes end when the Dask worker does


def _run_in_dask(job: _FileJob, timeout: float) -> _Outcome:
    """The outcome of one job, which a Dask worker passes on to a worker process of ours."""
    return attempt(job.run, _lasting_worker(timeout, job.needs_blender), Progress())


def find_motion_files(given: Sequence[Path], ignored: Collection[Path] = ()) -> list[Path]:
    """The given files, and the motion files at any depth in the given folders, each once.

    The search leaves out hidden names, and the files and folders whose real paths are `ignored`.
    """
    found: dict[Path, Path] = {}
    for path in given:
        for source in _motion_files_under(path, ignored) if path.is_dir() else [path]:
            found.setdefault(source.resolve(), source)
    if not found:
        raise AnimaticaError(f"{given[0]}: no motion files here ({' '.join(EXTENSIONS)})")
    return list(found.values())


def _motion_files_under(top: Path, ignored: Collection[Path]) -> Iterator[Path]:
    """The motion files in a folder, in order of name, then those of its sub-folders."""

    def visible(parent: str, names: list[str]) -> list[Path]:
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        return [path for path in paths if path.resolve() not in ignored]

    for parent, folders, files in os.walk(top):
        folders[:] = [folder.name for folder in visible(parent, folders)]
        files = [name for name in files if Path(name).suffix.lower() in EXTENSIONS]
        yield from (path for path in visible(parent, files) if not _is_sidecar(path))


def _is_sidecar(path: Path) -> bool:
    """Whether the file is one of our plans, role maps, shots or specs, which hold no motion."""
    if path.suffix.lower() == ".json" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return bool(stated_kind(file.read(_HEADER_BYTES)))
    return path.name.endswith(".landmarks.npz")
