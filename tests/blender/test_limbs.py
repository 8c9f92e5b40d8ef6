"""Limbs in IK or FK on Rigify as it is generated, with its stretch on, and its tweak controls."""

import re

import numpy as np
import pytest

from animatica import AnimaticaError, Progress, generate
from animatica.bake_options import BakeOptions
from animatica.blender import bake, sample
from animatica.blender.baking.baker import bake_and_play
from animatica.blender.baking.controls.finder import forget_controls
from animatica.blender.targets import TargetRig
from animatica.motion import quat
from animatica.retargeting.options import FitOptions
from animatica.synthesis import example_walk

from ..support import baked, characters, rigs, slow, viewport
from ..support.baked import farthest, heads

FRAMES = range(1, 46)


@pytest.fixture
def rig(rigify):
    return rigify("basic_human")


@pytest.fixture
def walk(rig):
    return baked.fitted_to(rig, seconds=1.5)


@pytest.mark.parametrize("poles", [slow(False), True])
@pytest.mark.parametrize("limbs", ["fk", "ik", slow("ik-legs")])
def test_switching_keeps_the_pose_with_poles_on_or_off(rig, walk, limbs, poles):
    baked.set_poles(rig, poles)
    action = bake(walk, rig, start=1, limbs=limbs)
    as_baked, moves = heads(rig, FRAMES, walk.skeleton.names), []
    assert farthest(as_baked, walk.positions()) < 10
    for pole_state in (poles, not poles):
        baked.set_poles(rig, pole_state)
        for _ in range(2):
            baked.flip_switches(action)
            moves.append(farthest(heads(rig, FRAMES, walk.skeleton.names), as_baked))
    stated = float(re.search(r"moves joints by up to ([\d.]+) mm", action["animatica_notes"])[1])
    assert max(moves) < 4
    assert stated == pytest.approx(max(moves), abs=1)


@pytest.mark.parametrize(("limbs", "in_ik"), [("ik-legs", "thigh"), ("ik-arms", "upper_arm")])
def test_legs_and_arms_are_switched_apart(rig, walk, limbs, in_ik):
    action = bake(walk[:5], rig, start=1, limbs=limbs)
    switches = {c.data_path: c.evaluate(3) for c in baked.switch_curves(action)}
    assert len(switches) == 4
    assert switches == {path: float(in_ik not in path) for path in switches}


@pytest.mark.slow
def test_in_ik_a_planted_foots_control_is_still_while_the_heel_lifts(rig):
    walk = baked.fitted_to(rig, seconds=3)
    bake(walk, rig, start=1, limbs="ik-legs")
    for side in "LR":
        names = [f"{bone}.{side}" for bone in ("DEF-toe", "DEF-foot", "foot_ik")]
        toe, ankle, control = heads(rig, range(1, 91), names).swapaxes(0, 1)
        planted = baked.stances(toe)
        assert max(farthest(ankle[s], ankle[s.start]) for s in planted) > 20
        assert max(farthest(control[s], control[s.start]) for s in planted) < 3


def test_a_rig_without_ik_is_keyed_in_fk_with_a_note(scene):
    rig = characters.character()
    take = baked.fitted_to(rig)
    assert "no IK controls" in bake(take, rig, start=1, limbs="ik")["animatica_notes"]
    viewport.assert_exact(rig, take)
    with pytest.raises(AnimaticaError, match="limbs must be one of"):
        bake(take, rig, limbs="IK")


def moving_tweaks(action):
    """The tweak controls that an action moves."""
    curves = (curve for curve in rigs.curves(action) if "tweak" in curve.data_path)
    moving = (c for c in curves if np.ptp([point.co.y for point in c.keyframe_points]) > 1e-5)
    return {curve.data_path.split('"')[1] for curve in moving}


def test_tweaks_rest_unless_the_last_millimetres_are_asked_for(rig, walk):
    action = bake(walk, rig, start=1)
    resting, _ = viewport.error(rig, walk)
    assert not moving_tweaks(action)
    assert resting < 10
    assert "Tweak controls rest" in action["animatica_notes"]
    action = bake(walk, rig, start=1, exact_tweaks=True)
    assert moving_tweaks(action)
    assert viewport.error(rig, walk)[0] < min(2, resting)
    assert "Tweak controls rest" not in action["animatica_notes"]


def test_a_tweak_moves_where_its_joint_would_be_a_centimetre_off(rig):
    rigs.pose_rigify(rig)
    rigs.key(rig.pose.bones["tweak_spine.002"], "location", {1: (0, 0, 0), 24: (0.04, 0, 0)})
    take = sample(rig)
    rig.animation_data.action = None
    action = bake(take, rig, start=1)
    assert moving_tweaks(action)
    assert farthest(heads(rig, range(1, 25), take.skeleton.names), take.positions()) < 10


def test_a_tweak_is_twisted_where_the_rig_would_flip_its_bone(rig):
    take = baked.fitted_to(rig, seconds=1)
    rotations, hand = take.rotations.copy(), take.skeleton.index("DEF-hand.L")
    along = take.skeleton.offsets[hand] / np.linalg.norm(take.skeleton.offsets[hand])
    rotations[:, hand] = quat.about(along, np.radians(np.linspace(120, 240, len(take))))
    action = bake(take.replace(rotations=rotations), rig, start=1)
    axes = viewport.bone_matrices(rig, range(1, 31), ["DEF-forearm.L.001"])[:, 0, :3, 0]
    assert np.linalg.norm(np.diff(axes, axis=0), axis=1).max() < 0.5
    assert moving_tweaks(action) == {"forearm_tweak.L.001"}


@pytest.mark.slow
@pytest.mark.parametrize("relaxed", [False, True])
def test_a_face_gets_no_keys_and_still_fingers_get_them_only_to_be_relaxed(rigify, relaxed):
    rig = rigify("human")
    take = TargetRig.of(rig, {}).receive(example_walk(30, 1), FitOptions(relax_fingers=relaxed))
    keyed = rigs.keyed_bones(bake(take, rig, start=1))
    assert {"head", "hand_fk.L"} <= keyed
    assert not [name for name in keyed if re.search("jaw|lip|lid|brow|nose", name)]
    assert any(re.search("f_index|thumb", name) for name in keyed) == relaxed


def is_probed(take, rig):
    """Bakes a take, and tells whether the rig's controls had to be found for it."""
    labels = []
    bake_and_play(take, rig, 1, BakeOptions(), Progress(lambda _, label: labels.append(label)))
    return "Finding the rig's controls" in labels


def _lock_the_head(rig):
    rig.pose.bones["head"].lock_rotation[0] = True


def _weaken_a_constraint(rig):
    rig.pose.bones["DEF-spine.002"].constraints[0].influence = 0.9


def _limit_a_knee(rig):
    rig.pose.bones["MCH-shin_ik.L"].use_ik_limit_x = True


def _mute_a_constraint_beside_a_switched_one(rig):
    rig.pose.bones["ORG-hand.L"].constraints[0].mute = True


def _follow_the_chest(rig):
    rig.pose.bones["torso"]["head_follow"] = 0.5


@pytest.mark.parametrize(
    "change",
    [
        _lock_the_head,
        _follow_the_chest,
        *map(slow, (_weaken_a_constraint, _limit_a_knee, _mute_a_constraint_beside_a_switched_one)),
    ],
)
def test_the_probe_is_kept_until_the_rig_changes(rig, change):
    take = generate(sample(rigs.pose_rigify(rig)), duration_frames=4, seed=2)[0]
    forget_controls()
    assert [is_probed(take, rig), is_probed(take, rig)] == [True, False]
    change(rig)
    assert is_probed(take, rig)
