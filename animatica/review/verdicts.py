"""A studio's limits for a take, and the reasons why a take fails them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..cleanup import Defect
from ..cleanup.defects import SEVERITIES, VISIBLE_SIZE, worst_defect
from ..cleanup.figures import LABELS, Figures
from ..formats.own_files import FileKind, number_within, object_of, one_of
from ..motion.clip import checked_rate
from ..motion.resample import same_rate
from ..words import count

PASS, FAIL, ERROR = "pass", "fail", "error"

_LEVELS = ("none", *SEVERITIES)
_AMOUNT = number_within(0, 1e9)
_FILE = FileKind(
    "animatica-limits",
    version=1,
    fields={
        "max_severity": one_of(*_LEVELS),
        "max_size_cm": object_of(dict.fromkeys(VISIBLE_SIZE, _AMOUNT)),
        "max_figures": object_of(dict.fromkeys(LABELS, _AMOUNT)),
        "fps": lambda fps, _: checked_rate(fps),
    },
)


@dataclass(frozen=True)
class StudioLimits:
    """What a take must keep to, to pass. The fields are those of the file.

    max_severity  of any defect whose kind has no size limit. "none" allows no such defect
    max_size_cm   of a defect, by its kind
    max_figures   by the figures' names, and in their units
    fps           the frame rate that it must have
    """

    max_severity: str = SEVERITIES[-1]
    max_size_cm: Mapping[str, float] = field(default_factory=dict)
    max_figures: Mapping[str, float] = field(default_factory=dict)
    fps: float | None = None

    @classmethod
    def load(cls, path: Path | None) -> "StudioLimits":
        """The limits in a file. Without one, a take fails if it has any defect."""
        return cls(**_FILE.load(path)) if path else cls(max_severity="none")

    def breaches(self, defects: Sequence[Defect], figures: Figures, fps: float) -> Iterator[str]:
        """A few words on each limit that a take does not keep to."""
        allowed = _LEVELS.index(self.max_severity)
        unsized = [defect for defect in defects if defect.kind not in self.max_size_cm]
        severe = [defect for defect in unsized if _LEVELS.index(defect.severity) > allowed]
        if worst := worst_defect(severe):
            over = f" over {self.max_severity} severity" if allowed else ""
            example = f"worst: {worst}" if len(severe) > 1 else worst
            yield f"{count(len(severe), 'defect')}{over} ({example})"
        for kind, limit in self.max_size_cm.items():
            of_kind = (defect for defect in defects if defect.kind == kind)
            largest = max(of_kind, key=lambda defect: defect.size, default=None)
            if largest and 100 * largest.size > limit:
                yield f"{largest} is over the limit of {limit:g} cm"
        for name, limit in self.max_figures.items():
            if (value := figures[name]) is not None and abs(value) > limit:
                yield f"{LABELS[name].strip()} is {value:.3g}, over the limit of {limit:g}"
        if self.fps and not same_rate(fps, self.fps):
            yield f"the rate is {fps:g} fps, not {self.fps:g}"
