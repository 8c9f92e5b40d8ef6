"""Plants feet again after an edit, such as lowered hips, has moved them out of place."""

import numpy as np

from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats
from ..motion.filters import runs
from ..notes import FRAMES, miss
from .contacts import detect_contacts
from .foot_lock import (
    FADE_TIME,
    FootGoals,
    centred_per_stance,
    corrected_rotations,
    fade_per_foot,
    lock_feet,
    stance_rotation_corrections,
)

_OUT_OF_REACH = 0.01  # metres: a planted foot that stays farther above its place gets a note


def replanted(edited: Clip, original: Clip, foot_targets: Clip, legs: Legs) -> Clip:
    """The `edited` clip with its feet planted as the `original`'s are. Only its legs change.

    The feet go where they are in `foot_targets`: the original, with only those edits that are
    meant to move them. Within a stance they move just as the original's do.
    """
    down, fps = detect_contacts(original, legs).down, edited.fps
    old_ankles, old_rotations = original.world(legs.ankles)
    ankles, rotations = foot_targets.world(legs.ankles)

    spins = quat.to_rotvec(quat.mul(quat.inv(old_rotations[:-1]), old_rotations[1:]))
    corrections = stance_rotation_corrections(rotations, down, spins, np.ones(down.shape))
    rotations = corrected_rotations(rotations, corrections, down, fps)
    turns = quat.mul(rotations, quat.inv(old_rotations))
    moves = quat.rotate(turns[:-1], np.diff(old_ankles, axis=0)) * GROUND
    heights = _heights(foot_targets, legs)
    height_drift = centred_per_stance(heights - _heights(original, legs), down, 1.0)
    heights = heights - fade_per_foot(height_drift, down, FADE_TIME * fps)

    ankle_offsets = (ankles - edited.positions(legs.ankles)) * GROUND
    goals = FootGoals(down, rotations, moves, heights)
    locked = lock_feet(edited, legs, goals, move_root=False, stride_offsets=ankle_offsets)
    gaps = np.where(down, np.abs(_heights(locked, legs) - heights), 0.0).max(axis=1)
    if gaps.max() <= _OUT_OF_REACH:
        return locked
    text = f"A leg falls up to {gaps.max() * 100:.0f} cm short of the ground on {FRAMES}"
    figures = {"distance_m": gaps.max()}
    return locked.noting(
        miss("foot_out_of_reach", text, frames=runs(gaps > _OUT_OF_REACH), figures=figures)
    )


def _heights(clip: Clip, legs: Legs) -> Floats:
    """The height (T, L) of each foot's lowest point."""
    return legs.soles(clip)[..., 1].min(axis=2)
