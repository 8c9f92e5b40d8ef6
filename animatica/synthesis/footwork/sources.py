"""What each reference is good for: travelling, standing, or only its own action."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...motion import Clip
from ...motion.arrays import Bools, length
from ...solve.contacts import FootContacts, stances
from ...solve.footsteps import stance_phases
from ..graph.motion_graph import MotionGraph
from ..options import SynthesisSegment
from ..pace import Pace

_STANDING_SHARE = 0.6  # of its frames, on which a reference that stands has both feet down
_CALM_SPEED = 0.3  # m/s for a person: in an idle, no joint gets faster for long
_LEVEL_FLOOR = 0.12  # metres for a person: a gait whose stances differ by more climbs


@dataclass(frozen=True, eq=False)
class SegmentSource:
    """A segment's reference with its graph, and the segment's `frames` and least `blend` in."""

    segment: SynthesisSegment
    graph: MotionGraph
    frames: int
    blend: int

    @property
    def reference(self) -> Clip:
        assert self.segment.reference
        return self.segment.reference

    @cached_property
    def pace(self) -> Pace:
        return Pace.of(self.reference, self.graph.actor)

    @property
    def travels(self) -> bool:
        return self.pace.speed > 0

    @cached_property
    def stands(self) -> bool:
        """Whether it mostly stands on both feet, so that steps can be put under it."""
        if self.travels:
            return False
        on_both_feet = self.contacts.down.all(axis=1) & is_upright(self.contacts)
        return bool(on_both_feet.mean() > _STANDING_SHARE)

    @cached_property
    def is_idle(self) -> bool:
        """Whether it stands and does nothing much, so that it can fill any wait."""
        graph = self.graph
        speeds = length(np.diff(graph.positions, axis=0)) * graph.clip.fps
        is_calm = np.quantile(speeds.max(axis=1), 0.9) < _CALM_SPEED * graph.actor.size
        return self.stands and bool(is_calm)

    @cached_property
    def contacts(self) -> FootContacts:
        assert self.graph.actor.legs
        return FootContacts(self.graph.clip, self.graph.actor.legs, self.graph.floor, np.zeros(3))

    @cached_property
    def is_level_gait(self) -> bool:
        """Whether it takes whole strides over a level floor, and may be cut up."""
        feet = self.contacts
        levels = [feet.heights[start:stop, leg].min() for leg, start, stop in stances(feet.down)]
        is_level = not levels or np.ptp(levels) < _LEVEL_FLOOR
        is_on_its_feet = feet.upright.any(axis=1).mean() > 0.9
        has_strides = np.diff(stance_phases(feet), axis=0).sum(axis=0).min() >= 2  # with each foot
        is_gait = self.travels and not self.segment.plays_whole
        return is_gait and bool(is_level and is_on_its_feet and has_strides)


def is_upright(feet: FootContacts) -> Bools:
    """The frames (T,) on which a body stands or squats, and does not sit, kneel or lie."""
    return feet.upright.all(axis=1) & ~feet.seated
