"""Jobs in another process: what crosses over, and how long a process lives."""

import sys
from pathlib import Path

import pytest

from animatica import AnimaticaError, Cancelled, Progress, check, write
from animatica.cleanup import repair
from animatica.errors import NoMotion
from animatica.formats.options import ReadOptions
from animatica.synthesis import example_walk
from animatica.tasks import worker
from animatica.tasks.reader import read_clip
from animatica.tasks.worker import Worker

from ..support import processes, rigs

WALK = example_walk(seconds=1)


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The list of worker processes that the test starts, in a folder that holds `walk.json`."""
    monkeypatch.chdir(tmp_path)
    write(WALK, "walk.json")
    monkeypatch.setattr(Worker, "shared_processes", None)
    found, start = [], worker._Process
    monkeypatch.setattr(worker, "_Process", lambda line: found.append(start(line)) or found[-1])
    return found


def read_in(runner, name="walk.json"):
    return runner.run(read_clip, Progress(), path=Path(name), options=ReadOptions())


def test_our_errors_keep_their_class_and_others_become_one_line(scene, tmp_path):
    rigs.build()
    with Worker() as runner:
        with pytest.raises(NoMotion, match="has no animation"):
            read_in(runner, rigs.save(tmp_path / "still.blend"))
        with pytest.raises(AnimaticaError, match="unexpected TypeError"):
            runner.run(read_clip, Progress())


def test_a_job_and_its_result_may_come_from_any_module():
    with Worker(opens_scenes=False) as runner:
        repaired = runner.run(repair, Progress(), clip=WALK, floor=-0.04)
    assert repaired.before == check(WALK, floor=-0.04) != []


def test_a_process_is_replaced_after_so_many_jobs_and_ends_with_the_block(started, monkeypatch):
    monkeypatch.setattr(worker, "_JOBS_PER_PROCESS", 2)
    with Worker(opens_scenes=False) as runner:
        assert [len(read_in(runner)) for _ in range(3)] == [len(WALK)] * 3
        assert [process.is_usable for process in started] == [False, True]
    assert not started[1].is_usable


def test_workers_that_share_start_one_process_which_follows_the_folder(started, monkeypatch):
    monkeypatch.setattr(Worker, "shared_processes", {})
    write(WALK[:5], "other/walk.json")
    for folder, frames in ((".", len(WALK)), ("other", 5)):
        monkeypatch.chdir(folder)
        with Worker(opens_scenes=False) as runner:
            assert len(read_in(runner)) == frames
    (process,) = started
    cancelled = Progress()
    cancelled.cancel()
    with pytest.raises(Cancelled):
        Worker(opens_scenes=False).run(repair, cancelled, clip=WALK)
    assert not process.is_usable


_PRINT_IF_BPY_IS_LOADED_AS_A_THREAD_STARTS = """
import runpy, sys, threading
start = threading.Thread.start
def watched(thread):
    print("bpy" in sys.modules, file=sys.stderr, flush=True)
    start(thread)
threading.Thread.start = watched
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.extras
@pytest.mark.parametrize("opens_scenes", [True, False])
def test_the_worker_loads_blender_before_it_waits_on_its_input(opens_scenes):
    _, _, *script = worker._command(opens_scenes)
    watcher = sys.executable, "-c", _PRINT_IF_BPY_IS_LOADED_AS_A_THREAD_STARTS
    assert processes.run(*watcher, *script, input="").stderr.split()[-1] == str(opens_scenes)
