"""Takes respect the shape of the character's mesh, whichever engine makes them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from animatica import Clip, Shot, generate, retarget
from animatica.motion import quat, space
from animatica.motion.arrays import X, Y, Z
from animatica.motion.body_shape import BodyShape
from animatica.synthesis import example_walk

from ..support import takes
from ..support.clips import max_joint_distance
from ..support.performer import performer

WALK = example_walk()[:100]
SLIM = WALK.skeleton
BELLY = np.array([0.26, 0.15, 0.16])  # half the size of the box round each joint of the trunk
CORNERS = np.array(list(product((-1, 1), repeat=3)))


def stout_shape():
    """A box round each bone of the figure: a wide trunk, thin limbs, and soles at height 0."""
    rest, skin = SLIM.rest_positions, {}
    for joint, name in enumerate(SLIM.names):
        children = SLIM.children[joint]
        tip = rest[children[0]] if children else rest[joint] + SLIM.offsets[joint] / 3
        points = np.vstack([end + 0.03 * CORNERS for end in (rest[joint], tip)])
        if name in ("Hips", "Spine", "Chest"):
            points = rest[joint] + CORNERS * BELLY
        if name.endswith(("Foot", "Toes")):
            points[np.tile(CORNERS[:, 1], 2) < 0, 1] = 0.0
        skin[name] = points - rest[joint]
    return BodyShape(skin, {})


STOUT = replace(SLIM, shape=stout_shape())


def in_hips_frame(clip, name):
    hips, rotations = clip.world(0)
    return quat.rotate(quat.inv(rotations), clip.positions(SLIM.index(name)) - hips)


def depth_in_belly(clip):
    """How deep (T,) the deepest elbow or wrist is in the box round the hips, in metres."""
    names = [side + part for side in ("Left", "Right") for part in ("LowerArm", "Hand")]
    points = np.array([in_hips_frame(clip, name) for name in names])
    return (BELLY - np.abs(points)).min(axis=2).max(axis=0)


def lowest(clip):
    """The height (T,) of the lowest corner of the boxes."""
    positions, rotations = clip.world()
    corners = [
        positions[:, j, None] + quat.rotate(rotations[:, j, None], STOUT.shape.skin[name])
        for j, name in enumerate(SLIM.names)
    ]
    return np.concatenate(corners, axis=1)[..., 1].min(axis=1)


def sunk(clip, depth):
    return clip.replace(root_positions=clip.root_positions - depth * Y)


def text_shot(frames=100, rig=STOUT, **more):
    return Shot(rig, **more).text("walk", frames)


def take_from(motion, shot, retargets=True, **options):
    with performer(motion, retargets) as server:
        return generate(shot, server=server.url, **options)[0]


def test_the_plain_walk_is_in_the_belly():
    assert depth_in_belly(WALK).max() > 0.02


@pytest.mark.parametrize("retargets", [True, False], ids=["retargets", "its own skeleton"])
def test_a_servers_take_has_its_arms_out_of_the_body_on_their_own_sides(retargets):
    take = take_from(retarget(WALK, "soma30"), text_shot(), retargets)
    assert take.skeleton.shape is STOUT.shape
    assert depth_in_belly(take).max() < -0.01
    assert in_hips_frame(take, "LeftHand")[:, 0].min() > 0.15
    assert in_hips_frame(take, "RightHand")[:, 0].max() < -0.15
    assert takes.rates(take, 2).max() < 1.15 * takes.rates(WALK, 2).max()


def test_the_built_in_engines_stroll_has_its_arms_out_of_the_body():
    (take,) = generate(Shot(STOUT).unconditioned(100), seed=1)
    assert depth_in_belly(take).max() < -0.01


def test_a_rig_without_a_mesh_gets_the_take_as_it_was_made():
    assert max_joint_distance(take_from(WALK, text_shot(rig=SLIM)), WALK) < 1e-5


@pytest.mark.parametrize("floor", [0.0, 2.0, -1.0])
def test_a_sunken_take_is_lifted_straight_onto_the_floor(floor):
    rig = STOUT.shifted(floor * Y)
    take = take_from(sunk(WALK, 0.05), text_shot(rig=rig, floor=floor))
    assert -0.008 < (lowest(take) - floor).min() <= (lowest(take) - floor).max() < 0.02
    assert np.abs(take.root_positions - WALK.root_positions)[:, ::2].max() < 1e-5
    for name in ("LeftFoot", "RightFoot"):
        moves = take.positions(SLIM.index(name)) - WALK.positions(SLIM.index(name))
        is_still = takes.rates(WALK, 1)[:, SLIM.index(name)] < 0.05
        assert np.abs(moves[1:][is_still][:, ::2]).max() < 5e-4


@pytest.mark.parametrize("height", [-0.04, 0.0, 2.0, -3.0])
def test_a_replayed_reference_keeps_its_own_overlap(height):
    reference = space.shifted(WALK.replace(skeleton=STOUT), height * Y)
    (take,) = generate(reference, seed=1, variation=0)
    assert max_joint_distance(take, reference) < 1e-3


def test_a_take_may_be_as_deep_as_its_reference_but_no_deeper():
    rotations = WALK.rotations.copy()
    for name, sign in (("LeftUpperArm", -1), ("RightUpperArm", 1)):
        arm = SLIM.index(name)
        rotations[:, arm] = quat.mul(quat.about(Z, 0.12 * sign), rotations[:, arm])
    deeper, own = WALK.replace(rotations=rotations), depth_in_belly(WALK).max()
    take = take_from(deeper, Shot().reference(WALK.replace(skeleton=STOUT)))
    assert own - 0.01 < depth_in_belly(take).max() < own + 0.015 < depth_in_belly(deeper).max()


def test_frames_far_from_an_overlap_are_as_the_engine_made_them():
    rotations = quat.identity(150, len(SLIM))
    lowered = -1.5 * np.exp(-(((np.arange(150) - 75) / 10) ** 2))
    rotations[:, SLIM.index("LeftUpperArm")] = quat.about(Z, lowered)
    flap = Clip(SLIM, rotations, np.tile(SLIM.offsets[0], (150, 1)), 30)
    take = take_from(flap, text_shot(150))
    assert depth_in_belly(take).max() < 0 < depth_in_belly(flap).max()
    assert max_joint_distance(take[:40], flap[:40]) < 1e-6


def test_key_poses_and_pins_hold_where_the_rest_gives_way():
    hand, held = SLIM.index("RightHand"), range(20, 30)
    targets = WALK.positions(hand)[20:30]
    take = take_from(WALK, text_shot().key_pose(70, WALK[70:]).pin("RightHand", held, targets))
    assert max_joint_distance(take[70:71], WALK[70:71]) < 1e-4
    assert np.abs(take.positions(hand)[20:30] - targets).max() < 1e-4
    assert depth_in_belly(take)[np.r_[:10, 40:50, 90:100]].max() < 0
    assert takes.rates(take, 2).max() < 1.15 * takes.rates(WALK, 2).max()


def test_an_arm_does_not_dart_into_a_key_pose_that_has_it_in_the_body():
    take = take_from(WALK, text_shot().key_pose(70, WALK[70:]))
    assert max_joint_distance(take[69:72], WALK[69:72]) < 0.02


def test_a_hand_that_reaches_through_the_floor_is_lifted_out():
    rotations = quat.identity(30, len(SLIM))
    rotations[:, 0] = quat.about(X, np.pi / 2)  # face down, with an arm that points into the floor
    rotations[:, SLIM.index("LeftUpperArm")] = quat.about(Y, -0.8)
    lying = Clip(SLIM, rotations, np.tile(0.22 * Y, (30, 1)), 30)
    assert lowest(lying).min() < -0.15
    assert lowest(take_from(lying, text_shot(30))).min() > -0.01


def test_a_loop_stays_closed():
    (cycle,) = generate(WALK, seed=1, duration_frames=68, loop=True)
    take = take_from(sunk(cycle, 0.03), text_shot(68), loop=True)
    assert depth_in_belly(take).max() < -0.01
    assert np.allclose(take.rotations[0], take.rotations[-1], atol=1e-6)
    assert take.root_positions[0, 1] == pytest.approx(take.root_positions[-1, 1], abs=1e-6)
    assert takes.rates(take, 2, True).max() < 1.15 * takes.rates(cycle, 2, True).max()


def test_a_take_goes_down_a_ramp_below_its_floor():
    x, z = np.meshgrid(np.arange(-1, 2, 0.1), np.arange(-1, 8, 0.05))
    ramp = np.stack([x, -0.15 * z, z], axis=-1).reshape(-1, 3)
    shots = (Shot().reference(WALK.replace(skeleton=rig)).ground(ramp) for rig in (STOUT, SLIM))
    shaped, bare = (generate(shot, seed=1)[0] for shot in shots)
    assert max_joint_distance(shaped, bare) < 0.03


def test_the_shape_is_not_sent():
    with performer(WALK) as server:
        for rig in (STOUT, SLIM):
            generate(Shot().reference(WALK.replace(skeleton=rig)), server=server.url, seed=1)
    assert server.posts[0] == server.posts[1]


@pytest.mark.parametrize("source", ["server", "reference", "stroll"])
def test_fingers_that_a_take_does_not_move_are_left_to_the_rig(source):
    shot = Shot("soma77")
    if source == "server":
        take = take_from(WALK, shot.text("walk", 30), retargets=False)
    else:
        shot = shot.reference(WALK, 30) if source == "reference" else shot.unconditioned(30)
        (take,) = generate(shot, seed=1)
    assert "LeftHandIndex2" in take.resting
