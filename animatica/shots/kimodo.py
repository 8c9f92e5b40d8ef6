"""The unadvertised limits of self-hosted Kimodo (`motionmcp-kimodo` 0.1) on constraints."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..errors import AnimaticaError
from ..motion import quat
from ..motion.arrays import GROUND, Ints
from ..notes import info, warning
from ..synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ..words import count
from .capabilities import Model
from .shot import ShotSpec

MAX_CONSTRAINED_FRAMES = 19  # of each kind but a root path: Kimodo's docs ask for fewer than 20


def restrict_constraints(shot: ShotSpec, model: Model) -> ShotSpec:
    """Keep only the constraints that Kimodo reads as they are meant, within its budget.

    The shot is already on Kimodo's joints. What is left out is keyed into the take afterwards.
    """
    given, actor, notes = shot.constraints, shot.actor, []
    for pin in given.pins:
        if actor.limb_of(pin.joint) is None:
            raise AnimaticaError(
                f"{model.id!r} pins only hands and feet, not {actor.skeleton.names[pin.joint]!r}; "
                "use a key pose or a path instead"
            )
    # It puts a pose with no position at the origin, and takes the joints left out to be at rest.
    whole = sorted((p for p in given.poses if _is_whole(p, actor)), key=lambda pose: pose.frame)
    partial = [pose for pose in given.poses if not _is_whole(pose, actor)]
    if partial:
        text = (
            f"{model.id!r} takes only whole, placed key poses, so {count(len(partial), 'other')} "
            "had to be blended into its take"
        )
        notes.append(info("partial_poses_blended", text, figures={"poses": len(partial)}))
    chosen = _spread_indices(len(whole), MAX_CONSTRAINED_FRAMES)
    poses, pins = tuple(_with_every_joint(whole[n], actor) for n in chosen), _thin_pins(given.pins)
    for kind, asked, sent in (
        ("key poses", len(whole), len(poses)),
        ("pinned frames", sum(len(p.frames) for p in given.pins), sum(len(p.frames) for p in pins)),
    ):
        if sent < asked:
            text = f"Thinned {asked} {kind} to {sent}: {model.id!r} takes no more"
            figures = {"asked_frames": asked, "sent_frames": sent}
            notes.append(warning("constraints_thinned", text, figures=figures))
    if pins:
        text = f"{model.id!r} pulls the hips over each pin; a key pose avoids that"
        notes.append(warning("pins_pull_hips", text))
    paths = tuple(_as_path_key(pose, actor) for pose in partial if pose.root is not None)
    constraints = Constraints(given.paths + paths, poses, pins)
    return replace(shot, rig=model.canonical_skeleton, constraints=constraints).noting(*notes)


def _is_whole(pose: KeyPose, actor: Actor) -> bool:
    """Whether the pose gives the root's position and rotation, and every arm and leg."""
    return pose.root is not None and pose.joints[0] == 0 and pose.poses_all_limbs(actor)


def _with_every_joint(pose: KeyPose, actor: Actor) -> KeyPose:
    """The pose with its free joints at rest. With any left out, Kimodo holds only limb ends."""
    rotations = quat.identity(len(actor.skeleton))
    rotations[pose.joints] = pose.rotations
    return replace(pose, joints=np.arange(len(rotations)), rotations=rotations)


def _as_path_key(pose: KeyPose, actor: Actor) -> RootPath:
    """A root path of one key: the pose's position over the ground, and its heading, if any."""
    assert pose.root is not None
    headings = actor.headings(pose.rotations[:1]) if pose.joints[0] == 0 else None
    return RootPath(np.array([pose.frame]), pose.root[None] * GROUND, headings)


def _thin_pins(pins: tuple[Pin, ...]) -> tuple[Pin, ...]:
    """The pins on `MAX_CONSTRAINED_FRAMES` in all. Short ones leave their share to longer ones.

    Rotations are left out, because Kimodo reads them in the world's axes and not the parent's.
    """
    chosen = [pins[n] for n in _spread_indices(len(pins), MAX_CONSTRAINED_FRAMES)]
    thinned, budget = [], MAX_CONSTRAINED_FRAMES
    for done, pin in enumerate(sorted(chosen, key=lambda pin: len(pin.frames))):
        rows = _spread_indices(len(pin.frames), budget // (len(chosen) - done))
        thinned.append(Pin(pin.joint, pin.frames[rows], pin.positions[rows]))
        budget -= len(rows)
    return tuple(thinned)


def _spread_indices(total: int, limit: int) -> Ints:
    """At most `limit` indices below `total`, evenly spread from the first to the last."""
    return np.linspace(0, total - 1, min(total, limit)).round().astype(int)
