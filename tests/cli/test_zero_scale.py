from pathlib import Path

import bpy
import pytest

from ..support import rigs


@pytest.mark.parametrize("flags", [[], ["--action", "RigAction"]])
def test_send_bakes_onto_a_rig_with_a_bone_scaled_to_zero(command, scene, flags):
    rig = rigs.walker(connect=True)
    rigs.key(rig.pose.bones["Arm.L"], "scale", {7: (1, 1, 1), 8: (0, 0, 0), 9: (1, 1, 1)})
    if flags:
        rigs.push_down(rig)
    rigs.save(Path("hero.blend").absolute())
    assert command("send", "hero.blend", "-o", "take.blend", *flags).code == 0
    rig = rigs.open_file(Path("take.blend").absolute())
    bpy.context.scene.frame_set(8)
    assert "take" in rig.animation_data.action.name
    assert rig.pose.bones["Arm.L"].scale[:] == (0, 0, 0)
