"""Write the motion of inputs, with no mesh, as reference.json or another format."""

import argparse
import os
from pathlib import Path

from ..errors import UsageError
from ..formats.table import EXTENSIONS
from ..tasks.batch import Batch, export_batch, export_open_scene, summary
from ..tasks.exporting import Outcome, export_file
from ..tasks.worker import DEFAULT_SILENCE
from ..words import count
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        type=Path,
        metavar="INPUT",
        help="files and folders; inside Blender, none for the open scene",
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a file, or a folder for many"
    )
    arguments.add_reading(parser)
    add = arguments.add_writing(parser).add_argument
    add(
        "--duration",
        dest="duration_frames",
        type=arguments.count,
        metavar="FRAMES",
        help="the length of take that a reference asks for",
    )
    add(
        "--max-frames",
        type=arguments.count,
        metavar="N",
        help="thin the motion to at most N frames",
    )
    add("--max-bytes", type=arguments.count, metavar="N", help="make a reference fit N bytes")
    add = parser.add_argument_group("batches").add_argument
    add("--all-actions", action="store_true", help="write every action of each input")
    add(
        "--jobs",
        type=arguments.count,
        default=min(os.cpu_count() or 1, 4),
        metavar="N",
        help="worker processes (default: %(default)s)",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="run on this Dask cluster, which must see the same paths",
    )
    add(
        "--timeout",
        type=arguments.seconds,
        default=DEFAULT_SILENCE,
        metavar="SECONDS",
        help="give up on a file whose worker hangs this long (default: %(default)g)",
    )
    add("--force", action="store_true", help="write again what an earlier run has finished")


def run(given: argparse.Namespace, console: Console) -> int:
    arguments.check_input(given.inputs)
    if given.all_actions and given.action:
        raise UsageError("give either --action or --all-actions")
    output, reading, writing = (
        Path(given.output),
        arguments.reading(given),
        arguments.writing(given),
    )

    if _is_one_file(given):
        source = given.inputs[0] if given.inputs else None
        outcome = export_file(source, output, reading, writing, console.progress)
        console.notes(outcome["notes"])
        result = {"input": source and str(source), "status": "written", **outcome}
        console.result(summary([result]), [f"Wrote {output}"])
        return 0

    def announce(outcome: Outcome) -> None:
        if "error" in outcome:
            console.error(outcome["error"])
        elif outcome.get("notes"):
            console.notes(outcome["notes"], about=os.path.relpath(outcome["output"], output))

    batch = Batch(
        given.inputs,
        output,
        reading,
        writing,
        given.all_actions,
        given.jobs,
        given.scheduler,
        given.timeout,
        given.force,
    )
    done = (export_batch if given.inputs else export_open_scene)(batch, console.progress, announce)
    line = f"Wrote {count(done['written'], 'file')} to {output}"
    line += "".join(
        f", {done[status]} {status}" for status in ("skipped", "failed") if done[status]
    )
    console.result(done, [line])
    return 1 if done["failed"] else 0


def _is_one_file(given: argparse.Namespace) -> bool:
    output = Path(given.output)
    if output.is_dir() or given.output.endswith(("/", os.sep)) or not output.suffix:
        return False
    many = given.all_actions or len(given.inputs) > 1 or any(path.is_dir() for path in given.inputs)
    if many and output.suffix.lower() in EXTENSIONS:
        raise UsageError(f"{output} is one file, and this writes many; give a folder, and --format")
    return not many
