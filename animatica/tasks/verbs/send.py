"""The send task: new takes from a reference, a shot file or a prompt, written to files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...cleanup.inspection import reference_warnings
from ...errors import UsageError
from ...files import PathLike, record_inputs
from ...formats.options import ReadOptions, WriteOptions
from ...motion import Clip
from ...progress import Progress
from ...review.page import write_comparison
from ...review.take_view import PageClip
from ...shots.shot import Shot, ShotSpec
from ..batch import Announce, BatchOptions, Result
from ..batch.search import MOTION
from ..delivery import Delivery, RigSource, Take
from ..environment import in_blender
from ..folders import deliver_each, writes_a_folder
from ..generating import GenerateOptions, connect, request_takes
from ..library.interface import Library
from ..options import REPORT, Option, TargetOptions, parse_count
from ..reader import file_task, input_label
from ..shot_files import ShotFile, is_shot
from ..worker import Worker

_PROMPT_FRAMES = 150  # the default length of a take that a server makes from only a prompt
_PROMPT_SKELETON = "soma30"  # and its default skeleton


@dataclass(frozen=True)
class SendOptions(GenerateOptions):
    prompt: str = Option("what INPUT shows; with no INPUT, what to make", str, "TEXT").field("")
    duration: int | None = Option(
        "at the input's rate; default: the input's length, or what a prompt needs",
        parse_count,
        "FRAMES",
    ).field()
    report: Path | None = REPORT.field()
    target: TargetOptions = field(default_factory=TargetOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)


def send_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: SendOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """`send_file`, or for folders and several files, a batch. It sends shot files too."""
    if writes_a_folder(inputs, output):
        if options.report:
            raise UsageError("--report is for one input; for a folder, run `check --report` on OUT")
        connect(options.server, options.timeout)  # refuses a wrong URL once, not for every file
        # A job that waits for the server does not hang.
        batch = replace(options.batch, timeout=options.batch.timeout + options.timeout)
        options = replace(options, batch=batch)
    kind = replace(MOTION, own_kinds=["shot"])
    return deliver_each("send", send_file, inputs, output, options, progress, announce, kind)


def send_file(
    path: Path | None, output: Path, options: SendOptions, progress: Progress
) -> dict[str, Any]:
    """Make takes from a motion file or a shot file, and write them, and the page if asked.

    With no `path` they are made from the open scene, or from the prompt alone if there is a target
    rig or no scene.
    """
    engine = connect(options.server, options.timeout)
    prompt_only = options.prompt and path is None and (options.target.to or not in_blender())
    with file_task([] if prompt_only else [path], [output, options.report]) as worker:
        reference = None
        if prompt_only:
            shot, delivery = _shot_from_prompt(output, options, worker, progress)
        elif path and is_shot(path):
            shot, delivery = _shot_from_file(path, output, options, worker, progress)
        else:
            source = RigSource(path, options.reading)
            delivery = Delivery.of(source, output, options.writing, options.target)
            (reference,) = delivery.read(worker, progress)
            clip = reference.clip.noting(*reference_warnings(reference.clip))
            shot = Shot().reference(clip, options.duration, options.prompt)
        generated = request_takes(engine, [shot], options, progress)
        takes = [reference.replaced_by(c) if reference else Take(c) for c in generated.takes]
        delivered = delivery.deliver(takes, worker, progress)
        if options.report:
            _write_report(shot, generated.takes, options.report, input_label(path))
    return delivered | {"model": generated.model.id, "request_bytes": generated.request_bytes}


def _shot_from_prompt(
    output: Path, options: SendOptions, worker: Worker, progress: Progress
) -> tuple[Shot, Delivery]:
    """A shot of one text segment on the target rig, and where its takes go."""
    source = RigSource(_PROMPT_SKELETON, ReadOptions(trust_scripts=options.reading.trust_scripts))
    target = replace(options.target, to=options.target.to or _PROMPT_SKELETON)
    delivery = Delivery.of(source, output, options.writing, target)
    assert delivery.to
    shot = Shot(body := delivery.to.body(worker, progress))
    frames = options.duration
    if not frames and options.server is None:
        frames = Library().frames_for(options.prompt, shot.fps, rig=body, loop=options.loop)
    return shot.text(options.prompt, frames or _PROMPT_FRAMES).start((0, 0, 0)), delivery


def _shot_from_file(
    path: Path, output: Path, options: SendOptions, worker: Worker, progress: Progress
) -> tuple[Shot, Delivery]:
    """The shot in a shot file, and where its takes go."""
    reading = options.reading
    delivery = Delivery.of(RigSource(path, reading), output, options.writing, options.target)
    if options.writing.preserve:
        raise UsageError("--preserve is for a motion file, and this is a shot file")
    if options.duration or options.prompt or replace(reading, trust_scripts=False) != ReadOptions():
        raise UsageError("a shot file has its own durations, prompts and reading options")
    file = ShotFile.load(path, reading.trust_scripts)
    record_inputs(file.files)
    delivery = replace(delivery, to=delivery.to or file.rig())
    return file.shot(delivery.to, worker, progress), delivery


def _write_report(shot: Shot, takes: Sequence[Clip], path: Path, title: str) -> None:
    """Write a review page of the shot's first reference and the takes."""
    labelled = [("Reference", clip) for clip in ShotSpec.of(shot).references[:1]]
    for number, take in enumerate(takes, start=1):
        labelled.append((f"Take {number}" if len(takes) > 1 else "Take", take))
    write_comparison([PageClip.of(label, clip) for label, clip in labelled], path, title)
