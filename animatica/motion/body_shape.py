"""`BodyShape`: the outline of a character's mesh, which a skeleton may carry."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from .arrays import Floats


@dataclass(frozen=True, eq=False)
class BodyShape:
    """The outermost points (N, 3) of the mesh that each joint moves, by joint name.

    Points are in metres from their joint, along the world's axes in the rest pose.

    skin         of the vertices that the joint weighs most on
    attachments  of rigid meshes that hang from the joint, such as a helmet or a sword
    """

    skin: Mapping[str, Floats]
    attachments: Mapping[str, Floats]

    @cached_property
    def fingerprint(self) -> Hashable:
        """A value that is equal for equal shapes."""
        by_joints = self.skin, self.attachments
        return tuple(tuple((joint, p.tobytes()) for joint, p in each.items()) for each in by_joints)

    def transformed(self, matrix: Floats) -> BodyShape:
        """The shape with each point multiplied by a matrix (3, 3), as a row vector."""
        skin, attachments = (
            {joint: points @ matrix for joint, points in by_joint.items()}
            for by_joint in (self.skin, self.attachments)
        )
        return BodyShape(skin, attachments)
