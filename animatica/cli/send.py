"""Send a reference, a shot file or a prompt, and write the take that comes back."""

import argparse
from dataclasses import replace

from ..cleanup.checking import warnings
from ..errors import UsageError
from ..files import record_inputs
from ..formats.options import ReadOptions
from ..mmcp.client import DEFAULT_TIMEOUT
from ..mmcp.shot import Script, Shot
from ..progress import Progress
from ..review.page import MOST_CLIPS, Exhibit, write_page
from ..tasks.delivering import Delivery, Rig
from ..tasks.environment import in_blender
from ..tasks.generating import reach, request_takes
from ..tasks.shot_files import ShotFile, is_shot
from ..tasks.worker import Worker
from . import arguments
from .console import Console

_PROMPTED = 150  # frames of a take that has only a prompt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_delivery(parser, "TAKE")
    add = parser.add_argument_group("the take").add_argument
    add("--server", metavar="URL", help="an MMCP server; default: the built-in engine")
    add("--model", metavar="ID", help="default: the server's first model that can do what is asked")
    add(
        "--prompt", default="", metavar="TEXT", help="what INPUT shows; with no INPUT, what to make"
    )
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
        "--option",
        action="append",
        type=_option,
        default=[],
        metavar="NAME=VALUE",
        help="one of the model's own options; may be repeated",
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


def _option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _shot(given: argparse.Namespace, worker: Worker, progress: Progress) -> tuple[Shot, Delivery]:
    if given.prompt and not given.input and (given.to or not in_blender()):
        given.to = given.to or "soma30"
        delivery = arguments.delivery(given, Rig("soma30"))
        shot = Shot(delivery.to.body(worker, progress) if delivery.to else None)
        return shot.text(given.prompt, given.duration or _PROMPTED).start((0, 0, 0)), delivery
    delivery = arguments.delivery(given)
    if not is_shot(given.input):
        clip = delivery.read(worker, progress)
        clip = clip.noting(*warnings(clip))
        return Shot().reference(clip, given.duration, given.prompt), delivery
    reading = replace(arguments.reading(given), trust_scripts=False)
    if given.duration or given.prompt or reading != ReadOptions():
        raise UsageError("a shot file has its own durations, prompts and reading options")
    file = ShotFile.load(given.input, given.trust_scripts)
    record_inputs(file.files)
    delivery = replace(delivery, to=delivery.to or file.rig())
    return file.shot(delivery.to, worker, progress), delivery


def run(given: argparse.Namespace, console: Console) -> int:
    server = reach(given.server, given.timeout)
    with Worker() as worker:
        shot, delivery = _shot(given, worker, console.progress)
        arguments.protect(given, given.output, given.report)
        answer = request_takes(
            server,
            [shot],
            console.progress,
            model=given.model,
            seed=given.seed,
            samples=given.samples,
            loop=given.loop,
            variation=given.variation,
            options=dict(given.option),
        )
        done = delivery.deliver(answer.takes, worker, console.progress)
    if given.report:
        takes = [
            (f"Take {n + 1}" if given.samples > 1 else "Take", t)
            for n, t in enumerate(answer.takes)
        ]
        references = [("Reference", clip) for clip in Script.of(shot).references[:1]]
        shown = [Exhibit.of(*pair) for pair in [*references, *takes][:MOST_CLIPS]]
        write_page(shown, given.report, arguments.label(given.input))
    written = [f"Wrote {given.report}"] if given.report else []
    console.delivered(done, written, model=answer.model.id, request_bytes=answer.request_bytes)
    return 0
