"""The clean task on a delivery: each file repaired into a folder, as a review has decided."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...cleanup.memory.store import RepairMemory
from ...errors import UsageError
from ...files import PathLike
from ...notes import OPTIONS, Note, info, warning
from ...progress import Progress
from ...review.decisions import REJECTED, UNDECIDED
from ...review.verdicts import StudioLimits
from ..batch import Announce, OutputFolder, Result
from ..batch.output_folder import FolderTask
from ..folders import batch_summary, find_inputs_for, output_for, settings_of, writes_a_folder
from ..reader import file_task
from ..take_table import TakeTable, verdict_counts
from .clean import CleanOptions, Instructions, clean_file, clean_takes, proposed_review, remember


def clean_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: CleanOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """`clean_file`, or for folders and several files, a batch with a result for each take."""
    if not writes_a_folder(inputs, output):
        return clean_file(inputs[0] if inputs else None, Path(output), options, progress)
    if options.script:
        raise UsageError("--script is for one take, not a folder")
    folder = OutputFolder(Path(output), "clean")
    with file_task([], [options.plan, options.report, options.csv, options.memory]):
        cleaner = FolderCleaner(inputs, folder, options, options.memory)
        table, found = cleaner.table, cleaner.table.found
        with file_task(found.files, [options.report, options.csv, options.memory]):
            is_review_dropped = folder.ledger.has_result_with("decision") and not table.review.takes
            results = cleaner.deliver(found.files, progress, announce)
            if options.plan and not options.plan.exists():
                proposed_review(results, table).save(options.plan)
            totals = batch_summary(results, found, announce, folder)
            results, notes = table.finish(totals["results"], options.report, options.csv)
    notes += options.memory_notes()
    if is_review_dropped:
        text = "The folder was last written as a review decided, and this run had no review"
        notes.append(
            warning("review_dropped", f"{text}; give its file as {OPTIONS}", options=["plan"])
        )
    totals[REJECTED] = sum(result["status"] == REJECTED for result in results)
    return totals | verdict_counts(results) | {"results": results, "notes": totals["notes"] + notes}


class FolderCleaner:
    """Repairs the files that it finds in `inputs`. `table` has those files, and their review.

    Approved steps are added to `memory`, which need not be the one that the options consult.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        folder: OutputFolder,
        options: CleanOptions,
        memory: Path | None,
    ) -> None:
        own_files = [path for path in (options.limits, options.plan, memory) if path]
        found = find_inputs_for(folder, inputs, options, ignored=own_files)
        found.disregard(options.report, options.csv)
        self._plan, review = options.saved_steps()
        limits = StudioLimits.load(options.limits)
        self.table = TakeTable(found, limits, has_repairs=True, review=review)
        self._folder, self._options, self._memory = folder, options, memory

    def deliver(
        self,
        sources: Sequence[Path],
        progress: Progress,
        announce: Announce,
        only_approved: bool = False,
    ) -> list[Result]:
        """Repair some of the files into the output folder, and bring the memory up to date.

        Files that the review has decided on come first, so that the others gain from their steps.
        """
        decided = dict.fromkeys(s for s in sources if self._memory and self.is_decided(s))
        results: list[Result] = []
        for group in (decided, [source for source in sources if source not in decided]):
            instructions = {source: self._instructions(source, only_approved) for source in group}
            done = self.run_jobs(self._folder, instructions, self._options, progress, announce)
            remember(done, self._memory)
            results += done
        self._delete_withheld_outputs(results, only_approved)
        order = {str(source): number for number, source in enumerate(sources)}
        return sorted(results, key=lambda result: order[result["input"]])

    def run_jobs(
        self,
        folder: OutputFolder,
        instructions: dict[Path, Instructions],
        options: CleanOptions,
        progress: Progress,
        announce: Announce,
    ) -> list[Result]:
        """Run the job of each file that has `instructions`, unless the folder has its result."""
        if not instructions:
            return []
        shared = settings_of(options, "report", "csv", "limits", "plan", "port")
        remedies = RepairMemory(options.memory).digest() if options.memory else None

        def arguments(source: Path, base: Path) -> dict[str, Any]:
            return job_arguments(source, base, options, instructions[source])

        def settings(source: Path) -> list[object]:
            own = instructions[source]
            is_planned = own.plan or (own.reviews and all(review.plan for review in own.reviews))
            return [*shared, options.page_folder, own, None if is_planned else remedies]

        task, found = FolderTask(clean_takes, arguments, settings), self.table.found
        return folder.run(task, found, options.batch, progress, announce, list(instructions))

    def is_decided(self, source: Path) -> bool:
        return any(review.decision != UNDECIDED for review in self.table.reviews_of(source))

    def _instructions(self, source: Path, only_approved: bool) -> Instructions:
        """A file's, without the reviewer's notes, so that a new note repeats no work."""
        reviews = [replace(review, notes=()) for review in self.table.reviews_of(source)]
        return Instructions(self._plan, reviews, only_approved, learns=bool(self._memory))

    def _delete_withheld_outputs(self, results: Sequence[Result], only_approved: bool) -> None:
        """Delete what an earlier run wrote of a file that now has no take to write."""

        def is_withheld(result: Result) -> bool:
            if "error" not in result:
                return result["status"] == REJECTED
            instructions = self._instructions(Path(result["input"]), only_approved)
            return not instructions.writes(instructions.review_of(""))

        wanted = {result["input"] for result in results if not is_withheld(result)}
        for source, result in {each["input"]: each for each in results}.items():
            outputs = {} if source in wanted else self._folder.ledger.delete_outputs(Path(source))
            notes = [_withheld_output_note(path, is_gone) for path, is_gone in outputs.items()]
            if notes:
                result["notes"] = [*result.get("notes", ()), *notes]


def _withheld_output_note(path: Path, is_deleted: bool) -> Note:
    if is_deleted:
        return info("output_deleted", f"Deleted {path.name}, since the take is no longer delivered")
    text = f"The take is no longer delivered, but {path.name} has been changed, so it is kept"
    return warning("withheld_output_kept", text)


def job_arguments(
    source: Path, base: Path, options: CleanOptions, instructions: Instructions
) -> dict[str, Any]:
    """The arguments of `clean_takes` for an input whose output has this base."""
    output, own_options = output_for(source, base, options)
    return {
        "output": output,
        "options": own_options,
        "instructions": instructions,
        "page_folder": options.page_folder,
    }
