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
from ..motion.arrays import GROUND, Floats, Ints, length
from ..retargeting.mirroring import mirror
from ..words import listed, valid_text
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
            alike = [each.name for each in self.entries if name.casefold() in each.name.casefold()]
            cure = f"it has {listed(alike)}" if alike else "a search shows the names"
            raise AnimaticaError(f"the library has no clip {name!r}; {cure}")
        return entry

    def motion(self, entry: Entry, mirrored: bool = False) -> Clip:
        """A clip's motion as it was indexed: clean, on SOMA-30, at 30 fps."""
        return _motion(self._arrays(entry), mirrored)

    def distance(self, entry: Entry, start: int, stop: int) -> float:
        """The metres between where a clip's body is on two of its frames."""
        root = self.motion(entry).root_positions
        return float(length((root[stop] - root[start]) * GROUND))

    def features(
        self, entry: Entry, mirrored: bool = False, frames: Ints | slice = slice(None)
    ) -> Floats:
        """A clip's `matching_features`, on all or some of its frames."""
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

    def own(origin: str) -> str:
        label = stored.get((file, record.action, origin))
        return label.label if label else ""

    # A table may name a file's only take, and what it says of a file holds for all its takes.
    rows = (stored.get((file, action, FROM_TABLE)) for action in (record.take_name, ""))
    row = next(filter(None, rows), None)
    action_words = label_from_name(record.action)
    described = row.label if row and says_something(row.label) else ""
    if row and not row.action and described and action_words:
        described = f"{action_words}, {described}"
    name_words = action_words or label_from_name(valid_text(file.stem))
    labels = {
        EDITED: own(EDITED),
        FROM_TABLE: described,
        FROM_NAME: name_words or label_from_name(record.own_name),
        SUGGESTED: own(SUGGESTED),
    }
    origin = next((origin for origin, label in labels.items() if label), "")
    name, credit = record.action or valid_text(file.stem), row.credit if row else ""
    return Entry(file, record, name, labels.get(origin, ""), origin, credit)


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
