"""The Retarget panel's Fit settings."""

import math

import bpy
import pytest

from animatica import write
from animatica.blender import sample
from animatica.retargeting.options import FitOptions
from animatica.ui.retarget.fit import chosen_fit

from ..support import controls


@pytest.mark.slow
@pytest.mark.parametrize("control", controls.CHANGES)
def test_each_setting_reaches_the_result_in_a_scene_of_centimetres(addon, tmp_path, control):
    addon.armature = rig = controls.character()
    rig.scale, bpy.context.scene.unit_settings.scale_length = (100, 100, 100), 0.01
    write(controls.take_for(control), tmp_path / "take.json")
    addon.retarget.source, addon.retarget.filepath = "FILE", str(tmp_path / "take.json")
    bpy.ops.animatica_ref.retarget()
    usual, value = sample(rig), controls.CHANGES[control][0]
    in_blender = {"arm_spacing": math.radians(value), "posture": math.radians(value)}
    in_blender["stance_width"] = 100 * value
    setattr(addon.retarget, control, in_blender.get(control, value))
    bpy.ops.animatica_ref.retarget()
    controls.assert_takes_effect(control, usual, sample(rig))


def test_a_scene_that_never_set_them_has_the_defaults(addon):
    assert chosen_fit(bpy.context) == FitOptions()


@pytest.mark.parametrize("scale", [1, 0.01, 0.3048])
def test_the_sliders_stop_at_the_ends_of_the_ranges(addon, scale):
    bpy.context.scene.unit_settings.scale_length, chosen = scale, addon.retarget
    for value, ends in ((1e4, FitOptions(90, 1, 45)), (-1e4, FitOptions(-45, -0.5, -45))):
        chosen.arm_spacing = chosen.stance_width = chosen.posture = value
        assert chosen_fit(bpy.context) == ends
