"""Repairs a take step by step, and keeps only the steps that help."""

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import GROUND, length
from ..motion.loops import period
from ..notes import Note
from ..progress import Progress
from ..words import count
from .checking import Examination
from .defects import Defect
from .draft import Draft, Trial
from .figures import planted_speed
from .finding.findings import Finding
from .finding.heights import misplacement
from .finding.jitter import MIN_JITTER_RATE
from .finding.sliding import locking_all
from .plan import Plan, PlanLike
from .steps import Step
from .subject import MIN_RATE

_ROUNDS = 10
_SMOOTHING = ("interpolate", "smooth", "realign")  # these must leave nothing rougher in the world
_NOTICEABLE = 0.3  # of the weight of a defect that is just visible
_CREEP = 0.005  # metres a second: feet that a lock would slow by less are locked already
_SPELL = 4.0  # seconds: a longer step may cost that much for each such spell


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
    progress: Progress | None = None,
) -> Clip:
    """The clip with its defects repaired. Whatever no step names keeps its very bits.

    plan       steps to replay instead: a plan's file, or a list of steps as that file has them
    floor      as for `check`
    lock_feet  also hold every planted foot still, however little it slides
    """
    return repair(clip, plan, floor=floor, lock_feet=lock_feet, progress=progress).clip


def repair(
    clip: Clip,
    plan: PlanLike | None = None,
    *,
    only: Collection[Defect] | None = None,
    floor: float | None = None,
    lock_feet: bool = False,
    progress: Progress | None = None,
) -> Repair:
    """`clean`, with its evidence. `only` names the ones to repair, of the clip's defects."""
    work = _Work(Examination.of(clip, floor), progress or Progress())
    before, notes = work.examination.defects(), list[Note]()
    if plan is not None:
        steps, notes = Plan.of(plan).fitted(clip)
        work.fill_missing(unless_in=steps)
        work.replay(steps)
    elif only is not None:
        if not isinstance(only, Collection) or any(defect not in before for defect in only):
            raise AnimaticaError(
                "`only` must be a list of defects that `check` gives for this clip"
            )
        chosen = [f for f in work.examination.all if work.examination.defect(f) in only]
        work.fill_missing()
        work.mend([finding for finding in chosen if not finding.is_missing])
    elif before:
        work.fill_missing()
        work.settle()
    if lock_feet:
        work.lock_feet(and_settle=plan is None and only is None)
    repaired = work.draft.clip
    after = work.examination.defects()
    if round(clip.fps, 1) < MIN_JITTER_RATE:  # then some kinds were not looked for
        notes += work.examination.notes
    notes += [
        f'Withdrew {step}: it made the take worse; "force": true keeps it' for step in work.harmful
    ]
    if (
        work.kept
        and period(clip)
        and _seam(repaired) > _seam(clip) + 0.02 * work.examination.subject.size
    ):
        notes.append(
            "The take looped, and no longer does: a repair reaches its first or last frame"
        )
    if after and plan is None and only is None:
        worst = max(after, key=lambda defect: defect.size)
        notes.append(f"{count(len(after), 'defect')} could not be repaired. The largest: {worst}")
    made = Plan(tuple(work.kept), clip.fps, len(clip))
    return Repair(repaired.noting(*notes), made, work.harmful + work.useless, before, after)


def _seam(clip: Clip) -> float:
    """How far a joint is, in the last frame, from where it was in the first."""
    first, last = clip[:: len(clip) - 1].positions()
    return float(length(last - first - (last[0] - first[0]) * GROUND).max())


def _tolerance(clip: Clip) -> float:
    """How much worse a step that the user asked for may leave this much of a take."""
    return _NOTICEABLE * max(len(clip) / clip.fps / _SPELL, 1)


class _Work:
    """The `examination` is always that of the draft, as the last of these methods left it."""

    def __init__(self, examination: Examination, progress: Progress) -> None:
        self.examination, self._progress = examination, progress
        self._subject = examination.subject
        self.draft = Draft(self._subject.take, self._subject)
        self.kept: list[Step] = []
        self.useless: list[Step] = []
        self.harmful: list[Step] = []

    def fill_missing(self, unless_in: Collection[Step] = ()) -> None:
        """Interpolate the frames that have no data, without judging the result.

        A step that is among `unless_in` is left for the caller to apply.
        """
        if not self.draft.clip.missing:
            return
        for finding in self.examination.all:
            if finding.is_missing and finding.cures[0] not in unless_in:
                self.draft.keep(self.draft.attempt(finding.cures[0]))
                self.kept.append(replace(finding.cures[0], why="dropout with no data"))
        self.examination = Examination.of(
            self.draft.clip.replace(missing={}), self.examination.floor
        )
        self._subject = self.examination.subject
        self.draft = Draft(self._subject.take, self._subject)
        self.examination.defects()  # measures the ground on the filled take, for later looks

    def replay(self, steps: list[Step]) -> None:
        for done, step in enumerate(steps):
            self._progress.report(done / len(steps), "Repairing")
            step = self._with_floor(step)
            (self.kept if self._harmless(step) else self.harmful).append(step)
        self._look_again()

    def lock_feet(self, and_settle: bool) -> None:
        """A lock is judged once the little that it upsets has been mended, if that is allowed."""
        if self.examination.subject.rate_is_too_low:
            raise AnimaticaError(f"feet cannot be locked at a rate under {MIN_RATE} fps")
        if self.examination.ground is None:
            raise AnimaticaError(
                "there are no feet to lock: the body has no legs, or under 3 frames"
            )
        if self.examination.subject.turns_on_the_spot:
            raise AnimaticaError("feet cannot be locked in a take that walks and turns on the spot")
        ground = self.examination.ground.in_clip(self.draft.clip)
        step = locking_all(ground)
        other = copy.copy(self)
        other.draft, other.kept = Draft(self.draft.clip, self._subject), [*self.kept, step]
        other.draft.keep(other.draft.attempt(step))
        speeds = [planted_speed(ground.in_clip(w.draft.clip), ground) or 0.0 for w in (self, other)]
        if speeds[0] - speeds[1] < _CREEP:
            return
        other._look_again()
        if and_settle:
            other.settle()
        before, after = (sum(f.weight for f in work.examination.all) for work in (self, other))
        if after - before < _tolerance(self.draft.clip):
            vars(self).update(vars(other))
        else:
            self.harmful.append(step)

    def mend(self, findings: list[Finding]) -> None:
        self._try(findings, [], 0.5)
        self._look_again()

    def settle(self) -> None:
        """Go on until a fresh look finds nothing that can be helped: so will a second `clean`."""
        for number in range(_ROUNDS):
            self.useless, tried, known = [], list[Step](), len(self.kept)
            for findings in self.examination.stages(self.draft, whole=True):
                self._try(findings, tried, 1 - 0.5**number)
            if len(self.kept) == known:
                return
            self._look_again()

    def _try(self, findings: list[Finding], tried: list[Step], fraction: float) -> None:
        kept: list[Step] = []
        for finding in findings:
            self._progress.report(fraction, "Repairing")
            if any(cure in kept for cure in finding.cures):
                continue
            failed, why = [], self.examination.defect(finding).summary
            for trial in self.draft.attempts(finding, tried):
                tried.append(trial.step)
                if self._gain(trial) > _NOTICEABLE:
                    self.draft.keep(trial)
                    kept.append(replace(trial.step, why=why))
                    if finding.then and self._harmless(finding.then):
                        kept.append(replace(finding.then, why=why))
                    break
                failed.append(trial.step)
            else:
                self.useless += failed
        self.kept += kept

    def _with_floor(self, step: Step) -> Step:
        """A step of the user's that names no floor puts the body on the take's."""
        ground = self.examination.ground
        if (
            ground is None
            or step.op not in ("ground_body", "lift_limbs")
            or "floor" in step.options
        ):
            return step
        floor = ground.floor - misplacement(ground, self.examination.floor)
        return replace(step, options={**step.options, "floor": round(floor, 4)})

    def _harmless(self, step: Step) -> bool:
        """Keeps the step if it is."""
        trial = self.draft.attempt(step)
        if harmless := step.force or self._gain(trial) > -_tolerance(trial.before):
            self.draft.keep(trial)
        return harmless

    def _gain(self, trial: Trial) -> float:
        """By how much a step lessens the defects around it, of whatever kind."""
        own = self.examination
        if trial.step.op in _SMOOTHING and trial.roughness[1] > 1.1 * trial.roughness[0]:
            return -math.inf
        whole = len(trial.before) == len(own.subject.take)
        before, after = (
            sum(
                f.weight
                for f in (
                    Examination(replace(own.subject, take=clip), own.floor) if whole else own
                ).findings(clip)
            )
            for clip in (trial.before, trial.after)
        )
        return before - after

    def _look_again(self) -> None:
        if self.draft.clip is not self.examination.subject.take:
            self.examination = Examination.of(self.draft.clip, self.examination.floor)
        self.examination.defects()
