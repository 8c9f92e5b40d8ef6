"""The lines that the verbs print for their results."""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

from ..body.humanoid.roles import ARM, LEG, MAIN_ROLES, SIDES, TRUNK
from ..cleanup import Defect, Plan
from ..cleanup.defects import centimetres
from ..cleanup.figures import table
from ..formats.options import units_name
from ..notes import notes_by_take
from ..tasks.batch import Result
from ..tasks.verbs.check import check_headline
from ..tasks.verbs.clean import describe_step
from ..video.comparison import Departure
from ..words import count, several
from .console import Console

_MAX_WINDOWS_SHOWN = 12
_LABEL_WIDTH = 11  # characters, of the first column of `info`


def lines_by_action(
    result: Result, console: Console, lines_of: Callable[[Result], list[str]]
) -> list[str]:
    """The lines of a result, or of each of its "results" under the name of that one's action."""
    if "results" not in result:
        return lines_of(result)
    console.notes(
        notes_by_take({each["action"]: each.get("notes", ()) for each in result["results"]})
    )
    return [line for each in result["results"] for line in (f"{each['action']}:", *lines_of(each))]


def check_lines(result: Result) -> list[str]:
    """What `check` prints about one take."""
    defects = result["defects"]
    return [*_defect_table(defects), check_headline(len(defects), result["frames"])]


def limits_lines(result: Result) -> list[str]:
    """Whether a take, or each of the "results", keeps to the studio's limits, and if not, why."""
    if "results" in result:
        return [f"{r['action']}: {line}" for r in result["results"] for line in limits_lines(r)]
    return [f"Fails the limits: {reason}" for reason in result["reasons"]] or ["Passes the limits"]


def repair_lines(result: Result) -> list[str]:
    """What `clean` prints about one take: its steps, its figures, and the defects that are left."""
    steps = enumerate(Plan.of(result["steps"]).steps, start=1)
    lines = [f"{number:>3}. {describe_step(step)}" for number, step in steps]
    lines = lines or ["Nothing was changed"]
    lines += [f"  Withdrew {step}" for step in Plan.of(result["withdrawn"]).steps]
    rows = [["", "before", "after"], *table([result["before"], result["after"]])]
    lines += ["", *_align_columns(rows, flush_right=[1, 2]), ""]
    if result["defects"]:
        lines += ["Left:", *_defect_table(result["defects"]), ""]
    return lines


def wrote_takes(result: Result) -> list[str]:
    """A line for each of a result's outputs, with its motion; and one for each take of a set."""
    motion = f"{result['frames']} frames at {result['fps']:g} fps"
    if len(takes := result["takes"]) <= len(result["outputs"]):
        return [f"Wrote {path}: {motion}" for path in result["outputs"]]
    rows = [
        [f"  {take['name']}", count(take["frames"], "frame"), _loop_speed(take["speed"])]
        for take in takes
    ]
    headline = f"Wrote {result['outputs'][0]}: {count(len(takes), 'take')}"
    return [headline, *_align_columns(rows, flush_right=[1])]


def _loop_speed(speed: float | None) -> str:
    return "" if speed is None else f"loops at {speed:.3f} m/s"


def wrote(*paths: Path | None) -> list[str]:
    """A line "Wrote <path>" for each path that is not None."""
    return [f"Wrote {path}" for path in paths if path]


def _align_columns(rows: Sequence[Sequence[str]], flush_right: Container[int]) -> list[str]:
    """A table's rows as lines of text. The columns with these indices are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        return cell.rjust(widths[index]) if index in flush_right else cell.ljust(widths[index])

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def _defect_table(defects: Sequence[dict[str, Any]]) -> list[str]:
    """A heading and a line for each of a result's defects, or no lines if it has none."""
    if not defects:
        return []
    rows = [
        [d.frames, d.kind, centimetres(d.size), d.severity, f"{several(d.joints)}: {d.detail}"]
        for d in (Defect(**fields) for fields in defects)
    ]
    return _align_columns([["frames", "kind", "size", "severity", "joints"], *rows], [2])


def comparison_lines(result: Result) -> list[str]:
    """What `capture` prints about how its result differs from the video."""
    pixels, windows = result["pixels"], [Departure(**fields) for fields in result["windows"]]
    lines = [f"The {name} person is on average {px:.0f} px off" for name, px in pixels.items()]
    if result["pair"]:
        lines.append(
            "The two are usually {separation:.2f} m apart, and at least "
            "{least_separation:.2f} m".format(**result["pair"])
        )
        reach = result["pair"]["least_reach"]
        where = "into" if reach < 0 else "from"
        lines.append(
            f"At its nearest, a hand or foot is {abs(reach):.2f} m {where} the other's torso"
        )
    if result["pair"] and result["pair"]["clearance"]:
        lines.append(
            "Their distance includes a declared clearance of {clearance:.2f} m; in the video they "
            "come within {least_separation_in_video:.2f} m".format(**result["pair"])
        )
    if windows:
        lines.append("Departs from the video:")
        lines += [f"  {window}" for window in windows[:_MAX_WINDOWS_SHOWN]]
    if len(windows) > _MAX_WINDOWS_SHOWN:
        lines.append(f"  and {len(windows) - _MAX_WINDOWS_SHOWN} more, which --json lists")
    return lines


def info_lines(facts: Result) -> list[str]:
    """What `info` prints about one file."""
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
    } | _humanoid_rows(facts)
    return [f"{name:<{_LABEL_WIDTH}}{text}" for name, text in rows.items() if text]


def info_table(results: Sequence[Result]) -> list[str]:
    """What `info` prints about many files: a line for each that could be read."""

    def cells(facts: Result) -> list[str]:
        numbers = (f"{facts[key]:g}" for key in ("joints", "frames", "fps"))
        conventions = units_name(facts["units"]), facts["up"], "yes" if facts["humanoid"] else "no"
        return [facts["input"], facts["format"], *numbers, *conventions]

    heading = ["file", "format", "joints", "frames", "fps", "units", "up", "humanoid"]
    rows = [cells(facts) for facts in results if "error" not in facts]
    return _align_columns([heading, *rows], flush_right=[2, 3, 4])


def _humanoid_rows(facts: Result) -> dict[str, str]:
    """What `info` prints about the rest pose, the floor and each role's joint, by label."""
    if not (roles := facts["humanoid"]):
        return {"humanoid": f"no: {facts['not_humanoid']}"}
    width = max(len(name) for role, name in roles.items() if role in MAIN_ROLES)
    joints = {role: roles[role] for role in TRUNK if role in roles}
    for part in ("Shoulder", *ARM, *LEG, "Toes"):
        left, right = (roles.get(side + part, "-") for side in SIDES)
        if left != right:
            joints[part[0].lower() + part[1:]] = f"{left:<{width}}  {right}"
    if fingers := roles.keys() - MAIN_ROLES:
        joints["fingers"] = f"{len(fingers)} joints"
    lines = [f"{part:<{_LABEL_WIDTH}}{names}" for part, names in joints.items()]
    facing = facts["facing"]
    return {
        "rest pose": "no upright human pose" if facing is None else f"faces {facing:g}° from +Z",
        "floor": f"at {facts['floor']:g} m",
        "humanoid": f"\n{'':{_LABEL_WIDTH}}".join(lines),
    }
