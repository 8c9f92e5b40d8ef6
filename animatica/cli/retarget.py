"""Put motion on another rig."""

import argparse

from ..tasks.worker import Worker
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_delivery(parser, "OUT", needs_target=True)
    arguments.add_reading(parser)
    arguments.add_writing(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    delivery = arguments.delivery(given)
    with Worker() as worker:
        clip = delivery.read(worker, console.progress)
        console.delivered(delivery.deliver([clip], worker, console.progress))
    return 0
