"""Run the built-in engine as an MMCP server."""

import argparse
import os
from contextlib import suppress

from ..tasks.environment import require
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument(
        "--port", type=int, default=8000, help="default: %(default)s; 0 takes a free one"
    )
    parser.add_argument(
        "--token",
        help="what clients must send; needed on any other host. Default: ANIMATICA_TOKEN",
    )
    parser.add_argument(
        "--queue",
        type=arguments.count,
        default=16,
        metavar="N",
        help="requests taken at a time (default: %(default)s)",
    )


def run(given: argparse.Namespace, console: Console) -> int:
    require("server", "serving")
    from ..mmcp.server import serve

    def announce(url: str) -> None:
        console.result({"url": url}, [f"Serving MMCP at {url} (Ctrl+C stops it)"])

    token = (given.token or os.environ.get("ANIMATICA_TOKEN", "")).strip()
    with suppress(KeyboardInterrupt):
        serve(given.host, given.port, token, given.queue, announce)
    return 0
