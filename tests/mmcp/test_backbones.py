"""Shots on the SDK's server with two models: ours, and its own."""

import json

import numpy as np
import pytest
from motionmcp.null_backbone import NullBackbone

from animatica import AnimaticaError, Clip, Shot, generate, retarget
from animatica.formats import reference
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance
from ..support.servers import Scripted, sdk_server

pytestmark = pytest.mark.extras
WALK = example_walk(24, 3)


def test_the_null_model_animates_its_own_skeleton_and_no_other():
    with sdk_server(model := NullBackbone()) as url:
        skeleton = reference.parse_skeleton(model.skeleton_value.model_dump(mode="json"))
        takes = generate(Shot(skeleton, 24).text("stand", 24), server=url, samples=2)
        assert [len(take) for take in takes] == [24, 24]
        assert np.allclose(takes[1].positions(), Clip.at_rest(skeleton).positions()[0], atol=1e-6)
        with pytest.raises(AnimaticaError, match="only animates its own skeleton"):
            generate(WALK, server=url)


def test_our_server_makes_a_constrained_shot_from_two_rigs(served):
    shot = Shot().reference(WALK, 60).unconditioned(12).reference(retarget(WALK, "soma30"), 48)
    shot = shot.start((1, 0, 1), np.pi / 2).path([119], [(5.5, 0, 2)])
    (take,) = generate(shot, server=served, seed=3)
    assert max_joint_distance(take, generate(shot, seed=3)[0]) < 1e-5
    assert np.allclose(take.root_positions[[0, -1], ::2], [(1, 1), (5.5, 2)], atol=0.05)
    with pytest.raises(AnimaticaError, match="understands no text"):
        generate(shot.text("sit", 30), server=served)


def test_a_reference_goes_to_the_origin_with_the_constraints():
    far = WALK.replace(root_positions=WALK.root_positions + np.array([25, 0, -12]))
    shot = Shot().reference(far, 48).path([47], [far.root_positions[47]])
    with Scripted() as server:
        (take,) = generate(shot, server=server.url, seed=1)
    sent = json.loads(server.posts[0])["segments"][0]["root_positions"]
    assert np.abs(sent[0][::2]).max() < 0.05
    assert np.allclose(
        take.root_positions[[0, 47], ::2], far.root_positions[[0, 47], ::2], atol=0.1
    )
