"""The retarget task: a file's motion on another rig."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...formats.options import ReadOptions, WriteOptions
from ...progress import Progress
from ..delivery import Delivery, RigSource
from ..options import TargetOptions
from ..reader import file_task


@dataclass(frozen=True)
class RetargetOptions:
    target: TargetOptions
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)


def retarget_file(
    path: Path | None, output: Path, options: RetargetOptions, progress: Progress
) -> dict[str, Any]:
    """Put the motion of a file, or with None the open scene's, on the target rig, and write it."""
    with file_task([path]) as worker:
        source = RigSource(path, options.reading)
        delivery = Delivery.of(source, output, options.writing, options.target)
        return delivery.deliver([delivery.read(worker, progress)], worker, progress)
