"""A take from the panel respects the character's mesh, as Blender deforms it."""

import bpy

from animatica.motion.arrays import Y
from animatica.synthesis import example_walk
from animatica.ui import jobs

from ..support import characters
from ..support.performer import performer


def test_a_servers_sunken_take_is_baked_on_the_floor(addon):
    bpy.context.view_layer.objects.active = characters.character()
    walk = example_walk()

    def sunken(take):
        return take.replace(root_positions=take.root_positions - 0.06 * Y)

    bpy.ops.animatica_ref.add_segment(kind="TEXT")
    addon.shot.segments[0].prompt, addon.shot.segments[0].length = "walk", 30
    with performer(walk, change=sunken) as server:
        addon.server, addon.url = "URL", server.url
        assert bpy.ops.animatica_ref.send_reference() == {"FINISHED"}, jobs.last_report
    parts = characters.skin_points(range(1, 31)).values()
    assert -0.01 < min(points[..., 2].min() for points in parts) < 0.01
