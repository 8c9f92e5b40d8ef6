"""Loops of walks whose cycle is known, and of real captures, measured from joint positions."""

import numpy as np
import pytest

from animatica import Clip, Skeleton, check, read, retarget, write
from animatica.body.actor import Actor
from animatica.errors import AnimaticaError
from animatica.looping import ground_speed, loop
from animatica.looping.foot_planting import without_sliding
from animatica.motion import loops, quat, space
from animatica.motion.arrays import X, Y, Z, length
from animatica.solve.root_motion import in_place
from animatica.synthesis import example_walk

from ..support.people import with_extra_joints

WALK = example_walk()  # a cycle takes 1.1 s, at about 1.12 m/s. The left heel lands on frame 0
CYCLE = loop(WALK)


def joint(clip, name):
    """The world positions (T, 3) of the joint whose name ends so."""
    names = clip.skeleton.names
    return clip.positions(next(j for j, each in enumerate(names) if each.endswith(name)))


def heading(clip, thigh="UpperLeg"):
    """The mean direction in degrees that the hip joints face."""
    left = (joint(clip, f"Left{thigh}") - joint(clip, f"Right{thigh}"))[:-1].mean(axis=0)
    return np.degrees(np.arctan2(-left[2], left[0]))


def slide(clip, toes="Toes"):
    """The median speed in m/s of whichever toe joint is slower."""
    steps = [np.diff(joint(clip, side + toes), axis=0) for side in ("Left", "Right")]
    return np.median(length(np.array(steps)).min(axis=0)) * clip.fps


def with_root(clip, turns=quat.IDENTITY, shifts=0.0):
    """The clip with its root turned by world rotations, and shifted."""
    rotations = clip.rotations.copy()
    rotations[:, 0] = quat.mul(turns, rotations[:, 0])
    return clip.replace(rotations=rotations, root_positions=clip.root_positions + shifts)


def codes(clip):
    return {note.code: note for note in clip.notes}


def assert_ready(cycle, direction=Z, thigh="UpperLeg"):
    """Assert that a cycle is closed, centred and facing +Z, and travels in that direction."""
    positions = in_place(cycle).positions()
    assert length(positions[-1] - positions[0]).max() < 1e-4
    hips = positions[:, 0, ::2]
    assert max(length(hips[0]), length(hips.mean(axis=0))) < 0.05
    assert abs(heading(cycle, thigh)) < 5
    travel = cycle.root_positions[-1] - cycle.root_positions[0]
    assert travel / length(travel) == pytest.approx(direction, abs=1e-3)


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_a_walk_gives_one_stride_at_the_rate_asked_for(fps):
    cycle = loop(with_root(space.turned(WALK, quat.about(Y, 2.0)), shifts=[3, 0, -1]), fps)
    assert_ready(cycle)
    assert (cycle.loop, cycle.fps) == (True, fps)
    assert len(cycle) - 1 == pytest.approx(1.1 * fps, abs=1)
    assert ground_speed(cycle) == pytest.approx(1.15, abs=0.1)
    assert list(codes(cycle)) == ["cycle_found"]
    figures = {"speed_m_s": ground_speed(cycle), "duration_s": (len(cycle) - 1) / fps}
    assert cycle.notes[0].figures == figures


def test_a_capture_from_right_foot_to_right_foot_starts_on_the_left():
    cycle = loop(WALK[15:52])
    lead = (joint(cycle, "LeftFoot") - joint(cycle, "RightFoot"))[:-1, 2]
    assert lead[0] > 0.9 * lead.max()


def test_the_velocity_closes_too():
    phase = np.linspace(0, 1, 31)
    arch = quat.about(X, phase * (1.3 - phase))[:, None]  # it starts forwards and ends backwards
    stick = Skeleton(["base", "tip"], [-1, 0], [[0, 0, 0], [0, 1, 0]])
    clip = Clip(stick, np.repeat(arch, 2, axis=1), np.zeros((31, 3)), 30)
    velocities = np.diff(loop(clip).positions(1), axis=0)
    changes = length(velocities - np.roll(velocities, 1, axis=0))
    assert changes[0] < 1.2 * changes[1:].max()


def test_sliding_feet_are_planted():
    skating = WALK.replace(root_positions=WALK.root_positions * [1, 1, 1.1])
    assert slide(skating) > 0.1
    assert slide(loop(skating)) < 0.01


@pytest.mark.parametrize("clip", [in_place(WALK), in_place(CYCLE)], ids=["capture", "cycle"])
def test_a_walk_on_the_spot_gets_its_travel(clip):
    cycle = loop(clip)
    assert_ready(cycle)
    assert ground_speed(cycle) == pytest.approx(1.15, abs=0.1)
    assert slide(cycle) < 0.01


def test_a_backward_walk_faces_forward():
    assert_ready(loop(WALK[::-1]), -Z)


def test_hips_that_are_askew_are_turned_to_the_travel():
    assert_ready(loop(with_root(WALK, quat.about(Y, np.radians(12)))))


def test_a_walk_round_a_bend_comes_out_straight_and_upright():
    straight = loops.repeated(CYCLE, len(CYCLE) - 1, 0, 80)
    speed, rate = ground_speed(CYCLE), 0.8
    turns = quat.about(Y, rate * np.arange(80) / 30)
    steps = quat.rotate(turns, np.gradient(straight.root_positions, axis=0))
    lean = quat.about(Z, -np.arctan(speed * rate / 9.81))
    bent = with_root(straight, quat.mul(turns, lean))
    cycle = loop(bent.replace(root_positions=straight.root_positions[0] + np.cumsum(steps, axis=0)))
    assert_ready(cycle)
    assert abs((joint(cycle, "Head") - joint(cycle, "Hips"))[:, 0].mean()) < 0.02  # of 0.056


def test_a_walk_up_a_slope_comes_out_level_with_a_warning():
    cycle = loop(with_root(WALK, shifts=np.outer(0.2 * WALK.root_positions[:, 2], Y)))
    assert_ready(cycle)
    lowest = [joint(cycle, f"{side}Toes")[:, 1].min() for side in ("Left", "Right")]
    assert lowest[0] == pytest.approx(lowest[1], abs=0.01)
    assert "uneven_ground" in codes(cycle)


def test_a_walk_with_one_foot_on_a_kerb_comes_out_on_the_floor():
    waves = np.sin(2 * np.pi * np.arange(len(WALK)) / 33 + 0.4)
    kerb = np.outer(0.3 + 0.06 * np.clip(8 * waves, -1, 1), Y)
    cycle = loop(with_root(WALK, shifts=kerb))
    for side in ("Left", "Right"):
        assert joint(cycle, f"{side}Toes")[:, 1].min() == pytest.approx(0.025, abs=0.01)
    assert "uneven_ground" in codes(cycle)


def test_a_swinging_foot_is_not_lowered_with_the_stance_of_the_other():
    waves = np.sin(np.linspace(0, 2 * np.pi, len(CYCLE)))
    hovering = with_root(CYCLE, shifts=np.outer(0.03 * np.clip(8 * waves, 0, 1), Y))
    planted = without_sliding(hovering, Actor.of(CYCLE).legs)
    swing = slice(7, 13)  # of the right foot, while the left one hovers by 3 cm
    assert joint(planted, "LeftToes")[swing, 1].max() < 0.035
    assert joint(planted, "RightToes")[swing, 1].min() > 0.08


def test_the_walk_is_chosen_over_the_standing_before_it():
    frames = np.concatenate([np.zeros(90, int), np.arange(70)])
    clip = WALK.replace(
        rotations=WALK.rotations[frames], root_positions=WALK.root_positions[frames]
    )
    assert ground_speed(loop(clip)) > 1


def test_a_cycle_stays_that_cycle_and_several_rounds_give_one():
    again = loop(CYCLE.replace(loop=False))
    assert length(again.positions() - CYCLE.positions()).max() < 0.005
    period = len(CYCLE) - 1
    assert len(loop(loops.repeated(CYCLE, period, 0, 3 * period + 1))) == len(CYCLE)


def test_an_idle_gives_its_own_period_and_stays():
    seconds = np.arange(110) / 30
    rotations = quat.identity(110, len(WALK.skeleton))
    rotations[:, 1] = quat.about(X, 0.1 * np.sin(2 * np.pi * seconds / 2.5))
    root = WALK.skeleton.offsets[0] + np.outer(0.002 * seconds, X)
    cycle = loop(Clip(WALK.skeleton, rotations, root, 30))
    assert (len(cycle) - 1, ground_speed(cycle)) == (75, pytest.approx(0, abs=1e-9))


def test_bones_that_slide_or_spin_close_too():
    clip = with_extra_joints(WALK, [("Hub", "Head", Y / 10), ("Blade", "Hub", X / 100)])
    rotations, offsets = clip.rotations.copy(), clip.local_offsets()
    rotations[:, -2] = quat.about(Y, 2 * np.pi * np.arange(len(clip)) / 33)
    offsets[:, -2, 1] += np.linspace(0, 0.05, len(clip))
    cycle = loop(clip.replace(rotations=rotations, translations=offsets))
    assert_ready(cycle)
    steps = quat.angle(quat.mul(cycle.rotations[1:, -2], quat.inv(cycle.rotations[:-1, -2])))
    assert steps == pytest.approx(2 * np.pi / 33, rel=0.1)


def test_less_than_a_cycle_gets_a_warning_and_next_to_nothing_an_error():
    assert codes(loop(WALK[10:32]))["cycle_incomplete"].figures["distance_m"] > 0.2
    with pytest.raises(AnimaticaError, match="too short to loop"):
        loop(WALK[:5])
    with pytest.raises(AnimaticaError, match="use a higher rate"):
        loop(WALK, 1)


def test_ends_that_are_far_apart_get_a_warning():
    rotations, arm = WALK.rotations[:45].copy(), WALK.skeleton.index("LeftUpperArm")
    rotations[:, arm] = quat.mul(quat.about(Z, np.linspace(0, 1, 45)), rotations[:, arm])
    assert "loop_bent" in codes(loop(WALK[:45].replace(rotations=rotations)))


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
def test_a_real_walk_stays_ready_on_a_character_and_in_a_file(data, tmp_path, suffix):
    cycle = loop(read(data / "bvh/cmu_12_01_walk.bvh"), 30)
    character = read(data / "characters/mixamo_xbot_3_actions.glb").skeleton
    write(retarget(cycle, character), tmp_path / f"walk.{suffix}")
    written = read(tmp_path / f"walk.{suffix}")
    assert_ready(written, thigh="UpLeg")
    assert slide(written, "ToeBase") < 0.02


def test_a_keyed_strafe_keeps_looking_forward(data):
    cycle = loop(read(data / "characters/kaykit_knight.glb", action="Running_Strafe_Left"))
    travel = cycle.root_positions[-1] - cycle.root_positions[0]
    assert travel[0] > travel[2] > 0


def test_an_animals_cycle_gets_its_travel(data):
    walk = read(data / "characters/fox.glb", action="Walk")
    cycle = loop(walk)
    assert len(cycle) == len(walk)
    assert cycle.root_positions[-1] - cycle.root_positions[0] == pytest.approx([0, 0, 1.1], abs=0.1)


def test_a_knee_that_is_locked_straight_does_not_pop(data):
    cycle = loop(read(data / "bvh/cmu_12_01_walk.bvh"), 30)
    assert not [defect for defect in check(cycle) if defect.kind == "pop"]
