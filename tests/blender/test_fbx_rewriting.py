"""Binary FBX files that are edited in place, as Blender's importers then play them."""

import contextlib
import shutil

import bpy
import numpy as np
import pytest
from io_scene_fbx import parse_fbx

from animatica import AnimaticaError, Progress
from animatica.formats.fbx.document import Document, property_row
from animatica.formats.fbx.records import Record, RecordTree
from animatica.formats.fbx.rewriter import rewrite
from animatica.formats.options import ReadOptions
from animatica.formats.preserving.edits import TakeEdit
from animatica.motion import quat
from animatica.tasks.reader import open_scene, read_clip, read_every_action

from ..support import characters, rigs, scenes, slow
from ..support.clips import max_joint_distance
from ..support.edits import EDITS, REPAIRED, codes, new_take, repaired, resampled, unchanged
from .test_fbx import ascii_bow

REAL_FILES = ["characters/mixamo_skinned.fbx", "characters/unreal_mannequin_walk.fbx"]
ONE_TAKE = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}


def export(path, **settings):
    bpy.context.scene.frame_end = max(bpy.context.scene.frame_start + 19, 20)
    bpy.ops.export_scene.fbx(filepath=str(path), **settings)
    return path


def plain(path, **settings):
    rigs.skin(rigs.animated_body(), rigs.BODY_NAMES)
    return export(path, **settings)


def several_takes(path):
    armature = rigs.build()
    for seed, name in enumerate(("walk", "walk fast", "jump")):
        armature.animation_data_clear()
        action = rigs.animate(armature, seed).animation_data.action
        action.name, action.use_fake_user = name, True
    return export(path)


def from_frame_100(path):
    rigs.animate(rigs.build(), frames=(100, 108, 119))
    bpy.context.scene.frame_start = 100
    return export(path, **ONE_TAKE)


def root_motion(path):
    armature = rigs.animated_body(rows=rigs.ON_A_ROOT)
    rigs.key(armature.pose.bones["Root"], "location", {1: (0, 0, 0), 20: (0.3, 1, 0)})
    rigs.skin(armature, rigs.BODY_NAMES)
    return export(path)


def moving_object(path):
    armature = rigs.animated_body()
    armature.scale = (0.5, 0.5, 0.5)
    rigs.key(armature, "location", {1: (0, 0, 0), 20: (0.3, 1, 0)})
    rigs.key_rotations(armature, {1: (0, 0, 0), 20: (0, 0, 1)})
    return export(path, **ONE_TAKE)


def other_axes(path):
    settings = {"axis_up": "X", "axis_forward": "-Y", "primary_bone_axis": "X"}
    settings |= {"secondary_bone_axis": "Z", "apply_scale_options": "FBX_SCALE_ALL"}
    return plain(path, global_scale=2.5, **settings)


def ntsc(path):
    bpy.context.scene.render.fps_base = 1.001
    return plain(path)


def few_curves(path):
    """Most bones have no curve, and the keys are far apart."""
    rigs.animate(rigs.build(), names=["Arm.L", "Hips"], size=1.2)
    settings = {"bake_anim_use_all_bones": False, "bake_anim_force_startend_keying": False}
    return export(path, bake_anim_step=6, **settings, **ONE_TAKE)


def object_as_pelvis(path):
    rows = [
        (name, None if parent == "Hips" else parent, *np.subtract(ends, (0, 0, 1)))
        for name, parent, *ends in rigs.BODY[1:]
    ]
    armature = rigs.animate(rigs.build(rows))
    rigs.key(armature, "location", {1: (0, 0, 1), 20: (0.3, 1, 1)})
    rigs.key_rotations(armature, {1: (0, 0, 0), 20: (0.2, 0, 1)})
    return export(path, **ONE_TAKE)


def changed(path, change):
    """The file after `change` has been given each of its models, by name."""
    document = Document(path.read_bytes())
    change({model.name.decode(): model for model in document.of_class(b"Model")})
    path.write_bytes(document.tree.encode())
    return path


def pivots_and_orders(path):
    """As from Maya or MotionBuilder: Blender's exporter writes none of these."""

    def change(models):
        rng = np.random.default_rng(0)
        for order, name in enumerate(rigs.BODY_NAMES):
            rows = [
                (b"RotationActive", b"bool", "I", 1),
                (b"RotationOrder", b"enum", "I", order % 6),
            ]
            for what in (b"PreRotation", b"PostRotation"):
                rows.append((what, b"Vector3D", "DDD", *rng.uniform(-40, 40, 3)))
            for what in (b"RotationPivot", b"RotationOffset", b"ScalingPivot", b"ScalingOffset"):
                rows.append((what, b"Vector3D", "DDD", *rng.uniform(-0.05, 0.05, 3)))
            for what, kind, types, *values in rows:
                assert not property_row(models[name].record, what)
                row = Record.of(b"P", "SSSS" + types, what, kind, b"", b"", *values)
                models[name].record.first(b"Properties70").add(row)

    rigs.animated_body()
    return changed(export(path), change)


def long_and_repeated_names(path):
    def change(models):
        for old, new in {"Spine": "é" * 40, "Arm.L": "Arm", "Arm.R": "Arm"}.items():
            name = new.encode() + b"\0\x01Model"
            models[old].record.set("LSS", models[old].id, name, b"LimbNode")

    rigs.animated_body()
    return changed(export(path), change)


FILES = [plain, several_takes, from_frame_100, root_motion, moving_object, other_axes, ntsc]
FILES += [few_curves, pivots_and_orders, long_and_repeated_names]


def played(path, **options):
    return open_scene(path, ReadOptions(**options), Progress()).clip(None)


def rewritten(path, edit, **options):
    """The path of the file's copy with this edit, and what `rewrite` returned."""
    encoded, copy = rewrite(path, ReadOptions(**options), [edit]), path.with_stem("copy")
    copy.write_bytes(encoded.data)
    return copy, encoded


def assert_same_motion(found, wanted):
    assert (len(found), found.fps) == (len(wanted), pytest.approx(wanted.fps))
    assert max_joint_distance(wanted, found) < 1e-4
    columns = [found.skeleton.index(name) for name in wanted.skeleton.names]
    difference = quat.mul(found.world()[1][:, columns], quat.inv(wanted.world()[1]))
    assert np.degrees(quat.angle(difference)).max() < 0.1


def records(path):
    """The top records by name, as Blender's own parser reads them."""
    return {record.id: record for record in parse_fbx.parse(str(path))[0].elems}


def objects(path, but=()):
    return {each.props[0]: each for each in records(path)[b"Objects"].elems if each.id not in but}


def child(record, name):
    return next(each for each in record.elems if each.id == name)


def rig_state():
    """The bones, their rest matrices, the objects' scales and the actions' names."""
    bones = [bone for armature in bpy.data.armatures for bone in armature.bones]
    return (
        {bone.name: np.array(bone.matrix_local).tolist() for bone in bones},
        {each.name: np.round(each.scale, 4).tolist() for each in bpy.data.objects},
        sorted(action.name for action in bpy.data.actions),
    )


def check_edit(path, make_edit):
    original = played(path)
    state, start = rig_state(), bpy.data.actions[original.name].frame_range[0]
    edit = make_edit(original)
    copy, _ = rewritten(path, edit)
    assert_same_motion(played(copy), edit.edited)
    assert rig_state() == state
    seconds = (bpy.data.actions[original.name].frame_range[0] - 1) / edit.edited.fps
    assert seconds == pytest.approx((start - 1) / original.fps, abs=0.01)
    before, after = objects(path, but=[b"AnimationCurve", b"AnimationStack"]), objects(copy)
    assert all(after[number] == record for number, record in before.items())
    assert copy.stat().st_size % 16 == path.stat().st_size % 16
    assert copy.read_bytes()[-140:] == path.read_bytes()[-140:]


def with_each_edit(files):
    """Each file with each edit. One edit shows that another Blender reads the file alike."""
    return [
        (file, edit) if edit is new_take or file is plain else slow(file, edit)
        for file in files
        for edit in EDITS
    ]


@pytest.mark.parametrize(("make_file", "make_edit"), with_each_edit(FILES))
def test_blender_plays_the_edit_on_the_same_rig(scene, tmp_path, make_file, make_edit):
    check_edit(make_file(tmp_path / "a.fbx"), make_edit)


@pytest.mark.parametrize(("name", "make_edit"), with_each_edit(REAL_FILES))
def test_real_files_play_the_edit(data, tmp_path, name, make_edit):
    path = tmp_path / "a.fbx"
    shutil.copyfile(data / name, path)
    assert RecordTree(path.read_bytes()).encode() == path.read_bytes()
    check_edit(path, make_edit)


def test_no_edit_gives_the_same_bytes(scene, tmp_path):
    path = several_takes(tmp_path / "a.fbx")
    assert rewritten(path, unchanged(played(path)))[1].data == path.read_bytes()


def test_a_repair_changes_only_its_own_keys(scene, tmp_path):
    path = plain(tmp_path / "a.fbx", bake_anim_simplify_factor=0)
    clip = read_clip(path, ReadOptions(), Progress())
    copy, _ = rewritten(path, repaired(clip, lift=0))
    before, after = objects(path), objects(copy)
    differing = [number for number in after if after[number] != before[number]]
    assert len(differing) == 3
    for number in differing:
        old, new = (child(each[number], b"KeyValueFloat").props[0] for each in (before, after))
        assert np.flatnonzero(np.subtract(new, old)).tolist() == [*range(20)][REPAIRED]


def test_new_curves_are_counted(scene, tmp_path):
    path = few_curves(tmp_path / "a.fbx")
    copy, _ = rewritten(path, repaired(played(path)))
    kinds, definitions = [each.id for each in objects(copy).values()], records(copy)[b"Definitions"]
    assert len(kinds) > len(objects(path))
    for each in definitions.elems:
        if each.id == b"ObjectType" and each.props[0].startswith(b"Animation"):
            assert child(each, b"Count").props == [kinds.count(each.props[0])]


def test_other_takes_stay_and_the_edited_one_states_its_length(scene, tmp_path):
    path = several_takes(tmp_path / "a.fbx")
    before = {clip.name: clip for clip in read_every_action(path, ReadOptions(), Progress())}
    name = next(name for name in before if name.endswith("walk"))
    edit = new_take(before[name], name)
    copy, _ = rewritten(path, edit)
    for clip in read_every_action(copy, ReadOptions(), Progress()):
        assert (
            max_joint_distance(clip, edit.edited if clip.name == name else before[clip.name]) < 1e-4
        )
    takes = [each for each in records(copy)[b"Takes"].elems if each.id == b"Take"]
    stops = [child(take, b"LocalTime").props[1] for take in takes]
    assert sorted(round(stop * 30 / 46_186_158_000) for stop in stops) == [19, 19, 26]
    stacks = [each for each in objects(copy).values() if each.id == b"AnimationStack"]
    rows = [row.props for stack in stacks for row in child(stack, b"Properties70").elems]
    assert [row[4] for row in rows if row[0] == b"LocalStop"] == stops
    assert codes(rewritten(path, resampled(before[name], name))[1]) == ["other_takes_not_resampled"]


@pytest.mark.parametrize("make_edit", [unchanged, repaired])
@pytest.mark.parametrize(
    ("make_file", "frames"), [(from_frame_100, (104, 115)), (few_curves, (4, 15))]
)
def test_chosen_frames_keep_their_numbers(scene, tmp_path, make_file, frames, make_edit):
    path = make_file(tmp_path / "a.fbx")
    edit = make_edit(played(path, frames=frames))
    assert_same_motion(played(rewritten(path, edit, frames=frames)[0]), edit.edited)
    assert bpy.data.actions[0].frame_range[:] == pytest.approx(frames)


def test_joints_that_were_not_read_keep_their_motion(scene, tmp_path):
    path, options = plain(tmp_path / "a.fbx"), {"root": "Spine", "units": 2.0, "up": "x"}
    legs, clip = played(path, root="Thigh.L"), played(path, **options)
    edit = repaired(clip, lift=0)
    copy, _ = rewritten(path, edit, **options)
    assert_same_motion(played(copy, **options), edit.edited)
    assert_same_motion(played(copy, root="Thigh.L"), legs)
    (note,) = rewritten(path, new_take(clip), **options)[1].notes
    assert (note.code, "Shin.R" in note.joints) == ("nodes_held", True)


def test_only_the_chosen_armature_changes(scene, tmp_path):
    for seed, name in enumerate(("Rig", "Rig.001")):
        rigs.animate(rigs.build(name=name), seed)
    scene.name = "a take whose name is longer than Blender allows for an action"
    path = export(tmp_path / "a.fbx", **ONE_TAKE)
    other, edit = played(path, armature="Rig"), repaired(played(path, armature="Rig.001"))
    copy, _ = rewritten(path, edit)
    assert_same_motion(played(copy, armature="Rig.001"), edit.edited)
    assert_same_motion(played(copy, armature="Rig"), other)


@pytest.mark.parametrize("make_edit", EDITS)
def test_an_object_may_be_the_pelvis(scene, tmp_path, make_edit):
    path = object_as_pelvis(tmp_path / "a.fbx")
    edit = make_edit(played(path))
    assert edit.original.skeleton.names[0] == "Rig"
    copy, _ = rewritten(path, edit)
    assert max_joint_distance(played(copy), edit.edited) < 1e-4
    assert len(objects(copy, [b"AnimationCurve"])) == len(objects(path, [b"AnimationCurve"]))


def test_a_bone_may_have_curves_in_only_one_take(scene, tmp_path):
    path = several_takes(tmp_path / "a.fbx")  # its leaf bones have no curves
    first, second, _ = read_every_action(path, ReadOptions(), Progress())
    rotations = first.rotations.copy()
    rotations[:, first.skeleton.index("Head_end")] = quat.about((1.0, 0, 0), 0.5)
    copy, _ = rewritten(path, TakeEdit(first.name, first, first.replace(rotations=rotations)))
    assert_same_motion(read_clip(copy, ReadOptions(action=second.name), Progress()), second)


@pytest.mark.parametrize("make_edit", [repaired, resampled])
def test_sliding_that_blender_ignores_stays_in_the_file(scene, tmp_path, make_edit):
    rows = [(f"B{n}", f"B{n - 1}", (0, n, 0), (0, n + 1, 0)) for n in range(3)]
    armature = rigs.build(rows)
    scenes.enter_mode("EDIT", armature)
    for bone in armature.data.edit_bones:
        bone.roll = 0
    scenes.enter_mode("OBJECT", armature)
    rigs.skin(rigs.animate(armature), ["B0", "B1", "B2"])
    rigs.key(armature.pose.bones["B1"], "location", {1: (0, 0, 0), 20: (0, 0.25, 0)})
    path = export(tmp_path / "a.fbx", axis_up="Z", axis_forward="Y", **ONE_TAKE)
    edit = make_edit(played(path))
    assert "fbx_sliding_ignored" in codes(edit.original)
    copy = played(rewritten(path, edit)[0])
    assert_same_motion(copy, edit.edited)
    assert "fbx_sliding_ignored" in codes(copy)


def test_the_root_bone_carries_a_new_take(scene, tmp_path):
    path = root_motion(tmp_path / "a.fbx")
    edit = new_take(played(path))
    armature = rigs.open_file(rewritten(path, edit)[0])
    bpy.context.scene.frame_set(len(edit.edited))
    x, y, _ = armature.matrix_world @ armature.pose.bones["Root"].head
    assert np.hypot(*(edit.edited.root_positions[-1, ::2] - (x, -y))) < 0.5 < np.hypot(x, y)


def test_a_new_take_holds_blend_shapes_and_says_so(scene, tmp_path):
    rigs.skin(rigs.animated_body(), rigs.BODY_NAMES)
    mesh = next(each for each in bpy.data.objects if each.type == "MESH")
    mesh.shape_key_add()
    rigs.key(mesh.shape_key_add(name="Smile"), "value", {1: 0, 20: 1})
    path = export(tmp_path / "a.fbx", **ONE_TAKE)
    copy, encoded = rewritten(path, new_take(played(path)))
    assert (codes(encoded), "Smile" in encoded.notes[0]) == (["curves_held"], True)
    played(copy)
    assert {
        round(action.frame_range[1] - action.frame_range[0]) for action in bpy.data.actions
    } == {26}


@pytest.mark.parametrize(
    ("image", "settings", "copied", "notes"),
    [
        ("in/maps/skin 100%.png", {"path_mode": "RELATIVE"}, ["maps/skin 100%.png"], []),
        ("in/maps/skin.png", {"path_mode": "COPY", "embed_textures": True}, [], []),
        ("skin.png", {"path_mode": "RELATIVE"}, [], ["linked_files_missing"]),
    ],
)
def test_linked_textures_go_with_the_file(scene, tmp_path, image, settings, copied, notes):
    (tmp_path / "in/maps").mkdir(parents=True)
    rigs.animate(characters.character())
    characters.paint(bpy.data.objects["Body"], tmp_path / image, (1, 0, 0))
    path = export(tmp_path / "in/a.fbx", **settings)
    _, encoded = rewritten(path, repaired(played(path)))
    assert encoded.side_files == {name: (path.parent / name).read_bytes() for name in copied}
    assert codes(encoded) == notes


@pytest.mark.parametrize("make_file", [few_curves, root_motion, from_frame_100])
def test_ufbx_plays_the_edit_too(scene, tmp_path, make_file):
    if "fbx_import" not in dir(bpy.ops.wm):
        return
    path = make_file(tmp_path / "a.fbx")
    clip = played(path)
    edit = new_take(clip)
    copy, _ = rewritten(path, edit)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.fbx_import(filepath=str(copy))
    assert max_joint_distance(edit.edited, played(None)) < 1e-4


def test_a_clip_that_the_file_does_not_play_is_refused(scene, tmp_path):
    path = plain(tmp_path / "a.fbx")
    clip = played(path)
    hand = clip.skeleton.index("Hand.L")
    for other, message in [
        (repaired(clip, joints=()).edited, r"'Hips' is 20\.0 mm off"),
        (repaired(clip, joints=[hand], lift=0).edited, r"'Hand.L' is 11\.5° off"),
        (clip.named("Rig|Other"), "there is no action"),
    ]:
        with pytest.raises(AnimaticaError, match=message):
            rewritten(path, new_take(other))


def test_ascii_and_damaged_files_get_one_line(scene, tmp_path):
    path = few_curves(tmp_path / "a.fbx")
    edit, whole, rng = new_take(played(path)), path.read_bytes(), np.random.default_rng(0)
    for content, message in [(ascii_bow().encode(), "ASCII"), (whole[:9000], "cut short")]:
        path.write_bytes(content)
        with pytest.raises(AnimaticaError, match=message):
            rewritten(path, edit)
    for _ in range(40):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        path.write_bytes(damaged)
        with contextlib.suppress(AnimaticaError):
            rewritten(path, edit)
