"""Meets key poses and pins exactly, and eases into and out of them."""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import TINY, Bools, Floats, Ints, length, unit
from ..motion.filters import fade_offset, fade_weights
from ..solve import ik
from .directions import Directions, KeyPose, Pin

_EASE = (0.35, 1.2)  # seconds: the least, and the most for a large change
_ACCELERATION = 4.0  # metres a second squared that easing may add
_BEND = np.radians(22)  # the most that a joint above a limb gives towards a pin
_HELPERS = 4  # such joints


def keyed(clip: Clip, directions: Directions, actor: Actor, with_body: bool) -> Clip:
    """With `with_body`, the whole body may give way to a pin; its feet must be planted again."""
    if directions.poses:
        rotations, root = clip.rotations.copy(), clip.root_positions.copy()
        known = np.zeros((len(clip), len(clip.skeleton) + 1), bool)
        for pose in directions.poses:
            rotations[pose.frame, pose.joints], known[pose.frame, pose.joints] = (
                pose.rotations,
                True,
            )
            if pose.root is not None:
                root[pose.frame], known[pose.frame, -1] = pose.root, True
            elif _has_legs(pose, actor):  # it is as far off the ground as the body was
                was = clip[pose.frame : pose.frame + 1]
                now = was.replace(rotations=rotations[None, pose.frame])
                lowest = [each.positions()[0, 1:, 1].min() for each in (was, now)]
                root[pose.frame, 1] += lowest[0] - lowest[1]
                known[pose.frame, -1] = True
        clip = _eased(clip, rotations, root, known, actor)
    for pin in sorted(directions.pins, key=lambda pin: pin.joint):
        clip = _pinned(clip, pin, actor, with_body)
    return clip


def _has_legs(pose: KeyPose, actor: Actor) -> bool:
    return actor.legs is not None and bool(np.isin(actor.legs.joints[:, :2], pose.joints).all())


def fixed_feet(directions: Directions, actor: Actor, frames: int) -> Bools:
    """The frames (T, L) on which a direction says where a foot is."""
    assert actor.legs
    fixed = np.zeros((frames, len(actor.legs)), bool)
    for leg, (hip, knee, ankle) in enumerate(actor.legs.joints.tolist()):
        for pose in directions.poses:
            fixed[pose.frame, leg] |= np.isin([hip, knee, ankle], pose.joints).any()
        for pin in directions.pins:
            fixed[pin.frames, leg] |= pin.joint in actor.skeleton.below(knee)
    return fixed


def standing(directions: Directions, actor: Actor, frames: int) -> Bools:
    """The frames (T, L) on which a foot is pinned to one place, no higher than a step."""
    stands = np.zeros((frames, len(actor.legs or ())), bool)
    for pin in directions.pins:
        leg = actor.limb_of(pin.joint)
        low = pin.places[:, 1].max() < 0.2 * actor.size or directions.ground is not None
        if leg is not None and leg < stands.shape[1] and low:
            stands[pin.frames, leg] = (
                length(np.diff(pin.places, axis=0, prepend=pin.places[:1])) < 0.01
            )
    return stands


def firmness(directions: Directions, actor: Actor, frames: int, fps: float) -> Floats:
    """From 0 to 1 (T,), how near each frame is to one on which the body's height is not free."""
    known = np.zeros(frames, bool)
    known[[p.frame for p in directions.poses if p.root is not None or _has_legs(p, actor)]] = True
    for pin in directions.pins:
        known[pin.frames] = True
    return fade_weights(known, _EASE[1] * fps)


def poses_at(clip: Clip, frames: Ints) -> Clip:
    return Clip(clip.skeleton, clip.rotations[frames], clip.root_positions[frames], clip.fps)


def _pinned(clip: Clip, pin: Pin, actor: Actor, with_body: bool) -> Clip:
    poses, limb, skeleton = poses_at(clip, pin.frames), actor.limb_of(pin.joint), clip.skeleton
    top = pin.joint if limb is None else int(actor.limbs[0][limb, 0])
    hips = (
        set()
        if actor.legs is None
        else {j for hip in actor.legs.joints[:, 0] for j in skeleton.lineage(hip)[:-1]}
    )
    helpers = [joint for joint in skeleton.lineage(top)[1:-1] if joint not in hips][-_HELPERS:]
    poses = _reached(poses, pin, actor, limb)
    for joint in helpers if with_body else ():
        poses = _reached(_aimed(poses, pin, joint, top), pin, actor, limb)
    for joint in helpers[::-1] * 3 if limb is None else ():
        poses = _aimed(poses, pin, joint, top)
    if with_body or limb is None:
        left = pin.places - poses.positions(pin.joint)
        if pin.joint and actor.legs:  # it can crouch and lean, but not float
            left = np.clip(
                left,
                np.array([-0.15, -0.65, -0.15]) * actor.size,
                np.array([0.15, 0.02, 0.15]) * actor.size,
            )
        poses = _reached(
            poses.replace(root_positions=poses.root_positions + left), pin, actor, limb
        )
    rotations, root = clip.rotations.copy(), clip.root_positions.copy()
    rotations[pin.frames], root[pin.frames] = poses.rotations, poses.root_positions
    known = np.zeros((len(clip), len(skeleton) + 1), bool)
    known[pin.frames] = True
    return _eased(clip, rotations, root, known, actor)


def _aimed(poses: Clip, pin: Pin, joint: int, top: int) -> Clip:
    """A joint turned so that `top`, below it, goes towards the pin by as much as is missed."""
    places, turns = poses.world([joint, top, pin.joint])
    arm, missed = places[:, 1] - places[:, 0], length(pin.places - places[:, 2])
    turn = quat.to_rotvec(quat.between(arm, pin.places - places[:, 0]))
    turn *= np.minimum(
        np.minimum(_BEND, missed / (length(arm) + TINY)) / (length(turn) + TINY), 1.0
    )[:, None]
    rotations = poses.rotations.copy()
    rotations[:, joint] = ik.turned(rotations[:, joint], turns[:, 0], quat.from_rotvec(turn))
    return poses.replace(rotations=rotations)


def _reached(poses: Clip, pin: Pin, actor: Actor, limb: int | None) -> Clip:
    for _ in range(1 if limb is None else 3):  # a limb that is nearly straight needs a second try
        rotations = poses.rotations.copy()
        if limb is not None:
            joints = actor.limbs[0][limb]
            places, turns = poses.world([*joints, pin.joint])
            goals = places[:, 2] + pin.places - places[:, 3]
            apart = goals - places[:, 0]
            farthest = np.maximum(0.998 * ik.spans(places[:, :3]), ik.spans(places[:, :3], 0.0))
            goals = places[:, 0] + unit(apart) * np.minimum(length(apart), farthest)[:, None]
            solved = ik.two_bone_ik(
                rotations[:, joints], places[:, :3], turns[:, :3], goals, actor.limbs[1][limb]
            )
            rotations[:, joints] = solved
        if pin.rotations is not None:
            rotations[:, pin.joint] = pin.rotations
        poses = poses.replace(rotations=rotations)
    return poses


def _eased(clip: Clip, rotations: Floats, root: Floats, known: Bools, actor: Actor) -> Clip:
    """The clip with these values where they are `known` (T, J + 1: the last is the root's)."""
    frames = np.flatnonzero(known.any(axis=1))
    changes = np.zeros((*known.shape, 3))
    changes[frames, :-1] = quat.to_rotvec(
        quat.mul(rotations[frames], quat.inv(clip.rotations[frames]))
    )
    changes[:, -1] = root - clip.root_positions
    sizes = length(changes[frames]).max(axis=0)
    largest = (
        float((sizes * np.append(clip.skeleton.reach + 0.1 * actor.size, 1)).max()) / actor.size
    )
    fade = np.clip(np.sqrt(6 * largest / _ACCELERATION), *_EASE) * clip.fps
    groups: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(sizes > 1e-9).tolist():
        groups.setdefault(known[:, column].tobytes(), []).append(column)
    for columns in groups.values():
        changes[:, columns] = fade_offset(
            changes[:, columns], known[:, columns[0]], fade, coast=0.2
        )
    turned = np.flatnonzero(sizes[:-1] > 1e-9)
    rotations = clip.rotations.copy()
    rotations[:, turned] = quat.mul(quat.from_rotvec(changes[:, turned]), rotations[:, turned])
    names = {clip.skeleton.names[joint] for joint in turned}
    return clip.replace(
        rotations=rotations,
        root_positions=clip.root_positions + changes[:, -1],
        resting=clip.resting - names,
    )
