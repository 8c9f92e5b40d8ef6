"""`python -m bench [PART...]`: the figures in docs/figures.md."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from . import measure

PARTS = (
    "rigs",
    "baking",
    "files",
    "retargeting",
    "bodies",
    "robots",
    "cleanup",
    "memory",
    "deliveries",
    "loops",
    "engine",
    "directing",
    "library",
    "serving",
    "video",
)


def main() -> int:
    """Run the parts that the command line names, or all of them, and return the exit status."""
    data = os.environ.get("ANIMATICA_TEST_DATA")
    if not data or set(sys.argv[1:]) - set(PARTS):
        print(f"Set ANIMATICA_TEST_DATA, and name any of: {' '.join(PARTS)}", file=sys.stderr)
        return 2
    # Blender's importers and exporters print to the process's stdout, so only the tables keep it.
    tables = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    measure.OUTPUT = tables
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            importlib.import_module(f"bench.{part}").run(Path(data).absolute(), Path(folder))
    return 0


os._exit(main())  # the bpy wheel can hang while Python shuts down
