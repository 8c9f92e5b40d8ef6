"""`animatica serve` under eight clients for a minute, and under its largest request."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

import animatica
from animatica.mmcp.server.app import MAX_SECONDS
from animatica.motion.resample import resample
from animatica.shots.builtin import BUILT_IN_MODEL
from tests.support import engine_requests
from tests.support.clips import max_joint_distance

from .engine import reference
from .measure import ms, table

_CLIENTS, _SECONDS = 8, 60


def _megabytes(process: subprocess.Popen[str], key: str = "VmRSS") -> int:
    """A process's resident memory: now, or with the key "VmHWM" at its peak."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) // 1024


def _slowest_capabilities(url: str, until: Callable[[], bool]) -> float:
    """The longest that `/capabilities` takes, in seconds, when asked again and again."""
    slowest = 0.0
    while not until():
        start = time.perf_counter()
        requests.get(f"{url}/capabilities", timeout=60).raise_for_status()
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.2)
    return slowest


def _rows(data: Path, process: subprocess.Popen[str], url: str) -> Iterator[tuple[str, object]]:
    """Rows on correctness, memory and responsiveness of the server `process` at `url`."""
    clip = resample(reference(data, "Walk in a circle"), 30)
    short = clip[:120]
    expected = [
        animatica.generate(short, duration_frames=200 + n, seed=n)[0] for n in range(_CLIENTS)
    ]
    deadline, memory = time.monotonic() + _SECONDS, []

    def client(n: int) -> list[bool]:
        """Ask for take `n` until the deadline. Returns whether each reply was as expected."""
        matches = []
        while time.monotonic() < deadline:
            (take,) = animatica.generate(short, duration_frames=200 + n, seed=n, server=url)
            matches.append(max_joint_distance(take, expected[n]) < 1e-5)
            memory.append(_megabytes(process))
        return matches

    with ThreadPoolExecutor(_CLIENTS) as pool:
        clients = [pool.submit(client, n) for n in range(_CLIENTS)]
        slowest = _slowest_capabilities(url, lambda: all(c.done() for c in clients))
        matches = [match for future in clients for match in future.result()]
        yield (
            f"Right replies to {_CLIENTS} clients in {_SECONDS} s",
            f"{sum(matches)} of {len(matches)}",
        )
        yield (
            "Memory after each quarter of that",
            ", ".join(f"{memory[len(memory) * n // 4 - 1]} MB" for n in range(1, 5)),
        )
        yield "Slowest /capabilities meanwhile", ms(slowest)

        long = animatica.generate(
            clip, duration_frames=BUILT_IN_MODEL.max_reference_frames, seed=1
        )[0]
        body = json.dumps(engine_requests.request(long, round(MAX_SECONDS * 30), num_samples=16))
        start = time.perf_counter()
        largest = pool.submit(requests.post, f"{url}/generate", body, timeout=600)
        slowest = _slowest_capabilities(url, largest.done)
        largest.result().raise_for_status()
        cost = f"{time.perf_counter() - start:.0f} s, {_megabytes(process, 'VmHWM')} MB at most"
        yield f"Largest request: {len(long):,} frames in, 16 takes of {MAX_SECONDS:.0f} s", cost
        yield "Slowest /capabilities meanwhile", ms(slowest)


def run(data: Path, _folder: Path) -> None:
    command = [sys.executable, "-m", "animatica", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                word for word in process.stdout.readline().split() if word.startswith("http")
            )
            table("The server, 65 joints", ["Measure", "Result"], _rows(data, process, url))
        finally:
            process.kill()
