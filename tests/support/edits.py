"""Edits of a clip, as the verbs hand them to a format's `rewrite`."""

import numpy as np

from animatica.formats.preserving.edits import TakeEdit
from animatica.motion import quat
from animatica.motion.resample import at_frames, resample

REPAIRED = slice(3, 6)


def unchanged(clip, action=None):
    return TakeEdit(action, clip, clip)


def repaired(clip, action=None, joints=(1,), axis=(1.0, 0, 0), lift=0.02):
    """On the `REPAIRED` frames, these joints turn by 0.2 radians and the root is lifted."""
    rotations, positions = clip.rotations.copy(), clip.root_positions.copy()
    for joint in joints:
        rotations[REPAIRED, joint] = quat.mul(rotations[REPAIRED, joint], quat.about(axis, 0.2))
    positions[REPAIRED, 1] += lift
    return TakeEdit(action, clip, clip.replace(rotations=rotations, root_positions=positions))


def resampled(clip, action=None):
    return TakeEdit(action, clip, resample(clip, 50))


def new_take(clip, action=None):
    """The motion backwards, 7 frames longer, drifting and turning by more than a whole turn."""
    take = at_frames(clip, np.linspace(len(clip) - 1, 0, len(clip) + 7), clip.fps)
    ramp, rotations = np.linspace(0, 1, len(take)), take.rotations.copy()
    rotations[:, 0] = quat.mul(quat.about((0, 1.0, 0), 7 * ramp), rotations[:, 0])
    positions = take.root_positions + ramp[:, None] * (0.5, 0, 1)
    edited = take.replace(rotations=rotations, root_positions=positions)
    return TakeEdit(action, clip, edited, is_new_take=True)


EDITS = [repaired, resampled, new_take]


def codes(encoded):
    return [note.code for note in encoded.notes]
