"""Send a reference, and write the take that comes back."""

import argparse

from ..cleanup.checking import warnings
from ..mmcp.client import DEFAULT_TIMEOUT
from ..review.page import MOST_CLIPS, Exhibit, write_page
from ..tasks.generating import reach, request_takes
from ..tasks.worker import Worker
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_delivery(parser, "TAKE")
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
    add("--loop", action="store_true", help="make the last frame repeat the first")
    add(
        "--variation",
        type=float,
        metavar="0..1",
        help="0: the reference itself, extended; the built-in engine's default is 0.5",
    )
    add(
        "--timeout",
        type=arguments.seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="how long to wait for the server (default: %(default)g)",
    )
    arguments.add_report(parser)
    arguments.add_reading(parser)
    arguments.add_writing(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    server, delivery = reach(given.server, given.timeout), arguments.delivery(given)
    arguments.protect(given, given.report)
    with Worker() as worker:
        clip = delivery.read(worker, console.progress)
        clip = clip.noting(*warnings(clip))
        answer = request_takes(
            server,
            clip,
            given.duration,
            given.seed,
            given.model,
            given.samples,
            console.progress,
            given.loop,
            given.variation,
        )
        done = delivery.deliver(answer.takes, worker, console.progress)
    if given.report:
        takes = [
            (f"Take {n + 1}" if given.samples > 1 else "Take", t)
            for n, t in enumerate(answer.takes)
        ]
        shown = [Exhibit.of(*pair) for pair in [("Reference", clip), *takes][:MOST_CLIPS]]
        write_page(shown, given.report, arguments.label(given.input))
    written = [f"Wrote {given.report}"] if given.report else []
    console.delivered(done, written, model=answer.model.id, request_bytes=answer.request_bytes)
    return 0
