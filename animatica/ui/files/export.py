"""Export Reference, and File > Export."""

import os
from functools import partial
from pathlib import Path

import bpy
from bpy.types import Context, Event, Menu

from ...blender.access import active_action
from ...formats.engines import ENGINE_FORMATS, ENGINES
from ...formats.options import WriteOptions
from ...formats.table import EXTENSIONS, FORMATS, format_of
from .. import drawing, jobs
from ..lookup import source_armature
from ..typed_bpy import Status, menu_layout, props, window_manager
from ..wording import ORDER_ITEMS, UNIT_ITEMS, UP_ITEMS
from .export_jobs import export_motion, export_reference
from .origins import origin_like

_ENGINE_ITEMS = [
    ("none", "None", "Keep the rig's own axes and scale"),
    *(
        (name, e.label, f"The axes, scale and root that {e.label} expects")
        for name, e in ENGINES.items()
    ),
]


class ANIMATICA_REF_OT_export_reference(jobs.IdleOperator):
    """Save the reference as a JSON file, to send it some other way"""

    bl_idname = "animatica_ref.export_reference"
    bl_label = "Export Reference"

    filepath: str = props.StringProperty(
        name="File", description="Where to save it", subtype="FILE_PATH"
    )
    all_actions: bool = props.BoolProperty(
        name="All Actions",
        description="Save every action of the rig in this folder, as <action>/reference.json",
    )
    filter_glob: str = props.StringProperty(default="*.json", options={"HIDDEN"})
    check_existing: bool = props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or "reference.json"
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        path = Path(bpy.path.abspath(self.filepath or "//reference.json"))
        if path.is_dir() or self.filepath.endswith(("/", "\\")):
            path /= "reference.json"
        path = Path(bpy.path.ensure_ext(str(path), ".json"))
        return jobs.run(self, partial(export_reference, path, self.all_actions))


class ANIMATICA_REF_OT_export_motion(jobs.IdleOperator):
    """Save what the rig plays as BVH, glTF, AMASS or another format"""

    bl_idname = "animatica_ref.export_motion"
    bl_label = "Export Motion"

    filepath: str = props.StringProperty(
        name="File", description="Where to save it", subtype="FILE_PATH"
    )
    format: str = props.EnumProperty(
        name="Format",
        description="The kind of file. By default, the one that the extension stands for",
        items=[
            (e.name, f"{e.label} ({e.extensions[0]})", f"Write {e.label}") for e in FORMATS.values()
        ],
        default="bvh",
    )
    all_actions: bool = props.BoolProperty(
        name="All Actions",
        description="Save every action of the rig: as the takes of one FBX, glTF or .blend with "
        "Preserve or an engine, and else as files in this folder",
    )
    preserve: bool = props.BoolProperty(
        name="Preserve",
        description="Keep the rig's own bones, rest pose and meshes, or the conventions of the "
        "file that the action was imported from",
    )
    engine: str = props.EnumProperty(
        name="Engine", description="The game engine that the file is for", items=_ENGINE_ITEMS
    )
    units: str = props.EnumProperty(
        name="Units", description="The file's unit of length", items=UNIT_ITEMS, default="cm"
    )
    up: str = props.EnumProperty(
        name="Up", description="The file's up axis", items=UP_ITEMS, default="z"
    )
    standard_tpose: bool = props.BoolProperty(
        name="Standard T-Pose", description="Rest in the T-pose, not in SOMA's own"
    )
    quat_order: str = props.EnumProperty(
        name="Quaternion", description="The order of its parts", items=ORDER_ITEMS
    )
    rest_zero: bool = props.BoolProperty(
        name="Rest Zero", description="Angles are zero in Kimodo's rest pose"
    )
    clamp: bool = props.BoolProperty(name="Clamp", description="Keep every hinge within its limits")
    robot: str = props.StringProperty(
        name="Robot", description="The path of its MJCF or URDF. Empty: the Unitree G1"
    )
    check_existing: bool = props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.format = self.format  # marks it as set, so that no typed extension overrules it
        if not self.properties.is_property_set("preserve"):  # scripts keep the released default
            self.preserve = True
        self.filepath = self.filepath or "motion"
        self.check(context)
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def _has_engine(self) -> bool:
        return self.format in ENGINE_FORMATS and self.engine != "none"

    def _preserves(self, context: Context) -> bool:
        """Whether Preserve is on and decides the file's conventions, so that no option does."""
        if not self.preserve or self._has_engine():
            return False
        armature, file_format = source_armature(context), FORMATS[self.format]
        action = active_action(armature) if armature else None
        return file_format.holds_meshes or bool(origin_like(action, file_format))

    def _format_options(self, context: Context) -> list[str]:
        """The names of this operator's properties that apply to the chosen format."""
        properties = self.properties.bl_rna.properties
        options = () if self._preserves(context) else FORMATS[self.format].options
        return [name for name in options if name in properties]

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "format")
        if self.format in ENGINE_FORMATS:
            self.layout.prop(self, "engine")
        row = self.layout.row()
        row.enabled = not self._has_engine()
        row.prop(self, "preserve")
        for name in (*self._format_options(context), "all_actions"):
            self.layout.prop(self, name)

    def check(self, context: Context) -> bool:
        """Keep the extension in step with the format."""
        stem, suffix = os.path.splitext(self.filepath)
        wanted = FORMATS[self.format].extensions
        if suffix.lower() in wanted or not os.path.basename(self.filepath):
            return False
        self.filepath = (stem if suffix.lower() in EXTENSIONS else self.filepath) + wanted[0]
        return True

    def execute(self, context: Context) -> Status:
        has_known_suffix = Path(self.filepath).suffix.lower() in EXTENSIONS
        if has_known_suffix and not self.properties.is_property_set("format"):
            self.format = format_of(Path(self.filepath)).name
        if not os.path.basename(self.filepath) or Path(bpy.path.abspath(self.filepath)).is_dir():
            self.filepath = os.path.join(self.filepath, "motion")
        self.check(context)
        chosen = {name: getattr(self, name) for name in self._format_options(context)}
        if "robot" in chosen:
            chosen["robot"] = bpy.path.abspath(self.robot) or None
        if self._has_engine():
            chosen["engine"] = self.engine
        path, options = Path(bpy.path.abspath(self.filepath)), WriteOptions(self.format, **chosen)
        preserve = self.preserve and not self._has_engine()
        return jobs.run(self, partial(export_motion, path, self.all_actions, options, preserve))


def menu_entry(menu: Menu, context: Context) -> None:
    """Draw our line of File > Export."""
    drawing.button(menu_layout(menu), "export_motion", text="Motion (.bvh, .glb, .fbx, .npz, .csv)")
