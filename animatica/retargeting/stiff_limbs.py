"""Poses for limbs that cannot bend, since they have `body.humanoid.virtual_joints`."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.position_fit import swung_towards
from ..body.humanoid.roles import ARM, LEG
from ..body.humanoid.virtual_joints import on_skeleton
from ..body.shape.volume import BodyVolume
from ..motion import Clip, quat
from ..motion.arrays import Y, cross, smoothstep, unit
from ..motion.filters import fade_offset, gaussian_filter
from ..notes import Note, info, warning
from ..solve.surfaces import BodySurface
from ..solve.whole_body.poses import Poses
from ..words import listed
from .footing import Footing

_STANDING = 0.8  # the cosine of 37°: a leg that is nearer to the vertical has its sole level
_FLIGHT_TIME = 0.5  # s: a jump is shorter, so the body keeps its lift from take-off to landing
_HANDOVER_TIME = 0.03  # s, in which the body's weight passes from one stiff leg to the other


def as_source(clip: Clip, body: Humanoid) -> Clip:
    """The clip on the completed `body`. Its virtual feet stay level, for a target that has feet."""
    if not body.virtual:
        return clip
    clip = on_skeleton(clip, body.skeleton)
    rotations = clip.rotations.copy()
    for ankle in body.virtual.intersection(body.limbs(LEG)[:, 2].tolist()):
        to_ankle = quat.inv(clip.world(ankle)[1])
        sole, down = quat.rotate(quat.inv(body.t_pose[ankle]), -Y), quat.rotate(to_ankle, -Y)
        angles = np.arccos(np.clip(down @ sole, -1, 1)) * smoothstep(down @ sole / _STANDING)
        rotations[:, ankle] = quat.from_rotvec(unit(cross(sole, down)) * angles[:, None])
    return clip.replace(rotations=rotations).noting(*stiff_limb_notes(body, "source"))


def with_stiff_limbs(guess: Clip, target: Humanoid, clip: Clip, source: Humanoid) -> Clip:
    """A transferred pose with its virtual joints straight.

    A limb of one bone points from the source's shoulder to its wrist, or from its hip to its ankle.
    """
    if not target.virtual:
        return guess
    skeleton, world, rotations = target.skeleton, guess.world()[1], guess.rotations.copy()
    rotations[:, list(target.virtual)] = quat.IDENTITY
    for parts in (ARM, LEG):
        for limb, source_limb in zip(target.limbs(parts), source.limbs(parts), strict=True):
            upper, lower, end = limb.tolist()
            if lower not in target.virtual:
                continue
            bone = skeleton.rest_positions[end] - skeleton.rest_positions[upper]
            directions = np.diff(clip.positions(source_limb[::2]), axis=1)[:, 0]
            swung = swung_towards(world[:, upper], bone, directions)
            rotations[:, upper] = quat.mul(quat.inv(world[:, skeleton.parents[upper]]), swung)
            rotations[:, skeleton.lineage(lower)[len(skeleton.lineage(upper)) :]] = quat.IDENTITY
            if end not in target.virtual:
                rotations[:, end] = quat.mul(quat.inv(swung), world[:, end])
    return guess.replace(rotations=rotations)


def carried_on_stiff_legs(guess: Clip, target: BodyVolume, footing: Footing) -> Clip:
    """The clip with its body as high as legs that have no knees hold it.

    While a foot is down, the lowest foot is as high as the source's. The body thus vaults over
    each leg, as in a compass gait, and does not crouch.
    """
    if not target.person.virtual.intersection(target.legs.joints[:, 1].tolist()):
        return guess
    feet, frames = BodySurface(target, guess).feet, np.arange(len(guess))
    poses = Poses(guess, [foot.joint for foot in feet])
    lowest = np.min([foot.lowest(poses, frames)[:, 1] for foot in feet], axis=0)
    wanted = np.maximum(footing.source.heights.min(axis=1), 0.0) * target.legs.size
    lift = fade_offset(wanted - lowest, footing.source.down.any(axis=1), _FLIGHT_TIME * guess.fps)
    lift = gaussian_filter(np.maximum(lift, -lowest), _HANDOVER_TIME * guess.fps)
    return guess.replace(root_positions=guess.root_positions + np.outer(lift, Y))


def stiff_limb_notes(body: Humanoid, which: str) -> list[Note]:
    """Notes on the limbs of one bone of the "source" or the "target"."""
    names, shape = body.skeleton.names, body.skeleton.shape
    arms, legs = (
        [names[upper] for upper, lower, _ in body.limbs(parts).tolist() if lower in body.virtual]
        for parts in (ARM, LEG)
    )
    notes = []
    if bones := arms + legs:
        text = f"The {which} has no elbow or knee in {listed(bones)}, so those limbs stay straight"
        notes.append(info("stiff_limbs", text, joints=bones))
    outlined = {*shape.skin, *shape.attachments} if shape else set()
    handless = [names[arm[0]] for arm in body.limbs(ARM).tolist() if {*arm[1:]} <= body.virtual]
    if guessed := [name for name in handless if name not in outlined]:
        text = f"The {which} has no mesh on {listed(guessed)}, so where they point is a guess"
        notes.append(warning("arm_direction_guessed", text, joints=guessed))
    return notes
