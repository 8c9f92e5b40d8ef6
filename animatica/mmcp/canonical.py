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
    return replace(
        script,
        body=canonical,
        segments=tuple(
            replace(part, reference=clip) for part, clip in zip(script.segments, clips, strict=True)
        ),
        directions=replace(
            directions,
            poses=tuple(_pose(pose, own, theirs) for pose in asked.poses),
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
    place = None if pose.root is None else moved.root_positions[0]
    return KeyPose(pose.frame, joints, moved.rotations[0, joints], place)


def _joint(joint: int, own: Actor, theirs: Actor, model: Model) -> int:
    name = own.skeleton.names[joint]
    if own.person and theirs.person:
        for role in own.person.roles.keys() & theirs.person.roles.keys():
            if own.person.roles[role] == joint:
                return theirs.person.roles[role]
    elif name in theirs.skeleton.names:
        return theirs.skeleton.index(name)
    raise AnimaticaError(f"{model.id!r} has no joint like {name!r}; pin a hand or a foot")
