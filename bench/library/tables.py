"""The cases in `cases/`, and what the test data's tables say of each clip."""

import csv
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, str]


class Recorded(NamedTuple):
    """A clip of the library: its class, who performed it, its unpacked file and its action."""

    kind: str
    performer: str
    file: Path
    action: str


def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [{key: "" if cell == "-" else cell for key, cell in row.items()} for row in rows]


def cases(name: str, half: str) -> list[Row]:
    """The rows of one of the tables in `cases/`. `half` is "tuning" or "held_out"."""
    return _read(Path(__file__).with_name("cases") / f"{name}_{half}.tsv")


def recorded(data: Path) -> dict[str, Recorded]:
    """Every clip of the starter set and of CMU, by the name that the cases use."""
    clips = []
    for row in _read(data / "library/starter.tsv"):
        file = Path("starter", row["repo"], row["commit"], row["path"])
        clips.append(Recorded(row["class"], row["repo"], file, row["action"]))
    for row in _read(data / "library/cmu.tsv"):
        subject = row["file"].split("_")[0]
        clips.append(Recorded(row["class"], subject, Path("cmu/cmu", row["file"]), ""))
    return {name_of(clip): clip for clip in clips}


def name_of(match: Any) -> str:
    """The name that the cases use for a search result: its action, or else its file's stem."""
    return match.action or match.file.stem


def is_among(name: str, patterns: str) -> bool:
    """Whether a clip's name fits any of the shell patterns, which have a bar between them."""
    return any(fnmatchcase(name, pattern) for pattern in patterns.split("|"))
