"""Joint rotations from landmarks, on the example figure with the performer's proportions.

Throughout, `landmarks` are world positions (T, 33, 3) in metres, with Y up.
"""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.position_fit import clip_from_positions, swung_towards
from ...body.humanoid.roles import ARM, LEG, SIDES
from ...body.humanoid.t_pose import OUTWARD, hinge_axis
from ...body.standard.figure import FIGURE
from ...motion import Clip, Skeleton, quat
from ...motion.arrays import TINY, Floats, X, Y, Z, cross, dot, length, smoothstep, unit
from ...motion.filters import gaussian_filter_fitted_ends
from .. import landmarks as lm

# The figure's joints at `landmarks.LIMBS`. Each pair is left, then right.
LIMB_JOINTS = np.array([FIGURE.index(side.title() + part) for part in ARM + LEG for side in SIDES])
UPPER_ARMS, FOREARMS, HANDS, THIGHS, SHINS, FEET = LIMB_JOINTS.reshape(-1, 2)
NECK, HEAD = FIGURE.index("Neck"), FIGURE.index("Head")
_TRUNK = [j for j in range(len(FIGURE)) if not set(FIGURE.lineage(j)) & set(LIMB_JOINTS)]
_LIMB_LANDMARKS = {ARM: (lm.SHOULDERS, lm.ELBOWS, lm.WRISTS), LEG: (lm.HIPS, lm.KNEES, lm.ANKLES)}

# How far a knee or elbow stands out from the line of its limb, in metres.
_STRAIGHT_BEND = 0.015  # what a straight limb is given, so that its bend has a steady direction
_CLEAR_BEND = 0.08  # from here on, nothing is added
# Joint limits in radians.
_MAX_HEAD_ANGLE, _MAX_WRIST_ANGLE, _MAX_ANKLE_YAW = 1.1, 1.0, 0.6
_ANKLE_PITCH_RANGE = -0.5, 0.9  # toes up, toes down
_NECK_SHARE = 0.4  # of the head's rotation
_WRIST_GAIN = 0.6  # the share of its measured rotation that a fully visible hand is given


def fit_clip(landmarks: Floats, visibility: Floats, fps: float) -> Clip:
    """A clip whose skeleton and poses follow the landmarks. `visibility` is (T, 33)."""
    clip = _fit_trunk_and_limbs(landmarks, fps)
    rotations, world = clip.rotations.copy(), clip.world()[1]
    head = _limited_rotvecs(world[:, NECK], head_rotations(landmarks), _MAX_HEAD_ANGLE, 0.08 * fps)
    rotations[:, NECK] = quat.from_rotvec(_NECK_SHARE * head)
    rotations[:, HEAD] = quat.from_rotvec((1 - _NECK_SHARE) * head)
    for side in range(2):
        hand = _hand_rotations(landmarks, side)
        wrist = _limited_rotvecs(world[:, FOREARMS[side]], hand, _MAX_WRIST_ANGLE, 0.12 * fps)
        visible = gaussian_filter_fitted_ends(visibility[:, lm.INDEXES[side], None], 0.2 * fps)
        rotations[:, HANDS[side]] = quat.from_rotvec(_WRIST_GAIN * visible * wrist)
        rotations[:, FEET[side]] = _ankle_rotations(landmarks, side, world[:, SHINS[side]], fps)
    clip = clip.replace(rotations=quat.continuous(rotations))
    shift = landmarks[:, lm.HIPS].mean(axis=1) - clip.positions(THIGHS).mean(axis=1)
    return clip.replace(root_positions=clip.root_positions + shift)


def head_rotations(landmarks: Floats) -> Floats:
    """The head's world rotations (T, 4). Its +Z points from the ears to just above the nose."""
    ears = landmarks[:, lm.EARS]
    face = (landmarks[:, lm.EYES].mean(axis=1) + 2 * landmarks[:, lm.NOSE]) / 3
    left = ears[:, 0] - ears[:, 1]
    return quat.looking(cross(face - ears.mean(axis=1), left), left)


def _fit_trunk_and_limbs(landmarks: Floats, fps: float) -> Clip:
    """A clip with a rigid trunk and hinged limbs. Its head, hands and feet are not yet posed."""
    skeleton, landmarks = _fit_skeleton(landmarks), landmarks.copy()
    hips = landmarks[:, lm.HIPS].mean(axis=1, keepdims=True)
    up = landmarks[:, lm.SHOULDERS].mean(axis=1) - hips[:, 0]
    pelvis, chest = (
        quat.looking(up, landmarks[:, left] - landmarks[:, right])
        for left, right in (lm.HIPS, lm.SHOULDERS)
    )
    for parts, parent in ((ARM, chest), (LEG, pelvis)):
        for side, limb in zip(SIDES, np.transpose(_LIMB_LANDMARKS[parts]), strict=True):
            landmarks[:, limb[1]] = _hinge_positions(landmarks[:, limb], parent, side, parts, fps)
    from_hips = skeleton.rest_positions - skeleton.rest_positions[THIGHS].mean(axis=0)
    positions = np.zeros((len(landmarks), len(skeleton), 3))
    positions[:, _TRUNK] = hips + quat.rotate(chest[:, None], from_hips[_TRUNK])
    positions[:, LIMB_JOINTS] = landmarks[:, lm.LIMBS]
    return clip_from_positions(Humanoid.of(skeleton), positions, fps)


def _fit_skeleton(landmarks: Floats) -> Skeleton:
    """The example figure with the performer's trunk, hip and shoulder widths, and limb lengths."""

    def median_distance(a: Floats, b: Floats) -> float:
        return max(float(np.median(length(a - b))), 0.02)

    rest, offsets = FIGURE.rest_positions, FIGURE.offsets.copy()
    shoulders, hips = landmarks[:, lm.SHOULDERS], landmarks[:, lm.HIPS]
    trunk = median_distance(shoulders.mean(axis=1), hips.mean(axis=1))
    offsets[_TRUNK[1:], 1] *= trunk / (rest[UPPER_ARMS[0]] - rest[THIGHS[0]])[1]
    for pair, joints in ((shoulders, UPPER_ARMS), (hips, THIGHS)):
        wider = median_distance(pair[:, 0], pair[:, 1]) / 2 - rest[joints[0], 0]
        offsets[joints, 0] += (wider, -wider)
    targets = dict(zip(LIMB_JOINTS, landmarks[:, lm.LIMBS].swapaxes(0, 1), strict=True))
    for joint in (*FOREARMS, *HANDS, *SHINS, *FEET):
        bone_length = median_distance(targets[joint], targets[FIGURE.parents[joint]])
        offsets[joint] = unit(offsets[joint]) * bone_length
    # The root rises by as much as the legs grew, so that the feet stay on the floor.
    offsets[0, 1] += (FIGURE.offsets - offsets)[[SHINS[0], FEET[0]], 1].sum()
    return Skeleton(FIGURE.names, FIGURE.parents, offsets)


def _hinge_positions(
    limb: Floats, parent: Floats, side: str, parts: tuple[str, ...], fps: float
) -> Floats:
    """World positions (T, 3) for an elbow or knee: never quite straight, and a knee never back.

    `limb` (T, 3, 3) holds the limb's three joints, and `parent` (T, 4) the world rotations of the
    chest or pelvis. `parts` is `ARM` or `LEG`.
    """
    line = unit(limb[:, 2] - limb[:, 0])
    swung = swung_towards(parent, -Y if parts == LEG else OUTWARD[side], line)
    axis = quat.rotate(swung, hinge_axis(side, parts))
    bend_direction, middle = cross(line, axis), limb[:, 1] - limb[:, 0]
    bend, sideways = dot(middle, bend_direction), dot(middle, axis)
    bend = bend + _STRAIGHT_BEND * (1 - smoothstep(np.hypot(bend, sideways) / _CLEAR_BEND))
    if parts == LEG:
        bend = (bend + np.hypot(bend, _STRAIGHT_BEND)) / 2  # a smooth max(bend, 0)
        sideways = 1.5 * bend * np.tanh(sideways / (1.5 * bend))  # a smooth limit of 1.5 * bend
    bend, sideways = (gaussian_filter_fitted_ends(v, 0.02 * fps)[:, None] for v in (bend, sideways))
    return limb[:, 0] + line * dot(middle, line)[:, None] + bend * bend_direction + sideways * axis


def _hand_rotations(landmarks: Floats, side: int) -> Floats:
    """The world rotations (T, 4) of the left (0) or right (1) hand, from its wrist and knuckles."""
    wrist, pinky, index = (landmarks[:, pair[side]] for pair in (lm.WRISTS, lm.PINKIES, lm.INDEXES))
    outward = pinky + index - 2 * wrist
    x_axis = -outward if side else outward
    return quat.mul(quat.looking(x_axis, index - pinky), quat.inv(quat.looking(X, Z)))


def _limited_rotvecs(parent: Floats, world: Floats, max_angle: float, sigma: float) -> Floats:
    """Noisy `world` rotations (T, 4) as local rotation vectors (T, 3), limited and smoothed.

    A rotation far beyond `max_angle` is a mistake of the model's, and fades to none.
    """
    rotvecs = quat.to_rotvec(quat.mul(quat.inv(parent), world))
    angles = length(rotvecs)[:, None]
    plausibility = 1 - smoothstep((angles - 1.5 * max_angle) / max_angle)
    limited = np.minimum(angles, max_angle) * plausibility
    return gaussian_filter_fitted_ends(rotvecs * limited / (angles + TINY), sigma)


def _ankle_rotations(landmarks: Floats, side: int, shin: Floats, fps: float) -> Floats:
    """A foot's local rotations (T, 4), with pitch and yaw but no roll. `shin` is in the world."""
    forward = landmarks[:, lm.TOES[side]] - landmarks[:, lm.HEELS[side]]
    x, y, z = gaussian_filter_fitted_ends(unit(quat.rotate(quat.inv(shin), forward)), 0.05 * fps).T
    yaw = _MAX_ANKLE_YAW * np.tanh(np.arctan2(x, np.maximum(z, 0.3)) / _MAX_ANKLE_YAW)
    pitch = np.clip(np.arctan2(-y, np.hypot(x, z)), *_ANKLE_PITCH_RANGE)
    return quat.mul(quat.about(Y, yaw), quat.about(X, pitch))
