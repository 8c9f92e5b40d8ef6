"""glTF files that are written with `preserve`, judged by their JSON, by Blender and by Khronos."""

import json

import bpy
import numpy as np
import pytest

from animatica import cleanup, generate, mirror, read, write
from animatica.blender import bake
from animatica.motion import quat
from animatica.synthesis import example_walk

from ..support import baked, characters, rigs
from ..support.clips import max_joint_distance
from ..support.gltf_consumers import split, validator_issues


@pytest.fixture
def hero(scene, tmp_path):
    """A textured .gltf with its buffer and image beside: "walk", with root motion, and "wave"."""
    rig = characters.character(characters.rooted_rows())
    characters.paint(bpy.data.objects["Body"], tmp_path / "skin tone.png", (1, 0, 0))
    bake(baked.fitted_to(rig), rig, start=1, travel="root", name="walk")
    rigs.push_down(rig)
    rigs.animate(rig, names=["Arm.L"]).animation_data.action.name = "wave"
    (tmp_path / "in").mkdir()
    bpy.ops.export_scene.gltf(
        filepath=str(tmp_path / "in/hero.gltf"), export_format="GLTF_SEPARATE"
    )
    return tmp_path / "in/hero.gltf"


def changed_channels(old, new):
    """(action, node, path) of each channel whose keys are elsewhere. Nothing else may differ."""
    for key in old.keys() | new.keys():
        if key in ("accessors", "bufferViews"):
            assert new[key][: len(old[key])] == old[key]
        elif key not in ("animations", "buffers"):
            assert old[key] == new[key], key

    def samplers(document):
        return {
            (a.get("name"), document["nodes"][c["target"]["node"]]["name"], c["target"]["path"]): a[
                "samplers"
            ][c["sampler"]]
            for a in document["animations"]
            for c in a["channels"]
        }

    before, after = samplers(old), samplers(new)
    assert [a.get("name") for a in old["animations"]] == [a.get("name") for a in new["animations"]]
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


def played(path, action, names):
    """Where Blender's importer has these bones on each frame of an action, at 30 fps."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=str(path))
    rig = next(each for each in bpy.data.objects if each.pose)
    (strip,) = rig.animation_data.nla_tracks[action].strips
    rig.animation_data.action = strip.action
    first, last = map(round, strip.action.frame_range)
    return baked.heads(rig, range(first, last + 1), names)


def test_an_edit_changes_one_channel_and_takes_the_linked_files_along(hero, tmp_path):
    clip, output = read(hero, action="walk"), tmp_path / "out/fixed.gltf"
    rotations, arm = clip.rotations.copy(), clip.skeleton.index("Forearm.L")
    rotations[10:20, arm] = quat.mul(quat.about((0, 1, 0), 0.3), rotations[10:20, arm])
    edited = clip.replace(rotations=rotations)
    notes = write(edited, output, preserve=True)
    assert changed_channels(split(hero)[0], split(output)[0]) == {("walk", "Forearm.L", "rotation")}
    for name in ("hero.bin", "skin tone.png"):
        assert (output.parent / name).read_bytes() == (hero.parent / name).read_bytes()
    assert [note.code for note in notes] == ["side_files"]
    assert np.abs(played(output, "walk", clip.skeleton.names) - edited.positions()).max() < 1e-4


def test_a_new_take_replaces_its_reference_and_moves_the_root(hero, tmp_path):
    clip, output = read(hero, action="walk"), tmp_path / "take.glb"
    (take,) = generate(clip, duration_frames=120, seed=1)
    write(take.replace(origin=clip.origin), output, preserve=True)
    assert sorted(path.name for path in tmp_path.glob("*.*")) == ["skin tone.png", "take.glb"]
    root, *body = played(output, "walk", ["root", *take.skeleton.names]).swapaxes(0, 1)
    assert np.abs(np.stack(body, axis=1) - take.positions()).max() < 1e-4
    assert np.abs(root - take.root_positions * [1, 0, 1]).max() < 0.1
    assert bpy.data.images[0].size[:] == (4, 4)
    assert max_joint_distance(read(hero, action="wave"), read(output, action="wave")) == 0


def test_a_repair_keeps_the_roots_keys_and_a_mirrored_clip_gets_new_ones(hero, tmp_path):
    clip, output = read(hero, action="walk"), tmp_path / "out.glb"
    old = read(hero, action="walk", root="root").root_positions
    write(clip.replace(root_positions=clip.root_positions + np.eye(3)[0]), output, preserve=True)
    assert np.array_equal(read(output, action="walk", root="root").root_positions, old)
    write(mirror(clip), output, preserve=True)
    new = read(output, action="walk", root="root").root_positions
    assert np.abs(new - old * [-1, 1, 1]).max() < 0.03 < np.abs(new - old).max() / 10


def test_a_node_with_a_matrix_can_get_keys_and_morph_keys_are_named_when_lost(tmp_path):
    clip = example_walk(seconds=1)
    write(clip.replace(resting={"Head"}), source := tmp_path / "in.gltf")
    document = json.loads(source.read_text())
    head = document["nodes"][characters.node_named(document, "Head")]
    head["matrix"] = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, *head.pop("translation"), 1]
    document["animations"][0]["channels"].append(
        {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    )
    source.write_text(json.dumps(document))
    stored = read(source)
    rotations = stored.rotations.copy()
    rotations[:, stored.skeleton.index("Head")] = quat.about((0, 1, 0), 0.5)
    notes = write(
        stored.replace(rotations=rotations)[:10], output := tmp_path / "out.gltf", preserve=True
    )
    assert [note.code for note in notes] == ["channels_dropped"]
    assert "matrix" not in output.read_text()
    assert np.allclose(read(output).rotations, rotations[:10], atol=1e-6)


@pytest.mark.extras
@pytest.mark.parametrize("name", ["out.glb", "out.gltf"])
def test_the_khronos_validator_accepts_an_edit(hero, tmp_path, name):
    write(read(hero, action="walk"), tmp_path / name, preserve=True, mirror=True)
    assert validator_issues(tmp_path / name)["numErrors"] == 0


def real_files(data):
    files = [p for p in data.glob("characters/**/*") if p.suffix in (".glb", ".gltf", ".vrma")]
    assert len(files) > 6
    return sorted(files)


@pytest.mark.slow
def test_every_real_file_comes_back_the_same(data, tmp_path):
    for source in real_files(data):
        write(read(source), output := tmp_path / source.name, preserve=True)
        assert split(output) == split(source), source.name


@pytest.mark.slow
def test_every_real_file_differs_after_a_repair_only_where_the_clip_does(data, tmp_path):
    repaired = 0
    for source in real_files(data):
        clip, output = read(source), tmp_path / source.name
        cleaned = cleanup.clean(clip, lock_feet=True)
        write(cleaned, output, preserve=True)
        touched = (cleaned.rotations != clip.rotations).any(axis=(0, 2))
        touched |= (cleaned.local_offsets() != clip.local_offsets()).any(axis=(0, 2))
        joints = {name for name, flag in zip(clip.skeleton.names, touched, strict=True) if flag}
        (old, old_data), (new, new_data) = split(source), split(output)
        assert {node for _, node, _ in changed_channels(old, new)} <= joints, source.name
        assert new_data.startswith(old_data)
        assert max_joint_distance(cleaned, read(output)) < 2e-4, source.name
        repaired += bool(joints)
    assert repaired > 3
