"""Plans that people save, edit and replay."""

import json

import numpy as np
import pytest

import animatica
from animatica import AnimaticaError, Skeleton
from animatica.cleanup import Plan, repair
from animatica.motion.filters import wiener_filter

from ..support.clips import max_joint_distance
from .test_defects import WALK, WALKS, assert_only_named_changed, raised, turned

POPPED = turned(WALK, "LeftUpperArm", 50, 40, (0, 0, 1))
LEG = ["LeftUpperLeg", "LeftLowerLeg", "LeftFoot"]


def test_a_saved_plan_has_a_step_a_line_and_replays(tmp_path):
    done = repair(raised(POPPED, 0.2))
    done.plan.save(tmp_path / "plan.json")
    lines = (tmp_path / "plan.json").read_text().splitlines()
    assert [json.loads(line.strip(" ,"))["op"] for line in lines[6:-2]] == [
        "interpolate",
        "move_root",
    ]
    assert (
        max_joint_distance(animatica.clean(raised(POPPED, 0.2), tmp_path / "plan.json"), done.clip)
        == 0
    )


def test_a_plan_fits_a_take_of_another_rate_length_and_prefix():
    steps = [
        {"op": "move_root", "joints": ["Hips"], "frames": [0, 99], "by": [0, -0.2, 0]},
        {"op": "interpolate", "joints": ["Head"], "frames": [90, 91]},
    ]
    fast = WALKS[120][:300]
    skeleton = Skeleton(
        [f"rig:{n}" for n in fast.skeleton.names], fast.skeleton.parents, fast.skeleton.offsets
    )
    similar = fast.replace(skeleton=skeleton)
    cleaned = animatica.clean(raised(similar, 0.2), {"fps": 30, "frames": 100, "steps": steps})
    assert max_joint_distance(cleaned, similar) < 1e-9
    assert [note.code for note in cleaned.notes[-2:]] == ["plan_length_differs", "step_skipped"]
    assert (cleaned.notes[-1].joints, cleaned.notes[-1].frames) == (("Head",), ((360, 361),))


@pytest.mark.parametrize(
    "step",
    [
        {"op": "move_root", "joints": ["Hips"], "frames": [40, 90], "by": [0, -0.15, 0], "fade": 8},
        {"op": "move_root", "by": [0, 0.5, 0]},
        {"op": "interpolate", "joints": LEG, "frames": [20, 120]},
    ],
)
def test_a_step_that_makes_things_worse_is_withdrawn(step):
    done = repair(
        POPPED, [step, {"op": "interpolate", "joints": "LeftUpperArm", "frames": [50, 50]}]
    )
    assert [s.op for s in done.withdrawn] == [step["op"]]
    note, (first, last) = done.clip.notes[-1], done.withdrawn[0].frames
    assert (note.code, note.level, note.joints) == (
        "step_withdrawn",
        "miss",
        done.withdrawn[0].joints,
    )
    assert f"frames {first + 100} to {last + 100}: it made the take worse" in note.shifted(100)
    assert max_joint_distance(done.clip, WALK) < 1e-3


@pytest.mark.parametrize("frames", [[0, 0], [0, 20], [50, 51], [40, 100], [170, 500], None])
@pytest.mark.parametrize(
    "op",
    [
        "interpolate",
        "smooth",
        "realign",
        "restore_bones",
        "unbend",
        "lock_feet",
        "lift_limbs",
        "ground_body",
        "separate_limbs",
        "move_root",
        "stop_drift",
    ],
)
def test_every_operation_changes_only_its_steps_joints_and_frames(op, frames):
    step = {"op": op, "joints": ["Hips", *LEG]} | ({"frames": frames} if frames else {})
    assert_only_named_changed(POPPED, repair(POPPED, [step]))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"op": "sharpen"}, "step 1: op must be one of 'interpolate'"),
        ({"op": "smooth", "strenght": 2}, "step 1: 'strenght' is not among its keys: 'part'"),
        ({"op": "smooth", "strength": "a lot"}, "step 1: strength must be a number"),
        ({"op": "smooth", "frames": [9, 3]}, "must be the first, then the last"),
        ({"op": "smooth", "frames": [-1, 3]}, "must be a whole number"),
        ({"op": "smooth", "joints": []}, "names no joint"),
        ({"op": "smooth", "joints": ["Tail"]}, "the plan names the joint 'Tail'"),
        ({"op": "move_root", "by": [1, 2]}, "must be a list of 3 numbers"),
        ({"op": "move_root", "joints": ["Head"]}, "must include the root, 'Hips'"),
        ({"op": "lock_feet", "joints": ["LeftFoot"]}, "must include the three of a limb"),
    ],
)
def test_a_bad_step_is_named(step, message):
    with pytest.raises(AnimaticaError, match=message):
        animatica.clean(WALK, [step])


def test_a_newer_plan_is_refused():
    with pytest.raises(AnimaticaError, match="newer version"):
        Plan.of({"version": 2, "steps": []})


def test_a_plan_file_may_be_a_bare_list_or_have_other_keys(tmp_path):
    steps = [{"op": "smooth", "joints": "Head"}]
    for content in (steps, {"comment": "by hand", "steps": steps}):
        (tmp_path / "plan.json").write_text(json.dumps(content))
        assert Plan.of(tmp_path / "plan.json") == Plan.of(steps)


def test_smoothing_shifts_nothing_in_time_and_keeps_a_strike():
    time = np.arange(241) / 120 - 1
    strike = np.exp(-((time / 0.06) ** 2))[:, None, None] * [1.0, 0.5, 0.0]
    noisy = strike + np.random.default_rng(1).normal(0, 0.02, strike.shape)
    smoothed = wiener_filter(noisy, 120)
    assert np.allclose(wiener_filter(noisy[::-1], 120)[::-1], smoothed, atol=1e-9)
    assert np.abs(smoothed - strike).mean() < 0.4 * np.abs(noisy - strike).mean()
    assert np.diff(smoothed, axis=0).max() == pytest.approx(np.diff(strike, axis=0).max(), rel=0.03)


def test_a_step_can_be_forced_and_needs_no_floor():
    lifted = animatica.clean(WALK, [{"op": "move_root", "by": [0, 0.2, 0], "force": True}])
    assert max_joint_distance(lifted, raised(WALK, 0.2)) < 1e-9
    assert max_joint_distance(animatica.clean(lifted, [{"op": "ground_body"}]), WALK) < 0.01


def test_the_only_option_refuses_anything_but_defects():
    with pytest.raises(AnimaticaError, match="list of defects"):
        repair(POPPED, only=["pop"])
