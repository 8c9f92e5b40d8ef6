"""Shots on the SDK's server with three models: ours, one as restricted as Kimodo, and its own."""

import numpy as np
import pytest
from motionmcp import Backbone, ModelSpec, MotionResult
from motionmcp.null_backbone import NullBackbone

from animatica import AnimaticaError, Clip, Shot, generate, read, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.standard import SOMA30
from animatica.formats import reference
from animatica.motion import quat, space
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support.clips import gap
from ..support.people import limb_error
from ..support.servers import sdk_server

pytestmark = pytest.mark.extras
WALK = example_walk(24, 3)


def limbs(a, b):
    return limb_error(a, Humanoid.of(a).roles, b, Humanoid.of(b).roles)


class LikeKimodo(Backbone):
    """Plays one real SOMA motion, whatever it is asked."""

    def __init__(self, motion):
        self.motion, self.asked = resample(motion, 30), []

    def capabilities(self):
        return ModelSpec(
            id="kimodo-soma-rp",
            fps=30,
            canonical_skeleton=reference.skeleton_json(SOMA30),
            supports_retargeting=False,
            supported_segments=["text", "unconditioned"],
            supported_constraints=["root_path", "effector_target", "pose_keyframe"],
        )

    def generate(self, request):
        assert request.timing is None or request.timing.fps == 30
        self.asked.append(request.model_dump(exclude_none=True))
        played = self.motion[: request.total_frames]
        return MotionResult(played.rotations[None], played.root_positions[None])


@pytest.fixture
def kimodo(data):
    backbone = LikeKimodo(read(data / "kimodo/soma30_pick_up.npz"))
    with sdk_server(backbone) as backbone.url:
        yield backbone


def test_a_reference_reaches_kimodo_as_key_poses_and_a_path(kimodo):
    walk = space.shifted(space.turned(WALK, quat.about([0, 1, 0], 2.0)), np.array([4.0, 0, -3]))
    (take,) = generate(walk, server=kimodo.url, prompt="a person strolls")
    (asked,) = kimodo.asked
    assert [(s["type"], s["prompt"], s["duration_frames"]) for s in asked["segments"]] == [
        ("text", "a person strolls", 90)
    ]
    path, *poses = asked["constraints"]
    travelled = np.linalg.norm(WALK.root_positions[-1] - WALK.root_positions[0])
    assert np.linalg.norm(path["positions_xz"][-1]) == pytest.approx(travelled, rel=0.1)
    assert len(poses) >= 5
    for pose in poses:
        rotations = [pose["joint_rotations"][name] for name in SOMA30.names]
        posed = Clip(SOMA30, [rotations], [pose["root_position"]], 30)
        assert limbs(posed, resample(WALK, 30, 90)[pose["frame"] :][:1]).mean() < 4

    assert (take.skeleton, take.fps, len(take)) == (walk.skeleton, 24, 72)
    assert np.allclose(take.root_positions[0, ::2], walk.root_positions[0, ::2], atol=1e-4)
    back = space.turned(take, quat.about([0, 1, 0], -2.0))
    assert limbs(back, resample(kimodo.motion, 24)[:72]).mean() < 8
    assert "retargeted" in take.notes[0]
    assert "takes no references. The reference was sent as" in take.notes[1]


def test_kimodo_gets_constraints_on_its_own_joints_and_a_miss_is_said(kimodo):
    shot = Shot(WALK, 24).text("a person reaches", 48).unconditioned(12)
    (take,) = generate(shot.pin("rightHand", [24], (3, 1, 3)), server=kimodo.url)
    (pin,) = [c for c in kimodo.asked[0]["constraints"] if c["type"] == "effector_target"]
    assert (pin["joint"], pin["frames"]) == ("RightHand", [30])
    assert any("RightHand" in note for note in take.notes)
    with pytest.raises(AnimaticaError, match="knows only a flat floor"):
        generate(shot.ground([(0, 0, 0)]), server=kimodo.url)
    assert len(kimodo.asked) == 1


def test_on_its_own_skeleton_kimodos_motion_is_untouched(kimodo):
    (take,) = generate(Shot("soma30").text("a person picks up a box", 60), server=kimodo.url)
    assert gap(take, kimodo.motion[:60]) < 1e-5


def test_the_null_model_animates_its_own_skeleton_and_no_other():
    with sdk_server(model := NullBackbone()) as url:
        own = reference.parse_skeleton(model.skeleton_value.model_dump(mode="json"))
        takes = generate(Shot(own, 24).text("stand", 24), server=url, samples=2)
        assert [len(take) for take in takes] == [24, 24]
        assert np.allclose(takes[1].positions(), Clip.at_rest(own).positions()[0], atol=1e-6)
        with pytest.raises(AnimaticaError, match="only animates its own skeleton"):
            generate(WALK, server=url)


def test_ours_makes_a_directed_shot_from_two_rigs(served):
    shot = Shot().reference(WALK, 60).unconditioned(12).reference(retarget(WALK, "soma30"), 48)
    shot = shot.start((1, 0, 1), np.pi / 2).path([119], [(5.5, 0, 2)])
    (take,) = generate(shot, server=served, seed=3)
    assert gap(take, generate(shot, seed=3)[0]) < 1e-5
    assert np.allclose(take.root_positions[[0, -1], ::2], [(1, 1), (5.5, 2)], atol=0.05)
    with pytest.raises(AnimaticaError, match="understands no text"):
        generate(shot.text("sit", 30), server=served)
