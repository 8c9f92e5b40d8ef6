"""Sampling's shortcuts equal Blender's evaluation, and are dropped where they might not."""

import bpy
import numpy as np
import pytest

from animatica.blender import sample
from animatica.blender.rig import ArmatureRig
from animatica.blender.sampling import keyed_rig, pose_reader
from animatica.blender.scene import evaluation, fcurves
from animatica.blender.skin import SkinReader
from animatica.motion import quat

from ..support import rigs, viewport
from ..support.clips import max_joint_distance

INTERPOLATIONS = ["CONSTANT", "LINEAR", "BEZIER", "BEZIER", "SINE", "BACK", "ELASTIC", "BOUNCE"]
INHERIT_SCALE = ["FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY"]


def random_rig(rng, rigid=False):
    """A random keyed hierarchy. A `rigid` one has no scales and no inheritance switches."""
    rows = []
    for number in range(rng.integers(1, 12)):
        parent = rows[rng.integers(len(rows))] if rows and rng.random() < 0.9 else None
        head = parent[3] if parent and rng.random() < 0.5 else rng.normal(0, 0.5, 3)
        rows.append((f"b{number}", parent and parent[0], head, head + rng.normal(0, 0.3, 3)))
    rig = rigs.build(rows, connect=True)
    for bone in rig.data.bones:
        if rng.random() < 0.3 and not rigid:
            bone.use_inherit_rotation, bone.use_local_location = (rng.random(2) < 0.5).tolist()
            bone.inherit_scale = str(rng.choice(INHERIT_SCALE))
    for owner in (rig, *rig.pose.bones):
        owner.rotation_mode = str(rng.choice(rigs.MODES))
        frames = range(1, 13) if rng.random() < 0.4 else np.sort(rng.uniform(-2, 14, 4))
        rigs.key_rotations(owner, {frame: rng.uniform(-1, 1, 3) for frame in frames})
        for channel, middle in ({"location": 0} if rigid else {"location": 0, "scale": 1}).items():
            setattr(owner, channel, middle + rng.uniform(-0.2, 0.2, 3))
            if rng.random() < 0.5:
                spread = 0.0 if rng.random() < 0.3 else 0.2
                keys = {frame: middle + rng.uniform(-spread, spread, 3) for frame in frames}
                rigs.key(owner, channel, keys)
    vary_curves(rig, rng)
    return rig


def vary_curves(rig, rng):
    """Gives the rig's curves random interpolation, muting, extrapolation and modifiers."""
    for curve in rigs.curves(rig.animation_data.action):
        for point in curve.keyframe_points:
            point.interpolation = str(rng.choice(INTERPOLATIONS))
        curve.mute = bool(rng.random() < 0.05)
        if rng.random() < 0.05:
            curve.extrapolation = "LINEAR"
        elif rng.random() < 0.05:
            curve.modifiers.new("CYCLES")


@pytest.mark.parametrize("seed", range(40))
def test_curves_give_blenders_poses_on_random_rigs(scene, seed):
    armature = random_rig(np.random.default_rng(seed))
    rig, times = ArmatureRig.of(armature), np.arange(-1, 15, 0.5)
    keyed = keyed_rig.read_keyed(armature, rig, list(range(len(rig.names))), times)
    ours = keyed.world_matrices[:, None] @ keyed.pose_matrices(armature, slice(None))
    blenders = viewport.bone_matrices(armature, times, [rig.names[bone] for bone in keyed.bones])
    assert np.allclose(ours[..., [0, 2, 1], :] * [[1], [1], [-1]], blenders[..., :3, :], atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_sampling_with_and_without_shortcuts_agrees_on_random_rigs(scene, seed, monkeypatch):
    armature = random_rig(np.random.default_rng(seed), rigid=seed % 2)
    names = armature.pose.bones.keys()
    reader = pose_reader.PoseReader(
        armature, ArmatureRig.of(armature), list(range(len(names))), np.arange(1.0, 13)
    )
    assert reader.keyed.is_rigid == bool(seed % 2)
    quick = sample(armature, (1, 12), bones=names)
    monkeypatch.setattr(pose_reader, "read_keyed", lambda *_: None)
    monkeypatch.setattr(evaluation, "needs_its_scene", lambda _: True)
    slow = sample(armature, (1, 12), bones=names)
    assert max_joint_distance(quick, slow) < 1e-4
    assert quat.angle(quat.mul(quick.rotations, quat.inv(slow.rotations))).max() < 1e-4


def densely_keyed_curves(key_count):
    """The three location curves of an object, with keys on uneven frames."""
    rng, owner = np.random.default_rng(key_count), rigs.add_object("Keyed")
    frames = np.cumsum(rng.uniform(0.5, 2, key_count))
    rigs.key(owner, "location", {frame: rng.normal(size=3) for frame in frames})
    return rigs.curves(owner.animation_data.action)


@pytest.mark.parametrize("key_count", [1, 31, 32, 200])
def test_keys_read_in_bulk_are_blenders(scene, key_count):
    curves, times = densely_keyed_curves(key_count), np.arange(-2.0, 2 * key_count)
    for curve, values in zip(curves, fcurves.evaluate(curves, times), strict=True):
        assert fcurves.key_points(curve).tolist() == [list(k.co) for k in curve.keyframe_points]
        assert np.allclose(values, [curve.evaluate(time) for time in times], atol=1e-6)


@pytest.mark.parametrize("wrong_offset", [0, 24, 1000])
def test_keys_are_copied_from_memory_only_if_its_layout_is_known(scene, wrong_offset, monkeypatch):
    curves = densely_keyed_curves(40)
    assert fcurves._copy_key_points(curves, 40) is not None
    monkeypatch.setattr(fcurves, "_POINT_OFFSET", wrong_offset)
    assert fcurves._copy_key_points(curves, 40) is None
    assert fcurves.key_points(curves[0]).tolist() == [list(k.co) for k in curves[0].keyframe_points]


@pytest.mark.parametrize("vertex", [0, 4321, 9999])
def test_a_skin_read_in_slices_misses_no_vertex(scene, vertex):
    rig = rigs.build()
    body = rigs.skin(rig, ["Hips"], vertices=10_000)
    body.vertex_groups.new(name="Head").add([vertex], 0.5, "REPLACE")
    body.vertex_groups.new(name="Spine").add(range(10_000), 0.001, "REPLACE")
    names = tuple(rig.pose.bones.keys())
    reader, slices = SkinReader(rig, names), 1
    while not reader.advance(0):
        slices += 1
    assert slices > 1
    assert set(np.array(names)[reader.bones()]) == {"Hips", "Head"}


def test_a_skin_may_be_deleted_between_two_slices(scene):
    rig = rigs.build()
    body = rigs.skin(rig, ["Hips"], vertices=10_000)
    reader = SkinReader(rig, tuple(rig.pose.bones.keys()))
    assert not reader.advance(0)
    bpy.data.objects.remove(body)
    assert reader.advance(10)


def test_a_wrong_shortcut_is_caught_by_the_spot_check(scene, monkeypatch):
    rig = rigs.animated_body()
    evaluate = fcurves.evaluate
    monkeypatch.setattr(fcurves, "evaluate", lambda curves, times: evaluate(curves, times + 1))
    viewport.assert_exact(rig, sample(rig))


def test_a_wrongly_isolated_rig_is_caught_by_the_spot_check(scene, monkeypatch):
    rig = rigs.animated_body()
    variable = rig.driver_add("location", 0).driver.variables.new()
    variable.type, variable.targets[0].data_path = "CONTEXT_PROP", "frame_end"
    rig.animation_data.drivers[0].driver.type = "AVERAGE"
    scene.frame_end = 3
    monkeypatch.setattr(evaluation, "needs_its_scene", lambda _: False)
    viewport.assert_exact(rig, sample(rig))


@pytest.mark.parametrize("constrained", [False, True])
def test_meshes_are_not_evaluated(scene, constrained, monkeypatch):
    rig = rigs.animated_body()
    if constrained:
        rigs.constrain(rig.pose.bones["Head"], "LIMIT_ROTATION", use_limit_x=True)
    body = rigs.skin(rig, rigs.BODY_NAMES)
    scene.frame_set(2)
    evaluated = []

    def watch(_scene, depsgraph):
        evaluated.append(body.name in depsgraph.objects)

    # A handler normally rules the shortcuts out; this one only watches.
    monkeypatch.setattr(evaluation, "has_frame_handlers", lambda: False)
    bpy.app.handlers.frame_change_post.append(watch)
    sample(rig)
    assert not any(evaluated)
    assert len(evaluated) == (21 if constrained else 3)
