"""The clean task on a delivery: each file repaired into a folder, as a review has decided."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...cleanup.memory.store import RepairMemory
from ...errors import UsageError
from ...files import PathLike
from ...notes import info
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
        cleaner = FolderCleaner(inputs, folder, options)
        table, found = cleaner.table, cleaner.table.found
        with file_task(found.files, [options.report, options.csv, options.memory]):
            results = cleaner.write(found.files, options, progress, announce)
            if options.plan and not options.plan.exists():
                proposed_review(results, table).save(options.plan)
            totals = batch_summary(results, found, announce)
            results, notes = table.finish(totals["results"], options.report, options.csv)
    totals[REJECTED] = sum(result["status"] == REJECTED for result in results)
    return totals | verdict_counts(results) | {"results": results, "notes": totals["notes"] + notes}


class FolderCleaner:
    """Repairs the files that it finds in `inputs`. `table` has those files, and their review."""

    def __init__(self, inputs: Sequence[Path], folder: OutputFolder, options: CleanOptions) -> None:
        page_folder = [options.page_folder] if options.page_folder else []
        found = find_inputs_for(folder, inputs, options, ignored=page_folder)
        found.disregard(options.report, options.csv, options.limits, options.plan, options.memory)
        self._plan, review = options.saved_steps()
        self.table = TakeTable(found, StudioLimits.load(options.limits), True, review)
        self._folder = folder

    def write(
        self,
        sources: Sequence[Path],
        options: CleanOptions,
        progress: Progress,
        announce: Announce,
        only_approved: bool = False,
    ) -> list[Result]:
        """Repair some of the files into the output folder, and bring the memory up to date.

        Files that the review has decided on come first, so that the others gain from their steps.
        """
        decided = {source for source in sources if options.memory and self._is_decided(source)}
        results: list[Result] = []
        for group in (
            [s for s in sources if s in decided],
            [s for s in sources if s not in decided],
        ):
            instructions = {source: self.instructions(source, only_approved) for source in group}
            done = self.run(self._folder, instructions, options, progress, announce)
            remember(done, self.table, options.memory)
            results += done
        self._delete_unwanted_outputs(results)
        order = {str(source): number for number, source in enumerate(sources)}
        return sorted(results, key=lambda result: order[result["input"]])

    def instructions(self, source: Path, only_approved: bool) -> Instructions:
        """A file's, without the reviewer's notes, so that a new note repeats no work."""
        reviews = [replace(review, notes=()) for review in self.table.reviews_of(source)]
        return Instructions(self._plan, reviews, only_approved)

    def run(
        self,
        folder: OutputFolder,
        instructions: dict[Path, Instructions],
        options: CleanOptions,
        progress: Progress,
        announce: Announce,
    ) -> list[Result]:
        """Run the job of each file that has `instructions`, unless the folder has its result."""
        shared = settings_of(options, "report", "csv", "limits", "plan")
        remedies = RepairMemory(options.memory).digest() if options.memory else None

        def arguments(source: Path, base: Path) -> dict[str, Any]:
            return job_arguments(source, base, options, instructions[source])

        def settings(source: Path) -> list[object]:
            own = instructions[source]
            is_planned = own.plan or (own.reviews and all(review.plan for review in own.reviews))
            return [*shared, options.page_folder, own, None if is_planned else remedies]

        if not instructions:
            return []
        task, found = FolderTask(clean_takes, arguments, settings), self.table.found
        return folder.run(task, found, options.batch, progress, announce, list(instructions))

    def _is_decided(self, source: Path) -> bool:
        return any(review.decision != UNDECIDED for review in self.table.reviews_of(source))

    def _delete_unwanted_outputs(self, results: Sequence[Result]) -> None:
        """Delete what an earlier run wrote of a file that now has no take to write."""
        wanted = {result["input"] for result in results if result["status"] != REJECTED}
        for result in results:
            if result["input"] not in wanted:
                for path in self._folder.ledger.delete_outputs(Path(result["input"])):
                    text = f"Deleted {path.name}, which was written before the take was rejected"
                    result["notes"] = [*result["notes"], info("output_deleted", text)]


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
