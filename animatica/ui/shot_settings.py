"""The shot as it is saved with the scene, in `Scene.animatica_ref.shot`."""

import json
from itertools import accumulate
from pathlib import PurePath
from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Collection, Context, Object, PropertyGroup, Scene

from ..blender.playback import slot_for
from ..limits import MAX_FRAMES
from .choices import is_armature

# Blender saves an item's number, so numbers never change.
KINDS = (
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
FEATURES = {
    "REFERENCE": "motion_reference",
    "TEXT": "text",
    "UNCONDITIONED": "unconditioned",
    "VIDEO": "video_reference",
}


def label(segment: Any) -> str:
    if segment.kind == "REFERENCE" and not segment.use_file:
        named = segment.action or segment.armature
        own = named.name if named else ""
    else:
        file = {"REFERENCE": segment.filepath, "VIDEO": segment.video}.get(segment.kind, "")
        own = segment.prompt if segment.kind == "TEXT" else PurePath(file.partition("?")[0]).name
    return own or segment.kind.title()


def boundaries(shot: Any) -> list[int]:
    """The scene frame that each segment starts on, and the one after the last."""
    return list(accumulate((s.length for s in shot.segments), initial=shot.frame_start))


def _markers(scene: Any) -> list[Any]:
    """Ours, in the segments' order. Since Blender 5.0 they can be known only by name."""
    names = json.loads(scene.animatica_ref.shot.marker_names or "[]")
    return [scene.timeline_markers[name] for name in names if name in scene.timeline_markers]


def marked_frames(scene: Scene) -> list[int]:
    """As `boundaries`, by the markers, which the user may have moved."""
    return [marker.frame for marker in _markers(scene)]


def show_markers(settings: Any, _context: Context | None = None) -> None:
    scene = settings.id_data
    shot, markers = scene.animatica_ref.shot, scene.timeline_markers
    for marker in _markers(scene):
        markers.remove(marker)
    names = [f"{number + 1} {label(s)[:24]}" for number, s in enumerate(shot.segments)]
    made = []
    for name, frame in zip([*names, "End"], boundaries(shot) if names else (), strict=False):
        name = name.encode()[:50].decode(errors="ignore")
        while name in markers:  # one of the user's
            name += "'"
        made.append(markers.new(name, frame=frame))
        made[-1].select = False
    shot.marker_names = json.dumps([marker.name for marker in made])


def _fits(segment: Any, action: Action) -> bool:
    rigs = [segment.armature] if segment.armature else segment.id_data.objects
    return any(rig.type == "ARMATURE" and slot_for(rig, action)[1] > 0.5 for rig in rigs)


def _seconds(name: str, description: str) -> Any:
    return FloatProperty(name=name, description=description, min=0, unit="TIME_ABSOLUTE")


class ANIMATICA_REF_Segment(PropertyGroup):
    kind: EnumProperty(
        name="Kind", description="What the segment is made from", items=KINDS, update=show_markers
    )
    length: IntProperty(
        name="Length",
        description="The segment's length in frames",
        default=60,
        min=1,
        max=MAX_FRAMES,
        update=show_markers,
    )
    use_file: BoolProperty(
        name="From File", description="Take the reference from a motion file", update=show_markers
    )
    armature: PointerProperty(
        type=Object,
        name="Source",
        description="The rig that has the motion. Empty: the one that gets the take",
        poll=is_armature,
        update=show_markers,
    )
    action: PointerProperty(
        type=Action,
        name="Action",
        description="The motion. Empty: whatever the source plays now, NLA included",
        poll=_fits,
        update=show_markers,
    )
    filepath: StringProperty(
        name="File",
        description="A BVH, glTF, FBX or any other motion file",
        subtype="FILE_PATH",
        update=show_markers,
    )
    action_name: StringProperty(
        name="Action", description="The name of the action in the file. Empty: its first"
    )
    prompt: StringProperty(
        name="Prompt",
        description="What the character does, such as: a person sits down",
        update=show_markers,
    )
    video: StringProperty(
        name="Video",
        description="An MP4, MOV or WebM file, or a public https URL",
        subtype="FILE_PATH",
        update=show_markers,
    )
    start_s: _seconds("Start", "Where in the video to begin")
    end_s: _seconds("End", "Where in the video to stop. 0: at its end")
    fps: FloatProperty(
        name="Frame Rate", description="For a video that states a wrong rate. 0: its own", min=0
    )


class ANIMATICA_REF_KeyPose(PropertyGroup):
    frame: IntProperty(name="Frame", description="The frame on which the take strikes this pose")
    placed: BoolProperty(
        name="Hold Place",
        description="Also be where the rig was, and face as it did",
        default=True,
    )
    pose: StringProperty()  # as a reference.json


class ANIMATICA_REF_Pin(PropertyGroup):
    joint: EnumProperty(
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
    bone: StringProperty(name="Bone", description="The deform bone that is held")
    target: PointerProperty(
        type=Object, name="Object", description="Its origin is the place. It may be animated"
    )
    frame_start: IntProperty(name="Start", description="The first frame of the hold")
    frame_end: IntProperty(name="End", description="The last frame of the hold")


class ANIMATICA_REF_Shot(PropertyGroup):
    frame_start: IntProperty(
        name="Start", description="The shot's first frame", default=1, update=show_markers
    )
    segments: CollectionProperty(type=ANIMATICA_REF_Segment)
    active: IntProperty(name="Segment", description="The selected segment", min=0)
    marker_names: StringProperty()  # as JSON
    key_poses: CollectionProperty(type=ANIMATICA_REF_KeyPose)
    pins: CollectionProperty(type=ANIMATICA_REF_Pin)
    curve: PointerProperty(
        type=Object,
        name="Path",
        description="A curve to follow from its start to its end, over the whole take",
        poll=lambda _shot, candidate: candidate.type == "CURVE",
    )
    waypoints: PointerProperty(
        type=Collection,
        name="Waypoints",
        description="A collection of empties to pass through, in the order of their names",
    )
    ground: PointerProperty(
        type=Object,
        name="Ground",
        description="A mesh whose top the character walks on",
        poll=lambda _shot, candidate: candidate.type == "MESH" and not candidate.find_armature(),
    )
    match_ends: BoolProperty(
        name="Match Ends",
        description="Begin and end in the poses that the rig has there now, ready to be spliced in",
    )
    pose_prompt: StringProperty(
        name="Pose", description="A single pose in words, such as: crouching with both arms up"
    )


CLASSES = (ANIMATICA_REF_Segment, ANIMATICA_REF_KeyPose, ANIMATICA_REF_Pin, ANIMATICA_REF_Shot)
