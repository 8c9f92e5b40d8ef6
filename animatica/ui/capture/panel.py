"""The Capture panel: a video's performance onto the chosen armature, in front of its footage."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import bpy
from bpy.types import Context, Event, SpaceView3D

from ...blender import compat
from ...blender.access import current_scene
from ...blender.footage_camera import add_camera, show_footage
from ...blender.scene.timeline import scene_rate
from ...blender.targets import GroundPlacement, TargetRig
from ...errors import AnimaticaError
from ...failures import Failures
from ...formats.table import VIDEO_EXTENSIONS
from ...motion import Clip
from ...notes import Note, info, warning
from ...progress import Progress, Steps
from ...retargeting.options import FitOptions
from ...tasks.capturing.options import CaptureOptions
from ...tasks.capturing.performances import capture_with_plate
from ...tasks.environment import has_extra
from ...tasks.worker import Worker
from ...video.plate import Plate
from ...video.staging import size_ratio
from ...video.tracking import model_files
from ...words import count, sentence
from .. import drawing, jobs, takes
from ..baking import chosen_options
from ..jobs import Report
from ..lookup import chosen_armature, required_armature, settings_of, waiting_take
from ..retarget.adding import add_actions
from ..retarget.fit import chosen_fit
from ..rig_handle import RigHandle
from ..typed_bpy import Status, props, window_manager

_GET_CAPTURE_EDITION = (
    "capturing needs the capture edition of this extension, which has the pose model inside. "
    "Install animatica-capture for your system from disk, in place of this one"
)


@cache
def _has_libraries() -> bool:
    return has_extra("video")


def _can_capture() -> bool:
    return _has_libraries() and model_files.find() is not None


def _captured_on(
    target: TargetRig,
    video: Path,
    options: CaptureOptions,
    fitting: FitOptions,
    worker: Worker,
    progress: Progress,
) -> tuple[Clip, Plate]:
    """The video's performance on the rig, and its plate. The worker's process estimates it."""
    with worker:
        try:
            clip, plate = worker.run(capture_with_plate, progress, path=video, options=options)
        except AnimaticaError as error:
            raise type(error)(str(error).replace(str(video), video.name, 1)) from error
    progress.report(0.95, "Retargeting")
    moved = target.receive(clip, fitting, progress)
    return moved, plate.scaled(size_ratio(moved, clip))


def _capture(
    video: Path, options: CaptureOptions, with_camera: bool, progress: Progress
) -> Steps[Report]:
    """The job of the Capture Video button."""
    if not _can_capture():
        raise AnimaticaError(_GET_CAPTURE_EDITION)
    rig = RigHandle.of(bpy.context, required_armature(bpy.context))
    baking, fitting = chosen_options(), chosen_fit(bpy.context)
    target = yield from rig.target()
    work = partial(
        _captured_on, target, video, options, fitting, Worker(opens_scenes=False), progress
    )
    clip, plate = yield from jobs.in_thread(work, still_wanted=rig.armature)
    clip = takes.with_scene_frames(clip, current_scene().frame_start)
    report = yield from add_actions(
        [clip], lambda _: (rig, clip), baking, Failures(), "Captured", progress
    )
    if report.failed:
        return report
    scene = current_scene()
    frames = round(plate.frames_at(scene_rate(scene))[-1]) + 1
    scene.frame_end = max(scene.frame_end, scene.frame_start + frames - 1)
    notes = _look_through_camera(plate, target.placement) if with_camera else []
    jobs.push_undo("Capture Video")
    headline = f"Captured {count(frames, 'frame')} of {video.name}"
    return replace(report, headline=headline, notes=[*report.notes, *notes])


def _look_through_camera(plate: Plate, placement: GroundPlacement) -> list[Note]:
    """Add the video's camera as the scene's, and have the viewports look through it."""
    scene, notes = current_scene(), []
    camera = add_camera(plate, placement, scene, scene.frame_start)
    show_footage(camera, plate, scene, scene.frame_start)
    if scene.camera:
        text = f"The scene's camera is now {camera.name!r}, in place of {scene.camera.name!r}"
        notes.append(info("camera_replaced", text))
    scene.camera = camera
    for window in window_manager().windows:
        for space in (area.spaces.active for area in window.screen.areas):
            if isinstance(space, SpaceView3D) and space.region_3d:
                space.region_3d.view_perspective = "CAMERA"
    if plate.is_rotated and not compat.ROTATES_VIDEO:
        text = "Blender before 4.4 shows this video on its side. The motion is not affected"
        notes.append(warning("footage_not_rotated", text))
    return notes


class ANIMATICA_REF_OT_capture_video(jobs.IdleOperator):
    """Put the performance in a video on this armature, as a new action"""

    bl_idname = "animatica_ref.capture_video"
    bl_label = "Capture Video"
    bl_options = {"UNDO"}

    filepath: str = props.StringProperty(subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: str = props.StringProperty(
        default=";".join(f"*{suffix}" for suffix in VIDEO_EXTENSIONS), options={"HIDDEN"}
    )
    person: str = props.EnumProperty(
        name="Person",
        description="Whom to capture, if the video shows two",
        items=(
            ("MAIN", "Most Prominent", "The one who is largest in the picture for longest"),
            ("LEFT", "Left", "The one on the left when both are first seen"),
            ("RIGHT", "Right", "The one on the right when both are first seen"),
        ),
    )
    start_s: float = props.FloatProperty(
        name="Start", description="Seconds into the video at which to begin", min=0
    )
    end_s: float = props.FloatProperty(
        name="End", description="Seconds into the video at which to stop. 0: at its end", min=0
    )
    focal_length: float = props.FloatProperty(
        name="Focal Length",
        description="The lens in millimetres, as on 35 mm film. 0: estimate it",
        min=0,
        max=1000,
    )
    add_camera: bool = props.BoolProperty(
        name="Add Camera",
        description="Add a matching camera with the footage behind it, and look through it",
        default=True,
    )

    @classmethod
    def why_unavailable(cls, context: Context) -> str:
        if not (armature := chosen_armature(context)):
            return "Select an armature"
        return "Keep or discard the take first" if waiting_take(context, armature) else ""

    def invoke(self, context: Context, event: Event) -> Status:
        if not _can_capture():  # which is said before a file has been chosen
            return self.execute(context)
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        video = Path(bpy.path.abspath(self.filepath))
        try:
            options = CaptureOptions(
                person=None if self.person == "MAIN" else self.person.lower(),
                start_s=self.start_s or None,
                end_s=self.end_s or None,
                focal_length=self.focal_length or None,
            )
        except AnimaticaError as error:
            self.report({"ERROR"}, sentence(str(error)))
            return {"CANCELLED"}
        return jobs.run(self, partial(_capture, video, options, self.add_camera), "capture")


class ANIMATICA_REF_PT_capture(drawing.RigPanel):
    bl_label = "Capture"

    def draw(self, context: Context) -> None:
        settings, fields = settings_of(context), drawing.form(self.layout)
        fields.prop(settings, "armature", text="Onto", placeholder=required_armature(context).name)
        fields.prop(settings, "travel")
        why_not = "" if _can_capture() else sentence(_GET_CAPTURE_EDITION)
        column = drawing.feature_column(self.layout, context, why_not)
        drawing.main_button(column, "capture", "animatica_ref.capture_video", "FILE_MOVIE")
        drawing.last_report(self.layout, context, "capture")
