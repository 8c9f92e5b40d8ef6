"""A tool for each of the command's verbs on files, and one that searches the library."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..cleanup.defects import VISIBLE_SIZE
from ..cleanup.figures import LABELS
from ..errors import UsageError
from ..progress import Progress
from ..retargeting.targets import NAMED_TARGETS
from ..review.decisions import is_review
from ..tasks.batch import Result
from ..tasks.declarations import Declaration, declarations, options_by_name
from ..tasks.options import parse_html_path
from ..tasks.verbs import library
from ..tasks.verbs.table import VERBS, Verb
from . import schemas
from .tool import WITHHELD, Answer, Tool, allowed_path

_MAX_FULL_RESULTS = 10  # a longer list is cut down to `_BRIEF_FIELDS`, to spare the agent's context
_BRIEF_FIELDS = ("input", "action", "status", "output", "error", "verdict", "reasons", "decision")
_FRAMES = "Frames count from 0, and a defect's `start` and `end` are both included."
_MEASURES = "; ".join(
    f"{name} = {label}" for name, label in LABELS.items() if name not in ("defects", *VISIBLE_SIZE)
)
_DETAILS = {
    "check": "Start here. Returns the `defects` (kind, joints, start, end, size in metres, "
    f"severity), the quality `figures`, and the `verdict` with its `reasons`. {_FRAMES} "
    "Read `notes` too: they say what could not be checked. "
    f"The figures count the defects, in all and by kind, and give: {_MEASURES}.",
    "clean": "It chooses the steps itself, and keeps only those that help. Returns the `steps`, "
    "the figures `before` and `after`, and the `defects` that are left. Try this first. To choose "
    "the steps yourself, use the tools `plan` and `repair`. It does not act on a "
    "reviewer's notes. Its parameter `plan` replays the steps and decisions in a review file.",
    "preview": "The page is for a person. To see a take yourself, use `look`.",
    "send": "For a take from the library, give `prompt` and `to`, and no input.",
}


def verb_tools(server: str | None) -> list[Tool]:
    """The tools. `send` uses this MMCP `server`, or with None the built-in engine."""
    return [*(_verb_tool(verb, server) for verb in VERBS.values()), _search_tool()]


def offered(declared: Sequence[Declaration]) -> list[Declaration]:
    return [each for each in declared if each.field not in WITHHELD]


def check_option_paths(declared: Sequence[Declaration], arguments: dict[str, Any]) -> None:
    """Refuse an option's file that is outside the server's folders, before anything looks at it."""
    for each in declared:
        given = arguments.get(each.name)
        is_rig_file = each.field in ("to", "robot") and str(given).lower() not in NAMED_TARGETS
        if given is not None and (is_rig_file or each.option.parse in (Path, parse_html_path)):
            allowed_path(given)


def _verb_tool(verb: Verb, server: str | None) -> Tool:
    one_or_many = [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]
    properties = {"input": {"anyOf": one_or_many, "description": f"One or more {verb.inputs}"}}
    required = [*([] if verb.name == "send" else ["input"]), *verb.required]
    if verb.output:
        replaces = "It replaces any file of that name, except for an input"
        properties["output"] = schemas.text(f"Where to write: {verb.output}. {replaces}")
        required.append("output")
    properties |= schemas.option_properties(offered(verb.declarations))
    description = f"{verb.about} {_DETAILS.get(verb.name, '')}".strip()
    schema = schemas.object_schema(properties, required)
    return Tool(verb.name, description, schema, partial(_run_verb, verb, server))


def _run_verb(
    verb: Verb, server: str | None, arguments: dict[str, Any], progress: Progress
) -> Answer:
    given, output = arguments.pop("input", []), arguments.pop("output", None)
    inputs = list(map(allowed_path, [given] if isinstance(given, str) else given))
    if output is not None:
        allowed_path(output)
    check_option_paths(verb.declarations, arguments)
    options = verb.options_from(arguments)
    if verb.name == "send":
        options = replace(options, server=server)
    plan = options.plan if verb.name == "clean" else None
    if plan and not is_review(plan):  # its steps would escape the assignments
        raise UsageError(f"{plan} is a plan, not a review; give its steps to `repair`")
    return Answer(_shortened(verb.run(inputs, output, options, progress)))


def _shortened(document: Result) -> Result:
    """The document, with only the main fields of each of its "results" if those are many."""
    if len(results := document.get("results", ())) <= _MAX_FULL_RESULTS:
        return document
    brief = [{key: each[key] for key in _BRIEF_FIELDS if key in each} for each in results]
    hint = "Only the main fields are listed. Call the tool on one input for its notes and figures."
    return document | {"results": brief, "shortened": hint}


def _search_tool() -> Tool:
    declared = offered(declarations(library.SearchOptions))

    def search(arguments: dict[str, Any], progress: Progress) -> Answer:
        words = arguments.pop("text", "")
        check_option_paths(declared, arguments)
        options = options_by_name(library.SearchOptions, declared, arguments)
        return Answer(library.search(words, options, progress))

    properties = {"text": schemas.text("What the motion is, in English")}
    return Tool(
        "library_search",
        "Find clips in the user's library by words, or by an example given as `like`. Best first.",
        schemas.object_schema(properties | schemas.option_properties(declared)),
        search,
        is_read_only=True,
    )
