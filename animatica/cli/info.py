"""Show what a file holds."""

import argparse

from ..formats.options import units_name
from ..tasks.reading import describe, run_on
from ..tasks.worker import Worker
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_reading(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    arguments.check_input(given.input)
    with Worker() as worker:
        facts = run_on(
            given.input, describe, worker, console.progress, options=arguments.reading(given)
        )
    rows = {
        "format": facts["format"],
        "joints": f"{facts['joints']}, from {facts['joint_names'][0]}",
        "frames": f"{facts['frames']} ({facts['frames'] / facts['fps']:.2f} s)",
        "fps": f"{facts['fps']:g}",
        "units": units_name(facts["units"]),
        "up": facts["up"],
        "armatures": ", ".join(facts["armatures"]),
        "action": facts["action"] if facts["actions"] else "",
        "actions": ", ".join(facts["actions"]) if len(facts["actions"]) > 1 else "",
    }
    console.notes(facts["notes"])
    console.result(facts, [f"{name:<10} {value}" for name, value in rows.items() if value])
    return 0
