"""Impossible poses: stretched bones, and knees and elbows that bend backwards."""

import numpy as np

from ...motion import Clip
from ...motion.arrays import length
from ...motion.filters import close_gaps, runs
from ...solve.ik import bend_angles
from ..body_analysis import BodyAnalysis
from ..defects import VISIBLE_SIZE, Finding, merge_findings
from ..steps import make_step

_KIND = "impossible_pose"
_MAX_STRETCH = 0.15  # of a bone's median length
_MAX_DEVIATIONS = 8  # times its median deviation from that: some rigs stretch all the time
_EXPLODED = 0.5  # m: a bone that has grown by this, and threefold, is too long even if it always is
_MAX_BACKWARD = np.radians(25)  # a locked knee or a loose elbow goes about 15 degrees past straight


def find_stretched_bones(clip: Clip, body: BodyAnalysis) -> list[Finding]:
    """Runs of frames on which a bone is much longer or shorter than it usually is."""
    if clip.translations is None:
        return []
    (usual, deviation), rest = body.bone_lengths, length(clip.skeleton.offsets)
    exploded = usual > np.maximum(3 * rest, rest + _EXPLODED * body.size)
    usual = np.where(exploded & np.isin(np.arange(len(rest)), body.main_joints), rest, usual)
    limits = np.maximum(_MAX_STRETCH * usual, np.where(exploded, 0.0, _MAX_DEVIATIONS * deviation))
    limits = np.maximum(limits, VISIBLE_SIZE[_KIND] * body.size)
    limits[body.root_chain] = np.inf
    changes, findings = length(clip.translations) - usual, []
    for joint in np.flatnonzero((np.abs(changes) > limits).any(axis=0)).tolist():
        for start, stop in runs(np.abs(changes[:, joint]) > 0.25 * limits[joint]):
            worst = max(changes[start:stop, joint], key=abs)
            if abs(worst) > limits[joint]:
                fix = make_step(clip, "restore_bones", [joint], start, stop)
                size = float(abs(worst)) / body.size
                detail = f"a bone too {'long' if worst > 0 else 'short'}"
                findings.append(Finding(_KIND, (joint,), start, stop, size, detail, (fix,)))
    return merge_findings(findings, slack=1)


def find_backward_limbs(clip: Clip, body: BodyAnalysis) -> list[Finding]:
    """Runs of frames on which a knee or an elbow is hyperextended."""
    limbs, axes = body.hinge_limbs
    if not len(limbs):
        return []
    positions, rotations = clip.world(limbs)
    angles, findings = -bend_angles(positions, rotations[:, :, 0], axes), []
    for limb, backward in zip(limbs.tolist(), angles.T, strict=True):
        for start, stop in runs(close_gaps(backward > 0.3 * _MAX_BACKWARD, 2)):
            worst, hinge = float(backward[start:stop].max()), (limb[1],)
            if worst <= _MAX_BACKWARD or (backward[start:stop] > 0.6 * _MAX_BACKWARD).sum() < 3:
                continue
            hows, ops = ("mirror", "swing", "straighten"), ("realign", "interpolate")
            fixes = tuple(make_step(clip, "unbend", limb, start, stop, how=how) for how in hows)
            fixes += tuple(make_step(clip, op, hinge, start, stop, part="rotation") for op in ops)
            size = float(length(clip.skeleton.offsets[limb[2]]) * 2 * np.sin(worst / 2)) / body.size
            detail = f"bent {np.degrees(worst):.0f}° backwards"
            found = Finding(_KIND, hinge, start, stop, size, detail, fixes, smoothest_first=True)
            findings.append(found)
    return findings
