"""Show what a file holds."""

import argparse
from pathlib import Path
from typing import Any

from ..body.humanoid.roles import ARM, LEG, MAIN, SIDES, TRUNK
from ..formats import role_map
from ..formats.options import units_name
from ..tasks.reading import describe, run_on
from ..tasks.worker import Worker
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_input(parser)
    arguments.add_reading(parser)
    parser.add_argument(
        "--save-roles", type=Path, metavar="FILE", help="write the roles as a map, to correct it"
    )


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
    } | _body_rows(facts)
    if given.save_roles:
        role_map.save(facts["humanoid"] or {}, given.save_roles)
    console.notes(facts["notes"])
    console.result(facts, [f"{name:<10} {value}" for name, value in rows.items() if value])
    return 0


def _body_rows(facts: dict[str, Any]) -> dict[str, str]:
    if not (roles := facts["humanoid"]):
        return {"humanoid": f"no: {facts['not_humanoid']}"}
    width = max(len(name) for role, name in roles.items() if role in MAIN)
    lines = [f"{role:<11}{roles[role]}" for role in TRUNK if role in roles]
    for part in ("Shoulder", *ARM, *LEG, "Toes"):
        left, right = (roles.get(side + part, "-") for side in SIDES)
        if left != right:
            lines.append(f"{part[0].lower() + part[1:]:<11}{left:<{width}}  {right}")
    lines += [f"{'fingers':<11}{len(roles.keys() - MAIN)} joints"] * bool(roles.keys() - MAIN)
    facing = facts["facing"]
    return {
        "rest pose": "no upright human pose" if facing is None else f"faces {facing:g}° from +Z",
        "floor": f"at {facts['floor']:g} m",
        "humanoid": f"\n{'':11}".join(lines),
    }
