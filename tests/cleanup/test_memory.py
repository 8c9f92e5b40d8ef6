"""Approved steps, fitted to like defects in other takes."""

from dataclasses import replace

import pytest

from animatica.cleanup import repair
from animatica.cleanup.memory.store import RepairMemory
from animatica.cleanup.repair_loop import remedies_of
from animatica.synthesis import example_walk

from ..support import slow
from ..support.deliveries import GOOD, jittery, popped
from ..support.flaws import joint_errors
from .test_defects import WALK, planted

OTHER_WALK = example_walk(seconds=5, fps=60)


@pytest.fixture
def approve(tmp_path):
    """A function that remembers a clip's repair, with changes to its first step."""

    def remembered(clip, **changes):
        plan = repair(clip).plan
        plan = replace(plan, steps=(replace(plan.steps[0], **changes), *plan.steps[1:]))
        memory = RepairMemory(tmp_path / "memory.sqlite")
        memory.remember({"first": remedies_of(clip, plan, None, "first.bvh")})
        return memory.path

    return remembered


def is_remembered(step):
    return step.why.endswith("remembered from first.bvh")


@pytest.mark.parametrize(
    ("method", "size"),
    [("jitter", 5), ("root_jump", 0.2), slow("floor_gap", 0.1), slow("backward_limb", 60)],
)
def test_a_second_take_with_the_same_flaw_gets_the_step_and_is_no_worse(approve, method, size):
    memory = approve(planted(WALK, method, size).clip)
    second = planted(WALK[7:], method, size).clip
    default, remembered = repair(second), repair(second, memory=memory)
    assert is_remembered(remembered.plan.steps[0])
    assert not any(map(is_remembered, default.plan.steps))
    errors = [joint_errors(done.clip, WALK[7:]).sum() for done in (remembered, default)]
    assert errors[0] <= errors[1] + 1e-9


def test_a_reviewers_frames_and_joints_carry_over_to_another_side_and_rate(approve):
    joints = ("LeftUpperArm", "LeftLowerArm")
    memory = approve(popped(50), frames=(49, 52), joints=joints)
    (step,) = repair(popped(80, "RightUpperArm", clip=OTHER_WALK), memory=memory).plan.steps
    assert (step.frames, step.joints) == ((78, 84), ("RightUpperArm", "RightLowerArm"))


def test_a_remembered_step_that_does_not_help_gives_way_to_the_default(approve):
    memory = approve(jittery(), options={"part": "rotation", "strength": 0})
    done = repair(jittery(seed=1), memory=memory)
    assert done.plan == repair(jittery(seed=1)).plan
    assert not any(map(is_remembered, done.plan.steps))


def test_an_unlike_defect_gets_no_remembered_step(approve):
    memory = approve(popped(50, degrees=90))
    for clip in (jittery(), popped(50, "Head", 30, example_walk(seconds=2, fps=120))):
        steps = repair(clip, memory=memory).plan.steps
        assert steps
        assert not any(map(is_remembered, steps))
    assert not repair(GOOD, memory=memory).plan.steps
