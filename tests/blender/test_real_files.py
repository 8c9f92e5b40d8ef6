"""Characters as people download them."""

import json
import shutil

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from animatica import generate, read, write
from animatica.blender import bake, sample
from animatica.blender.scene.playback import actions_for
from animatica.blender.scene.state import playing_alone

from ..support import rigs, slow, viewport
from ..support.clips import max_joint_distance

MIXAMO = "characters/mixamo_skinned.fbx"


@pytest.mark.parametrize(
    ("name", "joints", "frames", "fps"),
    [
        ("mixamo_skinned.fbx", 65, 148, 30),
        ("mixamo_xbot_3_actions.glb", 82, 45, 30),
        ("cesium_man.glb", 19, 49, 24),
        pytest.param("cesium_man.usdz", 19, 48, 24, marks=pytest.mark.extras),
        pytest.param("rigged_figure.usdz", 19, 31, 24, marks=pytest.mark.extras),
        ("unreal_mannequin_walk.fbx", 60, 26, 25),
        ("control_rig/dance_charleston.blend", 65, 56, 24),
    ],
)
def test_exported_files_match_the_viewport(data, tmp_path, name, joints, frames, fps):
    clip = read(data / "characters" / name)
    assert (len(clip.skeleton), len(clip), clip.fps) == (joints, frames, fps)
    write(clip, tmp_path / "r.json")
    armature = rigs.open_file(data / "characters" / name)
    start = armature.animation_data.action.frame_range[0]
    viewport.assert_exact(armature, json.loads((tmp_path / "r.json").read_text()), start)


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("fox.glb", 3),
        ("mixamo_xbot_3_actions.glb", 3),
        ("character_creator_idle.glb", 1),
        slow("kaykit_knight.glb", 76),
        slow("quaternius/animation_library.gltf", 46),
    ],
)
def test_every_action_is_exact_or_states_its_loss(data, name, actions):
    armature = rigs.open_file(data / "characters" / name)
    found = actions_for(armature)
    assert len(found) == actions
    for action in found:
        clip = sample(armature, action=action, fps=8)
        with playing_alone(armature, action):
            millimetres, degrees = viewport.error(armature, clip, action.frame_range[0])
        stated = [1000 * n.figures["distance_m"] for n in clip.notes if n.code == "bones_stretch"]
        assert millimetres == pytest.approx(sum(stated), abs=1), action.name
        assert degrees < 0.1
        assert not [joint for joint in clip.skeleton.names if "IK" in joint]


def test_a_plain_rig_gives_the_specifications_numbers(data, tmp_path):
    """By the specification's definition: a bone's own turn from rest, in the protocol's axes."""
    armature = rigs.open_file(data / MIXAMO)
    write(sample(armature), tmp_path / "r.json")
    found = json.loads((tmp_path / "r.json").read_text())
    breadth_first = [armature.data.bones[0]]
    for bone in breadth_first:
        breadth_first += bone.children
    assert found["joint_names"] == [bone.name for bone in breadth_first]
    world = Matrix(((1, 0, 0), (0, 0, 1), (0, -1, 0))) @ armature.matrix_world.to_3x3().normalized()
    for frame in (1, 77, 148):
        bpy.context.scene.frame_set(frame)
        for bone, ours in zip(breadth_first, found["rotations"][frame - 1], strict=True):
            axes = (world @ bone.matrix_local.to_3x3()).to_quaternion()
            w, *vector = (
                axes @ armature.pose.bones[bone.name].matrix_basis.to_quaternion() @ axes.inverted()
            )
            assert np.allclose(
                np.multiply(ours, np.sign(np.dot(ours, [*vector, w]))), [*vector, w], atol=5.2e-5
            )


@pytest.mark.slow
@pytest.mark.extras
def test_a_take_from_a_server_bakes_back_exactly(data, served, tmp_path):
    from motionmcp.schemas import MotionReferenceSegment

    armature = rigs.open_file(data / MIXAMO)
    clip = sample(armature)
    write(clip, tmp_path / "r.json")
    assert (
        MotionReferenceSegment.model_validate_json(
            (tmp_path / "r.json").read_text()
        ).reference_frames
        == 148
    )
    take, again, other = (
        generate(clip, duration_frames=200, seed=seed, server=served)[0] for seed in (1, 1, 2)
    )
    assert max_joint_distance(take, again) == 0
    assert max_joint_distance(take, other) > 0.2
    bake(take, armature)
    assert max_joint_distance(sample(armature), take) < 1e-3
    viewport.assert_exact(armature, take)


def test_blocked_drivers_and_missing_libraries_are_noted(data, tmp_path):
    dance = data / "characters/control_rig/dance_charleston.blend"
    (blocked,) = (note for note in read(dance).notes if note.code == "failed_drivers")
    assert (blocked.code, blocked.options) == ("failed_drivers", ("trust_scripts",))
    assert "failed_drivers" not in [note.code for note in read(dance, trust_scripts=True).notes]
    assert any("rig-human-v2.blend" in note for note in read(shutil.copy(dance, tmp_path)).notes)
