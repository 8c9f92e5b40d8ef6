"""The shot as it is saved in `Scene.animatica_ref.shot`, and its markers on the timeline."""

from __future__ import annotations

import json
from itertools import accumulate
from pathlib import PurePath
from typing import Any, cast

from bpy.types import Action, Collection, Context, Object, PropertyGroup, Scene, TimelineMarker

from ...blender.scene.playback import slot_for
from ...limits import MAX_FRAMES
from ..typed_bpy import Icon, Items, props

# (identifier, label, description, icon, number). Blender saves the number, so it never changes.
KINDS: tuple[tuple[str, str, str, Icon, int], ...] = (
    ("REFERENCE", "Reference", "Motion like an action's or a file's", "ACTION", 0),
    ("TEXT", "Text", "Motion from a prompt", "SYNTAX_OFF", 1),
    (
        "UNCONDITIONED",
        "Unconditioned",
        "Frames that the model fills as it sees fit",
        "IPO_BEZIER",
        2,
    ),
    ("VIDEO", "Video", "Motion like a person's in a video", "FILE_MOVIE", 3),
)
# The feature that a model must have to make each kind of segment.
FEATURES = {
    "REFERENCE": "motion_reference",
    "TEXT": "text",
    "UNCONDITIONED": "unconditioned",
    "VIDEO": "video_reference",
}
HANDS = ("leftHand", "rightHand")
_COLOUR_TAGS = (5, 4, 3, 6, 2, 7)  # blue, green, yellow, violet, orange, pink
_MAX_MARKER_LABEL = 24  # characters
_MAX_MARKER_NAME = 50  # bytes of UTF-8; Blender cuts a name off at 63


def is_armature(_settings: PropertyGroup, candidate: Object) -> bool:
    """A pointer property's `poll`, which offers the armatures that are in some scene."""
    return candidate.type == "ARMATURE" and bool(candidate.users_scene)


def action_fits(action: Action, armature: Object) -> bool:
    """Whether the armature has most of the bones that the action animates."""
    return slot_for(armature, action)[1] > 0.5


def segment_label(segment: ANIMATICA_REF_Segment) -> str:
    """The user's name for a segment, else its action's, rig's or file's, its prompt or its kind."""
    if segment.label:
        label = segment.label
    elif segment.kind == "REFERENCE" and segment.use_file and segment.action_name:
        label = segment.action_name
    elif segment.kind == "TEXT":
        label = segment.prompt
    elif segment.kind == "REFERENCE" and not segment.use_file:
        source = segment.action or segment.armature
        label = source.name if source else ""
    else:
        location = {"REFERENCE": segment.filepath, "VIDEO": segment.video}.get(segment.kind, "")
        label = PurePath(location.partition("?")[0]).name  # a URL may end in a query
    return label or segment.kind.title()


def segment_colour_tag(number: int) -> int:
    """Which of the theme's collection colours, from 1, a segment has. Red is kept for misses."""
    return _COLOUR_TAGS[number % len(_COLOUR_TAGS)]


def segment_boundaries(shot: ANIMATICA_REF_Shot) -> list[int]:
    """The scene frame that each segment starts on, and the frame after the last segment."""
    lengths = (segment.length for segment in shot.segments)
    return list(accumulate(lengths, initial=shot.frame_start))


def marked_boundaries(shot: ANIMATICA_REF_Shot) -> list[int]:
    """The scene frames of the segments' timeline markers, which the user may have moved."""
    return [marker.frame for marker in _markers(shot)]


def _markers(shot: ANIMATICA_REF_Shot) -> list[TimelineMarker]:
    """The segments' timeline markers, in order. Since Blender 5.0 only their names mark them."""
    markers = cast(Scene, shot.id_data).timeline_markers
    return [markers[name] for name in json.loads(shot.marker_names or "[]") if name in markers]


def update_markers(changed: PropertyGroup, _context: Context | None = None) -> None:
    """Put a timeline marker at each segment's start and at the shot's end, in place of the old.

    `changed` is the shot or one of its segments.
    """
    scene: Any = changed.id_data
    shot: ANIMATICA_REF_Shot = scene.animatica_ref.shot
    markers, names = scene.timeline_markers, []
    for marker in _markers(shot):
        markers.remove(marker)
    if shot.segments:
        labels = [
            f"{number} {segment_label(segment)[:_MAX_MARKER_LABEL]}"
            for number, segment in enumerate(shot.segments, 1)
        ]
        for label, frame in zip([*labels, "End"], segment_boundaries(shot), strict=True):
            name = label.encode()[:_MAX_MARKER_NAME].decode(errors="ignore")
            while name in markers:  # one of the user's
                name += "'"
            marker = markers.new(name, frame=frame)
            marker.select = False
            names.append(marker.name)
    shot.marker_names = json.dumps(names)


def _fits_segment(segment: ANIMATICA_REF_Segment, action: Action) -> bool:
    """Whether an action fits the segment's rig, or any rig in the scene if it names none."""
    rigs = [segment.armature] if segment.armature else cast(Scene, segment.id_data).objects
    return any(rig.type == "ARMATURE" and action_fits(action, rig) for rig in rigs)


def _is_curve(_settings: PropertyGroup, candidate: Object) -> bool:
    return candidate.type == "CURVE"


def _actions_in_file(segment: ANIMATICA_REF_Segment, _context: Context, _text: str) -> list[str]:
    from .file_actions import action_names  # which, through the jobs, imports these settings

    return action_names(segment.filepath)


class ANIMATICA_REF_Segment(PropertyGroup):
    """One stretch of the shot. Its `kind` says which of the other properties apply."""

    kind: str = props.EnumProperty(
        name="Kind", description="What the segment is made from", items=KINDS, update=update_markers
    )
    length: int = props.IntProperty(
        name="Length",
        description="The segment's length in frames",
        default=60,
        min=1,
        max=MAX_FRAMES,
        update=update_markers,
    )
    use_file: bool = props.BoolProperty(
        name="From File", description="Take the reference from a motion file", update=update_markers
    )
    armature: Object | None = props.PointerProperty(
        type=Object,
        name="Source",
        description="The rig that has the motion. Empty: the one that gets the take",
        poll=is_armature,
        update=update_markers,
    )
    action: Action | None = props.PointerProperty(
        type=Action,
        name="Action",
        description="The motion. Empty: whatever the source plays now, NLA included",
        poll=_fits_segment,
        update=update_markers,
    )
    filepath: str = props.StringProperty(
        name="File",
        description="A BVH, glTF, FBX or any other motion file",
        subtype="FILE_PATH",
        update=update_markers,
    )
    action_name: str = props.StringProperty(
        name="Action",
        description="The name of the action in the file. Empty: its first",
        search=_actions_in_file,
        update=update_markers,
    )
    trim_in: int = props.IntProperty(
        name="Trim In", description="Frames to leave out at the reference's start", min=0
    )
    trim_out: int = props.IntProperty(
        name="Trim Out", description="Frames to leave out at the reference's end", min=0
    )
    curve: Object | None = props.PointerProperty(
        type=Object,
        name="Path",
        description="A curve for this segment alone to follow, at its own pace",
        poll=_is_curve,
    )
    label: str = props.StringProperty(
        name="Label", description="Your own name for the segment", update=update_markers
    )
    prompt: str = props.StringProperty(
        name="Prompt",
        description="What the character does, such as: a person sits down",
        update=update_markers,
    )
    video: str = props.StringProperty(
        name="Video",
        description="An MP4, MOV or WebM file, or a public https URL",
        subtype="FILE_PATH",
        update=update_markers,
    )
    start_s: float = props.FloatProperty(
        name="Start", description="Where in the video to begin", min=0, unit="TIME_ABSOLUTE"
    )
    end_s: float = props.FloatProperty(
        name="End",
        description="Where in the video to stop. 0: at its end",
        min=0,
        unit="TIME_ABSOLUTE",
    )
    fps: float = props.FloatProperty(
        name="Frame Rate", description="For a video that states a wrong rate. 0: its own", min=0
    )


class ANIMATICA_REF_KeyPose(PropertyGroup):
    """A pose that the take must pass through on a scene frame."""

    frame: int = props.IntProperty(
        name="Frame", description="The frame on which the take strikes this pose"
    )
    placed: bool = props.BoolProperty(
        name="Hold Place",
        description="Also be where the rig was, and face as it did",
        default=True,
    )
    pose: str = props.StringProperty()  # as a reference.json


class ANIMATICA_REF_Pin(PropertyGroup):
    """A joint that the take must hold at an object, over a range of scene frames."""

    joint: str = props.EnumProperty(
        name="Pin",
        description="What is held at the object",
        items=(
            ("leftHand", "Left Hand", "The left wrist"),
            ("rightHand", "Right Hand", "The right wrist"),
            ("leftFoot", "Left Foot", "The left ankle"),
            ("rightFoot", "Right Foot", "The right ankle"),
            ("BONE", "Bone", "The head of any deform bone"),
        ),
        default="rightHand",
    )
    bone: str = props.StringProperty(name="Bone", description="The deform bone that is held")
    target: Object | None = props.PointerProperty(
        type=Object, name="Object", description="Its origin is the place. It may be animated"
    )
    frame_start: int = props.IntProperty(name="Start", description="The first frame of the hold")
    frame_end: int = props.IntProperty(name="End", description="The last frame of the hold")
    grip: bool = props.BoolProperty(
        name="Grip",
        description="Put the palm on the object and close the fingers. Off: the wrist is at it",
    )
    use_rotation: bool = props.BoolProperty(
        name="Orient",
        description="Turn the hand with the object: thumb along its Z, fingers along its -Y",
    )
    carry: bool = props.BoolProperty(
        name="Carry", description="After the last frame, the hand takes the object with it"
    )

    @property
    def is_grip(self) -> bool:
        return self.grip and self.joint in HANDS


class ANIMATICA_REF_Look(PropertyGroup):
    """An object that the head and chest turn towards, over a range of scene frames."""

    target: Object | None = props.PointerProperty(
        type=Object, name="Object", description="What is looked at. It may be animated"
    )
    frame_start: int = props.IntProperty(name="Start", description="The first frame of the look")
    frame_end: int = props.IntProperty(name="End", description="The last frame of the look")


class ANIMATICA_REF_Mark(PropertyGroup):
    """An empty that the character goes to: on a scene frame, or whenever its pace gets it there."""

    target: Object | None = props.PointerProperty(
        type=Object, name="Mark", description="The empty that says where to be"
    )
    faces: bool = props.BoolProperty(
        name="Facing", description="Face the way that the empty does, along its -Y", default=True
    )
    timed: bool = props.BoolProperty(
        name="On a Frame", description="Be there on a set frame. Off: whenever the pace gets there"
    )
    frame: int = props.IntProperty(name="Frame", description="The frame on which to be there")
    segment: int = props.IntProperty(
        name="Segment",
        description="The segment, from 1, that goes there. 0: share the marks out by distance",
        min=0,
    )


class ANIMATICA_REF_Shot(PropertyGroup):
    """The settings of the Shot panel and its sub-panels."""

    frame_start: int = props.IntProperty(
        name="Start", description="The shot's first frame", default=1, update=update_markers
    )
    segments: Items[ANIMATICA_REF_Segment] = props.CollectionProperty(type=ANIMATICA_REF_Segment)
    active: int = props.IntProperty(name="Segment", description="The selected segment", min=0)
    marker_names: str = props.StringProperty()  # the segments' timeline markers, as a JSON list
    key_poses: Items[ANIMATICA_REF_KeyPose] = props.CollectionProperty(type=ANIMATICA_REF_KeyPose)
    pins: Items[ANIMATICA_REF_Pin] = props.CollectionProperty(type=ANIMATICA_REF_Pin)
    curve: Object | None = props.PointerProperty(
        type=Object,
        name="Path",
        description="A curve to follow from its start to its end",
        poll=_is_curve,
    )
    waypoints: Collection | None = props.PointerProperty(
        type=Collection,
        name="Waypoints",
        description="A collection of empties to pass through, in the order of their names",
    )
    ground: Object | None = props.PointerProperty(
        type=Object,
        name="Ground",
        description="A mesh whose top the character walks on",
        poll=lambda _shot, candidate: candidate.type == "MESH" and not candidate.find_armature(),
    )
    match_ends: bool = props.BoolProperty(
        name="Match Ends",
        description="Begin and end in the poses that the rig has there now, ready to be spliced in",
    )
    match_start: bool = props.BoolProperty(
        name="Match Start", description="Begin in the pose that the rig has there now"
    )
    match_end: bool = props.BoolProperty(
        name="Match End", description="End in the pose that the rig has there now"
    )
    marks: Items[ANIMATICA_REF_Mark] = props.CollectionProperty(type=ANIMATICA_REF_Mark)
    looks: Items[ANIMATICA_REF_Look] = props.CollectionProperty(type=ANIMATICA_REF_Look)
    obstacles: Collection | None = props.PointerProperty(
        type=Collection, name="Obstacles", description="A collection of meshes to walk round"
    )
    pace: str = props.EnumProperty(
        name="Pace",
        description="How the path or the waypoints are timed",
        items=(
            ("EVEN", "Even", "One speed from the take's first frame to its last", 0),
            ("CLIPS", "Clips", "Each segment moves at its own pace, and an idle stands", 1),
        ),
    )
    show_plan: bool = props.BoolProperty(
        name="Show Plan",
        description="Draw the planned path in the viewport, and the segments over the timeline",
        default=True,
    )
    pose_prompt: str = props.StringProperty(
        name="Pose", description="A single pose in words, such as: crouching with both arms up"
    )
