"""The check task: the defects and the verdict of a take, or of each take in a delivery."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ...cleanup import Defect
from ...cleanup.defects import SEVERITIES, at_least
from ...cleanup.figures import figures
from ...cleanup.inspection import Inspection, with_max_hinge_speed
from ...files import real_path
from ...formats.options import ReadOptions
from ...motion import Clip
from ...notes import Note, distinct
from ...progress import Progress
from ...review.page import takes_folder
from ...review.take_view import PageClip, take_view
from ...review.verdicts import StudioLimits
from ...words import count
from ..batch import (
    Announce,
    BatchOptions,
    FoundFiles,
    OutputFolder,
    Result,
    find_files,
    run_batch,
)
from ..batch.output_folder import FolderTask
from ..batch.runner import task_without_outputs
from ..delivery import Take
from ..delivery.inputs import read_input
from ..folders import batch_summary, has_many_inputs, settings_of
from ..options import ALL_ACTIONS, FLOOR, MAX_HINGE_SPEED, REPORT, Option, check_all_actions
from ..reader import file_task, input_label
from ..take_table import TakeTable, fingerprint_if_readable, page_fields, verdict_counts


@dataclass(frozen=True)
class CheckOptions:
    floor: float | None = FLOOR.field()
    severity: str = Option("leave out any lesser defects", choices=SEVERITIES).field("low")
    report: Path | None = REPORT.field()
    csv: Path | None = Option("also write a table with a line for each take", Path, "FILE").field()
    limits: Path | None = Option(
        "the studio's limits for a pass; default: no defect", Path, "FILE"
    ).field()
    max_hinge_speed: float | None = MAX_HINGE_SPEED.field()
    all_actions: bool = ALL_ACTIONS.field(False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)

    def __post_init__(self) -> None:
        check_all_actions(self.all_actions, self.reading)

    @property
    def page_folder(self) -> Path | None:
        """Where a batch's jobs write the takes for the page, if one is asked for."""
        return takes_folder(self.report).absolute() if self.report else None

    def review_action(self, take: Take, takes: int) -> str:
        """What a review calls one of a file's `takes`. Nothing for the one read by default."""
        return (take.action if takes > 1 else self.reading.action) or ""


def check_clip(clip: Clip, options: CheckOptions) -> tuple[list[Defect], tuple[Note, ...]]:
    """The clip's defects of at least the chosen severity, and notes on what was not checked."""
    judged = with_max_hinge_speed(clip, options.max_hinge_speed)
    inspection = Inspection.of(judged, options.floor)
    notes = distinct([*judged.notes[len(clip.notes) :], *inspection.notes()])
    return at_least(options.severity, inspection.defects()), notes


def check_headline(defects: int, frames: int) -> str:
    """A check's result in one line, such as "2 defects in 60 frames"."""
    found = count(defects, "defect") if defects else "No defects"
    return f"{found} in {count(frames, 'frame')}"


def check_files(
    inputs: Sequence[Path], options: CheckOptions, progress: Progress, announce: Announce
) -> Result:
    """`check_file`, or for folders and several files, a batch with a result for each take."""
    if not has_many_inputs(inputs):
        return check_file(inputs[0] if inputs else None, options, progress)
    page_folder = options.page_folder
    found = find_files(inputs, [real_path(options.limits)] if options.limits else [])
    found.disregard(options.report, options.csv)
    arguments = {"options": options, "page_folder": page_folder}
    with file_task(found.files, [options.report, options.csv]):
        table = TakeTable(found, StudioLimits.load(options.limits), has_repairs=False)
        if page_folder:  # the page's takes are outputs, so a rerun can skip those that are done
            settings = settings_of(options, "report", "csv", "limits")
            on_page = FolderTask(check_takes, lambda *_: arguments, lambda _: settings)
            folder = OutputFolder(page_folder, "check")
            results = folder.run(on_page, found, options.batch, progress, announce)
        else:
            task = task_without_outputs(check_takes, **arguments)
            results = run_batch(task, found.files, options.batch, progress, announce)
        totals = batch_summary(results, found, announce)
        results, _ = table.finish(totals["results"], options.report, options.csv)
    return totals | verdict_counts(results) | {"results": results}


def check_file(path: Path | None, options: CheckOptions, progress: Progress) -> Result:
    """Find the defects of a file, or with None of the open scene, and write the page if asked.

    With `all_actions` there is one such result for each action, in "results".
    """
    with file_task([path], [options.report, options.csv]):
        table = TakeTable(FoundFiles.of(path), StudioLimits.load(options.limits), has_repairs=False)
        checked = check_takes(path, options, None, progress)
        results, _ = table.finish(checked, options.report, options.csv)
    return {"results": results, "notes": []} if options.all_actions else results[0]


def check_takes(
    path: Path | None, options: CheckOptions, page_folder: Path | None, progress: Progress
) -> list[Result]:
    """The defects and figures of each chosen take of a file, and what a page needs to show it."""
    with file_task([path]) as worker:
        reading = replace(options.reading, allow_missing=True)
        takes, _ = read_input(path, reading, worker, progress, options.all_actions)
    results = []
    sha256 = fingerprint_if_readable(path) if options.report else ""  # only the page uses it
    for number, take in enumerate(takes):
        progress.report(number / len(takes), f"Checking {take.clip.name}")
        defects, notes = check_clip(take.clip, options)
        clip, action = take.clip.noting(*notes), options.review_action(take, len(takes))
        result: Result = {
            "action": clip.name,
            "review_action": action,
            "sha256": sha256,
            "defects": list(map(asdict, defects)),
            "figures": figures(clip, defects),
            "frames": len(clip),
            "fps": clip.fps,
            "notes": clip.notes,
        }
        if options.report:
            shown = PageClip(action or input_label(path), clip, defects, result["figures"])
            result |= page_fields(take_view([shown]), page_folder, path, action)
        results.append(result)
    return results
