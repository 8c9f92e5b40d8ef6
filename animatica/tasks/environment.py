"""What is installed, and whether this process is a Blender."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import AnimaticaError

_OLDEST_BLENDER = (4, 2)
_VERSION_TIMEOUT = 60  # seconds that `blender --version` may take
_EXTRA_MODULES = {
    "blender": ("bpy",),
    "server": ("motionmcp", "fastapi", "uvicorn"),
    "video": ("ai_edge_litert", "av", "PIL"),
    "cluster": ("distributed",),
    "agents": ("mcp", "PIL"),
}


def in_blender() -> bool:
    """True inside the application, and in any process that has imported the `bpy` module."""
    return sys.modules.get("bpy") is not None


def ignore_sigpipe_in_blender() -> None:
    """Ignore SIGPIPE, as Python does. Older Blenders would die on writing to a closed socket."""
    with suppress(AttributeError, ValueError):  # Windows has none; only the main thread may
        if in_blender() and signal.getsignal(signal.SIGPIPE) == signal.SIG_DFL:
            signal.signal(signal.SIGPIPE, signal.SIG_IGN)


def has_extra(extra: str) -> bool:
    """Whether the modules of one of the package's pip extras, such as "video", are installed."""
    return all(
        sys.modules.get(name) or importlib.util.find_spec(name) for name in _EXTRA_MODULES[extra]
    )


def require_extra(extra: str, purpose: str) -> None:
    """Unless the extra is installed, raise "<purpose> needs ...", with the command to get it."""
    if not has_extra(extra):
        raise AnimaticaError(
            f'{purpose} needs the {extra} extra; in a clone, run: pip install ".[{extra}]"'
        )


def open_scene_files() -> list[Path]:
    """The .blend that is open in this process and the files that it links. Main thread only."""
    if not in_blender():
        return []
    from ..blender.access import files_in_use

    return files_in_use()


def blender_program() -> str | None:
    """The Blender executable that a worker runs in. None if it is to import the `bpy` module.

    That is the running Blender; else, without `bpy`, the one in BLENDER or on the PATH.
    """
    if in_blender():
        from ..blender.access import executable

        return executable()
    return None if has_extra("blender") else os.environ.get("BLENDER") or shutil.which("blender")


def blender_may_go_online() -> bool:
    """Whether this process is a Blender whose user has allowed online access."""
    if not in_blender():
        return False
    from ..blender.access import may_go_online

    return may_go_online()


def has_blender() -> bool:
    """Whether a worker can open scenes, through the `bpy` module or a Blender executable."""
    return has_extra("blender") or blender_program() is not None


def require_blender(purpose: str) -> None:
    """Unless a worker can open scenes, raise "<purpose> needs Blender", with the cure."""
    if has_extra("blender"):
        return
    if (program := blender_program()) is None:
        raise AnimaticaError(
            f"{purpose} needs Blender; put it on the PATH or name it in BLENDER, "
            'or on Python 3.11 or 3.13 run in a clone: pip install ".[blender]"'
        )
    if (version := _blender_version(program)) < _OLDEST_BLENDER:
        oldest, found = (".".join(map(str, each)) for each in (_OLDEST_BLENDER, version))
        raise AnimaticaError(
            f"{purpose} needs Blender {oldest} or newer, and {program} is {found}; "
            "name another in BLENDER"
        )


@cache
def _blender_version(program: str) -> tuple[int, int]:
    """The major and minor version that an executable prints. Raises if it is no Blender."""
    printed = b""
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [program, "--version"]
        printed = subprocess.run(command, capture_output=True, timeout=_VERSION_TIMEOUT).stdout
    if found := re.search(rb"Blender (\d+)\.(\d+)", printed):
        return int(found[1]), int(found[2])
    raise AnimaticaError(f"{program} does not run as Blender; name Blender's executable in BLENDER")
