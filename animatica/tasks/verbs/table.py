"""The verbs that work on files, each declared once for the command, for Python and for agents."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...files import PathLike, recording_inputs
from ...notes import with_note_details
from ...progress import Progress
from ...words import listed
from ..batch import Announce, Result
from ..capturing.options import CaptureOptions
from ..declarations import Declaration, declarations, options_by_name
from ..environment import open_scene_files
from .capture import capture_files
from .check import CheckOptions, check_files
from .clean import CleanOptions
from .clean_folder import clean_files
from .export import ExportOptions, export_files
from .info import InfoOptions, describe_files
from .loop import LoopOptions, loop_files
from .preview import PreviewOptions, preview_files
from .retarget import RetargetOptions, retarget_files
from .send import SendOptions, send_files

EXPORT_ONLY = ("duration_frames", "max_frames", "max_bytes")  # of the fields of `WriteOptions`
_TAKES = "a file, or a folder for a file of each input"
_TAKES += "; a .blend, FBX, USD or glTF holds the character with the motion baked"


@dataclass(frozen=True)
class Verb:
    """A verb and its task.

    task      is called with the inputs, the output if it has one, the options, the progress and an
              `Announce`. It returns what `--json` prints
    output    what its output is, or None if it has none
    required  the options' fields that must be given, and `without` those that it does not take
    """

    name: str
    about: str
    options: type
    task: Callable[..., Result]
    inputs: str = "files and folders"
    output: str | None = _TAKES
    required: Collection[str] = ()
    without: Collection[str] = EXPORT_ONLY

    @property
    def declarations(self) -> list[Declaration]:
        return declarations(self.options, self.without)

    def run(
        self,
        inputs: Sequence[Path],
        output: PathLike | None,
        options: object,
        progress: Progress,
        announce: Announce = lambda _: None,
    ) -> Result:
        if (output is None) != (self.output is None):
            raise UsageError(f"{self.name} {'needs an' if self.output else 'takes no'} output")
        outputs = [] if output is None else [output]
        return self.task(inputs, *outputs, options, progress, announce)

    def options_from(self, values: Mapping[str, object]) -> Any:
        """Its options from values by name, which are the flags with "_" for "-"."""
        given = {name: value for name, value in values.items() if value is not None}
        if missing := [name for name in self.required if name not in given]:
            raise UsageError(f"{self.name} needs the option {listed(missing)}")
        return options_by_name(self.options, self.declarations, given)


VERBS = {
    verb.name: verb
    for verb in (
        Verb(
            "export",
            "Write the motion of inputs, with no mesh, as reference.json or another format.",
            ExportOptions,
            export_files,
            output="a file, or a folder for many",
            without=(),
        ),
        Verb(
            "send",
            "Send a reference, a shot file or a prompt, and write the take that comes back.",
            SendOptions,
            send_files,
            without=(*EXPORT_ONLY, "batch.timeout"),
        ),
        Verb(
            "retarget",
            "Put motion on another rig. Many inputs and one output file make a set of named takes.",
            RetargetOptions,
            retarget_files,
            required=["to"],
            without=(*EXPORT_ONLY, "preserve"),
        ),
        Verb(
            "loop",
            "Make the best single cycle of a take into a loop, centred and facing forward.",
            LoopOptions,
            loop_files,
        ),
        Verb(
            "check",
            "Find the defects of takes, and give each take a verdict of pass or fail.",
            CheckOptions,
            check_files,
            output=None,
            without=["keep_tree"],
        ),
        Verb(
            "clean",
            "Repair the defects of takes, and leave the rest of them as it is.",
            CleanOptions,
            clean_files,
        ),
        Verb(
            "preview",
            "Write a page on which to watch and compare takes in a browser.",
            PreviewOptions,
            preview_files,
            output="an .html file",
            without=["keep_tree"],
        ),
        Verb(
            "capture",
            "Turn a video of one or two people into motion.",
            CaptureOptions,
            capture_files,
            inputs="videos, results of GVHMR, joint positions, and folders of them",
            without=(*EXPORT_ONLY, "preserve"),
        ),
        Verb(
            "info",
            "Show what a file holds: its joints, frames, rate, units, actions and humanoid roles.",
            InfoOptions,
            describe_files,
            output=None,
            without=["force", "keep_tree"],
        ),
    )
}


def run(
    verb: str,
    inputs: PathLike | Sequence[PathLike] = (),
    output: PathLike | None = None,
    *,
    progress: Progress | None = None,
    **options: object,
) -> dict[str, Any]:
    """Run one of the command's verbs on files or folders, and return what its `--json` prints.

    The options are the verb's flags with "_" for "-", such as `keep_tree=True` or `jobs=2`.
    """
    if verb not in VERBS:
        raise UsageError(f"there is no verb {verb!r}; choose {listed(VERBS, len(VERBS))}")
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    with recording_inputs(open_scene_files()):
        chosen = VERBS[verb].options_from(options)
        return with_note_details(VERBS[verb].run(paths, output, chosen, progress or Progress()))
