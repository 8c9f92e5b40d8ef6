"""Brings any humanoid's clip into the library's one form: clean, on SOMA-30, at 30 fps."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...body.humanoid import NotHumanoid
from ...body.humanoid.virtual_joints import completed
from ...body.standard import SOMA30
from ...cleanup import clean
from ...errors import AnimaticaError
from ...motion import Clip, loops
from ...motion.arrays import GROUND, length
from ...motion.blending import body_size
from ...motion.resample import resample, resample_loop
from ...progress import Progress
from ...retargeting.pipeline import retarget_resting_fingers
from ...solve.contacts import detect_contacts
from ..body import FPS, library_legs

_MIN_FRAMES = 4  # at `FPS`: anything shorter is a pose
# A keyed cycle may be saved a few frames short. It is this brief, and its ends are this alike:
_NEAR_CYCLE_SECONDS = 2.0
_NEAR_CYCLE_GAP = 0.03  # body sizes, on average over the joints
_CYCLE_FRAMES = 90  # a shorter cycle is repeated, so that it can be measured and cut like a capture


@dataclass(frozen=True)
class Prepared:
    """A clip in the library's form. A cycle has its `period` in frames, and may be repeated."""

    clip: Clip
    period: int | None


def prepare(clip: Clip, progress: Progress, repair: bool = True) -> Prepared:
    """The clip repaired and retargeted. A walk on the spot is given the travel that its feet show.

    Raises for a body that is no humanoid, and for a single pose.
    """
    try:
        completed(clip)
    except NotHumanoid as reason:
        raise AnimaticaError(f"the library holds only humanoids: {reason}") from None
    if (len(clip) - 1) / clip.fps * FPS < _MIN_FRAMES - 1:
        raise AnimaticaError("it is a pose, and the library holds only motion")
    if loops.period(clip) is None and _nearly_closes(clip):
        clip = loops.match_loop_ends(loops.close_loop(clip, GROUND, False), GROUND, False)
    if period := loops.period(clip):
        clip = resample_loop(loops.repeated(clip, period, 0, period + 1), FPS)
    else:
        clip = resample(clip, FPS)
    if repair or clip.missing:
        clip = clean(clip, progress=progress)
    clip = retarget_resting_fingers(clip, SOMA30, progress)
    if period:
        period = len(clip) - 1
        rounds = ceil(_CYCLE_FRAMES / period) + 1 if period < _CYCLE_FRAMES else 1
        clip = loops.repeated(clip, period, 0, rounds * period + 1, accumulate=True)
    treadmill = detect_contacts(clip, library_legs()).treadmill
    travel = np.arange(len(clip))[:, None] * treadmill / FPS
    return Prepared(Clip(SOMA30, clip.rotations, clip.root_positions - travel, FPS), period)


def _nearly_closes(clip: Clip) -> bool:
    """Whether a brief clip stays on its spot, moves, and ends almost in its first pose."""
    if not 5 <= len(clip) <= _NEAR_CYCLE_SECONDS * clip.fps or clip.missing:
        return False
    positions = clip.positions()
    gaps = length(positions - positions[0]).mean(axis=1) / body_size(clip)
    return bool(gaps[-1] < min(_NEAR_CYCLE_GAP, gaps.max() / 5))
