"""Applies a performance's beats to its rough clip: rests, grounding, repair, fists."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM
from ...body.legs import human_legs
from ...body.standard import SMPLX22, SMPLX52
from ...cleanup import Defect, check, repair
from ...cleanup.defects import at_least, defects_warning
from ...motion import Clip, Skeleton, quat
from ...motion.arrays import Y, Z
from ...motion.filters import fade_weights
from ...notes import Note, warning
from ...solve.contacts import detect_contacts
from ...words import count
from ..beats import Beats, phase_mask, side_masks
from ..performance import MAIN, Performance
from .beat_detection import detect_beats
from .grounding import place_on_ground

# Defects of the feet and floor are not repaired, since the beats decide those.
_REPAIRED_DEFECTS = ("pop", "jitter", "root_jump", "impossible_pose")
_REST_FADE, _FIST_FADE = 0.5, 0.2  # seconds of blending round each beat

_FINGERS = range(len(SMPLX22), len(SMPLX52))
_FINGER_CURL = {"1": 1.35, "2": 1.6, "3": 1.1}  # radians in a fist, by the knuckle's number
_THUMB_CURL = 0.55  # radians at each knuckle


def finish_external_clip(clip: Clip, beats: Beats | None) -> Performance:
    """Finish a clip from another estimator, such as GVHMR. Beats are detected if none are given."""
    legs = human_legs(Humanoid.of(clip))
    labels = [clip.contacts.get(clip.skeleton.names[j]) for j in (*legs.joints[:, 2], *legs.toes)]
    if any(flags is None for flags in labels):
        down = detect_contacts(clip, legs).down
    else:
        down = np.reshape(np.array(labels), (2, 2, -1)).any(axis=0).T
    beats = beats or detect_beats(clip, down)
    clip = clip.replace(notes=tuple(map(_once_grounded, clip.notes)))
    return Performance(MAIN, finish_clip(clip, beats)[0], beats)


def finish_clip(clip: Clip, beats: Beats, first_frame: int = 0) -> tuple[Clip, float]:
    """Ground and repair a clip, and add its rests and fists. Also returns its floor's old height.

    A note names the worst defect that remains, counting frames from `first_frame`.
    """
    clip, floor = place_on_ground(_blend_to_rest_pose(clip, beats), beats)
    defects = check(clip)
    if repairable := [defect for defect in defects if defect.kind in _REPAIRED_DEFECTS]:
        repaired = repair(clip, only=repairable)
        clip, defects = repaired.clip.replace(notes=clip.notes), repaired.after
    if clear := [defect for defect in at_least("medium", defects) if defect.kind != "floor_gap"]:
        clip = clip.noting(_defects_note(clear).shifted(first_frame))
    return _with_fists(clip, beats), floor


def _once_grounded(note: Note) -> Note:
    """A reader's note, less its advice to capture the file."""
    if note.code != "pelvis_at_origin":
        return note
    return warning(note.code, "The file has no travel, so the body stays about on the spot")


def _defects_note(defects: list[Defect]) -> Note:
    """A warning that counts the defects and names the largest."""
    worst = max(defects, key=lambda defect: defect.size)
    opening = f"The capture has {count(len(defects), 'clear defect')}; at worst"
    return defects_warning("capture_defects", opening, worst, len(defects))


def _blend_to_rest_pose(clip: Clip, beats: Beats) -> Clip:
    """Blend into the rest pose during the `rest` beats, with no change to the root's heading."""
    resting = phase_mask(beats.rests, len(clip), "rest")
    if not resting.any():
        return clip
    rest = quat.identity(*clip.rotations.shape[:2])
    rest[:, 0] = quat.about(Y, quat.twist(clip.rotations[:, 0], Y))
    weights = fade_weights(resting, _REST_FADE * clip.fps)[:, None]
    return clip.replace(rotations=quat.slerp(clip.rotations, rest, weights))


def _with_fists(clip: Clip, beats: Beats) -> Clip:
    """Add SMPL-X finger joints that close during the `fists` beats.

    With no such beats no fingers are added, so that a target rig's fingers stay as they are.
    """
    if not beats.fists:
        return clip
    body, hands = clip.skeleton, Humanoid.of(clip).limbs(ARM)[:, 2]
    closed = [
        fade_weights(hand, _FIST_FADE * clip.fps) for hand in side_masks(beats.fists, len(clip)).T
    ]
    parents, curls = list(body.parents), []
    for joint in _FINGERS:
        name, parent = SMPLX52.names[joint], SMPLX52.parents[joint]
        side, sign = (1, -1) if name.startswith("right") else (0, 1)
        parents.append(parent - _FINGERS[0] + len(body) if parent in _FINGERS else hands[side])
        axis, angle = (Y, _THUMB_CURL) if "thumb" in name else (-Z, _FINGER_CURL[name[-1]])
        curls.append(quat.about(axis, sign * angle * closed[side]))
    names = [*body.names, *(SMPLX52.names[joint] for joint in _FINGERS)]
    skeleton = Skeleton(names, parents, np.concatenate([body.offsets, SMPLX52.offsets[_FINGERS]]))
    rotations = np.concatenate([clip.rotations, np.stack(curls, axis=1)], axis=1)
    return clip.replace(skeleton=skeleton, rotations=rotations)
