"""`animatica serve` as a server to leave running."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import islice

import pytest
import requests
from motionmcp import build_app, client

from animatica import AnimaticaError, generate
from animatica.cli import main
from animatica.mmcp.server.app import EngineBackbone
from animatica.mmcp.server.middleware import QueueMiddleware
from animatica.shots.builtin import BUILT_IN_MODEL, BuiltInEngine
from animatica.synthesis import example_walk

from ..support import engine_requests
from ..support.clips import max_joint_distance
from ..support.processes import serving
from ..support.servers import application_server

pytestmark = pytest.mark.extras
WALK = example_walk(seconds=3)
REQUEST = engine_requests.request(WALK, 40)


def post(url, body=REQUEST, **options):
    return requests.post(f"{url}/generate", json=body, timeout=60, **options)


def test_the_sdks_client_gets_contacts_notes_and_constraints(served):
    constraints = (
        engine_requests.arc(90, 30, 6, 100),
        engine_requests.pin("LeftHand", [0], (2.1, 1, -0.8)),
    )
    reply = client.generate(
        served, engine_requests.request(WALK, 90, *constraints, num_samples=2, variation=0.8)
    )
    motion = reply["extensions"]["MMCP_motion"]
    assert {
        name: len(flags) for name, flags in motion["samples"][1]["foot_contacts"].items()
    } == dict.fromkeys(EngineBackbone().capabilities().predicted_contact_joints, 90)
    assert "cannot keep up" in motion["notes"][0]["message"]


def test_eight_clients_each_get_their_own_take(served):
    def ask(seed, url=served):
        return generate(WALK, duration_frames=60 + seed, seed=seed, server=url)[0]

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(8)))
    assert (
        max(max_joint_distance(take, ask(seed, None)) for seed, take in enumerate(answers)) < 1e-6
    )


@contextmanager
def blocked_server():
    """A server with a queue of two, whose engine waits until it is released or cancelled."""
    working, release, cancelled = (threading.Event() for _ in range(3))

    class BlockedEngine(BuiltInEngine):
        def generate(self, requests, progress):
            working.set()
            with progress.interruptible(lambda: (cancelled.set(), release.set())):
                release.wait(30)
            return super().generate(requests, progress)

    queue = QueueMiddleware(build_app(EngineBackbone(engine=BlockedEngine())), None, 2, 1 << 20)
    with application_server(queue) as url:
        yield url, working, release, cancelled
        release.set()
    queue.stop()


def test_a_full_queue_answers_503_and_capabilities_stay_quick():
    with blocked_server() as (url, working, release, _), ThreadPoolExecutor(5) as pool:
        asked = [pool.submit(post, url) for _ in range(5)]
        assert working.wait(30)
        refused = [done.result() for done in islice(as_completed(asked), 3)]
        assert {
            (r.status_code, r.json()["error"]["code"], r.headers["Retry-After"]) for r in refused
        } == {(503, "resource_exhausted", "1")}
        assert requests.get(f"{url}/capabilities", timeout=10).ok
        release.set()
        assert sorted(each.result().status_code for each in asked) == [200, 200, 503, 503, 503]
        assert post(url).ok


def test_work_stops_when_its_client_goes():
    with blocked_server() as (url, working, _, cancelled):
        body = json.dumps(REQUEST).encode()
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as connection:
            connection.sendall(
                b"POST /generate HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%b"
                % (len(body), body)
            )
            assert working.wait(30)
        assert cancelled.wait(30)


def test_what_is_too_large_is_refused_before_it_is_made(served):
    endless = engine_requests.request(WALK, 100_000, fps=1000, num_samples=16)
    assert "times the motion" in post(served, endless).json()["error"]["message"]
    results = post(served, {"protocol_version": "1.4", "requests": [endless, REQUEST]}).json()[
        "results"
    ]
    assert [list(result) for result in results] == [["error"], ["gltf"]]
    body = b" " * (BUILT_IN_MODEL.max_request_bytes + 1)
    assert requests.post(f"{served}/generate", body, timeout=60).status_code == 413


def test_a_token_guards_every_route(monkeypatch):
    with serving("--token", "s3cret") as url:
        for headers in ({}, {"Authorization": "Bearer other"}):
            assert post(url, headers=headers).json()["error"]["code"] == "unauthorized"
            assert (
                requests.get(f"{url}/capabilities", headers=headers, timeout=30).status_code == 401
            )
        assert client.generate(url, REQUEST, access_token="s3cret")["animations"]
        with pytest.raises(AnimaticaError, match="token"):
            generate(WALK, server=url)
        monkeypatch.setenv("ANIMATICA_TOKEN", "s3cret")
        assert len(generate(WALK, server=url)[0]) == len(WALK)


def test_it_does_not_listen_beyond_this_machine_without_a_token(capsys):
    assert main(["serve", "--host", "0.0.0.0", "--port", "0"]) == 2
    assert "needs a token" in capsys.readouterr().err
