"""The retarget task: the motion of one file or of many on another rig."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...files import PathLike, real_path
from ...formats.options import ReadOptions, WriteOptions
from ...formats.table import EXTENSIONS
from ...progress import Progress
from ..batch import Announce, BatchOptions, Result, find_files
from ..delivery import Delivery, RigSource, Take
from ..delivery.inputs import read_set
from ..folders import deliver_each, has_many_inputs, names_a_folder
from ..options import ALL_ACTIONS, TargetOptions, check_all_actions
from ..reader import file_task


@dataclass(frozen=True)
class RetargetOptions:
    target: TargetOptions
    all_actions: bool = ALL_ACTIONS.field(False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)

    def __post_init__(self) -> None:
        check_all_actions(self.all_actions, self.reading)


def retarget_file(
    path: Path | None, output: Path, options: RetargetOptions, progress: Progress
) -> dict[str, Any]:
    """Put the motion of a file, or with None the open scene's, on the target rig, and write it."""
    if options.all_actions:
        return _retarget_set([path], output, options, progress)
    with file_task([path]) as worker:
        source = RigSource(path, options.reading)
        delivery = Delivery.of(source, output, options.writing, options.target)
        return delivery.deliver(delivery.read(worker, progress), worker, progress)


def retarget_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: RetargetOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """Retarget one file, or many: each into a folder, or all as the named takes of one file."""
    is_set = has_many_inputs(inputs) and Path(output).suffix.lower() in EXTENSIONS
    if not is_set or names_a_folder(output):
        return deliver_each("retarget", retarget_file, inputs, output, options, progress, announce)
    not_takes = {real_path(Path(output)), real_path(Path(options.target.to or output))}
    found = find_files(inputs, not_takes)
    found.refuse_unreadable()
    delivered = _retarget_set(found.files, Path(output), options, progress)
    passed_over = found.passed_over_fields()
    return delivered | passed_over | {"notes": [*delivered["notes"], *passed_over["notes"]]}


def _retarget_set(
    paths: Sequence[Path | None], output: Path, options: RetargetOptions, progress: Progress
) -> Result:
    """Write the takes of these files, each under its name, as one file on the target rig."""
    with file_task(paths) as worker:
        source = RigSource(paths[0], options.reading)
        delivery = Delivery.of(source, output, options.writing, options.target)
        delivery.check_room_for(len(paths))
        clips = read_set(paths, options.reading, worker, progress, options.all_actions)
        delivery.check_room_for(len(clips))
        return delivery.deliver(list(map(Take, clips)), worker, progress, "set")
