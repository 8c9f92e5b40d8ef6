"""The retarget task: the motion of one file or of many on another rig."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...formats.options import ReadOptions, WriteOptions
from ...progress import Progress
from ..batch import find_motion_files
from ..delivery import Delivery, RigSource, Take
from ..delivery.inputs import read_set
from ..options import ALL_ACTIONS, TargetOptions, check_all_actions
from ..reader import file_task


@dataclass(frozen=True)
class RetargetOptions:
    target: TargetOptions
    all_actions: bool = ALL_ACTIONS.field(False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)

    def __post_init__(self) -> None:
        check_all_actions(self.all_actions, self.reading)


def retarget_file(
    path: Path | None, output: Path, options: RetargetOptions, progress: Progress
) -> dict[str, Any]:
    """Put the motion of a file, or with None the open scene's, on the target rig, and write it."""
    with file_task([path]) as worker:
        source = RigSource(path, options.reading)
        delivery = Delivery.of(source, output, options.writing, options.target)
        return delivery.deliver(delivery.read(worker, progress), worker, progress)


def retarget_files(
    inputs: Sequence[Path], output: Path, options: RetargetOptions, progress: Progress
) -> dict[str, Any]:
    """`retarget_file`, or for several files, folders or `all_actions`, one file of named takes."""
    if len(inputs) <= 1 and not options.all_actions and not any(map(Path.is_dir, inputs)):
        return retarget_file(inputs[0] if inputs else None, output, options, progress)
    not_takes = {output.resolve(), Path(options.target.to or output).resolve()}
    paths: Sequence[Path | None] = find_motion_files(inputs, not_takes) if inputs else [None]
    with file_task(paths) as worker:
        source = RigSource(paths[0], options.reading)
        delivery = Delivery.of(source, output, options.writing, options.target)
        delivery.check_room_for(len(paths))
        clips = read_set(paths, options.reading, worker, progress, options.all_actions)
        delivery.check_room_for(len(clips))
        return delivery.deliver(list(map(Take, clips)), worker, progress, "set")
