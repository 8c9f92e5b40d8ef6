"""An armature as a target for retargeting, wherever it stands in its scene."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from bpy.types import Object

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.roles import SIDES, with_role_map
from ..body.humanoid.virtual_joints import completed
from ..errors import AnimaticaError
from ..formats.source import with_declared_roles
from ..motion import Clip, Skeleton, quat, space
from ..motion.arrays import GROUND, Floats, Y
from ..motion.body_shape import BodyShape
from ..progress import Progress
from ..retargeting.options import FitOptions
from ..retargeting.pipeline import retarget_with
from .mesh_outline import read_outline
from .rest_pose import (
    current_placement,
    origin_when_sampled,
    rest_bones,
    rest_placement,
    rest_skeleton,
)
from .rig import ArmatureRig
from .sampling.sampler import sample
from .scene import timeline
from .scene.state import showing_pose
from .scene.zero_scale import at_full_size

_MAX_SAMPLED_FRAMES = 600  # of a rig's own motion, which is sampled only to see how it stands
_ON_THE_GROUND = 0.3  # of the leg's length: a lowest joint this near height 0 stands on it


def find_person(skeleton: Skeleton, origin: Floats) -> Humanoid | None:
    """The completed humanoid of a rig whose object is at `origin` (3,), or None if it is none."""
    try:
        return completed(skeleton, floor=origin[1])
    except NotHumanoid:
        return None


def with_arm_ends(skeleton: Skeleton, armature: Object, person: Humanoid | None) -> Skeleton:
    """A rig's skeleton, with a shape that shows where any arms of one bone point.

    Joints alone do not show that. The shape is that of the meshes, or else those bones' tails.
    """
    if person is None or not person.virtual:
        return skeleton
    rig = ArmatureRig.of(armature)
    placement = rest_placement(armature, rig, current_placement(armature))
    if skeleton.shape is None:
        skeleton = read_outline(armature, rig).put_on(skeleton, placement[:3, :3])
    shape, bones = skeleton.shape or BodyShape({}, {}), rest_bones(armature, rig, placement)
    arms = {person.role_names[side + "UpperArm"] for side in SIDES}
    tails = {
        name: (bones.tails - bones.heads)[[bones.index(name)]]
        for name in arms - {*shape.skin, *shape.attachments}
    }
    return replace(skeleton, shape=BodyShape({**shape.skin, **tails}, shape.attachments))


@dataclass(frozen=True)
class GroundPlacement:
    """Where on its floor a rig rests (3,), and the rotation (4,) from +Z to where it faces."""

    position: Floats
    rotation: Floats

    @classmethod
    def of(cls, person: Humanoid | None, origin: Floats) -> "GroundPlacement":
        """The placement of a rig at rest, whose object is at `origin` (3,) in a clip's space."""
        if person is None or person.facing is None:
            return cls(origin, quat.IDENTITY)
        lowest = person.skeleton.rest_positions[:, 1].min()
        on_the_ground = abs(lowest) < _ON_THE_GROUND * person.leg_length
        return cls(origin * GROUND if on_the_ground else origin, quat.about(Y, person.facing))

    def to_origin(self, clip: Clip) -> Clip:
        """The clip as if its rig stood at the origin, facing +Z."""
        return space.turned(space.shifted(clip, -self.position), quat.inv(self.rotation))

    def from_origin(self, clip: Clip) -> Clip:
        """A clip that was made at the origin, moved and rotated to where the rig stands."""
        return space.shifted(space.turned(clip, self.rotation), self.position)


@dataclass(frozen=True)
class TargetRig:
    """What retargeting needs to know of an armature, as plain data.

    `body` is its skeleton, moved to the origin. If that does not stand like a person at rest,
    `body` is some of its own motion instead.
    """

    body: Clip | Skeleton
    placement: GroundPlacement

    @classmethod
    def of(
        cls, armature: Object, roles: Mapping[str, str], declared: Mapping[str, str] | None = None
    ) -> "TargetRig":
        """Read an armature. The user's humanoid `roles` overrule those `declared` in its file."""
        with showing_pose(armature), at_full_size(armature):
            skeleton = rest_skeleton(armature, with_shape=True)
            origin = origin_when_sampled(armature, skeleton)
            resting = with_declared_roles(Clip.at_rest(skeleton), declared or {})
            skeleton = with_role_map(resting.skeleton, roles)
            person = find_person(skeleton, origin)
            skeleton = with_arm_ends(skeleton, armature, person)
        placement = GroundPlacement.of(person, origin)
        if person and not person.stands:
            start, end = timeline.default_range(armature)
            with suppress(AnimaticaError):  # it has no motion either
                frames = start, min(end, start + _MAX_SAMPLED_FRAMES)
                motion = sample(armature, frames, root=skeleton.names[0])
                motion = motion.replace(skeleton=motion.skeleton.with_roles(skeleton.roles))
                return cls(space.shifted(motion, -placement.position), placement)
        return cls(skeleton.shifted(-placement.position), placement)

    def receive(
        self, clip: Clip, options: FitOptions | None = None, progress: Progress | None = None
    ) -> Clip:
        """The clip retargeted onto this rig, from where it stands. Any thread may call this."""
        moved = retarget_with(clip, self.body, options or FitOptions(), progress)
        return self.placement.from_origin(moved)
