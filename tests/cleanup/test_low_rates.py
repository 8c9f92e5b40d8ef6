"""Clean takes with few frames a second."""

import pytest

from animatica import AnimaticaError, check, clean, read
from animatica.motion import quat
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance


@pytest.mark.parametrize("name", ["bandai_walk", "cmu_12_01_walk", "mixamo_walk_in_circle"])
def test_a_real_walk_is_unchanged_at_any_low_rate(data, name):
    walk = read(data / f"bvh/{name}.bvh")
    for fps in (3, 5, 8, 10, 12, 15, 20):
        clip = resample(walk, fps)
        cleaned = clean(clip)
        assert (check(clip), max_joint_distance(clip, cleaned)) == ([], 0), fps
        codes = [note.code for note in cleaned.notes]
        assert (codes[-1] == "motion_not_checked") == (fps < 10)
        assert ("jitter_not_checked" in codes) == (10 <= fps < 20)


@pytest.mark.parametrize("fps", [10, 12, 15])
def test_a_sprint_is_no_jitter(fps):
    sprint = resample(example_walk(seconds=8).replace(fps=60), fps)
    assert "jitter" not in [defect.kind for defect in check(sprint)]


@pytest.mark.parametrize("fps", [10, 15])
def test_a_flip_is_still_found(fps):
    walk = resample(example_walk(seconds=4), fps)
    rotations, arm = walk.rotations.copy(), walk.skeleton.index("LeftUpperArm")
    rotations[20, arm] = quat.mul(quat.about([0, 0, 1], 2.5), rotations[20, arm])
    found = check(walk.replace(rotations=rotations))
    assert [(defect.kind, defect.start) for defect in found] == [("pop", 20)]


def test_feet_are_not_locked_where_their_speed_is_unknown():
    with pytest.raises(AnimaticaError, match="under 10 fps"):
        clean(resample(example_walk(seconds=4), 5), lock_feet=True)
