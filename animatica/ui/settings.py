"""What the panels save with the scene, as `Scene.animatica_ref`."""

from __future__ import annotations

import json
import math
from typing import Any

import bpy
from bpy.types import Action, Context, Object, PropertyGroup

from ..blender import compat
from ..blender.access import current_scene, view_layer
from ..limits import MAX_FRAMES
from ..retargeting.options import RANGES
from ..shots.capabilities import MAX_SAMPLES
from ..shots.engine import DEFAULT_TIMEOUT
from ..synthesis.options import DEFAULT_VARIATION
from . import models
from .lookup import automatic_range, chosen_armature, source_armature
from .shot.settings import ANIMATICA_REF_Shot, action_fits, is_armature
from .typed_bpy import Items, props

_OPTION = "One of the model's own options"


def _fits_source(_settings: ANIMATICA_REF_Settings, action: Action) -> bool:
    """Whether an action fits the armature that the reference is taken from."""
    context = bpy.context
    return bool(chosen_armature(context)) and action_fits(action, source_armature(context))


def _fits_retarget_source(retarget: ANIMATICA_REF_Retarget, action: Action) -> bool:
    """Whether an action fits the Retarget panel's source armature."""
    return retarget.armature is not None and action_fits(action, retarget.armature)


def _drop_unfit_action(settings: ANIMATICA_REF_Settings, _context: Context) -> None:
    """Clear the panel's action if it does not fit a newly chosen armature."""
    if settings.action and not _fits_source(settings, settings.action):
        settings.action = None


def _init_custom_range(settings: ANIMATICA_REF_Settings, context: Context) -> None:
    """When Set Frames is first switched on, fill in the automatic range."""
    was_set = settings.is_property_set("frame_start") or settings.is_property_set("frame_end")
    if chosen_armature(context) and not was_set:
        first, last = automatic_range(context, source_armature(context))
        settings.frame_start, settings.frame_end = round(first), round(last)


def _go_to_defect(check: ANIMATICA_REF_Check, context: Context) -> None:
    """Go to the selected defect's first frame, and select its bones, in Pose Mode if possible."""
    if not 0 <= check.active < len(check.defects) or not check.armature:
        return
    defect, armature = check.defects[check.active], check.armature
    current_scene().frame_set(defect.start)
    if armature.visible_get() and context.mode in ("OBJECT", "POSE"):
        view_layer().objects.active = armature
        armature.select_set(True)
        if armature.mode != "POSE" and armature.is_editable:
            bpy.ops.object.mode_set(mode="POSE")
    compat.select_only(armature, json.loads(defect.joints))


def _limit_stance_width(retarget: ANIMATICA_REF_Retarget, _context: Context) -> None:
    """Keep Stance Width in range. That is in metres, so `min` and `max` cannot state it."""
    least, most = RANGES["stance_width"]
    scale = current_scene().unit_settings.scale_length
    limited = min(max(retarget.stance_width, least / scale), most / scale)
    if not math.isclose(
        limited, retarget.stance_width, rel_tol=1e-6
    ):  # setting it calls this again
        retarget.stance_width = limited


def _angle_property(option: str, name: str, description: str) -> Any:
    """An angle that is 0 by default, within the range of that one of the `FitOptions`."""
    least, most = map(math.radians, RANGES[option])
    return props.FloatProperty(
        name=name, description=description, subtype="ANGLE", min=least, max=most, step=100
    )


def _firmness_property(name: str, description: str) -> Any:
    """A slider from 0, which is off, to 1, which is the default."""
    return props.FloatProperty(
        name=name, description=description, subtype="FACTOR", default=1, min=0, max=1, precision=2
    )


def _travel_property() -> Any:
    """The Travel menu, which says what carries the root motion."""
    return props.EnumProperty(
        name="Travel",
        description="What carries the character over the ground",
        items=(
            ("hips", "Hips", "The hips move; the root bone and the object stand still"),
            ("root", "Root Bone", "The root bone moves and turns under the body, as games want it"),
            ("object", "Object", "The armature object moves and turns under the body"),
            ("in_place", "In Place", "Nothing travels: the motion plays on the spot"),
            ("auto", "As It Is", "Whichever of the hips, root bone and object carries it now"),
        ),
    )


def _limbs_property(name: str) -> Any:
    """The choice of controls that play a control rig's legs, or its arms."""
    return props.EnumProperty(
        name=name,
        description="The controls that play the take. The others are matched, so you can switch",
        items=(
            ("FK", "FK", "Each bone is rotated by its own control"),
            ("IK", "IK", "A control places the hand or foot, and the limb follows"),
        ),
    )


class ANIMATICA_REF_Defect(PropertyGroup):
    """A row of the Check panel's list. Its name is the defect's kind; frames are the scene's."""

    joints: str = props.StringProperty()  # as a JSON list
    start: int = props.IntProperty()
    end: int = props.IntProperty()
    size: float = props.FloatProperty()
    severity: str = props.StringProperty()
    detail: str = props.StringProperty()
    repaired: bool = props.BoolProperty()


class ANIMATICA_REF_Check(PropertyGroup):
    """The Check panel's settings, and the defects that it last found on `armature`."""

    armature: Object | None = props.PointerProperty(type=Object)
    defects: Items[ANIMATICA_REF_Defect] = props.CollectionProperty(type=ANIMATICA_REF_Defect)
    active: int = props.IntProperty(
        name="Defect",
        description="Click a defect to go to its frame and bone",
        update=_go_to_defect,
    )
    use_floor: bool = props.BoolProperty(
        name="Set Floor", description="The floor is not at height 0, nor under the rest pose"
    )
    floor: float = props.FloatProperty(
        name="Floor", description="The floor's height", unit="LENGTH"
    )
    lock_feet: bool = props.BoolProperty(
        name="Lock Feet",
        description="A repair also holds every planted foot, however little it slides",
    )


class ANIMATICA_REF_Role(PropertyGroup):
    """The bone that has one humanoid role. Its name is the role's."""

    bone: str = props.StringProperty(
        name="Bone", description="The deform bone with this role. Empty: none"
    )


class ANIMATICA_REF_RoleMap(PropertyGroup):
    """The humanoid roles that the user has chosen for one armature."""

    armature: Object | None = props.PointerProperty(type=Object)
    entries: Items[ANIMATICA_REF_Role] = props.CollectionProperty(type=ANIMATICA_REF_Role)
    active: int = props.IntProperty(name="Role", description="The selected role")


class ANIMATICA_REF_Retarget(PropertyGroup):
    source: str = props.EnumProperty(
        name="From",
        description="Where the motion comes from",
        items=(
            ("ARMATURE", "Armature", "Another armature in this scene"),
            ("FILE", "File", "A BVH, glTF, FBX or any other motion file"),
        ),
    )
    armature: Object | None = props.PointerProperty(
        type=Object, name="Source", description="The rig that has the motion", poll=is_armature
    )
    action: Action | None = props.PointerProperty(
        type=Action,
        name="Action",
        description="The source's motion. Empty: whatever it plays now, NLA included",
        poll=_fits_retarget_source,
    )
    filepath: str = props.StringProperty(
        name="File", description="The file that has the motion", subtype="FILE_PATH"
    )
    action_name: str = props.StringProperty(
        name="Action", description="The name of the action in the file. Empty: its first"
    )
    all_actions: bool = props.BoolProperty(
        name="All Actions", description="Retarget every action of the source"
    )
    travel: str = _travel_property()
    arm_spacing: float = _angle_property(
        "arm_spacing", "Arm Spacing", "Spread hanging arms from the body. Below 0, bring them in"
    )
    stance_width: float = props.FloatProperty(
        name="Stance Width",
        description="Add this distance between the feet. Below 0, bring them together",
        subtype="DISTANCE",
        step=1,
        precision=3,
        update=_limit_stance_width,
    )
    posture: float = _angle_property(
        "posture", "Posture", "Bend the back forward. Below 0, straighten it"
    )
    contacts: float = _firmness_property(
        "Contacts", "How firmly feet, hands and knees touch what they do in the source. 0 is off"
    )
    collisions: float = _firmness_property(
        "Collisions", "How firmly the body stays out of itself and out of the floor. 0 is off"
    )
    relax_fingers: bool = props.BoolProperty(
        name="Relax Fingers",
        description="Curl the fingers that the source lacks a little, instead of leaving them",
        default=True,
    )


class ANIMATICA_REF_Option(PropertyGroup):
    """The value of a model's option, under that option's name. Its kind says in which field."""

    number: float = props.FloatProperty(description=_OPTION, update=models.keep_in_range)
    whole: int = props.IntProperty(description=_OPTION, update=models.keep_in_range)
    switch: bool = props.BoolProperty(description=_OPTION, update=models.keep_in_range)
    text: str = props.StringProperty(description=_OPTION, update=models.keep_in_range)
    changed: bool = props.BoolProperty()  # by the user; other options are left to the model


class ANIMATICA_REF_Sample(PropertyGroup):
    """One of several takes that were made at once."""

    action: Action | None = props.PointerProperty(type=Action)


class ANIMATICA_REF_Take(PropertyGroup):
    """A take that waits for Keep or Discard. The pointers keep both actions in a saved file.

    `armature` and `take` become None if they are deleted, which `is_waiting` rules out.
    """

    armature: Object = props.PointerProperty(type=Object)
    take: Action = props.PointerProperty(type=Action)
    samples: Items[ANIMATICA_REF_Sample] = props.CollectionProperty(type=ANIMATICA_REF_Sample)
    previous: Action | None = props.PointerProperty(type=Action)  # what the take replaced
    playback: str = props.StringProperty()  # how `previous` was played, as JSON
    set_aside: str = props.StringProperty()  # how `take` was played, while `previous` is shown
    is_repair: bool = props.BoolProperty()
    from_sentence: bool = props.BoolProperty()  # the Library panel's
    scene_ends: tuple[int, int] = props.IntVectorProperty(size=2)  # before and after it moved that
    previous_was_protected: bool = props.BoolProperty()  # it keeps its fake user after Discard
    reference_range: tuple[float, float] = props.FloatVectorProperty(size=2)  # of `previous`


class ANIMATICA_REF_Settings(PropertyGroup):
    """The Reference and Options panels' settings, and the groups of the other panels."""

    armature: Object | None = props.PointerProperty(
        type=Object,
        name="Armature",
        description="The rig to sample and to bake onto. Empty: the selected one",
        poll=is_armature,
        update=_drop_unfit_action,
    )
    source: Object | None = props.PointerProperty(
        type=Object,
        name="Source",
        description="Another rig to take the reference from. The take is retargeted from it",
        poll=is_armature,
        update=_drop_unfit_action,
    )
    action: Action | None = props.PointerProperty(
        type=Action,
        name="Action",
        description="The motion to send. Empty: whatever the rig plays now, NLA included",
        poll=_fits_source,
    )
    use_range: bool = props.BoolProperty(
        name="Set Frames",
        description="Send only some frames, instead of the whole action",
        update=_init_custom_range,
    )
    frame_start: int = props.IntProperty(
        name="Start", description="The first frame to send", default=1
    )
    frame_end: int = props.IntProperty(
        name="End", description="The last frame to send", default=120
    )
    use_length: bool = props.BoolProperty(
        name="Set Length", description="Make the take longer or shorter than the reference"
    )
    length: int = props.IntProperty(
        name="Length", description="The take's length in frames", default=240, min=2, max=MAX_FRAMES
    )
    seed: int = props.IntProperty(
        name="Seed",
        description="The same seed gives the same take, another seed another",
        default=1,
        min=0,
    )
    server: str = props.EnumProperty(
        name="Server",
        description="What makes the take",
        items=(
            ("BUILT_IN", "Built-in", "Recombine the reference on this computer. Works offline"),
            ("URL", "URL", "Send the reference to an MMCP motion server"),
        ),
    )
    url: str = props.StringProperty(
        name="URL", description="The MMCP server's address", default="http://127.0.0.1:8000"
    )
    model: str = props.StringProperty(
        name="Model",
        description="The server's model. Empty: the first that can make the shot",
        search=lambda settings, _context, _text: [m.id for m in models.known_models(settings)],
        update=models.list_options,
    )
    offered: str = props.StringProperty()  # the server's models when it was last asked, as JSON
    options: Items[ANIMATICA_REF_Option] = props.CollectionProperty(type=ANIMATICA_REF_Option)
    prompt: str = props.StringProperty(
        name="Prompt", description="What the reference shows, for a model that reads text"
    )
    sentence: str = props.StringProperty(
        name="Sentence",
        description="What the character does, in order. The library's clips perform it",
        default="run forward, then stop and sit down",
    )
    samples: int = props.IntProperty(
        name="Samples",
        description="How many takes to make at once, to flip through",
        default=1,
        min=1,
        max=MAX_SAMPLES,
    )
    variation: float = props.FloatProperty(
        name="Variation",
        description="0 is the reference itself, extended. Higher departs from it more",
        default=DEFAULT_VARIATION,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    loop: bool = props.BoolProperty(
        name="Loop", description="The take's last frame repeats its first"
    )
    all_selected: bool = props.BoolProperty(
        name="All Selected", description="Make a take for every selected armature, in one batch"
    )
    timeout: float = props.FloatProperty(
        name="Timeout",
        description="How long to wait for the server's answer",
        default=DEFAULT_TIMEOUT,
        min=0.1,
        max=24 * 60 * 60,
        unit="TIME_ABSOLUTE",
    )
    travel: str = _travel_property()
    mirror_loop: bool = props.BoolProperty(
        name="Mirror Loop", description="Swap left and right in the loop that is made"
    )
    use_tolerance: bool = props.BoolProperty(
        name="Sparse Keys", description="Fit few, smooth keys, in place of one on every frame"
    )
    tolerance: float = props.FloatProperty(
        name="Tolerance",
        description="How far sparse keys may move a joint, in metres",
        default=0.005,
        min=0.0001,
        soft_max=0.05,
        max=1,
        step=0.1,
        precision=4,
    )
    legs: str = _limbs_property("Legs")
    arms: str = _limbs_property("Arms")
    exact_tweaks: bool = props.BoolProperty(
        name="Exact Tweaks",
        description="Also key tweak controls where joints would be less than 1 cm off without them",
    )
    root: str = props.StringProperty(
        name="Root", description="The bone that the skeleton starts at. Empty: found from the rig"
    )
    bones: str = props.StringProperty(
        name="Bones", description="A bone collection to send. Empty: the deform bones"
    )
    shot: ANIMATICA_REF_Shot = props.PointerProperty(type=ANIMATICA_REF_Shot)
    takes: Items[ANIMATICA_REF_Take] = props.CollectionProperty(type=ANIMATICA_REF_Take)
    role_maps: Items[ANIMATICA_REF_RoleMap] = props.CollectionProperty(type=ANIMATICA_REF_RoleMap)
    retarget: ANIMATICA_REF_Retarget = props.PointerProperty(type=ANIMATICA_REF_Retarget)
    check: ANIMATICA_REF_Check = props.PointerProperty(type=ANIMATICA_REF_Check)
