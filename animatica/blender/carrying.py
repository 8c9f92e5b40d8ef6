"""A take's travel on the object or the root bone, and an end to any that they had before."""

import numpy as np
from bpy.types import Object

from ..errors import AnimaticaError
from ..motion import Clip, matrices, quat
from ..motion.arrays import Floats, length
from ..motion.axes import GROUND, Y
from ..solve import root_motion
from . import channels
from .placing import rest_alignment
from .playback import animated_paths
from .poses import Basis
from .rig import Rig
from .stage import Stage
from .tracks import Track, Trial, rotation_track
from .values import bone_path


def travel_of(clip: Clip, start: Floats) -> Floats:
    """World matrices (T, 4, 4) for something at `start` (4, 4) that goes with the take."""
    path = root_motion.ground_path(clip)
    under_body = start.copy()
    under_body[:3, 3] -= start[:3, 3] * GROUND
    offset = (start[:3, 3] - path[0]) * GROUND
    # A root that starts under the body stays exactly as near it; one far away joins it at once.
    if length(offset) < 0.25 * (clip.skeleton.reach[0] or 1.0):
        under_body[:3, 3] += offset
    return matrices.compose(path, quat.about(Y, root_motion.heading_change(clip))) @ under_body


def hold_object(armature: Object, trial: Trial, stage: Stage, placements: Floats) -> None:
    """Stop an object that its own keys move: the take has all the travel in it."""
    paths = ("location", channels.rotation_channel(armature.rotation_mode))
    if np.ptp(placements, axis=0).max() > 1e-6 and animated_paths(armature) & set(paths):
        first = stage.show(trial.frames[0])
        for path, value in [(path, tuple(getattr(first, path))) for path in paths]:
            trial.attempt(Track(path, np.tile(value, (len(trial.frames), 1))))


def hold_bone(rig: Rig, bone: int, trial: Trial, basis: Basis) -> None:
    if max(np.ptp(basis.location, axis=0).max(), np.ptp(basis.rotation, axis=0).max()) > 1e-6:
        still = np.zeros(len(trial.frames), int)
        _key(
            trial,
            bone_path(rig.names[bone]) + ".",
            rig.modes[bone],
            basis.location[still],
            basis.rotation[still],
        )


def move_object(armature: Object, take: Clip, trial: Trial, stage: Stage, to_clip: Floats) -> None:
    """Key the object along the take's path over the ground."""
    held = to_clip @ stage.poses(trial.frames, ())[0]
    _key_object(armature, trial, stage, held, travel_of(take, held[0]))


def pose_object(
    armature: Object, rig: Rig, take: Clip, trial: Trial, stage: Stage, to_clip: Floats
) -> None:
    """Key an object that is the pelvis with the motion of the take's root."""
    held = to_clip @ stage.poses(trial.frames, ())[0]
    turns = quat.mul(take.rotations[:, 0], rest_alignment(take.skeleton, rig, held[0]))
    wanted = matrices.compose(take.root_positions, turns, matrices.scales(held[0]))
    _key_object(armature, trial, stage, held, wanted)


def _key_object(armature: Object, trial: Trial, stage: Stage, held: Floats, wanted: Floats) -> None:
    """Key the object's channels so that its world matrices (T, 4, 4) go from `held` to `wanted`."""
    first, mode = stage.show(trial.frames[0]), armature.rotation_mode
    location, rotation, scale = (
        np.array(getattr(first, path))
        for path in ("location", channels.rotation_channel(mode), "scale")
    )
    own = matrices.compose(location, channels.to_quat(rotation, mode), scale)
    local = own @ matrices.invert(held) @ wanted
    _key(trial, "", mode, local[:, :3, 3], matrices.orientation(local[:, :3, :3] / scale))


def move_root(
    armature: Object,
    rig: Rig,
    roots: list[int],
    take: Clip,
    trial: Trial,
    stage: Stage,
    to_clip: Floats,
) -> None:
    placements, poses = stage.poses(trial.frames)
    placements = to_clip @ placements
    if not roots:
        top = rig.index[take.skeleton.names[0]]
        if length(placements[0, :3, :3] @ rig.rest[top, :3, 3]) < 0.01:
            return  # the take's own root is the root bone
        raise AnimaticaError(
            f"{armature.name!r} has no root bone above {rig.names[top]!r}; "
            "put the travel on the hips or the object"
        )
    bone, parent = roots[0], rig.parents[roots[0]]
    pose = matrices.invert(placements) @ travel_of(take, placements[0] @ poses[0, bone])
    basis = rig.to_basis(armature, bone, pose, poses[:, parent] if parent >= 0 else None)
    _key(
        trial,
        bone_path(rig.names[bone]) + ".",
        rig.modes[bone],
        basis[:, :3, 3],
        matrices.orientation(basis),
    )


def _key(trial: Trial, prefix: str, mode: str, location: Floats, rotation: Floats) -> None:
    trial.attempt(Track(prefix + "location", location))
    trial.attempt(rotation_track(prefix, mode, rotation))
