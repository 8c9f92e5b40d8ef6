"""Scene work. Importing this package imports `bpy`."""

from .baking import bake
from .company import mesh_contacts
from .sampling import sample

__all__ = ["bake", "mesh_contacts", "sample"]
