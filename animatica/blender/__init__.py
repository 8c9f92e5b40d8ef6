"""Work on a Blender scene. Importing this package imports `bpy`.

`sampling` reads an armature's motion as a clip, and `baking` keys a clip onto an armature. Both
build on `scene`, which handles Blender's animation data and restores the user's state. `io` covers
Blender's importers and exporters.
"""

from .baking.baker import bake
from .mesh_collision import mesh_contacts
from .sampling.sampler import sample

__all__ = ["bake", "mesh_contacts", "sample"]
