"""Characters whose bones are not laid out as a body is, judged by their deformed meshes."""

import re

import bpy
import numpy as np
import pytest
from mathutils import Vector

from animatica import Progress, read
from animatica.bake_options import BakeOptions
from animatica.blender import sample
from animatica.blender.builder import add_action
from animatica.blender.rest_pose import rest_skeleton
from animatica.blender.targets import TargetRig
from animatica.body.humanoid import Humanoid
from animatica.formats.options import ReadOptions, WriteOptions
from animatica.motion import space
from animatica.synthesis import example_walk
from animatica.tasks.delivery import Delivery, RigSource, Take
from animatica.tasks.reader import read_clip
from animatica.tasks.worker import Worker

from ..support import characters, people, rigs, viewport

WALK = example_walk(seconds=1)
FRAMES = range(1, len(WALK) + 1, 3)
ROWS = characters.bone_rows()
ENDS = {name: (Vector(head), Vector(tail)) for name, _, head, tail in ROWS}


def retarget_walk(armature):
    """Retargets `WALK` onto a rig and bakes it. Returns the notes."""
    return add_action(TargetRig.of(armature, {}).receive(WALK), armature, 1).notes


@pytest.fixture(scope="module")
def plain_skin():
    """The skin's points, by bone, of an ordinary character that plays `WALK`."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    retarget_walk(characters.character())
    return characters.skin_points(FRAMES)


def assert_walks_like(plain_skin, within=0.002):
    """Asserts that each part of the skin is within so many metres of the ordinary character's."""
    shown = characters.skin_points(FRAMES)
    for name, points in plain_skin.items():
        assert np.abs(shown[name].mean(axis=1) - points.mean(axis=1)).max() < within, name


@pytest.mark.parametrize(("bone", "child"), [("Arm", "Forearm"), ("Shin", "Foot")])
@pytest.mark.parametrize("suffix", ["_twist", "2"])
def test_a_twist_bone_at_a_limbs_joint_does_not_take_its_role(
    plain_skin, scene, bone, child, suffix
):
    rows = list(ROWS)
    for side in "LR":
        head, tail = ENDS[f"{bone}.{side}"]
        twist = f"{bone}{suffix}.{side}"
        at = [row[0] for row in rows].index(f"{child}.{side}")
        rows.insert(at, (twist, f"{bone}.{side}", head, head.lerp(tail, 0.5)))
        rows = characters.reparented(rows, {f"{child}.{side}": twist})
    armature = characters.character(rows)
    nameless = people.scrambled(TargetRig.of(armature, {}).receive(WALK)).skeleton
    assert Humanoid.of(nameless).roles == Humanoid.of(rest_skeleton(armature)).roles
    assert f"{bone}.L" in Humanoid.of(rest_skeleton(armature)).role_names.values()
    retarget_walk(armature)
    assert_walks_like(plain_skin)


def test_a_twist_bone_beside_a_limbs_bone_follows_it(plain_skin, scene):
    twist = ("Arm_twist.L", "Collar.L", *ENDS["Arm.L"])
    retarget_walk(characters.character([*ROWS, twist]))
    shown = characters.skin_points(FRAMES)["Arm_twist.L"]
    assert shown == pytest.approx(plain_skin["Arm.L"], abs=0.002)


@pytest.mark.parametrize("scale", [(-1, -1, -1), (-1, 1, 1), (1, -1, 1), (2, 2, 2)])
@pytest.mark.parametrize("keyed", [False, True])
def test_a_scale_that_is_part_of_the_rig_is_kept(plain_skin, scene, scale, keyed):
    """The right arm is built mirrored or shrunk, and its pose scale puts it where it belongs."""
    arm = ["Collar.R", "Arm.R", "Forearm.R", "Hand.R"]
    collar = rigs.build(ROWS, name="Probe").data.bones["Collar.R"].matrix_local.copy()
    undo = collar @ type(collar).Diagonal([*(1 / s for s in scale), 1]) @ collar.inverted()
    rows = [
        (name, parent, *(undo @ end for end in ENDS[name]))
        if name in arm
        else (name, parent, *ends)
        for name, parent, *ends in ROWS
    ]
    armature = rigs.build([row if row[0] != "Collar.R" else ROWS[rows.index(row)] for row in rows])
    characters.add_boxes(armature, rows)
    armature.pose.bones["Collar.R"].scale = scale
    if keyed:
        rigs.key(armature.pose.bones["Collar.R"], "scale", {1: scale, 9: scale})
    assert retarget_walk(armature) == ()
    assert_walks_like(plain_skin)
    clip = sample(armature)
    assert clip.translations is None
    assert viewport.error(armature, clip)[0] < 1


def test_a_scale_that_only_one_action_has_is_not_kept(plain_skin, scene):
    armature = characters.character()
    for size in (1, 2):
        armature.animation_data_clear()
        rigs.key(armature.pose.bones["Thigh.L"], "scale", {1: (size,) * 3, 9: (size,) * 3})
    retarget_walk(armature)
    assert_walks_like(plain_skin)


@pytest.mark.parametrize("handle_height", [0.08, 0.0])
def test_skinned_feet_under_ik_handles_belong_to_the_body(scene, tmp_path, handle_height):
    handles = [("Root", None, (0, 0, 0), (0, 0.2, 0))]
    for side in "LR":
        head = Vector((*ENDS[f"Foot.{side}"][0][:2], handle_height))
        handles.append((f"FootIK.{side}", "Root", head, head + Vector((0, 0.1, 0))))
    parents = {"Hips": "Root", "Foot.L": "FootIK.L", "Foot.R": "FootIK.R"}
    armature = characters.character(
        handles + characters.reparented(ROWS, parents), helpers=[row[0] for row in handles]
    )
    bones = armature.pose.bones
    for side in "LR":
        rigs.constrain(bones[f"Shin.{side}"], "IK", armature, f"Foot.{side}", chain_count=2)
        rigs.key_rotations(bones[f"FootIK.{side}"], {1: (0, 0, 0), 20: (0.6, 0, 0)})
    rigs.key(bones["Hips"], "location", {1: (0, -0.05, 0), 20: (0, -0.3, 0)})
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "rig.glb"))
    clip = read(tmp_path / "rig.glb")
    roles = Humanoid.of(clip).role_names
    assert (roles["leftFoot"], roles["rightToes"]) == ("Foot.L", "Toe.R")
    assert clip.translations is None


@pytest.mark.parametrize("end", ["Foot", "Hand"])
def test_ends_under_ik_handles_are_found_whatever_tails_the_importer_made_up(scene, end):
    handles = [(f"Ctl.{side}", None, *ENDS[f"{end}.{side}"]) for side in "LR"]
    rows = handles + characters.reparented(ROWS, {f"{end}.{side}": f"Ctl.{side}" for side in "LR"})
    long = [(*row[:3], Vector(row[3]) * 100 - Vector(row[2]) * 99) for row in rows]
    armature = rigs.build(long)
    characters.add_boxes(armature, ROWS)
    skeleton = rest_skeleton(armature)
    above = [skeleton.names[parent] for parent in skeleton.parents[1:]]
    assert dict(zip(skeleton.names[1:], above, strict=True)) == {row[0]: row[1] for row in ROWS[1:]}


def on_ik_handles():
    """A rig with no mesh and no toes, whose IK handles are deform bones under a floor bone."""
    rows = [*characters.bone_rows(toes=False), ("Floor", None, (0, 0, 0), (0, 0.2, 0))]
    for side in "LR":
        ankle = ENDS[f"Foot.{side}"][0]
        rows.append((f"LegTarget.{side}", "Floor", ankle, ankle + Vector((0, 0.1, 0))))
    armature = rigs.build(rows)
    for side in "LR":
        shin = armature.pose.bones[f"Shin.{side}"]
        rigs.constrain(shin, "IK", armature, f"LegTarget.{side}", chain_count=2)
    return armature


def test_a_floor_bone_is_no_toe(scene):
    skeleton = rest_skeleton(on_ik_handles())
    assert set(skeleton.names) == {row[0] for row in characters.bone_rows(toes=False)}
    assert "leftToes" not in Humanoid.of(skeleton).roles


def test_a_dependency_cycle_gets_a_bake_and_a_note_of_its_lag(scene):
    armature = on_ik_handles()
    for side in "LR":
        handle = armature.pose.bones[f"LegTarget.{side}"]
        rigs.constrain(handle, "COPY_ROTATION", armature, f"Foot.{side}")
    take = TargetRig.of(armature, {}).receive(WALK)
    notes = add_action(take, armature, 1).notes
    names, frames = list(take.skeleton.names), np.arange(1, len(take) + 1)
    settled = viewport.bone_matrices(armature, np.repeat(frames, 3), names)[2::3, :, :3, 3]
    assert settled == pytest.approx(take.positions(), abs=1e-3)
    assert sample(armature).positions() == pytest.approx(take.positions(), abs=1e-3)
    played = viewport.bone_matrices(armature, [1, 1, *frames], names)[2:, :, :3, 3]
    lag = np.linalg.norm(played - settled, axis=-1).max()
    assert f"a frame late, up to {100 * lag:.0f} cm off" in notes[-1]


def with_hips_as_object():
    """A rig as Blender imports an FBX whose top joint is the hips. It sits, leaning back."""
    origin = ENDS["Hips"][0]
    rows = [
        (name, None if parent == "Hips" else parent, *(end - origin for end in ENDS[name]))
        for name, parent, *_ in ROWS
    ]
    armature = rigs.build(rows[1:])
    characters.add_boxes(armature, rows)
    rigs.key(armature, "location", {1: (0, 0, 0.55), 20: (0, 0.1, 0.6)})
    rigs.key_rotations(armature, {1: (-0.3, 0, 0), 20: (-0.5, 0, 0.4)})
    return rigs.animate(armature, size=0.8)


@pytest.mark.parametrize("constrained", [False, True])
def test_an_object_that_is_the_hips_walks_whole_and_on_the_floor(plain_skin, scene, constrained):
    armature = with_hips_as_object()
    if constrained:
        rigs.constrain(armature.pose.bones["Head"], "LIMIT_SCALE")
    assert "behind" not in " ".join(retarget_walk(armature))
    assert_walks_like(plain_skin)


def test_an_object_that_is_the_hips_is_the_root_of_what_is_read(scene, tmp_path):
    armature = with_hips_as_object()
    bones = list(armature.data.bones.keys())
    shown = viewport.bone_matrices(armature, range(1, 21), bones)[..., :3, 3]
    for clip in (sample(armature), read(characters.save_glb(tmp_path / "rig.glb"))):
        assert Humanoid.of(clip).role_names["hips"] == "Rig"
        assert clip.translations is None
        joints = [clip.skeleton.index(name) for name in bones]
        assert clip.positions(joints) == pytest.approx(shown, abs=1e-3)
        assert Humanoid.of(clip).facing == pytest.approx(0, abs=1e-3)


def test_the_panel_sends_and_discards_on_an_object_that_is_the_hips(addon):
    armature = with_hips_as_object()
    before = viewport.state(armature)
    bpy.ops.animatica_ref.send_reference()
    assert "location" in {curve.data_path for curve in rigs.curves(armature.animation_data.action)}
    bpy.ops.animatica_ref.discard_take()
    assert viewport.state(armature) == before


@pytest.mark.parametrize("channel", ["scale", "delta_scale"])
def test_a_rig_that_grows_from_nothing_is_taken_at_full_size(plain_skin, scene, channel):
    armature = characters.character()
    retarget_walk(armature)
    right = sample(armature)
    rigs.key(armature, channel, {1: (0, 0, 0), 6: (1, 1, 1)})
    scene.frame_set(1)
    clip = read_clip(None, ReadOptions(), Progress())
    assert clip.positions() == pytest.approx(right.positions(), abs=1e-4)
    assert "'Rig' reaches 0" in clip.notes[-1]
    assert retarget_walk(armature) == ()
    assert_walks_like(plain_skin)


@pytest.mark.parametrize("fault", ["unweighted", "on a loose bone", "not parented"])
def test_a_part_that_is_left_behind_is_noted_with_its_distance(scene, fault):
    belt = ("Belt", None, (0, -0.1, 0.9), (0, -0.1, 1.0))
    armature = rigs.build([*ROWS, belt] if fault == "on a loose bone" else ROWS)
    body = characters.add_boxes(armature, ROWS if fault == "not parented" else [*ROWS, belt])
    if fault == "not parented":
        body.parent = None
    take = TargetRig.of(rigs.build(ROWS, name="Plain"), {}).receive(example_walk(seconds=3))
    travel = "object" if fault == "not parented" else "hips"
    (note,) = add_action(take, armature, 1, BakeOptions(travel)).notes
    walked = np.linalg.norm(take.root_positions[-1] - take.root_positions[0])
    assert float(re.search(r"'Body' is left up to (\S+) m", note)[1]) == pytest.approx(walked, 0.2)


def test_two_people_on_bare_armatures_stay_in_place(tmp_path):
    pair = [space.shifted(example_walk(seconds=3), np.array([x, 0, 0])) for x in (-1, 1)]
    path = tmp_path / "pair.blend"
    with Worker() as worker:
        delivery = Delivery(
            path, WriteOptions(), RigSource("soma30", ReadOptions()), baking=BakeOptions("in_place")
        )
        delivery.deliver(list(map(Take, pair)), worker, Progress(), "pair")
    bpy.ops.wm.open_mainfile(filepath=str(path))
    hips = np.array(
        [viewport.bone_matrices(rig, (1, 45, 90))[:, 0, :3, 3] for rig in bpy.data.objects]
    )
    assert np.ptp(hips, axis=1).max() < 0.1
    assert sorted(hips[:, 0, 0]) == pytest.approx([-1, 1], abs=0.1)
