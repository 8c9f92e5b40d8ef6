"""Indexes motion files into a library, in worker processes. Only what has changed is read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import AnimaticaError, UsageError
from ...failures import attempt
from ...files import job_inputs, prefix_errors, real_path, recording_inputs
from ...formats.options import ReadOptions
from ...library.catalog import open_catalog
from ...library.labels import TableRow, read_table, rows_by_file
from ...library.records import index_clip
from ...library.search.tags import suggest_tags
from ...library.store import FROM_TABLE, SUGGESTED, FileRecord, Store, StoredLabel
from ...notes import Note, info, warning
from ...progress import Progress
from ...words import listed, valid_text
from ..batch import BatchOptions, BatchTask, Result, find_files, run_batch
from ..batch.runner import JobInputs, is_read_by_blender
from ..options import Option
from ..reader import open_source

_ANALYSIS_VERSION = 1  # raise it when cleaning or measuring changes, so that `add` indexes anew


@dataclass(frozen=True)
class AddOptions:
    labels: Path | None = Option(
        "a CSV or TSV with the columns file and description", Path, "TABLE"
    ).field()
    batch: BatchOptions = field(default_factory=BatchOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)


def add_files(
    store: Store, given: Sequence[Path], options: AddOptions, progress: Progress
) -> Result:
    """Index files and folders, and drop from the library what has gone from those folders.

    Returns the numbers of files "indexed", "unchanged", "failed" and "removed", the library's
    "clips", the "errors" and the "notes".
    """
    if options.reading.action or options.reading.frames:
        raise UsageError("the library indexes whole files, so it takes no action and no frames")
    rows = read_table(options.labels) if options.labels else []
    folders = [real_path(path) for path in given if path.is_dir()]
    missing = [path for path in store.files() if not path.exists()]
    gone = [path for path in missing if any(map(path.is_relative_to, folders))]
    found = attempt(find_files, given, {store.folder})
    if isinstance(found, AnimaticaError) and not gone:
        raise found
    # A link keeps its own name. A table of labels is a CSV, as a robot's motion is.
    paths = [] if isinstance(found, AnimaticaError) else found.files
    files = [indexed_path(path) for path in paths if not _is_table(path)]

    if gone:
        store.remove_files(gone)
    matched = list(rows_by_file(rows, files))
    if matched:
        store.put_labels(
            StoredLabel(path, row.action, FROM_TABLE, row.description, row.credit)
            for row, named in matched
            for path in named
        )
    totals = index_files(store, dict.fromkeys(files), options, progress)
    notes = _table_notes(store, matched)
    if elsewhere := [str(path) for path in missing if path not in gone]:
        text = f"The library still has {listed(elsewhere, 1)}, which cannot be found"
        notes.append(info("files_missing", f"{text}; `animatica library remove` drops a folder"))
    return totals | {"removed": len(gone), "notes": notes}


def indexed_path(path: Path) -> Path:
    """The path that the library knows a file by: absolute, with its own name if it is a link."""
    return real_path(path) if path.is_dir() else real_path(path.parent) / path.name


def _is_table(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and isinstance(attempt(read_table, path), list)


def _table_notes(store: Store, matched: Sequence[tuple[TableRow, list[Path]]]) -> list[Note]:
    """Notes on the rows of a table that labelled nothing, or more than one file."""
    takes = {(file, record.take_name) for file, record in store.clips()}
    unmatched = [
        f"{row.file} {row.action}".strip()
        for row, named in matched
        if not any(not row.action or (file, row.action) in takes for file in named)
    ]
    notes = []
    if unmatched:
        text = f"No file or action here matches the table's {listed(unmatched)}"
        notes.append(warning("labels_unmatched", text))
    if shared := [row.file for row, named in matched if len(named) > 1]:
        text = (
            f"The table's {listed(shared)} labelled several files; add folders to tell them apart"
        )
        notes.append(warning("labels_shared", text))
    return notes


def refresh(store: Store, progress: Progress) -> None:
    """Bring what depends on the whole library up to date: suggested tags, and labels' vectors."""
    catalog = open_catalog(store)
    unlabelled = [entry for entry in catalog.entries if entry.origin in ("", SUGGESTED)]
    if unlabelled:
        tags = zip(unlabelled, suggest_tags(catalog, unlabelled, progress), strict=True)
        store.put_labels(StoredLabel(e.file, e.record.action, SUGGESTED, tag) for e, tag in tags)
    catalog = open_catalog(store)
    if catalog.model and catalog.entries:
        progress.report(1.0, "Reading the labels")
        _ = catalog.label_vectors


def index_files(
    store: Store,
    files: Mapping[Path, list[str] | None],
    options: AddOptions,
    progress: Progress,
) -> Result:
    """Index each file's listed actions, or all for None, unless the library has it as it is."""
    known, reading = store.files(), replace(options.reading, allow_missing=True)
    current = {} if options.batch.force else known
    changed = [path for path in files if not _is_current(current.get(path), reading)]

    def inputs(paths: list[Path]) -> list[JobInputs]:
        shared = {"reading": reading, "folder": store.arrays_folder}
        return [JobInputs(shared | {"actions": files[path]}) for path in paths]

    def keep(result: Result) -> None:
        if result.get("clips"):
            record = FileRecord(result["stamp"], tuple(result["linked"]))
            store.put_file(Path(result["input"]), record, result["clips"])

    task = BatchTask(index_file, inputs, is_read_by_blender)
    results = run_batch(task, changed, options.batch, progress, keep)
    if stale := [path for path in _failed(results) if path in known]:
        store.remove_files(stale)  # their clips are no longer what those files hold
    refresh(store, progress)
    return {
        "library": str(store.folder),
        "clips": len(open_catalog(store).entries),
        "indexed": len(changed) - len(_failed(results)),
        "unchanged": len(files) - len(changed),
        "failed": len(_failed(results)),
        "errors": [result["error"] for result in results if "error" in result],
    }


def _failed(results: Sequence[Result]) -> set[Path]:
    """The files of which no clip was indexed."""
    succeeded = {result["input"] for result in results if result.get("clips")}
    return {Path(result["input"]) for result in results if result["input"] not in succeeded}


def _is_current(record: FileRecord | None, reading: ReadOptions) -> bool:
    """Whether a file is indexed as it is now. With no reading options, those it had still hold."""
    if record is None:
        return False
    files_hash, _, reading_hash = record.stamp.partition(" ")
    is_read_alike = reading == ReadOptions(allow_missing=True) or reading_hash == _hash(reading)
    return is_read_alike and files_hash == _files_hash(record.linked)


def _files_hash(files: Sequence[Path]) -> str:
    """A hash that changes when a file's size or date does, or the way that we measure clips."""
    stats = (file.stat() for file in files if file.exists())
    return _hash((sorted((stat.st_size, stat.st_mtime_ns) for stat in stats), _ANALYSIS_VERSION))


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def index_file(
    path: Path, actions: list[str] | None, reading: ReadOptions, folder: Path, progress: Progress
) -> list[Result]:
    """A worker's job: write the arrays of a file's takes into `folder`.

    The first result has the file's "clips", its "stamp", and the files that it "linked", itself
    included. Each action that failed has a result after that.
    """
    with recording_inputs([path]):
        source = open_source(path, reading, progress)
        linked = job_inputs()
    stamp, is_single = f"{_files_hash(linked)} {_hash(reading)}", len(source.actions) < 2
    names = [""] if is_single else actions or list(source.actions)

    def index_action(number: int, action: str) -> object:
        progress.report(number / len(names), action)
        arrays = _hash((str(path), action, stamp)) + ".npz"
        with prefix_errors(path), prefix_errors(f"action {action!r}" if action else path):
            clip = source.clip(action or None)
            return index_clip(clip, valid_text(action), folder / arrays, progress)

    outcomes = [attempt(index_action, number, action) for number, action in enumerate(names)]
    clips = [outcome for outcome in outcomes if not isinstance(outcome, AnimaticaError)]
    errors = [
        {"error": str(outcome)} for outcome in outcomes if isinstance(outcome, AnimaticaError)
    ]
    return [{"clips": clips, "stamp": stamp, "linked": linked}, *errors]
