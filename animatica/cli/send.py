"""Send a reference, and write the take that comes back."""

import argparse
from pathlib import Path

from ..body.travel import TRAVEL
from ..mmcp.client import DEFAULT_TIMEOUT, Answer
from ..motion import Clip
from ..tasks.generating import reach, request_takes
from ..tasks.sending import send_file
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="TAKE",
        help="a .blend holds the input's own rig with the take baked",
    )
    add = parser.add_argument_group("the take").add_argument
    add("--server", metavar="URL", help="an MMCP server; default: the built-in engine")
    add("--model", metavar="ID", help="default: the server's first model that takes references")
    add(
        "--duration",
        type=arguments.count,
        metavar="FRAMES",
        help="at the input's rate; default: the input's length",
    )
    add("--seed", type=int, metavar="N", help="the same seed gives the same take; default: random")
    add(
        "--samples",
        type=arguments.count,
        default=1,
        metavar="N",
        help="how many takes, as numbered files",
    )
    add(
        "--travel",
        choices=TRAVEL,
        default="hips",
        help="what carries the body over the ground (default: hips)",
    )
    add(
        "--timeout",
        type=arguments.seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="how long to wait for the server (default: %(default)g)",
    )
    arguments.add_reading(parser)
    arguments.add_writing(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    arguments.check_input(given.input)
    server = reach(given.server, given.timeout)

    def request(clip: Clip) -> Answer:
        return request_takes(
            server, clip, given.duration, given.seed, given.model, given.samples, console.progress
        )

    answer, paths, notes = send_file(
        given.input,
        given.output,
        arguments.reading(given),
        arguments.writing(given),
        given.travel,
        request,
        console.progress,
    )
    take = answer.takes[0]
    console.notes(notes)
    document = {
        "outputs": [str(path) for path in paths],
        "model": answer.model.id,
        "request_bytes": answer.request_bytes,
        "frames": len(take),
        "fps": take.fps,
        "notes": notes,
    }
    console.result(
        document, [f"Wrote {path}: {len(take)} frames at {take.fps:g} fps" for path in paths]
    )
    return 0
