"""An armature's structure as arrays, and Blender's rules for posing a bone under its parent.

Blender's terms: a bone's *pose* matrix is in the armature's space, and its *basis* is what its own
location, rotation and scale channels hold.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from bpy.types import Object, PoseBone, Scene
from mathutils import Matrix

from ..body.bones import origin_is_pelvis, parents_first
from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import matrices, quat
from ..motion.arrays import FROM_Z_UP, Bools, Floats
from ..motion.rigid import ZERO_SCALE
from . import access
from .access import armature_data, pose_bones
from .scene.channels import Values, bone_path, read_values
from .scene.fcurves import key_points
from .scene.playback import actions_for, curves_for

_PARENTING_CONSTRAINTS = {"CHILD_OF", "ARMATURE"}
_POSITIONING_CONSTRAINTS = {"COPY_TRANSFORMS", "COPY_LOCATION", *_PARENTING_CONSTRAINTS}
_SAME_SCALE = 1e-3  # importers leave about a hundredth of this as noise
_IDENTITY: Floats = np.eye(4)


@dataclass(frozen=True, eq=False)
class ArmatureRig:
    """B bones in the order of `pose.bones`. Plain data, so it outlives an undo or a mode switch."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for none
    edit_rest: Floats  # (B, 4, 4) in the armature's space, as Edit Mode shows the bones
    rest_scales: Floats  # (B, 3) pose scales that belong to the rest pose
    lengths: Floats
    deform: Bools
    connected: Bools  # its head is fixed to its parent's tail, so its location does nothing
    inherits_all: Bools  # no inheritance switch is off
    inherits_rotation: Bools
    local_location: Bools
    rotation_modes: tuple[str, ...]
    constrained: Bools
    reparented: Bools  # a constraint acts as its parent
    follows: tuple[int, ...]  # the bone whose position a constraint gives this one, or -1

    @classmethod
    def of(cls, armature: Object) -> "ArmatureRig":
        """Read an armature object's structure. Refuses any other object, and one with no bones."""
        if getattr(armature, "type", None) != "ARMATURE":
            raise AnimaticaError(f"{getattr(armature, 'name', armature)!r} is not an armature")
        data = armature_data(armature)
        if armature.pose is None or len(armature.pose.bones) != len(data.bones):
            access.view_layer().update()  # the pose is built on the first evaluation
        if armature.pose is None or not armature.pose.bones:
            missing = data.is_missing and data.library
            cause = f": its library {missing.filepath!r} is missing" if missing else ""
            raise AnimaticaError(f"armature {armature.name!r} has no bones{cause}")
        posed = list(armature.pose.bones)
        check_size(1, len(posed))
        index = {name: i for i, name in enumerate(armature.pose.bones.keys())}
        index_in_data = {name: i for i, name in enumerate(data.bones.keys())}
        order = np.array([index_in_data[name] for name in index])

        def flags(name: str) -> Bools:
            return access.read_array(data.bones, name, 1, bool)[order, 0]

        parents = tuple(index[parent.name] if (parent := b.parent) else -1 for b in posed)
        inherits_scale = np.array([bone.inherit_scale == "FULL" for bone in data.bones])[order]
        inherits_rotation = flags("use_inherit_rotation")
        local_location = flags("use_local_location")
        constrained = [bool(b.constraints) for b in posed]
        pairs = list(zip(posed, constrained, strict=True))
        return cls(
            names=tuple(index),
            parents=parents,
            edit_rest=access.read_matrices(data.bones, "matrix_local")[order],
            rest_scales=_rest_scales(armature),
            lengths=access.read_array(data.bones, "length", 1)[order, 0].astype(float),
            deform=flags("use_deform"),
            connected=flags("use_connect") & (np.array(parents) >= 0),
            inherits_all=inherits_rotation & inherits_scale & local_location,
            inherits_rotation=inherits_rotation,
            local_location=local_location,
            rotation_modes=tuple(b.rotation_mode for b in posed),
            constrained=np.array(constrained),
            reparented=np.array([has_any and _is_reparented(b) for b, has_any in pairs]),
            follows=tuple(
                index.get(_followed_bone(b, armature), -1) if has_any else -1
                for b, has_any in pairs
            ),
        )

    @cached_property
    def index(self) -> dict[str, int]:
        """Each bone's index, by its name."""
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def object_is_pelvis(self) -> bool:
        """Whether the armature object serves as the hips, which makes it the skeleton's root."""
        # On a control rig, bones with no parent follow a control, and not the object.
        pairs = zip(self.parents, self.follows, strict=True)
        if any(parent < 0 and followed >= 0 for parent, followed in pairs):
            return False
        return origin_is_pelvis(self.names, self.parents, self.rest[:, :3, 3])

    def with_pelvis_object(self, poses: Floats) -> Floats:
        """Pose matrices (..., B, 4, 4), plus an identity for the object if it is the pelvis."""
        if not self.object_is_pelvis:
            return poses
        identity = np.broadcast_to(_IDENTITY, (*poses.shape[:-3], 1, 4, 4))
        return np.concatenate([poses, identity], axis=-3)

    @cached_property
    def offsets(self) -> Floats:
        """Each bone's rest matrix in its parent's space (B, 4, 4)."""
        parent_rest = np.concatenate([self.edit_rest, [_IDENTITY]])[list(self.parents)]
        return matrices.invert(parent_rest) @ self.edit_rest

    @cached_property
    def rest(self) -> Floats:
        """The rest pose (B, 4, 4) in the armature's space, with `rest_scales` applied."""
        if (self.rest_scales == 1).all():
            return self.edit_rest
        rest = self.offsets @ self._rest_scale_matrices
        for bone in self.lineage(range(len(rest))):
            parent = self.parents[bone]
            if parent >= 0:
                rest[bone] = rest[parent] @ rest[bone]
        return rest

    @cached_property
    def _rest_scale_matrices(self) -> Floats:
        return matrices.compose(np.zeros(3), quat.identity(len(self.names)), self.rest_scales)

    @cached_property
    def orientations(self) -> Floats:
        """Each bone's rest orientation (B, 4) in the armature's space."""
        return matrices.orientation(self.rest)

    @cached_property
    def rotation_axes(self) -> Floats:
        """The orientation (B, 4), at rest, of the axes that each bone's rotation channel uses.

        They are its `orientations`, less the half turn that a scale such as (-1, 1, 1) amounts to.
        """
        from_scale = matrices.orientation(self._rest_scale_matrices)
        return quat.mul(self.orientations, quat.inv(from_scale))

    def location_axes(self, bone: int) -> Floats:
        """The orientation (4,), at rest, of the axes that a bone's location runs along."""
        if self.local_location[bone]:
            return self.rotation_axes[bone]
        return self.orientations[self.parents[bone]] if self.parents[bone] >= 0 else quat.IDENTITY

    def lineage(self, bones: Iterable[int]) -> list[int]:
        """These bones and all their ancestors, parents first."""
        return parents_first(bones, self.parents.__getitem__)

    def carrier(self, bone: int) -> int:
        """The bone that moves this one: the one it follows by a constraint, else its parent."""
        return self.follows[bone] if self.follows[bone] >= 0 else self.parents[bone]

    def carriers(self, bone: int) -> list[int]:
        """The bone's `carrier`, that bone's carrier and so on, outermost first."""
        return parents_first([self.carrier(bone)], self.carrier)

    def to_pose(self, armature: Object, bone: int, basis: Floats, parent: Floats | None) -> Floats:
        """A bone's pose matrices (T, 4, 4), from its basis and its parent's pose matrices."""
        if self.connected[bone]:
            basis = basis.copy()
            basis[:, :3, 3] = 0.0
        if not self.inherits_all[bone]:
            return self._convert_in_blender(armature, bone, basis, parent, invert=False)
        local = self.offsets[bone] @ basis
        return local if parent is None else parent @ local

    def to_basis(self, armature: Object, bone: int, pose: Floats, parent: Floats | None) -> Floats:
        """A bone's basis matrices (T, 4, 4), from its own and its parent's pose matrices."""
        if not self.inherits_all[bone]:
            return self._convert_in_blender(armature, bone, pose, parent, invert=True)
        space = self.offsets[bone] if parent is None else parent @ self.offsets[bone]
        return matrices.invert(space) @ pose

    def _convert_in_blender(
        self, armature: Object, bone: int, given: Floats, parent: Floats | None, invert: bool
    ) -> Floats:
        """Basis to pose matrices (T, 4, 4), or back if `invert`, for any inheritance switches."""
        source = armature_data(armature).bones[self.names[bone]]
        convert = partial(
            source.convert_local_to_pose, matrix_local=source.matrix_local, invert=invert
        )
        if parent is None or source.parent is None:
            return np.array([convert(Matrix(matrix)) for matrix in given.tolist()])
        convert = partial(convert, parent_matrix_local=source.parent.matrix_local)
        pairs = zip(given.tolist(), parent.tolist(), strict=True)
        return np.array([convert(Matrix(m), parent_matrix=Matrix(above)) for m, above in pairs])


def scene_to_clip(scene: Scene) -> Floats:
    """The matrix (4, 4) from a scene's space (Z up, its own unit) to a clip's (Y up, metres)."""
    matrix = np.eye(4)
    matrix[:3, :3] = FROM_Z_UP * scene.unit_settings.scale_length
    return matrix


def _is_reparented(bone: PoseBone) -> bool:
    """Whether a Child Of or Armature constraint, at over half influence, acts as its parent."""
    return any(
        constraint.type in _PARENTING_CONSTRAINTS
        and constraint.enabled
        and constraint.influence > 0.5
        for constraint in bone.constraints
    )


def _followed_bone(bone: PoseBone, armature: Object) -> str:
    """The name of the bone whose position a constraint gives this one, or ""."""
    for constraint in bone.constraints:
        absolute = constraint.owner_space in ("WORLD", "POSE")
        in_force = constraint.enabled and constraint.influence > 0.9
        sets_position = constraint.type in _POSITIONING_CONSTRAINTS and absolute and in_force
        if sets_position and (name := access.subtarget(constraint, armature)):
            return name
    return ""


def rest_scale_values(armature: Object) -> Values:
    """The bones' scales at rest, by data path, for those that are not 1."""
    pairs = zip(pose_bones(armature).keys(), _rest_scales(armature).tolist(), strict=True)
    return {bone_path(name, "scale"): scale for name, scale in pairs if scale != [1, 1, 1]}


def _rest_scales(armature: Object) -> Floats:
    """Each pose bone's scale (B, 3) when the rig is at rest.

    An edit bone cannot be scaled or mirrored, so importers leave a joint's scale in the pose. A
    scale that never changes is therefore taken as part of the rig. Of any other, only its sign is.
    """
    bones = pose_bones(armature)
    current, scales = access.read_array(bones, "scale", 3), np.ones((len(bones), 3))
    scaled = (np.abs(current - 1) > _SAME_SCALE).any(axis=1)
    scaled &= (np.abs(current) > ZERO_SCALE).all(axis=1)  # a scale of 0 only hides a part
    if not scaled.any() or any(b.inherit_scale != "FULL" for b in armature_data(armature).bones):
        return scales  # a rig with custom Inherit Scale was not imported, so its scales are poses
    changing = _changing_scales(armature)
    for bone in np.flatnonzero(scaled).tolist():
        changes = bone_path(bones[bone].name, "scale") in changing
        scales[bone] = np.sign(current[bone]) if changes else current[bone]
    return scales


def _changing_scales(armature: Object) -> set[str]:
    """The data paths of the scales that a driver or any of the rig's actions may change."""
    paths = {curve.data_path for curve in access.driver_curves(armature)}
    for action in actions_for(armature):
        curves = [c for c in curves_for(armature, action) if c.data_path.endswith(".scale")]
        current = read_values(armature, {curve.data_path for curve in curves})
        for curve in curves:
            if curve.data_path in current:
                change = key_points(curve)[:, 1] - current[curve.data_path][curve.array_index]
                if np.abs(change).max(initial=0.0) > _SAME_SCALE:
                    paths.add(curve.data_path)
    return paths
