"""Sampling makes one hierarchy of the body's bones, however the rig is built."""

import re

import bpy
import pytest

from animatica.blender import sample

from ..support import rigs, slow, viewport
from ..support.rigs import BODY, BODY_NAMES, ON_A_ROOT, key


def parents(clip):
    """Each joint's parent by name; None for the root."""
    names = clip.skeleton.names
    return {
        name: names[p] if p >= 0 else None
        for name, p in zip(names, clip.skeleton.parents, strict=True)
    }


BODY_PARENTS = {name: parent for name, parent, *_ in BODY}


@pytest.mark.parametrize("root_moves", [False, True])
def test_a_travelling_pelvis_starts_the_skeleton(scene, root_moves):
    rig = rigs.animated_body(rows=ON_A_ROOT)
    if root_moves:
        rigs.animate(rig, seed=1, names=["Root"], travel="Root")
    clip = sample(rig)
    assert parents(clip) == BODY_PARENTS
    assert clip.notes == ("The skeleton starts at 'Hips', which moves apart from 'Root'",)
    viewport.assert_exact(rig, clip)


def test_a_root_that_carries_all_travel_stays(scene):
    rig = rigs.animate(rigs.build(ON_A_ROOT), travel="Root")
    clip = sample(rig)
    assert (clip.skeleton.names[0], clip.notes) == ("Root", ())
    viewport.assert_exact(rig, clip)


def test_a_sliding_spine_leaves_the_legs_in_the_skeleton(scene):
    rig = rigs.animated_body()
    key(rig.pose.bones["Spine"], "location", {1: (0, 0, 0), 20: (0, 0.1, 0)})
    clip = sample(rig)
    assert parents(clip) == BODY_PARENTS
    assert "'Spine' is off by up to 50" in clip.notes[0]


def test_rotations_are_measured_across_bones_that_are_not_sent(scene):
    rows = [
        *BODY[:2],
        ("Pivot", "Spine", BODY[2][2], (0, 0.2, 1.45)),
        ("Head", "Pivot", *BODY[2][2:]),
        *BODY[3:],
    ]
    rig = rigs.animate(rigs.build(rows, helpers=["Pivot"]))
    clip = sample(rig)
    assert parents(clip) == BODY_PARENTS
    viewport.assert_exact(rig, clip)


@pytest.mark.parametrize("skinned", [False, True])
@pytest.mark.parametrize("parent", [None, "Root"])
def test_helpers_and_props_are_left_out_whatever_their_names(scene, skinned, parent):
    extras = [
        ("a", parent, (0.1, 0, 0.1), (0.1, 0.1, 0.1)),
        ("b", parent, (0.5, -1, 1), (0.5, -1, 2)),
    ]
    rig = rigs.animated_body(rows=[*ON_A_ROOT, *extras])
    key(rig.pose.bones["b"], "location", {1: (0, 0, 0), 20: (2, 0, 0)})
    if skinned:
        rigs.skin(rig, [*BODY_NAMES, "b"])
    clip = sample(rig)
    assert parents(clip) == BODY_PARENTS
    assert "Left out 2 bones" in clip.notes[1]
    viewport.assert_exact(rig, clip)


@pytest.mark.parametrize("top", [None, "Root"])
@pytest.mark.parametrize("driver", ["own bones", "another rig"])
def test_flat_deform_bones_get_the_hierarchy_of_the_bones_they_copy(scene, top, driver):
    flat = [(f"d {name}", top, *ends) for name, _, *ends in reversed(BODY)]
    if top:
        flat.insert(0, ON_A_ROOT[0])
    if driver == "own bones":
        rig = source = rigs.animated_body(rows=BODY + flat, helpers=BODY_NAMES)
    else:
        source, rig = rigs.animated_body(name="Source"), rigs.build(flat)
    for name in BODY_NAMES:
        rigs.constrain(rig.pose.bones[f"d {name}"], "COPY_TRANSFORMS", source, name)
    clip = sample(rig, (1, 20))
    assert parents(clip) == {
        f"d {name}": above and f"d {above}" for name, above in BODY_PARENTS.items()
    }
    viewport.assert_exact(rig, clip)


def test_the_user_chooses_root_and_bones(scene):
    rig = rigs.animated_body(rows=ON_A_ROOT)
    assert sample(rig, root="Root").skeleton.names[0] == "Root"
    assert "'Hips' is off by" in sample(rig, root="Root").notes[0]
    arm = sample(rig, root="Arm.L", bones=["*arm.L", "Hand.L"])
    assert arm.skeleton.names == ("Arm.L", "Forearm.L", "Hand.L")
    viewport.assert_exact(rig, arm)
    collection = rig.data.collections.new("Upper")
    for name in ("Spine", "Head"):
        collection.assign(rig.data.bones[name])
    assert sample(rig, bones=["Upper"]).skeleton.names == ("Spine", "Head")


def test_a_chosen_root_leaves_out_what_is_above_it(scene):
    rig = rigs.animated_body()
    clip = sample(rig, root="Spine")
    assert set(clip.skeleton.names) == {
        n for n in BODY_NAMES if n[:2] in ("Sp", "He", "Ar", "Ha") or "Fore" in n
    }
    viewport.assert_exact(rig, clip)


def test_a_rig_with_no_deform_bones_sends_them_all(scene):
    assert parents(sample(rigs.animated_body(helpers=BODY_NAMES))) == BODY_PARENTS


HUMAN = {
    "DEF-spine": None,
    "DEF-thigh.L": "DEF-spine",
    "DEF-shoulder.R": "DEF-spine.003",
    "DEF-upper_arm.R": "DEF-shoulder.R",
    "DEF-hand.L": "DEF-forearm.L.001",
}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("basic_human", HUMAN),
        slow("human", HUMAN | {"DEF-f_index.01.L": "DEF-palm.01.L", "DEF-palm.01.L": "DEF-hand.L"}),
        slow(
            "wolf",
            {
                "DEF-spine.004": None,
                "DEF-thigh.L": "DEF-spine.004",
                "DEF-front_thigh.L": "DEF-shoulder.L",
            },
        ),
    ],
)
def test_rigify_deform_bones_form_one_body(rigify, kind, expected):
    rig = rigs.pose_rigify(rigify(kind))
    for curve in rigs.curves(rig.animation_data.action):
        curve.mute = "jaw" in curve.data_path  # an opening jaw stretches the lips
    rig.pose.bones.get("jaw_master", rig.pose.bones["root"]).rotation_quaternion = (1, 0, 0, 0)
    clip = sample(rig)
    assert set(clip.skeleton.names) == {bone.name for bone in rig.data.bones if bone.use_deform}
    assert parents(clip).items() >= expected.items()
    if kind == "wolf":  # its tail's bones run from the tip inwards, so their heads swing
        stated = float(re.search(r"'DEF-spine.003' is off by up to ([\d.]+) mm", clip.notes[0])[1])
        assert viewport.error(rig, clip)[0] == pytest.approx(stated, abs=0.5)
        assert stated < 30
    else:
        assert clip.notes == ()
        viewport.assert_exact(rig, clip)


def test_linked_and_overridden_rigs_are_sampled_exactly(scene, tmp_path):
    rigs.animated_body()
    rigs.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(linked := wanted.objects[0])
    viewport.assert_exact(linked, sample(linked))
    override = linked.override_create(remap_local_usages=True)
    override.rotation_euler.z = 1
    viewport.assert_exact(override, sample(override))
