"""The review task: serves a delivery's page, replays each edit, and writes what is approved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...cleanup import Plan
from ...errors import AnimaticaError, UsageError
from ...files import PathLike, real_path
from ...formats.json_fields import Json
from ...progress import Progress
from ...review.decisions import APPROVED, UNDECIDED, TakeReview, is_review
from ...review.page import delete_other_takes, read_take, row_json
from ...review.server import ReviewServer
from ..batch import Announce, OutputFolder, Result, with_status
from ..batch.search import OWN_PREFIX
from ..options import Option
from ..worker import Worker
from .clean import CleanOptions, Instructions, clean_takes
from .clean_folder import FolderCleaner, job_arguments

_DRAFTS = OWN_PREFIX + "drafts"  # the folder, in the output folder, of the takes that are shown


@dataclass(frozen=True)
class ReviewOptions(CleanOptions):
    plan: Path | None = Option(
        "the file that keeps the decisions; default: OUT/review.json", Path, "FILE"
    ).field()
    memory: Path | None = Option(
        "try the approved repairs in this file first, and add to it; "
        "default: only add to OUT/memory.sqlite",
        Path,
        "FILE",
    ).field()
    port: int = Option("default: a free one", int, "N").field(0)


def review_files(
    inputs: Sequence[Path],
    output: PathLike | None,
    options: ReviewOptions,
    progress: Progress,
    announce: Announce,
    on_ready: Callable[[Result], None],
) -> None:
    """Repair every take as a draft, call `on_ready` with the "url", and serve until interrupted."""
    if Worker.shared_processes is None:
        Worker.shared_processes = {}  # so that no edit waits for a process, or Blender, to start
    folder = Path(output) if output else _default_output(inputs[0])
    options = replace(options, plan=options.plan or folder / "review.json")
    with ReviewServer(options.port) as server:
        desk = Desk(inputs, folder, options, progress, announce)
        places = {"url": server.url, "output": str(folder), "review": str(options.plan)}
        on_ready(places | desk.found.account())
        server.serve(desk)


def _default_output(first_input: Path) -> Path:
    """A folder beside the delivery, where a later batch on the delivery does not find its files."""
    given = real_path(first_input)
    return given.parent / f"{given.name if given.is_dir() else given.stem}_approved"


class Desk:
    """The state behind the served page: each take's draft, the review file and the approved takes.

    A draft is a repair that is shown but not written. Rows are numbered as on the page.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        output: Path,
        options: ReviewOptions,
        progress: Progress,
        announce: Announce,
    ) -> None:
        assert options.plan
        if options.plan.exists() and not is_review(options.plan):
            raise UsageError(
                f"{options.plan} is the plan of one take; name a review, or a new file"
            )
        self._review_file, self._drafts = options.plan, OutputFolder(output / _DRAFTS, "review")
        self._drafting = replace(options, report=self._drafts.path / "page.html", port=0)
        self._writing = replace(options, memory=options.memory or output / "memory.sqlite", port=0)
        self._cleaner = FolderCleaner(inputs, OutputFolder(output, "clean"), self._writing)
        self._table, self.found = self._cleaner.table, self._cleaner.table.found
        decided = [path for path in self.found.files if self._decisions(path) - {UNDECIDED}]
        self._cleaner.write(decided, self._writing, progress, _ignore, only_approved=True)
        drafts = {path: self._draft_instructions(path) for path in self.found.files}
        drafted = self._cleaner.run(self._drafts, drafts, self._drafting, progress, announce)
        self._results = [*drafted, *self.found.unreadable]
        assert self._drafting.page_folder
        shown = {Path(result["page_data"]).name for result in drafted if "page_data" in result}
        delete_other_takes(self._drafting.page_folder, shown)

    def page(self) -> Json:
        return self._table.page(list(map(self._table.row, self._results))).as_json()

    def view(self, row: int) -> Json:
        if row >= len(self._results) or "page_data" not in self._results[row]:
            raise AnimaticaError(f"row {row} has no take")
        return read_take(Path(self._results[row]["page_data"]))

    def decide(self, row: int, given: TakeReview) -> Json:
        """Take a new review of a row's take: replay its steps, write or withdraw it, and save.

        If any of that fails, the review stays as it was.
        """
        shown_plan = Plan.of(self.view(row)["plan"])
        path, before = Path(self._results[row]["input"]), self._table.row(self._results[row])
        if not self._table.is_unchanged(path):
            raise AnimaticaError(f"{path} has changed since it was read; start the review again")
        plan = given.plan or (shown_plan if given.decision == APPROVED else None)
        new = replace(
            given, file=before.file, action=before.action, sha256=before.sha256, plan=plan
        )
        old = before.review or replace(new, decision=UNDECIDED, plan=None, notes=())
        is_replayed = new.plan != shown_plan and new.plan != old.plan
        is_rewritten = new.decision != old.decision or (new.decision == APPROVED and is_replayed)
        self._table.review.put(new)
        try:
            rows = self._redraft(path) if is_replayed else [row]
            written = self._write(path) if is_rewritten else None
            self._table.review.save(self._review_file)
        except AnimaticaError:
            self._table.review.put(old)
            if is_replayed:
                self._redraft(path)
            raise
        return {
            "rows": {n: row_json(self._table.row(self._results[n]), True) for n in rows},
            "view": self.view(row) if is_replayed else None,
            "message": f"Wrote {written}" if written else "Replayed" if is_replayed else "Saved",
        }

    def _decisions(self, path: Path) -> set[str]:
        return {review.decision for review in self._table.reviews_of(path)}

    def _draft_instructions(self, path: Path) -> Instructions:
        """A file's steps with no decisions, so that its takes are repaired and none is written."""
        reviews = self._cleaner.instructions(path, only_approved=True).reviews
        planned = [replace(review, decision=UNDECIDED) for review in reviews if review.plan]
        return Instructions(None, planned, only_approved=True)

    def _redraft(self, path: Path) -> list[int]:
        """Repair a file's takes again in this process, and return their rows."""
        base = self._drafts.path / path.stem
        arguments = job_arguments(path, base, self._drafting, self._draft_instructions(path))
        results = clean_takes(path, **arguments, progress=Progress())
        rows = [n for n, result in enumerate(self._results) if result["input"] == str(path)]
        for row, result in zip(rows, results, strict=True):
            self._results[row] = with_status(path, result)
        return rows

    def _write(self, path: Path) -> str | None:
        """Write a file's approved takes and return their output, or delete it if there are none."""
        results = self._cleaner.write(
            [path], self._writing, Progress(), _ignore, only_approved=True
        )
        for result in results:
            if "error" in result:
                raise AnimaticaError(result["error"])
        return next((result["output"] for result in results if "output" in result), None)


def _ignore(_: Result) -> None:
    """Announce nothing: a file that fails does so as a draft too, and is announced then."""
