"""Scene work. Importing this package imports `bpy`."""

from .baking import bake
from .sampling import sample

__all__ = ["bake", "sample"]
