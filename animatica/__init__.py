"""Animatica Reference: motion out of any rig, new motion made from it, and back onto any rig."""

from .cleanup import Defect, check, clean
from .errors import AnimaticaError, Cancelled
from .mmcp.shot import Shot
from .motion import Clip, Skeleton
from .progress import Progress
from .retargeting import retarget
from .review import preview
from .tasks import capture, generate, generate_batch, read, read_shot, write
from .tasks import environment as _environment

__version__ = "1.1.0"
__all__ = [
    "AnimaticaError",
    "Cancelled",
    "Clip",
    "Defect",
    "Progress",
    "Shot",
    "Skeleton",
    "capture",
    "check",
    "clean",
    "generate",
    "generate_batch",
    "preview",
    "read",
    "read_shot",
    "register",
    "retarget",
    "unregister",
    "write",
]

_environment.survive_broken_pipes()


def register() -> None:
    """Add the panel, the operators and `blender -c animatica` to Blender."""
    from . import ui

    ui.register()


def unregister() -> None:
    from . import ui

    ui.unregister()
