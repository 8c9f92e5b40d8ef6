"""Keys a take's root motion on the object or the root bone, and stops any that they had before."""

import numpy as np

from ....errors import AnimaticaError
from ....motion import Clip, matrices, quat
from ....motion.arrays import Floats, length
from ....progress import Steps
from ....solve import root_bone
from ...rest_pose import rest_alignment
from ...rig import ArmatureRig
from ...scene import channels
from ...scene.playback import animated_paths
from ...scene.slicing import SlicedRig
from ..keys.channel_keys import ChannelKeys
from ..scratch import ScratchAction
from .poses import Basis
from .rig_motion import RigMotion, read_motion

_STILL = 1e-6  # a matrix entry or channel that varies by less does not move
_AT_THE_ORIGIN = 0.01  # metres: a top bone this near the object's origin is a root bone


class RootMotionWriter:
    """Keys the armature object and its root bones in a scratch action, on the take's frames."""

    def __init__(
        self, sliced: SlicedRig, rig: ArmatureRig, take: Clip, scratch: ScratchAction
    ) -> None:
        self._sliced, self._rig, self._take = sliced, rig, take
        self._scratch, self._frames = scratch, scratch.frames
        armature = sliced.armature()
        self._name, self._rotation_mode = armature.name, armature.rotation_mode

    def present_carrier(self, motion: RigMotion, roots: list[int]) -> tuple[str, list[int]]:
        """The travel of the rig's present `motion`, and the `roots` from the moving one on."""
        if self._has_object_keys() and root_bone.travels(motion.placements[:, :3, 3]):
            return "object", roots
        for number, bone in enumerate(roots):
            axes = (motion.placements[0] @ self._rig.rest[bone])[:3, :3]
            if root_bone.travels(motion.bases[bone].location @ axes.T):
                return "root", roots[number:]
        return "hips", roots

    def _object_paths(self) -> tuple[str, str]:
        return "location", channels.rotation_channel(self._rotation_mode)

    def _has_object_keys(self) -> bool:
        return not animated_paths(self._sliced.armature()).isdisjoint(self._object_paths())

    def hold_object(self, placements: Floats) -> Steps[None]:
        """If its own keys move the object, as `placements` (T, 4, 4) show, hold its first pose."""
        if _varies(placements) and self._has_object_keys():
            first = yield from self._scratch.evaluated(self._frames[0])
            values = {path: tuple(getattr(first, path)) for path in self._object_paths()}
            for path, value in values.items():
                self._scratch.play(ChannelKeys(path, np.tile(value, (len(self._frames), 1))))

    def hold_bone(self, bone: int, basis: Basis) -> None:
        """If a bone's `basis` changes during the take, hold it as on the first frame."""
        if _varies(basis.location) or _varies(basis.rotation):
            first = np.zeros(len(self._frames), int)
            self._key_bone(bone, basis.location[first], basis.rotation[first])

    def key_travel(self, travel: str, roots: list[int]) -> Steps[None]:
        """Key the take's root motion on the "object" or the "root" bone, the first of `roots`.

        An object that is the pelvis gets the whole motion of the take's root joint.
        """
        take = self._take
        if take.skeleton.names[0] not in self._rig.index:
            if travel == "root":
                raise AnimaticaError(
                    f"{self._name!r} has no root bone, since the object is its hips; "
                    "put the travel on the hips"
                )
            held = yield from self._read_placements()
            alignment = rest_alignment(take.skeleton, self._rig, held[0])
            rotations = quat.mul(take.rotations[:, 0], alignment)
            scale = matrices.scales(held[0])
            yield from self._key_object(
                held, matrices.compose(take.root_positions, rotations, scale)
            )
        elif travel == "object":
            held = yield from self._read_placements()
            yield from self._key_object(held, root_bone.root_trajectory(take, held[0]))
        elif travel == "root":
            yield from self._key_root_bone(roots)

    def _read_placements(self) -> Steps[Floats]:
        """The object's matrices (T, 4, 4) in the clip's space, with the keys so far."""
        motion = yield from read_motion(self._sliced, self._rig, self._scratch, [], poses=False)
        return motion.placements

    def _key_object(self, held: Floats, target: Floats) -> Steps[None]:
        """Key the object so that its matrices (T, 4, 4) change from `held` to `target`."""
        first = yield from self._scratch.evaluated(self._frames[0])
        mode = self._rotation_mode
        rotation = channels.to_quat(np.array(getattr(first, channels.rotation_channel(mode))), mode)
        scale = np.array(first.scale)
        held_basis = matrices.compose(np.array(first.location), rotation, scale)
        basis = held_basis @ matrices.invert(held) @ target
        self._key("", mode, basis[:, :3, 3], matrices.orientation(basis[:, :3, :3] / scale))

    def _key_root_bone(self, roots: list[int]) -> Steps[None]:
        """Key the first of `roots` along the take's trajectory. Fails if there is no root bone."""
        rig = self._rig
        placements = yield from self._read_placements()
        if not roots:
            top = rig.index[self._take.skeleton.names[0]]
            if length(placements[0, :3, :3] @ rig.rest[top, :3, 3]) < _AT_THE_ORIGIN:
                return  # the take's own root is the root bone
            raise AnimaticaError(
                f"{self._name!r} has no root bone above {rig.names[top]!r}; "
                "put the travel on the hips or the object, or give --add-root"
            )
        bone, parent = roots[0], rig.parents[roots[0]]
        _, poses = yield from self._scratch.read(self._frames[: None if parent >= 0 else 1])
        trajectory = root_bone.root_trajectory(self._take, placements[0] @ poses[0, bone])
        parent_pose = poses[:, parent] if parent >= 0 else None
        pose = matrices.invert(placements) @ trajectory
        basis = rig.to_basis(self._sliced.armature(), bone, pose, parent_pose)
        self._key_bone(bone, basis[:, :3, 3], matrices.orientation(basis))

    def _key_bone(self, bone: int, locations: Floats, rotations: Floats) -> None:
        """Key a bone's local locations (T, 3) and rotations (T, 4)."""
        prefix = channels.bone_path(self._rig.names[bone])
        self._key(prefix, self._rig.rotation_modes[bone], locations, rotations)

    def _key(self, prefix: str, mode: str, locations: Floats, rotations: Floats) -> None:
        """Key locations (T, 3) and rotations (T, 4) on the owner with this data path prefix."""
        self._scratch.play(ChannelKeys(prefix + "location", locations))
        self._scratch.play(ChannelKeys.rotation(prefix, mode, rotations))


def _varies(values: Floats) -> bool:
    """Whether any of the values (T, ...) changes over the frames."""
    return bool(np.ptp(values, axis=0).max() > _STILL)
