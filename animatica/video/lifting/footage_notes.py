"""Notes on what a video did not show well enough for its capture to be trusted."""

from collections.abc import Iterator

import numpy as np

from ...motion.arrays import Floats, length, unit
from ...motion.filters import close_gaps, runs
from ...notes import FRAMES, OPTIONS, Note, info, warning
from .. import landmarks as lm
from ..landmarks import PersonLandmarks, PoseEstimate

_MIN_PAN = 0.01  # of the picture's diagonal
_MIN_LOSS = 0.5  # seconds for which a person or a part is not seen
_MIN_TRUNK = 25  # pixels from hips to shoulders
_BYSTANDER = 0.5  # of the most prominent person's size
_PARTS = {  # each part's landmark and joint
    "head": (lm.NOSE, "Head"),
    "left hand": (lm.WRISTS[0], "LeftHand"),
    "right hand": (lm.WRISTS[1], "RightHand"),
    "left foot": (lm.ANKLES[0], "LeftFoot"),
    "right foot": (lm.ANKLES[1], "RightFoot"),
}


def footage_notes(person: PersonLandmarks, estimate: PoseEstimate, was_chosen: bool) -> list[Note]:
    """The notes on one of an estimate's people, who was chosen by side or else by prominence."""
    return [
        *_person_notes(person, estimate),
        *_hidden_part_notes(person, estimate),
        *_scene_notes(estimate, was_chosen),
    ]


def _person_notes(person: PersonLandmarks, estimate: PoseEstimate) -> Iterator[Note]:
    """Warnings that the person is out of view, lost for a while, too small or never upright."""
    start, stop, min_frames = person.span.start, person.span.stop, _MIN_LOSS * estimate.fps
    if len(estimate) - (stop - start) > min_frames:
        text = f"In view only on {FRAMES}; the pose is held outside"
        yield warning("person_out_of_view", text, frames=[(start, stop)])
    if lost := [(a, b) for a, b in runs(~person.detected[start:stop]) if b - a > min_frames]:
        text = f"Lost on {FRAMES}; the motion there is made up"
        yield warning("person_lost", text, frames=lost).shifted(start)
    if (size := _trunk_size(person)) < _MIN_TRUNK:
        text = "The person is too small in the picture for a pose that can be trusted"
        yield warning("person_too_small", text, figures={"trunk_px": size})
    if size < _BYSTANDER * _trunk_size(estimate.people[0]):
        text = "The person is far smaller in the picture than the other, and may be a bystander"
        yield warning("person_in_background", text)
    if not (unit(_trunks(person))[:, 1] < -0.5).any():  # within 60 degrees of the picture's up
        text = "The person is never upright; if the video lies on its side, rotate it first"
        yield warning("person_never_upright", text)


def _trunks(person: PersonLandmarks) -> Floats:
    """From the hips to the shoulders in pixels (N, 2), wherever the person was found."""
    pixels = person.pixels[person.detected]
    return pixels[:, lm.SHOULDERS].mean(axis=1) - pixels[:, lm.HIPS].mean(axis=1)


def _trunk_size(person: PersonLandmarks) -> float:
    """The trunk's length in pixels, when it is not foreshortened."""
    return float(np.quantile(length(_trunks(person)), 0.8))


def _hidden_part_notes(person: PersonLandmarks, estimate: PoseEstimate) -> Iterator[Note]:
    """Warnings that the head, a hand or a foot is outside the picture, or hardly ever visible."""
    # The model squeezes what it cannot see into the picture, near its edge.
    to_edge = np.minimum(person.pixels, estimate.size - person.pixels).min(axis=2)
    body_size = np.ptp(person.pixels, axis=1).max(axis=1, keepdims=True)
    outside = to_edge < np.where(person.visibility < 0.5, 0.1 * body_size, 0)
    min_frames = min(_MIN_LOSS * estimate.fps, len(estimate) / 3)
    for part, (landmark, joint) in _PARTS.items():
        cut_off = close_gaps(outside[:, landmark] & person.detected, 0.2 * estimate.fps)
        if frames := [(a, b) for a, b in runs(cut_off) if b - a > min_frames]:
            text = f"The {part} is cut off by the picture on {FRAMES}, and is a guess"
            yield warning("part_cut_off", text, joints=[joint], frames=frames)
        elif (person.visibility[person.detected, landmark] < 0.4).mean() > 0.8:
            text = f"The {part} is hardly ever seen, and is a guess"
            yield warning("part_hidden", text, joints=[joint])


def _scene_notes(estimate: PoseEstimate, was_chosen: bool) -> Iterator[Note]:
    """Notes that the camera moves, or that there is a second person who was not asked for."""
    pan = float(length(estimate.pan).max())
    if pan > _MIN_PAN * length(estimate.size):
        text = (
            f"The camera moves, by up to {pan:.0f} pixels. That is taken for a pan; "
            "if it walks or zooms, the travel is wrong"
        )
        yield warning("camera_moves", text, figures={"pan_px": pan})
    if not was_chosen and len(estimate.people) > 1:
        text = f"There is a second person; choose left, right or both with {OPTIONS}"
        yield info("second_person", text, options=["person"])
