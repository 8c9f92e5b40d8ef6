"""Many inputs into one folder. One bad file is reported, and the rest go on."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import AnimaticaError
from ..files import check_readable, job_inputs, real_path, record_inputs
from ..formats.json_fields import own_kind
from ..formats.options import ReadOptions, WriteOptions
from ..formats.table import EXTENSIONS, format_of, named_format, output_format
from ..progress import Progress
from . import pools
from .exporting import Outcome, export_actions, output_for
from .ledger import Ledger
from .naming import safe_name
from .reading import record_links, run_on
from .worker import DEFAULT_SILENCE, Worker


@dataclass(frozen=True)
class Batch:
    inputs: Sequence[Path]
    folder: Path
    reading: ReadOptions
    writing: WriteOptions
    all_actions: bool = False
    jobs: int = 1
    scheduler: str | None = None
    timeout: float = DEFAULT_SILENCE
    force: bool = False


def export_batch(
    batch: Batch, progress: Progress, announce: Callable[[Outcome], None]
) -> dict[str, Any]:
    """Run a batch and return its summary. `announce` hears of each outcome as it comes."""
    folder = batch.folder.absolute()
    if folder.exists() and not folder.is_dir():
        raise AnimaticaError(f"{batch.folder}: this is a file, and a batch needs a folder")
    output_format(output_for(folder, None, batch.writing.format), batch.writing)
    ledger = Ledger(folder)
    sources = _find_inputs(batch.inputs, folder, ledger.outputs())
    results: dict[Path, list[Outcome]] = {}

    def finish(source: Path, outcomes: list[Outcome], skipped: bool = False) -> None:
        results[source] = [_result(source, outcome, skipped) for outcome in outcomes]
        for result in results[source]:
            announce(result)

    waiting, jobs = [], list[pools.Job]()
    for source in sources:
        try:
            stamp = _stamp(source, batch)
        except AnimaticaError as error:
            finish(source, [{"action": None, "error": str(error)}])
            continue
        if outputs := not batch.force and ledger.finished(source, stamp):
            finish(source, [{"output": str(path)} for path in outputs], skipped=True)
            continue
        waiting.append((source, stamp))
        jobs.append(
            {
                "path": source.absolute() if batch.scheduler else source,
                "base": folder / ledger.name_for(source),
                "all_actions": batch.all_actions,
                "reading": batch.reading,
                "writing": batch.writing,
            }
        )
    protected = _inputs_at_risk(sources, [job["base"] for job in jobs], ledger, batch, progress)
    jobs = [job | {"protected": protected} for job in jobs]

    tally = _Tally(len(jobs), progress)
    if batch.scheduler:
        finished = pools.run_on_cluster(jobs, batch.scheduler, batch.timeout)
    else:
        parts = [Progress(partial(tally.report, number)) for number in range(len(jobs))]
        finished = pools.run_here(jobs, batch.jobs, batch.timeout, parts)
    with closing(finished):
        for number, outcomes in finished:
            ledger.record(*waiting[number], outcomes)
            finish(waiting[number][0], outcomes)
            tally.report(number, 1.0, "")
    return summary([outcome for source in sources for outcome in results[source]])


def _inputs_at_risk(
    sources: list[Path], bases: list[Path], ledger: Ledger, batch: Batch, progress: Progress
) -> list[Path]:
    """The batch's inputs, and the files that those link, which lie where an output may go."""
    name = batch.writing.format
    for_each_action = output_for(Path(), "*", name).as_posix()
    candidates = (
        path
        for base in bases
        for path in (output_for(base, None, name), *base.glob(for_each_action))
    )
    existing = {real_path(path) for path in candidates if path.exists()}
    record_inputs(sources)
    # One scene may link the file that another input's output would replace. Only opening it tells.
    if name and named_format(name).in_blender and existing - ledger.outputs():
        with Worker(batch.timeout) as worker:
            for source in sources:
                progress.report(0.0, f"Finding the files that {source.name} links")
                with suppress(AnimaticaError):  # its own job reports that
                    run_on(source, record_links, worker, progress)
    return sorted(existing.intersection(job_inputs()))


def export_open_scene(
    batch: Batch, progress: Progress, announce: Callable[[Outcome], None]
) -> dict[str, Any]:
    """As `export_batch`, for the scene that is open in this Blender."""
    from ..blender.session import open_file

    saved = open_file()
    base = batch.folder / safe_name(saved.stem if saved else "untitled")
    outcomes = export_actions(
        None, base, batch.all_actions, batch.reading, batch.writing, [], progress
    )
    results = [_result(None, outcome, skipped=False) for outcome in outcomes]
    for result in results:
        announce(result)
    return summary(results)


def _result(source: Path | None, outcome: Outcome, skipped: bool) -> Outcome:
    status = "skipped" if skipped else "failed" if "error" in outcome else "written"
    return {"input": source and str(source), "status": status, **outcome}


def summary(results: list[Outcome]) -> dict[str, Any]:
    statuses = [result["status"] for result in results]
    return {s: statuses.count(s) for s in ("written", "skipped", "failed")} | {"results": results}


class _Tally:
    """The progress of many jobs as that of one."""

    def __init__(self, jobs: int, progress: Progress) -> None:
        self._fractions, self._progress = [0.0] * jobs, progress
        self._sum, self._done, self._lock = 0.0, 0, threading.Lock()

    def report(self, number: int, fraction: float, _label: str) -> None:
        with self._lock:
            self._sum += fraction - self._fractions[number]
            self._done += fraction == 1.0
            self._fractions[number], jobs = fraction, len(self._fractions)
            self._progress.report(self._sum / jobs, f"{self._done} of {jobs} files")


def _stamp(source: Path, batch: Batch) -> str:
    """Changes when the input or anything that shapes its outputs does."""
    check_readable(source)
    format_of(source)
    state = source.stat()
    facts = (state.st_size, state.st_mtime_ns, batch.reading, batch.writing, batch.all_actions)
    # Always there for AMASS, so that the files of release 1.0, with their wrong betas, are redone.
    is_amass = batch.writing.format == "amass"
    newer = (batch.writing.betas, batch.writing.hand_pose) if is_amass else ()
    return hashlib.sha256(ascii((*facts, *newer)).encode()).hexdigest()[:16]


def _find_inputs(given: Sequence[Path], folder: Path, earlier_outputs: set[Path]) -> list[Path]:
    """Files as given, and those of known formats in folders, each once."""
    found: dict[Path, Path] = {}
    for path in given:
        for source in _walk(path, folder, earlier_outputs) if path.is_dir() else [path]:
            found.setdefault(source.resolve(), source)
    if not found:
        raise AnimaticaError(f"{given[0]}: no motion files here ({' '.join(EXTENSIONS)})")
    return list(found.values())


def _walk(top: Path, folder: Path, earlier_outputs: set[Path]) -> list[Path]:
    found = []
    for place, folders, files in os.walk(top):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and Path(place, name).resolve() != folder.resolve()
        )
        paths = (Path(place, name) for name in sorted(files) if name[0] != ".")
        found += [
            p
            for p in paths
            if p.suffix.lower() in EXTENSIONS
            and p.resolve() not in earlier_outputs
            and not _is_a_companion(p)
        ]
    return found


def _is_a_companion(path: Path) -> bool:
    """Plans, role maps, shots and capture specs lie beside the motion that they are for."""
    if path.suffix.lower() == ".json" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return bool(own_kind(file.read(400)))
    return path.name.endswith(".landmarks.npz")
