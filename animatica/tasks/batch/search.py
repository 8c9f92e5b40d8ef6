"""Finds a batch's input files in folders, and keeps account of all that it passes over."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import AnimaticaError
from ...files import real_path
from ...formats.archives.joints import is_joint_array
from ...formats.own_files import stated_kind
from ...formats.table import READ_EXTENSIONS
from ...notes import Note, info, warning
from ...outputs import is_scratch
from ...review.page import is_take_script
from ...review.spreadsheet import is_delivery_table
from ...words import count, several
from .results import Result, with_status

_HEADER_BYTES = 400  # our own files say what they are within these
OWN_PREFIX = ".animatica-"  # of the names of a batch's own records

# Why a file or folder is passed over. The last two may hold takes, so they get a warning.
_OTHER_KIND = "not of a known format"
_NO_MOTION = "our own plans, reviews, tables and the like"
_BESIDE_MOTION = "arrays beside other motion; name them to have them read"
_HIDDEN = "hidden"
_REPEATED = "other names for files that were taken"
_LINKED_FOLDER = "links to folders, which are not followed"
_IN_OUTPUT = "in the output folder"


@dataclass(frozen=True)
class InputKind:
    """The files that a verb takes from a folder: by extension, and which kinds of our own files."""

    label: str
    extensions: Collection[str]
    own_kinds: Collection[str] = ()


MOTION = InputKind("motion files", READ_EXTENSIONS)


@dataclass
class FoundFiles:
    """A batch's inputs.

    top          the deepest folder that holds all that was given
    passed_over  the files and folders that were left out, each with the reason
    unreadable   a failed result for each folder that could not be listed
    """

    top: Path
    files: list[Path] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)
    unreadable: list[Result] = field(default_factory=list)

    @classmethod
    def of(cls, path: Path | None) -> "FoundFiles":
        """Of one file that was given, or with None of the open scene."""
        return cls(_common_folder([path]), [path]) if path else cls(Path())

    def disregard(self, *own_files: Path | None) -> None:
        """Do not count the task's own report and table as passed over."""
        own = {real_path(path) for path in own_files if path}
        self.passed_over = {
            p: why for p, why in self.passed_over.items() if real_path(p) not in own
        }

    def label(self, path: Path) -> str:
        """What tables and reviews call a file: its path from `top`, such as "day1/walk.bvh"."""
        return "/".join(Path(os.path.abspath(path)).parts[len(self.top.parts) :]) or path.name

    def notes(self) -> list[Note]:
        """For each reason, a note that counts what was passed over and names the first few."""
        by_reason = defaultdict(list)
        for path, reason in self.passed_over.items():
            by_reason[reason].append(self.label(path))
        notes = []
        for reason, names in by_reason.items():
            note = warning if reason in (_LINKED_FOLDER, _IN_OUTPUT) else info
            noun = "link" if reason == _LINKED_FOLDER else "file"
            text = f"Passed over {count(len(names), noun)} ({reason}): {several(names, 10)}"
            notes.append(note("passed_over", text, figures={"files": len(names)}))
        return notes

    def passed_over_fields(self) -> Result:
        """The fields "passed_over" and "notes" of a batch's JSON."""
        passed = [{"file": str(path), "reason": why} for path, why in self.passed_over.items()]
        return {"passed_over": passed, "notes": self.notes()}

    def refuse_unreadable(self) -> None:
        """Raise if a folder could not be listed, for a task that needs all of its inputs."""
        if self.unreadable:
            raise AnimaticaError(self.unreadable[0]["error"])


def find_files(
    given: Sequence[Path],
    ignored: Collection[Path] = (),
    output_folder: Path | None = None,
    kind: InputKind = MOTION,
) -> FoundFiles:
    """The given files, and the files of this `kind` at any depth in the given folders, each once.

    `ignored` are the real paths of the task's own outputs and the files that its options name,
    which are left out with no mention. Any other file in an `output_folder` inside a given folder
    is passed over.
    """
    found, taken = FoundFiles(_common_folder(given)), dict[Path, Path]()
    output = output_folder and real_path(output_folder)

    def take(path: Path) -> None:
        first = taken.setdefault(real_path(path), path)
        if os.path.abspath(first) != os.path.abspath(path):
            found.passed_over[path] = _REPEATED

    def fail(error: OSError) -> None:
        message = f"{error.filename}: cannot list the folder: {error.strerror}"
        found.unreadable.append(with_status(Path(error.filename), {"error": message}))

    for top in given:
        if not top.is_dir():
            take(top)
            continue
        for path, reason in _sorted_out(top, ignored, output, kind, fail).items():
            if reason:
                found.passed_over[path] = reason
            else:
                take(path)
    found.files = list(taken.values())
    if not found.files:
        found.refuse_unreadable()
        raise AnimaticaError(f"{given[0]}: no {kind.label} here ({' '.join(kind.extensions)})")
    return found


def _sorted_out(
    top: Path,
    ignored: Collection[Path],
    output: Path | None,
    kind: InputKind,
    on_error: Callable[[OSError], None],
) -> dict[Path, str | None]:
    """A folder's files, each with the reason to pass it over, or with None.

    An .npy beside other motion is most often derived from it, and may hold angles in the shape of
    positions. So those are taken only from a folder that has nothing else.
    """
    holds_output, reasons = output and real_path(top) in output.parents, {}
    for path, reason in _walk(top, ignored, on_error):
        if holds_output and output in real_path(path).parents:
            reason = reason or _IN_OUTPUT
        reasons[path] = reason or _why_not(path, kind)
    usable = [path for path, reason in reasons.items() if not reason]
    arrays = [path for path in usable if path.suffix.lower() == ".npy"]
    return reasons | dict.fromkeys(arrays if len(arrays) < len(usable) else [], _BESIDE_MOTION)


def _common_folder(given: Sequence[Path]) -> Path:
    """The deepest folder that holds all of these. For paths on several drives, it is empty."""
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in given]
    with suppress(ValueError):
        return Path(os.path.commonpath(folders))
    return Path()


def _walk(
    top: Path, ignored: Collection[Path], on_error: Callable[[OSError], None]
) -> Iterator[tuple[Path, str | None]]:
    """A folder's files in order of name, then those of its sub-folders.

    Hidden files, and folders that are not entered, come with the reason.
    """
    for parent, folders, files in os.walk(top, onerror=on_error):
        entered = []
        for name in (*sorted(files), *sorted(folders)):
            path = Path(parent, name)
            is_ours = name.startswith(OWN_PREFIX) or is_scratch(name) or is_take_script(name)
            if is_ours or real_path(path) in ignored:
                continue
            if name.startswith("."):
                yield path, _HIDDEN
            elif name not in folders:
                yield path, None
            elif os.path.islink(path):
                yield path, _LINKED_FOLDER
            else:
                entered.append(name)
        folders[:] = entered


def _why_not(path: Path, kind: InputKind) -> str | None:
    """The reason why a file is not of this kind, or None if it is."""
    suffix = path.suffix.lower()
    if suffix not in kind.extensions:
        return _OTHER_KIND
    header = b""
    if suffix in (".json", ".csv", ".npy"):
        with suppress(OSError):  # its own job reports that
            if path.is_file():
                with path.open("rb") as file:
                    header = file.read(_HEADER_BYTES)
    if suffix == ".npy" and header and not is_joint_array(header):
        return _OTHER_KIND
    is_other_kind = stated_kind(header) not in (None, *kind.own_kinds)
    if is_other_kind or is_delivery_table(header) or path.name.endswith(".landmarks.npz"):
        return _NO_MOTION
    return None
