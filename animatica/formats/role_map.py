"""Role map files: which joint has each humanoid role."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..body.humanoid.roles import ALL_ROLES
from ..files import prefix_errors
from ..outputs import write_bytes
from . import json_fields as js
from .own_files import FileKind, unchecked

_FILE = FileKind("animatica-roles", 1, {}, other_keys=unchecked)


def load(path: Path) -> dict[str, str]:
    """The joint's name for each role in a file, or "" where it has null.

    The roles are under the key "roles" or "humanoid", or else they are the whole file.
    """
    document = _FILE.load(path)
    with prefix_errors(path):
        key = next((key for key in ("roles", "humanoid") if key in document), None)
        roles = document if key is None else js.as_object(document[key], key)
        return {role: js.as_text(joint or "", role) for role, joint in roles.items()}


def save(roles: Mapping[str, str], path: Path) -> None:
    """Write a role map. It lists every role, with null for no joint, so that it is easy to edit."""
    document = _FILE.header | {"roles": {role: roles.get(role) or None for role in ALL_ROLES}}
    write_bytes(path, json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")
