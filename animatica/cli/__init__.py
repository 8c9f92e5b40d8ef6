"""The `animatica` command: `parser` reads the flags, `verbs` calls the tasks, `console` prints."""

import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import AnimaticaError, UsageError, one_line
from ..files import recording_inputs
from ..tasks.environment import open_scene_files
from .console import FAILED, INTERRUPTED, WRONG_USAGE, Console


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line, by default this process's, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["--version"]:  # answered before the tasks, and numpy with them, are imported
        print(f"animatica {__version__}")
        return 0
    console = Console("--json" in words)
    try:
        from .parser import parse_command_line

        given = parse_command_line(words)
        console = Console(given.json)
        with recording_inputs(open_scene_files()):
            return given.run(given, console)
    except SystemExit as exit_request:  # after --help
        return int(exit_request.code or 0)
    except (AnimaticaError, MemoryError, OSError) as error:
        console.fail(one_line(error))
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        console.fail("interrupted")
        return INTERRUPTED
