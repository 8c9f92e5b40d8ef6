import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animatica import AnimaticaError, Progress, generate, read
from animatica.body.actor import Actor
from animatica.motion import quat
from animatica.motion.resample import resample
from animatica.solve.contacts import detect_contacts
from animatica.solve.root_motion import in_place
from animatica.synthesis import engine, example_walk
from animatica.synthesis.options import SynthesisOptions, SynthesisSegment

from ..support import takes
from ..support.clips import max_joint_distance, random_clip

WALK = example_walk()


def synthesize(clip, frames, seeds, **options):
    return engine.synthesize(
        [SynthesisSegment(clip, frames, seeds)], SynthesisOptions(clip.fps, **options), Progress()
    )


def speeds(clip, order=1):
    return np.linalg.norm(np.diff(clip.positions(), order, axis=0), axis=-1) * clip.fps**order


def test_the_example_walk_is_believable():
    positions, names = WALK.positions(), WALK.skeleton.names
    toes = [names.index("LeftToes"), names.index("RightToes")]
    assert positions[..., 1].min() > 0.02
    planted = speeds(WALK)[:, toes] < 0.01
    assert 0.35 < planted.mean() < 0.6
    assert (positions[1:, toes, 1][planted] < 0.026).all()
    assert 1.0 < speeds(WALK)[:, 0].mean() < 1.3
    assert 0.02 < np.ptp(positions[:, 0, 1]) < 0.07
    hand, foot = (
        positions[:, names.index(name), 2] - positions[:, 0, 2] for name in ("LeftHand", "LeftFoot")
    )
    assert np.corrcoef(hand, foot)[0, 1] < -0.7


@given(st.integers(0, 10_000), st.integers(1, 200))
def test_any_skeleton_any_length_from_where_the_reference_starts(seed, frames):
    clip = random_clip(seed)
    (take,) = synthesize(clip, frames, [seed])
    assert (len(take), take.fps, take.skeleton) == (frames, clip.fps, clip.skeleton)
    assert max_joint_distance(take[:1], clip[:1]) < 1e-6


def test_a_seed_repeats_and_another_differs():
    first, again, other = (generate(WALK, duration_frames=300, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first.rotations, again.rotations)
    assert max_joint_distance(in_place(first), in_place(other)) > 0.1


def test_without_a_seed_a_note_says_how_to_repeat_the_take():
    (take,) = generate(WALK)
    assert max_joint_distance(take, generate(WALK, seed=int(take.notes[0].split()[1]))[0]) == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_long_walk_is_new_yet_smooth_and_never_stalls(seed):
    (take,) = synthesize(WALK, 1800, [seed])
    assert max_joint_distance(take[:180], WALK) > 0.05
    assert speeds(take).mean() == pytest.approx(speeds(WALK).mean(), rel=0.1)
    assert speeds(take, 2).max() < 1.3 * speeds(WALK, 2).max()
    assert np.diff(take.root_positions[::30, 2]).min() > 0.8


def test_a_single_cycle_goes_on_cycling():
    (take,) = synthesize(WALK[:33], 300, [0])
    assert take.root_positions[-1, 2] == pytest.approx(11.5, abs=1)
    assert speeds(take, 2).max() < 1.3 * speeds(WALK, 2).max()


@pytest.mark.parametrize("seed", range(4))
def test_motion_on_the_spot_stays_there(seed):
    (take,) = synthesize(in_place(WALK), 3000, [seed])
    assert np.ptp(take.root_positions, axis=0).max() < 0.15
    assert quat.angle(take.rotations[:, 0]).max() < 0.5


def test_a_still_reference_gives_a_still_take():
    still = WALK.replace(
        rotations=WALK.rotations[[0] * 40], root_positions=WALK.root_positions[[0] * 40]
    )
    assert speeds(synthesize(still, 90, [0])[0]).max() < 1e-6


@pytest.mark.parametrize("fps", [12, 24000 / 1001, 120])
def test_takes_come_back_at_the_references_rate(fps):
    (take,) = generate(example_walk(fps, 3), duration_frames=round(5 * fps), seed=0)
    assert (take.fps, len(take)) == (fps, round(5 * fps))
    assert take.root_positions[-1, 2] == pytest.approx(5.6, abs=0.6)


def contacts_of(clip):
    return detect_contacts(clip, Actor.of(clip).legs).by_joint()


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize(
    "name", ["cmu_12_01_walk", "mixamo_walk_in_circle", "cmu_05_03_dance", "elephant_quadruped"]
)
def test_real_takes_cover_their_reference_with_planted_feet_and_no_jerk(data, name, loop):
    clip = read(data / f"bvh/{name}.bvh").replace(translations=None)
    own, toes = takes.planted_speed(clip, contacts_of(clip)), takes.toes(clip)
    for take in generate(clip, duration_frames=2 * len(clip), seed=1, samples=2, loop=loop):
        assert takes.coverage(clip, take) > 0.9
        assert takes.longest_copy(clip, take) < 0.8 * len(clip) / clip.fps
        assert takes.planted_speed(take, take.contacts) < own + 0.015
        assert takes.slowest_toe(take, toes) < takes.slowest_toe(clip, toes) + 0.02
        assert takes.rates(take, 2, loop).max() < 1.2 * takes.rates(clip, 2).max()


@pytest.mark.parametrize("frames", [1, 2, 3, 34, 100, 400])
@pytest.mark.parametrize("clip", [WALK, in_place(WALK[:34])], ids=["travelling", "on the spot"])
def test_a_loop_closes_in_pose_and_speed(clip, frames):
    (take,) = generate(clip, duration_frames=frames, seed=frames, loop=True)
    first, last = take.positions()[[0, -1]]
    travel = (last[0] - first[0]) * (1, 0, 1)
    assert np.abs(last - first - travel).max() < 1e-5
    assert clip is WALK or np.abs(travel).max() < 1e-5
    if frames > 30:
        assert takes.rates(take, 2, loop=True).max() < 1.2 * takes.rates(clip, 2).max()
        assert takes.rates(take, 1).mean() == pytest.approx(takes.rates(clip, 1).mean(), rel=0.15)


def test_no_variation_is_the_reference_itself_and_then_more():
    short, long = (generate(WALK, duration_frames=n, seed=n, variation=0)[0] for n in (100, 400))
    assert max_joint_distance(short, WALK[:100]) < 1e-3
    assert max_joint_distance(long[:170], WALK[:170]) < 1e-3
    assert (
        max_joint_distance(long[:180], WALK) < 0.05
    )  # its last third of a second leads into what follows
    assert speeds(long, 2).max() < 1.2 * speeds(WALK, 2).max()
    assert (
        max_joint_distance(long, generate(WALK, duration_frames=400, seed=5, variation=0)[0]) == 0
    )


def test_full_variation_puts_other_moments_of_the_upper_body_on_the_legs():
    def novelty(variation):
        (take,) = generate(WALK, duration_frames=400, seed=3, variation=variation)
        legs = [j for j, name in enumerate(WALK.skeleton.names) if "Leg" in name or j < 3]
        head = [WALK.skeleton.index(name) for name in ("Neck", "Head")]
        new, own = take.rotations[:, None], WALK.rotations
        nearest = np.abs(new[:, :, legs] - own[:, legs]).sum(axis=(2, 3)).argmin(axis=1)
        assert speeds(take, 2).max() < 1.2 * speeds(WALK, 2).max()
        return np.abs(take.rotations[:, head] - own[nearest][:, head]).mean()

    assert novelty(1) > 1.3 * novelty(0.5)


def test_a_variation_out_of_range_is_refused():
    with pytest.raises(AnimaticaError, match="from 0 to 1"):
        generate(WALK, variation=2)


@pytest.mark.parametrize("frames", [2, 8, 16, 24, 36])
def test_a_loop_shorter_than_a_stride_says_what_would_fit(frames):
    (take,) = generate(example_walk(120, 4), duration_frames=frames, seed=1, loop=True)
    assert int(take.notes[-1].split()[-2]) == pytest.approx(132, abs=4)


def test_closing_a_cycle_adds_no_kick(data):
    clip = read(data / "bvh/makehuman_walk_zup.bvh")
    (take,) = generate(clip, duration_frames=96, seed=1, loop=True)
    toes = takes.toes(clip)
    assert take.positions(toes)[..., 1].max() < clip.positions(toes)[..., 1].max() + 0.05


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("first", [0, 4, 28, 78, 80])
def test_a_take_of_a_short_reference_is_within_the_bound_or_says_by_how_much(data, first, loop):
    dance = resample(read(data / "bvh/cmu_05_03_dance.bvh"), 30)[first : first + 20]
    for take in generate(dance, duration_frames=150, seed=1, samples=2, loop=loop):
        ratio = speeds(take, 2).max() / speeds(dance, 2).max()
        if ratio > 1.11:  # the request rounds the reference to 4 decimals
            (said,) = (note.figures for note in take.notes if note.code == "peak_acceleration")
            assert said["peak_m_s2"] / said["reference_peak_m_s2"] == pytest.approx(ratio, rel=0.02)
        if first >= 78:  # the toes jerk here, and the hips' turn must be smoothed with the legs
            assert ratio < 1.25
