"""The clean task: a file's takes with their defects repaired, by default steps or a reviewer's."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ...cleanup import Defect, Plan, Repair, repair
from ...cleanup.defects import SEVERITIES
from ...cleanup.figures import figures
from ...cleanup.memory.remedies import Remedy
from ...cleanup.memory.store import RepairMemory
from ...cleanup.plan import blender_script
from ...cleanup.repair_loop import remedies_of
from ...cleanup.steps import Step
from ...errors import AnimaticaError, UsageError
from ...formats.options import WriteOptions
from ...motion import Clip
from ...notes import Note, distinct, warning
from ...outputs import write_bytes
from ...progress import Progress
from ...review.decisions import (
    APPROVED,
    REJECTED,
    UNDECIDED,
    Review,
    TakeReview,
    is_review,
    review_of_action,
)
from ...review.take_view import PageClip, take_view
from ...review.verdicts import StudioLimits
from ...words import several
from ..batch import FoundFiles, Result
from ..delivery import Delivery, RigSource, Take
from ..options import Option, TargetOptions
from ..reader import file_task
from ..take_table import TakeTable, fingerprint_if_readable, page_fields
from .check import CheckOptions, check_clip


@dataclass(frozen=True)
class CleanOptions(CheckOptions):
    plan: Path | None = Option(
        "replay this plan or review if it exists; else save the steps there", Path, "FILE"
    ).field()
    script: Path | None = Option("write the plan as a Blender Python script", Path, "FILE").field()
    memory: Path | None = Option(
        "try the approved repairs in this file first, and add those that a review approves",
        Path,
        "FILE",
    ).field()
    lock_feet: bool = Option("hold every planted foot, however little it slides").field(False)
    max_hinge_speed: None = None  # here that flag is the target's
    target: TargetOptions = field(default_factory=TargetOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all_actions and self.script:
            raise UsageError("--script is for one action, not --all-actions")

    def memory_notes(self) -> list[Note]:
        """A warning if the memory does not exist, as after a typing error. For the end of a run."""
        if not self.memory or self.memory.exists():
            return []
        return [warning("memory_missing", f"{self.memory} does not exist, so nothing was recalled")]

    def saved_steps(self) -> tuple[Plan | None, Review]:
        """What the `plan` file holds, if it exists: one plan for every take, or else a review."""
        if not (self.plan and self.plan.exists()):
            return None, Review()
        if is_review(self.plan):
            return None, Review.load(self.plan)
        return Plan.of(self.plan), Review()


@dataclass(frozen=True)
class Instructions:
    """How one file's takes are repaired, and which of them are written.

    plan           replayed on each take that has no steps in the `reviews`
    only_approved  a take that is undecided is not written either, as a rejected one never is
    learns         each decided take's result has its "remedies", for a memory
    """

    plan: Plan | None = None
    reviews: Sequence[TakeReview] = ()
    only_approved: bool = False
    learns: bool = False

    def review_of(self, action: str) -> TakeReview:
        return review_of_action(self.reviews, action) or TakeReview("")

    def writes(self, review: TakeReview) -> bool:
        return review.decision == APPROVED if self.only_approved else review.decision != REJECTED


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
        clip,
        plan,
        only=only,
        floor=options.floor,
        lock_feet=options.lock_feet,
        memory=options.memory,
        progress=progress,
    )


def clean_file(
    path: Path | None,
    output: Path,
    options: CleanOptions,
    progress: Progress,
    plan: Plan | None = None,
) -> Result:
    """Repair a file, or with None the open scene, and write the take and whatever else is asked.

    With `all_actions` the takes share the output, and each one's repair is among the "results".
    A given `plan` is replayed in place of the options' file.
    """
    outputs = [output, options.plan, options.script, options.report, options.csv, options.memory]
    with file_task([path], outputs):
        saved_plan, review = options.saved_steps()
        limits, learns = StudioLimits.load(options.limits), bool(options.memory)
        table = TakeTable(FoundFiles.of(path), limits, has_repairs=True, review=review)
        instructions = Instructions(plan or saved_plan, table.reviews_of(path), learns=learns)
        delivered, cleaned = _clean_and_deliver(path, output, options, instructions, None, progress)
        remember(cleaned, options.memory)
        if not delivered:
            raise AnimaticaError(f"{path}: it is rejected in {options.plan}, so it is not written")
        if options.plan and not options.plan.exists():
            if options.all_actions:
                proposed_review(cleaned, table).save(options.plan)
            else:
                _plan_of(cleaned[0]).save(options.plan)
        if options.script:
            write_bytes(options.script, blender_script(_plan_of(cleaned[0])).encode("utf-8"))
        results, notes = table.finish(cleaned, options.report, options.csv)
    delivered["notes"] = distinct([*delivered["notes"], *notes, *options.memory_notes()])
    return delivered | {"results": results} if options.all_actions else results[0] | delivered


def clean_takes(
    path: Path,
    output: Path,
    options: CleanOptions,
    instructions: Instructions,
    page_folder: Path | None,
    progress: Progress,
) -> list[Result]:
    """A batch's job: repair and write one file. The notes on its output go with its first take."""
    delivered, results = _clean_and_deliver(
        path, output, options, instructions, page_folder, progress
    )
    if first := next((result for result in results if "output" in result), None):
        first |= {"outputs": delivered["outputs"], "notes": delivered["notes"]}
    return results


def remember(results: Sequence[Result], memory: Path | None) -> None:
    """Put the remedies of approved takes into the memory, and drop those of rejected ones."""
    by_take = {}
    for result in results:
        if "remedies" in result:
            key = f"{result['sha256']}/{result['review_action']}"
            by_take[key] = list(map(Remedy.from_json, result["remedies"]))
    if memory:
        RepairMemory(memory).remember(by_take)


def proposed_review(results: Sequence[Result], table: TakeTable) -> Review:
    """A review that has each take's steps, and no decision yet."""
    review = Review()
    for result in results:
        if "steps" in result and (path := table.path_of(result)):
            file, action, sha256 = table.label(path), result["review_action"], result["sha256"]
            review.put(TakeReview(file, action, sha256, UNDECIDED, _plan_of(result)))
    return review


def _plan_of(result: Result) -> Plan:
    made_for = {"fps": result["input_fps"], "frames": result["input_frames"]}
    return Plan.of(made_for | {"steps": result["steps"]})


def _clean_and_deliver(
    path: Path | None,
    output: Path,
    options: CleanOptions,
    instructions: Instructions,
    page_folder: Path | None,
    progress: Progress,
) -> tuple[Result, list[Result]]:
    """What `Delivery.deliver` returns, or nothing if no take is written, and each take's result."""
    with file_task([path], [output]) as worker:
        source = RigSource(path, replace(options.reading, allow_missing=True))
        target = replace(options.target, exact_tweaks=True)  # what is not repaired must stay
        delivery = Delivery.of(source, output, options.writing, target)
        takes = delivery.read(worker, progress, options.all_actions)
        # In a .blend the originals stay beside the repairs, so the names must differ.
        is_renamed = delivery.character and (delivery.format.name == "blend" or len(takes) == 1)
        results, to_write, sha256 = [], [], fingerprint_if_readable(path)
        for take in takes:
            action = options.review_action(take, len(takes))
            if not action and any(each.action == take.clip.name for each in instructions.reviews):
                action = take.clip.name  # it was reviewed as one of all the file's actions
            clip, result = _clean_take(take, action, options, instructions, progress)
            result["sha256"] = sha256
            if options.report:
                result |= page_fields(result.pop("view"), page_folder, path, action)
            if instructions.writes(instructions.review_of(action)):
                name = repaired_name(take.clip) if is_renamed else take.clip.name
                to_write.append((take.changed_to(clip.named(name)), result))
            else:
                result |= {"status": REJECTED, "notes": clip.notes}
            results.append(result)
        if not to_write:
            return {}, results
        delivered = delivery.deliver([take for take, _ in to_write], worker, progress, "set")
    if options.writing.preserve and len(to_write) < len(takes):
        names = several([each["action"] for each in results if "status" in each])
        text = f"The file keeps all its actions, so it has these as they were, unrepaired: {names}"
        delivered["notes"] = [*delivered["notes"], warning("withheld_takes_kept", text)]
    for (_, result), written in zip(to_write, delivered["takes"], strict=True):
        result |= {"output": str(output), "frames": written["frames"], "fps": written["fps"]}
    return delivered, results


def _clean_take(
    take: Take, action: str, options: CleanOptions, instructions: Instructions, progress: Progress
) -> tuple[Clip, Result]:
    """A take repaired as the review of this `action` says, and its result."""
    review = instructions.review_of(action)
    plan = review.plan or instructions.plan
    # A reviewer's steps are the whole repair: they have the lock, unless it was taken out.
    own_options = replace(options, lock_feet=False) if review.plan else options
    done = clean_clip(take.clip, own_options, progress, plan)
    result = _result(take, done) | {"review_action": action}
    if options.report:
        result["view"] = _view(take.clip, done, result, plan)
    if review.decision != UNDECIDED:
        result["decision"] = review.decision
    # On the served page, a take that is undecided has had its approval taken back.
    if instructions.learns and (review.decision != UNDECIDED or instructions.only_approved):
        result["remedies"] = list(map(asdict, _remedies(take.clip, done, review, options)))
    return done.clip, result


def _result(take: Take, done: Repair) -> Result:
    """One take's repair as plain data: its steps, its figures, and the "defects" that are left."""
    original = take.clip
    return {
        "action": original.name,
        "steps": done.plan.records(),
        "withdrawn": Plan(tuple(done.withdrawn)).records(),
        "before": figures(original, done.before),
        "after": figures(done.clip, done.after, original=original),
        "defects_before": list(map(asdict, done.before)),
        "defects": list(map(asdict, done.after)),
        "input_frames": len(original),
        "input_fps": original.fps,
        "frames": len(original),  # these two become the output's, if the take is written
        "fps": original.fps,
    }


def _view(original: Clip, done: Repair, result: Result, replayed: Plan | None) -> Result:
    """The page's view of a repair. A replayed plan is shown whole, with the steps that are off."""
    clips = (
        PageClip("Before", original, done.before, result["before"]),
        PageClip("After", done.clip, done.after, result["after"]),
    )
    return take_view(clips, replayed or done.plan, done.withdrawn if replayed else ())


def _remedies(clip: Clip, done: Repair, review: TakeReview, options: CleanOptions) -> list[Remedy]:
    """Those of the steps that were kept, if the reviewer has seen and approved the take's plan."""
    if review.decision != APPROVED or not (review.plan and done.plan.steps):
        return []
    return remedies_of(clip, done.plan, options.floor, review.name, options.lock_feet)
