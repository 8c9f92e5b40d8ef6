"""Typed access to Blender, so that mypy can check the rest of the package.

Blender's stubs call every pointer optional and give an add-on's properties no type. The
workarounds are all here.
"""

import inspect
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.types import Armature, Object, Preferences, Scene, ViewLayer, WindowManager

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import IconItems, OperatorReturnItems
    from bpy.types import bpy_prop_collection_idprop

    Icon = IconItems
    Status = set[OperatorReturnItems]  # what an operator returns, such as {"FINISHED"}
    Items = bpy_prop_collection_idprop  # the value of a CollectionProperty
else:
    Icon, Status, Items = str, set, list

# A property is declared like a dataclass's field, with the type of its value:
#     seed: int = props.IntProperty(name="Seed")
props: Any = bpy.props


def register_class(cls: type) -> None:
    """Register a class whose properties, and those of its bases, are declared with `props`.

    Blender looks for properties among a class's annotations, so each is moved there first.
    """
    for owner in cls.__mro__:
        for name, value in list(vars(owner).items()):
            if isinstance(value, bpy.props._PropertyDeferred):
                owner.__annotations__ = inspect.get_annotations(owner) | {name: value}
                delattr(owner, name)
    bpy.utils.register_class(cls)


def current_scene() -> Scene:
    return cast(Scene, bpy.context.scene)


def view_layer() -> ViewLayer:
    return cast(ViewLayer, bpy.context.view_layer)


def window_manager() -> WindowManager:
    return cast(WindowManager, bpy.context.window_manager)


def user_preferences() -> Preferences:
    return cast(Preferences, bpy.context.preferences)


def armature_data(armature: Object) -> Armature:
    """The data-block that holds an armature object's bones."""
    return cast(Armature, armature.data)
