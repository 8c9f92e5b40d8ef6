"""Builds the `Shot` for one armature from the panel's settings and the scene's objects.

Most functions here are parts of a job, so they look the settings up again after each `yield`.
"""

from dataclasses import dataclass, replace
from functools import partial

import bpy
from bpy.types import Action, Object

from ...blender.access import current_scene
from ...blender.scene import timeline
from ...blender.scene.playback import active_curves, live_strips
from ...cleanup.inspection import reference_warnings
from ...errors import AnimaticaError
from ...files import prefix_errors
from ...motion import Clip
from ...motion.arrays import Floats
from ...motion.resample import frames_at_rate
from ...notes import Note, distinct
from ...progress import Progress, Steps
from ...retargeting import retarget
from ...shots.shot import Shot, on_shots_rig, with_lengths
from ...tasks.library.interface import Library
from ...words import count
from .. import jobs
from ..lookup import scene_armatures, settings_of, waiting_take
from ..rig_handle import RigHandle
from ..settings import ANIMATICA_REF_Settings
from .directing import Carry, Director, carries_of, is_directed, loops_along_path
from .settings import ANIMATICA_REF_Segment, action_fits

ClipCache = dict[object, Clip]  # segments' references on the take's rig, by what each one names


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
    carries: tuple[Carry, ...] = ()

    def director(self) -> Director:
        return Director(self.rig.armature(), self.first, self.start_position)

    def directed_by(self, director: Director) -> "SceneShot":
        shot = director.direct(self.shot)
        return replace(self, shot=shot, carries=carries_of(shot))


def build_shot(rig: RigHandle, is_chosen: bool, progress: Progress) -> Steps[SceneShot]:
    """The panel's shot for a rig. Of a batch, only the chosen armature gets the directions."""
    built = yield from undirected_shot(rig, is_chosen, progress)
    return built.directed_by(built.director()) if is_chosen else built


def undirected_shot(
    rig: RigHandle, is_chosen: bool, progress: Progress, cache: ClipCache | None = None
) -> Steps[SceneShot]:
    """All of the panel's shot that takes sampling: its segments or reference, and matched ends."""
    if settings_of(bpy.context).shot.segments:
        built = yield from _shot_from_segments(rig, progress, {} if cache is None else cache)
    else:
        built = yield from _shot_from_reference(rig, is_chosen, progress)
    return (yield from _with_ends_matched(built, progress))


def with_panel_lengths(shot: Shot, settings: ANIMATICA_REF_Settings) -> Shot:
    """An undirected shot with the lengths that the panel has now."""
    if lengths := [segment.length for segment in settings.shot.segments]:
        return with_lengths(shot, lengths)
    return with_lengths(shot, [settings.length]) if settings.use_length else shot


def build_sentence_shot(
    rig: RigHandle, is_chosen: bool, sentence: str, progress: Progress
) -> Steps[SceneShot]:
    """A shot of one sentence from the scene's first frame, with constraints as in `build_shot`."""
    empty = yield from empty_shot(rig, current_scene().frame_start, progress)
    frames = yield from natural_length(empty, sentence)
    built = replace(empty, shot=empty.shot.text(sentence, frames))
    built = yield from _with_ends_matched(built, progress)
    director = replace(built.director(), has_segments=False)
    return built.directed_by(director) if is_chosen else built


def natural_length(empty: SceneShot, sentence: str) -> Steps[int]:
    """The frames that the library needs for a sentence on a shot's rig, as a loop if that is on."""
    shot, loop = empty.shot, settings_of(bpy.context).loop
    work = partial(Library().frames_for, sentence, shot.fps, rig=shot.skeleton, loop=loop)
    return (yield from jobs.in_thread(work, empty.rig.armature))


def _with_ends_matched(built: SceneShot, progress: Progress) -> Steps[SceneShot]:
    """The shot with the rig's present pose on its first frame, its last, or both, as is asked."""
    settings, shot = settings_of(bpy.context).shot, built.shot
    at_start, at_end = (
        settings.match_ends or on for on in (settings.match_start, settings.match_end)
    )
    if at_start or at_end:
        last = built.first + shot.frames - 1 if at_end else built.first
        old = yield from current_motion(built.rig, built.first, last, progress)
        shot = shot.key_pose(0, old) if at_start else shot
        shot = shot.key_pose(len(old) - 1, old[-1:]) if at_end else shot
    return replace(built, shot=shot)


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
    if is_chosen and is_directed(settings.shot) and not loops_along_path():
        shot = shot.start(clip)
    return SceneShot(shot, rig, first, clip.root_positions[0], distinct(defect_warnings))


def _is_animated(rig: RigHandle) -> bool:
    """Whether a rig plays an action or NLA strips, apart from a waiting take."""
    armature = rig.armature()
    waiting = waiting_take(bpy.context, armature)
    has_action = waiting.previous if waiting else active_curves(armature)
    return bool(has_action or live_strips(armature))


def _shot_from_segments(rig: RigHandle, progress: Progress, cache: ClipCache) -> Steps[SceneShot]:
    """A shot of the Shot panel's segments, one after another."""
    built = yield from empty_shot(rig, settings_of(bpy.context).shot.frame_start, progress)
    shot, index = built.shot, 0
    while index < len(settings_of(bpy.context).shot.segments):  # no iterator across a yield
        with prefix_errors(f"segment {index + 1}"):
            shot = yield from _with_segment(shot, index, rig, progress, cache)
        index += 1
    return replace(built, shot=shot)


def _with_segment(
    shot: Shot, index: int, rig: RigHandle, progress: Progress, cache: ClipCache
) -> Steps[Shot]:
    """The shot with the panel's segment at `index` appended, its motion read or sampled."""
    segment = settings_of(bpy.context).shot.segments[index]
    frames, prompt = segment.length, segment.prompt
    if segment.kind == "TEXT":
        return shot.text(prompt, frames)
    if segment.kind == "UNCONDITIONED":
        return shot.unconditioned(frames)
    if segment.kind == "VIDEO":
        return _with_video(shot, segment)
    del segment
    clip = yield from segment_reference(index, shot, rig, progress, cache)
    return shot.reference(clip, frames, prompt)


def segment_reference(
    index: int, shot: Shot, rig: RigHandle, progress: Progress, cache: ClipCache
) -> Steps[Clip]:
    """The motion of the panel's reference segment at `index`: trimmed, and on a shot's rig."""
    segment = settings_of(bpy.context).shot.segments[index]
    trims, skeleton = (segment.trim_in, segment.trim_out), shot.skeleton
    if segment.use_file and not segment.filepath:
        raise AnimaticaError("choose its file")
    file = (segment.filepath, segment.action_name) if segment.use_file else None
    source = rig if file else _segment_source(segment.armature, segment.action, rig)
    del segment
    key = file or (source.armature_id, source.action_id, skeleton.offsets.tobytes())
    if key not in cache and file:
        (cache[key],) = yield from rig.read(*file, False, progress)
    elif key not in cache:
        clip, _ = yield from source.sample(progress)
        cache[key] = clip if clip.skeleton.is_at(skeleton) else source.at_origin(clip)
    placed = key, trims, skeleton.offsets.tobytes()
    if placed not in cache:
        work = partial(on_shots_rig, shot, _trimmed(cache[key], *trims, shot.fps))
        cache[placed] = yield from jobs.in_thread(work, rig.armature)
    return cache[placed]


def _trimmed(clip: Clip, trim_in: int, trim_out: int, fps: float) -> Clip:
    """A clip without so many frames, counted at `fps`, at its start and its end."""
    first, cut = (round(frames * clip.fps / fps) for frames in (trim_in, trim_out))
    if not (first or cut):
        return clip
    if len(clip) - first - cut < 2:
        whole = count(frames_at_rate(clip, fps), "frame")
        raise AnimaticaError(f"its trims leave nothing of its {whole}; trim less")
    return clip[first : len(clip) - cut]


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
