"""Retargeting onto and from bodies whose limbs have one or two bones."""

from dataclasses import replace

import numpy as np
import pytest

from animatica import Progress, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.humanoid.roles import ARM, LEG, SIDES
from animatica.body.humanoid.virtual_joints import completed
from animatica.body.shape.volume import BodyVolume
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat
from animatica.motion.arrays import unit
from animatica.retargeting.options import FitOptions
from animatica.retargeting.pipeline import _between_humanoids
from animatica.synthesis import example_walk

from ..support import people, toys

WALK = example_walk(seconds=2)
PERSON = Humanoid.of(WALK)
KINDS = [
    ("one bone", "one bone", None),
    ("hanging", "one bone", None),
    ("collar, no hand", "no foot", None),
    ("no elbow", "no knee", None),
    ("whole", "whole", "one bone"),
]


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip((unit(a) * unit(b)).sum(axis=-1), -1, 1)))


def limb_directions(clip, parts):
    """From shoulder to wrist, or hip to ankle (T, 2, 3), in a clip on the example figure."""
    return np.diff(clip.positions(PERSON.limbs(parts)[:, ::2]), axis=2)[:, :, 0]


def bones(clip, part, *kind):
    """The world vectors (T, 2, 3) of a toy's left and right bone for a part."""
    rows = [(j, row) for j, row in enumerate(toys.toy_rows(*kind)) if row[0].endswith(part)]
    at_rest = np.array([tail - head for _, (_, _, head, tail) in rows])
    return quat.rotate(clip.world([joint for joint, _ in rows])[1], at_rest)


def peg_tips(clip, roles):
    """The lower ends (T, 2, 3) of a toy's legs of one bone."""
    return clip.positions([roles[side + "UpperLeg"] for side in SIDES]) + bones(clip, "UpperLeg")


@pytest.mark.parametrize("kind", KINDS)
def test_the_body_walks_on_the_floor_and_does_not_hop(kind):
    skeleton, _ = toys.toy(*kind)
    moved = retarget(WALK, skeleton)
    assert moved.skeleton is skeleton
    assert {*moved.contacts, *moved.resting} <= set(skeleton.names)
    assert np.abs(toys.box_bottoms(moved, skeleton).min(axis=1)).max() < 0.015
    height, source_height = (clip.root_positions[:, 1] for clip in (moved, WALK))
    assert np.ptp(height) < 1.5 * np.ptp(source_height)
    assert np.abs(np.diff(height, 2)).max() < 2 * np.abs(np.diff(source_height, 2)).max()


@pytest.mark.parametrize("arms", ["one bone", "hanging", "no elbow"])
def test_one_bone_points_from_shoulder_to_wrist_and_from_hip_to_ankle(arms):
    rotations, elbows = WALK.rotations.copy(), PERSON.limbs(ARM)[:, 1]
    rotations[:, elbows] = quat.about([0, 1, 0], np.radians([-90, 90]))
    bent = WALK.replace(rotations=rotations)
    moved = retarget(bent, toys.toy(arms)[0], contacts=0, collisions=0)
    for parts in (ARM, LEG):
        errors = degrees_between(bones(moved, parts[0], arms), limb_directions(bent, parts))
        assert errors.max() < 0.1


def test_two_bones_follow_the_sources_and_a_hand_turns_as_its_does():
    moved = retarget(WALK, toys.toy("no hand", "no foot")[0], contacts=0, collisions=0)
    for parts in (ARM, LEG):
        source = np.diff(WALK.positions(PERSON.limbs(parts)), axis=2)
        for n in (0, 1):
            own = bones(moved, parts[n], "no hand", "no foot")
            assert degrees_between(own, source[:, :, n]).max() < 0.1
    skeleton, roles = toys.toy("no elbow")
    hand = retarget(WALK, skeleton, contacts=0, collisions=0).world(roles["leftHand"])[1]
    source_hand = WALK.world(PERSON.roles["leftHand"])[1]
    assert quat.angle(quat.mul(hand, quat.inv(source_hand))).max() < 0.05


def test_pegs_with_no_mesh_are_planted():
    skeleton, roles = toys.toy(mesh=False)
    moved = retarget(WALK, skeleton)
    tips = peg_tips(moved, roles)
    planted = people.planted(people.foot_joints(WALK, PERSON.roles), WALK.fps).any(axis=2)
    assert np.median(people.speeds(tips[..., ::2], WALK.fps)[planted]) < 0.08
    assert np.abs(tips[..., 1].min(axis=1)).max() < 0.012
    assert {note.code for note in moved.notes} >= {"stiff_limbs", "arm_direction_guessed"}


def test_stiff_legs_hold_up_a_crouching_body_even_with_the_solver_off():
    rotations, legs = quat.identity(10, len(FIGURE)), PERSON.limbs(LEG)
    rotations[:, legs] = quat.about([1, 0, 0], np.radians([-45, 90, -45]))
    root = np.tile([0, 0.96 - 0.84 * (1 - np.sqrt(0.5)), 0], (10, 1))
    crouch = WALK[:10].replace(rotations=rotations, root_positions=root)
    skeleton, _ = toys.toy()
    moved = retarget(crouch, skeleton, contacts=0, collisions=0)
    assert np.abs(toys.box_bottoms(moved, skeleton).min(axis=1)).max() < 0.005


def test_the_solver_bends_no_virtual_joint():
    toy = completed(toys.toy()[0])
    bodies = BodyVolume(PERSON), BodyVolume(toy)
    fitted = _between_humanoids(WALK, *bodies, FitOptions(), Progress())
    assert len(toy.virtual) == 8
    assert quat.angle(fitted.rotations[:, list(toy.virtual)]).max() < 1e-6


def test_the_controls_work_on_stiff_limbs():
    skeleton, roles = toys.toy()
    usual, wide = (retarget(WALK, skeleton, stance_width=width) for width in (0, 0.3))
    widths = [-np.diff(peg_tips(clip, roles)[..., 0]).mean() for clip in (usual, wide)]
    assert widths[1] - widths[0] == pytest.approx(0.3, abs=0.04)
    assert np.abs(toys.box_bottoms(wide, skeleton).min(axis=1)).max() < 0.015


@pytest.mark.parametrize("mesh", [True, False])
@pytest.mark.parametrize("arms", ["one bone", "hanging"])
def test_as_a_source_it_drives_a_person_whose_feet_stay_level(arms, mesh):
    source = retarget(WALK, toys.toy(arms)[0])
    if not mesh:  # then only the motion shows whether the arms hang at rest
        source = source.replace(skeleton=replace(source.skeleton, shape=None))
    moved = retarget(source, FIGURE)
    for parts in (ARM, LEG):
        errors = degrees_between(bones(source, parts[0], arms), limb_directions(moved, parts))
        assert errors.mean() < 5
    feet = people.foot_joints(moved, PERSON.roles)
    assert np.abs(feet[:, :, 1, 1].min(axis=1) - 0.025).max() < 0.02
    assert np.abs(feet[:, :, 0, 1] - feet[:, :, 1, 1] - 0.055).mean() < 0.01
