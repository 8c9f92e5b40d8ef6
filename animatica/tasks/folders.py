"""What the verbs that deliver takes share when they are given folders: a file for each input."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import AnimaticaError, UsageError
from ..files import PathLike, check_readable, read_bytes, real_path
from ..formats.archives.kinds import kind_of
from ..formats.archives.npz import NpzArchive
from ..formats.options import ReadOptions
from ..formats.table import EXTENSIONS, check_options, named_format
from ..progress import Progress
from .batch import Announce, FoundFiles, OutputFolder, Result, summary
from .batch.output_folder import FolderTask
from .batch.search import MOTION, InputKind
from .delivery import RigSource
from .delivery.preserving import refuse_other_rig

# The options of a verb that delivers takes. It has the fields `target`, `writing` and `batch`.
DeliveryOptions = Any

_CHARACTER_EXTENSION = ".glb"  # holds any rig with its meshes, and needs no settings to import
_ROBOT_EXTENSION = ".csv"
_SKELETON_EXTENSION = ".bvh"
_READ_ONLY_GLTF = (".vrm", ".vrma")


def has_many_inputs(inputs: Sequence[Path]) -> bool:
    return len(inputs) > 1 or any(path.is_dir() for path in inputs)


def names_a_folder(output: PathLike) -> bool:
    """Whether an output is an existing folder, or ends in a slash."""
    return Path(output).is_dir() or str(output).endswith(("/", os.sep))


def writes_a_folder(inputs: Sequence[Path], output: PathLike) -> bool:
    """Whether each input gets its own file in the folder `output`. Raises if that is one file."""
    if names_a_folder(output):
        return bool(inputs)
    if not has_many_inputs(inputs):
        return False
    if Path(output).suffix.lower() in EXTENSIONS:
        raise UsageError(f"{output} is one file, and this writes many; give a folder, and --format")
    return True


def deliver_each(
    verb: str,
    function: Callable[..., Result],
    inputs: Sequence[Path],
    output: PathLike,
    options: DeliveryOptions,
    progress: Progress,
    announce: Announce,
    kind: InputKind = MOTION,
) -> Result:
    """Call `function(path, output, options, progress)` for one input, or as a batch for many."""
    if not writes_a_folder(inputs, output):
        return function(inputs[0] if inputs else None, Path(output), options, progress)
    folder = OutputFolder(Path(output), verb)
    found = find_inputs_for(folder, inputs, options, kind)

    def arguments(source: Path, base: Path) -> dict[str, Any]:
        path, own_options = output_for(source, base, options)
        return {"output": path, "options": own_options}

    settings = settings_of(options)
    task = FolderTask(function, arguments, lambda _: settings)
    results = folder.run(task, found, options.batch, progress, announce)
    return batch_summary(results, found, announce, folder)


def find_inputs_for(
    folder: OutputFolder,
    inputs: Sequence[Path],
    options: DeliveryOptions,
    kind: InputKind = MOTION,
    ignored: Sequence[Path] = (),
) -> FoundFiles:
    """A batch's inputs, without the target rig. Refuses options that would fail for every file."""
    target, writing = options.target, options.writing
    rig = RigSource.named(target.to, ReadOptions()).source if target.to else None
    if isinstance(rig, Path):
        check_readable(rig)
        ignored = [*ignored, rig]
    refuse_other_rig(writing, has_target=bool(target.to))
    if writing.format:
        check_options(named_format(writing.format), writing)
    _ = target.fitting  # raises if a control is out of range
    return folder.find_inputs(inputs, ignored, kind)


def output_for(source: Path, base: Path, options: DeliveryOptions) -> tuple[Path, DeliveryOptions]:
    """The path of an input's output in a batch, and the options to write it with.

    With no `format` it is a CSV for a target robot, a GLB for any other target rig, and else of the
    input's own format, if we can write that.
    """
    writing, suffix = options.writing, source.suffix.lower()
    if writing.format:
        suffix = named_format(writing.format).extensions[0]
    elif writing.preserve:
        suffix = source.suffix
    elif options.target.to and RigSource.named(options.target.to, ReadOptions()).is_robot:
        suffix = _ROBOT_EXTENSION
    elif options.target.to or suffix in _READ_ONLY_GLTF:
        suffix = _CHARACTER_EXTENSION
    elif suffix not in EXTENSIONS:
        suffix = _SKELETON_EXTENSION
    elif suffix == ".npz":
        with suppress(AnimaticaError):  # its own job reports that
            if (kind := kind_of(NpzArchive(read_bytes(source)))) in ("kimodo", "tracking-npz"):
                options = replace(options, writing=replace(writing, format=kind))
    return base.with_name(base.name + suffix), options


def settings_of(options: Any, *left_out: str) -> list[object]:
    """All of a verb's options that shape its outputs, for a ledger, with this release's version."""
    values = {k: v for k, v in asdict(options).items() if k not in ("batch", *left_out)}
    rig = values.get("target", {}).get("to")
    return [__version__, values, real_path(Path(rig)) if rig and Path(rig).exists() else None]


def batch_summary(
    results: list[Result], found: FoundFiles, announce: Announce, folder: OutputFolder | None = None
) -> Result:
    """What `--json` prints for a batch. A folder that could not be listed is a failed result."""
    for result in found.unreadable:
        announce(result)
    totals = summary([*results, *found.unreadable]) | found.passed_over_fields()
    totals["notes"] += folder.notes(found) if folder else []
    return totals
