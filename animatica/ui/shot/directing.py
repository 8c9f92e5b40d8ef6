"""Adds the panel's directions to a shot: its marks, paths, set, pins, looks and key poses."""

from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object

from ...blender import scene_constraints
from ...blender.access import current_scene
from ...blender.scene import carrying
from ...errors import AnimaticaError
from ...formats import reference
from ...motion import matrices
from ...motion.arrays import GROUND, Floats
from ...shots.shot import Shot, staged
from ...synthesis.blocking.routes import round_obstacles
from ...synthesis.trajectory import time_polyline, time_waypoints
from ...words import natural_sort_key
from ..lookup import settings_of
from .settings import ANIMATICA_REF_Look, ANIMATICA_REF_Mark, ANIMATICA_REF_Pin, ANIMATICA_REF_Shot

_GROUND_MARGIN = 1.2  # metres of the ground mesh that are read on each side of the trajectory
_MAX_SPEED = 3.0  # metres a second that a character without a path is taken to cover


def live_marks(settings: ANIMATICA_REF_Shot) -> list[ANIMATICA_REF_Mark]:
    """The marks whose empties are in the scene. Deleting its empty takes a mark out of the shot."""
    objects = current_scene().objects
    return [mark for mark in settings.marks if mark.target and mark.target.name in objects]


def is_directed(settings: ANIMATICA_REF_Shot) -> bool:
    """Whether the panel has anything that says where the body goes or what it does there."""
    places = settings.curve, settings.waypoints, settings.ground, settings.obstacles
    lists = settings.key_poses, settings.pins, settings.looks, settings.marks
    return any((*places, *lists, *(segment.curve for segment in settings.segments)))


def uses_own_pace(settings: ANIMATICA_REF_Shot) -> bool:
    """Whether the path is timed by the clips. Marks and segments' own paths leave no choice."""
    has_own_paths = any(segment.curve for segment in settings.segments)
    return settings.pace == "CLIPS" or bool(live_marks(settings)) or has_own_paths


def loops_along_path() -> bool:
    """Whether the take is a loop with a path or waypoints. It must then start on them, to close."""
    settings = settings_of(bpy.context)
    return bool(settings.loop and (settings.shot.curve or settings.shot.waypoints))


@dataclass(frozen=True)
class Director:
    """Reads the directions for a take of `armature` that begins on scene frame `first`.

    start         the root's position (3,) on that frame, in the clip's space
    is_quick      for a plan that is only shown: the scene's frame stays, and no ground is read
    at_own_pace   the path is timed by the clips, whatever the panel says
    has_segments  the shot is made of the panel's segments, if there are any
    """

    armature: Object
    first: int
    start: Floats
    is_quick: bool = False
    at_own_pace: bool = False
    has_segments: bool = True

    def direct(self, shot: Shot) -> Shot:
        """The shot with everything that the panel asks of it."""
        settings = settings_of(bpy.context).shot
        for key in settings.key_poses:
            pose = reference.decode(key.pose.encode())
            shot = shot.key_pose(self._frame(shot, key.frame, "a key pose"), pose, key.placed)
        for number, pin in enumerate(settings.pins, 1):
            shot = self._with_pin(shot, pin, number)
        for number, look in enumerate(settings.looks, 1):
            frames, placements = self._track(shot, look, f"look-at {number}")
            assert look.target
            shot = shot.look_at(frames, scene_constraints.centres(look.target, placements))
        shot = self._with_way(self._with_obstacles(shot, settings), settings)
        if not settings.ground:
            return shot
        # The ground is read along the plan, which only needs to know that there is one.
        on_a_ground = shot.ground(self.start[None])
        if self.is_quick:
            return on_a_ground
        way, radius = on_a_ground.blocking().positions, _GROUND_MARGIN
        if not (settings.curve or settings.waypoints or staged(on_a_ground).is_planned):
            way, radius = self.start[None], _MAX_SPEED * shot.frames / shot.fps + _GROUND_MARGIN
        return shot.ground(scene_constraints.ground_points(settings.ground, way, radius))

    def _with_pin(self, shot: Shot, pin: ANIMATICA_REF_Pin, number: int) -> Shot:
        if pin.target and pin.joint == "BONE" and not pin.bone:
            raise AnimaticaError(f"choose pin {number}'s bone")
        frames, placements = self._track(shot, pin, f"pin {number}")
        if not pin.is_grip:
            joint = pin.bone if pin.joint == "BONE" else pin.joint
            return shot.pin(joint, frames, placements[:, :3, 3])
        assert pin.target
        places, radius = scene_constraints.grip_shape(pin.target, placements)
        rotations = matrices.orientation(placements) if pin.use_rotation else None
        return shot.grip(pin.joint, frames, places, rotations, radius, pin.carry)

    def _track(
        self, shot: Shot, held: ANIMATICA_REF_Pin | ANIMATICA_REF_Look, name: str
    ) -> tuple[range, Floats]:
        """A pin's or a look's frames in the take, and its object's placements (N, 4, 4) on them."""
        if not held.target:
            raise AnimaticaError(f"choose {name}'s object")
        if held.frame_end < held.frame_start:
            raise AnimaticaError(f"{name} ends before it starts")
        first, last = (self._frame(shot, at, name) for at in (held.frame_start, held.frame_end))
        scene_frames = range(held.frame_start, held.frame_end + 1)
        placements = scene_constraints.placements(held.target, scene_frames, self.is_quick)
        return range(first, last + 1), placements

    def _with_obstacles(self, shot: Shot, settings: ANIMATICA_REF_Shot) -> Shot:
        """The shot with the collection's meshes, but not the character, its ground or props."""
        if not settings.obstacles:
            return shot
        spared = {settings.ground, *(_held_object(pin) for pin in settings.pins if pin.is_grip)}
        floor, size = None if settings.ground else staged(shot).floor, staged(shot).actor.size
        for each in settings.obstacles.all_objects:
            if each not in spared and each.find_armature() != self.armature:
                for points in scene_constraints.obstacle_parts(each, floor, size):
                    shot = shot.obstacle(points, each.name)
        return shot

    def _with_way(self, shot: Shot, settings: ANIMATICA_REF_Shot) -> Shot:
        """The shot with its marks and paths at the clips' pace, or else its path at an even one."""
        if settings.curve and settings.waypoints:
            raise AnimaticaError("there are both a path and waypoints; clear one of them")
        if not (self.at_own_pace or uses_own_pace(settings)):
            return self._with_even_path(shot, settings)
        segments = list(settings.segments) if self.has_segments else []
        for mark in live_marks(settings):
            assert mark.target
            position, heading = scene_constraints.ground_placement(mark.target)
            name = mark.target.name
            frame = self._frame(shot, mark.frame, f"mark {name!r}") if mark.timed else None
            segment = mark.segment - 1 if segments and mark.segment and not mark.timed else None
            if segment is not None and segment >= len(segments):
                raise AnimaticaError(
                    f"mark {name!r} is in segment {mark.segment}, which the shot lacks"
                )
            shot = shot.mark(position, heading if mark.faces else None, frame, segment, name)
        for empty in _waypoints(settings):
            shot = shot.mark(scene_constraints.ground_placement(empty)[0], name=empty.name)
        for number, own in enumerate(segments):
            if own.curve:
                shot = shot.follow(scene_constraints.curve_points(own.curve), number)
        return (
            shot.follow(scene_constraints.curve_points(settings.curve)) if settings.curve else shot
        )

    def _with_even_path(self, shot: Shot, settings: ANIMATICA_REF_Shot) -> Shot:
        if settings.curve:
            timing, points = time_polyline, scene_constraints.curve_points(settings.curve)
        elif empties := _waypoints(settings):
            places = [scene_constraints.ground_placement(empty)[0] for empty in empties]
            timing, points = time_waypoints, np.array(places)
        else:
            return shot
        origin = points[0] if loops_along_path() else self.start
        if settings.obstacles:
            request = staged(shot.ground(self.start[None]) if settings.ground else shot).request
            line = np.vstack([origin, points]) * GROUND
            timing, points = time_polyline, round_obstacles(line, request.floor_plan, request.size)
        return shot.path(*timing(points, origin, shot.frames))

    def _frame(self, shot: Shot, scene_frame: int, constraint: str) -> int:
        """A constraint's scene frame, counted from the take's start. Raises if outside the take."""
        last = self.first + shot.frames - 1
        if not self.first <= scene_frame <= last:
            raise AnimaticaError(
                f"{constraint} is on frame {scene_frame}, outside the take's frames "
                f"{self.first} to {last}; move it, or make the take longer"
            )
        return scene_frame - self.first


@dataclass(frozen=True)
class Carry:
    """An object, by its `session_uid`, that a `bone` takes along after a scene `frame`."""

    prop_id: int
    bone: str
    frame: int


def _held_object(pin: ANIMATICA_REF_Pin) -> Object | None:
    """A grip's object. If that is a plain empty, such as a handle, it stands for its parent."""
    target = pin.target
    is_handle = target and target.type == "EMPTY" and not (target.is_instancer or target.children)
    if target and is_handle and target.parent and target.parent.type != "ARMATURE":
        return target.parent
    return target


def carries_of(shot: Shot) -> tuple[Carry, ...]:
    """What the panel's grips carry in a shot that it has directed. Each object goes only once."""
    pins = [pin for pin in settings_of(bpy.context).shot.pins if pin.is_grip and pin.carry]
    person, carries = staged(shot).actor.person if pins else None, dict[int, Carry]()
    for pin in pins:
        prop = _held_object(pin)
        assert prop
        assert person
        if prop.library:
            raise AnimaticaError(f"{prop.name!r} is linked; make it local to carry it")
        if (prop_id := prop.session_uid) in carries:
            raise AnimaticaError(f"two grips carry {prop.name!r}; turn Carry off for one")
        carries[prop_id] = Carry(prop_id, person.role_names[pin.joint], pin.frame_end)
    return tuple(carries.values())


def carry_along(armature: Object, carries: Sequence[Carry], frames: range) -> None:
    """Have the rig carry objects in the new take that it plays on these scene frames."""
    carrying.set_aside(armature, frames)
    for each in carries:
        for prop in (other for other in bpy.data.objects if other.session_uid == each.prop_id):
            carrying.carry(prop, armature, each.bone, each.frame)


def _waypoints(settings: ANIMATICA_REF_Shot) -> list[Object]:
    """The empties of the waypoints' collection, in the order of their names."""
    if not settings.waypoints:
        return []
    empties = [other for other in settings.waypoints.all_objects if other.type == "EMPTY"]
    if not empties:
        raise AnimaticaError(f"collection {settings.waypoints.name!r} has no empties to pass")
    return sorted(empties, key=lambda empty: natural_sort_key(empty.name))
