"""Writes takes back into a copy of the file that they were read from."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import AnimaticaError, UsageError
from ...files import prefix_errors
from ...formats.archives.joints import NOT_PRESERVED
from ...formats.options import ReadOptions, WriteOptions
from ...formats.preserving.edits import TakeEdit
from ...formats.source import Encoded, refuse_missing
from ...formats.table import Format, format_of, output_format
from ...notes import OPTIONS, Note, info, notes_by_take
from ...outputs import write_bytes
from ...progress import Progress
from ...solve.root_motion import in_place
from ...words import count, listed
from ..reader import run_on_file
from ..worker import Worker
from .rig_source import RigSource
from .take import Take

_LAYOUTS = ("soma-bvh", "amass", "kimodo")  # the formats that share an extension with another
# Notes on what reading sets aside. None of it is lost when the input is rewritten.
_SET_ASIDE = {
    "betas_not_applied",
    "bones_left_out",
    "bones_stretch",
    "face_and_palms_dropped",
    "first_frame_dropped",
    "joints_renamed",
    "root_chosen",
    "scale_channels_ignored",
    "soma_rest_pose_changed",
}


def is_rewritten(source: RigSource, wanted: Format) -> bool:
    """Whether `preserve` edits a copy of the input, as opposed to having Blender save its scene."""
    is_alike = source.format is not None and source.format.is_like(wanted)
    return is_alike and (wanted.rewrite is not None or wanted.name == "usd")


def refuse_other_rig(writing: WriteOptions, has_target: bool) -> None:
    """Refuse `preserve` together with a target rig."""
    if writing.preserve and has_target:
        raise UsageError("--preserve writes the input's own rig, so it goes with no other")


def check_preservable(source: RigSource, output: Path, writing: WriteOptions) -> None:
    """Refuse an output that cannot have the conventions of the input."""
    own, wanted = source.format, output_format(output, writing)
    if writing.format in _LAYOUTS:
        raise UsageError("--preserve keeps the input's own layout, so leave out --format")
    if own is None:
        raise UsageError("--preserve needs an input file, whose conventions it keeps")
    if own.name == "joints-npy":
        raise UsageError(NOT_PRESERVED)
    suffix = source.source.suffix.lower() if isinstance(source.source, Path) else ".blend"
    is_scene_export = source.is_character and wanted.holds_meshes
    is_vrm_of_another = output.suffix.lower() in {".vrm", ".vrma"} - {suffix}
    if is_vrm_of_another or not (own.is_like(wanted) or is_scene_export):
        raise UsageError(f"--preserve writes the input's own format, so name the output {suffix}")


def preserve_hint(source: RigSource, wanted: Format, writing: WriteOptions) -> list[Note]:
    """A note that points to `preserve`, for an output of the input's format that does without."""
    own = source.format
    if own is None or own.name in ("reference", "joints-npy") or not own.is_like(wanted):
        return []
    if writing.preserve or writing.own_conventions:
        return []
    kept = "layout, units and axes"
    if own.holds_meshes:
        kept = "bones, meshes, other takes and take names"
    text = f"Written in our own conventions; {OPTIONS} keeps the input's {kept}"
    return [info("not_preserved", text, options=["preserve"])]


def without_set_aside(notes: Sequence[Note]) -> list[Note]:
    """The notes, but for those on what reading left out and `preserve` puts back."""
    return [note for note in notes if note.code not in _SET_ASIDE]


def rewrite_input(
    path: Path,
    options: ReadOptions,
    takes: Sequence[Take],
    output: Path,
    travel: str,
    worker: Worker,
    progress: Progress,
) -> list[Note]:
    """Write a copy of the file at `path` with these takes in place of their originals.

    `travel` is as in `BakeOptions`. Returns the notes.
    """
    with prefix_errors(output):
        edits = [_as_edit(take, travel) for take in takes]
    if rewrite := format_of(output).rewrite:
        with prefix_errors(path):
            notes = _write(output, rewrite(path, options, edits))
    else:
        arguments = {"options": options, "edits": edits, "output": output}
        notes = run_on_file(path, _rewrite_usd, worker, progress, as_scene=True, **arguments)
    changed = {take.clip.name: take.clip.notes for take in takes if not take.is_untouched}
    return [*without_set_aside(notes_by_take(changed)), *notes]


def _as_edit(take: Take, travel: str) -> TakeEdit:
    clip, original = take.clip, take.original
    assert original
    refuse_missing(clip)
    if not clip.skeleton.matches(original.skeleton):
        raise AnimaticaError("the motion is on another skeleton than the file's; retarget it first")
    if travel == "in_place":
        clip, travel = in_place(clip), "hips"
    carrier = None if travel == "auto" else travel
    return TakeEdit(take.action, original, clip, is_new_take=not take.is_repair, travel=carrier)


def _write(output: Path, encoded: Encoded) -> list[Note]:
    """Write a file and those that it needs beside it. Returns the notes."""
    write_bytes(output, encoded.data, side_files=encoded.side_files)
    if not (beside := list(encoded.side_files)):
        return list(encoded.notes)
    text = f"It needs {count(len(beside), 'file')} beside it: {listed(beside)}"
    return [*encoded.notes, info("side_files", text, figures={"files": len(beside)})]


def _rewrite_usd(
    path: Path, options: ReadOptions, edits: list[TakeEdit], output: Path, progress: Progress
) -> list[Note]:
    """In a worker: write a copy of a USD file with its take replaced."""
    from ...blender.io.usd_rewriter import rewrite

    return _write(output, rewrite(path, options, edits, output.suffix.lower()))
