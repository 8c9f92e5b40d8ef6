"""How deep a take's limbs may be in its body, and its surface in the floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.shape.volume import BodyVolume
from ..motion import Clip
from ..motion.arrays import Bools, Floats
from ..motion.filters import envelope
from .surfaces import BodySurface
from .whole_body.collisions import CollisionModel, Pair
from .whole_body.poses import Poses
from .whole_body.weights import Weights

_AROUND_KEYS = 0.15  # seconds for which a key's own overlap is allowed, before it fades out


@dataclass(frozen=True, eq=False)
class Keyed:
    """What the animator has set in a take: local `rotations` and world `positions`, each (T, J)."""

    rotations: Bools
    positions: Bools


class AllowedOverlap:
    """The overlap that is meant: that of the character as modelled, its references and its keys.

    The `references` stand on a floor at height 0. The take's `floor` (T,) may be at any height.
    """

    def __init__(
        self,
        take: Clip,
        volume: BodyVolume,
        references: Sequence[Clip],
        floor: Floats,
        keyed: Keyed,
    ) -> None:
        self._take, self._volume, self._references = take, volume, references
        self._floor, self._keyed, self._tolerance = floor, keyed, Weights(volume.size).soft_tissue
        self.model, self.surface = CollisionModel(volume, take), BodySurface(volume, take)
        self.poses = Poses(take, self.model.joints)
        self._by_pair: dict[Pair, Floats] = {}

    def depths(self, pair: Pair) -> Floats:
        """How deep (T, S) each sphere of a limb may be in an obstacle."""
        if pair not in self._by_pair:
            examples = [self.model.depths(poses, pair) for poses in self._reference_poses]
            meant = np.vstack([self.model.built_in_depths(pair), *examples]).max(axis=0)
            is_keyed = self._keyed.rotations[:, self.model.sphere_joints(pair[0])[0], None]
            in_keys = self._around_keys(self.model.depths(self.poses, pair) * is_keyed)
            self._by_pair[pair] = np.maximum(meant, in_keys) + self._tolerance
        return self._by_pair[pair]

    @cached_property
    def floors(self) -> Floats:
        """The least height (T, S) of each of the body's surfaces."""
        meant = np.zeros(len(self.surface.all))
        for clip, poses in zip(self._references, self._reference_poses, strict=True):
            meant = np.maximum(
                meant, BodySurface(self._volume, clip).depths(poses, 0.0).max(axis=0)
            )
        in_keys = self._around_keys(self._floor_depths * self._placed()[:, self.surface.joints])
        return self._floor[:, None] - np.maximum(meant, in_keys) - self._tolerance

    def under_floor(self) -> Floats:
        """How much farther (T, S) than allowed each surface of the take is under the floor."""
        if self._floor_depths.max() <= self._tolerance:  # no need to measure the references
            return np.zeros(self._floor_depths.shape)
        return np.maximum(self._floor_depths - (self._floor[:, None] - self.floors), 0.0)

    def in_body(self, pair: Pair) -> Bools:
        """The frames (T,) on which a limb of the take is deeper in an obstacle than allowed."""
        depths = self.model.depths(self.poses, pair)
        if depths.max() <= self._tolerance:
            return np.zeros(len(depths), bool)
        return (depths > self.depths(pair)).any(axis=1)

    @cached_property
    def _floor_depths(self) -> Floats:
        """How far (T, S) each surface of the take is under the floor, or 0."""
        highest = float(self._floor.max())
        under_highest = self.surface.depths(self.poses, highest)
        return np.maximum(under_highest - (highest - self._floor[:, None]), 0.0)

    @cached_property
    def _reference_poses(self) -> list[Poses]:
        return [Poses(clip, self.model.joints) for clip in self._references]

    def _placed(self) -> Bools:
        """The joints (T, J) that a pin, or a key pose with a position, has put where they are."""
        rotations, placed = self._keyed.rotations, self._keyed.positions.copy()
        pinned = placed.copy()
        pinned[:, 0] = False  # legs can bend under a pinned root, but a pinned foot takes its toes
        for joint, parent in enumerate(self._take.skeleton.parents[1:], start=1):
            pinned[:, joint] |= pinned[:, parent]
            placed[:, joint] |= placed[:, parent] & rotations[:, joint]
        return placed | pinned

    def _around_keys(self, depths: Floats) -> Floats:
        """Depths (T, S) on keyed frames, spread over the frames that lead into them and out."""
        return envelope(depths, _AROUND_KEYS * self._take.fps) if depths.any() else depths
