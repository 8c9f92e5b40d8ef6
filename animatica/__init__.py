"""Animatica Reference: motion out of any rig, new motion made from it, and back onto any rig."""

import importlib
from typing import TYPE_CHECKING

from .errors import AnimaticaError, Cancelled
from .progress import Progress
from .tasks import environment as _environment

__version__ = "1.1.0"
__all__ = [
    "AnimaticaError",
    "Cancelled",
    "Clip",
    "Defect",
    "Library",
    "Progress",
    "Shot",
    "Skeleton",
    "capture",
    "check",
    "clean",
    "from_amass",
    "from_bvh",
    "from_qpos",
    "generate",
    "generate_batch",
    "loop",
    "mirror",
    "preview",
    "read",
    "read_shot",
    "register",
    "retarget",
    "run",
    "to_amass",
    "to_bvh",
    "to_bvh_bytes",
    "to_qpos",
    "unregister",
    "write",
    "write_takes",
]

# These names are imported at their first use, so that `animatica --version` and worker processes
# load only what they need. Type checkers and editors read the imports below instead.
_MODULE_OF = {
    "Clip": "motion",
    "Defect": "cleanup",
    "Library": "tasks.library.interface",
    "Shot": "shots.shot",
    "Skeleton": "motion",
    "capture": "tasks.verbs.capture",
    "check": "cleanup",
    "clean": "cleanup",
    "from_amass": "tasks.in_memory",
    "from_bvh": "tasks.in_memory",
    "from_qpos": "tasks.in_memory",
    "generate": "tasks.generating",
    "generate_batch": "tasks.generating",
    "loop": "looping",
    "mirror": "retargeting.mirroring",
    "preview": "review",
    "read": "tasks.reader",
    "read_shot": "tasks.shot_files",
    "retarget": "retargeting",
    "run": "tasks.verbs.table",
    "to_amass": "tasks.in_memory",
    "to_bvh": "tasks.in_memory",
    "to_bvh_bytes": "tasks.in_memory",
    "to_qpos": "tasks.in_memory",
    "write": "tasks.delivery.from_python",
    "write_takes": "tasks.delivery.from_python",
}

if TYPE_CHECKING:
    from .cleanup import Defect, check, clean
    from .looping import loop
    from .motion import Clip, Skeleton
    from .retargeting import retarget
    from .retargeting.mirroring import mirror
    from .review import preview
    from .shots.shot import Shot
    from .tasks.delivery.from_python import write, write_takes
    from .tasks.generating import generate, generate_batch
    from .tasks.in_memory import (
        from_amass,
        from_bvh,
        from_qpos,
        to_amass,
        to_bvh,
        to_bvh_bytes,
        to_qpos,
    )
    from .tasks.library.interface import Library
    from .tasks.reader import read
    from .tasks.shot_files import read_shot
    from .tasks.verbs.capture import capture
    from .tasks.verbs.table import run
else:

    def __getattr__(name: str) -> object:
        """Import a public name, or the public package `cleanup`, when it is first asked for."""
        if name == "cleanup":
            return importlib.import_module(".cleanup", __name__)
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def register() -> None:
    """Add the panel, the operators and `blender -c animatica` to Blender."""
    from . import ui

    ui.register()


def unregister() -> None:
    """Remove from Blender all that `register` added."""
    from . import ui

    ui.unregister()


_environment.ignore_sigpipe_in_blender()
