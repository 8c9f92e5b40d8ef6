"""Pins and key poses that are solved together, judged by the geometry of the result."""

import numpy as np
import pytest

from animatica import Clip, Shot, Skeleton, generate
from animatica.body.actor import Actor
from animatica.motion import quat
from animatica.motion.arrays import X, Y
from animatica.motion.resample import resample
from animatica.synthesis.constraints import Constraints, KeyPose, Pin
from animatica.synthesis.pose_constraints import apply_pose_constraints

from ..support import takes
from .test_constraints import STAND, WALK, place

HELD = range(80, 100)
joint = WALK.skeleton.index


def take_of(shot, **options):
    return generate(shot, seed=1, **options)[0]


def standing():
    return Shot().reference(STAND, 180)


def pin(name, frames, position, rotations=None):
    return Pin(joint(name), np.array(frames), np.tile(position, (len(frames), 1)), rotations)


def applied(clip, *pins, poses=(), loop=False):
    constraints = Constraints(poses=poses, pins=pins)
    return apply_pose_constraints(clip, constraints, Actor.of(clip), move_body=True, loop=loop)


def miss(clip, name, frames, target):
    return np.linalg.norm(place(clip, name)[list(frames)] - target, axis=1).max()


def distance_from_spine(clip, points):
    """The least horizontal distance of points (T, ..., 3) from the line up through the trunk."""
    hips, neck = place(clip, "Hips"), place(clip, "Neck")
    up = (neck - hips) / np.linalg.norm(neck - hips, axis=1, keepdims=True)
    return np.linalg.norm(np.cross(points - hips[:, None], up[:, None]), axis=2).min()


def test_pins_that_share_the_spine_are_all_met():
    targets = {"LeftHand": (0.3, 0.6, 0.4), "RightHand": (-0.4, 1.3, 0.3), "Head": (0.05, 1.2, 0.2)}
    shot = standing()
    for name, target in targets.items():
        shot = shot.pin(name, HELD, target)
    take = take_of(shot)
    assert max(miss(take, name, HELD, target) for name, target in targets.items()) < 1e-4
    assert takes.rates(take, 2).max() < 10


def test_a_key_pose_and_a_pin_a_few_frames_apart_are_both_met():
    target = (0.55, 1.3, 0.3)
    take = take_of(standing().pin("LeftHand", [82], target).key_pose(90, STAND[14:]))
    assert miss(take, "LeftHand", [82], target) < 1e-4
    assert np.allclose(take.rotations[90], STAND.rotations[14], atol=1e-5)


def test_a_key_pose_gives_way_to_a_pin_on_its_frame_without_a_jolt():
    take = take_of(standing().pin("LeftHand", [90], (0.3, 1.2, 0.4)).key_pose(90, STAND[14:]))
    assert miss(take, "LeftHand", [90], (0.3, 1.2, 0.4)) < 1e-3
    assert [note.code for note in take.notes] == ["key_pose_overruled"]
    assert takes.rates(take, 2).max() < 6


@pytest.mark.parametrize("fps", [8, 30, 120])
def test_the_body_crouches_to_the_floor_on_feet_that_stay(fps):
    stand, frame = resample(STAND, fps), 3 * fps
    reached = applied(stand, pin("LeftHand", [frame], (0.2, 0.1, 0.4)))
    assert miss(reached, "LeftHand", [frame], (0.2, 0.1, 0.4)) < 5e-4
    assert reached.root_positions[frame, 1] < 0.7
    for name in ("LeftFoot", "RightFoot", "LeftToes", "RightToes"):
        assert np.abs(place(reached, name) - place(stand, name)).max() < 0.02


def test_the_body_neither_floats_nor_jerks_towards_a_pin_out_of_reach():
    reached = applied(STAND, pin("LeftHand", [90], (0, 3, 1)))
    assert (reached.root_positions - STAND.root_positions)[:, 1].max() < 0.025
    assert place(reached, "LeftHand")[90, 1] > 1.85
    assert takes.rates(reached, 2).max() < 12


def test_a_straight_leg_bends_forwards_to_lift_its_foot_straight_up():
    target = place(STAND, "LeftFoot")[0] + 0.3 * Y
    lifted = applied(STAND, pin("LeftFoot", [90], target))
    assert miss(lifted, "LeftFoot", [90], target) < 1e-4
    assert place(lifted, "LeftLowerLeg")[90, 2] > 0.2
    assert quat.angle(lifted.world(joint("LeftFoot"))[1][90]) < np.radians(3)
    assert takes.rates(lifted, 2).max() < 6


@pytest.mark.parametrize("target", [(-0.12, 1.1, 0.16), (-0.2, 1.05, 0.1)])
def test_a_hanging_arm_reaches_round_the_body(target):
    hanging = STAND.replace(rotations=np.repeat(WALK.rotations[8:9], len(STAND), axis=0))
    reached = applied(hanging, pin("LeftHand", HELD, target))
    elbow, wrist = place(reached, "LeftLowerArm"), place(reached, "LeftHand")
    forearm = elbow[:, None] + np.linspace(0, 1, 6)[:, None] * (wrist - elbow)[:, None]
    assert miss(reached, "LeftHand", HELD, target) < 1e-4
    assert distance_from_spine(reached, forearm) > 0.1


def test_a_hand_holds_still_on_a_body_that_bounces():
    frames = range(60, 72)
    target = place(WALK, "LeftHand")[66] + (0.05, 0.25, 0.1)
    assert miss(applied(WALK, pin("LeftHand", frames, target)), "LeftHand", frames, target) < 5e-5


def test_a_pins_rotation_is_met_with_its_position():
    turned = np.tile(quat.about(X, 0.8), (len(HELD), 1))
    reached = applied(STAND, pin("LeftHand", HELD, (0.3, 1.2, 0.4), turned))
    assert np.allclose(reached.rotations[list(HELD), joint("LeftHand")], turned, atol=1e-5)
    assert miss(reached, "LeftHand", HELD, (0.3, 1.2, 0.4)) < 1e-4


def test_frames_far_from_every_constraint_are_unchanged():
    pose = KeyPose(100, np.array([joint("Head")]), quat.about(Y, 1.0)[None])
    met = applied(STAND, pin("LeftHand", [90], (0.2, 0.3, 0.4)), poses=(pose,))
    far = np.r_[:54, 137:180]
    assert np.array_equal(met.rotations[far], STAND.rotations[far])
    assert np.array_equal(met.root_positions[far], STAND.root_positions[far])


def test_a_key_pose_on_the_first_frame_leaves_the_velocity_there_as_it_was():
    pose = KeyPose(0, np.array([joint("Head")]), quat.about(Y, 1.0)[None])
    angles = quat.angle(applied(STAND, poses=(pose,)).rotations[:, joint("Head")])
    assert angles[0] == pytest.approx(1.0, abs=1e-5)
    assert angles[0] - angles[1] < 0.3 * np.abs(np.diff(angles)).max()


def test_steering_does_not_drag_the_feet_round_a_key_pose():
    aside = WALK.replace(root_positions=WALK.root_positions + 2 * X)
    take = take_of(Shot(WALK).unconditioned(91).key_pose(0, WALK).key_pose(90, aside))
    assert takes.slowest_toe(take, takes.toes(take)) < 0.03


def test_a_pin_near_the_end_of_a_loop_is_met():
    target = (0.3, 1.2, 4.7)
    take = take_of(Shot().reference(WALK, 133).pin("LeftHand", [120], target), loop=True)
    assert miss(take, "LeftHand", [120], target) < 1e-3
    assert np.allclose(take.rotations[0, 1:], take.rotations[-1, 1:], atol=1e-6)


def test_the_ends_of_a_loop_stay_as_they_are():
    reached = applied(STAND, pin("LeftHand", [165], (0.5, 1.2, 0.3)), loop=True)
    assert np.array_equal(reached.rotations[-2:], STAND.rotations[-2:])


def test_a_prop_without_legs_bends_and_moves_to_two_pins():
    chain = Skeleton("abcde", range(-1, 4), np.tile(0.3 * Y, (5, 1)))
    still = Clip(chain, quat.identity(90, 5), np.tile(0.3 * Y, (90, 1)), 30)
    goals = np.array([[3, 4.4, 0], [3, 4.9, 0.2]])
    pins = (Pin(j, np.array([45]), goal[None]) for j, goal in zip((2, 4), goals, strict=True))
    assert applied(still, *pins).positions([2, 4])[45] == pytest.approx(goals, abs=1e-4)
