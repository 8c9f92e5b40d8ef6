"""What a rig does over a take's frames before its controls are solved."""

from dataclasses import dataclass

import numpy as np

from ....motion import matrices
from ....motion.arrays import Floats
from ....progress import Steps
from ...rig import ArmatureRig, scene_to_clip
from ...sampling.keyed_rig import ALL_FRAMES, TransformChannels, read_channels, read_keyed
from ...scene import timeline
from ...scene.slicing import SlicedRig
from ..scratch import ScratchAction
from .poses import Basis, BonePose, BonePoses, EvaluatedPoses


@dataclass(frozen=True)
class RigMotion:
    """The matrices (T, 4, 4) from the armature's space to the clip's, and some bones' channels.

    `poses` are those bones' and their ancestors', if they were asked for. A `rigid` rig is so plain
    that one step of the control solver is exact.
    """

    placements: Floats
    bases: dict[int, Basis]
    poses: BonePoses
    rigid: bool = False


def read_motion(
    sliced: SlicedRig, rig: ArmatureRig, scratch: ScratchAction, bones: list[int], poses: bool
) -> Steps[RigMotion]:
    """The motion with the `scratch` keys so far: from the F-curves if possible, else evaluated."""
    if scratch.keys:
        yield from scratch.write_keys()
    armature = sliced.armature()
    scene = timeline.scene_of(armature)
    to_clip, times = scene_to_clip(scene), scratch.frames * timeline.time_scale(scene)
    if not poses and (read := read_channels(armature, rig, bones, times)):
        return RigMotion(to_clip @ read[0], (yield from _bases(bones, read[1])), {})
    if poses and (keyed := read_keyed(armature, rig, bones, times)) and keyed.is_rigid:
        bases = yield from _bases(keyed.bones, keyed.transforms)
        positions, rotations = keyed.rigid_poses(ALL_FRAMES, np.eye(4))
        each = map(BonePose, positions.swapaxes(0, 1), rotations.swapaxes(0, 1))
        by_bone = dict(zip(keyed.bones, each, strict=True))
        return RigMotion(to_clip @ keyed.world_matrices, bases, by_bone, rigid=True)
    world, pose, basis = yield from scratch.read(scratch.frames, ("matrix", "matrix_basis"))
    bases = {}
    for bone in bones:
        own = basis[:, bone].astype(float)
        bases[bone] = Basis(own[:, :3, 3], matrices.orientation(own), matrices.scales(own))
        yield
    return RigMotion(to_clip @ world, bases, EvaluatedPoses(rig, pose))


def _bases(bones: list[int], channels: TransformChannels) -> Steps[dict[int, Basis]]:
    """Each bone's basis, from the channels of them all."""
    bases = {}
    for row, bone in enumerate(bones):
        bases[bone] = Basis(*channels.of(row))
        yield
    return bases
