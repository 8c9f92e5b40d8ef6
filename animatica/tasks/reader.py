"""Reads a file of any format as a clip, in a worker process if that takes Blender.

Wherever a `path` may be None, None is the scene that is open in this Blender.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from ..body.humanoid.roles import with_role_map
from ..errors import UsageError
from ..files import (
    PathLike,
    adding_inputs,
    check_readable,
    prefix_errors,
    real_path,
    record_inputs,
)
from ..formats.gltf.reader import declared_roles, open_document
from ..formats.options import ReadOptions
from ..formats.robots.named import on_named_robot
from ..formats.source import Source, with_roles
from ..formats.table import format_of
from ..motion import Clip, Skeleton
from ..motion.clip import Origin
from ..outputs import refuse_overwrite
from ..progress import Progress
from ..words import valid_text
from .environment import in_blender, require_blender, require_extra
from .worker import Worker

if TYPE_CHECKING:
    from ..blender.io.scene_source import SceneSource

T = TypeVar("T")

OPEN_SCENE = "the open scene"  # what errors call it


def read(path: PathLike, **options: Any) -> Clip:
    """The motion in a file of any known format.

    The options are the command's reading flags: `armature`, `action`, `frames`, `root`, `bones`,
    `units`, `up`, `source_fps`, `trust_scripts`, `keep_first_frame`, `quat_order`, `rest_zero`,
    `roles`, `robot`. With `allow_missing`, a BVH with NaN is read for `clean` to fill. A file that
    needs Blender is opened in another process, so an open scene is untouched.
    """
    reading = ReadOptions(**options)
    with Worker() as worker:
        clip = read_file(Path(path), reading, worker, Progress())
    return clip.replace(origin=Origin(Path(path).absolute(), vars(reading)))


@contextmanager
def file_task(
    inputs: Sequence[Path | None], outputs: Sequence[Path | None] = ()
) -> Iterator[Worker]:
    """Run a task on files: yield its worker, and keep it from replacing any file that it reads.

    An output that is one of `inputs`, or is named twice, is refused before the work starts.
    None among the outputs is one that was not asked for.
    """
    if None in inputs and not in_blender():
        raise UsageError("give an INPUT file")
    with adding_inputs(filter(None, inputs)), Worker() as worker:
        named: set[Path] = set()
        for output in filter(None, outputs):
            refuse_overwrite(output)
            if real_path(output) in named:
                raise UsageError(f"{output} is named for two outputs; give each its own name")
            named.add(real_path(output))
        yield worker


def input_label(path: Path | None) -> str:
    """What a review page calls an input."""
    return path.name if path else "Scene"


def is_gltf(path: Path) -> bool:
    return format_of(path).is_gltf


def read_file(path: Path | None, options: ReadOptions, worker: Worker, progress: Progress) -> Clip:
    """The chosen action of a file, read in the worker if that takes Blender."""
    return run_on_file(path, read_clip, worker, progress, options=options)


def run_on_file(
    path: Path | None,
    job: Callable[..., T],
    worker: Worker,
    progress: Progress,
    as_scene: bool = False,
    **arguments: Any,
) -> T:
    """Call `job(path=..., progress=..., **arguments)`, and put the file's name on any error.

    It runs in the worker if only Blender reads the file, or if the job opens it `as_scene`.
    """
    with prefix_errors(path or OPEN_SCENE):
        if path is not None:
            check_readable(path)
        if path is None or not (as_scene or format_of(path).needs_blender):
            return job(path=path, progress=progress, **arguments)
        require_blender(f"reading {path.suffix} files")
        with _uncompressed(path) as plain:
            return worker.run(job, progress, path=plain, **arguments)


@contextmanager
def _uncompressed(path: Path) -> Iterator[Path]:
    """The path, or for a meshopt glTF a temporary plain copy, since Blender cannot decode one."""
    if is_gltf(path) and (document := open_document(path)).is_compressed:
        with TemporaryDirectory() as folder:
            (plain := Path(folder, "plain.gltf")).write_bytes(document.uncompressed())
            yield plain
    else:
        yield path


# The functions below may replace this process's scene, so call them through `run_on_file`.


def open_scene(path: Path | None, options: ReadOptions, progress: Progress) -> "SceneSource":
    """Open a file as this process's Blender scene, and return the chosen armature's source."""
    require_extra("blender", "opening a scene")
    from ..blender import access
    from ..blender.io import importers
    from ..blender.io.scene_source import SceneSource

    format_name = "blend" if path is None else format_of(path).name
    roles = declared_roles(open_document(path)) if path and is_gltf(path) else {}
    if path is not None:
        check_readable(path)
        importers.open_scene(path.absolute(), format_name, options.trust_scripts)
    record_inputs(access.files_in_use())
    return SceneSource(options, format_name, progress, roles)


def open_source(path: Path | None, options: ReadOptions, progress: Progress) -> Source:
    """Open a file with our own reader, else with Blender. Its clips have the user's roles."""
    if path is not None and (reader := format_of(path).read):
        source = reader(path, options)
    else:
        source = open_scene(path, options, progress).source()

    def clip(action: str | None) -> Clip:
        found = with_roles(on_named_robot(source.clip(action), options), options)
        return found.named(valid_text(found.name))

    return replace(source, clip=clip)


def read_clip(path: Path | None, options: ReadOptions, progress: Progress) -> Clip:
    """The chosen action of a file, read in this process."""
    return open_source(path, options, progress).clip(options.action)


def read_action_names(path: Path | None, options: ReadOptions, progress: Progress) -> list[str]:
    """The names of a file's actions."""
    return list(open_source(path, options, progress).actions)


def read_every_action(path: Path | None, options: ReadOptions, progress: Progress) -> list[Clip]:
    """A clip for each action of a file, or its one motion if it has no actions."""
    return read_takes(path, options, every=True, as_played=False, progress=progress)[0]


def read_body(path: Path | None, options: ReadOptions, progress: Progress) -> Clip | Skeleton:
    """A file's rig as a target for retargeting, with the user's roles. It need have no motion."""
    source = open_source(path, options, progress)
    body = source.body() if source.body else source.clip(None)
    if isinstance(body, Skeleton):
        return with_role_map(body, options.role_map)
    return with_roles(body, options)


def read_scene_body(path: Path | None, options: ReadOptions, progress: Progress) -> Clip | Skeleton:
    """`read_body` through Blender, even for a format that we have a reader for."""
    return open_scene(path, options, progress).target().body


def read_takes(
    path: Path | None, options: ReadOptions, every: bool, as_played: bool, progress: Progress
) -> tuple[list[Clip], list[str]]:
    """The chosen action of a file or `every` one, and the names of all the actions that it has.

    `as_played` has Blender sample them, even in a format that we have a reader for.
    """
    if as_played:
        scene = open_scene(path, options, progress)
        source = Source(lambda name: with_roles(scene.clip(name), options), list(scene.actions))
    else:
        source = open_source(path, options, progress)
    if not (every and source.actions):
        return [source.clip(options.action)], list(source.actions)
    clips = []
    for action in source.actions:
        with prefix_errors(f"action {action!r}"):
            clips.append(source.clip(action))
    return clips, list(source.actions)
