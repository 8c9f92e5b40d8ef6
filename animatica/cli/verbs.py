"""The command's verbs on files. Each runs its task with the options from its flags, and prints."""

import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..notes import info
from ..tasks.batch import Announce, Result
from ..tasks.verbs.capture import fetch_pose_model
from ..tasks.verbs.export import is_single_output
from . import batches, printing
from .arguments import options_from
from .console import FAILED, Console


def _options(given: Namespace) -> Any:
    return options_from(given, given.verb.options)


def _run(
    given: Namespace, options: object, console: Console, announce: Announce | None = None
) -> Result:
    announce = announce or batches.announce_errors(console)
    return given.verb.run(given.inputs, given.output, options, console.progress, announce)


def _print_takes(
    given: Namespace, result: Result, console: Console, lines_of: Callable[[Result], list[str]]
) -> int:
    """Print the totals of a batch, or else these lines about one input. Returns the exit code."""
    if batches.is_batch(result):
        return batches.print_batch(result, console, [batches.wrote_line(result, given.output)])
    console.result(result, lines_of(result))
    return 0


def _export(given: Namespace, console: Console) -> int:
    options, output = _options(given), Path(given.output)
    is_single = is_single_output(given.inputs, given.output, options)

    def announce(result: Result) -> None:
        if "error" in result:
            console.error(result["error"])
        elif is_single:
            console.notes(result["notes"])
        elif result["status"] == "written":
            name = os.path.relpath(result["output"], output)
            console.notes(note.about(name) for note in result["notes"])

    totals = _run(given, options, console, announce)
    console.result(totals, [f"Wrote {output}" if is_single else batches.wrote_line(totals, output)])
    return FAILED if totals["failed"] else 0


def _send(given: Namespace, console: Console) -> int:
    options = _options(given)

    def lines(result: Result) -> list[str]:
        return [*printing.wrote(options.report), *printing.wrote_takes(result)]

    return _print_takes(given, _run(given, options, console), console, lines)


def _retarget(given: Namespace, console: Console) -> int:
    return _print_takes(given, _run(given, _options(given), console), console, printing.wrote_takes)


def _loop(given: Namespace, console: Console) -> int:
    def lines(result: Result) -> list[str]:
        return [*printing.wrote_takes(result), f"Ground speed: {result['speed']:.3f} m/s"]

    return _print_takes(given, _run(given, _options(given), console), console, lines)


def _check(given: Namespace, console: Console) -> int:
    options = _options(given)
    result, tables = _run(given, options, console), printing.wrote(options.report, options.csv)
    if batches.is_batch(result):
        code = batches.print_batch(result, console, [*batches.verdict_lines(result), *tables])
        return code or batches.verdict_code(result["results"])
    lines = printing.lines_by_action(result, console, printing.check_lines)
    lines += printing.limits_lines(result) if options.limits else []
    console.result(result, [*lines, *tables])
    return batches.verdict_code(result.get("results", [result]))


def _clean(given: Namespace, console: Console) -> int:
    options = _options(given)
    replays = options.plan and options.plan.exists()
    result = _run(given, options, console)
    lines = [f"Replayed {options.plan}"] if replays else []
    saved_plan = None if replays else options.plan
    also_written = printing.wrote(saved_plan, options.script, options.report, options.csv)
    if batches.is_batch(result):
        lines += [*batches.verdict_lines(result), *also_written]
        lines.append(batches.wrote_line(result, given.output, "take"))
        code = batches.print_batch(result, console, lines)
    else:
        lines += printing.lines_by_action(result, console, printing.repair_lines)
        lines += printing.limits_lines(result) if options.limits else []
        console.result(result, [*lines, *also_written, *printing.wrote_takes(result)])
        code = 0
    written = [each for each in result.get("results", [result]) if "output" in each]
    return code or (batches.verdict_code(written) if options.limits else 0)


def _preview(given: Namespace, console: Console) -> int:
    result, lines = _run(given, _options(given), console), printing.wrote(given.output)
    if batches.is_batch(result):
        return batches.print_batch(result, console, lines)
    console.result(result, lines)
    return 0


def _capture(given: Namespace, console: Console) -> int:
    if given.fetch_model:
        archive = fetch_pose_model()
        note = info("pose_model_fetched", f"The pose model is at {archive}")
        if not given.inputs:
            console.result({"pose_model": str(archive)}, [note])
            return 0
        console.notes([note])
    if not given.inputs or not given.output:
        raise UsageError("give -o OUT" if given.inputs else "give a VIDEO and -o OUT")
    options = _options(given)
    replays = options.spec and options.spec.exists()

    def lines(result: Result) -> list[str]:
        comparison = printing.comparison_lines(result) if "pixels" in result else []
        spec = [f"Replayed {options.spec}"] if replays else printing.wrote(options.spec)
        videos = printing.wrote(options.compare, options.showcase)
        return [*comparison, *spec, *videos, *printing.wrote_takes(result)]

    return _print_takes(given, _run(given, options, console), console, lines)


def _info(given: Namespace, console: Console) -> int:
    result = _run(given, _options(given), console)
    if batches.is_batch(result):
        return batches.print_batch(result, console, printing.info_table(result["results"]))
    console.result(result, printing.info_lines(result))
    return 0


RUNNERS = {
    "export": _export,
    "send": _send,
    "retarget": _retarget,
    "loop": _loop,
    "check": _check,
    "clean": _clean,
    "preview": _preview,
    "capture": _capture,
    "info": _info,
}
