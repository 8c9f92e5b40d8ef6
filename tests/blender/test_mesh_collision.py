import bpy

from animatica.blender import mesh_contacts
from animatica.blender.builder import add_example
from animatica.blender.skin import duplicate_character

from ..support import rigs


def test_meshes_touch_only_while_they_cut_each_other(scene):
    first = add_example()
    second = duplicate_character(first)
    second.animation_data.action = second.animation_data.action.copy()
    rigs.key(second, "location", {1: (2, 0, 0), 10: (0.1, 0, 0), 20: (0, 0, 3)})
    assert mesh_contacts(first, second, (1, 10, 20)) == [10]


def test_the_twin_of_a_linked_character_moves_its_own_mesh(data):
    first = rigs.open_file(data / "characters/control_rig/dance_charleston.blend")
    second = duplicate_character(first)
    assert {mesh.find_armature() for mesh in bpy.context.scene.objects} >= {first, second}
