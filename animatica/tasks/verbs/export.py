"""The export task: the motion of files, with no mesh, as reference.json or another format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...failures import attempt
from ...files import PathLike, prefix_errors
from ...formats.options import ReadOptions, WriteOptions
from ...formats.table import EXTENSIONS, named_format, output_format
from ...motion import Clip
from ...progress import Progress
from ..batch import Announce, BatchOptions, OutputFolder, Result, as_results, summary, with_status
from ..batch.names import UniqueNames, safe_name
from ..batch.output_folder import FolderTask
from ..batch.runner import is_read_by_blender
from ..delivery import Delivery, RigSource
from ..delivery.preserving import preserve_hint
from ..folders import batch_summary, has_many_inputs, names_a_folder
from ..options import Option, TargetOptions
from ..reader import OPEN_SCENE, file_task, open_source, read_file
from ..worker import Worker
from ..writer import write_clip


@dataclass(frozen=True)
class ExportOptions:
    all_actions: bool = Option("write every action of each input").field(False)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)

    def __post_init__(self) -> None:
        if self.all_actions and self.reading.action:
            raise UsageError("give either --action or --all-actions")


def export_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: ExportOptions,
    progress: Progress,
    announce: Announce = lambda _: None,
) -> dict[str, Any]:
    """Export files and folders, or with no `inputs` the open scene. Returns the `summary`.

    If `output` is one file, a failure raises. If it is a folder, a failure is one of the results.
    `announce` is called with each result as soon as it is known.
    """
    path = Path(output)
    with file_task(inputs or [None]) as worker:
        if is_single_output(inputs, output, options):
            source = inputs[0] if inputs else None
            results = [with_status(source, _export_file(source, path, options, worker, progress))]
        elif inputs:
            return _export_batch(inputs, path, options, progress, announce)
        else:
            results = _export_open_scene(path, options, progress)
    for result in results:
        announce(result)
    return summary(results)


def _export_file(
    source: Path | None, output: Path, options: ExportOptions, worker: Worker, progress: Progress
) -> Result:
    """Write a file's action to one output, or its actions if that `_keeps_the_rig`."""
    if _keeps_the_rig(output, options.writing):
        rig = RigSource(source, options.reading)
        delivery = Delivery.of(rig, output, options.writing, TargetOptions())
        takes = delivery.read(worker, progress, options.all_actions)
        notes = delivery.deliver(takes, worker, progress, "set")["notes"]
        return {"action": takes[0].clip.name, "output": str(output), "notes": list(notes)}
    output_format(output, options.writing)  # refuses a wrong format before the reading
    clip = read_file(source, options.reading, worker, progress)
    return _write_action(clip, source, output, options.writing, worker, progress)


def _keeps_the_rig(output: Path, writing: WriteOptions) -> bool:
    """Whether an output holds the input's own rig, with its meshes and any number of takes."""
    if writing.preserve:
        return True
    return writing.wants_root and output_format(output, writing).holds_many_takes


def _write_action(
    clip: Clip,
    source: Path | None,
    output: Path,
    writing: WriteOptions,
    worker: Worker,
    progress: Progress,
) -> Result:
    notes = write_clip(clip, output, writing, progress, worker)
    notes += preserve_hint(RigSource(source), output_format(output, writing), writing)
    return {"action": clip.name, "output": str(output), "notes": notes}


def is_single_output(inputs: Sequence[Path], output: PathLike, options: ExportOptions) -> bool:
    """Whether `output` names one file, and not a folder. Raises if one file cannot be enough."""
    path = Path(output)
    if names_a_folder(output) or not path.suffix:
        return False
    is_motion_file = path.suffix.lower() in EXTENSIONS
    one_file_each = options.all_actions and not (
        is_motion_file and _keeps_the_rig(path, options.writing)
    )
    many = one_file_each or has_many_inputs(inputs)
    if many and is_motion_file:
        raise UsageError(f"{path} is one file, and this writes many; give a folder, and --format")
    return not many


def output_path(base: Path, action_name: str | None, format_name: str | None) -> Path:
    """`<base>[/<action>]/reference.json`, or for another format `<base>[/<action>].<ext>`."""
    stem = base if action_name is None else base / action_name
    if format_name in (None, "reference"):
        return stem / "reference.json"
    return stem.with_name(stem.name + named_format(format_name).extensions[0])


def export_actions(
    path: Path | None, base: Path, options: ExportOptions, progress: Progress
) -> list[Result]:
    """Open a file once, and write its action, or each of them, to the `output_path` of `base`.

    A bad action costs only itself.
    """
    # The work must show that the worker is alive, but the fraction counts whole actions.
    heartbeat = Progress(lambda *_: progress.report(progress.fraction, progress.label))
    whole = output_path(base, None, options.writing.format)
    if options.writing.preserve and not options.writing.format:
        whole = base.with_name(base.name + (path.suffix if path else ".blend"))
    if _keeps_the_rig(whole, options.writing):
        with Worker() as worker:
            return [_export_file(path, whole, options, worker, heartbeat)]
    label = str(path or OPEN_SCENE)
    with prefix_errors(label):
        source = open_source(path, options.reading, heartbeat)
    one_file_each = options.all_actions and bool(source.actions)
    actions = source.actions if one_file_each else [options.reading.action]
    names, results = UniqueNames(), []

    def export(action: str | None) -> Result:
        name = names.claim(action) if one_file_each and action else None
        output = output_path(base, name, options.writing.format)
        with prefix_errors(f"{label}: action {action!r}" if one_file_each else label):
            clip = source.clip(action)
        return _write_action(clip, path, output, options.writing, worker, progress)

    with Worker() as worker:
        for index, action in enumerate(actions):
            progress.report(index / len(actions), action or "")
            results += as_results(attempt(export, action), action)
    return results


def _export_open_scene(folder: Path, options: ExportOptions, progress: Progress) -> list[Result]:
    """Export this Blender's scene into a folder, under the name of its .blend."""
    from ...blender.access import open_file

    saved = open_file()
    base = folder / safe_name(saved.stem if saved else "untitled")
    return [with_status(None, found) for found in export_actions(None, base, options, progress)]


def _export_batch(
    inputs: Sequence[Path],
    output: Path,
    options: ExportOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """Export files and folders into the folder `output`, skipping what its ledger has finished."""
    folder, writing = OutputFolder(output, "export"), options.writing
    output_format(output_path(folder.path, None, writing.format), writing)
    settings: list[object] = [options.reading, writing, options.all_actions]
    if writing.format == "amass":  # so the files of release 1.0, with their wrong betas, are redone
        settings += [writing.betas, writing.hand_pose]
    if any(added := [writing.preserve, writing.mirror, writing.add_root, writing.engine]):
        settings += added  # only if given, so that the records of release 1.0 still match
    if options.reading.robot:
        settings.append(options.reading.robot)
    task = FolderTask(
        export_actions,
        lambda _, base: {"base": base, "options": options},
        lambda _: settings,
        is_read_by_blender,
    )
    found = folder.find_inputs(inputs)
    results = folder.run(task, found, options.batch, progress, announce)
    return batch_summary(results, found, announce, folder)
