"""The Check panel's operators, and a plan's script."""

import bpy
import pytest

from animatica import Skeleton
from animatica.blender import sample
from animatica.blender.builder import add_action, add_clip
from animatica.cleanup import repair
from animatica.cleanup.plan import blender_script
from animatica.ui import jobs

from ..cleanup.test_defects import WALK, turned
from ..cleanup.test_plans import POPPED
from ..support import rigs
from ..support.clips import max_joint_distance

ops = bpy.ops.animatica_ref
POPPED_TWICE = turned(POPPED, "Head", 90, 50).named("Capture")


@pytest.fixture
def rig(addon):
    """An armature whose action has two pops, which the panel has listed."""
    rig = add_clip(POPPED_TWICE, "Actor")
    ops.check()
    return rig


def test_a_click_goes_to_the_frame_and_the_bone(addon, rig):
    assert [(row.name, row.start) for row in addon.check.defects] == [("pop", 51), ("pop", 91)]
    addon.check.active = 1
    assert (bpy.context.scene.frame_current, rig.data.bones.active.name) == (91, "Head")
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["Head"]


def test_repair_one_then_another_compare_and_keep(addon, rig, tmp_path):
    addon.check.active = 1
    ops.repair(all=False)
    assert max_joint_distance(sample(rig), POPPED) < 1e-3
    addon.check.active = 0
    ops.repair(all=False)
    assert [row.repaired for row in addon.check.defects] == [True, True]
    assert max_joint_distance(sample(rig), WALK) < 1e-3
    ops.compare_take(before=True)
    rig = rigs.open_file(rigs.save(tmp_path / "waiting.blend"))
    assert max_joint_distance(sample(rig), POPPED_TWICE) < 1e-3
    ops.keep_take()
    assert max_joint_distance(sample(rig), WALK) < 1e-3
    assert bpy.data.actions.keys() == ["Capture", "Capture repaired"]
    assert not bpy.context.scene.animatica_ref.check.defects


@pytest.mark.parametrize("before", [False, True])
def test_discard_leaves_the_original(addon, rig, before):
    ops.repair()
    ops.compare_take(before=before)
    ops.discard_take()
    assert max_joint_distance(sample(rig), POPPED_TWICE) < 1e-3
    assert bpy.data.actions.keys() == ["Capture"]
    assert [row.repaired for row in addon.check.defects] == [False, False]


def test_a_list_that_is_out_of_date_repairs_nothing(addon, rig):
    add_action(WALK, rig, None)
    with pytest.raises(RuntimeError, match="check it again"):
        ops.repair(all=False)


def test_send_warns_until_the_reference_is_repaired(addon, rig):
    ops.send_reference()
    assert "2 clear defects" in jobs.last_report.notes[0]
    ops.discard_take()
    ops.repair()
    ops.send_reference()
    assert not any("defect" in note for note in jobs.last_report.notes)
    ops.discard_take()
    assert rig.animation_data.action.name == "Capture repaired"


def test_the_script_repairs_the_active_armature_and_names_stay_text(scene):
    names = [name.replace("LeftUpperArm", 'it\'s"""); 1/0 #{x}\\') for name in WALK.skeleton.names]
    skeleton = Skeleton(names, WALK.skeleton.parents, WALK.skeleton.offsets)
    popped = POPPED.replace(skeleton=skeleton)
    rig = add_clip(popped, "Actor")
    exec(blender_script(repair(popped).plan), {})
    assert max_joint_distance(sample(rig), WALK.replace(skeleton=skeleton)) < 1e-3
    assert len(bpy.data.actions) == 2
