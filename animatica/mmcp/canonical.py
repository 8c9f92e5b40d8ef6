"""A script on the one skeleton of a model that does not retarget."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Ints
from ..retargeting import retarget
from ..synthesis.directions import KeyPose
from .capabilities import Model
from .shot import Script


def onto_canonical(script: Script, model: Model) -> Script:
    canonical, own = model.canonical_skeleton, script.actor
    try:  # now, and not once the take has been paid for
        retarget(Clip.at_rest(canonical), script.body)
        clips = [part.reference and retarget(part.reference, canonical) for part in script.segments]
    except AnimaticaError as error:
        raise AnimaticaError(
            f"{model.id!r} only animates its own skeleton, which does not fit this rig: {error}"
        ) from None
    theirs, asked = Actor.of(Clip.at_rest(canonical)), script.directions
    scale = theirs.size / own.size
    directions = asked.placed(lambda places: places * scale)
    poses = [_pose(pose, own, theirs) for pose in asked.poses]
    return replace(
        script,
        body=canonical,
        segments=tuple(
            replace(part, reference=clip) for part, clip in zip(script.segments, clips, strict=True)
        ),
        directions=replace(
            directions,
            poses=tuple(pose for pose in poses if len(pose.joints)),
            pins=tuple(
                replace(pin, joint=_joint(pin.joint, own, theirs, model), rotations=None)
                for pin in directions.pins
            ),
        ),
    ).noting(f"{model.id!r} animates only its own skeleton, so the take is retargeted from that")


def _pose(pose: KeyPose, own: Actor, theirs: Actor) -> KeyPose:
    rotations = quat.identity(1, len(own.skeleton))
    rotations[:, pose.joints] = pose.rotations
    root = own.skeleton.offsets[0] if pose.root is None else pose.root
    moved = retarget(Clip(own.skeleton, rotations, root[None], 30.0), theirs.skeleton)
    joints: Ints = np.arange(int(pose.joints[0] != 0), len(theirs.skeleton))
    if not pose.sets_limbs(own):  # the joints that it leaves free stay free
        named = {_counterpart(joint, own, theirs) for joint in pose.joints.tolist()}
        joints = np.array([joint for joint in joints if joint in named], int)
    place = None if pose.root is None else moved.root_positions[0]
    return KeyPose(pose.frame, joints, moved.rotations[0, joints], place)


def _counterpart(joint: int, own: Actor, theirs: Actor) -> int | None:
    """Their joint with the same role, or between other bodies than people, the same name."""
    if own.person and theirs.person:
        roles = own.person.roles.keys() & theirs.person.roles.keys()
        return next((theirs.person.roles[r] for r in roles if own.person.roles[r] == joint), None)
    name = own.skeleton.names[joint]
    return theirs.skeleton.index(name) if name in theirs.skeleton.names else None


def _joint(joint: int, own: Actor, theirs: Actor, model: Model) -> int:
    if (found := _counterpart(joint, own, theirs)) is None:
        name = own.skeleton.names[joint]
        raise AnimaticaError(f"{model.id!r} has no joint like {name!r}; pin a hand or a foot")
    return found
