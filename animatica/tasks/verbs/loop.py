"""The loop task: the best single cycle of a take, ready to play round and round."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...files import PathLike, prefix_errors
from ...formats.options import ReadOptions, WriteOptions
from ...looping import loop
from ...progress import Progress
from ...retargeting.mirroring import mirror
from ..batch import Announce, BatchOptions, Result
from ..delivery import Delivery, RigSource
from ..folders import deliver_each
from ..options import TargetOptions
from ..reader import OPEN_SCENE, file_task


@dataclass(frozen=True)
class LoopOptions:
    target: TargetOptions = field(default_factory=TargetOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)


def loop_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: LoopOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """`loop_file`, or for folders and several files, a batch."""
    return deliver_each("loop", loop_file, inputs, output, options, progress, announce)


def loop_file(
    path: Path | None, output: Path, options: LoopOptions, progress: Progress
) -> dict[str, Any]:
    """Make a cycle of a file's motion, or with None of the open scene's, and write it.

    The result's "speed" is the cycle's over the ground in m/s, on the rig that it is written on.
    """
    with file_task([path]) as worker:
        # It is mirrored first, so that it too starts on the left foot.
        writing = replace(options.writing, mirror=False)
        delivery = Delivery.of(RigSource(path, options.reading), output, writing, options.target)
        (take,) = delivery.read(worker, progress)
        with prefix_errors(path or OPEN_SCENE):
            clip = mirror(take.clip) if options.writing.mirror else take.clip
            cycle = loop(clip, writing.fps, progress=progress)
        delivered = delivery.deliver([take.replaced_by(cycle.named(clip.name))], worker, progress)
    return delivered | {"speed": delivered["takes"][0]["speed"]}
