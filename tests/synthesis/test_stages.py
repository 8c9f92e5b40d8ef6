"""Each stage of synthesis, judged by the geometry of takes made through the public API."""

import numpy as np
import pytest

from animatica import Clip, Shot, generate
from animatica.motion import quat
from animatica.motion.arrays import X, Y, Z
from animatica.motion.resample import rotations_at, values_at
from animatica.solve.root_motion import in_place
from animatica.synthesis import example_walk

from ..support import takes

WALK = example_walk()
CYCLE = 33  # frames in a left and a right step of the walk
SHOULDER, ELBOW = (WALK.skeleton.index(name) for name in ("LeftUpperArm", "LeftLowerArm"))


def shot(frames, reference=WALK):
    return Shot().reference(reference, frames)


def straight_path(frames, speed, reference=WALK):
    return shot(frames, reference).path(range(frames), np.outer(np.arange(frames) / 30 * speed, Z))


def take_of(shot, **options):
    return generate(shot, seed=1, **options)[0]


def position(clip, name):
    return clip.positions(clip.skeleton.index(name))


def left_foot_lead(clip):
    """How far the left foot is ahead of the right along +Z (T,), in metres."""
    return (position(clip, "LeftFoot") - position(clip, "RightFoot"))[:, 2]


def step_frames(clip):
    """The frames on which one foot passes the other."""
    return np.flatnonzero(np.diff(np.sign(left_foot_lead(clip))))


def acceleration_ratio(take, reference, loop=False):
    return takes.rates(take, 2, loop).max() / takes.rates(reference, 2).max()


def has_note(take, code):
    return any(note.code == code for note in take.notes)


def arm_motion(shoulder_angles, elbow_angles):
    """The figure standing still, except that it raises and bends its left arm."""
    frames = len(shoulder_angles)
    rotations = quat.identity(frames, len(WALK.skeleton))
    rotations[:, SHOULDER] = quat.about(Z, shoulder_angles)
    rotations[:, ELBOW] = quat.about(Y, -elbow_angles)
    return Clip(WALK.skeleton, rotations, np.tile(WALK.skeleton.offsets[0], (frames, 1)), 30)


def time_warped(clip, frames):
    """The clip sampled at these fractional frames."""
    keys = np.arange(len(clip), dtype=float)
    rotations = rotations_at(keys, clip.rotations, frames)
    return Clip(clip.skeleton, rotations, values_at(keys, clip.root_positions, frames), clip.fps)


TIME = np.arange(120) / 30
# The arm never comes back to a pose, so every transition has a jump to hide.
WAVE = arm_motion(0.6 * np.sin(2 * TIME) + 0.3 * TIME - 0.6, 0.6 + 0.5 * np.sin(3.1 * TIME))


def test_transitions_add_no_jolt():
    assert acceleration_ratio(take_of(shot(300, WAVE)), WAVE) < 1.3


def test_the_acceleration_limit_smooths_takes_of_half_a_stride():
    assert acceleration_ratio(take_of(shot(120, WALK[5:25])), WALK[5:25]) < 1.5


def test_a_take_is_within_the_acceleration_limit_or_has_a_note():
    take = take_of(shot(75, WAVE), loop=True)
    assert acceleration_ratio(take, WAVE) < 1.105 or has_note(take, "peak_acceleration")


def test_transitions_do_not_bend_an_elbow_backwards():
    bends = 1.2 * np.maximum(np.sin(3.1 * TIME), 0) ** 2 * (0.3 + TIME / 4)
    take = take_of(shot(400, arm_motion(0.6 * np.sin(2 * TIME) + 0.3 * TIME - 0.6, bends)))
    assert quat.twist(take.rotations[:, ELBOW], Y).max() < np.radians(5)


def test_the_tempo_of_a_single_cycle_drifts():
    steps = step_frames(take_of(shot(400, WALK[: CYCLE + 1])))
    assert np.ptp(steps[6:] - steps[:-6]) > 4


@pytest.mark.parametrize("frames", [20, 21], ids=["open", "closed"])
def test_a_cycle_keeps_its_period(frames):
    phase = np.arange(200) / 20 * 2 * np.pi
    cycling = arm_motion(np.cos(phase), 0.6 + 0.5 * np.cos(3 * phase))
    take = take_of(shot(200, cycling[:frames]), variation=0)
    assert np.abs(take.positions() - cycling.positions()).max() < 0.4


def test_a_faster_path_gets_quicker_steps():
    slow, fast = (len(step_frames(take_of(straight_path(180, speed)))) for speed in (0.6, 1.5))
    assert fast >= slow + 2


def test_a_slow_path_gets_short_steps_under_the_body():
    take = take_of(straight_path(180, 0.35))
    assert np.abs(left_foot_lead(take)).max() < 0.37


def test_a_slow_path_plays_the_slow_part_of_the_reference():
    tempo = np.interp(np.arange(300), [130, 160], [1, 0.4])
    slowing = time_warped(example_walk(30, 8), np.cumsum(tempo))
    assert len(step_frames(take_of(straight_path(150, 0.45, slowing)))) <= 5


def test_planted_feet_neither_slide_nor_pivot_on_a_curve():
    angles = np.arange(180) / 54
    curve = np.outer(2 - 2 * np.cos(angles), X) + np.outer(2 * np.sin(angles), Z)
    take = take_of(shot(180).path(range(180), curve))
    assert takes.foot_slide(take) < 0.04
    ankle = position(take, "LeftFoot")
    x, _, z = (position(take, "LeftToes") - ankle).T
    yaw_rates = np.abs(np.diff(np.unwrap(np.arctan2(x, z)))) * take.fps
    flat = ankle[:, 1] < ankle[:, 1].min() + 0.01
    assert np.median(yaw_rates[flat[1:] & flat[:-1]]) < 0.2


def test_a_cycle_on_the_spot_with_an_uneven_pace_follows_a_path():
    phase = np.arange(CYCLE + 1) / CYCLE
    uneven = phase + 0.055 * (np.sin(4 * np.pi * phase + 1) - np.sin(1))
    cycle = time_warped(in_place(WALK[: CYCLE + 1]), CYCLE * uneven)
    assert take_of(straight_path(120, 1.1, cycle)).root_positions[-1, 2] > 4


@pytest.mark.parametrize("source", [50, 66])
def test_the_steps_round_a_key_pose_are_in_phase_with_it(source):
    take = take_of(shot(150).key_pose(90, WALK[source:], placed=False))
    expected = left_foot_lead(WALK)[source - 10 : source + 11]
    assert np.abs(left_foot_lead(take)[80:101] - expected).max() < 0.4


def test_a_key_pose_out_of_reach_is_struck_where_the_body_is():
    far = WALK[:1].replace(root_positions=WALK.root_positions[:1] + 9 * Z)
    take = take_of(shot(90).key_pose(0, WALK).key_pose(60, far))
    assert takes.rates(take, 1)[:, 0].max() < 4
    assert has_note(take, "key_pose_displaced")


@pytest.mark.parametrize("first", [80, 88])
def test_a_pinned_foot_is_the_one_that_the_body_stands_on(first):
    frames, target = range(first, first + 14), (0.3, 0.08, 0.038 * (first + 7))
    take = take_of(shot(150).pin("LeftFoot", frames, target))
    assert np.abs(position(take, "LeftFoot")[frames] - target).max() < 0.005
    assert np.ptp(position(take, "RightFoot")[frames, 2]) > 0.35


def test_the_body_walks_over_to_a_pin():
    target = (1.5, 1.2, 3.5)
    take = take_of(shot(150).pin("LeftHand", [100], target))
    assert position(take, "LeftHand")[100] == pytest.approx(target, abs=0.01)


def test_a_segment_ends_in_step_with_the_next():
    take = take_of(shot(105).reference(WALK, 60))
    before_a_cycle = left_foot_lead(WALK)[CYCLE - 10 : CYCLE]
    assert np.abs(left_foot_lead(take)[95:105] - before_a_cycle).max() < 0.4


@pytest.mark.parametrize("frames", [45, 84])
def test_a_loop_of_no_whole_number_of_strides_keeps_its_feet_planted(frames):
    assert takes.foot_slide(take_of(shot(frames), loop=True)) < 0.035


def test_a_loop_of_a_curved_walk_is_straightened_all_along():
    yaws = quat.about(Y, 0.5 * np.arange(len(WALK)) / 30)
    rotations, root = WALK.rotations.copy(), WALK.root_positions
    rotations[:, 0] = quat.mul(yaws, rotations[:, 0])
    steps = quat.rotate(yaws, np.diff(root, axis=0, prepend=root[:1]))
    curved = WALK.replace(rotations=rotations, root_positions=root[0] + np.cumsum(steps, axis=0))
    take = take_of(shot(133, curved), loop=True)
    assert np.ptp(np.unwrap(quat.twist(take.rotations[:, 0], Y))) < 0.9


def test_the_hips_climb_stairs_and_the_toes_clear_them():
    def height(z):
        return 0.17 * np.clip(np.floor(z / 0.6 - 2), 0, 6)

    x, z = np.meshgrid(np.arange(-1, 2, 0.1), np.arange(-1, 8, 0.05))
    take = take_of(shot(150).ground(np.stack([x, height(z), z], axis=-1).reshape(-1, 3)))
    hips, toes = take.root_positions, take.positions(takes.toes(take))
    assert (hips[:, 1] - height(hips[:, 2])).min() > 0.6
    assert (toes[..., 1] - height(toes[..., 2]) < -0.02).mean() < 0.03
    assert takes.foot_slide(take, ground=lambda x, z: height(z)) < 0.1


@pytest.mark.parametrize(
    ("directed", "code"),
    [
        (shot(60).ground([(0, 0, 0), (0, 0, 0.5)]), "no_ground"),
        (shot(90, WAVE).path([0, 10], np.zeros((2, 3)), [0, 3]), "heading_missed"),
    ],
    ids=["ground", "heading"],
)
def test_what_the_reference_cannot_do_is_noted(directed, code):
    assert has_note(take_of(directed), code)


def test_a_loop_that_must_stay_steps_in_place_with_a_note():
    assert has_note(take_of(straight_path(120, 0), loop=True), "steps_in_place")
