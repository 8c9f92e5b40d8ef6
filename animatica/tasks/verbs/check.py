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
from ...notes import Note, distinct
from ...progress import Progress
from ...review.page import PageClip, write_page
from ...words import count
from ..options import FLOOR, REPORT, Option
from ..reader import file_task, input_label, read_file


@dataclass(frozen=True)
class CheckOptions:
    floor: float | None = FLOOR.field()
    severity: str = Option("leave out any lesser defects", choices=SEVERITIES).field("low")
    report: Path | None = REPORT.field()
    reading: ReadOptions = field(default_factory=ReadOptions)


def check_clip(clip: Clip, options: CheckOptions) -> tuple[list[Defect], tuple[Note, ...]]:
    """The clip's defects of at least the chosen severity, and notes on what was not checked."""
    inspection = Inspection.of(clip, options.floor)
    return at_least(options.severity, inspection.defects()), distinct(inspection.notes())


def check_headline(defects: int, frames: int) -> str:
    """A check's result in one line, such as "2 defects in 60 frames"."""
    found = count(defects, "defect") if defects else "No defects"
    return f"{found} in {count(frames, 'frame')}"


def check_file(path: Path | None, options: CheckOptions, progress: Progress) -> dict[str, Any]:
    """Find the defects of a file, or with None of the open scene, and write the page if asked."""
    with file_task([path], [options.report]) as worker:
        clip = read_file(path, replace(options.reading, allow_missing=True), worker, progress)
        defects, notes = check_clip(clip, options)
        clip, quality = clip.noting(*notes), figures(clip, defects)
        if options.report:
            write_page([PageClip(input_label(path), clip, defects, quality)], options.report)
    found: dict[str, Any] = {"defects": list(map(asdict, defects)), "figures": quality}
    return found | {"frames": len(clip), "fps": clip.fps, "notes": clip.notes}
