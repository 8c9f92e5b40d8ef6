"""What is installed, and whether this process is a Blender."""

import importlib.util
import signal
import sys
from contextlib import suppress

from ..errors import AnimaticaError

_EXTRAS = {
    "blender": ("bpy",),
    "server": ("motionmcp", "fastapi", "uvicorn"),
    "video": ("ai_edge_litert", "av", "PIL"),
    "cluster": ("distributed",),
}


def in_blender() -> bool:
    """True inside the application, and in any process that has imported the `bpy` module."""
    return sys.modules.get("bpy") is not None


def survive_broken_pipes() -> None:
    """Python ignores SIGPIPE. Older Blenders do not, and die on writing to a closed socket."""
    with suppress(AttributeError, ValueError):  # Windows has none; only the main thread may
        if in_blender() and signal.getsignal(signal.SIGPIPE) == signal.SIG_DFL:
            signal.signal(signal.SIGPIPE, signal.SIG_IGN)


def available(extra: str) -> bool:
    return all(sys.modules.get(name) or importlib.util.find_spec(name) for name in _EXTRAS[extra])


def require(extra: str, purpose: str) -> None:
    if not available(extra):
        raise AnimaticaError(
            f'{purpose} needs the {extra} extra; in a clone, run: pip install ".[{extra}]"'
        )
