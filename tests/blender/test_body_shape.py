"""Shapes that are fitted to meshes, and motion that respects them, judged on Blender's vertices."""

import bpy
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import animatica
from animatica.blender import bake, mesh_outline, sample
from animatica.blender.targets import TargetRig
from animatica.body.humanoid import Humanoid
from animatica.body.shape.volume import BodyVolume
from animatica.cleanup import repair
from animatica.cleanup.figures import figures
from animatica.motion import quat, space
from animatica.motion.arrays import X, Y, Z
from animatica.synthesis import example_walk

from ..support import characters, people, rigs
from ..support.mannequin import Skin, add_mannequin
from ..support.poses import about, mirrored, on_all_fours, posed, positions, seated

WALK = example_walk(24, seconds=3)  # it curves to the left
FOREARMS = [f"{part}.{side}" for part in ("Forearm", "Hand") for side in "LR"]


def stout(girth=2.2):
    """A figure whose trunk is wider than its shoulders."""
    bpy.ops.wm.read_homefile(use_empty=True)
    armature = rigs.build(characters.bone_rows())
    add_mannequin(armature, girth=girth)
    return armature


def shape_of(armature):
    return TargetRig.of(armature, {}).body.shape


def shown(armature, clip, **options):
    """The skin, and its vertices (T, V, 3) on every third frame of the retargeted clip."""
    moved = animatica.retarget(clip, TargetRig.of(armature, {}).body, **options)
    return moved, *played(armature, moved)


def played(armature, clip):
    bpy.context.scene.render.fps = round(clip.fps)
    bake(clip, armature, start=1)
    skin = Skin(armature)
    return skin, np.array([skin.at(frame) for frame in range(1, len(clip), 3)])


def deepest(skin, points, limbs=FOREARMS, parts=("Hips", "Chest", "Head")):
    """How far in metres any vertex of the limbs gets into the hull of any of the parts."""
    depths = []
    for pose in points:
        for part in parts:
            planes = ConvexHull(pose[skin.owners == part]).equations
            limb = pose[np.isin(skin.owners, limbs)]
            depths.append(-(limb @ planes[:, :3].T + planes[:, 3]).max(axis=1).min())
    return max(depths)


def test_the_shape_outlines_each_bones_vertices():
    armature = stout()
    skeleton, skin = TargetRig.of(armature, {}).body, Skin(armature)
    directions = np.random.default_rng(0).normal(size=(3, 50))
    directions /= np.linalg.norm(directions, axis=0)
    for name in ("Hips", "Forearm.L", "Foot.R"):
        outline = skeleton.shape.skin[name] + skeleton.rest_positions[skeleton.index(name)]
        true = (skin.at(1)[skin.owners == name] @ directions).max(axis=0)
        assert (outline @ directions).max(axis=0) == pytest.approx(
            true, abs=0.05 * np.ptp(outline, axis=0).max()
        )


def add_helmet(armature):
    bpy.ops.mesh.primitive_cube_add(size=0.4)
    helmet = bpy.context.object
    helmet.parent, helmet.parent_type, helmet.parent_bone = armature, "BONE", "Head"
    helmet.location = (0, -0.05, 0)  # from the bone's tail, along it


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_files_give_the_scenes_shape(tmp_path, suffix):
    armature = stout()
    add_helmet(armature)
    bake(animatica.retarget(WALK, TargetRig.of(armature, {}).body), armature, start=1)
    in_scene, path = sample(armature).skeleton.shape, tmp_path / f"a{suffix}"
    savers = {".glb": characters.save_glb, ".blend": rigs.save}
    savers.get(suffix, lambda to: bpy.ops.export_scene.fbx(filepath=str(to)))(path)
    in_file = animatica.read(path).skeleton.shape
    assert in_scene.attachments["Head"][:, 1].max() == pytest.approx(0.15 - 0.05 + 0.2, abs=1e-4)
    for ours, theirs in (
        (in_scene.skin, in_file.skin),
        (in_scene.attachments, in_file.attachments),
    ):
        assert ours.keys() == theirs.keys()
        for name, points in ours.items():
            assert np.ptp(points, axis=0) == pytest.approx(np.ptp(theirs[name], axis=0), abs=0.005)
            assert points.max(axis=0) == pytest.approx(theirs[name].max(axis=0), abs=0.005)


def test_the_shape_follows_a_change_of_units_and_axes():
    clip = animatica.Clip.at_rest(TargetRig.of(stout(), {}).body)
    changed = space.transformed(clip, about(X, 90), 2.0).skeleton.shape.skin["Head"]
    assert changed[:, 2] == pytest.approx(2 * clip.skeleton.shape.skin["Head"][:, 1])


def test_a_mirror_modifier_gives_the_other_half():
    armature = stout()
    whole, body = shape_of(armature), bpy.data.objects["Body"]
    for group in body.vertex_groups:
        if group.name.endswith(".R"):
            group.remove(range(len(body.data.vertices)))
    assert "Hand.R" not in shape_of(armature).skin
    body.modifiers.new("Mirror", "MIRROR")
    mirrored = shape_of(armature).skin["Hand.R"]
    assert mirrored.min(axis=0) == pytest.approx(whole.skin["Hand.R"].min(axis=0), abs=0.003)


def test_a_mesh_is_read_again_only_when_it_has_changed():
    armature = stout()

    def outline():
        return mesh_outline.read_outline(armature, mesh_outline.ArmatureRig.of(armature))

    first = outline()
    assert outline() is first
    bpy.data.objects["Body"].data.vertices[0].co.x += 0.01
    assert outline() is not first


@pytest.mark.slow
def test_arms_swing_outside_a_wide_body_as_they_did():
    armature = stout()
    plain, skin, points = shown(armature, WALK, collisions=0)
    assert deepest(skin, points) > 0.05
    moved, skin, points = shown(armature, WALK)
    assert deepest(skin, points) < 0.015
    hand, elbow = moved.skeleton.index("Hand.L"), moved.skeleton.index("Forearm.L")

    def in_hips(clip, joint):
        offsets = clip.positions(joint) - clip.root_positions
        return quat.rotate(quat.inv(clip.rotations[:, 0]), offsets)

    before, after = in_hips(plain, hand), in_hips(moved, hand)
    assert after[:, 0].min() > 0.25
    assert np.corrcoef(before[:, 2], after[:, 2])[0, 1] > 0.99
    assert np.ptp(after[:, 2]) == pytest.approx(np.ptp(before[:, 2]), rel=0.25)
    assert np.ptp((in_hips(moved, elbow) - in_hips(plain, elbow))[:, 0]) < 0.05  # it does not flap
    bends = moved.rotations[:, [elbow, hand]] - plain.rotations[:, [elbow, hand]]
    assert np.abs(bends).max() < 0.1


@pytest.mark.slow
def test_collisions_can_be_held_less_firmly():
    armature = stout()
    off, half, full = (deepest(*shown(armature, WALK, collisions=c)[1:]) for c in (0, 0.3, 1))
    assert full + 0.005 < half < off - 0.005


@pytest.mark.slow
@pytest.mark.parametrize("side", [1, -1], ids=["in front", "behind"])
def test_a_hand_comes_out_on_the_side_where_the_source_has_it(side):
    pose = {"LeftUpperArm": quat.mul(about(X, -side * 35), about(Z, -75))}
    clip = posed(pose | {"LeftLowerArm": about(Z, -70)})
    moved, skin, points = shown(stout(), clip, contacts=0)
    assert deepest(skin, points) < 0.015
    assert side * moved.positions(moved.skeleton.index("Hand.L"))[:, 2].min() > 0.15


@pytest.mark.slow
def test_on_all_fours_the_skin_touches_the_floor():
    armature = stout(girth=1.0)
    for vertex in bpy.data.objects["Body"].data.vertices:
        if 0.4 < vertex.co.z < 0.6:
            vertex.co.y *= 2  # knee pads
    _, skin, points = shown(armature, on_all_fours())
    for parts in (["Thigh.L", "Shin.L"], ["Hand.L"], ["Hand.R"]):
        lowest = points[:, np.isin(skin.owners, parts), 1].min(axis=1)
        assert lowest == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_check_finds_arms_in_the_body_and_clean_takes_them_out():
    armature = stout()
    plain = shown(armature, WALK, collisions=0)[0]
    done = repair(plain)
    assert {(d.kind, d.detail) for d in done.before} == {("limb_inside_body", "inside the trunk")}
    assert not done.after
    assert deepest(*played(armature, done.clip)) < 0.015
    legs = [plain.skeleton.index(name) for name in ("Hips", "Foot.L", "Foot.R")]
    assert np.array_equal(done.clip.positions(legs), plain.positions(legs))


@pytest.mark.slow
def test_a_sunken_knee_is_repaired_without_lifting_the_hands():
    armature = stout(girth=1.0)
    right = shown(armature, on_all_fours(60))[0]
    hips, rotations = right.skeleton.index("Hips"), right.rotations.copy()
    dip = np.sin(np.linspace(0, np.pi, 60)) ** 2
    rotations[:, hips] = quat.mul(about(X, -10 * dip), rotations[:, hips])
    sunk = right.replace(rotations=rotations)
    hand = right.skeleton.index("Hand.L")
    sunk = sunk.replace(
        root_positions=sunk.root_positions + right.positions(hand) - sunk.positions(hand)
    )
    assert played(armature, sunk)[1][..., 1].min() < -0.06
    done = repair(sunk)
    skin, points = played(armature, done.clip)
    assert points[..., 1].min() > -0.025
    assert points[:, skin.owners == "Hand.L", 1].min(axis=1).max() < 0.015
    moved = figures(done.clip, done.after, sunk)["moved"]
    assert moved == pytest.approx(
        100 * np.linalg.norm(done.clip.positions() - sunk.positions(), axis=2).max()
    )
    assert moved > 4


@pytest.mark.slow
def test_the_fall_is_on_the_floor_on_mixamo_before_and_after_a_repair(data):
    fall = animatica.read(data / "bvh/lafan1_fall_and_get_up.bvh")[:400]
    armature = rigs.open_file(data / "characters/mixamo_skinned.fbx")
    moved = TargetRig.of(armature, {}).receive(fall)
    for clip in (moved, animatica.clean(moved)):
        lowest = played(armature, clip[270:340])[1][..., 1].min(axis=1)
        assert lowest == pytest.approx(0, abs=0.025)


def test_the_cmu_walk_keeps_the_knights_arms_out_and_his_boots_up(data):
    walk = animatica.read(data / "bvh/cmu_12_01_walk.bvh")[::4]
    armature = rigs.open_file(data / "characters/kaykit_knight.glb")
    moved, skin, points = shown(armature, walk)
    assert points[..., 1].min() > -0.02
    assert deepest(skin, points, ["hand.l", "hand.r"], ["hips", "spine", "chest"]) < 0.025
    assert (
        people.limb_error(walk, Humanoid.of(walk).roles, moved, Humanoid.of(moved).roles)[
            :, 1::2
        ].mean()
        < 5
    )


@pytest.mark.parametrize("joined", [False, True])
def test_dense_hair_does_not_crowd_out_a_coarse_body(joined):
    bpy.ops.wm.read_homefile(use_empty=True)
    armature = characters.character()
    coarse = shape_of(armature)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=7, radius=0.1, location=(0, 0, 1.65))
    hair = bpy.context.object
    hair.vertex_groups.new(name="Head").add(range(len(hair.data.vertices)), 1.0, "REPLACE")
    hair.parent = hair.modifiers.new("Armature", "ARMATURE").object = armature
    if joined:
        bpy.data.objects["Body"].select_set(True)
        armature.select_set(False)
        bpy.ops.object.join()
    bpy.context.view_layer.update()
    dense = shape_of(armature)
    assert dense.skin["Head"][:, 0].max() == pytest.approx(0.1, abs=0.01)
    for name in ("Hand.L", "Shin.R", "Hips"):
        assert np.ptp(dense.skin[name], 0) == pytest.approx(np.ptp(coarse.skin[name], 0), abs=1e-4)


def hang_cube(armature, bone, size, location, through=None):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    cube = bpy.context.object
    cube.scale, cube.parent, top = size, through, through or cube
    top.parent, top.parent_type, top.parent_bone = armature, "BONE", bone
    bpy.context.view_layer.update()
    return cube


def test_a_helmet_may_hang_from_an_empty_and_be_mirrored_about_the_rig():
    armature = stout()
    socket = rigs.add_object("Socket", None)
    horn = hang_cube(armature, "Head", (0.1, 0.1, 0.1), (0.3, 0, 0), socket)
    horn.modifiers.new("Mirror", "MIRROR").mirror_object = armature
    across = shape_of(armature).attachments["Head"][:, 0]
    assert [across.min(), across.max()] == pytest.approx([-0.35, 0.35], abs=0.01)


def test_a_sword_is_no_part_of_a_rigid_hand():
    bpy.ops.wm.read_homefile(use_empty=True)
    armature = rigs.build(characters.bone_rows())
    for bone in armature.data.bones:
        hang_cube(armature, bone.name, (0.08, bone.length, 0.08), (0, -bone.length / 2, 0))
    hang_cube(armature, "Hand.R", (0.03, 0.03, 1.6), (0, -0.05, 0))
    volume = BodyVolume(Humanoid.of(TargetRig.of(armature, {}).body))
    assert volume.is_fitted
    assert volume.part("rightHand").solid.reach == pytest.approx(
        volume.part("leftHand").solid.reach
    )


def test_a_mesh_that_lies_away_from_its_bones_is_no_shape():
    armature = stout()
    for vertex in bpy.data.objects["Body"].data.vertices:
        vertex.co.y += 0.8
    moved = animatica.retarget(WALK, TargetRig.of(armature, {}).body)
    assert "shape_estimated" in {note.code for note in moved.notes}


@pytest.mark.slow
def test_motion_that_was_made_for_a_body_keeps_its_overlaps():
    body = TargetRig.of(stout(), {}).body
    own = animatica.retarget(WALK, body, collisions=0)
    again, cleared = (animatica.retarget(clip, body, posture=0.1) for clip in (own, WALK))
    assert np.abs(positions(cleared, FOREARMS) - positions(own, FOREARMS)).max() > 0.08
    assert np.abs(positions(again, FOREARMS) - positions(own, FOREARMS)).max() < 0.02


@pytest.mark.slow
def test_arms_that_are_deep_in_the_trunk_come_out_at_its_sides():
    armature = stout(1.4)
    clip = animatica.retarget(WALK, TargetRig.of(armature, {}).body, arm_spacing=-30, collisions=0)
    assert deepest(*played(armature, clip)) > 0.1
    assert deepest(*played(armature, repair(clip).clip)) < 0.04


@pytest.mark.slow
@pytest.mark.parametrize("pose", [on_all_fours, seated])
def test_a_body_that_has_sunk_as_a_whole_is_raised_as_a_whole(pose):
    clip = animatica.retarget(pose(), TargetRig.of(stout(1.0), {}).body)
    clip = clip.replace(root_positions=clip.root_positions - 0.15 * Y * (1 + (pose is seated)))
    moves = repair(clip).clip.positions() - clip.positions()
    assert moves[..., 1].min() > 0.1
    assert np.ptp(moves[..., 1]) < 0.02


@pytest.mark.slow
def test_a_repair_of_a_whole_loop_leaves_it_closed():
    body = TargetRig.of(stout(), {}).body
    swing = about(X, 25 * np.sin(np.linspace(0, 2 * np.pi, 31)))
    rotations = (hanging := posed(mirrored(UpperArm=about(Z, -85)), 31)).rotations.copy()
    arm = hanging.skeleton.index("LeftUpperArm")
    rotations[:, arm] = quat.mul(swing, rotations[:, arm])
    done = repair(animatica.retarget(hanging.replace(rotations=rotations), body, collisions=0))
    assert "separate_limbs" in {step.op for step in done.plan.steps}
    assert np.abs(np.diff(done.clip.positions()[[0, -1]], axis=0)).max() < 1e-3
