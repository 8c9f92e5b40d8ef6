"""An armature as something to retarget onto, wherever it stands in its scene."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import merged
from ..body.tree import at_rest
from ..errors import AnimaticaError
from ..formats.source import with_declared_roles
from ..motion import Clip, Skeleton, quat, space
from ..motion.arrays import Floats
from ..motion.axes import GROUND, Y
from ..retargeting import retarget
from . import timeline
from .rest_placement import rest_placement
from .rig import Rig, scene_to_clip
from .sampling import sample
from .state import posed
from .zero_scale import at_full_size

_MOST_FRAMES = 600  # of a rig's own motion that are sampled to see how it stands


@dataclass(frozen=True)
class Stand:
    """The place on the floor where a rig rests, and the turn from +Z to where it faces."""

    place: Floats
    turn: Floats

    @classmethod
    def of(cls, person: Humanoid | None, origin: Floats) -> "Stand":
        """`person` is the rig at rest, and `origin` the armature object's, in the clip's space."""
        if person is None or person.facing is None:
            return cls(origin, quat.IDENTITY)
        on_the_ground = abs(person.skeleton.rest_positions[:, 1].min()) < 0.3 * person.leg_length
        return cls(origin * GROUND if on_the_ground else origin, quat.about(Y, person.facing))

    def leave(self, clip: Clip) -> Clip:
        """The clip as if its rig stood at the origin, facing +Z."""
        return space.turned(space.shifted(clip, -self.place), quat.inv(self.turn))

    def enter(self, clip: Clip) -> Clip:
        return space.shifted(space.turned(clip, self.turn), self.place)


@dataclass(frozen=True)
class Target:
    """Plain data. `body` is moved to the origin, and is a clip if its rest pose is no human one."""

    body: Clip | Skeleton
    stand: Stand

    @classmethod
    def of(
        cls, armature: Object, roles: Mapping[str, str], declared: Mapping[str, str] | None = None
    ) -> "Target":
        """`roles` are the user's corrections, and `declared` the humanoid map of the rig's file."""
        with posed(armature), at_full_size(armature):
            skeleton = rest_skeleton(armature)
            origin = origin_of(armature, skeleton)
        resting = with_declared_roles(Clip.at_rest(skeleton), declared or {})
        roles = merged(resting.skeleton.roles, roles)
        skeleton = resting.skeleton.with_roles(roles)
        person = Humanoid.find(skeleton)
        stand = Stand.of(person, origin)
        if person and not person.stands:
            start, end = timeline.default_range(armature)
            with suppress(AnimaticaError):  # it has no motion either
                frames = start, min(end, start + _MOST_FRAMES)
                shown = sample(armature, frames, root=skeleton.names[0])
                shown = shown.replace(skeleton=shown.skeleton.with_roles(roles))
                return cls(space.shifted(shown, -stand.place), stand)
        return cls(skeleton.shifted(-stand.place), stand)

    def receive(self, clip: Clip) -> Clip:
        """The clip on this rig, played from where the rig stands. Any thread may call this."""
        return self.stand.enter(retarget(clip, self.body))


def _placement(armature: Object) -> Floats:
    return scene_to_clip(timeline.scene_of(armature)) @ np.array(armature.matrix_world)


def origin_of(armature: Object, skeleton: Skeleton) -> Floats:
    """Where the object was when the skeleton was taken from it. It may have moved since."""
    rig, placement = Rig.of(armature), _placement(armature)
    if skeleton.names[0] not in rig.index:  # the object is the pelvis
        return skeleton.offsets[0] * GROUND
    from_origin = placement[:3, :3] @ rig.rest[rig.index[skeleton.names[0]], :3, 3]
    return skeleton.offsets[0] - from_origin


def rest_skeleton(armature: Object) -> Skeleton:
    """The deform bones at rest in the world, from the pelvis down. The rig needs no animation."""
    rig = Rig.of(armature)
    return at_rest(rig.bones(armature, rest_placement(armature, rig, _placement(armature))))
