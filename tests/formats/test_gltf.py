import base64
import json

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Progress, read, write
from animatica.blender import bake, sample
from animatica.blender.io import importers
from animatica.blender.scene.state import playing_alone
from animatica.formats.options import ReadOptions
from animatica.motion import quat
from animatica.synthesis import example_walk
from animatica.tasks.reader import read_every_action

from ..support import rigs, slow, viewport
from ..support.clips import max_joint_distance, random_clip
from ..support.gltf_consumers import validator_issues

WALK = example_walk(24, 2)


def handmade_gltf(interpolation="LINEAR"):
    """A rotated, scaled matrix node over three joints: strided shorts, no names, a late start."""
    times = np.float32([0.5, 0.75, 1.5])
    rotations = np.int16([[0, 0, 0, 32767], [0, 23170, 0, 23170], [-16384, 16384, -16384, -16384]])
    translations = np.float32([[0, 1, 0], [1, 1, 0], [1, 2, 3]])
    if interpolation == "CUBICSPLINE":
        translations = np.stack([translations[::-1], translations, -translations], axis=1).reshape(
            -1, 3
        )
    chunks = [
        times.tobytes(),
        np.hstack([rotations, 0 * rotations]).tobytes(),
        translations.tobytes(),
    ]
    data, starts = b"".join(chunks), np.cumsum([0, *map(len, chunks)]).tolist()
    views = [
        {"buffer": 0, "byteOffset": a, "byteLength": len(c)}
        for a, c in zip(starts, chunks, strict=False)
    ]
    views[1]["byteStride"] = 16
    return {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [3]}],
        "nodes": [
            {"translation": [0.1, 0.3, 0]},
            {"translation": [0, 0.5, 0], "rotation": [0.6, 0, 0, 0.8], "children": [0]},
            {"rotation": [0, 0, 0.28, 0.96], "children": [1]},
            {"matrix": [0, 0, 2, 0, 0, 2, 0, 0, -2, 0, 0, 0, 1, 0, 0, 1], "children": [2]},
        ],
        "skins": [{"joints": [2, 1, 0]}],
        "buffers": [
            {
                "byteLength": len(data),
                "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode(),
            }
        ],
        "bufferViews": views,
        "accessors": [
            {
                "bufferView": 0,
                "componentType": 5126,
                "count": 3,
                "type": "SCALAR",
                "min": [0.5],
                "max": [1.5],
            },
            {
                "bufferView": 1,
                "componentType": 5122,
                "normalized": True,
                "count": 3,
                "type": "VEC4",
            },
            {"bufferView": 2, "componentType": 5126, "count": len(translations), "type": "VEC3"},
        ],
        "animations": [
            {
                "samplers": [
                    {"input": 0, "output": 1, "interpolation": "STEP"},
                    {"input": 0, "output": 2, "interpolation": interpolation},
                ],
                "channels": [
                    {"sampler": 0, "target": {"node": 1, "path": "rotation"}},
                    {"sampler": 1, "target": {"node": 2, "path": "translation"}},
                ],
            }
        ],
    }


@pytest.fixture
def gltf(tmp_path):
    """A function that reads a JSON document as a glTF file."""

    def read_document(document):
        (tmp_path / "a.gltf").write_text(json.dumps(document))
        return read(tmp_path / "a.gltf")

    return read_document


@pytest.mark.parametrize("interpolation", ["LINEAR", "STEP"])
def test_a_handmade_file_is_read_as_blender_reads_it(gltf, tmp_path, interpolation):
    clip = gltf(document := handmade_gltf(interpolation))
    assert (len(clip), clip.fps) == (25, 24)
    armature = rigs.open_file(tmp_path / "a.gltf")
    assert (
        np.abs(
            viewport.bone_matrices(armature, range(12, 37), clip.skeleton.names)[..., :3, 3]
            - clip.positions()
        ).max()
        < 1e-4
    )
    del document["skins"]
    assert max_joint_distance(clip, gltf(document)) < 1e-9


@pytest.mark.extras
def test_cubic_splines_equal_scipys(gltf):
    from scipy.interpolate import CubicHermiteSpline

    found = gltf(handmade_gltf("CUBICSPLINE")).root_positions[6:]
    x, y, z = CubicHermiteSpline([0.75, 1.5], [[1, 1, 0], [1, 2, 3]], [[-1, -1, 0], [0, 1, 0]])(
        np.arange(18, 37) / 24
    ).T
    assert np.allclose(found, np.column_stack([1 - 2 * z, 2 * y, 2 * x]))


def test_an_external_buffer_is_read_only_from_the_files_folder(gltf, tmp_path):
    document = handmade_gltf()
    expected, buffer = gltf(document), document["buffers"][0]
    (tmp_path / "my data.bin").write_bytes(base64.b64decode(buffer["uri"].partition(",")[2]))
    buffer["uri"] = "my%20data.bin"
    assert max_joint_distance(gltf(document), expected) == 0
    (inner := tmp_path / "inner").mkdir()
    (inner / "link.bin").symlink_to(tmp_path / "my data.bin")
    for uri in (
        "../my data.bin",
        "..%2Fmy data.bin",
        str(tmp_path / "my data.bin"),
        "link.bin",
        f"file://{tmp_path}",
    ):
        buffer["uri"] = uri
        (inner / "a.gltf").write_text(json.dumps(document))
        with pytest.raises(AnimaticaError, match="outside its own folder"):
            read(inner / "a.gltf")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d["accessors"][2].update(count=5_000_000), r"accessors\[2\] reaches past"),
        (
            lambda d: (d["accessors"][2].pop("bufferView"), d["accessors"][2].update(count=2**40)),
            r"accessors\[2\].count",
        ),
        (lambda d: d["nodes"][0].update(children=[3]), "loop"),
        (lambda d: d["nodes"][0].update(children=[1]), "two parents"),
        (lambda d: d["nodes"][0].update(translation=[1, 2]), r"nodes\[0\].translation must be 3"),
        (lambda d: d.pop("animations"), "has no animation"),
    ],
)
def test_a_malformed_file_names_the_key(gltf, damage, message):
    damage(document := handmade_gltf())
    with pytest.raises(AnimaticaError, match=message):
        gltf(document)


@pytest.mark.parametrize(
    ("name", "actions", "fps"),
    [
        ("cesium_man.glb", 1, 24),
        ("fox.glb", 3, 24),
        ("mixamo_xbot_3_actions.glb", 3, 30),
        ("character_creator_idle.glb", 1, 60),
        slow("kaykit_knight.glb", 76, 30),
        slow("quaternius/animation_library.gltf", 46, 24),
    ],
)
def test_real_files_agree_with_blenders_importer(data, name, actions, fps):
    clips = read_every_action(data / "characters" / name, ReadOptions(), Progress())
    assert (len(clips), {clip.fps for clip in clips}) == (actions, {fps})
    armature = rigs.open_file(data / "characters" / name)
    theirs = importers.named_actions(armature, "glb")
    for clip in clips:
        action = theirs.get(clip.name) or armature.animation_data.action
        frames = np.linspace(0, len(clip) - 1, 3).astype(int)
        with playing_alone(armature, action):
            shown = viewport.bone_matrices(
                armature, action.frame_range[0] + frames * 24 / fps, clip.skeleton.names
            )
        assert np.abs(shown[..., :3, 3] - clip.positions()[frames]).max() < 1e-4, clip.name
    # Both find the same rest pose, so a clip read here can be baked onto the rig imported there.
    bake(clip := clips[-1][: 2 * fps : fps // 6], armature, start=0)
    ours = viewport.bone_matrices(armature, range(0, 4 * len(clip), 4), clip.skeleton.names)
    assert np.abs(ours[..., :3, 3] - clip.positions()).max() < 1e-3
    assert (
        quat.angle(
            quat.mul(sample(armature, fps=6).rotations[:, 0], quat.inv(clip.rotations[:, 0]))
        ).max()
        < 0.05
    )


def test_a_vrm_animation_is_the_take_that_it_was_converted_from(data):
    vrma = read(data / "characters/mocopi_vrm_animation.vrma")
    bvh = read(data / "bvh/mocopi.bvh", keep_first_frame=True)
    assert (len(vrma), vrma.fps) == (539, 50)
    column = vrma.skeleton.index("l_low_leg")
    assert (
        np.abs(vrma.rotations[:, column] - bvh.rotations[:, bvh.skeleton.index("l_low_leg")]).max()
        < 1e-5
    )


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_blender_imports_ours_as_an_armature_from_time_0(tmp_path, name):
    write(loop := WALK[5:26], tmp_path / name)
    armature = rigs.open_file(tmp_path / name)
    assert tuple(armature.animation_data.action.frame_range) == pytest.approx((0, 20))
    assert bpy.context.scene.render.fps == 24
    viewport.assert_exact(armature, loop, start=0)


@pytest.mark.extras
@pytest.mark.parametrize(("name", "seed"), [("a.glb", 0), ("a.gltf", 1), ("b.glb", 2)])
def test_the_khronos_validator_accepts_ours(tmp_path, name, seed):
    clip = random_clip(seed, joints=[1, 9, 30][seed])
    write(clip.replace(translations=clip.local_offsets() * 1.1), tmp_path / name)
    issues = validator_issues(tmp_path / name)
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues
