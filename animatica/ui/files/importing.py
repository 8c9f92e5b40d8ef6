"""File > Import, and files dropped on the viewport."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import bpy
from bpy.types import Context, Event, FileHandler, Menu, OperatorFileListElement

from ...bake_options import BakeOptions
from ...blender.builder import add_armature, remove_armature, select_alone
from ...blender.scene.state import restoring_selection
from ...errors import AnimaticaError
from ...failures import Failures
from ...formats.options import ReadOptions
from ...formats.table import READ_EXTENSIONS
from ...motion import Clip, Skeleton
from ...motion.clip import Origin
from ...progress import Progress, Steps
from ...retargeting.options import FitOptions
from ...tasks.reader import read_every_action, run_on_file
from ...tasks.worker import Worker
from .. import drawing, jobs
from ..baking import chosen_options
from ..jobs import Report
from ..lookup import required_armature
from ..retarget.adding import add_actions, add_retargeted
from ..rig_handle import RigHandle
from ..typed_bpy import Items, Status, menu_layout, props, window_manager
from ..wording import ORDER_ITEMS, UNIT_ITEMS, UP_ITEMS

_MIN_FILE_RATE = 0.01  # fps: a lower setting counts as 0, which stands for the file's own rate
_INFER = ("auto", "Automatic", "Take it from the file, or infer it from the motion")


def _read_files(
    paths: list[Path], options: ReadOptions, worker: Worker, progress: Progress
) -> tuple[list[Clip], Failures]:
    """Every clip in the files, and the error of each file that cannot be read."""
    clips, failures = [], Failures()
    with worker:
        for index, path in enumerate(paths):
            progress.report(index / len(paths), f"Reading {path.name}")
            with failures.caught():
                clips += _read_file(path, options, worker, progress)
    return clips, failures


def _read_file(path: Path, options: ReadOptions, worker: Worker, progress: Progress) -> list[Clip]:
    """A file's clips, of which a lone one is named after the file. Errors leave out the folder."""
    try:
        clips = run_on_file(path, read_every_action, worker, progress, options=options)
    except AnimaticaError as error:
        raise type(error)(str(error).replace(str(path), path.name, 1)) from error
    if len(clips) == 1:
        return [clips[0].named(path.stem).replace(origin=Origin(path, vars(options)))]
    return [c.replace(origin=Origin(path, vars(options) | {"action": c.name})) for c in clips]


def _import(
    paths: list[Path], options: ReadOptions, to_selected: bool, use_rate: bool, progress: Progress
) -> Steps[Report]:
    """The job that adds the files' clips as actions, to the selected armature or to new ones."""
    rig = RigHandle.of(bpy.context, required_armature(bpy.context)) if to_selected else None
    reading = partial(_read_files, paths, options, Worker(), progress)
    clips, failures = yield from jobs.in_thread(reading, rig.armature if rig else lambda: None)
    if not rig:
        return (yield from _add_on_new_armatures(clips, failures, use_rate, progress))
    baking = chosen_options("hips")
    job = add_retargeted(clips, rig, FitOptions(), baking, failures, "Imported", progress, use_rate)
    return (yield from job)


def _add_on_new_armatures(
    clips: list[Clip], failures: Failures, use_rate: bool, progress: Progress
) -> Steps[Report]:
    """Add an armature for each skeleton, and the clips as its actions. The last one is selected."""
    # Each skeleton so far, the armature built for it, and the skeleton under that one's bone names.
    built: list[tuple[Skeleton, RigHandle, Skeleton]] = []
    with ExitStack() as unless_added:

        def rig_for(clip: Clip) -> tuple[RigHandle, Clip]:
            if not any(clip.skeleton.matches(skeleton) for skeleton, _, _ in built):
                with restoring_selection():
                    armature, renamed = add_armature(clip.skeleton, clip.name)
                unless_added.callback(remove_armature, armature)
                built.append((clip.skeleton, RigHandle.of(bpy.context, armature), renamed))
            _, rig, renamed = next(entry for entry in built if clip.skeleton.matches(entry[0]))
            return rig, clip.replace(skeleton=renamed, resting=frozenset())

        report = yield from add_actions(
            clips, rig_for, BakeOptions(), failures, "Imported", progress, use_rate
        )
        if not report.failed:
            unless_added.pop_all()
            select_alone(built[-1][1].armature())
            jobs.push_undo("Imported Motion")
    return report


class ANIMATICA_REF_OT_import_motion(jobs.IdleOperator):
    """Load motion files as named actions, on a new armature or on the selected one"""

    bl_idname = "animatica_ref.import_motion"
    bl_label = "Import Motion"
    bl_options = {"UNDO"}

    filepath: str = props.StringProperty(subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})
    directory: str = props.StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})
    files: Items[OperatorFileListElement] = props.CollectionProperty(
        type=OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"}
    )
    filter_glob: str = props.StringProperty(
        default=";".join(f"*{suffix}" for suffix in READ_EXTENSIONS), options={"HIDDEN"}
    )

    target: str = props.EnumProperty(
        name="Onto",
        description="The armature that gets the actions",
        items=(
            ("NEW", "New Armature", "Build one for each skeleton among the files"),
            ("SELECTED", "Selected Armature", "Retarget onto the selected rig"),
        ),
    )
    use_file_rate: bool = props.BoolProperty(
        name="Set Scene Rate",
        description="Give the scene the first file's frame rate, instead of resampling",
    )
    units: str = props.EnumProperty(
        name="Units", description="The files' unit of length", items=[_INFER, *UNIT_ITEMS]
    )
    up: str = props.EnumProperty(
        name="Up", description="The files' up axis", items=[_INFER, *UP_ITEMS]
    )
    source_fps: float = props.FloatProperty(
        name="File Rate",
        description="The rate that the frames really have. 0: the file's own",
        min=0,
        max=10_000,
    )
    keep_first_frame: bool = props.BoolProperty(
        name="Keep First Frame", description="BVH: keep an inserted pose at the start"
    )
    quat_order: str = props.EnumProperty(
        name="Quaternion",
        description="Robot CSV: the order of its parts",
        items=[_INFER, *ORDER_ITEMS],
    )
    rest_zero: bool = props.BoolProperty(
        name="Rest Zero", description="G1 CSV: angles are zero in Kimodo's rest pose"
    )
    robot: str = props.StringProperty(
        name="Robot", description="For a robot's motion: the path of its MJCF or URDF. Empty: a G1"
    )

    def invoke(self, context: Context, event: Event) -> Status:
        if self.filepath or self.files:  # dropped
            return set(window_manager().invoke_props_dialog(self, confirm_text="Import"))
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        folder = Path(bpy.path.abspath(self.directory))
        selected = [folder / file.name for file in self.files if file.name]
        paths = selected or [Path(bpy.path.abspath(self.filepath))]
        conventions = {name: getattr(self, name) for name in ("units", "up", "quat_order")}
        options = ReadOptions(
            source_fps=self.source_fps if self.source_fps >= _MIN_FILE_RATE else None,
            keep_first_frame=self.keep_first_frame,
            rest_zero=self.rest_zero,
            robot=bpy.path.abspath(self.robot) or None,
            **{name: value for name, value in conventions.items() if value != "auto"},
        )
        return jobs.run(
            self, partial(_import, paths, options, self.target == "SELECTED", self.use_file_rate)
        )


class ANIMATICA_REF_FH_motion(FileHandler):
    """glTF, FBX, USD and .blend files are left to Blender, which brings their meshes too."""

    bl_label = "Animatica Motion"
    bl_import_operator = "animatica_ref.import_motion"
    bl_file_extensions = ".bvh;.npz;.npy;.csv;.vrma;.json"

    @classmethod
    def poll_drop(cls, context: Context | None) -> bool:
        area = context.area if context else None
        return area is not None and area.type in ("VIEW_3D", "OUTLINER")


def menu_entry(menu: Menu, context: Context) -> None:
    """Draw our line of File > Import."""
    drawing.button(menu_layout(menu), "import_motion", text="Motion (.bvh, .glb, .npz, .csv)")
