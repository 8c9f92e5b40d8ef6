"""Indexes motion files into a library, in worker processes. Only what has changed is read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import AnimaticaError, UsageError
from ...failures import attempt
from ...files import PathLike, job_inputs, prefix_errors, real_path, recording_inputs
from ...formats.options import ReadOptions
from ...library.catalog import open_catalog
from ...library.downloads import PACKS, STARTER, fetch
from ...library.labels import read_table, rows_by_file
from ...library.records import index_clip
from ...library.search.tags import suggest_tags
from ...library.starter import starter_clips
from ...library.store import FROM_TABLE, SUGGESTED, FileRecord, Store, StoredLabel
from ...notes import Note, warning
from ...progress import Progress
from ...words import count, listed, valid_text
from ..batch import BatchOptions, BatchTask, Result, find_motion_files, run_batch
from ..generating import require_online_access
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
    rows = read_table(options.labels) if options.labels else []
    folders = [real_path(path) for path in given if path.is_dir()]
    known = [path for path in store.files() if any(map(path.is_relative_to, folders))]
    if gone := [path for path in known if not path.exists()]:
        store.remove_files(gone)
    ignored = {store.folder, *([real_path(options.labels)] if options.labels else [])}
    files = [real_path(path) for path in find_motion_files(given, ignored)]

    labels, unmatched = [], []
    for row, named in rows_by_file(rows, files):
        labels += [
            StoredLabel(p, row.action, FROM_TABLE, row.description, row.credit) for p in named
        ]
        unmatched += [] if named else [row.file]
    notes: list[Note] = []
    if unmatched:
        text = (
            f"No file here matches {count(len(unmatched), 'row')} of the table: {listed(unmatched)}"
        )
        notes.append(warning("labels_unmatched", text))
    if labels:
        store.put_labels(labels)
    totals = _index(store, dict.fromkeys(files), options, progress)
    return totals | {"removed": len(gone), "notes": notes}


def install_pack(
    store: Store,
    name: str,
    source: PathLike | None,
    batch: BatchOptions,
    progress: Progress,
    may_go_online: bool = False,  # Blender's main thread has checked that already
) -> Result:
    """Download "starter" or "text-model" into the library, and put it to use.

    `source` is a folder or a URL to take it from. Returns the number of files "downloaded", and for
    the starter set also what `add_files` does.
    """
    if name not in PACKS:
        raise UsageError(f"the downloads are {listed(PACKS)}, not {name!r}")
    pack, is_url = PACKS[name], isinstance(source, str) and "://" in source
    origin = str(source) if is_url else Path(source) if source else None
    if not (isinstance(origin, Path) or may_go_online):
        require_online_access(origin or pack.host)
    folder = store.starter_folder if pack is STARTER else store.model_folder
    result: Result = {"downloaded": fetch(pack, folder, origin, progress)}
    if pack is STARTER:
        return result | _add_starter(store, batch, progress)
    refresh(store, progress)
    return result | {"library": str(store.folder)}


def _add_starter(store: Store, batch: BatchOptions, progress: Progress) -> Result:
    """Index the starter set, which has been downloaded, with its labels. Returns as `add_files`."""
    actions: dict[Path, list[str]] = {}
    labels = []
    for clip in starter_clips():
        path = store.starter_folder / clip.path
        actions.setdefault(path, []).append(clip.action)
        labels.append(StoredLabel(path, clip.action, FROM_TABLE, clip.label, clip.credit))
    store.put_labels(labels)
    # The files with most takes go first, so that no worker is left alone with one at the end.
    files = dict(sorted(actions.items(), key=lambda item: -len(item[1])))
    totals = _index(store, files, AddOptions(batch=batch), progress)
    return totals | {"removed": 0, "notes": []}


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


def _index(
    store: Store,
    files: Mapping[Path, list[str] | None],
    options: AddOptions,
    progress: Progress,
) -> Result:
    """Index each file's listed actions, or all for None, unless the library has it as it is."""
    known, reading = store.files(), replace(options.reading, allow_missing=True)
    current = {} if options.batch.force else known
    changed = [path for path in files if not _is_current(current.get(path), reading)]

    def arguments(paths: list[Path]) -> list[dict[str, object]]:
        shared = {"reading": reading, "folder": store.arrays_folder}
        return [shared | {"actions": files[path]} for path in paths]

    def keep(result: Result) -> None:
        if result.get("clips"):
            record = FileRecord(result["stamp"], tuple(result["linked"]))
            store.put_file(Path(result["input"]), record, result["clips"])

    results = run_batch(BatchTask(index_file, arguments), changed, options.batch, progress, keep)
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
    compared = 1 if reading == ReadOptions(allow_missing=True) else 2
    return record.stamp.split()[:compared] == _stamp(record.linked, reading).split()[:compared]


def _stamp(files: Sequence[Path], reading: ReadOptions) -> str:
    """Two hashes: of the files' sizes and dates and of how we measure, and of how they are read."""
    stats = (file.stat() for file in files if file.exists())
    state = sorted((stat.st_size, stat.st_mtime_ns) for stat in stats), _ANALYSIS_VERSION
    return f"{_hash(state)} {_hash(reading)}"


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
    stamp, is_single = _stamp(linked, reading), len(source.actions) < 2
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
