"""The clean task: a take with its defects repaired, and the plan, script and page of the repair."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...cleanup import Defect, Plan, Repair, repair
from ...cleanup.defects import SEVERITIES
from ...cleanup.figures import figures
from ...cleanup.plan import blender_script
from ...cleanup.steps import Step
from ...errors import UsageError
from ...formats.options import WriteOptions
from ...motion import Clip
from ...outputs import write_bytes
from ...progress import Progress
from ...review.page import PageClip, write_page
from ..delivery import Delivery, RigSource
from ..options import Option, TargetOptions
from ..reader import file_task, input_label
from .check import CheckOptions, check_clip


@dataclass(frozen=True)
class CleanOptions(CheckOptions):
    plan: Path | None = Option(
        "replay this plan if it exists; else save the plan there", Path, "FILE"
    ).field()
    script: Path | None = Option("write the plan as a Blender Python script", Path, "FILE").field()
    lock_feet: bool = Option("hold every planted foot, however little it slides").field(False)
    target: TargetOptions = field(default_factory=TargetOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all_actions and (self.plan or self.script or self.report):
            raise UsageError("--plan, --script and --report are for one action, not --all-actions")


def describe_step(step: Step) -> str:
    """A step of a plan in words, with the defect that it mends."""
    return f"{step} ({step.why})" if step.why else str(step)


def repaired_name(clip: Clip) -> str:
    """The name of the action that holds this clip's repair, beside the original."""
    return f"{clip.name} repaired".strip()


def clean_clip(
    clip: Clip,
    options: CleanOptions,
    progress: Progress,
    plan: Plan | None = None,
    only: Collection[Defect] | None = None,
) -> Repair:
    """Replay a `plan`, or repair `only` these defects, or else all of the chosen severity."""
    if only is None and options.severity != SEVERITIES[0]:
        only, _ = check_clip(clip, options)
    return repair(
        clip, plan, only=only, floor=options.floor, lock_feet=options.lock_feet, progress=progress
    )


def clean_file(
    path: Path | None, output: Path, options: CleanOptions, progress: Progress
) -> dict[str, Any]:
    """Repair a file, or with None the open scene, and write the take and whatever else is asked.

    With `all_actions` the takes share the output, and each one's repair is among the "results".
    """
    with file_task([path], [output, options.plan, options.script, options.report]) as worker:
        source = RigSource(path, replace(options.reading, allow_missing=True))
        target = replace(options.target, exact_tweaks=True)  # what is not repaired must stay
        delivery = Delivery.of(source, output, options.writing, target)
        plan = Plan.of(options.plan) if options.plan and options.plan.exists() else None
        takes = delivery.read(worker, progress, options.all_actions)
        # In a .blend the originals stay beside the repairs, so the names must differ.
        is_renamed = delivery.character and (delivery.format.name == "blend" or len(takes) == 1)
        repairs = [clean_clip(take.clip, options, progress, plan) for take in takes]
        repaired, results = [], []
        for take, done in zip(takes, repairs, strict=True):
            name = repaired_name(take.clip) if is_renamed else take.clip.name
            repaired.append(take.changed_to(done.clip.named(name)))
            results.append(_result(take.clip, done))
        delivered = delivery.deliver(repaired, worker, progress, "set")
        if options.all_actions:
            names = ({"action": take.clip.name} for take in takes)
            return delivered | {"results": [a | b for a, b in zip(names, results, strict=True)]}
        (done,) = repairs
        if options.plan and plan is None:
            done.plan.save(options.plan)
        if options.script:
            write_bytes(options.script, blender_script(done.plan).encode("utf-8"))
        if options.report:
            shown = (
                PageClip("Before", takes[0].clip, done.before, results[0]["before"]),
                PageClip("After", done.clip, done.after, results[0]["after"]),
            )
            steps = list(map(describe_step, done.plan.steps))
            write_page(shown, options.report, input_label(path), steps)
    return delivered | results[0]


def _result(original: Clip, done: Repair) -> dict[str, Any]:
    """One take's repair as plain data: its steps, its figures, and the defects that are left."""
    return {
        "steps": done.plan.records(),
        "withdrawn": Plan(tuple(done.withdrawn)).records(),
        "before": figures(original, done.before),
        "after": figures(done.clip, done.after, original=original),
        "defects": list(map(asdict, done.after)),
    }
