"""Floor defects: a body that penetrates the floor, or stands in the air."""

import numpy as np

from ...motion.filters import close_gaps, runs
from ...solve.contacts import FootContacts
from ...solve.floor import expected_floor
from ...solve.foot_motion import ON_FLOOR
from ..body_analysis import BodyAnalysis
from ..defects import VISIBLE_SIZE, Finding
from ..steps import Step, make_step

_VISIBLE_GAP, _VISIBLE_DEPTH = VISIBLE_SIZE["floor_gap"], VISIBLE_SIZE["floor_penetration"]
_MAX_GAP = 0.3  # m: a body that stands any higher stands on something
_MIN_GAP_TIME, _MIN_DEPTH_TIME = 0.2, 0.1  # s that a body must stand in the air, or be too low
_FOOTSTEP_TIME = 0.5  # s: the most between two footsteps that belong together
_SITTING_SHARE = 0.5  # of the frames in the air
_RESTING_SPEED = 0.1  # m/s along every axis: a foot this slow stands on something
_FADE_TIME, _BENDING_TIME = 0.15, 0.3  # s on either side, in which a body is raised, or bends


def floor_offset(feet: FootContacts, floor: float | None) -> float:
    """By how many metres the whole take is too high for the `floor`, or 0 if it may be right."""
    legs, (usual_padding, max_padding) = feet.legs, feet.legs.padding
    expected = expected_floor(legs, feet.floor, floor)
    # How far a paw reaches below its last joint is only a guess from the rest pose.
    paw_height = 0.0 if legs.has_heel.any() else float(legs.heights.min())
    least_error = max(feet.floor - expected - max_padding, expected - paw_height - feet.floor)
    return (
        feet.floor - expected - usual_padding if least_error > _VISIBLE_DEPTH * legs.size else 0.0
    )


def find_floor_offset(feet: FootContacts, floor: float | None) -> list[Finding]:
    """One finding if the whole take plays above or below the floor, and else none."""
    if not (offset := floor_offset(feet, floor)):
        return []
    clip, ankles, size = feet.clip, tuple(feet.legs.ankles.tolist()), abs(offset) / feet.legs.size
    kind, side = ("floor_gap", "over") if offset > 0 else ("floor_penetration", "under")
    fix = make_step(clip, "move_root", [0], 0, len(clip), by=[0.0, round(-offset, 4), 0.0])
    detail = f"the whole take is {side} the floor"
    return [Finding(kind, ankles, 0, len(clip), size, detail, (fix,), is_whole_take=True)]


def find_floating(feet: FootContacts) -> list[Finding]:
    """Runs of frames on which the body stands a little above the floor, with no step up to it."""
    fps, ankles, findings = feet.clip.fps, tuple(feet.legs.ankles.tolist()), []
    for start, stop in runs(close_gaps(feet.lowest_clearance > 0.6 * _VISIBLE_GAP, 0.05 * fps)):
        standing = feet.supported[start:stop] & feet.still[start:stop].any(axis=1)
        if len(feet.legs) == 2 and feet.thighs_raised[start:stop].mean() > _SITTING_SHARE:
            continue  # its feet may be on the rung of a stool
        heights = feet.lowest_clearance[start:stop][standing]
        lasts = (heights > _VISIBLE_GAP).sum() >= _MIN_GAP_TIME * fps
        if lasts and heights.max() <= _MAX_GAP and not _is_step_up(feet, start, stop):
            size, detail = float(np.quantile(heights, 0.8)), "standing in the air"
            fix = _ground_body_step(feet, start, stop, [])
            findings.append(Finding("floor_gap", ankles, start, stop, size, detail, (fix,)))
    return findings


def _is_step_up(feet: FootContacts, start: int, stop: int) -> bool:
    """Whether, just before or after these frames, one foot rests high and another on the floor."""
    margin = round(_FOOTSTEP_TIME * feet.clip.fps)
    around = np.r_[max(start - margin, 0) : start, stop : min(stop + margin, len(feet.clip))]
    resting = (np.abs(feet.velocities[around]).max(axis=3) < _RESTING_SPEED).any(axis=2)
    high = resting & (feet.heights[around] > feet.lowest_clearance[around, None] + 2 * _VISIBLE_GAP)
    low = resting & (feet.heights[around] < ON_FLOOR)
    return bool((high.any(axis=1) & low.any(axis=1)).sum() > 0.06 * feet.clip.fps)


def find_penetration(feet: FootContacts, body: BodyAnalysis) -> list[Finding]:
    """A finding, with its fix, for each visible, lasting run of main joints under the floor."""
    (joints, depths), fps, findings = body.depths(feet), feet.clip.fps, []
    under = depths.max(axis=1) > 0.5 * _VISIBLE_DEPTH
    # The flight phases of a run belong to the sunken footsteps on either side.
    under |= close_gaps(under, _FOOTSTEP_TIME * fps) & ~feet.supported
    for start, stop in runs(under):
        if (depths[start:stop].max(axis=1) > _VISIBLE_DEPTH).sum() < max(_MIN_DEPTH_TIME * fps, 2):
            continue
        deepest, detail = depths[start:stop].max(axis=0), "under the floor"
        sunk, size = tuple(sorted(joints[deepest > _VISIBLE_DEPTH].tolist())), float(deepest.max())
        fix = _lifting_step(feet, body, set(sunk), start, stop)
        findings.append(Finding("floor_penetration", sunk, start, stop, size, detail, (fix,)))
    return findings


def _ground_body_step(feet: FootContacts, start: int, stop: int, bending: list[int]) -> Step:
    """The step that puts the body on the floor, by its root and the `bending` joints."""
    clip, floor = feet.clip, round(feet.floor, 4)
    fade, joints = round((_BENDING_TIME if bending else _FADE_TIME) * clip.fps), [0, *bending]
    return make_step(clip, "ground_body", joints, start - fade, stop + fade, floor=floor, fade=fade)


def _lifting_step(
    feet: FootContacts, body: BodyAnalysis, sunk: set[int], start: int, stop: int
) -> Step:
    """Lift `sunk` hands by their arms, and feet by their legs if another foot is on the floor.

    Otherwise a standing body is raised. Any other may also bend, so as to keep its contacts.
    """
    is_standing = sunk <= set(feet.legs.ankles.tolist()) and feet.upright[start:stop].any(1).all()
    whole_body = _ground_body_step(feet, start, stop, [] if is_standing else body.main_joints)
    limbs = [limb for limb in body.limbs[0].tolist() if limb[2] in sunk]
    deepest = start + int(feet.lowest_clearance[start:stop].argmin())
    on_floor = (np.abs(feet.clearance[deepest]) < 0.6 * _VISIBLE_DEPTH) & feet.still[deepest]
    if len(limbs) < len(sunk) or (sunk & set(feet.legs.ankles.tolist()) and not on_floor.any()):
        return whole_body
    (first, last), options = whole_body.frames, whole_body.options
    toes = feet.legs.toes[np.isin(feet.legs.ankles, list(sunk))]
    return make_step(feet.clip, "lift_limbs", [*np.ravel(limbs), *toes], first, last + 1, **options)
