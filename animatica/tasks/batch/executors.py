"""Where a batch's jobs run: in worker processes on this machine, or on a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...errors import AnimaticaError
from ...failures import attempt
from ...files import job_inputs, prefix_errors, real_path, recording_inputs
from ...progress import Progress
from ..environment import require_blender, require_extra
from ..worker import Worker, current_folder
from .results import Outcome, Result

_Done = tuple[Outcome, list[Path]]  # a job's outcome, and the other files that it read
_Finished = Generator[tuple[int, _Done], None, None]  # each job by its index, as it finishes

_LAST_STAGE = 0.9  # a job that has not ended counts as no farther, whatever its stage reports
_CONNECT_TIMEOUT = 10  # seconds to wait for a Dask scheduler


@dataclass(frozen=True)
class FileJob:
    """One call of a batch's function, as it is handed to a thread or to a cluster.

    It may replace none of the `protected` files. Relative paths start from `folder`, if given.
    """

    function: Callable[..., Result | list[Result]]
    path: Path
    arguments: dict[str, Any]
    protected: Sequence[Path]
    needs_blender: bool
    folder: str | None = None

    def run(self, worker: Worker, progress: Progress) -> _Done:
        """Call the function in the worker."""
        with recording_inputs(self.protected):
            outcome = attempt(self._call, worker, progress)
            known = {real_path(Path(self.folder or "", self.path)), *self.protected}
            return outcome, sorted(set(job_inputs()) - known)

    def _call(self, worker: Worker, progress: Progress) -> Result | list[Result]:
        with prefix_errors(self.path):
            if self.needs_blender:
                require_blender(f"reading {self.path.suffix} files")
            arguments = {"path": self.path, **self.arguments}
            return worker.run_in(self.folder, self.function, progress, arguments)


class TotalProgress:
    """Reports the mean progress of many jobs, which may run on several threads."""

    def __init__(self, job_count: int, progress: Progress) -> None:
        self._fractions, self._progress = [0.0] * job_count, progress
        self._sum, self._done, self._lock = 0.0, 0, threading.Lock()

    def report(self, index: int, fraction: float, _label: str = "") -> None:
        """Record how far one job is, from 0 to 1. Each of a job's stages may count from 0 again."""
        self._advance(index, min(fraction, _LAST_STAGE))

    def finish(self, index: int) -> None:
        self._done += 1
        self._advance(index, 1.0)

    def _advance(self, index: int, fraction: float) -> None:
        with self._lock:
            self._sum += max(fraction - self._fractions[index], 0.0)
            self._fractions[index] = max(fraction, self._fractions[index])
            job_count = len(self._fractions)
            self._progress.report(self._sum / job_count, f"{self._done} of {job_count} files")


def run_here(
    jobs: Sequence[FileJob], processes: int, timeout: float, total: TotalProgress
) -> _Finished:
    """Run the jobs in local worker processes. Closing the generator cancels them."""
    with ExitStack() as stack:
        workers = {
            needs_blender: stack.enter_context(Worker(timeout, needs_blender))
            for needs_blender in (False, True)
        }
        threads = ThreadPoolExecutor(processes)
        stack.callback(threads.shutdown, cancel_futures=True)
        indices = {}
        for index, job in enumerate(jobs):
            progress = Progress(partial(total.report, index))
            stack.callback(progress.cancel)
            indices[threads.submit(job.run, workers[job.needs_blender], progress)] = index
        for future in as_completed(indices):
            yield indices[future], future.result()


def run_on_cluster(jobs: Sequence[FileJob], scheduler: str, timeout: float) -> _Finished:
    """Run the jobs on Dask workers that have this package and see the same paths."""
    require_extra("cluster", "--scheduler")
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise AnimaticaError(
            f"cannot reach the Dask scheduler at {scheduler}; check the address"
        ) from error
    with client:
        from_here = (replace(job, folder=current_folder()) for job in jobs)
        futures = [client.submit(_run_in_dask, job, timeout, pure=False) for job in from_here]
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures):
            index = indices[future.key]
            if future.status == "finished":
                yield index, future.result()
            else:
                cause = future.exception() if future.status == "error" else future.status
                message = f"{jobs[index].path}: the cluster failed: {cause}"
                yield index, (AnimaticaError(message), [])


_lasting_worker = cache(Worker)  # its processes end when the Dask worker does


def _run_in_dask(job: FileJob, timeout: float) -> _Done:
    """Run one job on a Dask worker, which passes it on to a worker process of ours."""
    return job.run(_lasting_worker(timeout, job.needs_blender), Progress())
