"""The panel's settings and the scene's objects, as a `Shot` for one armature."""

from dataclasses import dataclass, replace
from functools import partial

import bpy
import numpy as np
from bpy.types import Action, Object

from ..blender import props, timeline
from ..blender.playback import active_curves, live_strips, slot_for
from ..cleanup.checking import warnings
from ..errors import AnimaticaError
from ..files import blaming
from ..formats import reference
from ..mmcp.shot import Shot
from ..motion import Clip
from ..motion.arrays import Floats
from ..progress import Progress
from ..synthesis import ways
from ..words import natural
from . import jobs
from .jobs import Steps
from .reference import Reference
from .settings import settings_of, waiting_take
from .shot_settings import boundaries

_BESIDE_THE_WAY = 1.2  # metres of ground that are read on each side of a path
_SPEED = 3.0  # metres a second that a character without a path is taken to cover, at most


@dataclass(frozen=True)
class Staged:
    """A shot for the rig `onto`, whose take begins on scene frame `first`."""

    shot: Shot
    onto: Reference
    first: int
    place: Floats
    cautions: tuple[str, ...] = ()


def staged(onto: Reference, leads: bool, progress: Progress) -> Steps[Staged]:
    """The constraints are for the armature that `leads`; the others of a batch go without."""
    if settings_of(bpy.context).shot.segments:
        made = yield from _sequence(onto, progress)
    else:
        made = yield from _plain(onto, leads, progress)
    if settings_of(bpy.context).shot.match_ends:
        last = made.first + made.shot.frames - 1
        now = yield from present(made.onto, made.first, last, progress)
        made = replace(made, shot=made.shot.key_pose(0, now).key_pose(len(now) - 1, now[-1:]))
    return replace(made, shot=_constrained(made)) if leads else made


def present(onto: Reference, first: int, last: int, progress: Progress) -> Steps[Clip]:
    """What the rig does on some frames, if anything, apart from a waiting take."""
    rig = replace(onto, action_id=None, frames=(first, max(last, first + 1)), may_be_still=True)
    clip, _ = yield from rig.sample(progress)
    return clip[: last - first + 1].replace(notes=())


def standing(onto: Reference, first: int, progress: Progress) -> Steps[Staged]:
    """A shot with nothing in it yet, which starts where the character stands and faces."""
    fps = timeline.scene_rate(bpy.context.scene)
    now = yield from present(onto, first, first + round(fps), progress)
    shot = Shot(now, fps, floor=onto.stand(now).place[1]).start(now)
    return Staged(shot, replace(onto, action_id=None), first, now.root_positions[0])


def _plain(onto: Reference, leads: bool, progress: Progress) -> Steps[Staged]:
    source = Reference.chosen(bpy.context) if leads or not _is_animated(onto) else onto
    clip, frames = yield from source.sample(progress)
    floor = source.stand(clip).place[1]
    if source.armature_id == onto.armature_id:
        onto = source
    else:
        target = onto.target()
        moving = partial(target.receive, source.at_origin(clip))
        clip, floor = (yield from jobs.in_thread(moving, onto.armature)), target.stand.place[1]
    first = round(frames[0])
    cautions = yield from jobs.in_thread(partial(warnings, clip, first), onto.armature)
    settings = settings_of(bpy.context)
    length = settings.length if settings.use_length else None
    shot = Shot(floor=floor).reference(clip, length, settings.prompt)
    if leads and _has_constraints() and not _circles():
        shot = shot.start(clip)
    return Staged(shot, onto, first, clip.root_positions[0], tuple(cautions))


def _is_animated(rig: Reference) -> bool:
    armature = rig.armature()
    waiting = waiting_take(bpy.context, armature)
    return bool((waiting.previous if waiting else active_curves(armature)) or live_strips(armature))


def _has_constraints() -> bool:
    shot = settings_of(bpy.context).shot
    return any((shot.key_poses, shot.pins, shot.curve, shot.waypoints, shot.ground))


def _circles() -> bool:
    """A loop along a way starts on it: it could not come back to anywhere else."""
    settings = settings_of(bpy.context)
    return bool(settings.loop and (settings.shot.curve or settings.shot.waypoints))


def _sequence(onto: Reference, progress: Progress) -> Steps[Staged]:
    made = yield from standing(onto, boundaries(settings_of(bpy.context).shot)[0], progress)
    shot, number = made.shot, 0
    while number < len(settings_of(bpy.context).shot.segments):
        with blaming(f"segment {number + 1}"):
            shot = yield from _then(shot, number, onto, progress)
        number += 1
    return replace(made, shot=shot)


def _then(shot: Shot, number: int, onto: Reference, progress: Progress) -> Steps[Shot]:
    segment = settings_of(bpy.context).shot.segments[number]
    frames, prompt = segment.length, segment.prompt
    if segment.kind == "TEXT":
        return shot.text(prompt, frames)
    if segment.kind == "UNCONDITIONED":
        return shot.unconditioned(frames)
    if not (segment.video if segment.kind == "VIDEO" else segment.filepath or not segment.use_file):
        raise AnimaticaError("choose its file")
    if segment.kind == "VIDEO":
        video = segment.video.strip()
        trim = (round(value, 4) or None for value in (segment.start_s, segment.end_s, segment.fps))
        return shot.video(video if "://" in video else bpy.path.abspath(video), frames, *trim)
    if segment.use_file:
        reading = onto.read(segment.filepath, segment.action_name, False, progress)
        del segment
        (clip,) = yield from reading
    else:
        source = _source(segment.armature, segment.action, onto)
        del segment
        clip, _ = yield from source.sample(progress)
        if not clip.skeleton.is_at(shot.skeleton):
            clip = source.at_origin(clip)
    return (yield from jobs.in_thread(partial(shot.reference, clip, frames, prompt), onto.armature))


def _source(armature: Object | None, action: Action | None, onto: Reference) -> Reference:
    """With no armature named, an action is played on a rig that it fits, best the take's own."""
    chosen = Reference.chosen(bpy.context).armature()
    rigs = [armature] if armature else [onto.armature(), chosen, *bpy.context.scene.objects]
    rigs = [rig for rig in rigs if rig.type == "ARMATURE"]
    if action:
        rig = max(rigs, key=lambda rig: slot_for(rig, action)[1] > 0.5)
    else:
        rig = rigs[0] if armature or _is_animated(onto) else chosen
    source = onto if rig == onto.armature() else Reference.of(bpy.context, rig)
    return replace(source, action_id=action.session_uid if action else None, frames=None)


def _constrained(made: Staged) -> Shot:
    settings, shot = settings_of(bpy.context).shot, made.shot

    def own(frame: int, what: str) -> int:
        if not 0 <= frame - made.first < shot.frames:
            raise AnimaticaError(
                f"{what} is on frame {frame}, outside the take's frames {made.first} to "
                f"{made.first + shot.frames - 1}; move it, or make the take longer"
            )
        return frame - made.first

    for key in settings.key_poses:
        pose = reference.decode(key.pose.encode())
        shot = shot.key_pose(own(key.frame, "a key pose"), pose, key.placed)
    for number, pin in enumerate(settings.pins, 1):
        if not pin.target or (pin.joint == "BONE" and not pin.bone):
            raise AnimaticaError(f"choose pin {number}'s {'bone' if pin.target else 'object'}")
        if pin.frame_end < pin.frame_start:
            raise AnimaticaError(f"pin {number} ends before it starts")
        frames = range(own(pin.frame_start, "a pin"), own(pin.frame_end, "a pin") + 1)
        places = props.track_of(pin.target, range(pin.frame_start, pin.frame_end + 1))
        shot = shot.pin(pin.bone if pin.joint == "BONE" else pin.joint, frames, places)
    way, reach = made.place[None], _SPEED * shot.frames / shot.fps + _BESIDE_THE_WAY
    if settings.curve or settings.waypoints:
        timing, points = _way()
        keys, way = timing(points, points[0] if _circles() else made.place, shot.frames)
        shot, reach = shot.path(keys, way), _BESIDE_THE_WAY
    if settings.ground:
        shot = shot.ground(props.ground_points(settings.ground, way, reach))
    return shot


def _way() -> tuple[ways.Timing, Floats]:
    settings = settings_of(bpy.context).shot
    if settings.curve and settings.waypoints:
        raise AnimaticaError("there are both a path and waypoints; clear one of them")
    if settings.curve:
        return ways.along, props.curve_points(settings.curve)
    empties = [other for other in settings.waypoints.all_objects if other.type == "EMPTY"]
    if not empties:
        raise AnimaticaError(f"collection {settings.waypoints.name!r} has no empties to pass")
    empties.sort(key=lambda empty: natural(empty.name))
    return ways.through, np.array([props.place_of(empty) for empty in empties])
