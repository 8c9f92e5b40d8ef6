"""The working copy of a take under repair, on which steps are tried and then kept or dropped."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import dot
from .body_analysis import BodyAnalysis
from .defects import Finding
from .operations import OPERATIONS
from .steps import Step, StepWindow

_MARGIN, _MIN_MARGIN_FRAMES = 1.0, 12  # s, frames: the context on either side of a step
# These operations learn from the frames around a step, and gain little from more than this.
_LEARNING_OPS, _LEARNING_MARGIN = ("interpolate", "smooth"), 2.5  # s
_LATER_FIX_PENALTY = 1.3  # a later fix changes more, so it must be this many times smoother
_ROUNDING = 1e-12  # a quaternion that an operation changes by less keeps its exact value


@dataclass(frozen=True)
class Attempt:
    """A window of the take that begins on frame `first`, before and after a step."""

    step: Step
    first: int
    before: Clip
    after: Clip

    @cached_property
    def roughness(self) -> tuple[float, float]:
        """The sum of the joints' squared accelerations on the step's frames, before and after."""
        start, end = (frame - self.first for frame in self.step.frames)
        near = slice(max(start - 2, 0), end + 3)
        before, after = (np.diff(c[near].positions(), 2, axis=0) for c in (self.before, self.after))
        return float((before**2).sum()), float((after**2).sum())


class Draft:
    """A copy of a clip that is edited in place, so that a step costs no more in a longer take.

    A draft that `is_rough` is only searched for more defects, so its steps take the quick way.
    """

    def __init__(self, clip: Clip, body: BodyAnalysis, is_rough: bool = False) -> None:
        self._original, self._body, self._is_rough = clip, body, is_rough
        self._rotations, self._roots = clip.rotations.copy(), clip.root_positions.copy()
        self._translations = None if clip.translations is None else clip.translations.copy()
        self._clip: Clip | None = clip

    @property
    def clip(self) -> Clip:
        """The take with the steps kept so far. It is the same object until another is kept."""
        if self._clip is None:
            original, names = self._original, self._original.skeleton.names
            rotated = (self._rotations != original.rotations).any(axis=0).any(axis=1)
            self._clip = original.replace(
                rotations=self._rotations,
                root_positions=self._roots,
                translations=self._translations,
                resting=original.resting - {names[joint] for joint in np.flatnonzero(rotated)},
            )
        return self._clip

    def attempt(self, step: Step) -> Attempt:
        """Run a step on a window around its frames. The draft changes only by `keep`."""
        skeleton, fps, (start, end) = self._original.skeleton, self._original.fps, step.frames
        margin = max(round(_MARGIN * fps), _MIN_MARGIN_FRAMES)
        learns = step.op in _LEARNING_OPS and not self._is_rough
        context = max(round(_LEARNING_MARGIN * fps), margin) if learns else margin
        first = max(start - context, 0)
        span = slice(first, end + 1 + context)
        translations = None if self._translations is None else self._translations[span]
        before = Clip(skeleton, self._rotations[span], self._roots[span], fps, translations)
        joints = [skeleton.index(name) for name in step.joints]
        options = {k: v - first if k == "until" else v for k, v in step.options.items()}
        window = StepWindow(
            before, self._body, joints, start - first, end + 1 - first, self._is_rough
        )
        try:
            changed = OPERATIONS[step.op](window, **options)
        except AnimaticaError as error:
            raise AnimaticaError(f"{step}: {error}") from None
        judged = slice(max(window.start - margin, 0), window.stop + margin)
        after = _confined(changed, window)
        return Attempt(step, first + judged.start, before[judged], after[judged])

    def attempts(self, finding: Finding, skip: Container[Step] = ()) -> Iterator[Attempt]:
        """An attempt at each of a finding's fixes but those to `skip`, the most promising first."""
        attempts = (self.attempt(step) for step in finding.fixes if step not in skip)
        if not finding.smoothest_first or len(finding.fixes) < 2:
            return attempts
        ranked = [(a.roughness[1] * _LATER_FIX_PENALTY**n, n, a) for n, a in enumerate(attempts)]
        return (attempt for *_, attempt in sorted(ranked))

    def keep(self, attempt: Attempt) -> None:
        """Write an attempt's result into the draft."""
        after, span = attempt.after, slice(attempt.first, attempt.first + len(attempt.after))
        self._rotations[span], self._roots[span] = after.rotations, after.root_positions
        if self._translations is not None:
            self._translations[span] = after.translations
        self._clip = None


def _confined(changed: Clip, window: StepWindow) -> Clip:
    """The window's clip with only the step's own joints and frames taken from `changed`."""
    clip, named = window.clip, (slice(window.start, window.stop), window.joints)
    rotations, offsets = clip.rotations.copy(), clip.local_offsets().copy()
    old, new = rotations[named], changed.rotations[named]
    new = np.where(dot(new, old)[..., None] < 0, -new, new)
    rotations[named] = np.where(np.abs(new - old).max(axis=2, keepdims=True) < _ROUNDING, old, new)
    offsets[named] = changed.local_offsets()[named]
    translations = None if clip.translations is None else offsets
    return clip.replace(
        rotations=rotations, root_positions=offsets[:, 0], translations=translations
    )
