"""A body that is under the floor, or stands in the air."""

import numpy as np

from ...motion.arrays import Bools, length
from ...motion.filters import close_gaps, runs
from ...solve.contacts import FootContacts
from ...solve.floor import expected_floor
from ..defects import VISIBLE
from ..steps import Step, step
from ..subject import Subject
from .findings import Finding

WHOLE_TAKE = "the whole take"

_TERRAIN = 0.3  # metres: a body that stands any higher stands on something
_LASTING = 0.2  # seconds that a body must stand in the air
_BETWEEN = 0.5  # seconds between two steps of one stretch
_FADE = 0.15  # seconds


def misplacement(ground: FootContacts, floor: float | None) -> float:
    """By how many metres the whole take is too high; 0 if it may be where it is meant to be."""
    legs = ground.legs
    low = expected_floor(legs, ground.floor, floor)
    # How far a paw reaches below its last joint is only a guess from the rest pose.
    paws = 0.0 if length(legs.sole[:, 0] - legs.sole[:, -1]).any() else float(legs.heights.min())
    off = max(ground.floor - low - legs.padding[1], low - paws - ground.floor)
    return (ground.floor - low - legs.padding[0]) * (off > VISIBLE["floor_penetration"] * legs.size)


def find_level(ground: FootContacts, floor: float | None) -> list[Finding]:
    clip, legs = ground.clip, ground.legs
    if not (off := misplacement(ground, floor)):
        return []
    kind = "floor_gap" if off > 0 else "floor_penetration"
    cure = step(clip, "move_root", [0], 0, len(clip), by=[0.0, round(-off, 4), 0.0])
    detail = f"{WHOLE_TAKE} is {'over' if off > 0 else 'under'} the floor"
    feet = tuple(legs.joints[:, 2].tolist())
    return [Finding(kind, feet, 0, len(clip), abs(off) / legs.size, detail, (cure,))]


def find_floating(ground: FootContacts) -> list[Finding]:
    fps, support, visible = ground.clip.fps, ground.lowest_clearance, VISIBLE["floor_gap"]
    findings, feet = [], tuple(ground.legs.joints[:, 2].tolist())
    for start, stop in runs(close_gaps(support > 0.6 * visible, 0.05 * fps)):
        standing = ground.supported[start:stop] & ground.still[start:stop].any(axis=1)
        heights = support[start:stop][standing]
        if (heights > visible).sum() < _LASTING * fps or heights.max() > _TERRAIN:
            continue
        if _stepped_up(ground, start, stop):
            continue
        size, cures = float(np.quantile(heights, 0.8)), (_grounding(ground, start, stop),)
        findings.append(Finding("floor_gap", feet, start, stop, size, "standing in the air", cures))
    return findings


def _stepped_up(ground: FootContacts, start: int, stop: int) -> bool:
    """Whether one foot stood up there while another still stood on the floor, or did again."""
    reach = round(_BETWEEN * ground.clip.fps)
    around = np.r_[max(start - reach, 0) : start, stop : min(stop + reach, len(ground.clip))]
    resting = (np.abs(ground.velocities[around]).max(axis=3) < 0.1).any(axis=2)
    heights = ground.soles[around, ..., 1].min(axis=2)
    high = (
        resting & (heights > ground.lowest_clearance[around, None] + 2 * VISIBLE["floor_gap"])
    ).any(axis=1)
    return bool((high & (resting & (heights < 0.02)).any(axis=1)).sum() > 0.06 * ground.clip.fps)


def find_sinking(ground: FootContacts, subject: Subject) -> list[Finding]:
    clip, visible = ground.clip, VISIBLE["floor_penetration"]
    joints, depths = ground.penetration(subject.frame)
    findings = []
    for start, stop in runs(_sunk(ground, depths.max(axis=1) > 0.5 * visible)):
        deepest = depths[start:stop].max(axis=0)
        if (depths[start:stop].max(axis=1) > visible).sum() < max(0.1 * clip.fps, 2):
            continue
        named, size = tuple(sorted(joints[deepest > visible].tolist())), float(deepest.max())
        cures = _lifting(ground, subject, set(named), start, stop)
        findings.append(
            Finding("floor_penetration", named, start, stop, size, "under the floor", cures)
        )
    return findings


def _sunk(ground: FootContacts, under: Bools) -> Bools:
    """The frames of a run's flights belong to the sunken steps on either side."""
    return under | (close_gaps(under, _BETWEEN * ground.clip.fps) & ~ground.supported)


def _grounding(ground: FootContacts, start: int, stop: int) -> Step:
    fade = round(_FADE * ground.clip.fps)
    floor = round(ground.floor, 4)
    return step(ground.clip, "ground_body", [0], start - fade, stop + fade, floor=floor, fade=fade)


def _lifting(
    ground: FootContacts, subject: Subject, under: set[int], start: int, stop: int
) -> tuple[Step, ...]:
    """Hands are lifted by their arms, and so are feet if another foot stands on the floor."""
    body, fade = _grounding(ground, start, stop), round(_FADE * ground.clip.fps)
    limbs = [limb for limb in subject.limbs[0].tolist() if limb[2] in under]
    if len(limbs) < len(under):
        return (body,)
    own = step(
        ground.clip, "lift_limbs", np.ravel(limbs), start - fade, stop + fade, **body.options
    )
    deepest = start + int(ground.lowest_clearance[start:stop].argmin())
    level = np.abs(ground.clearance[deepest]) < 0.6 * VISIBLE["floor_penetration"]
    on_feet = under & set(ground.legs.joints[:, 2].tolist())
    return (body,) if on_feet and not (level & ground.still[deepest]).any() else (own,)
