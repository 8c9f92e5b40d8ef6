"""Write a page on which to watch and compare takes in a browser."""

import argparse
from pathlib import Path

from ..review.page import Exhibit, write_page
from ..tasks.reading import read_clip, run_on
from ..tasks.worker import Worker
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        type=Path,
        metavar="INPUT",
        help="files; inside Blender, none for the open scene",
    )
    parser.add_argument(
        "-o", "--output", required=True, type=arguments.page, metavar="PAGE", help="an .html file"
    )
    arguments.add_floor(parser)
    arguments.add_reading(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    arguments.check_input(given.inputs)
    arguments.protect(given, given.output)
    labels, exhibits = [arguments.label(path) for path in given.inputs], []
    with Worker() as worker:
        for path in given.inputs or [None]:
            clip = run_on(
                path, read_clip, worker, console.progress, options=arguments.reading(given)
            )
            label = str(path) if labels.count(arguments.label(path)) > 1 else arguments.label(path)
            exhibits.append(Exhibit.of(label, clip, given.floor))
            console.notes(clip.notes, label)
    write_page(exhibits, given.output)
    console.result({"outputs": [str(given.output)]}, [f"Wrote {given.output}"])
    return 0
