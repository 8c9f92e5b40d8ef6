"""Moves a shot onto the canonical skeleton of a model that does not retarget."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..errors import AnimaticaError
from ..files import prefix_errors
from ..motion import Clip, quat
from ..motion.arrays import Ints
from ..notes import info
from ..retargeting import retarget
from ..retargeting.pipeline import retarget_resting_fingers
from ..synthesis.constraints import KeyPose
from .capabilities import Model
from .shot import ShotSpec


def to_canonical_skeleton(shot: ShotSpec, model: Model) -> ShotSpec:
    """The shot with its references and constraints retargeted and scaled to the model's body."""
    skeleton, source = model.canonical_skeleton, shot.actor
    with prefix_errors(f"{model.id!r} only animates its own skeleton, which does not fit this rig"):
        retarget(Clip.at_rest(skeleton), shot.rig)  # fail now, not once the take has been paid for
        shot = shot.map_references(lambda clip: retarget_resting_fingers(clip, skeleton))
    target = Actor.of(Clip.at_rest(skeleton))
    scaled = shot.constraints.placed(lambda positions: positions * (target.size / source.size))
    poses = [_retarget_pose(pose, source, target) for pose in shot.constraints.poses]
    pins = []
    for pin in scaled.pins:
        if (joint := _matching_joint(pin.joint, source, target)) is None:
            name = source.skeleton.names[pin.joint]
            raise AnimaticaError(f"{model.id!r} has no joint like {name!r}; pin a hand or a foot")
        pins.append(replace(pin, joint=joint, rotations=None))
    constraints = replace(scaled, poses=tuple(p for p in poses if len(p.joints)), pins=tuple(pins))
    text = f"{model.id!r} animates only its own skeleton, so the take is retargeted from that"
    note = info("take_retargeted", text)
    return replace(shot, rig=skeleton, constraints=constraints).noting(note)


def _retarget_pose(pose: KeyPose, source: Actor, target: Actor) -> KeyPose:
    """The key pose on the target's skeleton. The joints that a partial pose leaves free stay so."""
    rotations = quat.identity(1, len(source.skeleton))
    rotations[:, pose.joints] = pose.rotations
    root = source.skeleton.offsets[0] if pose.root is None else pose.root
    posed = Clip(source.skeleton, rotations, root[None], 30.0)
    moved = retarget_resting_fingers(posed, target.skeleton)
    joints: Ints = np.arange(0 if pose.joints[0] == 0 else 1, len(target.skeleton))
    if not pose.poses_all_limbs(source):
        given = {_matching_joint(joint, source, target) for joint in pose.joints.tolist()}
        joints = np.array([joint for joint in joints if joint in given], int)
    position = None if pose.root is None else moved.root_positions[0]
    return KeyPose(pose.frame, joints, moved.rotations[0, joints], position)


def _matching_joint(joint: int, source: Actor, target: Actor) -> int | None:
    """The target's joint with the same humanoid role, or for other bodies with the same name."""
    if source.person and target.person:
        roles = [role for role, index in source.person.roles.items() if index == joint]
        return next((target.person.roles[r] for r in roles if r in target.person.roles), None)
    name = source.skeleton.names[joint]
    return target.skeleton.index(name) if name in target.skeleton.names else None
