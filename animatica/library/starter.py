"""The starter set: which free files it consists of, what each clip shows, and whom to credit.

No motion is kept here. `starter_files.tsv` pins the files that `downloads` fetches, and
`starter_clips.tsv` lists the clips to index. Its labels are model-labelled, from the publishers'
names and from the motion.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Each source's folder on GitHub's raw-file host, as owner/repo/commit/folder.
_FOLDERS = {
    "ACCAD": "mathiasVoelcker/Trabalho2PSB/a2f796d7b3a2e7e8b8f81b0a0094b415b5391cec/bvh",
    "Quaternius": (
        "J-Ponzo/gltf-universal-animation-library/e24c23cf2a1323488a3faa226ea7ea21f644b73e/glTF"
    ),
    "Mesh2Motion": (
        "Mesh2Motion/mesh2motion-app/8b0c86a3687c24fe3049b0a39e8ad41f5c3a2a12/static/animations"
    ),
}
# CC BY asks for the title, the author, the links and a note of changes. CC0 asks for nothing.
_CREDITS = {
    "ACCAD": (
        "Motion from the Open Motion Project by ACCAD/The Ohio State University "
        "(https://accad.osu.edu/research/motion-lab/mocap-system-and-data), "
        "licensed under CC BY 3.0 (https://creativecommons.org/licenses/by/3.0/); "
        "changed by cleaning, retargeting and editing"
    ),
    "Quaternius": (
        "Motion from the Universal Animation Library by Quaternius (https://quaternius.com), "
        "CC0 1.0"
    ),
    "Mesh2Motion": (
        "Motion from Mesh2Motion (https://github.com/Mesh2Motion/mesh2motion-app), CC0 1.0"
    ),
}


@dataclass(frozen=True)
class StarterClip:
    """One clip of the starter set."""

    path: str  # "owner/repo/commit/path", on the host and below the download's folder
    action: str  # empty for a file of one take
    label: str
    source: str  # "ACCAD", "Quaternius" or "Mesh2Motion"
    credit: str  # the line to offer with a take that uses the clip


@cache
def starter_clips() -> tuple[StarterClip, ...]:
    """The clips to index. The files hold other actions too, such as rest poses."""
    return tuple(
        StarterClip(_path(row), row["action"], row["label"], row["source"], _CREDITS[row["source"]])
        for row in _rows("starter_clips.tsv")
    )


def starter_files() -> list[tuple[str, int, str]]:
    """The path, the size in bytes and the SHA-256 of every file that the clips need."""
    return [(_path(row), int(row["size"]), row["sha256"]) for row in _rows("starter_files.tsv")]


def _rows(table: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(table).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _path(row: dict[str, str]) -> str:
    return f"{_FOLDERS[row['source']]}/{row['file']}"
