"""The scales that are part of a rig's build, as opposed to its animation."""

import numpy as np
from bpy.types import Object

from ..motion.arrays import Floats
from ..motion.scaling import ZERO
from . import compat
from .curves import key_points
from .playback import actions_for, slot_for
from .values import Values, bone_path, read_values

_SAME_SCALE = 1e-3  # importers leave about a hundredth of this as noise


def rest_scales(armature: Object) -> Floats:
    """Each pose bone's scale (B, 3) when the rig is at rest.

    An edit bone cannot be scaled or mirrored, so importers leave a joint's scale in the pose. A
    scale that never changes is therefore taken as part of the rig. Of any other, only its sign is.
    """
    bones = armature.pose.bones
    flat = np.empty(3 * len(bones), np.float32)
    bones.foreach_get("scale", flat)
    present, scales = flat.reshape(-1, 3), np.ones((len(bones), 3))
    scaled = (np.abs(present - 1) > _SAME_SCALE).any(axis=1)
    scaled &= (np.abs(present) > ZERO).all(axis=1)  # a scale of 0 only hides a part
    if not scaled.any() or any(bone.inherit_scale != "FULL" for bone in armature.data.bones):
        return scales  # a rig with custom Inherit Scale was not imported, so its scales are poses
    changing = _changing_scales(armature)
    for bone in np.flatnonzero(scaled).tolist():
        changes = f"{bone_path(bones[bone].name)}.scale" in changing
        scales[bone] = np.sign(present[bone]) if changes else present[bone]
    return scales


def rest_scale_values(armature: Object) -> Values:
    """The `rest_scales` that are not 1, by data path."""
    pairs = zip(armature.pose.bones.keys(), rest_scales(armature).tolist(), strict=True)
    return {f"{bone_path(name)}.scale": scale for name, scale in pairs if scale != [1, 1, 1]}


def _changing_scales(armature: Object) -> set[str]:
    """The data paths of the scales that a driver or any of the rig's actions may change."""
    drivers = armature.animation_data.drivers if armature.animation_data else ()
    paths = {curve.data_path for curve in drivers}
    for action in actions_for(armature):
        curves = compat.curves(action, slot_for(armature, action)[0])
        scales = [curve for curve in curves if curve.data_path.endswith(".scale")]
        present = read_values(armature, {curve.data_path for curve in scales})
        for curve in (curve for curve in scales if curve.data_path in present):
            change = key_points(curve)[:, 1] - present[curve.data_path][curve.array_index]
            if np.abs(change).max(initial=0.0) > _SAME_SCALE:
                paths.add(curve.data_path)
    return paths
