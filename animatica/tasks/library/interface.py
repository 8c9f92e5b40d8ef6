"""`Library`: the motion library as Python programs, the command and the panel use it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import AnimaticaError, UsageError
from ...files import PathLike
from ...formats.options import ReadOptions, checked_count
from ...library.body import FPS, library_actor
from ...library.catalog import Catalog, open_catalog
from ...library.downloads import STARTER
from ...library.search.by_example import search_like
from ...library.search.by_text import search_text
from ...library.search.hits import Hit
from ...library.store import EDITED, Store, StoredLabel
from ...motion import Clip, Skeleton
from ...motion.clip import checked_rate
from ...notes import info
from ...progress import Progress
from ...retargeting.targets import resolve_target
from ...shots.shot import ShotSpec
from ...synthesis.from_text.planner import natural_seconds
from ...synthesis.from_text.stages import Context
from ...words import valid_text
from ..batch import BatchOptions
from .indexing import AddOptions, add_files, indexed_path, refresh
from .packs import install_pack


@dataclass(frozen=True)
class Match:
    """A clip of the library, or the part of one that a search found.

    name      no other clip has it. In square brackets after a clause, it picks this clip
    action    empty for a file of one take
    frames    the first and the last in the file, counted from 0
    origin    of the label: "edited", "table", "name" or "suggested". Empty if there is no label
    score     higher is better, within one search
    mirrored  whether it matches once its left and right are swapped
    credit    the line that its source asks for, if any
    """

    name: str
    file: Path
    action: str
    frames: tuple[int, int]
    seconds: float
    label: str
    origin: str
    score: float
    mirrored: bool
    credit: str
    _hit: Hit = field(repr=False, compare=False)


class Library:
    """The motion library in a folder: by default ANIMATICA_LIBRARY's, else the user's own.

    The built-in engine makes takes from text out of the default one.
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self._store = Store(folder)

    @property
    def folder(self) -> Path:
        return self._store.folder

    def __repr__(self) -> str:
        return f"<Library in {self.folder}>"

    def get(
        self, name: str, source: PathLike | None = None, *, progress: Progress | None = None
    ) -> dict[str, Any]:
        """Download "starter", the free clips, and index them; or "text-model", for better search.

        `source` is a folder or a mirror's URL that is laid out as the download is.
        """
        return install_pack(self._store, name, source, BatchOptions(), progress or Progress())

    def add(
        self,
        *paths: PathLike,
        labels: PathLike | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Index folders or files, as far as they have changed. They are only read.

        `labels` is a table with the columns `file` and `description`. The other options are those
        of `read`. Returns what `animatica library add --json` prints, with any "errors".
        """
        if not paths:
            raise UsageError("give a folder or a file to add")
        batch = BatchOptions() if jobs is None else BatchOptions(checked_count(jobs, "jobs"))
        wanted = AddOptions(Path(labels) if labels else None, batch, ReadOptions(**options))
        given = [Path(path) for path in paths]
        return add_files(self._store, given, wanted, progress or Progress())

    def remove(self, *paths: PathLike) -> int:
        """Take folders, files or "starter" out of the library. Returns the number of clips."""
        indexed, files = self._store.files(), set()
        for path in paths:
            top = (
                self._store.starter_folder
                if str(path) == STARTER.name
                else indexed_path(Path(path))
            )
            if not (found := [file for file in indexed if file.is_relative_to(top)]):
                raise AnimaticaError(f"{path}: the library has nothing from there")
            files.update(found)
        removed = self._store.remove_files(files)
        refresh(self._store, Progress())
        return removed

    def label(self, name: str, text: str) -> Match:
        """Give the clip of this name a label of your own. An empty one takes yours away again."""
        entry = self._catalog.required(name)
        label = " ".join(valid_text(text).split())
        self._store.put_labels([StoredLabel(entry.file, entry.record.action, EDITED, label)])
        return next(match for match in self.clips() if match.name == entry.name)

    def clips(self) -> list[Match]:
        """Every clip, whole, in order of file and action."""
        return matches([Hit.whole(entry) for entry in self._catalog.entries])

    def search(
        self,
        text: str | None = None,
        *,
        like: Clip | None = None,
        limit: int = 10,
        progress: Progress | None = None,
    ) -> list[Match]:
        """The clips that a text describes, or that move `like` a clip. Best first, each once."""
        limit = checked_count(limit, "the limit")
        if isinstance(text, str) and like is None:
            return matches(search_text(self._catalog, text, limit))
        if isinstance(like, Clip) and text is None:
            return matches(search_like(self._catalog, like, limit, progress or Progress()))
        raise UsageError("search by either some text or a Clip")

    def motion(self, match: Match) -> Clip:
        """A match's motion as it is indexed: cleaned, on "soma30", at 30 fps, with its credit."""
        hit = match._hit
        clip = self._catalog.motion(hit.entry, hit.mirrored)[hit.start : hit.stop]
        credits = [info("credit", match.credit)] if match.credit else []
        return clip.named(match.name).noting(*credits)

    def frames_for(
        self,
        prompt: str,
        fps: float = FPS,
        *,
        rig: Clip | Skeleton | str = "soma30",
        loop: bool = False,
    ) -> int:
        """The length of take in which a prompt's actions all play at their own pace.

        A small `rig` needs longer for a distance, and a `loop` needs time to get back to its start.
        """
        scale = ShotSpec(resolve_target(rig), fps, ()).actor.size / library_actor().size
        seconds = natural_seconds(self._catalog, prompt, Context(scale=scale, loops=loop))
        return max(round(seconds * checked_rate(fps)), 2)

    @property
    def _catalog(self) -> Catalog:
        return open_catalog(self._store)


def matches(hits: Sequence[Hit]) -> list[Match]:
    """Hits as users get them."""
    return [
        Match(
            hit.entry.name,
            hit.entry.file,
            hit.entry.record.action,
            hit.entry.record.source_range(hit.start, hit.stop),
            (hit.stop - hit.start - 1) / FPS,
            hit.entry.label,
            hit.entry.origin,
            round(hit.score, 4),
            hit.mirrored,
            hit.entry.credit,
            hit,
        )
        for hit in hits
    ]
