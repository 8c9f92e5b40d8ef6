"""Lifts landmarks to finished clips in one world, and notes what the video did not show.

The stages: clean the landmarks, reconstruct them in camera space, level the camera, fit a clip,
detect its beats, smooth it, and finish it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Floats, Y, Z, cross, length, unit
from ...motion.filters import close_gaps, runs
from ...motion.resample import at_frames
from ...notes import FRAMES, OPTIONS, Note, info, warning
from ...progress import Progress
from .. import landmarks as lm
from ..beats import Beats
from ..landmarks import PersonLandmarks, PoseEstimate
from ..performance import MAIN, PEOPLE, Camera, Observations, Performance
from .beat_detection import detect_beats, feet_down, insert_missed_steps
from .finish import finish_clip, smooth_except_strikes
from .grounding import centre_of_mass
from .pose import fit_clip
from .reconstruction import Reconstruction, clean_landmarks, reconstruct

_FILM_DIAGONAL = 43.3  # millimetres, of 35 mm film
_MAX_LEAN = np.radians(50)  # a body that leans more in the picture does not tell where up is
_MIN_ROLL = 0.12  # as a sine, about 7 degrees: a camera is seldom rolled by only a little

# What is worth a note.
_MIN_PAN = 0.01  # of the picture's diagonal
_MIN_LOSS = 0.5  # seconds for which a person or a part is not seen
_MIN_TRUNK = 25  # pixels from hips to shoulders
_PARTS = {  # each part's landmark and joint
    "head": (lm.NOSE, "Head"),
    "left hand": (lm.WRISTS[0], "LeftHand"),
    "right hand": (lm.WRISTS[1], "RightHand"),
    "left foot": (lm.ANKLES[0], "LeftFoot"),
    "right foot": (lm.ANKLES[1], "RightFoot"),
}


def lift(
    estimate: PoseEstimate,
    person: str | None,
    beats: Mapping[str, Beats],
    focal: float | None,
    progress: Progress,
) -> list[Performance]:
    """Turn landmarks into a finished performance for each person who is asked for.

    person  "left", "right", "both", or None for the most prominent. Left and right have the same
            origin and vertical, whichever of them is asked for
    beats   by the person's name. They are detected for anyone who has none
    focal   the focal length in millimetres on 35 mm film; by default the film's diagonal
    """
    fps, people = estimate.fps, _named_people(estimate, pair=bool(person))
    focal_pixels = float(length(estimate.size)) * (focal or _FILM_DIAGONAL) / _FILM_DIAGONAL
    camera = Camera(estimate.size, focal_pixels)
    cleaned = {name: clean_landmarks(each, estimate) for name, each in people.items()}
    bodies = {name: reconstruct(each, camera, fps) for name, each in cleaned.items()}
    camera = _level_camera(camera, list(bodies.values()), fps)
    performances = []
    for name, body in bodies.items():
        if person not in (None, name, "both"):
            continue
        progress.report(0.92, "Lifting the pose")
        span, pixels, visibility = people[name].span, cleaned[name].pixels, cleaned[name].visibility
        landmarks, given = camera.to_world(body.positions), beats.get(name)
        clip = fit_clip(landmarks, visibility, fps)
        clip_beats = given.later(-span.start) if given else _beats_of(clip, body, landmarks)
        clip, floor = finish_clip(smooth_except_strikes(clip, clip_beats), clip_beats, span.start)
        clip = clip.noting(
            *_person_notes(people[name], estimate),
            *_hidden_part_notes(people[name], estimate),
            *_scene_notes(estimate, person),
        )
        lowered = replace(camera, position=camera.position - floor * Y)
        observed = Observations(lowered, span, lowered.to_world(body.observed), pixels, visibility)
        clip = _hold_ends(clip, span, len(estimate))
        performances.append(
            Performance(name, clip, given or clip_beats.later(span.start), observed)
        )
    return performances


def _named_people(estimate: PoseEstimate, pair: bool) -> dict[str, PersonLandmarks]:
    """The most prominent person as "main", or a pair as "left" and "right" when first both seen."""
    if not pair:
        return {MAIN: estimate.people[0]}
    people = estimate.people[:2]
    if len(people) < 2:
        raise AnimaticaError("only one person was found in it; leave out the choice of person")
    frame = max(each.span.start for each in people)
    left_to_right = sorted(people, key=lambda each: each.pixels[frame, lm.HIPS, 0].mean())
    return dict(zip(PEOPLE[:2], left_to_right, strict=True))


def _beats_of(clip: Clip, body: Reconstruction, landmarks: Floats) -> Beats:
    """The clip's beats, with foot contacts taken from its `landmarks` (T, 33, 3) in the world."""
    down = feet_down(body.speeds, landmarks[..., 1], clip.fps)
    # Depth is noisy, so the toes are projected onto a plane at the body's usual distance.
    toes, depths = body.observed[:, lm.TOES], -body.observed[..., 2].mean(axis=1)
    projected = toes[..., :2] / -toes[..., 2:] * np.median(depths)
    return detect_beats(clip, insert_missed_steps(down, projected, clip.fps))


def _level_camera(camera: Camera, bodies: Sequence[Reconstruction], fps: float) -> Camera:
    """The camera placed in a world where Y is up and the people start round the origin.

    Up is the mean direction from the feet that are on the ground to the centre of mass.
    """
    leans = [Y[None]]
    for body in bodies:
        down = feet_down(body.speeds, body.positions[..., 1], fps)
        feet = (body.positions[:, lm.HEELS] + body.positions[:, lm.TOES]) / 2
        base = feet.sum(axis=1, where=down[..., None]) / np.maximum(down.sum(axis=1), 1)[:, None]
        lean = unit(centre_of_mass(body.positions[:, lm.LIMBS]) - base)[down.any(axis=1)]
        leans.append(lean[lean[:, 1] > np.cos(_MAX_LEAN)])
    up = np.concatenate(leans).mean(axis=0)
    if abs(up[0]) <= _MIN_ROLL:
        up[0] = 0
    up = unit(up)
    rotation = quat.inv(quat.looking(up, cross(up, Z)))
    starts = [quat.rotate(rotation, body.positions[0, lm.HIPS].mean(axis=0)) for body in bodies]
    return replace(camera, rotation=rotation, position=-np.mean(starts, axis=0) * GROUND)


def _hold_ends(clip: Clip, span: slice, frames: int) -> Clip:
    """Extend a clip that covers `span` to `frames` frames, by holding its first and last pose."""
    if len(clip) == frames:
        return clip
    return at_frames(clip, np.clip(np.arange(frames) - span.start, 0.0, len(clip) - 1), clip.fps)


def _person_notes(person: PersonLandmarks, estimate: PoseEstimate) -> Iterator[Note]:
    """Warnings that the person is out of view, lost for a while, too small or never upright."""
    start, stop, min_frames = person.span.start, person.span.stop, _MIN_LOSS * estimate.fps
    if len(estimate) - (stop - start) > min_frames:
        text = f"In view only on {FRAMES}; the pose is held outside"
        yield warning("person_out_of_view", text, frames=[(start, stop)])
    if lost := [(a, b) for a, b in runs(~person.detected[start:stop]) if b - a > min_frames]:
        text = f"Lost on {FRAMES}; the motion there is made up"
        yield warning("person_lost", text, frames=lost).shifted(start)
    pixels = person.pixels[person.detected]
    trunks = pixels[:, lm.SHOULDERS].mean(axis=1) - pixels[:, lm.HIPS].mean(axis=1)
    if (size := float(np.quantile(length(trunks), 0.8))) < _MIN_TRUNK:
        text = "The person is too small in the picture for a pose that can be trusted"
        yield warning("person_too_small", text, figures={"trunk_px": size})
    if not (unit(trunks)[:, 1] < -0.5).any():  # within 60 degrees of the picture's up
        text = "The person is never upright; if the video lies on its side, rotate it first"
        yield warning("person_never_upright", text)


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


def _scene_notes(estimate: PoseEstimate, person: str | None) -> Iterator[Note]:
    """Notes that the camera moves, or that there is a second person who was not asked for."""
    pan = float(length(estimate.pan).max())
    if pan > _MIN_PAN * length(estimate.size):
        text = (
            f"The camera moves, by up to {pan:.0f} pixels. That is taken for a pan; "
            "if it walks or zooms, the travel is wrong"
        )
        yield warning("camera_moves", text, figures={"pan_px": pan})
    if not person and len(estimate.people) > 1:
        text = f"There is a second person; choose left, right or both with {OPTIONS}"
        yield info("second_person", text, options=["person"])
