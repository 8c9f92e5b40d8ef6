"""`animatica serve` with clients that stop reading, and when it is interrupted."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import requests

from animatica import Clip, Skeleton
from animatica.motion import quat
from animatica.synthesis import example_walk

from ..support import engine_requests
from ..support.processes import ROOT

pytestmark = pytest.mark.extras
WALK = example_walk(seconds=3)
STAR = Skeleton([f"joint{n}" for n in range(200)], [-1] + [0] * 199, np.full((200, 3), 0.1))
STILL = Clip(STAR, quat.identity(2, 200), np.zeros((2, 3)), 2)
LARGE = engine_requests.request(
    STILL, 2000, fps=30
)  # quick to make, and 8 MB: more than a socket buffers
HEAVY = engine_requests.request(
    WALK, 5400, num_samples=4
)  # 2 s in the engine, then 12 s in the SDK


@contextmanager
def interruptible_server(*flags):
    """The process of `animatica serve`, which heeds Ctrl+C, and its URL."""
    command = [sys.executable, "-m", "animatica", "serve", "--port", "0", "--json", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def with_ctrl_c():  # a background job inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=ROOT, preexec_fn=with_ctrl_c, **pipes) as server:
        try:
            yield server, json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        finally:
            server.kill()


def posted(url, request, unsent=0):
    """A connection on which the request has been sent, but for its last `unsent` bytes."""
    connection, body = socket.socket(), json.dumps(request).encode()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", int(url.rpartition(":")[2])))
    head = b"POST /generate HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
    connection.sendall(head % len(body) + body[: len(body) - unsent])
    return connection


def stalled(url):
    """A connection whose reply has begun, and is not read."""
    connection = posted(url, LARGE)
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


@pytest.mark.slow
def test_clients_that_stop_reading_hold_up_only_themselves():
    with interruptible_server("--queue", "2") as (_, url), stalled(url) as first, stalled(url):
        assert requests.post(
            f"{url}/generate", json=engine_requests.request(WALK, 40), timeout=10
        ).ok
        first.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        with first.makefile("rb") as rest:
            assert len(json.loads(rest.read().partition(b"\r\n\r\n")[2])["nodes"]) == 200


@pytest.mark.parametrize(
    ("presses", "after"), [(1, 0.5), pytest.param(2, 6, marks=pytest.mark.slow)]
)
def test_ctrl_c_ends_a_busy_server_at_once_and_quietly(presses, after):
    with interruptible_server() as (server, url), ExitStack() as clients:
        clients.enter_context(stalled(url))
        for unsent in (0, 0, 10):  # one is worked on, one waits, and one is still sending
            clients.enter_context(posted(url, HEAVY, unsent))
        time.sleep(after)
        started = time.monotonic()
        for _ in range(presses):
            server.send_signal(signal.SIGINT)
            time.sleep(0.05)
        errors = server.communicate(timeout=60)[1]
        seconds = time.monotonic() - started
    assert (server.returncode, errors) == (0, "")
    assert seconds < 2
