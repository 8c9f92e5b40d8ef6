"""Contact detection beyond the feet: which parts of a humanoid lie on the floor, or on a seat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.shape.volume import BodyVolume
from ..motion.arrays import Bools, Floats, Y, length, smoothstep
from ..motion.filters import close_gaps, derivative, gaussian_filter, runs
from .foot_motion import STILL_SPEED, FootMotion
from .surfaces import BodySurface
from .whole_body.poses import Poses

# In metres, for a person. A part that is no higher than the first height touches: a mesh shows its
# surface better than proportions do. Up to the second height it is about to.
_TOUCHING_FITTED, _TOUCHING_ESTIMATED, _APPROACHING = 0.03, 0.05, 0.16
_CLOSED, _OPEN = 0.6, 2.0  # times the touching height: a gap fades from 0 to its true size
_SMOOTHING = 0.03  # s
_SHORTEST_REST = 0.12  # s


@dataclass(frozen=True, eq=False)
class PartContact:
    """One part's contact over T frames. Lengths are in metres for a person.

    closeness  (T,) 1 while it touches, falling to 0 as it leaves
    gaps       (T,) the height of its surface over the floor: 0 while it touches, or a seat's
    path       (T, 3) of its pivot, relative to the ground
    resting    (T,) whether it touches and is still
    """

    closeness: Floats
    gaps: Floats
    path: Floats
    resting: Bools

    @property
    def grip(self) -> Floats:
        """The share (T,) of its weight that a task on it gets. It is slight until it touches."""
        return self.closeness**3


class BodyContacts:
    """The contacts of a humanoid in the clip of its `feet`, against their floor."""

    def __init__(self, volume: BodyVolume, feet: FootMotion) -> None:
        self.volume, self.feet = volume, feet
        self.surface = BodySurface(volume, feet.clip)
        self.poses = Poses(feet.clip, self.surface.joints)

    @cached_property
    def parts(self) -> dict[str, PartContact]:
        """The contact of each of `BodySurface.sites` that comes near the floor or sits."""
        contacts = {name: self._contact(name) for name in self.surface.sites}
        return {name: contact for name, contact in contacts.items() if contact}

    def _contact(self, name: str) -> PartContact | None:
        feet, site, size = self.feet, self.surface.sites[name], self.volume.size
        fps, sits = feet.clip.fps, name == "seat" and feet.seated.any()
        heights = site.heights(self.poses, np.inf if sits else feet.floor + _APPROACHING * size)
        heights = (heights - feet.floor) / size
        if heights.min() > _APPROACHING and not sits:
            return None
        heights = heights if sits else np.minimum(heights, 2 * _APPROACHING)
        touching = _TOUCHING_FITTED if self.volume.is_fitted else _TOUCHING_ESTIMATED
        closeness = smoothstep((_APPROACHING - heights) / (_APPROACHING - touching))
        gaps = heights * smoothstep((heights / touching - _CLOSED) / (_OPEN - _CLOSED))
        ground_travel = np.outer(np.arange(len(heights)) / fps, feet.treadmill)
        path = (self.poses.point(site.joint, site.pivot) - ground_travel - feet.floor * Y) / size
        speeds = length(derivative(gaussian_filter(path, _SMOOTHING * fps), fps))
        resting = close_gaps(
            (heights < 1.3 * touching) & (speeds < STILL_SPEED), 2 * _SMOOTHING * fps
        )
        for start, stop in runs(resting):
            resting[start:stop] = stop - start > _SHORTEST_REST * fps
        if sits:
            closeness, resting = np.maximum(closeness, feet.seated), resting | feet.seated
        return PartContact(closeness, gaps, path, resting)
