"""Finds a take's defects, causes before their effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import length
from ..solve.contacts import FootContacts
from ..solve.floor import estimate_floor
from ..words import count
from .defects import VISIBLE, Defect, at_least, severity
from .draft import Draft
from .finding.curves import Curves
from .finding.dropouts import find_dropouts, find_missing
from .finding.findings import Finding
from .finding.heights import WHOLE_TAKE, find_floating, find_level, find_sinking
from .finding.jitter import MIN_JITTER_RATE, find_jitter
from .finding.jumps import find_jumps
from .finding.poses import find_backward_limbs, find_stretching
from .finding.sliding import find_drift, find_slides
from .subject import MIN_RATE, Subject


def check(clip: Clip, *, floor: float | None = None) -> list[Defect]:
    """The clip's defects, in the order of their first frames.

    `floor` is the floor's height in metres; by default 0, or that of the skeleton's rest pose.
    """
    return Examination.of(clip, floor).defects()


def warnings(reference: Clip, first_frame: int = 0) -> list[str]:
    """A note for whoever is about to make takes from a clip that has more than slight defects.

    It is no defect to them that the whole clip plays higher or lower than the floor.
    """
    found = [
        defect
        for defect in at_least("medium", check(reference))
        if not defect.detail.startswith(WHOLE_TAKE)
    ]
    if not found:
        return []
    worst = max(found, key=lambda defect: defect.size / VISIBLE[defect.kind]).later(first_frame)
    number = count(len(found), "clear defect")
    return [f"The reference has {number}, which takes may repeat; check it. The worst: {worst}"]


@dataclass
class Examination:
    """Each kind is looked for with the earlier kinds mended, so that one flaw is reported once:
    the foot that a popping hip throws about does not also slide.

    `ground` is measured in the first clip that is looked at, and holds for all later ones.
    """

    subject: Subject
    floor: float | None
    ground: FootContacts | None = None

    @classmethod
    def of(cls, clip: Clip, floor: float | None) -> "Examination":
        if not isinstance(clip, Clip):
            raise AnimaticaError(f"a take to check is one Clip, not a {type(clip).__name__}")
        if floor is not None and not (isinstance(floor, Real) and abs(floor) < 1e6):
            raise AnimaticaError(f"the floor must be a height in metres, not {floor!r}")
        return cls(Subject.of(clip), floor)

    @cached_property
    def all(self) -> list[Finding]:
        return self.findings(self.subject.take)

    @property
    def notes(self) -> list[str]:
        """What could not be looked at, or was taken to be meant."""
        subject = self.subject
        if subject.rate_is_too_low:
            return [
                f"{subject.take.fps:g} fps is too slow a rate to judge motion by (it takes "
                f"{MIN_RATE}), so only impossible poses and missing frames were looked for"
            ]
        if len(subject.take) < 8:
            return ["The take is too short to check for pops and jitter"]
        if round(subject.take.fps, 1) < MIN_JITTER_RATE:
            return [f"Jitter is not looked for under {MIN_JITTER_RATE} fps", *self._body_notes()]
        return self._body_notes()

    def _body_notes(self) -> list[str]:
        subject = self.subject
        if subject.legs is None:
            return ["No legs were found, so the feet and the floor were not checked"]
        if subject.turns_on_the_spot:
            return [
                "The take walks and turns on the spot, so its feet were not checked for sliding"
            ]
        pace = float(length(subject.footing.treadmill))
        notes = [f"The take moves on the spot, as on ground that runs at {pace:.2f} m/s"] * (
            pace > 0
        )
        return notes + [
            "Knees and elbows were not checked: this body does not bend as a person does"
        ] * (not len(subject.hinged[0]))

    def defects(self) -> list[Defect]:
        findings = sorted(self.all, key=lambda finding: (finding.start, finding.joints))
        return [self.defect(finding) for finding in findings]

    def defect(self, finding: Finding) -> Defect:
        kind, names = finding.kind, self.subject.take.skeleton.names
        return Defect(
            kind,
            tuple(names[joint] for joint in finding.joints),
            int(finding.start),
            int(finding.stop) - 1,
            float(finding.size * self.subject.size),
            "high" if finding.is_missing else severity(kind, finding.size),
            finding.detail,
        )

    def findings(self, clip: Clip) -> list[Finding]:
        """In the take, or in a stretch of it."""
        draft, found = Draft(clip, self.subject), []
        for stage in self.stages(draft, len(clip) == len(self.subject.take)):
            found += stage
            for finding in stage:
                if finding.kind != "foot_slide":
                    draft.keep(next(draft.attempts(finding)))
        return found

    def stages(self, draft: Draft, whole: bool) -> Iterator[list[Finding]]:
        """Each stage looks at the draft as the caller has left it after the one before."""
        subject = self.subject
        yield find_missing(draft.clip, subject)
        yield find_stretching(draft.clip, subject)
        yield find_backward_limbs(draft.clip, subject)
        if subject.rate_is_too_low:
            return
        curves = Curves.of(draft.clip, subject)
        for find in (find_dropouts, find_jumps, find_jitter):
            curves = curves if curves.clip is draft.clip else Curves.of(draft.clip, subject)
            yield find(curves)
        if subject.legs is None or len(draft.clip) < 3:
            return
        if self.ground is None:
            ground = subject.footing.in_clip(draft.clip)
            self.ground = replace(ground, floor=estimate_floor(ground, self.floor))
        ground = self.ground
        finders: list[Callable[[FootContacts], list[Finding]]] = [
            find_floating,
            lambda ground: find_sinking(ground, subject),
            *([] if subject.turns_on_the_spot else [find_drift, find_slides]),
        ]
        for finder in finders:
            ground = ground.in_clip(draft.clip)
            yield finder(ground)
        if whole:
            yield find_level(ground, self.floor)
