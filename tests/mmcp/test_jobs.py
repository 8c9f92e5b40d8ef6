"""Jobs, retries and tokens, which the SDK's server does not have."""

import json
import threading
import time
from email.utils import formatdate

import pytest

from animatica import AnimaticaError, Cancelled, Progress, Shot, generate, generate_batch
from animatica.formats.gltf import writer
from animatica.mmcp.client import engine
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance
from ..support.servers import Scripted, builtin_takes, glb_reply

WALK = example_walk(seconds=1)
TAKE = generate(WALK, seed=1)[0]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name in ("_BACKOFF_SECONDS", "_POLL_SECONDS", "_MIN_WAIT_SECONDS"):
        monkeypatch.setattr(engine, name, 0.01)


def in_turn(*steps):
    """A script that takes one step a request, and stays at the last."""
    left = list(steps)

    def script(handler, _body):
        if handler.command == "DELETE":
            return handler.reply(204, b"")
        return (left.pop(0) if len(left) > 1 else left[0])(handler)

    return script


def done(handler):
    handler.reply(200, glb_reply(handler.server.posts[-1]))


def running(location="/generate/jobs/7"):
    return lambda handler: handler.reply(202, {"job_id": "7"}, Location=location)


def refused(status, code=None, **headers):
    content = {"error": {"code": code, "message": "No"}} if code else b"<html>"
    return lambda handler: handler.reply(status, content, **headers)


def hang_up(handler):
    handler.connection.close()


def calls(server):
    return [f"{method} {path}" for method, path, _ in server.requests[1:]]


@pytest.mark.parametrize(
    "location",
    ["/generate/jobs/7", "/mmcp/generate/jobs/7", "http://127.0.0.1:1/generate/jobs/7", None],
)
def test_a_job_is_polled_under_the_base_url_through_failures(location):
    steps = running(location), running(), hang_up, refused(502), done
    with Scripted(script=in_turn(*steps)) as server:
        assert (
            max_joint_distance(generate(WALK, server=f"{server.url}/mmcp", seed=1)[0], TAKE) < 1e-5
        )
    assert calls(server) == ["POST /mmcp/generate"] + ["GET /mmcp/generate/jobs/7"] * 4


def test_a_job_that_is_given_up_is_deleted():
    with Scripted(script=in_turn(running())) as server:
        with pytest.raises(AnimaticaError, match="timed out"):
            generate(WALK, server=server.url, timeout=0.5)
        assert calls(server)[-1] == "DELETE /generate/jobs/7"
    progress = Progress()
    with Scripted(script=in_turn(running(), lambda _: progress.cancel())) as server:
        with pytest.raises(Cancelled):
            generate(WALK, server=server.url, progress=progress)
        assert calls(server)[-1] == "DELETE /generate/jobs/7"


def test_a_job_that_could_not_be_collected_is_not_paid_for_again():
    with Scripted(script=in_turn(running(), refused(401, "unauthorized"), done)) as server:
        with pytest.raises(AnimaticaError, match="401"):
            generate(WALK, server=server.url, seed=1)
        assert max_joint_distance(generate(WALK, server=server.url, seed=1)[0], TAKE) < 1e-5
    assert len(server.posts) == 1


@pytest.mark.parametrize(
    ("refusal", "posts"),
    [
        (refused(429), 4),
        (refused(429, "rate_limited"), 4),
        (refused(503, "model_unavailable"), 4),
        (refused(503, Retry_After=0), 4),
        (refused(504, "timeout"), 4),
        (refused(504, "timeout", Idempotency_Status="declined"), 1),
        (refused(429, Retry_After=3600), 1),
        (refused(503), 1),
        (refused(502), 1),
        (refused(500, "internal_error"), 1),
        (refused(400, "invalid_request"), 1),
    ],
)
def test_only_what_has_not_run_is_posted_again_and_under_the_same_key(refusal, posts):
    with Scripted(script=in_turn(refusal)) as server, pytest.raises(AnimaticaError):
        generate(WALK, server=server.url)
    assert len(server.posts) == posts
    (key,) = {headers["Idempotency-Key"] for _, _, headers in server.requests[1:]}
    assert key


@pytest.mark.parametrize("after", [lambda: 1, lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_waited_for(after):
    times = []

    def script(handler, body):
        times.append(time.monotonic())
        (done if times[1:] else refused(429, Retry_After=after()))(handler)

    with Scripted(script=script) as server:
        generate(WALK, server=server.url)
    assert times[1] - times[0] >= 0.99


def test_the_token_follows_no_redirect_and_is_in_no_message(monkeypatch):
    monkeypatch.setenv("ANIMATICA_TOKEN", "s3cret")
    with Scripted() as other:
        moved = refused(307, Location=f"{other.url}/generate?t=s3cret")
        with Scripted(script=in_turn(moved)) as server, pytest.raises(AnimaticaError) as caught:
            generate(WALK, server=server.url)
    assert {headers["Authorization"] for _, _, headers in server.requests} == {"Bearer s3cret"}
    assert "s3cret" not in str(caught.value)
    assert not other.requests


def test_a_cancelled_answer_never_reaches_the_next_request():
    progress, second = Progress(), threading.Event()

    def script(handler, body):
        if json.loads(body)["options"]["seed"] == 9:
            progress.cancel()
            second.wait(20)
        else:
            second.set()
            time.sleep(0.1)
        handler.reply(200, glb_reply(body))

    with Scripted(script=script) as server:
        with pytest.raises(Cancelled):
            generate(WALK[::-1], server=server.url, seed=9, progress=progress)
        assert max_joint_distance(generate(WALK, server=server.url, seed=1)[0], TAKE) < 1e-5


def test_a_batch_is_split_by_the_models_limit_and_one_failure_spares_the_rest():
    def script(handler, body):
        if "requests" not in (document := json.loads(body)):
            return done(handler)
        takes = builtin_takes(document["requests"][0], Progress())
        take = json.loads(writer.encode(takes, False))
        failure = {"error": {"code": "invalid_request", "message": "Not this one"}}
        return handler.reply(200, {"results": [{"gltf": take}, failure]})

    model = {"supports_batch": True, "limits": {"max_batch_size": 2}}
    with Scripted(model, script) as server:
        results = generate_batch([Shot().reference(WALK)] * 3, server=server.url, seed=1)
    assert len(server.posts) == 2
    assert max_joint_distance(results[0][0], TAKE) < 1e-5
    assert "Not this one" in str(results[1])
    assert max_joint_distance(results[2][0], generate(WALK, seed=3)[0]) < 1e-5
