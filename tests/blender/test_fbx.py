"""FBX files that Blender's own defaults do not cope with."""

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Progress
from animatica.formats.options import ReadOptions
from animatica.tasks.reader import read_clip, read_every_action

from ..support import rigs

_TICKS_PER_FRAME = 46_186_158_000 // 30


def test_every_take_is_read(scene, tmp_path):
    armature = rigs.build()
    for seed, name in enumerate(("walk", "run", "jump")):
        armature.animation_data_clear()
        action = rigs.animate(armature, seed).animation_data.action
        action.name, action.use_fake_user = name, True
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "takes.fbx"))
    clips = read_every_action(tmp_path / "takes.fbx", ReadOptions(), Progress())
    assert sorted(clip.name.rpartition("|")[2] for clip in clips) == ["jump", "run", "walk"]
    assert len({clip.root_positions.round(3).tobytes() for clip in clips}) == 3


def ascii_bow():
    """An ASCII FBX of three joints up Y, in cm. The middle one bends by 90° over 11 frames."""
    settings = {"UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, "UnitScaleFactor": 1, "TimeMode": 6}
    settings |= dict.fromkeys(("UpAxisSign", "FrontAxisSign", "CoordAxisSign"), 1)
    lines = ["; FBX 7.4.0 project file", "FBXHeaderExtension: {", "FBXVersion: 7400", "}"]
    lines += ["GlobalSettings: {", "Properties70: {"]
    lines += [f'P: "{name}", "double", "Number", "",{value}' for name, value in settings.items()]
    lines += ["}", "}", "Objects: {"]
    links = ['"OO",21,20', '"OO",22,21', '"OP",22,2,"Lcl Rotation"', '"OP",23,22,"d|X"']
    for number, (name, height) in enumerate({"Hips": 100, "Spine": 30, "Head": 30}.items(), 1):
        lines += [f'Model: {number}, "Model::{name}", "LimbNode" {{', "Properties70: {"]
        lines += [f'P: "Lcl Translation", "Lcl Translation", "", "A",0,{height},0', "}", "}"]
        lines += [f'NodeAttribute: {10 + number}, "NodeAttribute::", "LimbNode" {{', "}"]
        links += [f'"OO",{number},{number - 1}', f'"OO",{10 + number},{number}']
    lines += ['AnimationStack: 20, "AnimStack::Bow", "" {', "}"]
    lines += ['AnimationLayer: 21, "AnimLayer::Base", "" {', "}"]
    lines += ['AnimationCurveNode: 22, "AnimCurveNode::R", "" {', "}"]
    lines += ['AnimationCurve: 23, "AnimCurve::", "" {']
    for name, values in {
        "KeyTime": [_TICKS_PER_FRAME * frame for frame in range(11)],
        "KeyValueFloat": [9 * frame for frame in range(11)],
        "KeyAttrFlags": [4],
        "KeyAttrDataFloat": [0] * 4,
        "KeyAttrRefCount": [11],
    }.items():
        lines += [f"{name}: *{len(values)} {{", f"a: {','.join(map(str, values))}", "}"]
    return "\n".join([*lines, "}", "}", "Connections: {", *(f"C: {c}" for c in links), "}\n"])


def test_an_ascii_fbx_is_read_where_blender_can(tmp_path):
    path = tmp_path / "bow.fbx"
    path.write_text(ascii_bow())
    if "fbx_import" not in dir(bpy.ops.wm):
        with pytest.raises(AnimaticaError, match=r"ASCII FBX needs Blender 4\.5"):
            read_clip(path, ReadOptions(), Progress())
        return
    clip = read_clip(path, ReadOptions(), Progress())
    assert (len(clip), clip.fps) == (11, 30)
    heads = clip.positions()[[0, -1], clip.skeleton.index("Head")]
    assert heads == pytest.approx(np.array([[0, 1.6, 0], [0, 1.3, 0.3]]), abs=1e-4)
