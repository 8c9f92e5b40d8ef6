"""The Fit panel: how the retargeted body holds itself, and how firmly it keeps its contacts."""

import math

from bpy.types import Context

from ...blender.access import current_scene
from ...retargeting.options import FitOptions
from .. import drawing
from ..lookup import settings_of

_DECIMALS = 4  # Blender stores 32-bit floats, in which a slider's end is just out of range


def chosen_fit(context: Context) -> FitOptions:
    """The panel's settings, in degrees and metres."""
    chosen = settings_of(context).retarget
    metres = chosen.stance_width * current_scene().unit_settings.scale_length
    return FitOptions(
        arm_spacing=round(math.degrees(chosen.arm_spacing), _DECIMALS),
        stance_width=round(metres, _DECIMALS),
        posture=round(math.degrees(chosen.posture), _DECIMALS),
        contacts=chosen.contacts,
        collisions=chosen.collisions,
        relax_fingers=chosen.relax_fingers,
    )


class ANIMATICA_REF_PT_fit(drawing.RigPanel):
    bl_label = "Fit"
    bl_parent_id = "ANIMATICA_REF_PT_retarget"

    def draw(self, context: Context) -> None:
        chosen, fields = settings_of(context).retarget, drawing.form(self.layout)
        for group in (("arm_spacing", "stance_width", "posture"), ("contacts", "collisions")):
            column = fields.column(align=True)
            for name in group:
                column.prop(chosen, name)
            fields.separator()
        fields.prop(chosen, "relax_fingers")
