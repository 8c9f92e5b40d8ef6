"""What the panel saves with the scene, as `Scene.animatica_ref`."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Context, Object, PropertyGroup

from ..blender import timeline
from ..blender.playback import assigned_action, slot_for
from ..errors import AnimaticaError
from ..limits import MAX_FRAMES
from ..mmcp.capabilities import MAX_SAMPLES
from ..mmcp.client import DEFAULT_TIMEOUT
from ..synthesis.brief import VARIATION
from . import check_settings, models, retarget_settings, shot_settings
from .choices import is_armature, travel

_OPTION = "One of the model's own options"


def settings_of(context: Context) -> Any:
    return context.scene.animatica_ref


def chosen_armature(context: Context) -> Object | None:
    """The one in the panel, else the active one or the active mesh's, else the only one."""
    in_scene = context.scene.objects
    chosen, active = settings_of(context).armature, context.view_layer.objects.active
    if chosen and chosen.name in in_scene:
        return chosen
    if active and (rig := active if active.type == "ARMATURE" else active.find_armature()):
        return rig
    armatures = [other for other in in_scene if other.type == "ARMATURE"]
    return armatures[0] if len(armatures) == 1 else None


def required_armature(context: Context) -> Object:
    if armature := chosen_armature(context):
        return armature
    if any(other.type == "ARMATURE" for other in context.scene.objects):
        raise AnimaticaError(
            "the scene has several armatures; select one, or choose it in the panel"
        )
    raise AnimaticaError("there is no armature in the scene; import one, or click Add Example")


def cast(context: Context) -> list[Object]:
    """The armatures that get a take: the chosen one first."""
    chosen = required_armature(context)
    selected = context.view_layer.objects.selected if settings_of(context).all_selected else ()
    rigs = (other if other.type == "ARMATURE" else other.find_armature() for other in selected)
    return list(dict.fromkeys([chosen, *filter(None, rigs)]))


def source_armature(context: Context) -> Object:
    """The one whose motion is the reference."""
    source = settings_of(context).source
    return source if source and source.name in context.scene.objects else required_armature(context)


def role_record(context: Context, armature: Object) -> Any:
    return next((r for r in settings_of(context).role_maps if r.armature == armature), None)


def roles_of(context: Context, armature: Object) -> dict[str, str]:
    """The user's own choice of roles for an armature; empty while they are found for it."""
    record = role_record(context, armature)
    return {entry.name: entry.bone for entry in record.entries} if record else {}


def settings_of_all(context: Context) -> list[Any]:
    """The settings of every scene in this file, the current scene's first."""
    others = [scene for scene in bpy.data.scenes if scene != context.scene and not scene.library]
    return [scene.animatica_ref for scene in (context.scene, *others)]


def take_records(context: Context) -> list[Any]:
    return [record for settings in settings_of_all(context) for record in settings.takes]


def is_waiting(record: Any) -> bool:
    """Whether the record's rig still plays the take, or what it replaced while that is compared."""
    if not (record.armature and record.take):
        return False
    shown = record.previous if record.set_aside else record.take
    return bool(assigned_action(record.armature) == shown)


def waiting_records(context: Context, armature: Object | None) -> list[Any]:
    """The records of the take on this armature that is neither kept nor discarded.

    A take waits on its rig, in whichever scene that is seen. Copying a scene copies its records,
    so there can be several for one take, and they are changed together.
    """
    return [r for r in take_records(context) if r.armature == armature and is_waiting(r)]


def waiting_take(context: Context, armature: Object | None) -> Any:
    """One of `waiting_records`, or None."""
    return next(iter(waiting_records(context, armature)), None)


def reference_range(context: Context, armature: Object) -> tuple[float, float]:
    settings = settings_of(context)
    if settings.use_range:
        return settings.frame_start, settings.frame_end
    return _automatic_range(context, armature)


def _automatic_range(context: Context, armature: Object) -> tuple[float, float]:
    settings, waiting = settings_of(context), waiting_take(context, armature)
    if waiting and not settings.action:
        return tuple(waiting.reference_range)
    return timeline.default_range(armature, settings.action)


def _fits_armature(_settings: Any, action: Action) -> bool:
    armature = chosen_armature(bpy.context) and source_armature(bpy.context)
    return armature is not None and slot_for(armature, action)[1] > 0.5


def _drop_unfit_action(settings: Any, _context: Context) -> None:
    if settings.action and not _fits_armature(settings, settings.action):
        settings.action = None


def _start_from_action(settings: Any, context: Context) -> None:
    """When a custom range is first switched on, it starts as the automatic one."""
    armature = chosen_armature(context) and source_armature(context)
    if armature and not any(map(settings.is_property_set, ("frame_start", "frame_end"))):
        frames = _automatic_range(context, armature)
        settings.frame_start, settings.frame_end = map(round, frames)


class ANIMATICA_REF_Sample(PropertyGroup):
    action: PointerProperty(type=Action)


class ANIMATICA_REF_Option(PropertyGroup):
    """Its name is that of a model's option, whose kind says which field holds the value."""

    number: FloatProperty(description=_OPTION, update=models.keep_in_range)
    whole: IntProperty(description=_OPTION, update=models.keep_in_range)
    switch: BoolProperty(description=_OPTION, update=models.keep_in_range)
    text: StringProperty(description=_OPTION, update=models.keep_in_range)
    changed: BoolProperty()


class ANIMATICA_REF_Take(PropertyGroup):
    """A take that waits for Keep or Discard. The pointers keep both actions in a saved file."""

    armature: PointerProperty(type=Object)
    take: PointerProperty(type=Action)
    samples: CollectionProperty(type=ANIMATICA_REF_Sample)  # all to choose from, if several
    previous: PointerProperty(type=Action)
    playback: StringProperty()  # how `previous` was played, as JSON
    set_aside: StringProperty()  # how `take` was played, while `previous` is shown to compare
    is_repair: BoolProperty()
    previous_was_protected: BoolProperty()
    reference_range: bpy.props.FloatVectorProperty(size=2)


class ANIMATICA_REF_Settings(PropertyGroup):
    armature: PointerProperty(
        type=Object,
        name="Armature",
        description="The rig to sample and to bake onto. Empty: the selected one",
        poll=is_armature,
        update=_drop_unfit_action,
    )
    source: PointerProperty(
        type=Object,
        name="Source",
        description="Another rig to take the reference from. The take is retargeted from it",
        poll=is_armature,
        update=_drop_unfit_action,
    )
    action: PointerProperty(
        type=Action,
        name="Action",
        description="The motion to send. Empty: whatever the rig plays now, NLA included",
        poll=_fits_armature,
    )
    use_range: BoolProperty(
        name="Set Frames",
        description="Send only some frames, instead of the whole action",
        update=_start_from_action,
    )
    frame_start: IntProperty(name="Start", description="The first frame to send", default=1)
    frame_end: IntProperty(name="End", description="The last frame to send", default=120)
    use_length: BoolProperty(
        name="Set Length", description="Make the take longer or shorter than the reference"
    )
    length: IntProperty(
        name="Length", description="The take's length in frames", default=240, min=2, max=MAX_FRAMES
    )
    seed: IntProperty(
        name="Seed",
        description="The same seed gives the same take, another seed another",
        default=1,
        min=0,
    )
    server: EnumProperty(
        name="Server",
        description="What makes the take",
        items=(
            ("BUILT_IN", "Built-in", "Recombine the reference on this computer. Works offline"),
            ("URL", "URL", "Send the reference to an MMCP motion server"),
        ),
    )
    url: StringProperty(
        name="URL", description="The MMCP server's address", default="http://127.0.0.1:8000"
    )
    model: StringProperty(
        name="Model",
        description="The server's model. Empty: the first that can make the shot",
        search=lambda settings, _context, _text: [m.id for m in models.known_models(settings)],
        update=models.list_options,
    )
    offered: StringProperty()  # the server's models when it was last asked, as JSON
    options: CollectionProperty(type=ANIMATICA_REF_Option)
    prompt: StringProperty(
        name="Prompt", description="What the reference shows, for a model that reads text"
    )
    samples: IntProperty(
        name="Samples",
        description="How many takes to make at once, to flip through",
        default=1,
        min=1,
        max=MAX_SAMPLES,
    )
    variation: FloatProperty(
        name="Variation",
        description="0 is the reference itself, extended. Higher departs from it more",
        default=VARIATION,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    loop: BoolProperty(name="Loop", description="The take's last frame repeats its first")
    all_selected: BoolProperty(
        name="All Selected", description="Make a take for every selected armature, in one batch"
    )
    timeout: FloatProperty(
        name="Timeout",
        description="How long to wait for the server's answer",
        default=DEFAULT_TIMEOUT,
        min=0.1,
        max=86_400,
        unit="TIME_ABSOLUTE",
    )
    travel: travel()
    root: StringProperty(
        name="Root", description="The bone that the skeleton starts at. Empty: found from the rig"
    )
    bones: StringProperty(
        name="Bones", description="A bone collection to send. Empty: the deform bones"
    )
    shot: PointerProperty(type=shot_settings.ANIMATICA_REF_Shot)
    takes: CollectionProperty(type=ANIMATICA_REF_Take)
    role_maps: CollectionProperty(type=retarget_settings.ANIMATICA_REF_RoleMap)
    retarget: PointerProperty(type=retarget_settings.ANIMATICA_REF_Retarget)
    check: PointerProperty(type=check_settings.ANIMATICA_REF_Check)


CLASSES = (
    *shot_settings.CLASSES,
    *retarget_settings.CLASSES,
    *check_settings.CLASSES,
    ANIMATICA_REF_Sample,
    ANIMATICA_REF_Option,
    ANIMATICA_REF_Take,
    ANIMATICA_REF_Settings,
)
