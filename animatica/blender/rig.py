"""An armature's structure as arrays, and Blender's rules for posing a bone under its parent."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..body.bones import Bones, origin_is_pelvis
from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import matrices, quat
from ..motion.arrays import Bools, Floats
from ..motion.axes import FROM_Z_UP
from .rest_pose import rest_scales

_PLACING = {"COPY_TRANSFORMS", "COPY_LOCATION", "CHILD_OF", "ARMATURE"}
_NO_TRANSFORM: Floats = np.eye(4)


@dataclass(frozen=True, eq=False)
class Rig:
    """Bones in the order of `pose.bones`. Plain data, so it outlives an undo or a mode switch."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    edit_rest: Floats  # (B, 4, 4) in the armature's space, as Edit Mode shows the bones
    rest_scales: Floats  # (B, 3) pose scales that belong to the rest pose
    lengths: Floats
    deform: Bools
    connected: Bools
    inherits_all: Bools  # no inheritance switch is off
    hinged: Bools  # does not inherit rotation
    local_location: Bools
    modes: tuple[str, ...]
    constrained: Bools
    reparented: Bools  # a constraint acts as its parent
    follows: tuple[int, ...]

    @classmethod
    def of(cls, armature: Object) -> "Rig":
        if getattr(armature, "type", None) != "ARMATURE":
            raise AnimaticaError(f"{getattr(armature, 'name', armature)!r} is not an armature")
        if armature.pose is None or len(armature.pose.bones) != len(armature.data.bones):
            bpy.context.view_layer.update()  # the pose is built on the first evaluation
        if armature.pose is None or not armature.pose.bones:
            missing = armature.data.is_missing and armature.data.library
            cause = f": its library {missing.filepath!r} is missing" if missing else ""
            raise AnimaticaError(f"armature {armature.name!r} has no bones{cause}")
        posed = list(armature.pose.bones)
        check_size(1, len(posed))
        bones = [pose_bone.bone for pose_bone in posed]
        index = {bone.name: i for i, bone in enumerate(bones)}
        in_data = {name: i for i, name in enumerate(armature.data.bones.keys())}
        edit_rest = read_matrices(armature.data.bones, "matrix_local")
        return cls(
            names=tuple(index),
            parents=tuple(index[b.parent.name] if b.parent else -1 for b in bones),
            edit_rest=edit_rest[[in_data[name] for name in index]],
            rest_scales=rest_scales(armature),
            lengths=np.array([b.length for b in bones]),
            deform=np.array([b.use_deform for b in bones]),
            connected=np.array([b.use_connect and b.parent is not None for b in bones]),
            inherits_all=np.array([_inherits_all(b) for b in bones]),
            hinged=np.array([not b.use_inherit_rotation for b in bones]),
            local_location=np.array([b.use_local_location for b in bones]),
            modes=tuple(pose_bone.rotation_mode for pose_bone in posed),
            constrained=np.array([bool(pose_bone.constraints) for pose_bone in posed]),
            reparented=np.array(
                [
                    any(
                        c.type in ("CHILD_OF", "ARMATURE") and c.enabled and c.influence > 0.5
                        for c in b.constraints
                    )
                    for b in posed
                ]
            ),
            follows=tuple(index.get(_followed(pose_bone, armature), -1) for pose_bone in posed),
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def object_is_pelvis(self) -> bool:
        """Whether the armature object serves as the hips, which makes it the skeleton's root."""
        # On a control rig, bones with no parent follow a control, and not the object.
        if any(up < 0 <= other for up, other in zip(self.parents, self.follows, strict=True)):
            return False
        return origin_is_pelvis(self.names, self.parents, self.rest[:, :3, 3])

    def with_object(self, poses: Floats) -> Floats:
        """Bone matrices (..., B, 4, 4), and then the object's own if it is the pelvis."""
        if not self.object_is_pelvis:
            return poses
        own = np.broadcast_to(_NO_TRANSFORM, (*poses.shape[:-3], 1, 4, 4))
        return np.concatenate([poses, own], axis=-3)

    @cached_property
    def offsets(self) -> Floats:
        """Each bone's rest matrix in its parent's space (B, 4, 4)."""
        above = np.concatenate([self.edit_rest, [_NO_TRANSFORM]])[list(self.parents)]
        return matrices.invert(above) @ self.edit_rest

    @cached_property
    def rest(self) -> Floats:
        """The rest pose (B, 4, 4) in the armature's space, with `rest_scales` applied."""
        if (self.rest_scales == 1).all():
            return self.edit_rest
        rest = self.offsets @ self._scalings
        for bone in self.lineage(list(range(len(rest)))):
            parent = self.parents[bone]
            if parent >= 0:
                rest[bone] = rest[parent] @ rest[bone]
        return rest

    @cached_property
    def _scalings(self) -> Floats:
        count = len(self.names)
        return matrices.compose(np.zeros(3), quat.identity(count), self.rest_scales)

    @cached_property
    def orientations(self) -> Floats:
        """Each bone's own axes at rest, as a rotation (B, 4)."""
        return matrices.orientation(self.rest)

    @cached_property
    def channel_axes(self) -> Floats:
        """The axes (B, 4) that each bone's rotation channels turn about, at rest.

        They are its `orientations`, less the half turn that a scale such as (-1, 1, 1) amounts to.
        """
        return quat.mul(self.orientations, quat.inv(matrices.orientation(self._scalings)))

    def location_axes(self, bone: int) -> Floats:
        """The axes, at rest, that a bone's location runs along."""
        if self.local_location[bone]:
            return self.channel_axes[bone]
        return self.orientations[self.parents[bone]] if self.parents[bone] >= 0 else quat.IDENTITY

    def lineage(self, bones: list[int]) -> list[int]:
        """These bones and all their ancestors, parents first."""
        order: dict[int, None] = {}
        for bone in bones:
            line = []
            while bone >= 0 and bone not in order:
                line.append(bone)
                bone = self.parents[bone]
            order.update(dict.fromkeys(reversed(line)))
        return list(order)

    def to_pose(self, armature: Object, bone: int, basis: Floats, parent: Floats | None) -> Floats:
        """Pose matrices (T, 4, 4) from a bone's own transforms and its parent's pose matrices."""
        if self.connected[bone]:
            basis = basis.copy()
            basis[:, :3, 3] = 0.0
        if not self.inherits_all[bone]:
            return self._ask_blender(armature, bone, basis, parent, invert=False)
        local = self.offsets[bone] @ basis
        return local if parent is None else parent @ local

    def to_basis(self, armature: Object, bone: int, pose: Floats, parent: Floats | None) -> Floats:
        """The inverse of `to_pose`."""
        if not self.inherits_all[bone]:
            return self._ask_blender(armature, bone, pose, parent, invert=True)
        space = self.offsets[bone] if parent is None else parent @ self.offsets[bone]
        return matrices.invert(space) @ pose

    def _ask_blender(
        self, armature: Object, bone: int, given: Floats, parent: Floats | None, invert: bool
    ) -> Floats:
        source = armature.data.bones[self.names[bone]]
        convert = partial(
            source.convert_local_to_pose, matrix_local=source.matrix_local, invert=invert
        )
        if parent is None:
            return np.array([convert(Matrix(matrix)) for matrix in given.tolist()])
        convert = partial(convert, parent_matrix_local=source.parent.matrix_local)
        pairs = zip(given.tolist(), parent.tolist(), strict=True)
        return np.array([convert(Matrix(own), parent_matrix=Matrix(above)) for own, above in pairs])

    def bones(self, armature: Object, placement: Floats) -> Bones:
        """The rest pose in the world, for a `placement` (4, 4) from the armature's space.

        If the object is the pelvis, it comes last, as one more bone.
        """
        rest = placement @ self.rest
        bones = Bones(
            self.names,
            self.parents,
            heads=rest[:, :3, 3],
            tails=rest[:, :3, 3] + rest[:, :3, 1] * self.lengths[:, None],
            origin=placement[:3, 3],
            deform=self.deform,
            connected=self.connected,
            follows=self.follows,
            weigh=lambda: self._skinned(armature),
        )
        return bones.under_origin(armature.name) if self.object_is_pelvis else bones

    def _skinned(self, armature: Object) -> Bools | None:
        weighted: set[str] = set()
        carrying: set[str] = set()
        for other in bpy.data.objects:
            if other.type != "MESH":
                continue
            if other.parent == armature and other.parent_type == "BONE":
                carrying.add(other.parent_bone)
            elif other.find_armature() == armature:
                used = {g.group for v in other.data.vertices for g in v.groups if g.weight > 0.01}
                weighted |= {group.name for group in other.vertex_groups if group.index in used}
        if not weighted & set(self.names) and len(carrying) < len(self.names) / 3:
            return None
        return np.array([name in weighted or name in carrying for name in self.names])


def scene_to_clip(scene: Scene) -> Floats:
    """The matrix from a scene's space (Z up, its own unit) to a clip's (Y up, metres)."""
    matrix = np.eye(4)
    matrix[:3, :3] = FROM_Z_UP * scene.unit_settings.scale_length
    return matrix


def read_matrices(collection: Any, attribute: str) -> Floats:
    flat = np.empty(len(collection) * 16, np.float32)
    collection.foreach_get(attribute, flat)
    return flat.reshape(-1, 4, 4).swapaxes(1, 2).astype(float)  # Blender stores columns first


def subtarget(constraint: Any, armature: Object) -> str:
    """The bone of this armature that a constraint aims at, or an empty name."""
    if constraint.type == "ARMATURE" and constraint.targets:
        constraint = max(constraint.targets, key=lambda target: target.weight)
    own = getattr(constraint, "target", None) == armature
    return getattr(constraint, "subtarget", "") if own else ""


def _inherits_all(bone: Any) -> bool:
    return bone.use_inherit_rotation and bone.inherit_scale == "FULL" and bone.use_local_location


def _followed(pose_bone: Any, armature: Object) -> str:
    for constraint in pose_bone.constraints:
        absolute = constraint.owner_space in ("WORLD", "POSE")
        active = constraint.enabled and constraint.influence > 0.9
        if (
            constraint.type in _PLACING
            and absolute
            and active
            and (name := subtarget(constraint, armature))
        ):
            return name
    return ""
