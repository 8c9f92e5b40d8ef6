"""The client against a scripted server: limits, refusals and broken replies."""

import json
import socket
import struct
import threading
import time

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Cancelled, Progress, generate
from animatica.formats import reference
from animatica.formats.gltf import writer
from animatica.hosts import is_loopback
from animatica.mmcp.urls import base_url
from animatica.motion import space
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance, random_clip, with_fingers
from ..support.servers import Scripted, dead_url, glb_reply

WALK = example_walk(seconds=2)
HANDS = with_fingers(example_walk())


def send_within(limits, clip=HANDS):
    """The body posted to a server with these limits, its first segment, and the take."""
    with Scripted({"limits": limits}) as server:
        (take,) = generate(clip, server=server.url, seed=1)
    return server.posts[0], json.loads(server.posts[0])["segments"][0], take


def test_a_reference_is_reduced_in_order_and_no_more_than_it_must():
    body, segment, take = send_within({})
    assert (len(segment["joint_names"]), len(segment["rotations"]), take.notes) == (33, 180, ())
    assert send_within({"max_request_bytes": len(body)})[0] == body

    body, segment, take = send_within({"max_request_bytes": len(body) - 1})
    assert segment["joint_names"] == list(WALK.skeleton.names)
    assert [note[:34] for note in take.notes] == ["Left out 12 finger and face joints"]
    assert set(take.notes[0].joints) == take.resting == set(HANDS.skeleton.names[21:])

    body, segment, take = send_within({"max_request_bytes": len(body) - 1})
    assert segment["rotations"] == np.round(HANDS.rotations[:, :21], 3).tolist()
    assert take.notes[1].startswith("Rounded to 3 decimals")

    limit = len(body) // 2
    body, segment, take = send_within({"max_request_bytes": limit})
    assert len(body) <= limit
    assert (len(segment["rotations"]), segment["fps"], len(take)) == (60, 10, 180)
    assert take.notes[2].startswith("Thinned to 1 frame in 3")


def test_too_many_frames_are_thinned_with_the_fingers_kept():
    _, segment, take = send_within({"max_reference_frames": 100})
    assert (len(segment["rotations"]), segment["fps"], len(segment["joint_names"])) == (90, 15, 33)
    assert take.root_positions[-1, 2] == pytest.approx(HANDS.root_positions[-1, 2], rel=0.1)


def test_frames_are_counted_at_the_models_rate_and_come_back_at_ours():
    clip = example_walk(24, 3)
    _, segment, take = send_within({}, clip)
    assert (segment["duration_frames"], len(take), take.fps) == (90, 72, 24)
    assert take.root_positions[-1, 2] == pytest.approx(clip.root_positions[-1, 2], rel=0.1)


CANONICAL = {"supports_retargeting": False}
TEXT_ONLY = {"supported_segments": ["text"], "supported_constraints": []}
NOT_A_BODY = reference.skeleton_json(random_clip(3, joints=5).skeleton)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (TEXT_ONLY, {}, "takes no motion references.*another model"),
        ({"supports_loop": False}, {"loop": True}, "makes no loops; leave that out"),
        ({}, {"options": {"mood": 1}}, "has no mood to set; it has 'variation'"),
        ({}, {"variation": 2}, "variation"),
        ({}, {"model": "other"}, "no model 'other'; it has 'scripted'"),
        (CANONICAL | {"canonical_skeleton": NOT_A_BODY}, {}, "only animates its own skeleton"),
        ({"limits": {"max_duration_seconds": 1}}, {}, "ask for 30 frames or fewer"),
        ({"limits": {"max_num_samples": 2}}, {"samples": 3}, "at most 2 samples"),
        ({"limits": {"max_request_bytes": 900}}, {}, "even 2 frames.*fewer bones"),
        ({"fps": None}, {}, "not a usable MMCP server: the frame rate"),
        ({}, {"duration_frames": 0}, "duration must be a whole number"),
        ({}, {"duration_frames": 2.5}, "duration must be a whole number"),
        ({}, {"seed": "x"}, "seed must be"),
    ],
)
def test_what_would_be_refused_is_not_sent(model, options, message):
    with Scripted(model) as server, pytest.raises(AnimaticaError, match=message):
        generate(WALK, server=server.url, **options)
    assert not server.posts


def test_a_model_without_retargeting_takes_its_own_skeleton_under_a_path():
    with Scripted(CANONICAL) as server:
        assert len(generate(WALK, server=f"{server.url}/mmcp/")[0]) == 60
    assert [path for _, path, _ in server.requests] == ["/mmcp/capabilities", "/mmcp/generate"]


def test_the_same_names_are_no_proof_of_the_same_skeleton():
    longer = space.transformed(WALK, scale=1.3).skeleton
    with Scripted(CANONICAL | {"canonical_skeleton": reference.skeleton_json(longer)}) as server:
        (take,) = generate(WALK, server=server.url, variation=0)
    assert json.loads(server.posts[0])["skeleton"] == reference.skeleton_json(longer)
    assert "retargeted" in take.notes[0]
    assert max_joint_distance(take, WALK) < 0.03


def envelope(code, **details):
    return {"error": {"code": code, "message": "No.\nReally.", "details": details or None}}


def with_nan(body):
    return glb_reply(body)[:-4] + struct.pack("<f", float("nan"))


FAULTS = {
    "400 unknown_joint: No. Really.; the model": lambda h, _: h.reply(
        400, envelope("unknown_joint")
    ),
    "413 payload_too_large.*shorter range": lambda h, _: h.reply(413, b"<html>Too big</html>"),
    r"\(segments.0.fps: too low\)": lambda h, _: h.reply(
        422,
        envelope("schema_validation", errors=[{"loc": ["segments", 0, "fps"], "msg": "too low"}]),
    ),
    "500 internal_error; see the server's log": lambda h, _: h.reply(500, b"Internal Server Error"),
    "404; check that the URL": lambda h, _: h.reply(404, {"detail": "Not Found"}),
    "moved to '/v2'": lambda h, _: h.reply(307, b"", Location="/v2"),
    "not a usable take: not valid JSON": lambda h, _: h.reply(200, b"<html></html>"),
    "broke before the reply was complete": lambda h, body: h.reply(
        200, glb_reply(body)[:99], Content_Length=999
    ),
    "connection to .* broke": lambda h, _: h.connection.close(),
    "GLB is cut short": lambda h, body: h.reply(200, glb_reply(body)[:-40]),
    "is nan": lambda h, body: h.reply(200, with_nan(body)),
    "is over 512 MB": lambda h, _: h.reply(200, b"x" * 70_000, Content_Length=2**40),
    "has 20 frames, not the 60": lambda h, _: h.reply(200, writer.encode([WALK[:20]], False)),
    "has 2 animations, not 1": lambda h, _: h.reply(200, writer.encode([WALK, WALK], False)),
    "rests elsewhere than the rig's": lambda h, _: h.reply(
        200, writer.encode([space.transformed(WALK, scale=1.3)], True)
    ),
    "504.*": lambda h, _: h.reply(504, b"<html>Gateway Timeout</html>"),
    "lacks the joints 'Hips'": lambda h, _: h.reply(200, writer.encode([random_clip(0, 60)], True)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_one_line_and_never_a_second_post(message):
    with (
        Scripted(script=FAULTS[message]) as server,
        pytest.raises(AnimaticaError, match=message) as caught,
    ):
        generate(WALK, server=server.url)
    assert "\n" not in str(caught.value)
    assert len(server.posts) == 1


def test_a_plain_gltf_reply_with_joints_that_slide():
    offsets = WALK.local_offsets()
    offsets[:, 4, 1] += np.linspace(0, 0.1, 60)
    stretched = WALK.replace(translations=offsets)
    with Scripted(script=lambda h, _: h.reply(200, writer.encode([stretched], False))) as server:
        assert max_joint_distance(generate(WALK, server=server.url)[0], stretched) < 1e-5


def test_a_server_that_is_down_is_named():
    with pytest.raises(AnimaticaError, match=r"cannot reach the server at http://127\.0\.0\.1:"):
        generate(WALK, server=dead_url())


def reply_for_ever(handler, _body):
    handler.reply(200, b"", Content_Length=None)
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


@pytest.mark.parametrize("how", [{"delay": 60}, {"script": reply_for_ever}])
def test_timeout_and_cancel_end_the_wait(how):
    with Scripted(**how) as server:
        with pytest.raises(AnimaticaError, match=r"timed out.*within 0\.3 s"):
            generate(WALK, server=server.url, timeout=0.3)
        progress, started = Progress(), time.monotonic()
        threading.Timer(0.3, progress.cancel).start()
        with pytest.raises(Cancelled):
            generate(WALK, server=server.url, progress=progress)
        assert time.monotonic() - started < 30  # not the server's 60 s, nor for ever


def test_writing_to_a_closed_connection_does_not_end_blender():
    ours, theirs = socket.socketpair()
    theirs.close()
    with ours, pytest.raises(BrokenPipeError):
        ours.sendall(b"a request")


def test_other_hosts_need_blenders_online_access(monkeypatch):
    assert not bpy.app.online_access
    with Scripted() as server:
        monkeypatch.setattr("animatica.tasks.generating.is_loopback", lambda _: False)
        with pytest.raises(AnimaticaError, match="online access is off"):
            generate(WALK, server=server.url)
    assert not server.requests


@pytest.mark.parametrize(
    ("typed", "url", "loopback"),
    [
        (" localhost:8000/ ", "http://localhost:8000", True),
        ("http://[::1]:1/generate", "http://[::1]:1", True),
        ("motion.example/mmcp/capabilities", "https://motion.example/mmcp", False),
        ("http://127.0.0.1.example", "http://127.0.0.1.example", False),
    ],
)
def test_urls_as_people_type_them(typed, url, loopback):
    assert (base_url(typed), is_loopback(url)) == (url, loopback)


@pytest.mark.parametrize(
    "typed", ["", "ftp://localhost", "http://", "http://localhost:x", "http://a:b@localhost"]
)
def test_invalid_urls_are_refused(typed):
    with pytest.raises(AnimaticaError, match="server URL"):
        base_url(typed)
