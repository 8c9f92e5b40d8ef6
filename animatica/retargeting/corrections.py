"""Corrects a transferred pose for the target's proportions, so that its contacts still hold.

The pelvis rolls and the trunk leans, so that limbs of other lengths reach the floor without
bending. Hands that meet in the source meet on the target, and hands on the floor stay on it.
"""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, SIDES
from ..body.humanoid.t_pose import OUTWARD
from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats, Y, cross, dot, length, smoothstep
from ..motion.filters import envelope, fade_offset, gaussian_filter
from ..solve import ik

_MAX_PELVIS_ROLL = np.radians(6)
_MAX_TRUNK_LEAN = np.radians(25)
_SMOOTHING_TIME = 0.08  # seconds
_MAX_STRAIGHTENING = 0.7  # the share of its bend that an elbow gives up to reach

# As shares of the arm's length.
_WRIST_TO_PALM = 0.14
_PALM_CLEARANCE, _ELBOW_CLEARANCE = 0.02, 0.06  # over the floor that they rest on
_HANDS_TOUCH = 0.12  # hands any nearer to each other keep their exact gap
_HAND_DOWN, _HAND_UP = 0.12, 0.6  # the heights at which a hand supports fully, and not at all


def level_hips(clip: Clip, body: Humanoid, legs: Legs, heights: Floats) -> Clip:
    """The clip with its pelvis rolled so that both soles come nearer to `heights` (T, 2), metres.

    A foot that is not planted has the height NaN. Legs and spine keep their world rotations.
    """
    positions, rotations = clip.world(legs.joints)
    rises = (
        heights - positions[:, :, 2, 1] - legs.sole_offsets(rotations[:, :, 2])[..., 1].min(axis=2)
    )
    both_planted = ~np.isnan(rises).any(axis=1)
    hip_line = (positions[:, 0, 0] - positions[:, 1, 0]) * GROUND
    straightness = (ik.limb_spans(positions, 0.0) / ik.limb_spans(positions)).max(axis=1) ** 4
    damping = (0.03 * legs.size) ** 2
    roll = (rises[:, 0] - rises[:, 1]) * straightness / (dot(hip_line, hip_line) + damping)
    roll = fade_offset(roll, both_planted, 0.4 * clip.fps)
    roll = gaussian_filter(roll, _SMOOTHING_TIME * clip.fps)
    to_pelvis = body.skeleton.lineage(body.pelvis)
    spine = [joint for joint in body.skeleton.lineage(body.chest) if joint not in to_pelvis]
    tilt = _soft_clamp(cross(hip_line, Y) * roll[:, None], _MAX_PELVIS_ROLL)
    return _tilted(clip, body.roles["hips"], tilt, [*legs.joints[:, 0], *spine[:1]])


def place_hands(clip: Clip, moved: Clip, source: Humanoid, target: Humanoid, floor: float) -> Clip:
    """`moved`, the retargeted `clip`, with hands that touch the floor and each other as in `clip`.

    `floor` is the height of the source's floor. The target's is at 0.
    """
    size, scale = target.arm_length, target.arm_length / source.arm_length
    source_arms, _, source_palms = _arm_poses(clip, source)
    positions, rotations, palms = _arm_poses(moved, target)
    heights = (source_palms[..., 1] - floor) * scale
    support = smoothstep((_HAND_UP - heights / size) / (_HAND_UP - _HAND_DOWN))
    if support.max() > 0.01:
        elbow_room = positions[:, :, :2, 1].min(axis=2) - _ELBOW_CLEARANCE * size
        rises = np.maximum(heights - palms[..., 1], -elbow_room)
        weights = np.maximum(support, smoothstep(-elbow_room / (_ELBOW_CLEARANCE * size)))
        moved = _lean_on_hands(moved, target, rises, weights)
        positions, rotations, palms = _arm_poses(moved, target)
    depths = np.maximum(np.minimum(heights, _PALM_CLEARANCE * size) - palms[..., 1], 0.0)
    lifts = envelope(depths, 0.1 * clip.fps)

    # The farther apart hands are, the less it matters how far: then the arms keep their directions.
    palm_gap = (source_palms[:, 0] - source_palms[:, 1]) * scale
    wrist_distance = length(source_arms[:, 0, 2] - source_arms[:, 1, 2]) * scale
    leeway = 2 * np.maximum(np.minimum(length(palm_gap), wrist_distance) - _HANDS_TOUCH * size, 0.0)
    error = palm_gap - palms[:, 0] + palms[:, 1]
    meeting = np.maximum(1 - leeway / np.maximum(length(error), 1e-9), 0.0)
    meeting = np.minimum(envelope(meeting, _SMOOTHING_TIME * clip.fps), 1.0)
    frames = np.flatnonzero((meeting > 1e-4) | (lifts > 1e-5).any(axis=1))
    if not len(frames):
        return moved

    shifts = np.stack([error, -error], axis=1) * meeting[:, None, None] / 2 + lifts[..., None] * Y
    positions, rotations = positions[frames], rotations[frames]
    goals = _within_reach(positions[:, :, 2] + shifts[frames], positions, meeting[frames])
    local, arms = moved.rotations.copy(), (frames[:, None, None], target.limbs(ARM))
    local[arms] = ik.two_bone_ik(local[arms], positions, rotations, goals, target.hinges(ARM))
    return moved.replace(rotations=local)


def _arm_poses(clip: Clip, body: Humanoid) -> tuple[Floats, Floats, Floats]:
    """In the world: both arms' positions (T, 2, 3, 3), rotations (T, 2, 3, 4), palms (T, 2, 3)."""
    arms = body.limbs(ARM)
    positions, rotations = clip.world(arms)
    outward = np.array([OUTWARD[side] for side in SIDES]) * _WRIST_TO_PALM * body.arm_length
    to_palms = quat.rotate(quat.inv(body.t_pose[arms[:, 2]]), outward)
    return positions, rotations, positions[:, :, 2] + quat.rotate(rotations[:, :, 2], to_palms)


def _within_reach(goals: Floats, arms: Floats, weights: Floats) -> Floats:
    """Both wrists' world goals (T, 2, 3), moved in as a pair until `arms` (T, 2, 3, 3) reach them.

    Frames whose weight (T,) is 0 are left alone.
    """
    max_spans = ik.limb_spans(arms, _MAX_STRAIGHTENING)
    for _ in range(12):
        to_goals = goals - arms[:, :, 0]
        too_far = np.maximum(1 - max_spans / np.maximum(length(to_goals), 1e-9), 0.0)
        excess = (to_goals * too_far[..., None]).sum(axis=1)
        goals = goals - (0.7 * excess * weights[:, None])[:, None]
    return goals


def _lean_on_hands(clip: Clip, body: Humanoid, rises: Floats, weights: Floats) -> Clip:
    """The clip with its trunk leant so that the shoulders go up by `rises` (T, 2), in metres.

    The lean is a damped least-squares fit with these `weights` (T, 2). Arms keep their directions.
    """
    if "spine" not in body.roles or body.roles["spine"] in body.skeleton.lineage(body.pelvis):
        return clip
    base, shoulders = body.roles["spine"], body.limbs(ARM)[:, 0].tolist()
    positions = clip.positions([base, *shoulders])
    jacobian = cross(positions[:, 1:] - positions[:, :1], Y) * weights[..., None]
    normal = jacobian.swapaxes(1, 2) @ jacobian + (0.1 * body.arm_length) ** 2 * np.eye(3)
    tilt = np.linalg.solve(normal, jacobian.swapaxes(1, 2) @ (rises * weights)[..., None])[..., 0]
    tilt = gaussian_filter(tilt, _SMOOTHING_TIME * clip.fps)
    return _tilted(clip, base, _soft_clamp(tilt, _MAX_TRUNK_LEAN), shoulders)


def _soft_clamp(vectors: Floats, limit: float) -> Floats:
    """Vectors (T, 3) shortened smoothly, so that their length stays under `limit`."""
    size = np.maximum(length(vectors), 1e-9)
    return vectors * (limit * np.tanh(size / limit) / size)[:, None]


def _tilted(clip: Clip, joint: int, tilt: Floats, kept: list[int]) -> Clip:
    """The clip with a joint rotated by world rotation vectors (T, 3), and `kept` ones back."""
    joints = [joint, *kept]
    local_tilts = quat.rotate(quat.inv(clip.world(joints)[1]), tilt[:, None])
    local_tilts[:, 1:] *= -1
    rotations = clip.rotations.copy()
    rotations[:, joints] = quat.mul(rotations[:, joints], quat.from_rotvec(local_tilts))
    return clip.replace(rotations=rotations)
