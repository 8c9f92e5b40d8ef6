"""The limits of self-hosted Kimodo (`motionmcp-kimodo` 0.1) that its capabilities do not state."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Ints
from ..motion.axes import GROUND
from ..solve.contacts import Footing
from ..synthesis.directions import Directions, KeyPose, Pin, RootPath
from ..words import count
from .capabilities import Model
from .shot import Script

MOST_KEYS = 19  # constrained frames of one kind, a root path aside: its docs ask for fewer than 20


def restricted(script: Script, model: Model) -> Script:
    """Keep only the constraints that Kimodo reads as they are meant, within its budget.

    The script is already on Kimodo's joints. What is left out is keyed into the take afterwards.
    """
    asked, actor, notes = script.directions, script.actor, []
    for pin in asked.pins:
        if actor.limb_of(pin.joint) is None:
            raise AnimaticaError(
                f"{model.id!r} pins only hands and feet, not {actor.skeleton.names[pin.joint]!r}; "
                "use a key pose or a path instead"
            )
    # It stands a pose with no place at the origin, and takes the joints left out to be at rest.
    whole = sorted((p for p in asked.poses if _is_whole(p, actor)), key=lambda pose: pose.frame)
    partial = [pose for pose in asked.poses if not _is_whole(pose, actor)]
    if partial:
        notes.append(
            f"{model.id!r} takes only whole, placed key poses, so {count(len(partial), 'other')} "
            "had to be blended into its take"
        )
    poses = tuple(_with_every_joint(whole[n], actor) for n in _evenly(len(whole), MOST_KEYS))
    pins = _thinned(asked.pins)
    for kind, given, sent in (
        ("key poses", len(whole), len(poses)),
        ("pinned frames", _pinned_frames(asked.pins), _pinned_frames(pins)),
    ):
        if sent < given:
            notes.append(f"Thinned {given} {kind} to {sent}: {model.id!r} takes no more")
    if pins:
        notes.append(f"{model.id!r} pulls the hips over each pin; a key pose avoids that")
    places = tuple(_as_path(pose, actor) for pose in partial if pose.root is not None)
    directions = Directions(asked.paths + places, poses, pins)
    return replace(script, body=model.canonical_skeleton, directions=directions).noting(*notes)


def with_detected_contacts(take: Clip, actor: Actor) -> Clip:
    """Replace the server's foot contacts, which it puts under the wrong joints' names."""
    contacts = Footing.of(take, actor.legs).contacts(take.skeleton.names) if actor.legs else {}
    return take.replace(contacts=contacts)


def _is_whole(pose: KeyPose, actor: Actor) -> bool:
    return pose.root is not None and pose.joints[0] == 0 and pose.sets_limbs(actor)


def _with_every_joint(pose: KeyPose, actor: Actor) -> KeyPose:
    """Fill in the rest pose. With any joint left out, Kimodo holds only hips, hands and feet."""
    rotations = quat.identity(len(actor.skeleton))
    rotations[pose.joints] = pose.rotations
    return replace(pose, joints=np.arange(len(rotations)), rotations=rotations)


def _as_path(pose: KeyPose, actor: Actor) -> RootPath:
    """A pose's place over the ground, and its heading if it has one."""
    assert pose.root is not None
    headings = actor.headings(pose.rotations[:1]) if pose.joints[0] == 0 else None
    return RootPath(np.array([pose.frame]), pose.root[None] * GROUND, headings)


def _thinned(pins: tuple[Pin, ...]) -> tuple[Pin, ...]:
    """Share the budget among the pins: short ones first, which leave the rest to longer ones.

    Rotations are left out, because Kimodo reads them in the world's axes and not the parent's.
    """
    chosen = sorted((pins[n] for n in _evenly(len(pins), MOST_KEYS)), key=lambda p: len(p.frames))
    thinned, left = [], MOST_KEYS
    for done, pin in enumerate(chosen):
        rows = _evenly(len(pin.frames), left // (len(chosen) - done))
        thinned.append(Pin(pin.joint, pin.frames[rows], pin.places[rows]))
        left -= len(rows)
    return tuple(thinned)


def _pinned_frames(pins: tuple[Pin, ...]) -> int:
    return sum(len(pin.frames) for pin in pins)


def _evenly(total: int, most: int) -> Ints:
    """At most `most` indices below `total`, evenly spread from the first to the last."""
    return np.linspace(0, total - 1, min(total, most)).round().astype(int)
