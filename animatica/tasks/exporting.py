"""One input to its outputs: a single file, or a file for each action."""

from pathlib import Path
from typing import Any

from ..errors import AnimaticaError, Cancelled
from ..files import blaming, record_inputs
from ..formats.options import ReadOptions, WriteOptions
from ..formats.table import named_format, output_format
from ..progress import Progress
from .naming import Names
from .reading import OPEN_SCENE, open_source, read_clip, run_on
from .worker import Worker
from .writing import write_clip

Outcome = dict[str, Any]  # action, and either output and notes or error


def export_file(
    source: Path | None,
    output: Path,
    reading: ReadOptions,
    writing: WriteOptions,
    progress: Progress,
) -> Outcome:
    """None as `source` is the open scene."""
    output_format(output, writing)
    with Worker() as worker:
        clip = run_on(source, read_clip, worker, progress, options=reading)
        notes = write_clip(clip, output, writing, progress, worker)
    return {"action": clip.name, "output": str(output), "notes": notes}


def output_for(base: Path, action_name: str | None, format_name: str | None) -> Path:
    """`<base>[/<action>]/reference.json`, or for another format `<base>[/<action>].<ext>`."""
    stem = base if action_name is None else base / action_name
    if format_name in (None, "reference"):
        return stem / "reference.json"
    return stem.with_name(stem.name + named_format(format_name).extensions[0])


def export_actions(
    path: Path | None,
    base: Path,
    all_actions: bool,
    reading: ReadOptions,
    writing: WriteOptions,
    protected: list[Path],
    progress: Progress,
) -> list[Outcome]:
    """Open a file once and write its action, or each of them. A bad action costs only itself.

    `protected` are the batch's other inputs, which no output may replace.
    """
    record_inputs(protected)
    with blaming(path or OPEN_SCENE):
        source = open_source(
            path, reading, Progress(lambda *_: progress.report(progress.fraction, progress.label))
        )
    each = all_actions and bool(source.actions)
    actions: list[str | None] = list(source.actions) if each else [reading.action]
    names = Names()
    outcomes: list[Outcome] = []
    with Worker() as worker:
        for number, action in enumerate(actions):
            progress.report(number / len(actions), action or "")
            output = output_for(
                base, names.claim(action) if each and action else None, writing.format
            )
            try:
                with blaming(f"{path or OPEN_SCENE}" + (f": action {action!r}" if each else "")):
                    clip = source.clip(action)
                notes = write_clip(clip, output, writing, progress, worker)
                outcomes.append({"action": clip.name, "output": str(output), "notes": notes})
            except Cancelled:
                raise
            except AnimaticaError as error:
                outcomes.append({"action": action, "error": str(error)})
    return outcomes
