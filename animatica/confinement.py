"""Keeps a process, and every worker that it starts, to the files within some folders."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from .errors import AnimaticaError

# The folders are in the environment, since that is what worker processes inherit.
_VARIABLE = "ANIMATICA_CONFINED_TO"


def confine_to(folders: Iterable[Path]) -> None:
    """From now on, refuse to read or write any file outside these folders."""
    os.environ[_VARIABLE] = json.dumps([os.path.realpath(folder) for folder in folders])


def check_allowed(path: Path) -> None:
    """Refuse a path that leads out of the allowed folders, by ".." or through a link too."""
    if (folders := os.environ.get(_VARIABLE)) is None:
        return
    if not any(map(Path(os.path.realpath(path)).is_relative_to, json.loads(folders))):
        raise AnimaticaError(f"{path}: it is outside the folders that the server was started on")
