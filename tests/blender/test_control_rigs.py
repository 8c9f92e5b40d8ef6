"""Takes onto control rigs: on the controls, within 1 cm, and ready to work on."""

import re

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, generate
from animatica.blender import bake, sample
from animatica.body.hierarchy import detail_joints

from ..support import baked, rigs, slow, viewport


def bake_a_take(rig, **options):
    """Generates a take from the rig's own motion and bakes it. Returns (take, action)."""
    take = generate(sample(rig), duration_frames=36, seed=2)[0]
    return take, bake(take, rig, **options)


def assert_plays_take(rig, take, action):
    """Asserts that the rig plays the take within 1 cm, and that the note states the true error."""
    millimetres, _ = viewport.error(rig, take)
    assert millimetres < 10
    stated = float(re.search(r"within ([\d.]+) mm", action["animatica_notes"])[1])
    assert stated == pytest.approx(millimetres, abs=0.7)


def switch_to_ik(action):
    """Switches all four of Rigify's limbs from FK to IK in the action."""
    values = [{point.co.y for point in c.keyframe_points} for c in baked.switch_curves(action)]
    assert values == [{1.0}] * 4
    baked.flip_switches(action)


@pytest.mark.parametrize("kind", ["basic_human", slow("human"), slow("wolf")])
def test_rigify_left_in_ik_gets_fk_with_ik_matched(rigify, kind):
    rig = rigs.pose_rigify(rigify(kind))
    take, action = bake_a_take(rig)
    assert_plays_take(rig, take, action)
    keyed = rigs.keyed_bones(action)
    assert {"torso", "thigh_fk.L", "foot_ik.R"} <= keyed
    assert not [name for name in keyed if name.startswith(("DEF-", "MCH-", "ORG-"))]
    switch_to_ik(action)
    assert viewport.error(rig, take)[0] < 10


def test_rigify_fk_and_tweak_controls_get_no_location_keys(rigify):
    rig = rigs.pose_rigify(rigify("basic_human"))
    take, action = bake_a_take(rig, exact_tweaks=True)
    assert viewport.error(rig, take)[1] < 1
    shifted = {
        c.data_path.split('"')[1] for c in rigs.curves(action) if c.data_path.endswith("location")
    }
    assert not [name for name in shifted if "tweak" in name or "_fk" in name]


def test_rigify_pole_targets_are_matched_too(rigify):
    rig = rigs.pose_rigify(rigify("basic_human"))
    take, action = bake_a_take(rig)
    baked.set_poles(rig, True)
    switch_to_ik(action)
    assert viewport.error(rig, take)[0] < 10


@pytest.mark.parametrize("travel", ["root", "object"])
def test_rigify_root_motion_stays_under_the_hips(rigify, travel):
    rig = rigs.pose_rigify(rigify("basic_human"))
    take, action = bake_a_take(rig, travel=travel)
    assert_plays_take(rig, take, action)
    root, hips = viewport.bone_matrices(rig, range(1, 37), ["root", "DEF-spine"]).swapaxes(0, 1)
    assert np.linalg.norm((root - hips)[:, [0, 2], 3], axis=1).max() < 0.3
    assert (rig.location.length > 0.3) == (travel == "object")


@pytest.mark.slow
def test_rigify_fingers_stay_when_the_take_has_none(rigify):
    rig = rigs.pose_rigify(rigify("human"))
    clip = sample(rig)
    take = generate(clip, seed=2)[0].replace(resting=detail_joints(clip.skeleton))

    def detail_keys(action):
        curves = (c for c in rigs.curves(action) if re.search("f_index|thumb|jaw|lip", c.data_path))
        return {
            (c.data_path, c.array_index): [tuple(p.co) for p in c.keyframe_points] for c in curves
        }

    before = detail_keys(rig.animation_data.action)
    action = bake(take, rig)
    assert before
    assert detail_keys(action) == before
    assert_plays_take(rig, take, action)


def test_a_turned_and_scaled_override_of_rigify_stays_as_it_is(scene, rigify_files):
    with bpy.data.libraries.load(str(rigify_files("basic_human")), link=True) as (_, wanted):
        wanted.objects = ["rig"]
    scene.collection.objects.link(wanted.objects[0])
    rig = wanted.objects[0].override_hierarchy_create(
        scene, bpy.context.view_layer, do_fully_editable=True
    )
    rig.rotation_euler.z, rig.scale = 1.2, (0.7,) * 3
    bpy.context.view_layer.update()
    placement = rig.matrix_world.copy()
    take, action = bake_a_take(rigs.pose_rigify(rig))
    assert_plays_take(rig, take, action)
    assert rig.override_library
    assert rig.matrix_world == placement


def test_a_hand_made_ik_rig_is_keyed_on_its_controls(data):
    rig = rigs.open_file(data / "characters/control_rig/dance_charleston.blend")
    take, action = bake_a_take(rig)
    assert_plays_take(rig, take, action)
    assert rig.override_library
    assert {"CTRL_Hips", "POLE_Leg_L", "CTRL_Arm_R"} <= rigs.keyed_bones(action)
    assert not [name for name in rigs.keyed_bones(action) if name.startswith("DEF-")]


@pytest.mark.parametrize("pole", [False, True])
def test_ik_on_the_deform_bones_themselves_plays_the_take(scene, pole):
    handles = [
        ("a", None, (0.1, 0, 0.1), (0.1, 0.2, 0.1)),
        ("b", None, (0.1, -0.6, 0.5), (0.1, -0.7, 0.5)),
    ]
    rig = rigs.animate(rigs.build(rigs.BODY + handles, connect=True, helpers=["a", "b"]), size=0.2)
    ik = rigs.constrain(rig.pose.bones["Shin.L"], "IK", rig, "a", chain_count=2)
    if pole:
        ik.pole_target, ik.pole_subtarget, ik.pole_angle = rig, "b", 0.4
    rigs.constrain(rig.pose.bones["a"], "CHILD_OF", rig, "Hips")
    rigs.key(rig.pose.bones["a"], "location", {1: (0, 0, 0.1), 20: (0.1, 0.1, 0.3)})
    assert_plays_take(rig, *bake_a_take(rig))


def test_a_rig_that_cannot_be_driven_names_the_bones_and_stays_as_it_was(scene):
    rig = rigs.animated_body()
    take = generate(sample(rig), seed=1)[0]
    rigs.constrain(rig.pose.bones["Forearm.L"], "COPY_TRANSFORMS", rigs.add_object("Anchor"))
    scene.frame_set(6)
    before = viewport.state(rig)
    with pytest.raises(AnimaticaError, match=r"cannot drive 'Forearm.L'"):
        bake(take, rig)
    assert viewport.state(rig) == before


def test_a_joint_that_cannot_be_turned_is_named(scene):
    rig = rigs.animated_body()
    take = generate(sample(rig), seed=1)[0]
    rigs.constrain(rig.pose.bones["Head"], "DAMPED_TRACK", rigs.add_object("Camera"))
    assert "cannot turn 'Head'" in bake(take, rig)["animatica_notes"]
