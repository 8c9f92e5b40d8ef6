"""Lets a batch find out whether it is the only one that is writing into a folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from .search import OWN_PREFIX

# An empty SQLite file is the standard library's one file lock for all systems. The system
# releases it when its process is killed.
_LOCK_FILE = OWN_PREFIX + "lock"
_TIDYING_TIMEOUT = 60.0  # seconds to wait for a batch that has the folder to itself


@contextmanager
def sharing(folder: Path) -> Iterator[None]:
    """Count as one of the batches that write into the folder, while the block runs."""
    with _transaction(folder, "BEGIN", _TIDYING_TIMEOUT):
        yield


@contextmanager
def if_alone(folder: Path) -> Iterator[bool]:
    """Yield whether no batch is `sharing` the folder. If so, none starts until the block ends."""
    with _transaction(folder, "BEGIN EXCLUSIVE", 0.0) as is_locked:
        yield is_locked


@contextmanager
def _transaction(folder: Path, begin: str, timeout: float) -> Iterator[bool]:
    """Yield whether the lock was got. Some network drives have no locks."""
    lock, is_locked = None, False
    with suppress(sqlite3.Error):
        lock = sqlite3.connect(folder / _LOCK_FILE, timeout, isolation_level=None)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute(begin)
        lock.execute("SELECT * FROM sqlite_master")
        is_locked = True
    with closing(lock) if lock else nullcontext():
        yield is_locked
