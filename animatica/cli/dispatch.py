"""Parses the command line, runs the verb, and turns the result into an exit code."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..errors import AnimaticaError, UsageError, one_line
from ..files import recording_inputs
from ..tasks.environment import open_scene_files
from . import capture, check, clean, export, info, preview, retarget, send, serve
from .console import Console

_VERBS = (export, send, retarget, check, clean, preview, capture, info, serve)
_SIGNED = ("--up", "--out-up", "--frames")
FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raise instead of exiting, so that `--json` can report wrong usage too."""
        self.print_usage(sys.stderr)
        raise UsageError(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="animatica", description="Motion out of any rig, and new takes made from it."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for verb in _VERBS:
        name, summary = verb.__name__.rpartition(".")[2], (verb.__doc__ or "").splitlines()[0]
        own = verbs.add_parser(name, help=summary, description=summary)
        verb.add_arguments(own)
        own.add_argument("--json", action="store_true", help="print one JSON document on stdout")
        own.set_defaults(run=verb.run)
    return parser


def _joined(words: Sequence[str]) -> list[str]:
    """argparse takes the value in `--up -z` or `--frames -5:20` for a flag, unless = joins them."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in _SIGNED and re.fullmatch(r"-([xyzXYZ]|\d.*)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    words = _joined(sys.argv[1:] if argv is None else argv)
    console = Console("--json" in words)
    try:
        arguments = _parser().parse_args(words)
        console = Console(arguments.json)
        with recording_inputs(open_scene_files()):
            return arguments.run(arguments, console)
    except SystemExit as exit_request:  # after --help or --version
        return int(exit_request.code or 0)
    except (AnimaticaError, MemoryError, OSError) as error:
        console.fail(one_line(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        console.fail("interrupted")
        return INTERRUPTED
