"""One bone over many frames, as the solver sees it."""

from dataclasses import dataclass

import numpy as np

from ..motion import matrices, quat
from ..motion.arrays import Floats, dot, length
from .rig import Rig


@dataclass(frozen=True)
class Basis:
    """A bone's own location (T, 3) and rotation (T, 4): what its channels hold."""

    location: Floats
    rotation: Floats


@dataclass(frozen=True)
class Pose:
    """In the armature's space: head (T, 3), turn from rest (T, 4) and mean scale (T, 1)."""

    position: Floats
    turn: Floats
    scale: Floats | float = 1.0

    def taken_along(self, before: "Pose", after: "Pose", turning: bool = True) -> "Pose":
        """This pose once its carrier has moved from `before` to `after`."""
        change = quat.mul(after.turn, quat.inv(before.turn))
        position = after.position + quat.rotate(change, self.position - before.position)
        return Pose(position, quat.mul(change, self.turn) if turning else self.turn, self.scale)


Poses = dict[int, Pose]


class Evaluated(Poses):
    """Poses from Blender's matrices (T, B, 4, 4), each worked out when first asked for."""

    def __init__(self, rig: Rig, shown: Floats) -> None:
        super().__init__()
        self._rig, self._shown = rig, shown

    def __missing__(self, bone: int) -> Pose:
        self.prepare([bone])
        return self[bone]

    def prepare(self, bones: list[int]) -> None:
        """Work out many at once, which is quicker for a few frames."""
        own = self._shown[:, bones].swapaxes(0, 1).astype(float)
        turns = quat.mul(matrices.orientation(own), quat.inv(self._rig.orientations[bones, None]))
        scales = matrices.scales(own).mean(axis=2, keepdims=True)
        scales[np.abs(scales) < 1e-6] = 1.0
        self.update(zip(bones, map(Pose, own[..., :3, 3], turns, scales), strict=True))


def misses(
    shown: list[Pose], wanted: list[Pose], frames: slice | list[int]
) -> tuple[Floats, Floats]:
    """Each joint's worst distance and angle between shown poses and those frames of the wanted."""
    apart = np.array([a.position - b.position[frames] for a, b in zip(shown, wanted, strict=True)])
    alike = np.array(
        [np.abs(dot(a.turn, b.turn[frames])).min() for a, b in zip(shown, wanted, strict=True)]
    )
    return length(apart).max(axis=1), 2 * np.arccos(np.minimum(alike, 1.0))
