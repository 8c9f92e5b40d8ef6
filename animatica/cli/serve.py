"""Run the built-in engine as an MMCP server."""

import argparse
from contextlib import suppress

from ..tasks.environment import require
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument(
        "--port", type=int, default=8000, help="default: %(default)s; 0 takes a free one"
    )


def run(given: argparse.Namespace, console: Console) -> int:
    require("server", "serving")
    from ..mmcp.server import serve

    def announce(url: str) -> None:
        console.result({"url": url}, [f"Serving MMCP at {url} (Ctrl+C stops it)"])

    with suppress(KeyboardInterrupt):
        serve(given.host, given.port, announce)
    return 0
