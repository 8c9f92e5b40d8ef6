"""The review task: serves a delivery's page, replays each edit, and writes what is approved."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...cleanup import Plan
from ...errors import AnimaticaError, UsageError
from ...files import PathLike, real_path
from ...formats.json_fields import Json
from ...outputs import check_writable
from ...progress import Progress
from ...review.decisions import APPROVED, UNDECIDED, TakeReview, is_review
from ...review.page import delete_other_takes, read_take, row_json, takes_folder
from ...review.server import ReviewServer
from ..batch import Announce, OutputFolder, Result, with_status
from ..batch.search import OWN_PREFIX
from ..options import Option
from ..take_table import fingerprint_if_readable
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
        session = ReviewSession(inputs, folder, options, progress, announce)
        places = {"url": server.url, "output": str(folder), "review": str(options.plan)}
        on_ready(places | session.found.passed_over_fields())
        server.serve(session)


def _default_output(first_input: Path) -> Path:
    """A folder beside the delivery, where a later batch on the delivery does not find its files."""
    given = real_path(first_input)
    return given.parent / f"{given.name if given.is_dir() else given.stem}_approved"


class ReviewSession:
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
        check_writable(options.plan, update=True)
        self._review_file, self._drafts = options.plan, OutputFolder(output / _DRAFTS, "review")
        draft_page, memory = (
            self._drafts.path / "page.html",
            options.memory or output / "memory.sqlite",
        )
        self._draft_options = replace(options, report=draft_page)
        self._cleaner = FolderCleaner(inputs, OutputFolder(output, "clean"), options, memory)
        self._table, self.found = self._cleaner.table, self._cleaner.table.found
        decided = list(filter(self._cleaner.is_decided, self.found.files))
        self._cleaner.deliver(decided, progress, announce, only_approved=True)
        drafts = {path: self._draft_instructions(path) for path in self.found.files}
        drafted = self._cleaner.run_jobs(
            self._drafts, drafts, self._draft_options, progress, announce
        )
        self._results = [*drafted, *self.found.unreadable]
        shown = {Path(result["page_data"]).name for result in drafted if "page_data" in result}
        delete_other_takes(takes_folder(draft_page), shown)

    def page(self) -> Json:
        return self._table.page(list(map(self._table.row, self._results))).as_json()

    def view(self, row: int) -> Json:
        if row >= len(self._results) or "page_data" not in self._results[row]:
            raise AnimaticaError(f"row {row} has no take")
        return read_take(Path(self._results[row]["page_data"]))

    def decide(self, row: int, given: TakeReview) -> Json:
        """Take a new review of a row's take: replay its steps, write or withdraw it, and save.

        If any of that fails, the review, the draft and the output go back to what they were.
        """
        shown_plan = Plan.of(self.view(row)["plan"])
        path, take = Path(self._results[row]["input"]), self._table.row(self._results[row])
        if fingerprint_if_readable(path) != take.sha256:
            raise AnimaticaError(f"{path} has changed since it was read; start the review again")
        plan = given.plan or (shown_plan if given.decision == APPROVED else None)
        new = replace(given, file=take.file, action=take.action, sha256=take.sha256, plan=plan)
        old = take.review or TakeReview(take.file, take.action, take.sha256)
        has_new_steps = new.plan not in (shown_plan, old.plan)
        has_new_output = new.decision != old.decision or (
            new.decision == APPROVED and has_new_steps
        )
        try:
            is_redrafted, message = self._apply(path, new, has_new_steps, has_new_output)
        except Exception:
            with suppress(AnimaticaError):
                self._apply(path, old, has_new_steps, has_new_output)
            raise
        return {
            "rows": {
                n: row_json(self._table.row(self._results[n]), True) for n in self._rows(path)
            },
            "view": self.view(row) if is_redrafted else None,
            "message": message,
        }

    def _apply(
        self, path: Path, review: TakeReview, redraft: bool, deliver: bool
    ) -> tuple[bool, str]:
        """Put a review into effect. Returns whether the drafts changed, and a line for the page."""
        self._table.review.put(review)
        if redraft:
            self._redraft(path)
        self._table.review.save(self._review_file)
        delivered = self._deliver(path) if deliver else []
        # An automatic repair judges some steps together, and a replay judges each by itself.
        if not redraft and any(each["withdrawn"] and "output" in each for each in delivered):
            self._redraft(path)
            redraft = True
        output = next((each["output"] for each in delivered if "output" in each), None)
        headline = f"Wrote {output}" if output else "Replayed" if redraft else "Saved"
        notes = (note for each in delivered for note in each.get("notes", ()))
        return redraft, ". ".join([headline, *(note for note in notes if note.level != "info")])

    def _rows(self, path: Path) -> list[int]:
        return [n for n, result in enumerate(self._results) if result["input"] == str(path)]

    def _draft_instructions(self, path: Path) -> Instructions:
        """A file's steps with no decisions, so that its takes are repaired and none is written."""
        reviews = [each for each in self._table.reviews_of(path) if each.plan]
        planned = [replace(each, decision=UNDECIDED, notes=()) for each in reviews]
        return Instructions(None, planned, only_approved=True)

    def _redraft(self, path: Path) -> None:
        """Repair a file's takes again in this process, and replace their drafts."""
        base, instructions = self._drafts.path / path.stem, self._draft_instructions(path)
        arguments = job_arguments(path, base, self._draft_options, instructions)
        results = clean_takes(path, **arguments, progress=Progress())
        for row, result in zip(self._rows(path), results, strict=True):
            self._results[row] = with_status(path, result)

    def _deliver(self, path: Path) -> list[Result]:
        """Write a file's approved takes, or delete its output if there are none."""
        results = self._cleaner.deliver([path], Progress(), lambda _: None, only_approved=True)
        for result in results:
            if "error" in result:
                raise AnimaticaError(result["error"])
        return results
