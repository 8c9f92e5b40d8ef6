"""What the panels show of the library. It is worked out on a thread, and kept until it changes."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import bpy

from ...library.catalog import open_catalog
from ...library.downloads import TEXT_MODEL
from ...library.search.by_text import search_notes
from ...library.store import Store
from ...notes import Note
from ...progress import Progress
from ...synthesis.from_text.alternatives import ClauseMatches, clause_matches
from ...tasks.library.interface import Library, Match
from ..background import BackgroundCall
from . import indexing, settings
from .settings import Example

Q = TypeVar("Q")
T = TypeVar("T")

_MAX_RESULTS = 40
_REFRESH_INTERVAL = 5.0  # seconds between two looks at a library that is being indexed
_one_at_a_time = threading.Lock()  # so that the catalog and the text model are each read once


class Query(Generic[Q, T]):
    """A slow function of the library and of one question, whose last answer is remembered."""

    def __init__(self, function: Callable[[Q, Progress], T]) -> None:
        self._function = function
        self._question: Q | None = None  # of the latest call
        self._library_state: object = None  # when that began
        self._call: BackgroundCall[T] | None = None
        self._finished: BackgroundCall[T] | None = None

    def ask(self, question: Q) -> BackgroundCall[T] | None:
        """The latest finished call, which while this `is_busy` is that of an earlier question.

        It returns at once, unless Blender has no window: then it waits for the answer.
        """
        if self._call and self._call.is_done:
            self._finished = self._call
        state = _library_state()
        is_new_question = self._call is None or question != self._question
        is_stale = state != self._library_state and not self.is_busy
        if is_new_question or is_stale:
            if self._call:
                self._call.progress.cancel()
            self._question, self._library_state = question, state
            self._call = BackgroundCall(partial(self._work, question))
        if bpy.app.background and self._call:
            self._call.wait()
            self._finished = self._call
        return self._finished

    @property
    def is_busy(self) -> bool:
        return self._call is not self._finished

    @property
    def result(self) -> T | None:
        """The answer that `ask` last gave."""
        return self._finished.result if self._finished else None

    def forget(self) -> None:
        self._question = self._call = self._finished = None

    def _work(self, question: Q, progress: Progress) -> T:
        with _one_at_a_time:
            progress.check()  # the user may have typed on
            return self._function(question, progress)


def _library_state() -> object:
    """A value that changes when the library does, but only now and then while it is indexed."""
    if indexing.running():
        return time.monotonic() // _REFRESH_INTERVAL
    store = Store()
    return store.folder, store.revision(), indexing.latest


@dataclass(frozen=True)
class Contents:
    """How many clips the library has: in all, of the starter set, and under each other folder."""

    clips: int
    starter_clips: int
    folders: dict[Path, int]
    has_model: bool

    def short_name(self, folder: Path) -> str:
        """A folder's name, after as many of its parents' as tell it from the other folders."""
        others = [each.parts for each in self.folders if each != folder]
        length = 1
        while any(parts[-length:] == folder.parts[-length:] for parts in others):
            length += 1
        return str(Path(*folder.parts[-length:]))


@dataclass(frozen=True)
class Results:
    matches: list[Match]
    notes: list[Note] = field(default_factory=list)


def _contents(_question: None, _progress: Progress) -> Contents:
    store = Store()
    clips_in = Counter(entry.file.parent for entry in open_catalog(store).entries)
    starter_clips = 0
    clips_under: Counter[Path] = Counter()
    for folder, clips in clips_in.items():
        if folder.is_relative_to(store.starter_folder):
            starter_clips += clips
        else:
            outermost = next(
                each for each in (*reversed(folder.parents), folder) if each in clips_in
            )
            clips_under[outermost] += clips
    model_files = (TEXT_MODEL.local_path(file, store.model_folder) for file in TEXT_MODEL.files)
    has_model = all(map(Path.is_file, model_files))
    return Contents(clips_in.total(), starter_clips, dict(sorted(clips_under.items())), has_model)


def _search(wanted: str | Example, progress: Progress) -> Results:
    """The clips that are like an example or a text. For no text, all of them."""
    library = Library()
    if isinstance(wanted, Example):
        return Results(library.search(like=wanted.clip, limit=_MAX_RESULTS, progress=progress))
    if not wanted:
        return Results(library.clips())
    notes = search_notes(open_catalog(Store()), wanted)
    return Results(library.search(wanted, limit=_MAX_RESULTS), notes)


def _clauses(prompt: str, _progress: Progress) -> list[ClauseMatches]:
    return clause_matches(open_catalog(Store()), prompt)


contents = Query(_contents)
search = Query(_search)
sentence_clauses = Query(_clauses)
segment_clauses = Query(_clauses)


def search_results() -> BackgroundCall[Results] | None:
    """The latest finished search for the example or the panel's text. None if nothing is sought."""
    fields = settings.browser()
    wanted = settings.example or fields.query.strip()
    if not wanted and not fields.show_all:
        search.forget()
        return None
    return search.ask(wanted)


def forget_all() -> None:
    """Drop every answer, the example that was searched by, and the last report of indexing."""
    for query in (contents, search, sentence_clauses, segment_clauses):
        query.forget()
    settings.example = indexing.latest = None
