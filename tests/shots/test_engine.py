"""The `Engine` interface, and the built-in engine's limits in this process."""

from dataclasses import replace

import pytest

from animatica import AnimaticaError, Cancelled, Progress, Shot, generate, generate_batch
from animatica.formats import reference
from animatica.shots.builtin import BUILT_IN_MODEL, BuiltInEngine
from animatica.shots.engine import TakeOptions, generate_takes
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance, with_fingers

WALK = example_walk(seconds=1)
SHOT = Shot().reference(WALK)


def take_within(clip, **limits):
    """The built-in engine's take when its model has these limits."""

    class LimitedEngine(BuiltInEngine):
        def models(self, progress):
            return [replace(BUILT_IN_MODEL, **limits)]

    shots = [Shot().reference(clip)]
    return generate_takes(LimitedEngine(), shots, None, TakeOptions(1), Progress()).takes[0]


def test_a_reference_is_not_encoded_in_process(monkeypatch):
    monkeypatch.delattr(reference, "encode")
    assert len(generate(WALK)[0]) == len(WALK)


def test_references_are_reduced_to_the_limits_in_process():
    hands = with_fingers(example_walk())
    assert [n.code for n in take_within(hands, max_reference_frames=99).notes] == ["frames_thinned"]
    take = take_within(hands, max_request_bytes=40_000)
    assert [n.code for n in take.notes] == [
        "details_left_out",
        "decimals_dropped",
        "frames_thinned",
    ]
    assert take.resting == set(hands.skeleton.names[21:])
    with pytest.raises(AnimaticaError, match="even 2 frames"):
        take_within(hands, max_request_bytes=900)


def with_pins(count):
    shot = SHOT
    for _ in range(count):
        shot = shot.pin("Head", [0], (0, 1, 0))
    return shot


@pytest.mark.parametrize(
    ("shot", "options", "message"),
    [
        (Shot().reference(WALK[:1], 30), {}, "a reference needs at least 2 frames"),
        (Shot().reference(WALK, 200_000), {}, "makes at most 3600 s"),
        (Shot().reference(WALK, 100_000), {"samples": 16}, "frames is over the limit"),
        (SHOT, {"samples": 17}, "at most 16 samples"),
        (SHOT, {"variation": 2}, "the variation must be from 0 to 1"),
        (SHOT, {"options": {"mood": 1}}, "has no mood to set"),
        (SHOT, {"model": "other"}, "no model 'other'"),
        (SHOT.unconditioned(5), {"loop": True}, "a loop is one segment"),
        (SHOT.path([30], [(0, 0, 1)]), {}, "a constraint is on frame 30"),
        (SHOT.video("a.mp4", 9), {}, "reads no video.*`animatica serve`"),
        (with_pins(1025), {}, "at most 1024 constraints"),
    ],
)
def test_a_bad_shot_is_refused_in_process(shot, options, message):
    with pytest.raises(AnimaticaError, match=message):
        generate(shot, **options)


def test_a_shot_that_fails_spares_the_others_of_its_batch():
    results = generate_batch([SHOT.text("sit", 9), SHOT, Shot()], seed=0)
    assert "understands no text" in str(results[0])
    assert max_joint_distance(results[1][0], generate(WALK, seed=1)[0]) == 0
    assert "no segment" in str(results[2])


def test_a_cancel_ends_the_whole_batch():
    progress = Progress(lambda fraction, _: progress.cancel() if fraction >= 0.2 else None)
    with pytest.raises(Cancelled):
        generate_batch([SHOT, SHOT], progress=progress)
