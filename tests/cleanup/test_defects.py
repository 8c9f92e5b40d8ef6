"""Planted defects are found and repaired; acting is left alone."""

import numpy as np
import pytest

import animatica
from animatica import Clip, read
from animatica.body.humanoid import Humanoid
from animatica.cleanup import repair
from animatica.motion import quat
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support import flaws, people, slow
from ..support.clips import max_joint_distance, random_clip
from ..support.flaws import Planter, joint_errors

WALKS = {fps: example_walk(seconds=6, fps=fps) for fps in (30, 120)}
WALK = WALKS[30]
ROLES = Humanoid.of(WALK).roles


def planted(clip, method, size):
    """A flaw from that method of `Planter`, with the first seed that moves a joint by 6 cm."""
    for seed in range(30):
        flaw = getattr(Planter(clip, seed), method)(size)
        if flaw and joint_errors(flaw.clip, clip).max() > 0.06:
            return flaw
    raise AssertionError("no seed gives a visible flaw")


def turned(clip, name, frames, degrees, axis=(1, 0, 0)):
    """The clip with one joint rotated about a local axis on these frames."""
    rotations, joint = clip.rotations.copy(), clip.skeleton.index(name)
    rotations[frames, joint] = quat.mul(
        rotations[frames, joint], quat.about(axis, np.radians(degrees))
    )
    return clip.replace(rotations=rotations)


def raised(clip, metres):
    return clip.replace(root_positions=clip.root_positions + np.array([0, metres, 0]))


def kinds(clip, **options):
    return [defect.kind for defect in animatica.check(clip, **options)]


def assert_only_named_changed(before, done):
    """Joints and frames that no step of the repair names are the same, bit for bit."""
    named = np.zeros(before.rotations.shape[:2], bool)
    for step in done.plan.steps:
        named[
            step.frames[0] : step.frames[1] + 1, list(map(before.skeleton.index, step.joints))
        ] = True
    assert np.array_equal(done.clip.rotations[~named], before.rotations[~named])
    assert np.array_equal(done.clip.local_offsets()[~named], before.local_offsets()[~named])


@pytest.mark.parametrize("fps", [30, slow(120)])
@pytest.mark.parametrize(
    ("method", "size", "removed"),
    [
        ("pop", 30, 0.95),
        ("pop", 180, 0.95),
        ("jitter", 4, 0.6),
        ("dropout", 0.15, 0.8),
        ("root_jump", 0.3, 0.95),
        ("root_drift", 0.15, 0.8),
        ("floor_gap", 0.1, 0.8),
        ("floor_penetration", 0.1, 0.8),
        ("foot_slide", 0.15, 0.6),
        ("backward_limb", 40, 0.95),
        ("stretched_bone", 10, 0.99),
    ],
)
def test_a_planted_defect_is_found_and_repaired(method, size, removed, fps):
    truth = WALKS[fps]
    flaw = planted(truth, method, size)
    done = repair(flaw.clip)
    assert flaw.found_in(done.before)
    assert not done.after
    assert (
        joint_errors(done.clip, truth).sum() < (1 - removed) * joint_errors(flaw.clip, truth).sum()
    )
    assert_only_named_changed(flaw.clip, done)
    assert max_joint_distance(animatica.clean(done.clip), done.clip) == 0
    assert max_joint_distance(animatica.clean(flaw.clip, done.plan), done.clip) < 1e-9


def test_a_pop_is_reported_once_with_its_size_and_nothing_else_is_touched():
    popped = turned(WALK, "LeftUpperLeg", 50, 40)
    (defect,) = animatica.check(popped)
    assert (defect.kind, defect.joints) == ("pop", ("LeftUpperLeg",))
    assert (defect.start, defect.end) == (50, 50)
    assert defect.size == pytest.approx(max_joint_distance(popped, WALK), rel=0.05)
    assert defect.severity == "high"
    changed = (animatica.clean(popped).rotations != popped.rotations).any(axis=2)
    assert np.argwhere(changed).tolist() == [[50, WALK.skeleton.index("LeftUpperLeg")]]


@pytest.mark.parametrize("frame", [0, 1, len(WALK) - 1])
def test_a_pop_at_an_end(frame):
    popped = turned(WALK, "Spine", frame, 50)
    assert [(d.kind, d.start, d.end) for d in animatica.check(popped)] == [("pop", frame, frame)]
    assert max_joint_distance(animatica.clean(popped), WALK) < 0.02


def test_a_marker_swap_is_undone_with_the_motion_in_it():
    swapped = turned(WALK, "LeftUpperArm", slice(40, 75), 50, (0, 0, 1))
    assert [(d.kind, d.start, d.end) for d in animatica.check(swapped)] == [("pop", 40, 74)]
    assert max_joint_distance(animatica.clean(swapped), WALK) < 0.01


def test_signs_of_quaternions_and_whole_turns_are_no_defects():
    signs = np.random.default_rng(0).choice([-1, 1], (*WALK.rotations.shape[:2], 1))
    spinning = turned(WALK, "Head", slice(None), 20 * np.arange(len(WALK)), (0, 1, 0))
    assert kinds(spinning.replace(rotations=spinning.rotations * signs)) == []


def test_a_jump_of_the_hips_that_the_limbs_make_up_for_is_repaired_in_the_world():
    _, world = WALK.world()
    rotations = turned(WALK, "Hips", slice(60, None), 25).rotations.copy()
    for child in WALK.skeleton.children[0]:
        rotations[:, child] = quat.mul(quat.inv(rotations[:, 0]), world[:, child])
    jumping = WALK.replace(rotations=rotations)
    assert max(d.size for d in animatica.check(jumping) if d.kind == "pop") < 0.1
    feet = [ROLES["leftFoot"], ROLES["rightFoot"]]
    # The hip sockets move by 4 cm. Legs that turned with the hips would move the feet by 30.
    assert joint_errors(animatica.clean(jumping), jumping)[:, feet].max() < 0.06


def test_a_keyed_hold_is_no_dropout():
    time = np.arange(len(WALK))
    still = Clip(
        WALK.skeleton,
        quat.identity(len(WALK), len(WALK.skeleton)),
        np.tile(WALK.skeleton.offsets[0], (len(WALK), 1)),
        30,
    )
    linear = np.interp(time, [0, 10, 20, 50, 60], [0, 0, 60, 60, 0])
    assert kinds(turned(still, "LeftUpperArm", slice(None), linear, (0, 0, 1))) == []


@pytest.mark.parametrize("metres", [0.05, -0.05, 1.0])
def test_a_raised_walk_comes_down_flat(metres):
    off = raised(WALK, metres)
    assert kinds(off) == ["floor_gap" if metres > 0 else "floor_penetration"]
    assert kinds(off, floor=metres) == []
    cleaned = animatica.clean(off)
    assert np.array_equal(cleaned.rotations, WALK.rotations)
    assert max_joint_distance(cleaned, WALK) < 0.003


@pytest.mark.parametrize("fps", WALKS)
def test_skating_feet_are_planted_and_no_knee_snaps(fps):
    truth = WALKS[fps]
    labels = people.planted(people.foot_joints(truth, ROLES), fps)
    skating = flaws.skating(truth, 1.25)
    assert "foot_slide" in kinds(skating)
    cleaned = animatica.clean(skating)
    assert people.speeds(people.foot_joints(cleaned, ROLES), fps)[labels].mean() < 0.01
    knees = [ROLES["leftLowerLeg"], ROLES["rightLowerLeg"]]
    before, after = (
        np.abs(np.diff(c[:: fps // 30].positions(knees), 2, axis=0)).max() for c in (truth, cleaned)
    )
    assert after < 1.5 * before


def test_a_walk_on_the_spot_does_not_slide():
    assert kinds(flaws.skating(WALK, 0)) == []
    # The whole walk turns, so its feet are not checked for sliding. Those of its start are.
    roots = WALK.root_positions[:45]
    travel = np.linspace(0, 1, 45)[:, None] * (roots[-1] - roots[0]) * (1, 0, 1)
    assert kinds(WALK[:45].replace(root_positions=roots - travel)) == []


@pytest.mark.parametrize("scale", [0.01, 100])
def test_findings_do_not_depend_on_the_unit(scale):
    flawed = turned(planted(WALK, "foot_slide", 0.15).clip, "Head", 20, 40)
    skeleton = animatica.Skeleton(
        WALK.skeleton.names, WALK.skeleton.parents, WALK.skeleton.offsets * scale
    )
    scaled = flawed.replace(skeleton=skeleton, root_positions=flawed.root_positions * scale)
    assert sorted(kinds(scaled)) == sorted(kinds(flawed)) == ["foot_slide", "pop"]


@pytest.mark.parametrize("seed", range(25))
def test_any_body_of_any_length_can_be_cleaned(seed):
    clip = random_clip(seed, frames=[1, 2, 3, 7, 9, 14, 40][seed % 7], fps=[1, 30, 240][seed % 3])
    noise = np.random.default_rng(seed).normal(0, 0.05 * (seed % 2), clip.rotations.shape)
    clip = clip.replace(rotations=clip.rotations + noise)
    assert_only_named_changed(clip, repair(clip))


@pytest.mark.parametrize("frames", [1, 2, 3, 5, 9])
def test_a_few_frames_of_a_walk_can_be_cleaned(frames):
    assert max_joint_distance(animatica.clean(WALK[:frames]), WALK[:frames]) == 0


def test_a_pop_in_an_animal(data):
    elephant = read(data / "bvh/elephant_quadruped.bvh")
    head = next(name for name in elephant.skeleton.names if "Head" in name)
    popped = turned(elephant, head, 80, 30)
    assert [(d.kind, d.joints, d.start) for d in animatica.check(popped)] == [("pop", (head,), 80)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "known_defects"),
    [
        ("bvh/cmu_12_01_walk.bvh", []),
        ("bvh/cmu_85_02_flip_daz.bvh", []),
        ("bvh/bandai_kick.bvh", []),
        ("bvh/mixamo_walk_in_circle.bvh", []),
        ("kimodo/soma30_run_leap.npz", []),
        ("kimodo/g1_stairs.npz", []),
        # Model-labelled from plots of the curves: each is a spike or a step in the file's data.
        ("bvh/cmu_05_03_dance.bvh", [("pop", 40), ("pop", 427)]),
        (
            "bvh/boxing_frame_count_mismatch.bvh",
            [("pop", 653), ("jitter", 2381), ("pop", 2420), ("pop", 2453)],
        ),
    ],
)
def test_acting_is_no_defect(data, name, known_defects):
    clip = read(data / name)
    done = repair(clip)
    assert [(defect.kind, defect.start) for defect in done.before] == known_defects
    roles = Humanoid.of(clip).roles  # after 2,000 frames the boxer strikes no more
    ends = [roles[side + part] for side in ("left", "right") for part in ("Hand", "Foot")]
    before, after = (
        people.speeds(c[:2000].positions(ends), c.fps).max(axis=0) for c in (clip, done.clip)
    )
    assert after == pytest.approx(before, rel=0.03)


@pytest.mark.parametrize("fps", [30, 120])
def test_lock_feet_holds_real_feet(data, fps):
    clip = resample(read(data / "bvh/cmu_12_01_walk.bvh"), fps)
    roles = Humanoid.of(clip).roles
    labels = people.planted(people.foot_joints(clip, roles), fps)
    locked = animatica.clean(clip, lock_feet=True)
    assert people.speeds(people.foot_joints(locked, roles), fps)[labels].mean() < 0.01
    assert max_joint_distance(locked, clip) < 0.12


def test_a_networks_raw_output_is_planted(data):
    clip = read(data / "bvh/neural_raw_output.bvh")
    done, roles = repair(clip), Humanoid.of(clip).roles
    assert {defect.kind for defect in done.before} == {"foot_slide", "floor_penetration"}
    assert not done.after
    speeds = people.speeds(people.foot_joints(done.clip, roles), clip.fps)
    # On its first frame, a toe that the rule labels is leaving the floor.
    assert speeds[1:][flaws.supporting_toes(clip)[1:]].max() < 0.01


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_a_knee_at_its_limit_is_no_dropout_at_any_rate(data, fps):
    clip = turned(
        resample(read(data / "bvh/cmu_12_01_walk.bvh"), fps), "RightLeg", slice(50, 58), -80
    )
    assert "dropout" not in kinds(clip)


@pytest.mark.slow
def test_a_long_gap_is_not_filled_with_a_backward_knee(data):
    clip = read(data / "kimodo/soma30_slow_walk.npz")
    knee = clip.skeleton.index("LeftShin")
    for start in range(140, 170, 3):
        rotations = clip.rotations.copy()
        rotations[start : start + 14, knee] = rotations[start - 1, knee]
        cleaned = animatica.clean(clip.replace(rotations=rotations))
        assert quat.twist(cleaned.rotations[:, knee], (1, 0, 0)).min() > np.radians(-10)


def test_locked_feet_are_not_locked_again(data):
    locked = animatica.clean(read(data / "bvh/cmu_12_01_walk.bvh"), lock_feet=True)
    assert max_joint_distance(animatica.clean(locked, lock_feet=True), locked) == 0


def test_a_stretched_leg_does_not_tilt_the_feet_of_a_rig_with_no_rest_pose(data):
    walk = resample(read(data / "bvh/lafan1_fall_and_get_up.bvh")[706:946], 120)
    offsets = walk.local_offsets().copy()
    offsets[691:739, walk.skeleton.index("LeftLeg")] *= 10
    found = animatica.check(walk.replace(translations=offsets))
    others = [defect.kind for defect in found if defect.kind != "impossible_pose"]
    assert others == [defect.kind for defect in animatica.check(walk)]
