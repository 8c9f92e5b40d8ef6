"""Builds the `Shot` for one armature from the panel's settings and the scene's objects.

Most functions here are parts of a job, so they look the settings up again after each `yield`.
"""

from dataclasses import dataclass, replace
from functools import partial

import bpy
import numpy as np
from bpy.types import Action, Object

from ...blender import scene_constraints
from ...blender.access import current_scene
from ...blender.scene import timeline
from ...blender.scene.playback import active_curves, live_strips
from ...cleanup.inspection import reference_warnings
from ...errors import AnimaticaError
from ...files import prefix_errors
from ...formats import reference
from ...motion import Clip
from ...motion.arrays import Floats
from ...notes import Note, distinct
from ...progress import Progress, Steps
from ...retargeting import retarget
from ...shots.shot import Shot
from ...synthesis.trajectory import PathTiming, time_polyline, time_waypoints
from ...tasks.library.interface import Library
from ...words import natural_sort_key
from .. import jobs
from ..lookup import scene_armatures, settings_of, waiting_take
from ..rig_handle import RigHandle
from .settings import ANIMATICA_REF_Pin, ANIMATICA_REF_Segment, action_fits

_GROUND_MARGIN = 1.2  # metres of the ground mesh that are read on each side of the trajectory
_MAX_SPEED = 3.0  # metres a second that a character without a path is taken to cover


@dataclass(frozen=True)
class SceneShot:
    """A shot for a rig, whose take begins on scene frame `first`.

    start_position  the root's position (3,) on that frame, in the clip's space, in metres
    warnings        about defects in the reference
    """

    shot: Shot
    rig: RigHandle
    first: int
    start_position: Floats
    warnings: tuple[Note, ...] = ()


def build_shot(rig: RigHandle, is_chosen: bool, progress: Progress) -> Steps[SceneShot]:
    """The panel's shot for a rig. Of a batch, only the chosen armature gets the constraints."""
    if settings_of(bpy.context).shot.segments:
        built = yield from _shot_from_segments(rig, progress)
    else:
        built = yield from _shot_from_reference(rig, is_chosen, progress)
    return (yield from _directed(built, is_chosen, progress))


def build_sentence_shot(
    rig: RigHandle, is_chosen: bool, sentence: str, progress: Progress
) -> Steps[SceneShot]:
    """A shot of one sentence from the scene's first frame, with constraints as in `build_shot`."""
    empty = yield from empty_shot(rig, current_scene().frame_start, progress)
    frames = yield from natural_length(empty, sentence)
    built = replace(empty, shot=empty.shot.text(sentence, frames))
    return (yield from _directed(built, is_chosen, progress))


def natural_length(empty: SceneShot, sentence: str) -> Steps[int]:
    """The frames that the library needs for a sentence on a shot's rig, as a loop if that is on."""
    shot, loop = empty.shot, settings_of(bpy.context).loop
    work = partial(Library().frames_for, sentence, shot.fps, rig=shot.skeleton, loop=loop)
    return (yield from jobs.in_thread(work, empty.rig.armature))


def _directed(built: SceneShot, is_chosen: bool, progress: Progress) -> Steps[SceneShot]:
    """The shot with Match Ends if that is on, and for the chosen armature with the constraints."""
    if settings_of(bpy.context).shot.match_ends:
        last = built.first + built.shot.frames - 1
        old = yield from current_motion(built.rig, built.first, last, progress)
        built = replace(built, shot=built.shot.key_pose(0, old).key_pose(len(old) - 1, old[-1:]))
    return replace(built, shot=_with_constraints(built)) if is_chosen else built


def current_motion(rig: RigHandle, first: int, last: int, progress: Progress) -> Steps[Clip]:
    """What a rig plays on scene frames `first` to `last`, under any waiting take. May be still."""
    part = replace(rig, action_id=None, frames=(first, max(last, first + 1)), may_be_still=True)
    clip, _ = yield from part.sample(progress)
    return clip[: last - first + 1].replace(notes=())


def empty_shot(rig: RigHandle, first: int, progress: Progress) -> Steps[SceneShot]:
    """A shot with no segments, which starts where the rig stands and faces on frame `first`."""
    fps = timeline.scene_rate(current_scene())
    old = yield from current_motion(rig, first, first + round(fps), progress)
    shot = Shot(old, fps, floor=rig.placement(old).position[1]).start(old)
    return SceneShot(shot, replace(rig, action_id=None), first, old.root_positions[0])


def _shot_from_reference(rig: RigHandle, is_chosen: bool, progress: Progress) -> Steps[SceneShot]:
    """A shot of one segment: the panel's reference, retargeted if it is another rig's.

    The other armatures of a batch use their own motion instead, if they have any.
    """
    source = RigHandle.chosen(bpy.context) if is_chosen or not _is_animated(rig) else rig
    clip, frames = yield from source.sample(progress)
    if source.armature_id == rig.armature_id:
        rig, floor = source, source.placement(clip).position[1]
    else:
        target = yield from rig.target()
        floor = target.placement.position[1]
        # Fingers that the source lacks stay at rest, so that the take keeps the rig's own keys.
        work = partial(retarget, source.at_origin(clip), target.body, relax_fingers=False)
        clip = target.placement.from_origin((yield from jobs.in_thread(work, rig.armature)))
    first = round(frames[0])
    defect_warnings = yield from jobs.in_thread(
        partial(reference_warnings, clip, first), rig.armature
    )
    settings = settings_of(bpy.context)
    length = settings.length if settings.use_length else None
    shot = Shot(floor=floor).reference(clip, length, settings.prompt)
    if is_chosen and _has_constraints() and not _loops_along_path():
        shot = shot.start(clip)
    return SceneShot(shot, rig, first, clip.root_positions[0], distinct(defect_warnings))


def _is_animated(rig: RigHandle) -> bool:
    """Whether a rig plays an action or NLA strips, apart from a waiting take."""
    armature = rig.armature()
    waiting = waiting_take(bpy.context, armature)
    has_action = waiting.previous if waiting else active_curves(armature)
    return bool(has_action or live_strips(armature))


def _has_constraints() -> bool:
    """Whether the panel has a key pose, a pin, a path, waypoints or a ground."""
    shot = settings_of(bpy.context).shot
    return any((shot.key_poses, shot.pins, shot.curve, shot.waypoints, shot.ground))


def _loops_along_path() -> bool:
    """Whether the take is a loop with a path or waypoints. It must then start on them, to close."""
    settings = settings_of(bpy.context)
    return bool(settings.loop and (settings.shot.curve or settings.shot.waypoints))


def _shot_from_segments(rig: RigHandle, progress: Progress) -> Steps[SceneShot]:
    """A shot of the Shot panel's segments, one after another."""
    built = yield from empty_shot(rig, settings_of(bpy.context).shot.frame_start, progress)
    shot, index = built.shot, 0
    while index < len(settings_of(bpy.context).shot.segments):  # no iterator across a yield
        with prefix_errors(f"segment {index + 1}"):
            shot = yield from _with_segment(shot, index, rig, progress)
        index += 1
    return replace(built, shot=shot)


def _with_segment(shot: Shot, index: int, rig: RigHandle, progress: Progress) -> Steps[Shot]:
    """The shot with the panel's segment at `index` appended, its motion read or sampled."""
    segment = settings_of(bpy.context).shot.segments[index]
    frames, prompt = segment.length, segment.prompt
    if segment.kind == "TEXT":
        return shot.text(prompt, frames)
    if segment.kind == "UNCONDITIONED":
        return shot.unconditioned(frames)
    if segment.kind == "VIDEO":
        return _with_video(shot, segment)
    if segment.use_file:
        if not segment.filepath:
            raise AnimaticaError("choose its file")
        reading = rig.read(segment.filepath, segment.action_name, False, progress)
        del segment
        (clip,) = yield from reading
    else:
        source = _segment_source(segment.armature, segment.action, rig)
        del segment
        clip, _ = yield from source.sample(progress)
        if not clip.skeleton.is_at(shot.skeleton):
            clip = source.at_origin(clip)
    return (yield from jobs.in_thread(partial(shot.reference, clip, frames, prompt), rig.armature))


def _with_video(shot: Shot, segment: ANIMATICA_REF_Segment) -> Shot:
    """The shot with a video segment appended. A start, end or rate of 0 counts as not given."""
    if not segment.video:
        raise AnimaticaError("choose its file")
    video = segment.video.strip()
    location = video if "://" in video else bpy.path.abspath(video)
    start, end, fps = (round(v, 4) or None for v in (segment.start_s, segment.end_s, segment.fps))
    return shot.video(location, segment.length, start, end, fps)


def _segment_source(armature: Object | None, action: Action | None, rig: RigHandle) -> RigHandle:
    """A handle on the motion of a segment that names this armature and action, or neither.

    With no armature, an action is played on the first rig that it fits, and the take's own is
    tried first. With neither, it is that rig's motion, or if it has none the panel's source's.
    """
    take_armature, source_armature = rig.armature(), RigHandle.chosen(bpy.context).armature()
    if action and not armature:
        candidates = (take_armature, source_armature, *scene_armatures())
        armature = next((each for each in candidates if action_fits(action, each)), take_armature)
    elif not armature:
        armature = take_armature if _is_animated(rig) else source_armature
    source = rig if armature == take_armature else RigHandle.of(bpy.context, armature)
    return replace(source, action_id=action.session_uid if action else None, frames=None)


def _with_constraints(built: SceneShot) -> Shot:
    """The shot with the panel's key poses, pins, path or waypoints, and ground."""
    settings, shot = settings_of(bpy.context).shot, built.shot
    for key in settings.key_poses:
        pose = reference.decode(key.pose.encode())
        shot = shot.key_pose(_take_frame(built, key.frame, "a key pose"), pose, key.placed)
    for number, pin in enumerate(settings.pins, 1):
        _check_pin(pin, number)
        start = _take_frame(built, pin.frame_start, "a pin")
        end = _take_frame(built, pin.frame_end, "a pin")
        assert pin.target
        positions = scene_constraints.object_trajectory(
            pin.target, range(pin.frame_start, pin.frame_end + 1)
        )
        joint = pin.bone if pin.joint == "BONE" else pin.joint
        shot = shot.pin(joint, range(start, end + 1), positions)
    if settings.curve or settings.waypoints:
        timing, points = _drawn_path()
        origin = points[0] if _loops_along_path() else built.start_position
        frames, trajectory = timing(points, origin, shot.frames)
        shot, radius = shot.path(frames, trajectory), _GROUND_MARGIN
    else:
        trajectory = built.start_position[None]
        radius = _MAX_SPEED * shot.frames / shot.fps + _GROUND_MARGIN
    if settings.ground:
        shot = shot.ground(scene_constraints.ground_points(settings.ground, trajectory, radius))
    return shot


def _take_frame(built: SceneShot, scene_frame: int, constraint: str) -> int:
    """A constraint's scene frame, counted from the take's start. Raises if outside the take."""
    last = built.first + built.shot.frames - 1
    if not built.first <= scene_frame <= last:
        raise AnimaticaError(
            f"{constraint} is on frame {scene_frame}, outside the take's frames {built.first} to "
            f"{last}; move it, or make the take longer"
        )
    return scene_frame - built.first


def _check_pin(pin: ANIMATICA_REF_Pin, number: int) -> None:
    """Raise if a pin has no object, has no bone though it needs one, or ends before it starts."""
    if not pin.target:
        raise AnimaticaError(f"choose pin {number}'s object")
    if pin.joint == "BONE" and not pin.bone:
        raise AnimaticaError(f"choose pin {number}'s bone")
    if pin.frame_end < pin.frame_start:
        raise AnimaticaError(f"pin {number} ends before it starts")


def _drawn_path() -> tuple[PathTiming, Floats]:
    """The function that times the panel's curve or waypoints, and their points (N, 3) in metres."""
    settings = settings_of(bpy.context).shot
    if settings.curve and settings.waypoints:
        raise AnimaticaError("there are both a path and waypoints; clear one of them")
    if settings.curve:
        return time_polyline, scene_constraints.curve_points(settings.curve)
    assert settings.waypoints
    empties = [other for other in settings.waypoints.all_objects if other.type == "EMPTY"]
    if not empties:
        raise AnimaticaError(f"collection {settings.waypoints.name!r} has no empties to pass")
    empties.sort(key=lambda empty: natural_sort_key(empty.name))
    return time_waypoints, np.array([scene_constraints.object_position(empty) for empty in empties])
