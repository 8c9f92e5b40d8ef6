"""A take that is being repaired, a stretch at a time."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import dot
from .finding.findings import Finding
from .operations import OPERATIONS
from .operations.job import Job
from .steps import Step
from .subject import Subject

_MARGIN = 1.0  # seconds on either side of a step that it, and whoever judges it, can see


@dataclass(frozen=True)
class Trial:
    """A stretch of the take, from frame `first`, as it is and as a step would leave it."""

    step: Step
    first: int
    before: Clip
    after: Clip

    @cached_property
    def roughness(self) -> tuple[float, float]:
        """The joints' squared accelerations on the step's frames, before and after."""
        start, end = (frame - self.first for frame in self.step.frames)
        near = slice(max(start - 2, 0), end + 3)
        before, after = (np.diff(c[near].positions(), 2, axis=0) for c in (self.before, self.after))
        return float((before**2).sum()), float((after**2).sum())


class Draft:
    """Changes its own arrays in place, so that a step costs no more in a longer take."""

    def __init__(self, clip: Clip, subject: Subject) -> None:
        self._original, self._subject = clip, subject
        self._rotations, self._roots = clip.rotations.copy(), clip.root_positions.copy()
        self._translations = None if clip.translations is None else clip.translations.copy()
        self._clip: Clip | None = clip

    @property
    def clip(self) -> Clip:
        if self._clip is None:
            original = self._original
            moved = (self._rotations != original.rotations).any(axis=0).any(axis=1)
            self._clip = original.replace(
                rotations=self._rotations,
                root_positions=self._roots,
                translations=self._translations,
                resting=original.resting
                - {original.skeleton.names[j] for j in np.flatnonzero(moved)},
            )
        return self._clip

    def attempt(self, step: Step) -> Trial:
        """This is where a step is kept to its joints and frames, whatever its operation does."""
        original, (start, end) = self._original, step.frames
        margin = max(round(_MARGIN * original.fps), 12)
        first = max(start - margin, 0)
        span = slice(first, end + 1 + margin)
        moving = None if self._translations is None else self._translations[span]
        before = Clip(
            original.skeleton, self._rotations[span], self._roots[span], original.fps, moving
        )
        joints = [original.skeleton.index(name) for name in step.joints]
        options = {k: v - first if k == "until" else v for k, v in step.options.items()}
        job = Job(before, self._subject, joints, start - first, end + 1 - first)
        try:
            changed = OPERATIONS[step.op](job, **options)
        except AnimaticaError as error:
            raise AnimaticaError(f"{step}: {error}") from None
        own = slice(job.start, job.stop), joints
        rotations, offsets = before.rotations.copy(), before.local_offsets().copy()
        turned = changed.rotations[own]
        turned = np.where(dot(turned, rotations[own])[..., None] < 0, -turned, turned)
        same = np.abs(turned - rotations[own]).max(axis=2, keepdims=True) < 1e-12
        rotations[own] = np.where(same, rotations[own], turned)
        offsets[own] = changed.local_offsets()[own]
        moving = None if moving is None else offsets
        after = before.replace(
            rotations=rotations, root_positions=offsets[:, 0], translations=moving
        )
        return Trial(step, first, before, after)

    def attempts(self, finding: Finding, done: Container[Step] = ()) -> Iterator[Trial]:
        """At one defect, the most likely first."""
        trials = (self.attempt(step) for step in finding.cures if step not in done)
        if not finding.rivals or len(finding.cures) < 2:
            return trials
        # A later one changes more of the take, and has to be clearly smoother.
        ranked = [(trial.roughness[1] * 1.3**n, n, trial) for n, trial in enumerate(trials)]
        return (trial for *_, trial in sorted(ranked))

    def keep(self, trial: Trial) -> None:
        span = slice(trial.first, trial.first + len(trial.after))
        self._rotations[span], self._roots[span] = trial.after.rotations, trial.after.root_positions
        if self._translations is not None:
            self._translations[span] = trial.after.translations
        self._clip = None
