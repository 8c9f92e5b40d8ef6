"""Find a take's defects. Exits with 3 if there are any."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ..cleanup import Defect
from ..cleanup.checking import Examination
from ..cleanup.defects import at_least, centimetres
from ..cleanup.figures import figures
from ..review.page import Exhibit, write_page
from ..tasks.reading import read_clip, run_on
from ..tasks.worker import Worker
from ..words import count, several
from . import arguments
from .console import Console, columns

DEFECTIVE = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_floor(parser)
    arguments.add_severity(parser)
    arguments.add_report(parser)
    arguments.add_reading(parser, allow_missing=True)


def run(given: argparse.Namespace, console: Console) -> int:
    arguments.check_input(given.input)
    arguments.protect(given, given.report)
    with Worker() as worker:
        clip = run_on(
            given.input, read_clip, worker, console.progress, options=arguments.reading(given)
        )
    examination = Examination.of(clip, given.floor)
    defects = at_least(given.severity, examination.defects())
    clip, numbers = clip.noting(*examination.notes), figures(clip, defects)
    found = count(len(defects), "defect") if defects else "No defects"
    lines = [*listing(defects), f"{found} in {count(len(clip), 'frame')}"]
    if given.report:
        write_page([Exhibit(arguments.label(given.input), clip, defects, numbers)], given.report)
        lines.append(f"Wrote {given.report}")
    console.notes(clip.notes)
    document = {"defects": list(map(asdict, defects)), "figures": numbers}
    console.result(document | {"frames": len(clip), "fps": clip.fps, "notes": clip.notes}, lines)
    return DEFECTIVE if defects else 0


def listing(defects: Sequence[Defect]) -> Iterator[str]:
    rows = [
        [d.frames, d.kind, centimetres(d.size), d.severity, f"{several(d.joints)}: {d.detail}"]
        for d in defects
    ]
    return columns(
        [["frames", "kind", "size", "severity", "joints"], *rows] if rows else [], right=[2]
    )
