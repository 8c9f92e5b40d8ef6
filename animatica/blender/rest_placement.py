"""Where an armature object stands when its rig is at rest."""

import numpy as np
from bpy.types import Object

from ..body.humanoid import Humanoid
from ..body.humanoid.t_pose import upright_turn
from ..body.tree import at_rest
from ..motion import matrices, quat
from ..motion.arrays import Floats
from .rig import Rig
from .skin import rest_points, skinned_meshes

_MOST_LEAN = 5  # degrees: a pelvis whose own axis is this near the body's is taken to be upright
_THICKEST_SOLE = 0.15  # of the leg: a mesh that reaches farther below the joints is no foot


def rest_placement(armature: Object, rig: Rig, placement: Floats) -> Floats:
    """The matrix from the armature's space to a clip's at rest, given the one on some frame.

    They are the same, unless the object is the pelvis. Then its transform is part of the pose, and
    the rest pose is the body standing upright on the floor below it.
    """
    person = (
        Humanoid.find(at_rest(rig.bones(armature, placement))) if rig.object_is_pelvis else None
    )
    if person is None or not person.stands:
        return placement
    from_pelvis = person.skeleton.rest_positions - placement[:3, 3]
    own_axes = quat.rotate(quat.inv(matrices.orientation(placement)), from_pelvis)
    turn = upright_turn(own_axes, person.roles, _MOST_LEAN)
    upright = matrices.compose(placement[:3, 3], turn, matrices.scales(placement))
    lowest = quat.rotate(turn, own_axes)[:, 1].min()
    skin = [
        (rest_points(mesh, armature) @ upright[1, :3]).min() for mesh in skinned_meshes(armature)
    ]
    soles = [height for height in skin if height > lowest - _THICKEST_SOLE * person.leg_length]
    upright[1, 3] = -np.min([lowest, *soles])
    return upright
