"""Typed access to Blender, so that mypy can check the rest of the package.

Blender's stubs call every pointer optional and give an add-on's properties no type. The
workarounds for the interface are here, and those for the scene are in `blender.access`.
"""

import inspect
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.types import Menu, Preferences, UILayout, WindowManager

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
    """Register a class whose properties are declared with `props`.

    Blender looks for properties among a class's annotations, so each is moved there first.
    """
    for name, value in list(vars(cls).items()):
        if isinstance(value, bpy.props._PropertyDeferred):
            cls.__annotations__ = inspect.get_annotations(cls) | {name: value}
            delattr(cls, name)
    bpy.utils.register_class(cls)


def window_manager() -> WindowManager:
    return cast(WindowManager, bpy.context.window_manager)


def user_preferences() -> Preferences:
    return cast(Preferences, bpy.context.preferences)


def menu_layout(menu: Menu) -> UILayout:
    return cast(UILayout, menu.layout)
