"""`RepairMemory`: the SQLite file of approved remedies."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple
from pathlib import Path

from ...confinement import check_allowed
from ...errors import AnimaticaError
from ...formats import json_fields as js
from ...outputs import refuse_overwrite
from ...words import valid_text
from ..plan import Plan
from .profiles import DefectProfile
from .remedies import Remedy

FORMAT_VERSION = 1
_APPLICATION_ID = 0x416E526D  # "AnRm": tells our file from any other database
_BUSY_TIMEOUT = 30.0  # seconds to wait for another process that is writing
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS remedies (
    take TEXT, source TEXT,
    kind TEXT, role TEXT, size_m REAL, seconds REAL, fps REAL, motion TEXT,
    op TEXT, options_json TEXT, lead_s REAL, trail_s REAL, roles_json TEXT, is_edited INTEGER
);
CREATE INDEX IF NOT EXISTS remedies_by_take ON remedies (take);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class RepairMemory:
    """A memory file. It is created when something is first remembered."""

    def __init__(self, path: Path) -> None:
        check_allowed(path)
        self.path = path

    def remedies(self) -> list[Remedy]:
        """All the remedies, in an order that does not depend on when they were approved."""
        if not self.path.exists():
            return []
        with self._connection() as database:
            rows = database.execute("SELECT * FROM remedies ORDER BY source, take, rowid")
            return [_remedy(*row[1:]) for row in rows]

    def digest(self) -> str:
        """A hash that changes when the remedies do."""
        return hashlib.sha256(ascii(self.remedies()).encode()).hexdigest()

    def remember(self, by_take: Mapping[str, Sequence[Remedy]]) -> None:
        """Replace all that is remembered of some takes. A key is any text that names one."""
        if not (any(by_take.values()) or (by_take and self.path.exists())):
            return
        refuse_overwrite(self.path)
        with self._connection() as database:
            for key, remedies in by_take.items():
                database.execute("DELETE FROM remedies WHERE take = ?", [valid_text(key)])
                rows = [(valid_text(key), *_row(remedy)) for remedy in remedies]
                database.executemany(f"INSERT INTO remedies VALUES ({', '.join('?' * 14)})", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """The database, created if need be. What the block writes is one transaction."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT)) as database:
                (owner,) = database.execute("PRAGMA application_id").fetchone()
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if owner != _APPLICATION_ID:
                    if database.execute("SELECT * FROM sqlite_master").fetchone():
                        raise AnimaticaError("it is another program's database")
                    database.executescript(_SCHEMA)
                elif version > FORMAT_VERSION:
                    raise AnimaticaError("a newer version of Animatica Reference saved it; update")
                with database:
                    yield database
        except (OSError, sqlite3.Error, AnimaticaError) as error:
            cause = getattr(error, "strerror", None) or error
            raise AnimaticaError(f"{self.path}: cannot use it as a memory: {cause}") from error


def _row(remedy: Remedy) -> tuple[object, ...]:
    step = (remedy.op, json.dumps(remedy.options), *remedy.margins, json.dumps(remedy.roles))
    return valid_text(remedy.source), *astuple(remedy.profile), *step, remedy.is_edited


def _remedy(source: object, *columns: object) -> Remedy:
    """The remedy in a row. Others may have edited the file, so it is checked as a plan is."""
    kind, role, size, seconds, fps, motion, op, options_json, lead, trail, roles, edited = columns
    numbers = [js.as_number(each, "a figure") for each in (size, seconds, fps, lead, trail)]
    profile = DefectProfile(str(kind), str(role), numbers[0], numbers[1], numbers[2], str(motion))
    options = js.as_object(js.parse(str(options_json).encode()), "a step's options")
    in_frames = {
        key: round(js.as_number(v, key)) if key == "fade" else v for key, v in options.items()
    }
    (step,) = Plan.of([{**in_frames, "op": op}]).steps
    options = {key: options[key] for key in step.options}
    names = tuple(map(str, js.as_list(js.parse(str(roles).encode()), "a step's roles")))
    return Remedy(
        profile, str(source), step.op, options, (numbers[3], numbers[4]), names, bool(edited)
    )
