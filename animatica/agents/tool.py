"""`Tool`: something that an agent can call, apart from the protocol that carries the call."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..confinement import check_allowed
from ..errors import UsageError
from ..formats.json_fields import Json
from ..progress import Progress

# The options that an agent does not get. They would run code, or reach another machine.
WITHHELD = ("trust_scripts", "script", "scheduler", "server", "pose_model")


@dataclass(frozen=True)
class Answer:
    """A tool's result: a document as `--json` would print it, and perhaps a picture in PNG."""

    document: Json
    picture: bytes | None = None


@dataclass(frozen=True)
class Tool:
    """`schema` is that of the arguments, which are checked against it before `call` gets them."""

    name: str
    description: str
    schema: Json
    call: Callable[[dict[str, Any], Progress], Answer]
    is_read_only: bool = False


def allowed_path(given: object) -> Path:
    """A path that an agent gave, once it is known to be within the server's folders."""
    if "\0" in str(given):
        raise UsageError("a path cannot hold a null character")
    check_allowed(path := Path(str(given)))
    return path
