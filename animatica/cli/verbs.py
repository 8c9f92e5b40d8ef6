"""The command's verbs. Each makes a task's options from its flags, runs it and prints."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import UsageError
from ..formats.options import units_name
from ..notes import info
from ..tasks.batch import Result
from ..tasks.options import parse_html_path
from ..tasks.verbs.capture import CaptureOptions, capture_file, fetch_pose_model
from ..tasks.verbs.check import CheckOptions, check_file
from ..tasks.verbs.clean import CleanOptions, clean_file
from ..tasks.verbs.export import ExportOptions, export_files, is_single_output
from ..tasks.verbs.info import InfoOptions, describe_file
from ..tasks.verbs.loop import LoopOptions, loop_file
from ..tasks.verbs.preview import PreviewOptions, preview_files
from ..tasks.verbs.retarget import RetargetOptions, retarget_files
from ..tasks.verbs.send import SendOptions, send_file
from ..tasks.verbs.serve import ServeOptions, serve_engine
from ..words import count
from . import printing
from .arguments import Verbs, add_options, argument_type, options_from
from .console import DEFECTS_FOUND, FAILED, Console
from .library import add_library_verbs

_EXPORT_ONLY = ("duration_frames", "max_frames", "max_bytes")  # of the fields of `WriteOptions`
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
    add_verb = verbs.add

    verb = add_verb("export", _export)
    _add_input(verb, "files and folders", many=True)
    _add_output(verb, "OUT", "a file, or a folder for many", str)
    add_options(verb, ExportOptions)

    verb = add_verb("send", _send)
    _add_input(verb)
    _add_output(verb, "TAKE")
    add_options(verb, SendOptions, without=_EXPORT_ONLY)

    verb = add_verb("retarget", _retarget)
    _add_input(verb, "a file, or files and folders for one set of takes", many=True)
    _add_output(verb, "OUT")
    add_options(verb, RetargetOptions, required=["to"], without=[*_EXPORT_ONLY, "preserve"])

    verb = add_verb("loop", _loop)
    _add_input(verb)
    _add_output(verb, "OUT")
    add_options(verb, LoopOptions, without=_EXPORT_ONLY)

    verb = add_verb("check", _check)
    _add_input(verb)
    add_options(verb, CheckOptions)

    verb = add_verb("clean", _clean)
    _add_input(verb)
    _add_output(verb, "OUT")
    add_options(verb, CleanOptions, without=_EXPORT_ONLY)

    verb = add_verb("preview", _preview)
    _add_input(verb, "files", many=True)
    _add_output(verb, "PAGE", "an .html file", argument_type(parse_html_path))
    add_options(verb, PreviewOptions)

    verb = add_verb("capture", _capture)
    verb.add_argument(
        "input", nargs="?", type=Path, metavar="VIDEO", help="a video, or a result of GVHMR"
    )
    _add_output(verb, "OUT", required=False)
    add_options(verb, CaptureOptions, without=[*_EXPORT_ONLY, "preserve"])
    verb.add_argument(
        "--fetch-model", action="store_true", help="get the pose model with npm, and keep it"
    )

    verb = add_verb("info", _info)
    _add_input(verb)
    add_options(verb, InfoOptions)

    add_options(add_verb("serve", _serve), ServeOptions)

    library = verbs.add_group("library", "Index your clips, and find them by words or by example.")

    for verb in (*verbs.parsers, *add_library_verbs(library)):
        verb.add_argument("--json", action="store_true", help="print one JSON document on stdout")
    return parser.parse_args(_join_signed_values(words))


def _add_input(verb: ArgumentParser, what: str = "a file", many: bool = False) -> None:
    """Add the optional argument INPUT, as `input`, or for `many` as the list `inputs`."""
    verb.add_argument(
        "inputs" if many else "input",
        nargs="*" if many else "?",
        type=Path,
        metavar="INPUT",
        help=f"{what}; inside Blender, none for the open scene",
    )


def _add_output(
    verb: ArgumentParser,
    metavar: str,
    text: str = "for a character, a .blend, FBX, USD or glTF holds it with the motion baked",
    parse: Callable[[str], object] = Path,
    required: bool = True,
) -> None:
    verb.add_argument("-o", "--output", required=required, type=parse, metavar=metavar, help=text)


def _join_signed_values(words: Sequence[str]) -> list[str]:
    """Make `--up -z` into `--up=-z`, and so on, since argparse would take the value for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in _SIGNED_FLAGS and re.fullmatch(r"-([xyzXYZ]|\d.*)", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _export(given: Namespace, console: Console) -> int:
    """Write the motion of inputs, with no mesh, as reference.json or another format."""
    options, output = options_from(given, ExportOptions), Path(given.output)
    is_single = is_single_output(given.inputs, given.output, options)

    def announce(result: Result) -> None:
        if "error" in result:
            console.error(result["error"])
        elif is_single:
            console.notes(result["notes"])
        elif notes := result.get("notes"):
            name = os.path.relpath(result["output"], output)
            console.notes(note.about(name) for note in notes)

    totals = export_files(given.inputs, given.output, options, console.progress, announce)
    files = count(totals["written"], "file")
    line = f"Wrote {output}" if is_single else f"Wrote {files} to {output}"
    for status in ("skipped", "failed"):
        if totals[status]:
            line += f", {totals[status]} {status}"
    console.result(totals, [line])
    return FAILED if totals["failed"] else 0


def _send(given: Namespace, console: Console) -> int:
    """Send a reference, a shot file or a prompt, and write the take that comes back."""
    options = options_from(given, SendOptions)
    result = send_file(given.input, given.output, options, console.progress)
    console.result(result, [*printing.wrote(options.report), *printing.wrote_takes(result)])
    return 0


def _retarget(given: Namespace, console: Console) -> int:
    """Put motion on another rig."""
    options = options_from(given, RetargetOptions)
    result = retarget_files(given.inputs, given.output, options, console.progress)
    console.result(result, printing.wrote_takes(result))
    return 0


def _loop(given: Namespace, console: Console) -> int:
    """Make the best single cycle of a take into a loop, centred and facing forward."""
    options = options_from(given, LoopOptions)
    result = loop_file(given.input, given.output, options, console.progress)
    console.result(
        result, [*printing.wrote_takes(result), f"Ground speed: {result['speed']:.3f} m/s"]
    )
    return 0


def _check(given: Namespace, console: Console) -> int:
    """Find a take's defects. Exits with 3 if there are any."""
    options = options_from(given, CheckOptions)
    result = check_file(given.input, options, console.progress)
    lines = printing.lines_by_action(result, console, printing.check_lines)
    console.result(result, [*lines, *printing.wrote(options.report)])
    return DEFECTS_FOUND if any(each["defects"] for each in result.get("results", [result])) else 0


def _clean(given: Namespace, console: Console) -> int:
    """Repair a take's defects, and leave the rest of it as it is."""
    options = options_from(given, CleanOptions)
    replays = options.plan and options.plan.exists()
    result = clean_file(given.input, given.output, options, console.progress)
    lines = [f"Replayed {options.plan}"] if replays else []
    lines += printing.lines_by_action(result, console, printing.repair_lines)
    lines += printing.wrote(None if replays else options.plan, options.script, options.report)
    console.result(result, [*lines, *printing.wrote_takes(result)])
    return 0


def _preview(given: Namespace, console: Console) -> int:
    """Write a page on which to watch and compare takes in a browser."""
    options = options_from(given, PreviewOptions)
    result = preview_files(given.inputs, given.output, options, console.progress)
    console.result(result, printing.wrote(given.output))
    return 0


def _capture(given: Namespace, console: Console) -> int:
    """Turn a video of one or two people into motion."""
    if given.fetch_model:
        archive = fetch_pose_model()
        note = info("pose_model_fetched", f"The pose model is at {archive}")
        if not given.input:
            console.result({"pose_model": str(archive)}, [note])
            return 0
        console.notes([note])
    if not given.input or not given.output:
        raise UsageError("give a VIDEO and -o OUT")
    options = options_from(given, CaptureOptions)
    replays = options.spec and options.spec.exists()
    result = capture_file(given.input, given.output, options, console.progress)
    lines = printing.comparison_lines(result) if "pixels" in result else []
    lines += [f"Replayed {options.spec}"] if replays else printing.wrote(options.spec)
    console.result(
        result, [*lines, *printing.wrote(options.compare), *printing.wrote_takes(result)]
    )
    return 0


def _info(given: Namespace, console: Console) -> int:
    """Show what a file holds."""
    facts = describe_file(given.input, options_from(given, InfoOptions), console.progress)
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
    } | printing.humanoid_rows(facts)
    lines = [f"{name:<{printing.LABEL_WIDTH}}{text}" for name, text in rows.items() if text]
    console.result(facts, lines)
    return 0


def _serve(given: Namespace, console: Console) -> int:
    """Run the built-in engine as an MMCP server."""

    def announce(url: str, takes_video: bool) -> None:
        service = "MMCP with video" if takes_video else "MMCP"
        console.result({"url": url}, [f"Serving {service} at {url} (Ctrl+C stops it)"])

    with suppress(KeyboardInterrupt):
        serve_engine(options_from(given, ServeOptions), announce)
    return 0
