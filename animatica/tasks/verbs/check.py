"""The check task: a take's defects, and a review page of them."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...cleanup import Defect
from ...cleanup.defects import SEVERITIES, at_least
from ...cleanup.figures import figures
from ...cleanup.inspection import Inspection
from ...formats.options import ReadOptions
from ...motion import Clip
from ...notes import Note, distinct, info
from ...progress import Progress
from ...review.page import MAX_CLIPS, PageClip, write_page
from ...words import count
from ..delivery.inputs import read_input
from ..options import ALL_ACTIONS, FLOOR, REPORT, Option, check_all_actions
from ..reader import file_task, input_label


@dataclass(frozen=True)
class CheckOptions:
    floor: float | None = FLOOR.field()
    severity: str = Option("leave out any lesser defects", choices=SEVERITIES).field("low")
    report: Path | None = REPORT.field()
    all_actions: bool = ALL_ACTIONS.field(False)
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        check_all_actions(self.all_actions, self.reading)


def check_clip(clip: Clip, options: CheckOptions) -> tuple[list[Defect], tuple[Note, ...]]:
    """The clip's defects of at least the chosen severity, and notes on what was not checked."""
    inspection = Inspection.of(clip, options.floor)
    return at_least(options.severity, inspection.defects()), distinct(inspection.notes())


def check_headline(defects: int, frames: int) -> str:
    """A check's result in one line, such as "2 defects in 60 frames"."""
    found = count(defects, "defect") if defects else "No defects"
    return f"{found} in {count(frames, 'frame')}"


def check_file(path: Path | None, options: CheckOptions, progress: Progress) -> dict[str, Any]:
    """Find the defects of a file, or with None of the open scene, and write the page if asked.

    With `all_actions` there is one such result for each action, in "results".
    """
    with file_task([path], [options.report]) as worker:
        reading = replace(options.reading, allow_missing=True)
        takes, _ = read_input(path, reading, worker, progress, options.all_actions)
        checked, notes = [], []
        for number, take in enumerate(takes):
            progress.report(number / len(takes), f"Checking {take.clip.name}")
            defects, found = check_clip(take.clip, options)
            label, clip = take.clip.name if len(takes) > 1 else input_label(path), take.clip
            checked.append(PageClip(label, clip.noting(*found), defects, figures(clip, defects)))
        if options.report and len(checked) > MAX_CLIPS:
            text = f"The page shows the {MAX_CLIPS} actions with the most defects"
            notes.append(info("page_is_full", text))
        if options.report:
            worst_first = sorted(checked, key=lambda each: -len(each.defects))
            write_page(worst_first[:MAX_CLIPS], options.report)
    if not options.all_actions:
        return _result(checked[0])
    results = [{"action": each.clip.name, **_result(each)} for each in checked]
    return {"results": results, "notes": notes}


def _result(checked: PageClip) -> dict[str, Any]:
    clip, defects = checked.clip, list(map(asdict, checked.defects))
    found: dict[str, Any] = {"defects": defects, "figures": checked.figures}
    return found | {"frames": len(clip), "fps": clip.fps, "notes": clip.notes}
