"""Repairs a take step by step, and keeps only the steps that help."""

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import AnimaticaError
from ..failures import attempt as attempt_or_error
from ..files import PathLike
from ..motion import Clip
from ..motion.arrays import GROUND, length
from ..motion.loops import period
from ..notes import FRAMES, Note, info, miss, warning
from ..progress import Progress
from ..words import count, several
from .body_analysis import MIN_RATE
from .defects import Defect, Finding, defects_warning, total_cost
from .detectors.floor import floor_offset
from .detectors.footskate import lock_all_feet_step
from .detectors.jitter import MIN_JITTER_RATE
from .draft import Attempt, Draft
from .figures import planted_speed
from .inspection import Inspection
from .memory.remedies import Remedy, finding_mended_by, remedy_for, remembered_steps
from .memory.store import RepairMemory
from .plan import Plan, PlanLike
from .steps import Step

_MAX_ROUNDS = 10  # of detecting and fixing, in case steps keep undoing each other
_SMOOTHING_OPS = ("interpolate", "smooth", "realign")
_MAX_ROUGHENING = 1.1  # a smoothing step that multiplies the roughness by more has failed
_MIN_GAIN = 0.3  # of the cost of a just visible defect: a smaller change goes unnoticed
_HARM_PERIOD = 4.0  # s: a user's step may add `_MIN_GAIN` to the cost for each such period
_MIN_LOCK_GAIN = 0.005  # m/s: feet that a lock would slow by less are locked already
_MAX_LOOP_OPENING = 0.02  # m for a person: a loop whose ends move farther apart gets a note


@dataclass(frozen=True)
class Repair:
    """The repaired `clip`, the `plan` that makes it, and the defects before and after.

    `withdrawn` steps were tried and undone: ours did not help, or the user's made things worse.
    """

    clip: Clip
    plan: Plan
    withdrawn: list[Step]
    before: list[Defect]
    after: list[Defect]


def clean(
    clip: Clip,
    plan: PlanLike | None = None,
    *,
    floor: float | None = None,
    lock_feet: bool = False,
    memory: PathLike | None = None,
    progress: Progress | None = None,
) -> Clip:
    """The clip with its defects repaired. What no step names is unchanged, bit for bit.

    plan       steps to replay instead: a plan's file, or a list of steps as that file has them
    floor      as for `check`
    lock_feet  also hold every planted foot still, however little it slides
    memory     a file of approved repairs, whose steps are tried first on like defects
    """
    return repair(
        clip, plan, floor=floor, lock_feet=lock_feet, memory=memory, progress=progress
    ).clip


def repair(
    clip: Clip,
    plan: PlanLike | None = None,
    *,
    only: Collection[Defect] | None = None,
    floor: float | None = None,
    lock_feet: bool = False,
    memory: PathLike | None = None,
    progress: Progress | None = None,
) -> Repair:
    """As `clean`, but with the plan and the defects. `only` chooses among those `check` gives."""
    inspection = Inspection.of(clip, floor)
    remedies = RepairMemory(Path(memory)).remedies() if memory and plan is None else []
    loop = _RepairLoop(inspection, remedies, progress or Progress())
    automatic = plan is None and only is None
    before, notes = inspection.defects(), list[Note]()
    if plan is not None:
        steps, notes = Plan.of(plan).fitted(clip)
        loop.fill_missing(skip=steps)
        if loop.kept:
            text = "Frames with no data are always filled, although the plan has no step for that"
            notes.append(info("missing_frames_filled", text))
        loop.replay(steps)
    elif only is not None:
        if not isinstance(only, Collection) or any(defect not in before for defect in only):
            raise AnimaticaError(
                "`only` must be a list of defects that `check` gives for this clip"
            )
        chosen = [f for f in inspection.findings if inspection.as_defect(f) in only]
        loop.fill_missing()
        loop.fix_only([finding for finding in chosen if not finding.is_missing])
    elif before:
        loop.fill_missing()
        loop.fix_all()
    if lock_feet:
        loop.lock_feet(then_fix_all=automatic)
    after = loop.inspection.defects()
    notes += loop.notes(clip)
    if after and automatic:
        opening = f"{count(len(after), 'defect')} could not be repaired. The largest:"
        largest = max(after, key=lambda defect: defect.size)
        notes.append(defects_warning("defects_remain", opening, largest, len(after)))
    made, withdrawn = Plan(tuple(loop.kept), clip.fps, len(clip)), loop.harmful + loop.useless
    return Repair(loop.draft.clip.noting(*notes), made, withdrawn, before, after)


def remedies_of(
    clip: Clip, approved: Plan, floor: float | None, source: str, lock_feet: bool = False
) -> list[Remedy]:
    """What there is to remember of the plan that was approved for a take, which `source` names.

    The take is repaired automatically, to tell the steps that the reviewer changed from the rest.
    """
    loop = _RepairLoop(Inspection.of(clip, floor), [], Progress())
    loop.fill_missing()
    body, findings = loop.inspection.body, loop.inspection.findings
    loop.fix_all()
    if lock_feet:
        loop.lock_feet(then_fix_all=True)
    remedies = []
    for step in approved.fitted(clip)[0]:
        if is_edited := step not in loop.kept:
            finding = finding_mended_by(step, [*(f for _, f in loop.mended), *findings])
        else:
            finding = next((found for own, found in loop.mended if own == step), None)
        if finding:
            is_edited = is_edited and step not in finding.fixes
            remedies.append(remedy_for(step, finding, body, source, is_edited))
    return remedies


class _RepairLoop:
    """A repair in progress. Each public method leaves `inspection` up to date with the `draft`.

    Steps are `kept`, or `useless` if ours did not help, or `harmful` if the user's did harm.
    `mended` has each step that was kept for a finding, with that finding, and `remembered` each
    that came from the `remedies`, with the take that it is from.
    """

    def __init__(
        self, inspection: Inspection, remedies: Sequence[Remedy], progress: Progress
    ) -> None:
        self.inspection, self._body, self._progress = inspection, inspection.body, progress
        self.draft = Draft(self._body.take, self._body)
        self.kept: list[Step] = []
        self.useless: list[Step] = []
        self.harmful: list[Step] = []
        self.mended: list[tuple[Step, Finding]] = []
        self.remembered: list[tuple[Step, str]] = []
        self._remedies = remedies

    def fill_missing(self, skip: Collection[Step] = ()) -> None:
        """Interpolate every frame with no data. The steps to `skip` are left to the caller."""
        if not self.draft.clip.missing:
            return
        for finding in self.inspection.findings:
            if finding.is_missing and finding.fixes[0] not in skip:
                self.draft.keep(self.draft.attempt(finding.fixes[0]))
                self.kept.append(replace(finding.fixes[0], why="dropout with no data"))
        self.inspection = Inspection.of(self.draft.clip.replace(missing={}), self.inspection.floor)
        self._body = self.inspection.body
        self.draft = Draft(self._body.take, self._body)
        self._reinspect()

    def replay(self, steps: list[Step]) -> None:
        """Apply the user's steps, except those that make the take worse."""
        for done, step in enumerate(steps):
            self._progress.report(done / len(steps), "Repairing")
            step = self._with_default_floor(step)
            (self.kept if self._apply_if_harmless(step) else self.harmful).append(step)
        self._reinspect()

    def lock_feet(self, then_fix_all: bool) -> None:
        """Lock every planted foot, optionally fix what that upsets, and undo both if it harms."""
        if self.inspection.body.rate_is_too_low:
            raise AnimaticaError(f"feet cannot be locked at a rate under {MIN_RATE} fps")
        if self.inspection.feet is None:
            raise AnimaticaError(
                "there are no feet to lock: the body has no legs, or under 3 frames"
            )
        if self.inspection.body.turns_on_the_spot:
            raise AnimaticaError("feet cannot be locked in a take that walks and turns on the spot")
        feet = self.inspection.feet.in_clip(self.draft.clip)
        step, locked = lock_all_feet_step(feet), copy.copy(self)
        locked.draft, locked.kept = Draft(self.draft.clip, self._body), [*self.kept, step]
        locked.mended, locked.remembered = list(self.mended), list(self.remembered)
        locked.draft.keep(locked.draft.attempt(step))
        locked_speed = planted_speed(feet.in_clip(locked.draft.clip), feet) or 0.0
        if (planted_speed(feet, feet) or 0.0) - locked_speed < _MIN_LOCK_GAIN:
            return
        locked._reinspect()
        if then_fix_all:
            locked.fix_all()
        harm = total_cost(locked.inspection.findings) - total_cost(self.inspection.findings)
        if harm < _allowed_harm(self.draft.clip):
            vars(self).update(vars(locked))
        else:
            self.harmful.append(step)

    def fix_only(self, findings: list[Finding]) -> None:
        """Try the fixes of these findings, once."""
        self._try_fixes(findings, [], 0.5)
        self._reinspect()

    def fix_all(self) -> None:
        """Detect and fix in rounds until one keeps no step, so a second `clean` changes nothing."""
        for round_number in range(_MAX_ROUNDS):
            self.useless, tried, kept_before = [], list[Step](), len(self.kept)
            for findings in self.inspection.run_detectors(self.draft):
                self._try_fixes(findings, tried, 1 - 0.5**round_number)
            if len(self.kept) == kept_before:
                return
            self._reinspect()

    def notes(self, original: Clip) -> Iterator[Note]:
        """Notes on what a low rate left unchecked, on steps of note, and on an opened loop."""
        if round(original.fps, 1) < MIN_JITTER_RATE:
            yield from self.inspection.notes()
        for step, source in self.remembered:
            text = f"Used {step.op} on {several(step.joints)}, {FRAMES}, as approved in {source}"
            frames = [(step.frames[0], step.frames[1] + 1)]
            yield info("step_remembered", text, joints=step.joints, frames=frames)
        for step in self.harmful:
            text = f"Withdrew {step.op} on {several(step.joints)}, {FRAMES}: "
            text += 'it made the take worse; in a plan, "force": true keeps it'
            frames = [(step.frames[0], step.frames[1] + 1)]
            yield miss("step_withdrawn", text, joints=step.joints, frames=frames)
        if not (self.kept and period(original)):
            return
        gap = _loop_gap(self.draft.clip)
        if gap > _loop_gap(original) + _MAX_LOOP_OPENING * self.inspection.body.size:
            text = "The take looped, and no longer does: a repair reaches its first or last frame"
            yield warning("loop_opened", text, figures={"distance_m": gap})

    def _try_fixes(self, findings: list[Finding], tried: list[Step], fraction_done: float) -> None:
        """Keep a step that helps for each finding. Skips the steps in `tried`, and adds to it."""
        kept: list[Step] = []
        for finding in findings:
            self._progress.report(fraction_done, "Repairing")
            if any(fix in kept for fix in finding.fixes):
                continue
            why, tried_before = self.inspection.as_defect(finding).summary, len(tried)
            chosen, gain = self._first_that_helps(finding, tried)
            if recalled := self._remembered_that_helps(finding, chosen, gain):
                chosen, source = recalled
                why += f"; remembered from {source}"
                self.remembered.append((chosen.step, source))
            if chosen is None:
                self.useless += tried[tried_before:]
                continue
            self.draft.keep(chosen)
            self.mended.append((chosen.step, finding))
            kept.append(replace(chosen.step, why=why))
            if finding.follow_up and self._apply_if_harmless(finding.follow_up):
                kept.append(replace(finding.follow_up, why=why))
        self.kept += kept

    def _first_that_helps(
        self, finding: Finding, tried: list[Step]
    ) -> tuple[Attempt | None, float]:
        """An attempt at the first of the detector's fixes that helps, and its gain, or else 0."""
        for attempt in self.draft.attempts(finding, skip=tried):
            tried.append(attempt.step)
            if (gain := self._gain(attempt)) > _MIN_GAIN:
                return attempt, gain
        return None, 0.0

    def _remembered_that_helps(
        self, finding: Finding, own: Attempt | None, own_gain: float
    ) -> tuple[Attempt, str] | None:
        """An attempt at a remembered step, and the take that it is from.

        It must help, and about as much as the detector's `own` fix does. Where fixes are
        chosen by smoothness, only a step that a reviewer edited may be rougher than that fix.
        """
        for step, remedy in remembered_steps(self._remedies, finding, self._body):
            attempt = attempt_or_error(self.draft.attempt, step)
            if isinstance(attempt, AnimaticaError):  # this body cannot take the step
                continue
            is_rougher = own and finding.smoothest_first and attempt.roughness[1] > own.roughness[1]
            if is_rougher and not remedy.is_edited:
                continue
            if self._gain(attempt) > max(_MIN_GAIN, own_gain - _MIN_GAIN):
                return attempt, remedy.source
        return None

    def _with_default_floor(self, step: Step) -> Step:
        """The step with the height at which the floor should be, if it needs one and has none."""
        feet, needs_floor = self.inspection.feet, step.op in ("ground_body", "lift_limbs")
        if feet is None or not needs_floor or "floor" in step.options:
            return step
        floor = feet.floor - floor_offset(feet, self.inspection.floor)
        return replace(step, options={**step.options, "floor": round(floor, 4)})

    def _apply_if_harmless(self, step: Step) -> bool:
        """Apply a step if it is forced or does no noticeable harm. Returns whether it was."""
        attempt = self.draft.attempt(step)
        if harmless := step.force or self._gain(attempt) > -_allowed_harm(attempt.before):
            self.draft.keep(attempt)
        return harmless

    def _gain(self, attempt: Attempt) -> float:
        """By how much an attempt lowers the cost of all defects in its window, of any kind."""
        if attempt.step.op in _SMOOTHING_OPS:
            rough_before, rough_after = attempt.roughness
            if rough_after > _MAX_ROUGHENING * rough_before:
                return -math.inf
        return self._cost(attempt.before) - self._cost(attempt.after)

    def _cost(self, window: Clip) -> float:
        """The cost of a window's defects. For the whole take, the floor is estimated anew."""
        inspection = self.inspection
        if len(window) == len(inspection.body.take):
            inspection = Inspection(replace(inspection.body, take=window), inspection.floor)
        return total_cost(inspection.search(window))

    def _reinspect(self) -> None:
        """Inspect the whole draft now, so that windows are later judged against its floor."""
        if self.draft.clip is not self.inspection.body.take:
            self.inspection = Inspection.of(self.draft.clip, self.inspection.floor)
        self.inspection.defects()


def _allowed_harm(clip: Clip) -> float:
    """The cost that a step which the user asked for may add to a clip of this length."""
    return _MIN_GAIN * max(len(clip) / clip.fps / _HARM_PERIOD, 1)


def _loop_gap(clip: Clip) -> float:
    """The largest distance in metres between a joint's first and last position, less travel."""
    first, last = clip[:: len(clip) - 1].positions()
    return float(length(last - first - (last[0] - first[0]) * GROUND).max())
