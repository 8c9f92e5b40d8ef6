"""Marks, the set, grips and the plan in the panel, judged by what Blender shows after the bake."""

import bpy
import numpy as np
import pytest

from animatica import write, write_takes
from animatica.ui import jobs
from animatica.ui.shot import file_actions, overlay, rehearsal, sketch
from animatica.ui.shot.settings import segment_label

from ..support import rigs
from ..support.directed import IDLE, WALK
from .test_shot import add_empty, positions, send

ops = bpy.ops.animatica_ref


@pytest.fixture
def rig(addon):
    ops.add_example()
    return bpy.context.object


@pytest.fixture
def shot(addon, rig, tmp_path):
    """The panel's shot with three segments: walk, stand, walk."""
    write(IDLE, tmp_path / "idle.bvh")
    for _ in range(3):
        ops.add_segment(own_pace=True)
        addon.shot.segments[-1].length = 50
    addon.shot.segments[1].use_file = True
    addon.shot.segments[1].filepath = str(tmp_path / "idle.bvh")
    return addon.shot


def add_mark(shot, segment, location, yaw=0.0):
    shot.active = segment
    ops.add_mark()
    mark = shot.marks[-1]
    mark.target.location, mark.target.rotation_euler.z = location, yaw
    bpy.context.view_layer.update()
    return mark


def add_curve(*points):
    curve = rigs.add_object("Way", bpy.data.curves.new("Way", "CURVE"))
    spline = curve.data.splines.new("POLY")
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = (*place, 1)
    return curve


def last_frame(shot, segment):
    return sum(each.length for each in shot.segments[: segment + 1])


def test_marks_are_met_facing_their_way_after_fitting(shot, rig):
    add_mark(shot, 0, (1, -3, 0), np.pi / 2)
    add_mark(shot, 2, (4, -3, 0), np.pi / 2)
    ops.add_look()
    look = shot.looks[0]
    look.target, look.frame_start, look.frame_end = shot.marks[1].target, 70, 80
    assert [note.code for note in rehearsal.current().blocking.notes] == ["mark_missed"] * 2
    ops.fit_lengths()
    assert (rehearsal.current().blocking.notes, look.frame_end) == (
        (),
        last_frame(shot, 0) + 30,
    )
    send()
    frames = last_frame(shot, 0), last_frame(shot, 2)
    assert np.allclose(positions(rig, "Hips", *frames)[:, :2], [(1, -3), (4, -3)], atol=0.05)
    left, right = (positions(rig, f"{side}UpperLeg", frames[0])[0] for side in ("Left", "Right"))
    assert (left - right)[1] > 0.98 * np.linalg.norm(left - right)


def test_a_stored_path_keeps_its_even_pace_until_the_clips_are_asked_for(shot, rig):
    shot.curve = add_curve((0, 0, 0), (0, -3, 0))

    def idle_travel():
        send()
        return np.ptp(positions(rig, "Hips", 60, 90)[:, 1])

    assert idle_travel() < 0.02
    shot.property_unset("pace")  # as in a file of release 1.0
    assert idle_travel() == pytest.approx(3 * 30 / 149, abs=0.05)


def test_the_plan_follows_a_mark_and_shows_its_miss_without_baking(shot):
    mark = add_mark(shot, 0, (0, -1.5, 0))
    ops.add_key_pose()

    def labels(colour=None):
        shown = [each for each in overlay.shapes() if isinstance(each, sketch.Label)]
        return [each.text for each in shown if colour in (None, each.colour)]

    assert ("Mark 1: frame 50" in labels(), labels(sketch.RED)) == (True, [])
    lines = np.concatenate([s.lines for s in overlay.shapes() if isinstance(s, sketch.Stroke)])
    assert lines[..., 2].max() > 1.5  # the key pose's ghost
    mark.target.location.y = -9
    bpy.context.view_layer.update()
    assert labels(sketch.RED)[0] == "Mark 1: missed"
    assert bpy.data.actions.keys() == ["Walk"]
    shot.show_plan = False
    assert overlay.shapes() == []


def test_an_even_pace_that_is_too_fast_shows_before_sending_and_after(addon, rig):
    def metres_in_red():
        shown = [each for each in overlay.shapes() if isinstance(each, sketch.Label)]
        return [float(each.text.split()[0]) for each in shown if each.colour == sketch.RED]

    addon.armature, addon.shot.curve = rig, add_curve((0, 0, 0), (0, -5, 0))
    assert metres_in_red() == []
    addon.use_length, addon.length = True, 50
    (foreseen,) = metres_in_red()
    send()
    behind = 5 + positions(rig, "Hips", 50)[0, 1]
    assert metres_in_red() == [pytest.approx(behind, abs=0.02)]
    assert foreseen == pytest.approx(behind, abs=0.4)


@pytest.mark.parametrize("pace", ["EVEN", "CLIPS"])
def test_a_collection_of_obstacles_is_walked_round(addon, rig, pace):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, -2.5, 0.5))
    addon.shot.obstacles, addon.armature = bpy.data.collections.new("Set"), rig
    addon.shot.obstacles.objects.link(bpy.context.object)
    addon.shot.curve, addon.shot.pace = add_curve((0, 0, 0), (0, -5.5, 0)), pace
    send()
    hips = positions(rig, "Hips", *range(1, 181, 4), 180)[:, :2]
    assert np.abs(hips - (0, -2.5)).max(axis=1).min() > 0.7
    assert hips[-1] == pytest.approx((0, -5.5), abs=0.05)


def test_an_object_is_carried_by_the_take_and_left_by_discard(shot, rig, scene):
    cup = add_empty("Cup", (0.3, -2, 1))
    ops.add_pin(grip=True)
    pin = shot.pins[0]
    pin.target, pin.frame_start, pin.frame_end, pin.carry = cup, 75, 78, True

    def gaps(*frames):
        """The cup's distance from the wrist, and from where it stood."""
        for frame, wrist in zip(frames, positions(rig, "RightHand", *frames), strict=True):
            scene.frame_set(frame)
            shown = np.array(cup.matrix_world.translation)
            yield np.linalg.norm(shown - [wrist, cup.location], axis=1)

    send()
    ops.discard_take()
    assert (len(cup.constraints), cup.animation_data) == (0, None)
    send()
    ops.keep_take()
    pin.frame_start = pin.frame_end = 90  # by which time the kept take has moved the cup
    send()
    ops.keep_take()
    (held, unmoved), (carried, moved) = gaps(90, 150)
    assert (carried, unmoved) == pytest.approx((held, 0), abs=1e-4)
    assert (held < 0.12, moved > 0.5, len(cup.constraints)) == (True, True, 1)
    pin.carry = False
    send()
    assert [moved for _, moved in gaps(150)] == [0]
    ops.discard_take()
    assert [moved > 0.5 for _, moved in gaps(150)] == [True]


@pytest.mark.parametrize(("end", "frame", "other"), [("match_start", 1, 60), ("match_end", 60, 1)])
def test_each_end_is_matched_by_itself(shot, rig, end, frame, other):
    for _ in range(2):
        shot.active = 0 if len(shot.segments) == 3 else 1
        ops.remove_segment()
    shot.segments[0].length = 60
    setattr(shot, end, True)
    before = [positions(rig, "LeftHand", at) - positions(rig, "Hips", at) for at in (frame, other)]
    send()
    after = [positions(rig, "LeftHand", at) - positions(rig, "Hips", at) for at in (frame, other)]
    matched, free = np.linalg.norm(np.subtract(before, after), axis=-1).ravel()
    assert matched < 0.002 < 0.03 < free


def test_a_files_actions_are_listed_trimmed_and_told_apart(shot, tmp_path):
    write_takes([WALK.named("Stroll"), IDLE.named("Wait")], tmp_path / "set.glb")
    segment, shot.active = shot.segments[1], 1
    segment.filepath = str(tmp_path / "set.glb")
    assert file_actions.action_names(segment.filepath) == ["Stroll", "Wait"]
    segment.action_name, segment.trim_in, segment.trim_out = "Stroll", 20, 40
    ops.use_clip_length()
    assert (segment.length, segment_label(segment)) == (120, "Stroll")
    segment.trim_out = 170
    with pytest.raises(RuntimeError, match="egment 2: its trims leave nothing of its 180 frames"):
        ops.send_reference()


def test_marks_stay_with_their_segments_and_go_with_their_empties(shot):
    add_mark(shot, 0, (0, -2, 0))
    own = add_mark(shot, 2, (0, -4, 0)).target
    ops.move_segment(step=-1)
    shot.active = 0
    ops.remove_segment()
    assert [mark.segment for mark in shot.marks] == [0, 1]
    own.users_collection[0].objects.unlink(own)  # as deleting it in the viewport does
    assert len(rehearsal.current().blocking.arrivals) == 1
    ops.remove_mark(index=0)
    assert "Mark 1" not in bpy.data.objects


def test_fit_lengths_says_when_there_is_nothing_to_fit(shot):
    with pytest.raises(RuntimeError, match="no distance to fit"):
        ops.fit_lengths()
    assert jobs.last_report.failed


def test_an_instanced_crate_is_an_obstacle(shot):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.5))
    crate, props = bpy.context.object, bpy.data.collections.new("Props")
    crate.users_collection[0].objects.unlink(crate)
    props.objects.link(crate)
    instance, shot.obstacles = add_empty("Crate", (0, -2, 0)), bpy.data.collections.new("Set")
    instance.instance_type, instance.instance_collection = "COLLECTION", props
    shot.obstacles.objects.link(instance)
    add_mark(shot, 2, (0, -4, 0))
    assert np.abs(rehearsal.current().blocking.positions[:, 0]).max() > 0.7


def test_a_handle_carries_what_it_is_parented_to(shot, scene):
    case, handle = add_empty("Case", (0.3, -2, 0.5)), add_empty("Handle", (0, 0, 0.5))
    handle.parent = case
    ops.add_pin(grip=True)
    pin = shot.pins[0]
    pin.target, pin.frame_start, pin.frame_end, pin.carry = handle, 75, 78, True
    send()
    scene.frame_set(150)
    assert (case.matrix_world.translation - case.location).length > 0.5
