"""A take's footsteps as pose markers on its action."""

from bpy.types import Action

from ....motion import Clip
from ....motion.arrays import Floats
from ....solve.footsteps import Footstep, footsteps

_PREFIX = "Footstep "  # followed by "left", "right", or for an animal the foot's bone


def mark_footsteps(action: Action | None, take: Clip, frames: Floats) -> None:
    """Mark where each foot comes down, on the action's `frames` (T,) that the take covers.

    Our markers of an earlier take on those frames are removed. The user's own stay.
    """
    assert action
    for marker in list(action.pose_markers):
        is_covered = take.loop or frames[0] <= marker.frame <= frames[-1]
        if marker.name.startswith(_PREFIX) and is_covered:
            action.pose_markers.remove(marker)
    for step in footsteps(take):
        action.pose_markers.new(_PREFIX + step.foot).frame = round(frames[step.frame])


def marked_footsteps(action: Action, first: int, last: int) -> list[Footstep]:
    """The footsteps that an action's markers show on these frames, counted from the `first`."""
    ours = (each for each in action.pose_markers if each.name.startswith(_PREFIX))
    marks = sorted((each.frame, each.name.removeprefix(_PREFIX)) for each in ours)
    return [Footstep(frame - first, foot) for frame, foot in marks if first <= frame <= last]
