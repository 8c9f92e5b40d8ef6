"""Repairs use what the rest of the take tells: the other joints, and the planted feet."""

import numpy as np
import pytest

from animatica import check, clean, read
from animatica.body.humanoid import Humanoid
from animatica.cleanup import repair
from animatica.motion import quat
from animatica.motion.gaussian_process import denoise_guided, fill_guided
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support import people
from ..support.flaws import Planter, joint_errors

WALK = example_walk(seconds=6)
ROLES = Humanoid.of(WALK).roles


def guided_curve():
    """Three random guides (150, 3), and a curve (150, 1, 1) that follows two of them."""
    rng = np.random.default_rng(0)
    waves = np.sin(np.arange(150)[:, None] * rng.uniform(0.1, 1.5, 30) + rng.uniform(0, 7, 30))
    guides = waves @ rng.normal(size=(30, 3))
    return guides, (guides[:, 0] - 0.5 * guides[:, 1])[:, None, None]


def test_a_gap_is_filled_from_its_guides():
    guides, curve = guided_curve()
    known = np.abs(np.arange(150) - 75) > 8
    filled = fill_guided(curve * known[:, None, None], known, guides, 30, np.ones(1)).mean
    assert np.abs(filled - curve).max() < 0.05 * curve.std()


def test_noise_is_told_from_motion_that_the_guides_share():
    guides, curve = guided_curve()
    noisy = (np.abs(np.arange(150) - 75) < 20).astype(float)
    noise = (np.random.default_rng(1).normal(size=150) * noisy)[:, None, None]
    denoised = denoise_guided(curve + noise, noisy, guides, 30).mean
    assert np.abs(denoised - curve).sum() < 0.1 * np.abs(noise).sum()
    assert np.array_equal(denoised[noisy == 0], curve[noisy == 0])


def jittering(clip, joint, frames, degrees):
    rotations = clip.rotations.copy()
    noise = np.random.default_rng(0).normal(0, np.radians(degrees), (len(clip), 3))
    rotations[frames, joint] = quat.mul(rotations[frames, joint], quat.from_rotvec(noise[frames]))
    return clip.replace(rotations=rotations)


def planted_speed(clip, truth, frames):
    """The mean speed on these frames of the foot joints that are planted in `truth`."""
    roles = Humanoid.of(truth).roles
    labels = people.planted(people.foot_joints(truth, roles), truth.fps)[frames]
    return people.speeds(people.foot_joints(clip, roles), clip.fps)[frames][labels].mean()


def test_jittering_hips_are_smoothed_with_no_need_of_a_foot_lock(data):
    kick = read(data / "bvh/bandai_kick.bvh")[:200]
    noisy = jittering(kick, 0, slice(90, 140), 4)
    done = repair(noisy)
    assert [step.op for step in done.plan.steps] == ["smooth"]
    assert joint_errors(done.clip, kick).sum() < 0.25 * joint_errors(noisy, kick).sum()
    assert planted_speed(done.clip, kick, slice(90, 140)) < 0.07


def test_a_gap_in_the_whole_body_keeps_a_planted_foot_still(data):
    kick = read(data / "bvh/bandai_kick.bvh")[:200]
    step = {"op": "interpolate", "frames": [130, 141], "part": "rotation", "force": True}
    filled = clean(kick, [step])
    assert planted_speed(filled, kick, slice(130, 141)) < 0.1


def eight_seconds(data, name):
    clip = read(data / f"bvh/{name}.bvh")
    frames = round(8 * clip.fps)
    first = max(len(clip) - frames, 0) // 4
    return resample(clip[first : first + frames], 30)


def test_jitter_is_not_lost_among_the_quick_motion_next_to_it(data):
    flaw = Planter(eight_seconds(data, "cmu_01_01_jumps"), [1, 200, 0]).jitter(2)
    assert flaw.found_in(check(flaw.clip))


@pytest.mark.parametrize("seed", range(3))
def test_a_slide_is_undone_from_where_the_foot_landed(data, seed):
    walk = clean(resample(read(data / "bvh/cmu_12_01_walk.bvh"), 30), lock_feet=True)
    sliding = Planter(walk, seed).foot_slide(0.12).clip
    assert joint_errors(clean(sliding), walk).sum() < 0.18 * joint_errors(sliding, walk).sum()


def drifting(clip, start, stop):
    metres = np.clip(np.arange(len(clip)) - start, 0, stop - start) * 0.1 / clip.fps
    return clip.replace(root_positions=clip.root_positions + metres[:, None] * [1, 0, 0])


def standing(frames):
    rotations = quat.identity(frames, len(WALK.skeleton))
    roots = np.tile(WALK.skeleton.offsets[0], (frames, 1))
    return WALK[:frames].replace(rotations=rotations, root_positions=roots)


def drifts(clip):
    return [(d.start, d.end) for d in check(clip) if d.kind == "root_drift"]


def test_a_body_on_one_leg_can_drift():
    still = standing(150)
    rotations = still.rotations.copy()
    rotations[:, ROLES["leftLowerLeg"]] = quat.about((1, 0, 0), np.radians(90))
    (span,) = drifts(drifting(still.replace(rotations=rotations), 30, 120))
    assert span == pytest.approx((30, 120), abs=2)


def test_a_drift_does_not_reach_into_frames_with_no_foot_down():
    still = standing(180)
    rotations = still.rotations.copy()
    bend = np.interp(np.arange(180), [45, 60], [np.radians(90), 0])
    for knee in ("leftLowerLeg", "rightLowerLeg"):
        rotations[:, ROLES[knee]] = quat.about((1, 0, 0), bend)
    (span,) = drifts(drifting(still.replace(rotations=rotations), 50, 150))
    assert span == pytest.approx((60, 150), abs=3)


def test_a_foot_that_slides_while_flat_is_not_excused_by_a_swivel(data):
    walk = clean(eight_seconds(data, "mixamo_walk_in_circle"), lock_feet=True)
    flaw = Planter(walk, [4, 8, 1]).foot_slide(0.08)
    assert flaw.found_in(check(flaw.clip))


def test_a_small_root_jump_is_found_in_lively_motion(data):
    jumps = resample(read(data / "bvh/cmu_01_01_jumps.bvh"), 30)[:240]
    roots = jumps.root_positions.copy()
    roots[56:, 0] += 0.05
    found = check(jumps.replace(root_positions=roots))
    assert [(defect.kind, defect.start) for defect in found] == [("root_jump", 56)]
