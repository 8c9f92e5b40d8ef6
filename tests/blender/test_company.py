from animatica.blender import mesh_contacts
from animatica.blender.company import twin
from animatica.blender.example import add_example

from ..support import rigs


def test_meshes_touch_only_while_they_cut_each_other(scene):
    first = add_example()
    second = twin(first)
    second.animation_data.action = second.animation_data.action.copy()
    rigs.key(second, "location", {1: (2, 0, 0), 10: (0.1, 0, 0), 20: (0, 0, 3)})
    assert mesh_contacts(first, second, (1, 10, 20)) == [10]
