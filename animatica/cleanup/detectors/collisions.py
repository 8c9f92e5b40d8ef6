"""Limbs that are inside the body, or inside each other."""

import numpy as np

from ...body.humanoid.roles import role_label
from ...motion import Clip
from ...motion.arrays import Floats
from ...motion.filters import close_gaps, runs
from ...solve.whole_body.collisions import Pair
from ...solve.whole_body.poses import Poses
from ..body_analysis import BodyAnalysis
from ..defects import VISIBLE_SIZE, Finding
from ..steps import make_step

_KIND = "limb_inside_body"
_SEARCHED_RATE = 15  # fps: an overlap that shows lasts longer than a frame at this rate
_BRUSHING = 0.5  # of its radius: a limb that is no deeper than this only presses on the body
_MIN_TIME, _FADE_TIME = 0.1, 0.4  # s


def find_limbs_inside(clip: Clip, body: BodyAnalysis) -> list[Finding]:
    """Runs of frames on which a humanoid's limb is visibly deeper in something than it may be."""
    if not body.collision_pairs:
        return []
    model, step = body.collision_model, max(round(clip.fps / _SEARCHED_RATE), 1)
    poses, findings = Poses(clip, model.joints, slice(None, None, step)), []
    for limb in dict.fromkeys(limb for limb, _ in body.collision_pairs):
        pairs = [pair for pair in body.collision_pairs if pair[0] == limb]
        depths = np.array([_excess_depths(body, poses, p) for p in pairs]) / model.volume.size
        deepest, fade = depths.max(axis=(0, 2)), round(_FADE_TIME * clip.fps)
        for first, last in runs(close_gaps(deepest > 0.3 * VISIBLE_SIZE[_KIND], 2 * fade / step)):
            if (deepest[first:last] > VISIBLE_SIZE[_KIND]).sum() * step < _MIN_TIME * clip.fps:
                continue
            by_sphere = depths[:, first:last].max(axis=1)
            pair, sphere = np.unravel_index(by_sphere.argmax(), by_sphere.shape)
            joint, base = int(model.sphere_joints(limb)[sphere]), model.base_joint(limb)
            start, stop = first * step, min(last * step, len(clip))
            joints = next(each for each in body.limbs[0].tolist() if each[0] == base)
            fix = make_step(clip, "separate_limbs", joints, start - fade, stop + fade, fade=fade)
            size = float(by_sphere.max()) * model.volume.size / body.size
            detail = f"inside the {role_label(pairs[pair][1]).lower()}"
            findings.append(Finding(_KIND, (joint,), start, stop, size, detail, (fix,)))
    return findings


def arm_depths_in_trunk(clip: Clip, body: BodyAnalysis) -> Floats:
    """How many metres (T,) the deeper arm is too far inside a humanoid's trunk, or else 0."""
    depths = np.zeros(len(clip))
    if pairs := [
        pair for pair in body.collision_pairs if pair[0].endswith("Arm") and pair[1] == "trunk"
    ]:
        poses = Poses(clip, body.collision_model.joints)
        for pair in pairs:
            depths = np.maximum(depths, _excess_depths(body, poses, pair).max(axis=1))
    return depths


def _excess_depths(body: BodyAnalysis, poses: Poses, pair: Pair) -> Floats:
    """How many metres (T, S) deeper each of a limb's spheres is in an obstacle than it may be."""
    model = body.collision_model
    allowed = body.allowed_overlap(pair) + _BRUSHING * model.sphere_radii(pair[0])
    return model.depths(poses, pair) - allowed
