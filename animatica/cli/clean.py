"""Repair a take's defects, and leave the rest of it as it is."""

import argparse
from dataclasses import asdict
from pathlib import Path

from ..cleanup import Plan, check, repair
from ..cleanup.defects import SEVERITIES, at_least
from ..cleanup.figures import figures, table
from ..cleanup.script import script
from ..outputs import write_bytes
from ..review.page import Exhibit, write_page
from ..tasks.worker import Worker
from . import arguments
from .check import listing
from .console import Console, columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_delivery(parser, "OUT")
    add = parser.add_argument_group("the repair").add_argument
    add(
        "--plan",
        type=Path,
        metavar="FILE",
        help="replay this plan if it exists; else save the plan there",
    )
    add("--script", type=Path, metavar="FILE", help="write the plan as a Blender Python script")
    add(
        "--lock-feet", action="store_true", help="hold every planted foot, however little it slides"
    )
    arguments.add_floor(parser)
    arguments.add_severity(parser)
    arguments.add_report(parser)
    arguments.add_reading(parser, allow_missing=True)
    arguments.add_writing(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    delivery = arguments.delivery(given)
    arguments.protect(given, given.output, given.plan, given.script, given.report)
    replayed = Plan.of(given.plan) if given.plan and given.plan.exists() else None
    with Worker() as worker:
        clip = delivery.read(worker, console.progress)
        only = None
        if given.severity != SEVERITIES[0]:
            only = at_least(given.severity, check(clip, floor=given.floor))
        options = {"floor": given.floor, "lock_feet": given.lock_feet, "progress": console.progress}
        done = repair(clip, replayed, only=only, **options)
        name = f"{clip.name} repaired".strip() if delivery.character else clip.name
        delivered = delivery.deliver([done.clip.named(name)], worker, console.progress)
    before, after = figures(clip, done.before), figures(done.clip, done.after, labels_of=clip)
    steps = [f"{step}{f' ({step.why})' if step.why else ''}" for step in done.plan.steps]
    lines = [f"Replayed {given.plan}"] if replayed else []
    lines += [f"{number:>3}. {step}" for number, step in enumerate(steps, start=1)] or [
        "Nothing was changed"
    ]
    lines += [f"  Withdrew {step}" for step in done.withdrawn]
    lines += ["", *columns([["", "before", "after"], *table([before, after])], right=[1, 2]), ""]
    lines += ["Left:", *listing(done.after), ""] if done.after else []
    written = [given.plan if not replayed else None, given.script, given.report]
    if written[0]:
        done.plan.save(given.plan)
    if given.script:
        write_bytes(given.script, script(done.plan).encode("utf-8"))
    if given.report:
        shown = (
            Exhibit("Before", clip, done.before, before),
            Exhibit("After", done.clip, done.after, after),
        )
        write_page(shown, given.report, arguments.label(given.input), steps)
    console.delivered(
        delivered,
        [*lines, *(f"Wrote {path}" for path in written if path)],
        steps=done.plan.records(),
        withdrawn=Plan(tuple(done.withdrawn)).records(),
        before=before,
        after=after,
        defects=list(map(asdict, done.after)),
    )
    return 0
