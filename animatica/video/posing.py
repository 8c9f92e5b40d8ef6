"""Rotations from landmarks, on the example figure with the performer's proportions."""

import numpy as np

from ..body.figure import FIGURE
from ..body.humanoid import Humanoid
from ..body.humanoid.pointing import pointed
from ..body.humanoid.roles import ARM, LEG, SIDES
from ..body.humanoid.t_pose import hinge
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import TINY, Floats, cross, dot, length, smoothstep, unit
from ..motion.axes import X, Y, Z
from ..motion.filters import gaussian_filter_fitted_ends
from . import landmarks as lm

_MARKS = {
    ARM: (lm.SHOULDERS, lm.ELBOWS, lm.WRISTS),
    LEG: (lm.HIPS, lm.KNEES, lm.ANKLES),
}
LIMBS = np.array(
    [FIGURE.index(side.title() + part) for part in (*ARM[:3], *LEG[:3]) for side in SIDES]
)  # in the order of `landmarks.LIMBS`
NECK, HEAD = FIGURE.index("Neck"), FIGURE.index("Head")
_TRUNK = [joint for joint in range(len(FIGURE)) if not set(FIGURE.lineage(joint)) & set(LIMBS)]
_USUAL_BEND = 0.015  # metres that a straight knee or elbow is taken to stand out


def posed(marks: Floats, visible: Floats, fps: float) -> Clip:
    """`marks` (T, 33, 3) are in the world, with Y up."""
    skeleton, marks = _fitted(marks), marks.copy()
    rest, hips = skeleton.rest_positions, marks[:, lm.HIPS].mean(axis=1, keepdims=True)
    up = marks[:, lm.SHOULDERS].mean(axis=1) - hips[:, 0]
    pelvis, chest = (
        quat.looking(up, marks[:, left] - marks[:, right])
        for left, right in (lm.HIPS, lm.SHOULDERS)
    )
    places = np.zeros((len(marks), len(skeleton), 3))
    from_hips = rest - rest[LIMBS[6:8]].mean(axis=0)
    places[:, _TRUNK] = hips + quat.rotate(chest[:, None], from_hips[_TRUNK])
    for parts, above in ((ARM, chest), (LEG, pelvis)):
        for name, limb in zip(SIDES, np.transpose(_MARKS[parts]), strict=True):
            marks[:, limb[1]] = _hinged(marks[:, limb], above, name, parts, fps)
    places[:, LIMBS] = marks[:, lm.LIMBS]
    clip = pointed(Humanoid.of(skeleton), places, fps)

    rotations, turns = clip.rotations.copy(), clip.world()[1]
    head = _relative(turns[:, NECK], gaze(marks), 1.1, 0.08 * fps)
    rotations[:, NECK], rotations[:, HEAD] = (quat.from_rotvec(s * head) for s in (0.4, 0.6))
    for side, sign in enumerate((1, -1)):
        wrist, pinky, index = (marks[:, own[side]] for own in (lm.WRISTS, lm.PINKIES, lm.INDEXES))
        along = sign * (pinky + index - 2 * wrist)
        hand = quat.mul(quat.looking(along, index - pinky), quat.inv(quat.looking(X, Z)))
        sure = 0.6 * gaussian_filter_fitted_ends(visible[:, lm.INDEXES[side], None], 0.2 * fps)
        turn = _relative(turns[:, LIMBS[2 + side]], hand, 1.0, 0.12 * fps)
        rotations[:, LIMBS[4 + side]] = quat.from_rotvec(sure * turn)
        rotations[:, LIMBS[10 + side]] = _ankle(marks, side, turns[:, LIMBS[8 + side]], fps)
    found = clip.replace(rotations=quat.continuous(rotations))
    shift = hips[:, 0] - found.positions(LIMBS[6:8]).mean(axis=1)
    return found.replace(root_positions=found.root_positions + shift)


def gaze(marks: Floats) -> Floats:
    """The head's turn (T, 4). It looks along +Z, from the ears to just above the nose."""
    ears = marks[:, lm.EARS]
    ahead = (marks[:, lm.EYES].mean(axis=1) + 2 * marks[:, lm.NOSE]) / 3 - ears.mean(axis=1)
    left = ears[:, 0] - ears[:, 1]
    return quat.looking(cross(ahead, left), left)


def _fitted(marks: Floats) -> Skeleton:
    def size(a: Floats, b: Floats) -> float:
        return max(float(np.median(length(a - b))), 0.02)

    rest, limbs = FIGURE.rest_positions.copy(), marks[:, lm.LIMBS]
    shoulders, hips = limbs[:, :2], limbs[:, 6:8]
    tall = size(shoulders.mean(axis=1), hips.mean(axis=1)) / (rest[LIMBS[0]] - rest[LIMBS[6]])[1]
    offsets = FIGURE.offsets.copy()
    offsets[_TRUNK[1:], 1] *= tall
    for pair, joints in ((shoulders, LIMBS[:2]), (hips, LIMBS[6:8])):
        wider = size(pair[:, 0], pair[:, 1]) / 2 - rest[joints[0], 0]
        offsets[joints, 0] += (wider, -wider)
    for tip in (2, 3, 4, 5, 8, 9, 10, 11):
        offsets[LIMBS[tip]] = unit(offsets[LIMBS[tip]]) * size(limbs[:, tip], limbs[:, tip - 2])
    offsets[0, 1] += (FIGURE.offsets - offsets)[LIMBS[[8, 10]], 1].sum()
    return Skeleton(FIGURE.names, FIGURE.parents, offsets)


def _hinged(limb: Floats, above: Floats, side: str, parts: tuple[str, ...], fps: float) -> Floats:
    """The middle joint of a limb (T, 3, 3), standing out steadily, and for a knee forwards."""
    line = unit(limb[:, 2] - limb[:, 0])
    usual = -Y if parts == LEG else X * (1 if side == "left" else -1)
    carried = quat.mul(quat.between(quat.rotate(above, usual), line), above)
    axis = quat.rotate(carried, hinge(side, parts))
    outward, middle = cross(line, axis), limb[:, 1] - limb[:, 0]
    out, aside = dot(middle, outward), dot(middle, axis)
    out = out + _USUAL_BEND * (1 - smoothstep(np.hypot(out, aside) / 0.08))
    if parts == LEG:
        out = (out + np.hypot(out, _USUAL_BEND)) / 2
        aside = 1.5 * out * np.tanh(aside / (1.5 * out))
    out, aside = (gaussian_filter_fitted_ends(each, 0.02 * fps)[:, None] for each in (out, aside))
    return limb[:, 0] + line * dot(middle, line)[:, None] + out * outward + aside * axis


def _relative(above: Floats, turn: Floats, most: float, sigma: float) -> Floats:
    """A noisy turn as a smooth rotation vector from its parent's. What no joint can do is none."""
    own = quat.to_rotvec(quat.mul(quat.inv(above), turn))
    size = length(own)[:, None]
    believed = np.minimum(size, most) * (1 - smoothstep((size - 1.5 * most) / most))
    return gaussian_filter_fitted_ends(own * believed / (size + TINY), sigma)


def _ankle(marks: Floats, side: int, shin: Floats, fps: float) -> Floats:
    """It bends and turns out, but does not roll."""
    ahead = quat.rotate(quat.inv(shin), marks[:, lm.TOES[side]] - marks[:, lm.HEELS[side]])
    x, y, z = gaussian_filter_fitted_ends(unit(ahead), 0.05 * fps).T
    out = 0.6 * np.tanh(np.arctan2(x, np.maximum(z, 0.3)) / 0.6)
    down = np.clip(np.arctan2(-y, np.hypot(x, z)), -0.5, 0.9)
    return quat.mul(quat.about(Y, out), quat.about(X, down))
