"""Where a batch's jobs run: in worker processes here, or in those of a Dask cluster."""

import queue
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from typing import Any

from ..errors import AnimaticaError, Cancelled
from ..files import blaming
from ..formats.table import format_of
from ..progress import Progress
from .environment import require, require_blender
from .exporting import Outcome, export_actions
from .worker import Worker

Job = dict[str, Any]  # the arguments of `export_actions`
Workers = dict[bool, Worker]  # by whether it opens scenes; each starts at its first job
Finished = Generator[tuple[int, list[Outcome]], None, None]

_on_cluster = threading.local()


def _attempt(workers: Workers, job: Job, progress: Progress) -> list[Outcome]:
    opens_scenes = format_of(job["path"]).in_blender
    try:
        with blaming(job["path"]):
            if opens_scenes:
                require_blender(f"reading {job['path'].suffix} files")
            return workers[opens_scenes].run(export_actions, progress, **job)
    except Cancelled:
        raise
    except AnimaticaError as error:
        return [{"action": None, "error": str(error)}]


def run_here(
    jobs: Sequence[Job], processes: int, timeout: float, parts: Sequence[Progress]
) -> Finished:
    """Each job's number and outcomes, as it finishes. `parts` follow the jobs, one each."""
    idle: queue.LifoQueue[Workers] = queue.LifoQueue()

    def run(number: int) -> tuple[int, list[Outcome]]:
        workers = idle.get()
        try:
            return number, _attempt(workers, jobs[number], parts[number])
        finally:
            idle.put(workers)

    with ExitStack() as stack:
        for _ in range(processes):
            idle.put({kind: stack.enter_context(Worker(timeout, kind)) for kind in (False, True)})
        threads = ThreadPoolExecutor(processes)
        stack.callback(threads.shutdown, cancel_futures=True)
        for part in parts:
            stack.callback(part.cancel)
        for future in as_completed([threads.submit(run, number) for number in range(len(jobs))]):
            yield future.result()


def run_on_cluster(jobs: Sequence[Job], scheduler: str, timeout: float) -> Finished:
    """The same on Dask workers that have this package and see the same paths."""
    require("cluster", "--scheduler")
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise AnimaticaError(
            f"cannot reach the Dask scheduler at {scheduler}; check the address"
        ) from error
    with client:
        futures = [client.submit(_cluster_job, job, timeout, pure=False) for job in jobs]
        numbers = {future.key: number for number, future in enumerate(futures)}
        for future in distributed.as_completed(futures):
            number = numbers[future.key]
            if future.status == "finished":
                yield number, future.result()
            else:
                cause = future.exception() if future.status == "error" else future.status
                failure = AnimaticaError(f"{jobs[number]['path']}: the cluster failed: {cause}")
                yield number, [{"action": None, "error": str(failure)}]


def _cluster_job(job: Job, timeout: float) -> list[Outcome]:
    # Each Dask thread keeps its worker process, which ends when the Dask worker does.
    workers = vars(_on_cluster).setdefault("workers", {})
    if timeout not in workers:
        workers[timeout] = {kind: Worker(timeout, kind) for kind in (False, True)}
    return _attempt(workers[timeout], job, Progress())
