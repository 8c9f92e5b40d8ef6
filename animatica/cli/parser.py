"""The command line's parser: every verb with its inputs, its output and its flags."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import UsageError
from ..tasks.verbs.review import ReviewOptions
from ..tasks.verbs.serve import ServeOptions
from ..tasks.verbs.table import EXPORT_ONLY, VERBS, Verb
from . import servers
from .arguments import Verbs, add_options
from .library import add_library_verbs
from .verbs import RUNNERS

# The flags whose values may start with a minus.
_SIGNED_FLAGS = ("--up", "--out-up", "--frames", "--arm-spacing", "--stance-width", "--posture")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raise instead of exiting, so that `--json` can report wrong usage too."""
        self.print_usage(sys.stderr)
        raise UsageError(message)


def parse_command_line(words: Sequence[str]) -> Namespace:
    """The parsed flags. Their `run(flags, console)` runs the verb and returns its exit code."""
    parser = _Parser(
        prog="animatica", description="Motion out of any rig, and new takes made from it."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    verbs = Verbs(parser)
    for verb in VERBS.values():
        _add_arguments(verbs.add(verb.name, RUNNERS[verb.name], verb.about), verb)

    review = verbs.add("review", servers.review)
    review.add_argument("inputs", nargs="+", type=Path, metavar="DIR", help="folders and files")
    about = "the folder for approved takes; default: DIR_approved, beside DIR"
    review.add_argument("-o", "--output", metavar="OUT", help=about)
    add_options(review, ReviewOptions, without=[*EXPORT_ONLY, "report", "csv", "script"])

    mcp = verbs.add("mcp", servers.mcp)
    about = "the only folders whose files it reads and writes; default: the current one"
    mcp.add_argument("folders", nargs="*", type=Path, metavar="DIR", help=about)
    about = "the MMCP server for `send`; default: the built-in engine"
    mcp.add_argument("--server", metavar="URL", help=about)

    add_options(verbs.add("serve", servers.serve), ServeOptions)
    library = verbs.add_group("library", "Index your clips, and find them by words or by example.")
    for each in (*verbs.parsers, *add_library_verbs(library)):
        each.add_argument("--json", action="store_true", help="print one JSON document on stdout")
    return parser.parse_args(_join_signed_values(words))


def _add_arguments(parser: ArgumentParser, verb: Verb) -> None:
    """Give a verb on files its `inputs`, its `output` and its flags."""
    is_capture = verb.name == "capture"  # which reads no scene, and may only fetch its model
    parser.set_defaults(verb=verb, output=None)
    about = verb.inputs if is_capture else f"{verb.inputs}; inside Blender, none for the open scene"
    metavar = "VIDEO" if is_capture else "INPUT"
    parser.add_argument("inputs", nargs="*", type=Path, metavar=metavar, help=about)
    if verb.output:
        parser.add_argument(
            "-o", "--output", required=not is_capture, metavar="OUT", help=verb.output
        )
    add_options(parser, verb.options, verb.required, verb.without)
    if is_capture:
        about = "get the pose model with npm, and keep it"
        parser.add_argument("--fetch-model", action="store_true", help=about)


def _join_signed_values(words: Sequence[str]) -> list[str]:
    """Make `--up -z` into `--up=-z`, and so on, since argparse would take the value for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in _SIGNED_FLAGS and re.fullmatch(r"-([xyzXYZ]|\d.*)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
