"""Poses that no body can take."""

import numpy as np

from ...motion import Clip
from ...motion.arrays import length
from ...motion.filters import close_gaps, runs
from ...solve.ik import bend_angles
from ..defects import VISIBLE
from ..steps import step
from ..subject import Subject
from .findings import Finding, merged

_STRETCH = 0.15  # of a bone's usual length
_SPREAD = 8  # times its usual departure from that: some rigs stretch all the time
_EXPLODED = 0.5  # metres, and 3 times its length at rest: too long even if it is usual
_BACKWARD = np.radians(25)  # a locked knee or a loose elbow goes about 15 degrees past straight


def find_stretching(clip: Clip, subject: Subject) -> list[Finding]:
    if clip.translations is None:
        return []
    usual, spread = subject.bone_lengths
    rest = length(clip.skeleton.offsets)
    exploded = usual > np.maximum(3 * rest, rest + _EXPLODED * subject.size)
    usual = np.where(exploded & np.isin(np.arange(len(rest)), subject.frame), rest, usual)
    limits = np.maximum(_STRETCH * usual, _SPREAD * spread * ~exploded)
    limits = np.maximum(limits, VISIBLE["impossible_pose"] * subject.size)
    limits[subject.carriers] = np.inf
    changes, findings = length(clip.translations) - usual, []
    for joint in np.flatnonzero((np.abs(changes) > limits).any(axis=0)).tolist():
        for start, stop in runs(np.abs(changes[:, joint]) > 0.25 * limits[joint]):
            worst = max(changes[start:stop, joint], key=abs)
            if abs(worst) > limits[joint]:
                cure = step(clip, "restore_bones", [joint], start, stop)
                size = float(abs(worst)) / subject.size
                detail = f"a bone too {'long' if worst > 0 else 'short'}"
                findings.append(
                    Finding("impossible_pose", (joint,), start, stop, size, detail, (cure,))
                )
    return merged(findings, slack=1)


def find_backward_limbs(clip: Clip, subject: Subject) -> list[Finding]:
    limbs, axes = subject.hinged
    if not len(limbs):
        return []
    places, turns = clip.world(limbs)
    angles, findings = -bend_angles(places, turns[:, :, 0], axes), []
    for limb, backward in zip(limbs.tolist(), angles.T, strict=True):
        for start, stop in runs(close_gaps(backward > 0.3 * _BACKWARD, 2)):
            worst = float(backward[start:stop].max())
            if worst > _BACKWARD and (backward[start:stop] > 0.6 * _BACKWARD).sum() > 2:
                ways = [
                    step(clip, "unbend", limb, start, stop, how=how)
                    for how in ("mirror", "swing", "straighten")
                ]
                ways += [
                    step(clip, op, limb[1:2], start, stop, part="rotation")
                    for op in ("realign", "interpolate")
                ]
                size = float(length(clip.skeleton.offsets[limb[2]]) * 2 * np.sin(worst / 2))
                detail = f"bent {np.degrees(worst):.0f}° backwards"
                findings.append(
                    Finding(
                        "impossible_pose",
                        (limb[1],),
                        start,
                        stop,
                        size / subject.size,
                        detail,
                        tuple(ways),
                        True,
                    )
                )
    return findings
