"""Flips of several frames in noisy, fast motion are found as pops; real fast motion is not."""

import numpy as np
import pytest

from animatica import capture, check, read
from animatica.cleanup import repair
from animatica.motion import quat
from animatica.motion.arrays import length
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support.flaws import joint_errors


def noisy_run():
    """A walk at twice its speed, with half a degree of noise in every joint."""
    run = resample(example_walk(seconds=10).replace(fps=60), 30)
    noise = np.random.default_rng(0).normal(0, np.radians(0.5), (*run.rotations.shape[:2], 3))
    return run.replace(rotations=quat.mul(run.rotations, quat.from_rotvec(noise)))


RUN = noisy_run()


def turned_by(clip, name, frames, degrees, axis, in_parent=False):
    """The clip with a joint turned by angles that are keyed on these frames, and linear between."""
    angles = np.radians(np.interp(np.arange(len(clip)), frames, degrees))
    rotations, joint = clip.rotations.copy(), clip.skeleton.index(name)
    pair = rotations[:, joint], quat.about(axis, angles)
    rotations[:, joint] = quat.mul(*(pair[::-1] if in_parent else pair))
    return clip.replace(rotations=rotations)


def pops(defects):
    return [(d.joints, d.start, d.end) for d in defects if d.kind == "pop"]


@pytest.mark.parametrize(
    ("name", "frames", "degrees", "axis", "in_parent"),
    [
        ("Hips", (60, 63, 77, 80), 180, (0, 1, 0), True),
        ("Spine", (60, 62, 64, 66), 120, (0, 1, 0), False),
        ("Spine", (60, 61, 68, 71), 150, (0, 1, 0), True),
        ("LeftUpperArm", (60, 63, 70, 72), 90, (0, 0, 1), False),
        ("RightUpperLeg", (60, 62, 72, 74), 140, (0, 1, 0), False),
        ("RightUpperLeg", (60, 62, 72, 74), 140, (0, 1, 0), True),
    ],
)
def test_a_flip_is_undone_with_the_motion_in_it(name, frames, degrees, axis, in_parent):
    flipped = turned_by(RUN, name, frames, (0, degrees, degrees, 0), axis, in_parent)
    done = repair(flipped, only=[d for d in check(flipped) if d.kind == "pop"])
    assert pops(done.before) == [((name,), frames[0] + 1, frames[-1] - 1)]
    assert not pops(done.after)
    left = quat.angle(quat.mul(done.clip.rotations, quat.inv(RUN.rotations)))
    assert np.degrees(left).max() < degrees / 8


def test_a_flip_is_found_at_a_higher_rate():
    flipped = turned_by(RUN, "Spine", (60, 63, 70, 73), (0, 150, 150, 0), (0, 1, 0))
    assert pops(check(resample(flipped, 120))) == [(("Spine",), 241, 291)]


def test_an_arm_that_whirls_round_is_taken_the_short_way():
    whirling = turned_by(RUN, "LeftUpperArm", range(60, 66), (0, 50, 80, 240, 325, 360), (0, 1, 0))
    done = repair(whirling)
    assert pops(done.before) == [(("LeftUpperArm",), 61, 64)]
    assert joint_errors(done.clip, RUN)[55:70].max() < 0.1


def test_a_quick_swing_out_and_back_is_no_flip():
    frames = np.arange(60, 73)
    degrees = 120 * np.sin(np.pi * (frames - 60) / 12) ** 2
    assert not pops(check(turned_by(RUN, "LeftUpperArm", frames, degrees, (0, 0, 1))))


@pytest.mark.parametrize("fps", [24, 30, 60])
@pytest.mark.parametrize(
    "name", ["bandai_kick", "boxing_frame_count_mismatch", "cmu_85_02_flip_daz", "zup_dab"]
)
def test_kicks_punches_and_somersaults_are_no_flips(data, name, fps):
    clip = resample(read(data / f"bvh/{name}.bvh"), fps)
    assert "a flip" not in [defect.detail for defect in check(clip)]


@pytest.mark.slow
@pytest.mark.extras
def test_a_tennis_players_arm_does_not_whirl(data, pose_model):
    """The tracker mixes up his front and back as he serves, and a hand jumps 80 cm in a frame."""
    clip = capture(data / "video/tennis.mp4", end_s=4.2)
    assert length(np.diff(clip.positions(), axis=0)).max() < 0.6
