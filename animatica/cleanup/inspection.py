"""Checking a take: runs the detectors in order, causes before their effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real

import numpy as np

from ..body.robots.recognition import find_robot
from ..errors import AnimaticaError
from ..formats.robots.qpos import projection_notes
from ..motion import Clip
from ..motion.arrays import length
from ..notes import OPTIONS, Note, info, warning
from ..retargeting.options import FitOptions, check_hinge_speed
from ..solve.contacts import FootContacts
from ..solve.floor import estimate_floor
from ..words import count
from .body_analysis import MIN_RATE, BodyAnalysis
from .defects import Defect, Finding, at_least, defects_warning, worst_defect
from .detectors.channels import Channels
from .detectors.collisions import find_limbs_inside
from .detectors.dropouts import find_dropouts, find_missing
from .detectors.flips import find_flips, find_impossible_turns
from .detectors.floor import find_floating, find_floor_offset, find_penetration
from .detectors.footskate import find_foot_slides, find_root_drift
from .detectors.jitter import MIN_JITTER_RATE, find_jitter
from .detectors.pops import MIN_POP_FRAMES, find_pops
from .detectors.poses import find_backward_limbs, find_stretched_bones
from .detectors.robots import find_unholdable
from .draft import Draft

_HARMLESS_KINDS = ("foot_slide", "limb_inside_body")  # they cause no defect of another kind


def check(
    clip: Clip, *, floor: float | None = None, max_hinge_speed: float | None = None
) -> list[Defect]:
    """The clip's defects, in the order of their first frames.

    `floor` is the floor's height in metres; by default 0, or that of the skeleton's rest pose.
    A robot's clip is also judged by its model, and by `max_hinge_speed` in radians a second.
    """
    return Inspection.of(with_max_hinge_speed(clip, max_hinge_speed), floor).defects()


def with_max_hinge_speed(clip: Clip, speed: float | None) -> Clip:
    """A robot's clip with a model that is no faster than this. Any other gets a warning."""
    check_hinge_speed(speed)
    if speed is None:
        return clip
    if (robot := clip.skeleton.robot) is None:
        return clip.noting(
            *FitOptions(max_hinge_speed=speed).unused_notes(
                ["max_hinge_speed"], "the take is no robot's"
            )
        )
    return clip.replace(skeleton=replace(clip.skeleton, robot=robot.no_faster_than(speed)))


def reference_warnings(reference: Clip, first_frame: int = 0) -> list[Note]:
    """A warning if a reference has medium or high defects, with frames counted from `first_frame`.

    A reference that plays above or below the floor as a whole gets none for that. Nor does one
    with limbs inside its body, since a take goes no deeper than the animator has.
    """
    inspection = Inspection.of(reference, None)
    findings = [
        f for f in inspection.findings if not f.is_whole_take and f.kind != "limb_inside_body"
    ]
    defects = at_least("medium", inspection.defects(findings))
    if (worst := worst_defect(defects)) is None:
        return []
    number = count(len(defects), "clear defect")
    opening = f"The reference has {number}, which takes may repeat; check it. The worst:"
    return [defects_warning("reference_defects", opening, worst, len(defects)).shifted(first_frame)]


@dataclass
class Inspection:
    """The search for defects in one take.

    Each detector sees the take with the earlier ones' findings fixed, so that a flaw is reported
    once: a foot that is thrown about by a popping hip is not also reported as sliding.

    floor  the height in metres that the user gave, if any
    feet   set by the first search, if there are feet to check. Later searches keep its floor
    """

    body: BodyAnalysis
    floor: float | None
    feet: FootContacts | None = None

    @classmethod
    def of(cls, clip: Clip, floor: float | None) -> "Inspection":
        if not isinstance(clip, Clip):
            raise AnimaticaError(f"a take to check is one Clip, not a {type(clip).__name__}")
        if floor is not None and not (isinstance(floor, Real) and abs(floor) < 1e6):
            raise AnimaticaError(f"the floor must be a height in metres, not {floor!r}")
        return cls(BodyAnalysis.of(clip), floor)

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings of the whole take, in the detectors' order."""
        return self.search(self.body.take)

    @cached_property
    def all_findings(self) -> list[Finding]:
        """The `findings`, and for a robot what it cannot hold and those do not tell already."""
        own = find_unholdable(self.body, self.floor or 0.0)
        told = [self.as_defect(finding) for finding in self.findings if own]
        return self.findings + [f for f in own if not any(map(self.as_defect(f).overlaps, told))]

    def notes(self) -> Iterator[Note]:
        """Notes on what could not be checked, and on a walk that is taken to be on the spot."""
        body, fps = self.body, self.body.take.fps
        yield from self._robot_notes()
        if body.rate_is_too_low:
            text = f"{fps:g} fps is too slow a rate to judge motion by (it takes {MIN_RATE}), "
            text += "so only impossible poses and missing frames were looked for"
            yield warning("motion_not_checked", text, figures={"rate_fps": fps})
            return
        if len(body.take) < MIN_POP_FRAMES:
            text = "The take is too short to check for pops and jitter"
            yield warning("pops_not_checked", text, figures={"take_frames": len(body.take)})
            return
        if round(fps, 1) < MIN_JITTER_RATE:
            text = f"Jitter is not looked for under {MIN_JITTER_RATE} fps"
            yield warning("jitter_not_checked", text, figures={"rate_fps": fps})
        if body.legs is None:
            text = "No legs were found, so the feet and the floor were not checked"
            yield warning("feet_not_checked", text)
        elif body.turns_on_the_spot:
            text = "The take walks and turns on the spot, so its feet were not checked for sliding"
            ankles = [body.skeleton.names[joint] for joint in body.legs.ankles]
            yield warning("sliding_not_checked", text, joints=ankles)
        else:
            if speed := float(length(body.feet.treadmill)):
                text = f"The take moves on the spot, as on ground that runs at {speed:.2f} m/s"
                yield info("moves_on_the_spot", text, figures={"speed_m_per_s": speed})
            if not len(body.hinge_limbs[0]) and not body.skeleton.robot:
                text = "Knees and elbows were not checked: this body does not bend as a person does"
                yield info("hinges_not_checked", text)

    def _robot_notes(self) -> Iterator[Note]:
        """Notes on what was not judged of a robot, and on the cure for what it cannot hold."""
        if (robot := self.body.skeleton.robot) is None:
            if find_robot(self.body.skeleton):
                text = (
                    f"This is a G1; to judge it by the robot's limits and shapes, give {OPTIONS} g1"
                )
                yield info("robot_not_checked", text, options=["robot"])
            return
        take = self.body.take
        yield from projection_notes(robot, take, robot.angles(take.rotations))
        if unknown := int(np.isinf(robot.max_speeds).sum()):
            text = (
                f"The model has no top speed for {count(unknown, 'hinge')}; give one with {OPTIONS}"
            )
            yield warning("hinge_speeds_not_checked", text, options=["max_hinge_speed"])
        if any(not finding.fixes for finding in self.all_findings):
            text = (
                "The robot cannot hold this motion; retargeting it onto the same robot mends that"
            )
            yield info("robot_cannot_hold", text)

    def defects(self, findings: list[Finding] | None = None) -> list[Defect]:
        """These findings, or else all, as defects in the order of their first frames."""
        findings = self.all_findings if findings is None else findings
        return [self.as_defect(f) for f in sorted(findings, key=lambda f: (f.start, f.joints))]

    def as_defect(self, finding: Finding) -> Defect:
        """A finding with its joints by name, and its size in metres on this body."""
        joints = tuple(self.body.skeleton.names[joint] for joint in finding.joints)
        start, end = int(finding.start), int(finding.stop) - 1
        size = float(finding.size * self.body.size)
        return Defect(finding.kind, joints, start, end, size, finding.severity, finding.detail)

    def search(self, clip: Clip) -> list[Finding]:
        """The findings in a clip that is the take, a window of it, or an edited copy of either."""
        draft, found = Draft(clip, self.body, is_rough=True), []
        for findings in self.run_detectors(draft):
            found += findings
            for finding in findings:
                if finding.kind not in _HARMLESS_KINDS:
                    draft.keep(next(draft.attempts(finding)))
        return found

    def run_detectors(self, draft: Draft) -> Iterator[list[Finding]]:
        """Yield each detector's findings. The next one sees what the caller did to the draft."""
        body = self.body
        for find_poses in (find_missing, find_stretched_bones, find_backward_limbs):
            yield find_poses(draft.clip, body)
        if body.rate_is_too_low:
            return
        channels = Channels.of(draft.clip, body)
        curve_detectors = find_dropouts, find_flips, find_pops, find_impossible_turns, find_jitter
        for find_in_channels in curve_detectors:
            if channels.clip is not draft.clip:
                channels = Channels.of(draft.clip, body)
            yield find_in_channels(channels)
        if body.legs is None or len(draft.clip) < 3:
            return
        yield find_limbs_inside(draft.clip, body)
        if self.feet is None:
            feet = body.feet.in_clip(draft.clip)
            self.feet = replace(feet, floor=estimate_floor(feet, self.floor))
        feet = self.feet
        foot_detectors: list[Callable[[FootContacts], list[Finding]]]
        foot_detectors = [find_floating, partial(find_penetration, body=body)]
        if not body.turns_on_the_spot:
            foot_detectors += [find_root_drift, find_foot_slides]
        for find_in_feet in foot_detectors:
            feet = feet.in_clip(draft.clip)
            yield find_in_feet(feet)
        if len(draft.clip) == len(body.take):
            yield find_floor_offset(feet, self.floor)
