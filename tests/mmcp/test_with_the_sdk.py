"""Both ends against the official SDK: its schema, its server and its client."""

import json

import numpy as np
import pytest
import requests
from motionmcp import Backbone, ModelSpec, MotionResult, client
from motionmcp.schemas import GenerateRequest

from animatica import AnimaticaError, Progress, generate, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.standard import SOMA30
from animatica.formats import reference
from animatica.mmcp.capabilities import encode_model
from animatica.mmcp.request import encode_request
from animatica.motion import quat
from animatica.shots.builtin import BUILT_IN_MODEL
from animatica.shots.engine import Request, TakeOptions
from animatica.shots.shot import Shot, ShotSpec
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance, random_clip, with_fingers
from ..support.people import limb_error
from ..support.servers import builtin_takes, sdk_server

pytestmark = pytest.mark.extras
WALK = example_walk(seconds=3)


def request_for(clip, **changes):
    shot = ShotSpec.of(Shot().reference(clip, 40))
    return json.loads(encode_request(Request(shot, BUILT_IN_MODEL, TakeOptions(1))).body) | changes


@pytest.mark.parametrize("seed", range(10))
def test_requests_pass_the_sdks_schema(seed):
    assert GenerateRequest.model_validate(request_for(random_clip(seed))).total_frames == 40


def test_the_server_and_the_engine_in_process_give_the_same_takes(served):
    options = {"duration_frames": 200, "seed": 7, "samples": 2}
    there, here = generate(WALK, server=served, **options), generate(WALK, **options)
    assert max(map(max_joint_distance, there, here)) < 1e-6
    assert max_joint_distance(*there) > 0.05


@pytest.mark.slow
def test_a_constrained_shot_is_the_same_in_process_and_over_http(served):
    ground = [(x, 0.05 * z, z) for x in np.arange(-2, 3, 0.2) for z in np.arange(-2, 9, 0.2)]
    shot = Shot(fps=24).reference(with_fingers(WALK), 150).unconditioned(12)
    shot = shot.reference(retarget(WALK, "soma30"), 48).start((0.3, 0, -0.2), 0.1).ground(ground)
    shot = shot.path([209], [(1, 0, 7)]).key_pose(30, WALK[40:], placed=False)
    shot = shot.pin("leftHand", [180], (0.9, 4, 6))  # out of reach
    options = {"seed": 5, "samples": 3, "variation": 0.9}
    there, here = generate(shot, server=served, **options), generate(shot, **options)
    assert max_joint_distance(*here[:2]) > 0.01
    for remote, local in zip(there, here, strict=True):
        assert max_joint_distance(remote, local) < 1e-5
        assert (remote.name, remote.fps, remote.resting) == (local.name, local.fps, local.resting)
        np.testing.assert_equal(remote.contacts, local.contacts)
        assert sorted(remote.notes) == sorted(local.notes)
        for received, made in zip(sorted(remote.notes), sorted(local.notes), strict=True):
            assert vars(received) == vars(made) | {"figures": pytest.approx(made.figures)}
        (missed,) = [note for note in remote.notes if note.code == "pin_missed"]
        assert (missed.level, missed.joints) == ("miss", ("LeftHand",))
        assert "frame 280" in missed.shifted(100)


def test_the_sdks_client_gets_segments_in_sequence(served):
    request = request_for(WALK)
    request["segments"] *= 2
    assert (
        client.generate(served, request)["extensions"]["MMCP_motion"]["samples"][0]["num_frames"]
        == 80
    )


def test_it_advertises_only_what_it_does(served):
    (model,) = requests.get(f"{served}/capabilities", timeout=30).json()["models"]
    assert set(model["supported_segments"]) - {"video_reference"} == {
        "motion_reference",
        "unconditioned",
    }
    foreign = json.loads(reference.encode(random_clip(1), 10, 4))
    for segment, code in (
        ({"type": "text", "prompt": "walk", "duration_frames": 9}, "unsupported_segment"),
        (foreign, "invalid_request"),
    ):
        reply = requests.post(
            f"{served}/generate", json=request_for(WALK, segments=[segment]), timeout=30
        )
        assert reply.json()["error"]["code"] == code


def test_a_segment_from_another_rig_comes_back_on_the_requests(served):
    request = request_for(WALK, skeleton=reference.skeleton_json(SOMA30))
    request["segments"] = [json.loads(reference.encode(WALK, 40, 4))]
    reply = client.generate(served, request)
    assert set(SOMA30.names) <= {node["name"] for node in reply["nodes"]}
    (take,) = builtin_takes(request, Progress())
    roles = [Humanoid.of(clip).roles for clip in (WALK, take)]
    assert limb_error(WALK[:1], roles[0], take[:1], roles[1]).mean() < 3


class SparseKeyBackbone(Backbone):
    """Turns the hips evenly, and keys only the ends; one joint gets a single key."""

    def capabilities(self):
        return ModelSpec.model_validate(encode_model(BUILT_IN_MODEL) | {"id": "thin", "fps": 20})

    def generate(self, request):
        if request.options.seed == 13:
            raise RuntimeError("unlucky")
        time = np.arange(request.total_frames) / 20
        rotations = quat.identity(1, len(time), 21)
        rotations[0, :, 0], rotations[0, :, 1] = (
            quat.about([0, 1, 0], time),
            quat.about([1, 0, 0], 0.4),
        )
        rotations[0, -1] *= -2
        ends = [0, len(time) - 1]
        return MotionResult(
            rotations,
            np.outer(time, [0, 0, 1.5])[None],
            keyframes={0: {"rotation": ends, "translation": ends}, 1: {"rotation": [5]}},
            notes=[{"code": "x", "severity": "info", "message": "Mind the gap"}],
        )


def test_thinned_channels_notes_and_a_crash():
    with sdk_server(SparseKeyBackbone()) as url:
        (take,) = generate(WALK, server=url, duration_frames=60, seed=1)
        with pytest.raises(AnimaticaError, match="500 internal_error"):
            generate(WALK, server=url, seed=13)
    time = np.arange(60) / 30
    assert np.allclose(take.rotations[:, 0], quat.about([0, 1, 0], time), atol=1e-5)
    assert np.allclose(take.rotations[:, 1], quat.about([1, 0, 0], 0.4), atol=1e-5)
    assert np.allclose(take.root_positions[:, 2], 1.5 * time, atol=1e-5)
    assert [(note, note.code, note.level) for note in take.notes] == [("Mind the gap", "x", "info")]
