"""The preview task: a page on which to watch and compare the takes in some files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...files import PathLike
from ...formats.options import ReadOptions
from ...progress import Progress
from ...review.page import write_comparison
from ...review.take_view import PageClip
from ..batch import Announce, BatchOptions, Result
from ..options import FLOOR, parse_html_path
from ..reader import file_task, input_label, read_file
from .check import CheckOptions, check_files


@dataclass(frozen=True)
class PreviewOptions:
    floor: float | None = FLOOR.field()
    reading: ReadOptions = field(default_factory=ReadOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)


def preview_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: PreviewOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """Write a review page of the files, or with none of the open scene, or `check`'s of folders."""
    page = parse_html_path(str(output))
    if any(path.is_dir() for path in inputs):
        checking = CheckOptions(
            options.floor, report=page, reading=options.reading, batch=options.batch
        )
        return check_files(inputs, checking, progress, announce) | {"outputs": [str(page)]}
    paths: Sequence[Path | None] = inputs or [None]
    file_names = [input_label(path) for path in paths]
    shown, notes = [], []
    with file_task(paths, [page]) as worker:
        for path, name in zip(paths, file_names, strict=True):
            label = name if file_names.count(name) == 1 else str(path)
            clip = read_file(path, options.reading, worker, progress)
            shown.append(PageClip.of(label, clip, options.floor))
            notes += [note.about(label) for note in clip.notes]
        write_comparison(shown, page)
    return {"outputs": [str(page)], "notes": notes}
