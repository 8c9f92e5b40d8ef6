"""The preview task: a page on which to watch and compare the takes in some files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...formats.options import ReadOptions
from ...progress import Progress
from ...review.page import PageClip, write_page
from ..options import FLOOR
from ..reader import file_task, input_label, read_file


@dataclass(frozen=True)
class PreviewOptions:
    floor: float | None = FLOOR.field()
    reading: ReadOptions = field(default_factory=ReadOptions)


def preview_files(
    inputs: Sequence[Path], output: Path, options: PreviewOptions, progress: Progress
) -> dict[str, Any]:
    """Write a review page of the files, or with none of the open scene."""
    paths: Sequence[Path | None] = inputs or [None]
    file_names = [input_label(path) for path in paths]
    shown, notes = [], []
    with file_task(paths, [output]) as worker:
        for path, name in zip(paths, file_names, strict=True):
            label = name if file_names.count(name) == 1 else str(path)
            clip = read_file(path, options.reading, worker, progress)
            shown.append(PageClip.of(label, clip, options.floor))
            notes += [note.about(label) for note in clip.notes]
        write_page(shown, output)
    return {"outputs": [str(output)], "notes": notes}
