"""A whole delivery through `check`, `clean` and `retarget`: jobs, memory, kills, and its page."""

import filecmp
import random
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from .measure import ms, seconds, table

_CHARACTER = "characters/mixamo_skinned.fbx"
_PAGE_TAKES = 1000
_KILLS = 8  # in each command's run, at seeded random moments
_MEGABYTE = 1 << 20


def _commands(data: Path, shoot: Path, out: str) -> dict[str, list[object]]:
    """The three commands. They write into the folder `out`, and each page is in there too."""
    return {
        "check": ["check", shoot, "--report", f"{out}/check.html", "--csv", f"{out}/check.csv"],
        "clean": ["clean", shoot, "-o", f"{out}/clean", "--report", f"{out}/clean.html"],
        "retarget": ["retarget", f"{out}/clean", "--to", data / _CHARACTER, "-o", f"{out}/hero"],
    }


def _start(words: list[object], jobs: int, folder: Path) -> psutil.Popen:
    command = [sys.executable, "-m", "animatica", *map(str, words), "--jobs", str(jobs)]
    return psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _timed(words: list[object], jobs: int, folder: Path) -> tuple[float, list[float]]:
    """A command's seconds, and the peak megabytes of all its processes in each third of those."""
    start, process, sizes = time.perf_counter(), _start(words, jobs, folder), []
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(each.memory_info().rss for each in family) / _MEGABYTE)
        with suppress(psutil.TimeoutExpired):
            psutil.Process.wait(process, 0.5)
    duration, third = time.perf_counter() - start, len(sizes) // 3
    return duration, [max(sizes[n * third : (n + 1) * third]) for n in range(3)]


def _run_with_kills(words: list[object], usual_seconds: float, folder: Path) -> None:
    """Kill the command several times, with no chance to tidy up, and then let it finish."""
    moments = random.Random(1)
    for _ in range(_KILLS):
        process = _start(words, 2, folder)
        time.sleep(moments.uniform(0, 1.5 * usual_seconds / _KILLS))
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
    _start(words, 2, folder).wait()


def _differences(a: Path, b: Path) -> tuple[int, int]:
    """How many files the two folders have, and how many of them differ or are in only one.

    Ledgers have dates and absolute paths, so they are left out.
    """
    names = {
        path.relative_to(top).as_posix()
        for top in (a, b)
        for path in top.rglob("*")
        if path.is_file() and path.suffix != ".jsonl"
    }
    same, *_ = filecmp.cmpfiles(a, b, names, shallow=False)
    return len(names), len(names) - len(same)


def _delivery_rows(data: Path, shoot: Path, folder: Path) -> Iterator[tuple[object, ...]]:
    runs = {out: _commands(data, shoot, out) for out in ("one", "two", "killed")}
    for verb in runs["one"]:
        alone, memory = _timed(runs["one"][verb], 1, folder)
        shared, _ = _timed(runs["two"][verb], 2, folder)
        again = seconds(lambda verb=verb: _start(runs["two"][verb], 2, folder).wait(), 1)
        _run_with_kills(runs["killed"][verb], shared, folder)
        files, different = _differences(folder / "one", folder / "killed")
        times = f"{alone:.0f} s", f"{shared:.0f} s", f"{alone / shared:.2f}x", f"{again:.1f} s"
        megabytes = ", ".join(f"{each:.0f}" for each in memory)
        yield verb, *times, megabytes, f"{different} of {files}"


def _page_rows(shoot: Path, folder: Path) -> Iterator[tuple[str, str]]:
    """The times of what a reviewer does on the page of many takes, each until it is drawn."""
    clips, many = sorted((shoot / "cmu").glob("*.bvh")), folder / "many"
    many.mkdir()
    for number in range(_PAGE_TAKES):
        shutil.copy(clips[number % len(clips)], many / f"take {number}.bvh")
    _start(["check", many, "--report", "many.html"], 2, folder).wait()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        actions = {
            "Open the page": lambda: page.goto((folder / "many.html").as_uri()),
            "Sort": lambda: page.dispatch_event("#takes th:nth-child(5) button", "click"),
            "Filter": lambda: page.fill("#search", "take 9"),
            "Clear the filter": lambda: page.fill("#search", ""),
            "Open a take": lambda: page.evaluate("openTake(page.rows[500])"),
        }
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            yield name, ms(time.perf_counter() - start)


def run(data: Path, folder: Path) -> None:
    """Print the tables for the files in `data`. Outputs go to the scratch `folder`."""
    shoot = folder / "shoot"
    with tarfile.open(data / "library/cmu.tar.xz") as archive:
        archive.extractall(shoot, filter="data")
    shutil.copytree(data / "bvh", shoot / "bvh")
    header = "Command", "1 job", "2 jobs", "Ratio", "Again", "MB in each third, 1 job"
    rows = _delivery_rows(data, shoot, folder)
    table("A delivery", (*header, "Files that differ after kills"), rows)
    table(f"A page of {_PAGE_TAKES:,} takes", ("Action", "Time"), _page_rows(shoot, folder))
