"""Finding a character's meshes, copying it, and collision between two of them."""

import bpy

from animatica.blender import mesh_contacts
from animatica.blender.builder import add_example
from animatica.blender.skin import character_meshes, duplicate_character, skinned_meshes

from ..support import rigs


def test_a_characters_meshes_are_those_that_it_deforms_or_parents(scene):
    rig = rigs.build()
    body, hidden = rigs.skin(rig, ["Hips"]), rigs.skin(rig, ["Head"])
    hat, _scenery = (rigs.add_object(name, bpy.data.meshes.new(name)) for name in ("Hat", "Rock"))
    hat.parent, hidden.hide_viewport = rig, True
    bpy.context.view_layer.update()
    assert skinned_meshes(rig) == [body]
    assert set(character_meshes(rig)) == {body, hat}
    assert set(character_meshes(rig, include_hidden=True)) == {body, hat, hidden}


def test_meshes_touch_only_while_they_cut_each_other(scene):
    first = add_example()
    second = duplicate_character(first)
    second.animation_data.action = second.animation_data.action.copy()
    rigs.key(second, "location", {1: (2, 0, 0), 10: (0.1, 0, 0), 20: (0, 0, 3)})
    assert mesh_contacts(first, second, (1, 10, 20)) == [10]


def test_the_duplicate_of_a_linked_character_moves_its_own_mesh(data):
    first = rigs.open_file(data / "characters/control_rig/dance_charleston.blend")
    second = duplicate_character(first)
    assert {mesh.find_armature() for mesh in bpy.context.scene.objects} >= {first, second}
