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
from . import indexing, settings
from .background import BackgroundCall
from .settings import Example

Q = TypeVar("Q")
T = TypeVar("T")

_MAX_RESULTS = 40
_REFRESH_INTERVAL = 5.0  # seconds between two looks at a library that is being indexed
_one_at_a_time = threading.Lock()  # so that the catalog and the text model are each read once


class Query(Generic[Q, T]):
    """A slow function of the library and of one question, whose last answer is remembered."""

    def __init__(self, answer: Callable[[Q, Progress], T]) -> None:
        self._answer = answer
        self._asked: tuple[Q, object] | None = None  # the question, and the library's state then
        self._call: BackgroundCall[T] | None = None
        self._finished: BackgroundCall[T] | None = None

    def ask(self, question: Q) -> BackgroundCall[T] | None:
        """The latest finished call, which while this `is_busy` is that of an earlier question.

        It returns at once, unless Blender has no window: then it waits for the answer.
        """
        if self._call and self._call.is_done:
            self._finished = self._call
        asked = question, _library_state()
        is_new_question = self._asked is None or self._asked[0] != question
        if is_new_question or (asked != self._asked and not self.is_busy):
            if self._call:
                self._call.progress.cancel()
            self._asked, self._call = asked, BackgroundCall(partial(self._work, question))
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
        self._asked = self._call = self._finished = None

    def _work(self, question: Q, progress: Progress) -> T:
        with _one_at_a_time:
            progress.check()  # the user may have typed on
            return self._answer(question, progress)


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


@dataclass(frozen=True)
class Results:
    matches: list[Match]
    notes: list[Note] = field(default_factory=list)


def _contents(_question: None, _progress: Progress) -> Contents:
    store = Store()
    parents = Counter(entry.file.parent for entry in open_catalog(store).entries)
    tops: Counter[Path] = Counter()
    for folder, clips in parents.items():
        above = [each for each in (folder, *folder.parents) if each in parents]
        is_starter = folder.is_relative_to(store.starter_folder)
        tops[store.starter_folder if is_starter else above[-1]] += clips
    model_files = (TEXT_MODEL.local_path(file, store.model_folder) for file in TEXT_MODEL.files)
    starter_clips, has_model = (
        tops.pop(store.starter_folder, 0),
        all(map(Path.is_file, model_files)),
    )
    return Contents(parents.total(), starter_clips, dict(sorted(tops.items())), has_model)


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
