"""The send task: new takes from a reference, a shot file or a prompt, written to files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from ..cleanup.inspection import reference_warnings
from ..errors import UsageError
from ..files import record_inputs
from ..formats.options import ReadOptions, WriteOptions
from ..motion import Clip
from ..progress import Progress
from ..review.page import MAX_CLIPS, PageClip, write_page
from ..shots.engine import DEFAULT_TIMEOUT, Engine, GenerationResult
from ..shots.shot import Shot, ShotSpec
from .delivery import Delivery, RigSource
from .environment import in_blender
from .generating import connect, request_takes
from .options import REPORT, Option, TargetOptions, parse_count, parse_seconds
from .reader import file_task, input_label
from .shot_files import ShotFile, is_shot
from .worker import Worker

_PROMPT_FRAMES = 150  # the default length of a take that has only a prompt
_PROMPT_SKELETON = "soma30"  # and its default skeleton


def _parse_model_option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise UsageError(f"expected NAME=VALUE, not {text!r}")
    return name, value


@dataclass(frozen=True)
class SendOptions:
    server: Annotated[
        str | None, Option("an MMCP server; default: the built-in engine", str, "URL")
    ] = None
    model: Annotated[
        str | None, Option("default: the server's first model that can do what is asked", str, "ID")
    ] = None
    prompt: Annotated[str, Option("what INPUT shows; with no INPUT, what to make", str, "TEXT")] = (
        ""
    )
    duration: Annotated[
        int | None,
        Option("at the input's rate; default: the input's length", parse_count, "FRAMES"),
    ] = None
    seed: Annotated[
        int | None, Option("the same seed gives the same take; default: random", int, "N")
    ] = None
    samples: Annotated[int, Option("how many takes, as numbered files", parse_count, "N")] = 1
    loop: Annotated[bool, Option("make the last frame repeat the first")] = False
    variation: Annotated[
        float | None,
        Option(
            "0: the reference itself, extended; the built-in engine's default is 0.5", float, "0..1"
        ),
    ] = None
    model_options: Annotated[
        Sequence[tuple[str, object]],
        Option(
            "one of the model's own options; may be repeated",
            _parse_model_option,
            "NAME=VALUE",
            flag="--option",
            repeats=True,
        ),
    ] = ()
    timeout: Annotated[
        float,
        Option("how long to wait for the server (default: %(default)g)", parse_seconds, "SECONDS"),
    ] = DEFAULT_TIMEOUT
    report: Annotated[Path | None, REPORT] = None
    target: TargetOptions = field(default_factory=TargetOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)


def send_shots(
    server: Engine, shots: Sequence[Shot], options: SendOptions, progress: Progress
) -> GenerationResult:
    """Ask for takes of these shots. It touches nothing of Blender's, so any thread may call it."""
    return request_takes(
        server,
        shots,
        progress,
        model=options.model,
        seed=options.seed,
        samples=options.samples,
        loop=options.loop,
        variation=options.variation,
        options=dict(options.model_options),
    )


def send_file(
    path: Path | None, output: Path, options: SendOptions, progress: Progress
) -> dict[str, Any]:
    """Make takes from a motion file or a shot file, and write them, and the page if asked.

    With no `path` they are made from the open scene, or from the prompt alone if there is a target
    rig or no scene.
    """
    server = connect(options.server, options.timeout)
    prompt_only = options.prompt and path is None and (options.target.to or not in_blender())
    with file_task([] if prompt_only else [path], [output, options.report]) as worker:
        if prompt_only:
            shot, delivery = _shot_from_prompt(output, options, worker, progress)
        else:
            shot, delivery = _shot_from_input(path, output, options, worker, progress)
        answer = send_shots(server, [shot], options, progress)
        delivered = delivery.deliver(answer.takes, worker, progress)
        if options.report:
            _write_report(shot, answer.takes, options.report, input_label(path))
    return delivered | {"model": answer.model.id, "request_bytes": answer.request_bytes}


def _shot_from_prompt(
    output: Path, options: SendOptions, worker: Worker, progress: Progress
) -> tuple[Shot, Delivery]:
    """A shot of one text segment on the target rig, and where its takes go."""
    source = RigSource(_PROMPT_SKELETON, ReadOptions(trust_scripts=options.reading.trust_scripts))
    target = replace(options.target, to=options.target.to or _PROMPT_SKELETON)
    delivery = Delivery.of(source, output, options.writing, target)
    assert delivery.to
    shot = Shot(delivery.to.body(worker, progress))
    return shot.text(options.prompt, options.duration or _PROMPT_FRAMES).start((0, 0, 0)), delivery


def _shot_from_input(
    path: Path | None, output: Path, options: SendOptions, worker: Worker, progress: Progress
) -> tuple[Shot, Delivery]:
    """The shot in a shot file, else one with the input as its reference; and where its takes go."""
    reading = options.reading
    delivery = Delivery.of(RigSource(path, reading), output, options.writing, options.target)
    if path is None or not is_shot(path):
        clip = delivery.read(worker, progress)
        clip = clip.noting(*reference_warnings(clip))
        return Shot().reference(clip, options.duration, options.prompt), delivery
    if options.duration or options.prompt or replace(reading, trust_scripts=False) != ReadOptions():
        raise UsageError("a shot file has its own durations, prompts and reading options")
    file = ShotFile.load(path, reading.trust_scripts)
    record_inputs(file.files)
    delivery = replace(delivery, to=delivery.to or file.rig())
    return file.shot(delivery.to, worker, progress), delivery


def _write_report(shot: Shot, takes: Sequence[Clip], path: Path, title: str) -> None:
    """Write a review page of the shot's first reference and as many of the takes as fit."""
    labelled = [("Reference", clip) for clip in ShotSpec.of(shot).references[:1]]
    for number, take in enumerate(takes, start=1):
        labelled.append((f"Take {number}" if len(takes) > 1 else "Take", take))
    write_page([PageClip.of(label, clip) for label, clip in labelled[:MAX_CLIPS]], path, title)
