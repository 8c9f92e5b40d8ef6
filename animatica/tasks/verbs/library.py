"""The library's verbs, on the library that ANIMATICA_LIBRARY names, or the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from ...errors import UsageError
from ...files import PathLike, prefix_errors
from ...formats.options import ReadOptions
from ...library.catalog import open_catalog
from ...library.search.by_text import search_notes
from ...library.store import Store
from ...progress import Progress
from ..batch import BatchOptions, Result
from ..library.indexing import AddOptions, add_files
from ..library.interface import Library, Match
from ..library.packs import install_pack
from ..options import Option, parse_count
from ..reader import file_task, read_file


@dataclass(frozen=True)
class GetOptions:
    source: str | None = Option(
        "a folder, or a mirror's URL, that is laid out as the download is",
        metavar="FOLDER",
        flag="--from",
    ).field()
    batch: BatchOptions = field(default_factory=BatchOptions)


@dataclass(frozen=True)
class SearchOptions:
    like: Path | None = Option("find motion like this file's", Path, "FILE").field()
    limit: int = Option("the most results (default: %(default)s)", parse_count, "N").field(10)
    reading: ReadOptions = field(default_factory=ReadOptions)


def get_pack(name: str, options: GetOptions, progress: Progress) -> Result:
    return install_pack(Store(), name, options.source, options.batch, progress)


def add_folders(paths: Sequence[Path], options: AddOptions, progress: Progress) -> Result:
    return add_files(Store(), paths, options, progress)


def remove_folders(paths: Sequence[PathLike]) -> Result:
    return {"removed": Library().remove(*paths)}


def label_clip(name: str, text: str) -> Result:
    return _as_json(Library().label(name, text))


def list_clips() -> Result:
    library = Library()
    return {"library": str(library.folder), "results": list(map(_as_json, library.clips()))}


def search(text: str, options: SearchOptions, progress: Progress) -> Result:
    """The "results" for a text, or for the example `options.like`, best first."""
    if bool(text) == bool(options.like):
        raise UsageError("give either TEXT or --like FILE")
    library, catalog = Library(), open_catalog(Store())
    catalog.require_clips()
    if options.like:
        with file_task([options.like]) as worker, prefix_errors(options.like):
            example = read_file(options.like, options.reading, worker, progress)
            found = library.search(like=example, limit=options.limit, progress=progress)
        notes = list(example.notes)
    else:
        found, notes = library.search(text, limit=options.limit), search_notes(catalog, text)
    return {"results": list(map(_as_json, found)), "notes": notes}


def _as_json(match: Match) -> Result:
    public = {each.name: getattr(match, each.name) for each in fields(match) if each.repr}
    return public | {"file": str(match.file), "frames": list(match.frames)}
