"""Meets key poses and pins exactly, easing in and out, and finds where to stand for pins."""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import GROUND, TINY, Bools, Floats, Ints, Y, Z, length, unit
from ..motion.filters import close_gaps, dilate, fade_offset, fade_weights, runs
from ..solve import ik
from .constraints import Constraints, KeyPose, Pin
from .trajectory import Trajectory

_EASE_TIME = (0.35, 1.2)  # seconds: the least, and the most for a large change
_EASE_ACCELERATION = 4.0  # m/s² that easing may add
_MAX_SPINE_BEND = np.radians(22)  # the most that a joint above a limb turns towards a pin
_MAX_SPINE_JOINTS = 4  # how many such joints do
_STANDING_INTERVAL = 0.5  # seconds between two positions to stand at
# In metres, for a person:
_ROOT_SHIFT = np.array([[-0.15, -0.65, -0.15], [0.15, 0.02, 0.15]])  # it crouches, but cannot float
_STEP_HEIGHT = 0.2  # a foot that is pinned higher does not stand there
_STILL_PIN = 0.01  # a pin that moves less than this in a frame stays in one place


def apply_pose_constraints(
    clip: Clip, constraints: Constraints, actor: Actor, move_body: bool
) -> Clip:
    """The clip with its key poses and pins met, and the change eased into the frames round them.

    With `move_body`, the spine and the root help a limb to reach; the feet then need locking.
    """
    if constraints.poses:
        clip = _apply_key_poses(clip, constraints.poses, actor)
    for pin in sorted(constraints.pins, key=lambda pin: pin.joint):
        clip = _apply_pin(clip, pin, actor, move_body)
    return clip


def constrained_feet(constraints: Constraints, actor: Actor, frames: int) -> Bools:
    """The frames (T, L) on which a key pose or a pin says where a foot is."""
    assert actor.legs
    constrained = np.zeros((frames, len(actor.legs)), bool)
    for leg, (hip, knee, ankle) in enumerate(actor.legs.joints.tolist()):
        for pose in constraints.poses:
            constrained[pose.frame, leg] |= np.isin([hip, knee, ankle], pose.joints).any()
        for pin in constraints.pins:
            constrained[pin.frames, leg] |= pin.joint in actor.skeleton.below(knee)
    return constrained


def feet_pinned_to_ground(constraints: Constraints, actor: Actor, frames: int) -> Bools:
    """The frames (T, L) on which a foot is pinned to one position, low enough to stand there."""
    pinned = np.zeros((frames, len(actor.legs or ())), bool)
    for pin in constraints.pins:
        leg = actor.limb_of(pin.joint)
        if leg is None or leg >= pinned.shape[1]:
            continue
        if pin.positions[:, 1].max() < _STEP_HEIGHT * actor.size or constraints.ground is not None:
            steps = np.diff(pin.positions, axis=0, prepend=pin.positions[:1])
            pinned[pin.frames, leg] = length(steps) < _STILL_PIN
    return pinned


def fixed_height_weights(constraints: Constraints, actor: Actor, frames: int, fps: float) -> Floats:
    """Weights (T,) that are 1 where a constraint sets the body's height, and fade to 0 nearby."""
    fixed = np.zeros(frames, bool)
    for pose in constraints.poses:
        fixed[pose.frame] |= pose.root is not None or _poses_legs(pose, actor)
    for pin in constraints.pins:
        fixed[pin.frames] = True
    return fade_weights(fixed, _EASE_TIME[1] * fps)


def standing_positions(
    clip: Clip, trajectory: Trajectory, pins: tuple[Pin, ...], actor: Actor
) -> dict[int, Floats]:
    """Ground positions (3,) of the root by frame, from which to reach pins too far from the clip.

    There are none near frames on which the trajectory has a position of its own.
    """
    interval, taken = _STANDING_INTERVAL * clip.fps, np.zeros(len(clip), bool)
    taken[trajectory.position_keys[0]] = True
    taken, positions = dilate(taken, interval), dict[int, Floats]()
    for pin in pins:
        pinned = np.zeros(len(clip), bool)
        pinned[pin.frames] = True
        for start, stop in runs(close_gaps(pinned, interval)):
            rows = np.flatnonzero((pin.frames >= start) & (pin.frames < stop))
            count = max(round((stop - start) / interval), 1) + 1
            rows = rows[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
            frames = pin.frames[rows]
            roots = _roots_in_reach(_poses_at(clip, frames), pin.joint, pin.positions[rows], actor)
            if roots is not None:
                free = ~taken[frames]
                positions |= zip(frames[free].tolist(), roots[free], strict=True)
    if positions and not trajectory.positions and min(positions) > clip.fps:
        positions[0] = clip.root_positions[0] * GROUND  # there is time to walk from the start
    return positions


def _roots_in_reach(poses: Clip, joint: int, targets: Floats, actor: Actor) -> Floats | None:
    """Ground positions (N, 3) of the root from which a joint reaches its targets (N, 3).

    None if it reaches them from where the N `poses` are.
    """
    limb, root, size = actor.limb_of(joint), poses.root_positions, actor.size
    facing = quat.rotate(quat.about(Y, actor.headings(poses.rotations[:, 0])), Z)
    forward = unit(facing.mean(axis=0))
    if limb is None or limb < len(actor.legs or ()):  # a foot or a head is best where it usually is
        comfortable = root + (poses.positions(joint) - root).mean(axis=0)
        tolerance, max_advance = 0.2 * size, 0.3 * size
    else:  # a hand works in front of its shoulder
        arm = poses.positions(actor.limbs[0][limb])
        reach = ik.limb_spans(arm)
        if (length(targets - arm[:, 0]) < 0.95 * reach).all():
            return None
        comfortable = arm[:, 0] + 0.5 * reach[:, None] * forward
        tolerance, max_advance = 0.15 * size, 0.08 * size
    if len(poses) > 1:
        tolerance += max_advance
    if length((targets - comfortable) * GROUND).max() < tolerance:
        return None
    # A body that is on its way keeps going a little, and so keeps its direction.
    advances = np.clip((root - root.mean(axis=0)) @ forward, -max_advance, max_advance)
    return (targets - (comfortable - root).mean(axis=0)) * GROUND + advances[:, None] * forward


def _poses_at(clip: Clip, frames: Ints) -> Clip:
    """A clip of only these frames."""
    return Clip(clip.skeleton, clip.rotations[frames], clip.root_positions[frames], clip.fps)


def _poses_legs(pose: KeyPose, actor: Actor) -> bool:
    """Whether the key pose sets every hip and knee."""
    return actor.legs is not None and bool(np.isin(actor.legs.joints[:, :2], pose.joints).all())


def _apply_key_poses(clip: Clip, poses: tuple[KeyPose, ...], actor: Actor) -> Clip:
    """The clip eased through the key poses."""
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    keyed = np.zeros((len(clip), len(clip.skeleton) + 1), bool)
    for pose in poses:
        rotations[pose.frame, pose.joints] = pose.rotations
        keyed[pose.frame, pose.joints] = True
        if pose.root is not None:
            root[pose.frame], keyed[pose.frame, -1] = pose.root, True
        elif _poses_legs(pose, actor):  # it is as far off the ground as the body was
            old = clip[pose.frame : pose.frame + 1]
            new = old.replace(rotations=rotations[None, pose.frame])
            old_lowest, new_lowest = (each.positions()[0, 1:, 1].min() for each in (old, new))
            root[pose.frame, 1] += old_lowest - new_lowest
            keyed[pose.frame, -1] = True
    return _ease_into(clip, rotations, root, keyed, actor)


def _apply_pin(clip: Clip, pin: Pin, actor: Actor, move_body: bool) -> Clip:
    """The clip with a joint brought to its pin: by its limb, then the spine, then the root."""
    poses, limb, skeleton = _poses_at(clip, pin.frames), actor.limb_of(pin.joint), clip.skeleton
    base = pin.joint if limb is None else int(actor.limbs[0][limb, 0])
    hips = actor.legs.joints[:, 0].tolist() if actor.legs else []
    above_legs = {joint for hip in hips for joint in skeleton.lineage(hip)[:-1]}
    spine = [joint for joint in skeleton.lineage(base)[1:-1] if joint not in above_legs]
    spine = spine[-_MAX_SPINE_JOINTS:]

    poses = _solve_limb(poses, pin, actor, limb)
    if move_body:
        for joint in spine:
            poses = _solve_limb(_bend_towards(poses, pin, joint, base), pin, actor, limb)
    if limb is None:  # three rounds of cyclic coordinate descent
        for joint in spine[::-1] * 3:
            poses = _bend_towards(poses, pin, joint, base)
    if move_body or limb is None:
        shifts = pin.positions - poses.positions(pin.joint)
        if pin.joint != 0 and actor.legs:
            shifts = np.clip(shifts, *_ROOT_SHIFT * actor.size)
        poses = poses.replace(root_positions=poses.root_positions + shifts)
        poses = _solve_limb(poses, pin, actor, limb)

    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    rotations[pin.frames], root[pin.frames] = poses.rotations, poses.root_positions
    keyed = np.zeros((len(clip), len(skeleton) + 1), bool)
    keyed[pin.frames] = True
    return _ease_into(clip, rotations, root, keyed, actor)


def _bend_towards(poses: Clip, pin: Pin, joint: int, base: int) -> Clip:
    """The poses with `joint` turned to move its descendant `base` towards the pin."""
    positions, world = poses.world([joint, base, pin.joint])
    lever, missed = positions[:, 1] - positions[:, 0], length(pin.positions - positions[:, 2])
    bends = quat.to_rotvec(quat.between(lever, pin.positions - positions[:, 0]))
    max_angles = np.minimum(_MAX_SPINE_BEND, missed / (length(lever) + TINY))
    bends *= np.minimum(max_angles / (length(bends) + TINY), 1.0)[:, None]
    rotations = poses.rotations.copy()
    rotations[:, joint] = ik.rotated_in_world(
        rotations[:, joint], world[:, 0], quat.from_rotvec(bends)
    )
    return poses.replace(rotations=rotations)


def _solve_limb(poses: Clip, pin: Pin, actor: Actor, limb: int | None) -> Clip:
    """The poses with the pin's limb, if any, solved by two-bone IK, and the pin's rotations set."""
    for _ in range(1 if limb is None else 3):  # a limb that is nearly straight needs a second try
        rotations = poses.rotations.copy()
        if limb is not None:
            joints, hinge = actor.limbs[0][limb], actor.limbs[1][limb]
            positions, world = poses.world([*joints, pin.joint])
            chain = positions[:, :3]
            to_target = chain[:, 2] + pin.positions - positions[:, 3] - chain[:, 0]
            reach = np.maximum(0.998 * ik.limb_spans(chain), ik.limb_spans(chain, 0.0))
            targets = chain[:, 0] + unit(to_target) * np.minimum(length(to_target), reach)[:, None]
            solved = ik.two_bone_ik(rotations[:, joints], chain, world[:, :3], targets, hinge)
            rotations[:, joints] = solved
        if pin.rotations is not None:
            rotations[:, pin.joint] = pin.rotations
        poses = poses.replace(rotations=rotations)
    return poses


def _ease_into(clip: Clip, rotations: Floats, root: Floats, keyed: Bools, actor: Actor) -> Clip:
    """The clip with these rotations and root positions where `keyed`, fading back to its own.

    `keyed` (T, J + 1) has a column for each joint's rotation, and a last for the root's position.
    """
    frames = np.flatnonzero(keyed.any(axis=1))
    offsets = np.zeros((*keyed.shape, 3))
    differences = quat.mul(rotations[frames], quat.inv(clip.rotations[frames]))
    offsets[frames, :-1] = quat.to_rotvec(differences)
    offsets[:, -1] = root - clip.root_positions
    sizes = length(offsets[frames]).max(axis=0)
    levers = np.append(clip.skeleton.reach + 0.1 * actor.size, 1)
    distance = float((sizes * levers).max()) / actor.size
    fade = np.clip(np.sqrt(6 * distance / _EASE_ACCELERATION), *_EASE_TIME) * clip.fps
    # Columns that are keyed on the same frames are faded together, for speed.
    groups: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(sizes > 1e-9).tolist():
        groups.setdefault(keyed[:, column].tobytes(), []).append(column)
    for columns in groups.values():
        known = keyed[:, columns[0]]
        offsets[:, columns] = fade_offset(offsets[:, columns], known, fade, coast=0.2)
    changed = np.flatnonzero(sizes[:-1] > 1e-9)
    rotations = clip.rotations.copy()
    rotations[:, changed] = quat.mul(quat.from_rotvec(offsets[:, changed]), rotations[:, changed])
    return clip.replace(
        rotations=rotations,
        root_positions=clip.root_positions + offsets[:, -1],
        resting=clip.resting - {clip.skeleton.names[joint] for joint in changed},
    )
