"""`OutputFolder`: runs a batch that writes files into a folder, and can be resumed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ...confinement import check_allowed
from ...errors import AnimaticaError
from ...files import job_inputs, real_path, recording_inputs
from ...formats.options import ReadOptions
from ...formats.table import FORMATS
from ...notes import Note, warning
from ...outputs import delete_scratch_files
from ...progress import Progress
from ...words import count, several
from ..reader import open_source, run_on_file
from ..worker import Worker
from . import folder_lock
from .ledger import Ledger
from .results import Announce, Result
from .runner import BatchOptions, BatchTask, JobInputs, run_batch
from .search import MOTION, OWN_PREFIX, FoundFiles, InputKind, find_files

_SCENE_EXTENSIONS = {e for each in FORMATS.values() if each.needs_blender for e in each.extensions}


@dataclass(frozen=True)
class FolderTask:
    """What a batch does with each file. The fields are as in `BatchTask`, except for `arguments`.

    arguments  makes a job's keyword arguments from its input and the base of its outputs' paths.
               An output is that base with an extension, perhaps numbered, or a file below it
    """

    function: Callable[..., Result | list[Result]]
    arguments: Callable[[Path, Path], dict[str, Any]]
    settings: Callable[[Path], Sequence[object]]
    needs_blender: Callable[[Path], bool] = lambda _: False


class OutputFolder:
    """The folder into which a verb writes the outputs of many inputs, with that verb's ledger."""

    def __init__(self, path: Path, verb: str) -> None:
        check_allowed(path)
        if path.exists() and not path.is_dir():
            raise AnimaticaError(f"{path}: this is a file, and a batch needs a folder")
        self.path = path.absolute()
        self.ledger = Ledger(self.path / f"{OWN_PREFIX}{verb}.jsonl")
        self._interrupted: set[str] = set()  # the names of outputs whose batch was stopped

    def find_inputs(
        self, given: Sequence[Path], ignored: Collection[Path] = (), kind: InputKind = MOTION
    ) -> FoundFiles:
        """The inputs among files and folders, without our earlier outputs and those `ignored`."""
        own = {*self.ledger.outputs(), *map(real_path, ignored)}
        return find_files(given, own, self.path, kind)

    def run(
        self,
        task: FolderTask,
        found: FoundFiles,
        options: BatchOptions,
        progress: Progress,
        announce: Announce,
        only: Sequence[Path] | None = None,
    ) -> list[Result]:
        """Run the task on the files that were found, or on `only` some, unless they are done."""
        sources = found.files if only is None else only

        def wanted_name(source: Path) -> PurePosixPath:
            folder = PurePosixPath(found.label(source)).parent if options.keep_tree else ""
            return PurePosixPath(folder, source.stem)

        def inputs(queued: list[Path]) -> list[JobInputs]:
            names = self.ledger.claim({source: wanted_name(source) for source in queued})
            bases = [self.path / names[source] for source in queued]
            at_risk = self._inputs_at_risk(found.files, bases, options.timeout, progress)
            return [
                JobInputs(task.arguments(source, base), protected)
                for source, base, protected in zip(queued, bases, at_risk, strict=True)
            ]

        def settings(source: Path) -> Sequence[object]:
            folder = wanted_name(source).parent.parts
            return (*task.settings(source), *folder)

        batch = BatchTask(task.function, inputs, task.needs_blender, self.ledger, settings)
        with self._in_use():
            return run_batch(batch, sources, options, progress, announce)

    def notes(self, found: FoundFiles) -> list[Note]:
        """A warning about earlier outputs that these inputs no longer account for."""
        if not (names := self.ledger.outdated_outputs(real_path(found.top))):
            return []
        text = (
            f"The folder still has {count(len(names), 'earlier output')}, of inputs that are gone "
            f"or are now written under other names: {several(names, 10)}"
        )
        return [warning("outdated_outputs", text, figures={"files": len(names)})]

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """Create the folder, and tidy it before and after the block."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise AnimaticaError(f"{self.path}: cannot create it: {error.strerror}") from error
        self._tidy()
        try:
            with folder_lock.sharing(self.path):
                self.ledger.reload()
                yield
        finally:
            with suppress(AnimaticaError):  # it must not hide the block's own error
                self._tidy(compact=True)

    def _tidy(self, compact: bool = False) -> None:
        """Unless another batch is running, delete the unfinished files that a stopped one left."""
        with folder_lock.if_alone(self.path) as is_alone:
            if not is_alone:
                return
            self.ledger.reload()
            self._interrupted |= self.ledger.unfinished
            bases = [self.path / name for name in self._interrupted]
            by_action = [folder for base in bases for folder in base.glob("*/")]
            parents = [folder for base in bases for folder in (self.path, base.parent)]
            for folder in {*parents, *bases, *by_action}:
                delete_scratch_files(folder)
            if compact:
                self.ledger.compact()

    def _inputs_at_risk(
        self, sources: Sequence[Path], bases: Sequence[Path], timeout: float, progress: Progress
    ) -> list[list[Path]]:
        """For each base, the inputs, and files that they link, which lie where outputs may go."""
        existing = _files_at(bases)
        with recording_inputs([*job_inputs(), *sources]):
            others = set().union(*existing) - self.ledger.outputs() - set(job_inputs())
            # One scene may link the file that another input's output would replace.
            # Only opening it tells.
            if any(path.suffix.lower() in _SCENE_EXTENSIONS for path in others):
                _record_linked_files(sources, timeout, progress)
            inputs = set(job_inputs())
        return [sorted(files & inputs) for files in existing]


def _files_at(bases: Sequence[Path]) -> list[set[Path]]:
    """For each base, the real paths of the existing files that one of its outputs could replace."""
    by_base = defaultdict(list)
    for folder in {base.parent for base in bases}:
        for path in folder.glob("*.*"):
            for stem in {path.stem, re.sub(r"_\d+$", "", path.stem)}:
                by_base[folder, stem.casefold()].append(path)

    def files_at(base: Path) -> Iterator[Path]:
        yield from by_base[base.parent, base.name.casefold()]
        yield from base.glob("*.*")
        yield from base.glob("*/reference.json")

    return [set(map(real_path, files_at(base))) for base in bases]


def _record_linked_files(sources: Sequence[Path], timeout: float, progress: Progress) -> None:
    """Open each scene, to record the files that it links as inputs of the running job."""
    with Worker(timeout) as worker:
        for source in sources:
            if source.suffix.lower() in _SCENE_EXTENSIONS:
                progress.report(0.0, f"Finding the files that {source.name} links")
                with suppress(AnimaticaError):  # its own job reports that
                    run_on_file(source, _record_links, worker, progress)


def _record_links(path: Path, progress: Progress) -> None:
    with suppress(AnimaticaError):  # a scene with no armature has links too
        open_source(path, ReadOptions(), progress)
