"""Takes the jump out of a clip's first frames, where a robot would have to start at top speed."""

import numpy as np

from ...motion import Clip
from ...motion.arrays import GROUND, length
from ...motion.resample import at_frames
from ...notes import FRAMES, info

_LONGEST_JUMP, _SETTLED_TIME = 0.07, 0.2  # s
_JUMP_SPEED = 6.0  # m/s of the fastest joint, for a person
_JUMP, _UNSETTLED = 3.0, 1.5  # times the largest step of the settled frames


def without_opening_jump(clip: Clip, size: float) -> Clip:
    """The clip of a body of this `size`, with any jump at its start replaced by the pose after it.

    Some converters insert a T-pose and then smooth the file, which smears it over a few frames.
    """
    jump_frames = max(round(_LONGEST_JUMP * clip.fps), 1)
    start = clip[: jump_frames + round(_SETTLED_TIME * clip.fps) + 2]
    steps = length(np.diff(start.positions(), axis=0)).max(axis=1)
    settled = steps[jump_frames:].max(initial=0)
    if not settled or steps[0] < max(_JUMP * settled, _JUMP_SPEED * size / clip.fps):
        return clip
    first = int((steps <= _UNSETTLED * settled).argmax())
    held = at_frames(clip, np.maximum(np.arange(len(clip)), first).astype(float), clip.fps)
    # The body keeps travelling as it does after the jump, or a walk would start with a jolt.
    root = held.root_positions.copy()
    root[:first] += np.outer(np.arange(-first, 0), (root[first + 1] - root[first]) * GROUND)
    text = f"The source opens with a jump on {FRAMES}, so the robot starts in the pose after it"
    return held.replace(
        root_positions=root, notes=[info("opening_jump_removed", text, frames=[(0, first)])]
    )
