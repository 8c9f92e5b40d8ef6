"""Sequences and constraints, as any client of the protocol sends them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animatica import AnimaticaError, read, retarget
from animatica.body.actor import Actor
from animatica.body.standard import SOMA30
from animatica.motion import quat
from animatica.solve.contacts import detect_contacts
from animatica.solve.root_motion import in_place
from animatica.synthesis import example_walk

from ..support import engine_requests, takes
from ..support.clips import max_joint_distance, random_clip
from ..support.engine_requests import arc, bridge, key_pose, path, path_error, pin, segment, take
from .test_engine import WALK, contacts_of

OWN_SLIP = takes.planted_speed(WALK, contacts_of(WALK))
PEAK = takes.rates(WALK, 2).max()
STAND = WALK.replace(
    rotations=quat.mul(
        quat.about([0, 0, 1], 0.3 * np.sin(np.arange(180) / 9)[:, None] * (np.arange(21) == 6)),
        quat.identity(180, 21),
    ),
    root_positions=np.tile(WALK.skeleton.offsets[0], (180, 1)),
)


def assert_sound(clip, slip=0.01, reference=WALK):
    footing = detect_contacts(reference, Actor.of(reference).legs)
    own = takes.planted_speed(reference, contacts_of(reference), footing.treadmill)
    assert takes.planted_speed(clip, clip.contacts) < own + slip
    assert np.mean(list(clip.contacts.values())) > 0.25
    assert takes.rates(clip, 2).max() < 1.2 * PEAK


def place(clip, name):
    return clip.positions(clip.skeleton.index(name))


def facing(clip):
    across = place(clip, "LeftUpperLeg") - place(clip, "RightUpperLeg")
    return np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))


@pytest.mark.parametrize(("speed", "radius"), [(1.15, 3), (0.6, -1.5), (1.5, 1000)])
@pytest.mark.parametrize(
    "clip",
    [WALK, in_place(WALK[:67])],
    ids=["travelling", "on the spot"],
)
def test_the_body_steps_along_a_path_at_its_pace(clip, speed, radius):
    asked = arc(200, 30, speed, radius)
    walked = take(clip, 200, asked)
    assert path_error(walked, asked) < 0.05
    assert np.degrees(np.abs(facing(walked) - asked["heading_radians"])).max() < 12
    assert not walked.notes
    assert_sound(walked, reference=clip)


def test_a_few_places_are_passed_through_facing_the_way():
    asked = path([0, 80, 160, 239], [(0, 0), (2, 1), (2, 3.5), (0, 4)])
    walked = take(WALK, 240, asked)
    assert path_error(walked, asked) < 0.001
    way = walked.root_positions[20:] - walked.root_positions[:-20]
    assert np.cos(np.arctan2(way[:, 0], way[:, 2]) - facing(walked)[10:-10]).min() > 0.9
    assert_sound(walked)


def test_one_place_and_heading_move_the_whole_take():
    free, moved = take(WALK, 120), take(WALK, 120, path([0], [(5, -2)], [np.pi / 2]))
    assert moved.root_positions[0, ::2] == pytest.approx((5, -2))
    assert facing(moved)[0] == pytest.approx(np.pi / 2, abs=0.02)
    assert np.abs(takes.rates(moved, 1) - takes.rates(free, 1)).mean() < 0.02
    assert moved.root_positions[-1, 0] > 9


@pytest.mark.parametrize("clip", [WALK, STAND], ids=["stroll", "standing"])
def test_a_sprint_gives_a_note_and_no_skating(clip):
    walked = take(clip, 150, arc(150, 30, 5, 1000))
    assert "cannot keep up with the path" in walked.notes[0]
    assert takes.planted_speed(walked, walked.contacts) < OWN_SLIP + 0.01
    assert walked.root_positions[:, 1].min() > clip.root_positions[:, 1].min() - 0.12


def test_a_key_pose_is_met_and_eased_into():
    rotations = WALK.rotations.copy()
    rotations[:, 6] = quat.about([0, 0, 1], 1.2)  # an arm up, as the walk never has it
    posed = WALK.replace(rotations=rotations)
    root = (1.0, WALK.root_positions[70, 1], 3.5)
    walked = take(WALK, 200, key_pose(posed, 70, 100, root), path([0], [(0, 0)], [0]))
    assert (
        np.degrees(quat.angle(quat.mul(walked.rotations[100], quat.inv(rotations[70])))).max() < 0.1
    )
    assert walked.root_positions[100] == pytest.approx(root, abs=1e-3)
    assert_sound(walked)


def test_a_pose_that_fills_with_rest():
    pose = {"type": "pose_keyframe", "frame": 59, "joint_rotations": {"Head": [0, 0, 0, 1]}}
    assert quat.angle(take(WALK, 60, pose | {"fill_mode": "rest"}).rotations[59]).max() < 1e-6
    assert quat.angle(take(WALK, 60, pose).rotations[59]).max() > 0.5


@pytest.mark.parametrize(
    ("clip", "joint", "frames", "target"),
    [
        (WALK, "LeftHand", [100], (1.5, 1.2, 3.5)),
        (in_place(WALK[:67]), "LeftHand", [100], (1.5, 1.2, 3.5)),
        (WALK, "RightHand", range(100, 115), (0, 0.5, 3.5)),
        (WALK, "LeftFoot", range(95, 108), (0.3, 0.09, 3.9)),
        (WALK, "RightToes", [60], (0, 0.3, 2.5)),
        (STAND, "Head", [60], (0.1, 1.4, 0.25)),
        (STAND, "Hips", [60], (0.05, 0.7, 0.0)),
        (STAND, "LeftHand", range(30, 150), (0.3, 1.2, 0.4)),
    ],
)
def test_a_pin_is_met(clip, joint, frames, target):
    pinned = take(clip, 180, pin(joint, frames, target))
    assert np.linalg.norm(place(pinned, joint)[list(frames)] - target, axis=1).max() < 0.01
    assert min(place(pinned, toes)[:, 1].min() for toes in ("LeftToes", "RightToes")) > -0.03
    assert takes.planted_speed(pinned, pinned.contacts) < OWN_SLIP + 0.06
    assert takes.rates(pinned, 2).max() < 1.6 * PEAK


def test_a_pin_out_of_reach_is_named():
    assert "'LeftHand' cannot reach" in take(WALK, 90, pin("LeftHand", [45], (0, 3, 1))).notes[0]


@pytest.mark.parametrize(
    "height",
    [
        lambda x, z: 2.0,
        lambda x, z: 0.15 * z,
        lambda x, z: 0.17 * np.clip(np.floor(z / 0.6 - 2), 0, 6),
    ],
)
def test_planted_feet_stand_on_the_ground(height):
    walked = take(WALK, 200, engine_requests.ground(height, step=0.05))
    for side in ("Left", "Right"):
        flat = walked.contacts[f"{side}Foot"] & walked.contacts[f"{side}Toes"]
        ankles, toes = place(walked, f"{side}Foot")[flat], place(walked, f"{side}Toes")[flat]
        x, _, z = ((ankles + toes) / 2).T
        assert np.quantile(np.abs(toes[:, 1] - 0.025 - height(x, z)), 0.8) < 0.015
    assert_sound(walked)


def test_references_from_other_rigs_follow_one_another_across_a_bridge():
    standing = retarget(STAND, SOMA30)
    segments = [
        segment(WALK, 90),
        bridge(30),
        segment(standing, 90, own_skeleton=True),
        segment(WALK, 60),
    ]
    shot = take(WALK, segments, transition_frames=20)
    pace = takes.rates(shot, 1)[:, 0]
    assert len(shot) == 270
    assert (pace[:70].mean(), pace[140:190].max(), pace[235:].mean()) == pytest.approx(
        (1.15, 0, 1.15), abs=0.15
    )
    assert_sound(shot, slip=0.015)


def test_each_segment_has_its_own_seed_and_a_transition_its_length():
    def shot(seed, **options):
        return take(WALK, [segment(WALK, 150, seed=1), segment(WALK, 150, seed=seed)], **options)

    assert max_joint_distance(shot(2)[:100], shot(3)[:100]) < 1e-3
    assert max_joint_distance(shot(2)[200:], shot(3)[200:]) > 0.05
    parts = [segment(WALK, 60), segment(STAND, 60)]
    cut, blend = (takes.rates(take(WALK, parts, transition_frames=n), 2).max() for n in (0, 30))
    assert blend < 1.2 * PEAK < cut


def test_with_no_reference_a_person_strolls_or_moves_between_keys():
    assert takes.rates(take(WALK, [bridge(60)]), 1)[:, 0].mean() > 0.8
    keyed = take(WALK, [bridge(60)], key_pose(STAND, 14, 0), key_pose(STAND, 42, 59))
    assert np.allclose(keyed.rotations[[0, 59]], STAND.rotations[[14, 42]], atol=1e-6)


@pytest.mark.parametrize("fps", [8, 24, 120])
def test_constraints_count_frames_at_the_requests_rate(fps):
    asked = arc(5 * fps, fps, 1.1, 4)
    walked = take(example_walk(60), 5 * fps, asked, fps=fps)
    assert (len(walked), walked.fps, path_error(walked, asked) < 0.05) == (5 * fps, fps, True)


@given(st.integers(0, 10_000), st.integers(1, 60), st.booleans(), st.booleans())
def test_any_body_takes_any_directions(seed, frames, loop, person):
    rng = np.random.default_rng(seed)
    clip = WALK[: int(rng.integers(2, 90))] if person else random_clip(seed)
    some = [np.unique(rng.integers(0, frames, rng.integers(1, 5))).tolist() for _ in range(3)]
    constraints = [
        path(
            some[0],
            rng.normal(0, seed % 3, (len(some[0]), 2)),
            rng.normal(0, 2, len(some[0])) if seed % 2 else None,
        ),
        pin(str(rng.choice(clip.skeleton.names)), some[1], rng.normal(size=3)),
        key_pose(clip, 1, some[2][0], rng.normal(size=3) if seed % 5 else None),
        {"type": "ground_height", "points": rng.normal(size=(5, 3)).tolist()},
    ]
    chosen = [constraint for constraint in constraints if rng.random() < 0.6]
    segments = [segment(clip, frames)] + [bridge(1), segment(clip, 2)] * (
        not loop and seed % 4 == 0
    )
    made = take(clip, segments, *chosen, loop=loop, variation=float(rng.choice([0, 0.5, 1])))
    assert len(made) == sum(each["duration_frames"] for each in segments)


def test_a_constraint_that_is_no_number_is_named():
    with pytest.raises(AnimaticaError, match=r"root_path.positions_xz\[0\]\[1\] is nan"):
        take(WALK, 30, path([0], [(0, np.nan)]))


def test_a_loop_climbs_a_ramp_smoothly():
    walked = take(WALK, 133, engine_requests.ground(lambda x, z: 0.2 * z, step=0.05), loop=True)
    toes = place(walked, "LeftToes")
    assert (toes[:, 1] - 0.2 * toes[:, 2]).min() > -0.03
    own = np.abs(np.diff(WALK.root_positions[:, 1])).max()
    assert np.abs(np.diff(walked.root_positions[:, 1])).max() < 2 * own + 0.2 * 1.2 / 30


def test_a_key_pose_that_faces_aside_turns_the_body_only_for_a_moment():
    aside = WALK.rotations.copy()
    aside[:, 0] = quat.mul(quat.about([0, 1, 0], 1.5), aside[:, 0])
    asked = path([0, 179], [(0, 0), (0, 4)])
    walked = take(WALK, 180, asked, key_pose(WALK.replace(rotations=aside), 0, 90))
    assert np.abs(facing(walked)[[20, 160]]).max() < 0.3 < 1.3 < facing(walked)[90]
    assert path_error(walked, asked) < 0.05


def test_a_walk_on_the_spot_travels_between_walks_that_do():
    shot = take(WALK, [segment(clip, 60) for clip in (WALK, in_place(WALK[:67]), WALK)])
    assert takes.rates(shot, 1)[:, 0].min() > 0.7


@pytest.mark.parametrize(("action", "speed"), [("Walk", 1.5), ("Run", 2.5)])
def test_an_animal_on_the_spot_follows_a_path(data, action, speed):
    fox, asked = read(data / "characters/fox.glb", action=action), arc(120, 24, speed, 5)
    assert path_error(take(fox, 120, asked), asked) < 0.05


@pytest.mark.parametrize("way", [(0, 2), (2, 0), (0, -2), (0, 0.6)])
def test_with_no_reference_a_person_walks_between_placed_key_poses(way):
    here = WALK.root_positions[0] + (5, 0, 1)
    there = here + np.array([way[0], 0, way[1]])
    walked = take(WALK, [bridge(91)], key_pose(WALK, 0, 0, here), key_pose(WALK, 0, 90, there))
    assert np.abs(walked.root_positions[[0, 90]] - [here, there]).max() < 0.01
    assert takes.slowest_toe(walked, takes.toes(walked)) < 0.25 * np.linalg.norm(way) / 3 + 0.03
    for toes in ("LeftToes", "RightToes"):
        assert np.ptp(place(walked, toes)[:, 1]) > 0.03


def test_with_no_reference_a_person_walks_up_to_a_far_pin():
    target = (1, 1.1, 2.5)
    walked = take(WALK, [bridge(91)], path([0], [(0, 0)], [0]), pin("LeftHand", [90], target))
    assert place(walked, "LeftHand")[90] == pytest.approx(target, abs=0.01)
    assert walked.root_positions[0, ::2] == pytest.approx((0, 0), abs=0.01)
