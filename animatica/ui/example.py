"""Add Example."""

from bpy.types import Context

from ..blender.example import add_example
from . import jobs


class ANIMATICA_REF_OT_add_example(jobs.IdleOperator):
    """Add a walking figure to try Send Reference on"""

    bl_idname = "animatica_ref.add_example"
    bl_label = "Add Example"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        add_example()
        jobs.finish(None)
        return {"FINISHED"}


CLASSES = (ANIMATICA_REF_OT_add_example,)
