"""Takes onto directly keyed rigs."""

import math

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Skeleton, generate
from animatica.blender import bake, sample
from animatica.blender.builder import add_action, add_armature
from animatica.body.standard.figure import FIGURE
from animatica.synthesis import example_walk

from ..support import rigs, viewport
from ..support.clips import max_joint_distance
from .test_sampling import SETUPS, moving_empty


def take_for(rig, frames=30):
    """A new take of this many frames, generated from the rig's own motion."""
    return generate(sample(rig, (1, 20)), duration_frames=frames, seed=1)[0]


@pytest.mark.parametrize(
    "case",
    [
        name
        for name in SETUPS
        if not name.startswith(("ik_", "driver_", "constraint_", "time_remapping_with"))
    ],
)
def test_the_viewport_shows_the_take(scene, case):
    rig = rigs.animated_body()
    SETUPS[case](rig)
    take, modes = take_for(rig), [bone.rotation_mode for bone in rig.pose.bones]
    action = bake(take, rig, start=1)
    assert rig.animation_data.action == action
    assert [bone.rotation_mode for bone in rig.pose.bones] == modes
    viewport.assert_exact(rig, take)


@pytest.mark.parametrize("frames", [8, 45])
def test_sampling_the_baked_rig_gives_the_take(scene, frames):
    rig = rigs.animated_body(connect=True)
    take = take_for(rig, frames)
    bake(take, rig)
    again = sample(rig)
    assert len(again) == frames
    assert max_joint_distance(take, again) < 1e-3


def test_baking_twice_moves_the_rig_both_times_and_keeps_every_action(scene, tmp_path):
    rig = rigs.animated_body()
    original = rig.animation_data.action
    keys = [[tuple(point.co) for point in c.keyframe_points] for c in rigs.curves(original)]
    for take in generate(sample(rig), seed=4, samples=2):
        bake(take, rig)
        viewport.assert_exact(rig, take)
    assert keys == [[tuple(point.co) for point in c.keyframe_points] for c in rigs.curves(original)]
    rigs.open_file(rigs.save(tmp_path / "twice.blend"))
    assert len(bpy.data.actions) == 3


@pytest.mark.parametrize("applied", [False, True])
def test_a_y_up_rig_gets_the_take_with_its_rotation_applied_or_not(scene, applied):
    lying = [
        (n, p, *((100 * x, 100 * z, -100 * y) for x, y, z in ends)) for n, p, *ends in rigs.BODY
    ]
    rig = rigs.animated_body(rows=lying)
    rig.rotation_euler.x, rig.scale = math.pi / 2, (0.01,) * 3
    take = take_for(rig)
    if applied:
        rig.select_set(True)
        bpy.ops.object.transform_apply()
    bake(take, rig)
    viewport.assert_exact(rig, take)


def test_a_rig_moved_and_turned_since_sampling_still_gets_the_take(scene):
    rig = rigs.animated_body(connect=True)
    take = take_for(rig)
    rig.location, rig.rotation_euler = (3, 1, 0), (0, 0, 2)
    bake(take, rig)
    viewport.assert_exact(rig, take)


def test_a_take_is_resampled_to_the_scenes_rate(scene):
    scene.render.fps = 24
    rig, _ = add_armature(FIGURE, "Figure")
    walk = example_walk(fps=120, seconds=2)[:236]
    action = bake(walk, rig)
    assert tuple(action.frame_range) == (1, 48)
    assert "Resampled from 120 to 24 fps" in action["animatica_notes"]
    viewport.assert_exact(rig, walk[::5])


def test_notes_have_fields_and_are_stored_one_a_line(scene):
    rig = rigs.animated_body()
    take = sample(rig, fps=60)
    rigs.constrain(rig.pose.bones["Head"], "DAMPED_TRACK", rigs.add_object("Camera"))
    baked = add_action(take, rig, start=1)
    assert [(note.code, note.level, note.joints) for note in baked.notes] == [
        ("resampled", "info", ()),
        ("bake_accuracy", "info", ()),
        ("rotation_not_reached", "miss", ("Head",)),
    ]
    assert baked.action["animatica_notes"].splitlines() == list(baked.notes)


def test_nothing_spins_between_the_old_frames_and_the_takes(scene):
    rig = rigs.build()
    rig.pose.bones["Hips"].rotation_mode = "XYZ"
    rigs.key(rig.pose.bones["Hips"], "rotation_euler", {1: (0, 0, 0), 100: (0, 2 * math.pi, 0)})
    before = viewport.bone_matrices(rig, [59.5, 80.5], ["Hips"])
    bake(sample(rig, (60, 80)), rig, start=60)
    assert np.abs(viewport.bone_matrices(rig, [59.5, 80.5], ["Hips"]) - before).max() < 0.1


def test_a_take_far_along_the_timeline_or_at_another_rate_keeps_its_length(scene):
    rig = rigs.animated_body()
    action = bake(sample(rig, fps=50), rig, start=500_000)
    assert tuple(action.frame_range) == (500_000, 500_019)
    assert max(len(curve.keyframe_points) for curve in rigs.curves(action)) < 30


def test_hips_that_are_the_child_of_a_moving_object_get_the_take(scene):
    rig = rigs.animated_body()
    rigs.constrain(rig.pose.bones["Hips"], "CHILD_OF", moving_empty())
    bake(take := take_for(rig), rig)
    viewport.assert_exact(rig, take)


def test_euler_curves_do_not_jump(scene):
    rig = rigs.build()
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    rigs.key(rig.pose.bones["Hips"], "rotation_euler", {1: (0, 0, 0), 120: (0, 4 * math.pi, 0)})
    action = bake(sample(rig), rig)
    for curve in rigs.curves(action):
        assert np.abs(np.diff([point.co.y for point in curve.keyframe_points])).max() < 0.2


@pytest.mark.parametrize(
    "case", [None, "curve_modifiers", "blended_strips_and_no_action", "keyed_object"]
)
def test_bones_channels_and_frames_outside_the_take_stay(scene, case):
    rig = rigs.animate(rigs.build(), frames=(1, 9, 50, 60), names=rigs.BODY_NAMES[:-1])
    rigs.key(rig.pose.bones["Head"], "scale", {1: (1, 1, 1), 60: (2, 2, 2)})
    if case:
        SETUPS[case](rig)
    take = take_for(rig, 15).replace(resting={"Hand.L"})
    outside = [*range(1, 20), *range(35, 61)]

    def hand_and_head():
        scene.frame_set(27)
        return tuple(rig.pose.bones["Hand.L"].rotation_quaternion), tuple(
            rig.pose.bones["Head"].scale
        )

    untouched = hand_and_head()
    scene.frame_set(1)
    before = viewport.bone_matrices(rig, outside)
    bake(take, rig, start=20)
    assert np.allclose(viewport.bone_matrices(rig, outside), before, atol=1e-4)
    assert hand_and_head() == untouched
    viewport.assert_exact(rig, take, start=20)


@pytest.mark.parametrize("travel", ["hips", "root", "object", "in_place"])
@pytest.mark.parametrize("scale", [1, 0.01])
def test_root_motion_goes_on_the_hips_root_or_object_as_asked(scene, travel, scale):
    rest = FIGURE.rest_positions
    rooted = Skeleton.from_positions(
        ("Root", *FIGURE.names),
        [-1, *(p + 1 for p in FIGURE.parents)],
        np.vstack([np.zeros(3), rest]) / scale,
    )
    rig, _ = add_armature(rooted, "Figure")
    rig.scale = (scale,) * 3
    rigs.key(rig, "location", {1: (0, 0, 0), 99: (5, 0, 0)})
    rigs.key(rig.pose.bones["Root"], "location", {1: (0, 0, 0), 99: (1 / scale, 0, 0)})
    walk = example_walk(seconds=2.5)
    bake(walk, rig, travel=travel)

    root, hips = viewport.bone_matrices(rig, [1, 75], ["Root", "Hips"]).swapaxes(0, 1)
    moved = {
        "object": rig.matrix_world.translation.length,
        "root": np.linalg.norm(root[1, :3, 3] - root[0, :3, 3]),
        "hips": np.linalg.norm((hips[1] - hips[0])[[0, 2], 3]),
    }
    expected = {"hips": ["hips"], "root": ["root", "hips"], "object": list(moved), "in_place": []}
    assert [name for name, metres in moved.items() if metres > 0.05] == expected[travel]
    if travel != "in_place":
        viewport.assert_exact(rig, walk)
    if travel in ("root", "object"):
        assert np.linalg.norm((hips - root)[1, [0, 2], 3]) < 0.05
        assert np.abs(root[1, :3, :3] - root[0, :3, :3]).max() / scale > 0.05  # it turned too


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("missing bone", "has no bones 'Head'"),
        ("no root", "no root bone"),
        ("travel", "travel must be"),
    ],
)
def test_a_refused_bake_changes_nothing(scene, trouble, message):
    rig = rigs.animated_body()
    take = take_for(rig)
    if trouble == "missing bone":
        rig.data.bones["Head"].name = "Skull"
    scene.frame_set(4)
    before = viewport.state(rig)
    with pytest.raises(AnimaticaError, match=message):
        bake(take, rig, travel={"no root": "root", "travel": "wings"}.get(trouble, "hips"))
    assert viewport.state(rig) == before
