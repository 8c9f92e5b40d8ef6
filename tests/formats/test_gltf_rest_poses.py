"""Files whose nodes stand in no rest pose, and files that declare their humanoid."""

import bpy
import numpy as np
import pytest
from mathutils import Quaternion

from animatica import Clip, Progress, check, read, retarget, write
from animatica.blender import bake, sample
from animatica.blender.targets import TargetRig
from animatica.body.humanoid import Humanoid
from animatica.cli import main
from animatica.formats.options import ReadOptions
from animatica.synthesis import example_walk
from animatica.tasks.reader import read_clip

from ..support import characters, people, rigs, viewport

# Degrees about the world's X axis, by which bones are turned from the T-pose.
POSES = {
    "stride": {"Thigh.R": -15, "Shin.R": 70, "Foot.R": 10},
    "crouch": {"Hips": 75, "Thigh.L": -110, "Thigh.R": -110, "Shin.L": 50, "Shin.R": 50},
    "bow": {"Spine": 30, "Neck": 25},
}


@pytest.fixture
def walking(scene):
    """A skinned character's armature with a walk baked onto it."""
    armature = characters.character()
    bake(TargetRig.of(armature, {}).receive(example_walk(seconds=2)), armature, start=1)
    return armature


def save_skinless(armature, path, pose):
    """Save a GLB as converters write an animation alone: no skin, and the nodes in `pose`."""

    def change(document):
        del document["skins"], document["meshes"]
        for node in document["nodes"]:
            node.pop("skin", None), node.pop("mesh", None)
            if node["name"] in pose:
                rest = armature.data.bones[node["name"]].matrix_local.to_quaternion()
                rotation = Quaternion((1, 0, 0), np.radians(pose[node["name"]]))
                x, y, z, w = node.get("rotation", (0, 0, 0, 1))
                rotation = Quaternion((w, x, y, z)) @ rest.inverted() @ rotation @ rest
                node["rotation"] = [rotation.x, rotation.y, rotation.z, rotation.w]

    return characters.save_glb(path, change)


@pytest.mark.parametrize("pose", POSES)
def test_a_skinless_clip_is_the_same_whatever_pose_its_nodes_are_in(walking, tmp_path, pose):
    right = read(save_skinless(walking, tmp_path / "t_pose.glb", {}))
    found = read(save_skinless(walking, tmp_path / "posed.glb", POSES[pose]))
    assert "worked out" not in " ".join(right.notes)
    assert "worked out" in " ".join(found.notes)
    assert found.positions() == pytest.approx(right.positions(), abs=1e-4)
    assert Humanoid.of(found).role_names == Humanoid.of(right).role_names
    assert check(found) == check(right) == []
    apart = retarget(found, "soma30").positions() - retarget(right, "soma30").positions()
    assert np.linalg.norm(apart, axis=-1).mean() < 0.02


def test_the_t_pose_stands_along_the_up_axis_that_the_user_gives(walking, tmp_path):
    right = read(save_skinless(walking, tmp_path / "y_up.glb", POSES["stride"]))
    walking.rotation_euler.x = -np.pi / 2
    found = read(save_skinless(walking, tmp_path / "on_its_back.glb", POSES["stride"]), up="-z")
    assert found.skeleton.rest_positions == pytest.approx(right.skeleton.rest_positions, abs=0.01)


def test_an_fbx_with_no_mesh_that_rests_mid_stride_has_no_false_defects(walking, tmp_path):
    bpy.data.objects.remove(bpy.data.objects["Body"])
    walk = sample(walking)
    feet = walk.positions([walk.skeleton.index(f"Foot.{side}") for side in "LR"])[:59]
    widest = np.linalg.norm(feet[:, 0] - feet[:, 1], axis=1).argmax()
    bpy.context.scene.frame_end = 60
    bpy.context.scene.frame_set(int(widest) + 1)
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "walk.fbx"), add_leaf_bones=False)
    clip = sample(rigs.open_file(tmp_path / "walk.fbx"))
    feet = clip.skeleton.rest_positions[[clip.skeleton.index(f"Foot.{side}") for side in "LR"]]
    assert np.linalg.norm((feet[0] - feet[1])[1:]) > 0.2
    assert check(clip) == []


def test_an_fbx_with_no_mesh_that_rests_in_a_bow_retargets_as_the_rig_does(walking, tmp_path):
    right = retarget(sample(walking), "soma30")
    bpy.data.objects.remove(bpy.data.objects["Body"])
    rigs.key_rotations(walking.pose.bones["Spine"], {-5: (0.9, 0, 0)})
    bpy.context.scene.frame_end = 60
    bpy.context.scene.frame_set(-5)
    only_the_scene = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
    path = tmp_path / "walk.fbx"
    bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, **only_the_scene)
    found = retarget(read_clip(path, ReadOptions(), Progress()), "soma30")
    assert np.linalg.norm(found.positions() - right.positions(), axis=-1).mean() < 0.02


def test_a_pose_that_blenders_importer_gets_wrong_is_noted(walking, tmp_path, capsys):
    walking.scale.x = -1
    source = characters.save_glb(tmp_path / "mirrored.glb")
    imported = viewport.bone_matrices(rigs.open_file(source), [0], ["Hand.L"])[0, 0, :3, 3]
    stored = read(source)
    is_wrong = np.linalg.norm(stored.positions(stored.skeleton.index("Hand.L"))[0] - imported) > 0.2
    assert main(["clean", str(source), "-o", str(tmp_path / "t.blend")]) == 0
    assert ("from where the file has it" in capsys.readouterr().err) == is_wrong


def test_a_skinless_file_gets_its_take_on_a_bare_skeleton(walking, tmp_path):
    source, output = save_skinless(walking, tmp_path / "walk.glb", {}), tmp_path / "take.glb"
    assert main(["send", str(source), "-o", str(output), "--duration", "45"]) == 0
    assert len(read(output)) == 45
    assert set(read(output).skeleton.names) == set(read(source).skeleton.names)


def test_a_node_that_grows_from_nothing_is_read_at_full_size(walking, tmp_path):
    right = read(characters.save_glb(tmp_path / "plain.glb"))
    rigs.key(walking, "scale", {1: (0, 0, 0), 6: (1, 1, 1)})
    found = read(characters.save_glb(tmp_path / "spawns.glb"))
    assert found.positions() == pytest.approx(right.positions(), abs=1e-4)
    assert "'Rig' reaches 0" in " ".join(found.notes)


def test_channels_that_name_their_nodes_by_pointers_are_read(walking, tmp_path):
    def change(document):
        for channel in document["animations"][0]["channels"][::2]:
            pointer = {"pointer": "/nodes/{node}/{path}".format(**channel["target"])}
            channel["target"] = {
                "path": "pointer",
                "extensions": {"KHR_animation_pointer": pointer},
            }

    right = read(characters.save_glb(tmp_path / "plain.glb"))
    found = read(characters.save_glb(tmp_path / "pointers.glb", change))
    assert found.positions() == pytest.approx(right.positions())


# The structure alone would make "Head" the head, and "Neck" the neck.
DECLARED = {"hips": "Hips", "spine": "Spine", "head": "Neck"} | {
    side + part: f"{bone}.{side[0].upper()}"
    for side in ("left", "right")
    for part, bone in zip(
        people.PARTS, ("Arm", "Forearm", "Hand", "Thigh", "Shin", "Foot"), strict=True
    )
}


def add_vrm_roles(document, extension, roles=DECLARED):
    nodes = {role: characters.node_named(document, name) for role, name in roles.items()}
    if extension == "VRM":
        bones = [{"bone": role, "node": node} for role, node in nodes.items()]
    else:
        bones = {role: {"node": node} for role, node in nodes.items()}
    document["extensions"] = {extension: {"humanoid": {"humanBones": bones}}}
    document["extensionsUsed"] = [extension]


@pytest.mark.parametrize("extension", ["VRM", "VRMC_vrm"])
def test_a_vrms_roles_are_read_and_the_users_overrule_them(walking, tmp_path, extension):
    path = characters.save_glb(tmp_path / "avatar.vrm", lambda d: add_vrm_roles(d, extension))
    assert Humanoid.of(read(path)).role_names == DECLARED
    corrected = Humanoid.of(read(path, roles={"neck": "Neck", "head": "Head"})).role_names
    assert corrected == DECLARED | {"neck": "Neck", "head": "Head"}


def test_a_vrm_as_a_character_moves_the_bones_that_it_declares(scene, tmp_path):
    characters.character()
    avatar = characters.save_glb(tmp_path / "avatar.vrm", lambda d: add_vrm_roles(d, "VRMC_vrm"))
    write(example_walk(seconds=1), walk := tmp_path / "walk.json")
    assert main(["retarget", str(walk), "--to", str(avatar), "-o", str(tmp_path / "t.blend")]) == 0
    keyed = rigs.keyed_bones(rigs.open_file(tmp_path / "t.blend").animation_data.action)
    assert keyed >= set(DECLARED.values())
    assert "Toe.L" not in keyed  # it would have been found, but the map leaves it out
    assert "Body" in bpy.data.objects


def test_a_vrma_that_keys_one_arm_has_the_whole_body(scene, tmp_path):
    armature = rigs.build(characters.bone_rows())
    rigs.key_rotations(armature.pose.bones["Arm.R"], {1: (0, 0, 0), 20: (1, 0, 0)})

    def change(document):
        del document["skins"]
        arm, (animation,) = characters.node_named(document, "Arm.R"), document["animations"]
        animation["channels"] = [c for c in animation["channels"] if c["target"]["node"] == arm]
        add_vrm_roles(document, "VRMC_vrm_animation")

    clip = read(characters.save_glb(tmp_path / "wave.vrma", change))
    assert len(clip.skeleton) == len(armature.data.bones)
    assert Humanoid.of(clip).role_names == DECLARED
    still = clip.positions() - Clip.at_rest(clip.skeleton).positions()
    moved = {clip.skeleton.names[j] for j in np.flatnonzero(np.abs(still).max(axis=(0, 2)) > 1e-3)}
    assert moved == {"Forearm.R", "Hand.R"}


def test_declared_roles_that_make_no_humanoid_are_ignored_with_a_note(walking, tmp_path):
    wrong = DECLARED | {"leftHand": "Toe.L"}
    clip = read(
        characters.save_glb(tmp_path / "a.vrm", lambda d: add_vrm_roles(d, "VRMC_vrm", wrong))
    )
    assert Humanoid.of(clip).role_names["leftHand"] == "Hand.L"
    assert "own humanoid map is not used" in " ".join(clip.notes)
