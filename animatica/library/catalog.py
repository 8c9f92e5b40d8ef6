"""`Catalog`: a library as it is at one moment, in memory, to be searched and played."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import Floats, Ints
from ..retargeting.mirroring import mirror
from ..words import valid_text
from . import arrays
from .analysis.features import mirrored_features
from .downloads import TEXT_MODEL
from .labels import label_from_name, says_something
from .records import ClipRecord
from .store import EDITED, FROM_TABLE, SUGGESTED, Store, StoredLabel
from .text.bm25 import Bm25
from .text.clauses import Clause, read_clauses
from .text.minilm import MiniLM
from .text.words import terms

FROM_NAME = "name"  # the origin of a label that is not stored
GET_STARTER = "`animatica library get starter`"
GET_MODEL = "`animatica library get text-model`"
_CACHED_CLIPS = 256  # whose arrays are kept in memory


@dataclass(frozen=True, eq=False)
class Entry:
    """A clip of the library with its label.

    name    is short, has no folder of the user's in it unless needed, and is no other clip's
    origin  of the label: edited, table, name or suggested. Empty if the clip has no label
    credit  the line that its source asks for, or is owed
    """

    file: Path
    record: ClipRecord
    name: str
    label: str
    origin: str
    credit: str

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.label))

    @cached_property
    def clauses(self) -> list[Clause]:
        """Its label, read as a sentence."""
        return read_clauses(self.label)


class Catalog:
    """A library's clips, with what searching them needs. Get one with `open_catalog`."""

    def __init__(self, store: Store, has_model: bool) -> None:
        self.store, self._has_model = store, has_model
        stored = {(each.path, each.action, each.origin): each for each in store.labels()}
        entries = [_labelled(file, record, stored) for file, record in store.clips()]
        self.entries = _with_distinct_names(entries)

    def require_clips(self) -> None:
        if not self.entries:
            raise AnimaticaError(
                f"the library is empty; run {GET_STARTER}, or `animatica library add FOLDER`"
            )

    def named(self, name: str) -> Entry | None:
        """The clip of this name, in any letter case."""
        return self._by_name.get(name.casefold())

    def required(self, name: str) -> Entry:
        """`named`, but raises if there is none."""
        if (entry := self.named(name)) is None:
            raise AnimaticaError(f"the library has no clip {name!r}; a search shows the names")
        return entry

    def motion(self, entry: Entry, mirrored: bool = False) -> Clip:
        """A clip's motion as it was indexed: clean, on SOMA-30, at 30 fps."""
        return _motion(self._arrays(entry), mirrored)

    def features(
        self, entry: Entry, mirrored: bool = False, frames: Ints | slice = slice(None)
    ) -> Floats:
        """A clip's `pose_features`, on all or some of its frames."""
        features = _features(self._arrays(entry))[frames]
        return mirrored_features(features) if mirrored else features

    @cached_property
    def words(self) -> Bm25:
        return Bm25([terms(entry.label) for entry in self.entries])

    @cached_property
    def model(self) -> MiniLM | None:
        """The text model, if the user has downloaded it."""
        return _model(self.store.model_folder) if self._has_model else None

    @cached_property
    def label_vectors(self) -> Floats:
        """The model's embedding (N, 384) of each clip's label, or zeros for one that has none."""
        assert self.model
        known = self.store.vectors()
        if missing := sorted({entry.label for entry in self.entries} - known.keys()):
            new = dict(zip(missing, self.model.encode(missing), strict=True))
            with suppress(AnimaticaError):  # a library that is read-only can still be searched
                self.store.put_vectors(new)
            known |= new
        return np.array([known[entry.label] * bool(entry.label) for entry in self.entries])

    @cached_property
    def _by_name(self) -> dict[str, Entry]:
        return {entry.name.casefold(): entry for entry in self.entries}

    def _arrays(self, entry: Entry) -> Path:
        return self.store.arrays_folder / Path(entry.record.arrays).name


def open_catalog(store: Store) -> Catalog:
    """The library as it is now. It is read again only if it has changed."""
    files = (TEXT_MODEL.local_path(file, store.model_folder) for file in TEXT_MODEL.files)
    return _catalog(store.folder, store.revision(), all(file.is_file() for file in files))


@lru_cache(maxsize=2)
def _catalog(folder: Path, _revision: object, has_model: bool) -> Catalog:
    return Catalog(Store(folder), has_model)


_model = lru_cache(maxsize=1)(MiniLM)
_features = lru_cache(maxsize=_CACHED_CLIPS)(arrays.read_features)


@lru_cache(maxsize=_CACHED_CLIPS)
def _motion(path: Path, mirrored: bool) -> Clip:
    return mirror(_motion(path, False)) if mirrored else arrays.read_motion(path)


def _labelled(
    file: Path, record: ClipRecord, stored: dict[tuple[Path, str, str], StoredLabel]
) -> Entry:
    """A clip with the best label that it has: the user's, a table's, its name's, or ours."""
    own, whole_file = (
        {
            o: stored[file, action, o]
            for o in (EDITED, FROM_TABLE, SUGGESTED)
            if (file, action, o) in stored
        }
        for action in (record.action, "")
    )
    in_table = own.get(FROM_TABLE) or whole_file.get(FROM_TABLE)
    file_words, action_words = (
        label_from_name(valid_text(file.stem)),
        label_from_name(record.action),
    )
    described = in_table.label if in_table and says_something(in_table.label) else ""
    if described and action_words and FROM_TABLE not in own:
        described = f"{action_words}, {described}"  # what is said of a file holds for all its takes
    labels = {
        EDITED: own[EDITED].label if EDITED in own else "",
        FROM_TABLE: described,
        FROM_NAME: action_words or file_words or label_from_name(record.own_name),
        SUGGESTED: own[SUGGESTED].label if SUGGESTED in own else "",
    }
    origin = next((origin for origin, label in labels.items() if label), "")
    name = record.action or valid_text(file.stem)
    return Entry(
        file, record, name, labels.get(origin, ""), origin, in_table.credit if in_table else ""
    )


def _with_distinct_names(entries: list[Entry]) -> list[Entry]:
    """The entries with names that differ, and that can stand in square brackets in a prompt.

    Names that clash get their file's or folder's name in front, and if they still do, a number.
    """
    uses, named = Counter(entry.name.casefold() for entry in entries), []
    taken: Counter[str] = Counter()
    for entry in entries:
        name = entry.name
        if uses[name.casefold()] > 1:
            place = entry.file.stem if entry.record.action else entry.file.parent.name
            name = f"{valid_text(place)}/{name}"
        name = re.sub(r"[\[\]\s]+", " ", name).strip() or "clip"
        taken[name.casefold()] += 1
        if (number := taken[name.casefold()]) > 1:
            name = f"{name} #{number}"
        named.append(replace(entry, name=name))
    return named
