"""The frames on which key poses and pins decide about the feet and the body's height."""

import numpy as np

from ..body.actor import Actor
from ..motion.arrays import Bools, Floats, length
from ..motion.filters import fade_weights
from .constraints import Constraints
from .pose_constraints import MAX_EASE_TIME

# In metres, for a person:
_STEP_HEIGHT = 0.2  # a foot that is pinned higher does not stand there
_STILL_PIN = 0.01  # a pin that moves less than this in a frame stays in one place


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
        fixed[pose.frame] |= pose.root is not None or pose.poses_legs(actor)
    for pin in constraints.pins:
        fixed[pin.frames] = True
    return fade_weights(fixed, MAX_EASE_TIME * fps)
