"""A saved choice of humanoid roles."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..body.humanoid.roles import ALL
from ..files import blaming, read_bytes
from ..outputs import write_bytes
from . import json_fields as js

_FORMAT, _VERSION = "animatica-roles", 1


def load(path: Path) -> dict[str, str]:
    """Our own file, a plain object of roles, or what `animatica info --json` prints."""
    with blaming(path):
        document = js.versioned(js.parse(read_bytes(path)), _FORMAT, _VERSION)
        key = next((key for key in ("roles", "humanoid") if key in document), None)
        roles = document if key is None else js.record(document[key], key)
        return {role: js.text(joint or "", role) for role, joint in roles.items()}


def save(roles: Mapping[str, str], path: Path) -> None:
    """Every role is listed, so that the file is its own guide. One with no joint is null."""
    every = {role: roles.get(role) or None for role in ALL}
    document = {"format": _FORMAT, "version": _VERSION, "roles": every}
    write_bytes(path, json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")
