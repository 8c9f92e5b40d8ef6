"""Reads the takes of a task's inputs, and names those that are to share one file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import AnimaticaError
from ...formats.options import ReadOptions
from ...formats.source import unique_names
from ...motion import Clip, loops
from ...motion.arrays import length
from ...notes import Note, info, warning
from ...progress import Progress
from ...words import valid_text
from ..reader import is_gltf, read_clip, read_takes, run_on_file
from ..worker import Worker
from .take import Take

_IMPORT_TOLERANCE = 0.1  # of the longest chain: a misread axis moves a limb farther than this


def read_input(
    path: Path | None,
    options: ReadOptions,
    worker: Worker,
    progress: Progress,
    every: bool = False,
    as_played: bool = False,
) -> tuple[list[Take], list[str]]:
    """A file's chosen take or `every` one, and the names of all its actions.

    `as_played` has Blender sample them, for takes that are to go back onto the rig in its scene.
    """
    arguments = {"options": options, "every": every, "as_played": as_played}
    clips, actions = run_on_file(path, read_takes, worker, progress, as_played, **arguments)
    if as_played and path and is_gltf(path):
        clips[0] = clips[0].noting(*_gltf_import_warnings(clips[0], path, options))
    names = actions if every and actions else [options.action]
    return [Take.as_read(clip, name) for clip, name in zip(clips, names, strict=True)], actions


def read_set(
    paths: Sequence[Path | None],
    options: ReadOptions,
    worker: Worker,
    progress: Progress,
    every: bool,
) -> list[Clip]:
    """The takes of several files, each named by its action, or by its file if that has only one."""
    clips = []
    for path in paths:
        takes, actions = read_input(path, options, worker, progress, every)
        stem = valid_text(path.stem) if path and len(actions) <= 1 else None
        clips += [take.clip.named(stem or take.clip.name) for take in takes]
    return list(map(marked_if_loop, clips))


def marked_if_loop(clip: Clip) -> Clip:
    """The clip as a `loop` if it ends in its first pose, so that resampling keeps it closed."""
    return clip.replace(loop=True) if loops.is_closed(clip) else clip


def with_unique_names(clips: Sequence[Clip]) -> list[Clip]:
    """The clips with repeated names numbered, and a note on each that changed."""
    named = []
    for clip, name in zip(clips, unique_names(c.name or "Take" for c in clips), strict=True):
        if clip.name and name != clip.name:
            clip = clip.noting(info("takes_renamed", f"Another take is called {clip.name!r} too"))
        named.append(clip if name == clip.name else clip.named(name))
    return named


def _gltf_import_warnings(imported: Clip, path: Path, options: ReadOptions) -> list[Note]:
    """A warning if Blender's glTF importer poses the rig otherwise than the file does.

    It does so under a mirrored armature. The first frames are compared.
    """
    try:
        stored = read_clip(path, replace(options, action=imported.name), Progress())
    except AnimaticaError:  # Blender has names of its own for some armatures and actions
        return []
    names = [name for name in imported.skeleton.names if name in stored.skeleton.names]
    in_file, in_scene = (
        clip[:1].positions()[0, list(map(clip.skeleton.index, names))]
        for clip in (stored, imported)
    )
    gaps = length(in_file - in_scene)
    if gaps.max(initial=0.0) <= _IMPORT_TOLERANCE * stored.skeleton.reach[0]:
        return []
    joint, gap = names[gaps.argmax()], gaps.max()
    message = (
        f"Blender's glTF importer puts {joint!r} {gap * 100:.0f} cm from where the file has it, "
        "so the result is wrong too; write a bare skeleton, as .bvh"
    )
    return [warning("gltf_import_differs", message, joints=[joint], figures={"distance_m": gap})]
