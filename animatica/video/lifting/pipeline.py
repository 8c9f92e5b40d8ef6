"""Lifts landmarks to finished clips in one world.

The stages: undo swaps of left and right, replace outliers, run the network, find the camera and the
hips' path, detect the beats, steady the prediction and the pixels, fit the skeleton to both, and
ground it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...body.standard.figure import HEAD, HEIGHT, LIMB_JOINTS
from ...errors import AnimaticaError
from ...motion import Clip, quat
from ...motion.arrays import Y, Z
from ...motion.resample import at_frames
from ...notes import warning
from ...progress import Progress
from .. import landmarks as lm
from ..beats import Beats
from ..landmarks import PersonLandmarks, PoseEstimate
from ..performance import FILM_DIAGONAL, MAIN, PEOPLE, Camera, Observations, Performance
from .beat_detection import detect_beats, feet_down
from .finish import finish_clip
from .fitting import fit_to_video, predicted_clip, predicted_joints
from .footage_notes import footage_notes
from .grounding import MIN_LEVEL_CHANGE
from .outliers import without_outliers
from .prediction import predict
from .sides import with_swaps_undone
from .trajectory import Performer, likeliest_lens, placed_camera


def lift(
    estimate: PoseEstimate,
    person: str | None,
    beats: Mapping[str, Beats],
    lens: float | None,
    progress: Progress,
    heights: Mapping[str, float] | None = None,
) -> list[Performance]:
    """Turn landmarks into a finished performance for each person who is asked for.

    person   "left", "right", "both", or None for the most prominent. Left and right have the same
             origin and vertical, whichever of them is asked for
    beats    by the person's name. They are detected for anyone who has none
    lens     the focal length in millimetres on 35 mm film. By default it is estimated
    heights  in metres, by the person's name. Anyone else is as tall as the example figure
    """
    progress.report(0.92, "Lifting the pose")
    people = _named_people(estimate, pair=bool(person))
    camera = Camera.with_lens(estimate.size, lens or FILM_DIAGONAL)
    performers = {
        name: _performer(each, estimate, camera, (heights or {}).get(name, HEIGHT) / HEIGHT)
        for name, each in people.items()
    }
    everyone = list(performers.values())
    camera = Camera.with_lens(estimate.size, lens or likeliest_lens(everyone, estimate.size))
    camera = placed_camera(camera, everyone)
    performances = []
    for name, performer in performers.items():
        if person in (None, name, "both"):
            found = _performance(
                name, performer, people[name].span, camera, beats.get(name), progress
            )
            clip = found.clip.noting(*footage_notes(people[name], estimate, bool(person)))
            clip = _hold_ends(clip, people[name].span, len(estimate))
            performances.append(replace(found, clip=clip, pan=estimate.pan))
    return _with_levels_noted(performances) if person == "both" else performances


def _with_levels_noted(pair: list[Performance]) -> list[Performance]:
    """Both performances. Each is on a floor at 0, so a warning says if their floors were apart."""
    left, right = pair
    assert left.observations
    assert right.observations
    step = abs(left.observations.camera.position[1] - right.observations.camera.position[1])
    if step < MIN_LEVEL_CHANGE:
        return pair
    text = (
        f"This person's floor seems {step:.1f} m above or below the other's, but both are put on "
        "one; if they stood on one level, give their heights"
    )
    return [left, replace(right, clip=right.clip.noting(warning("floors_differ", text)))]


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


def _performer(
    person: PersonLandmarks, estimate: PoseEstimate, camera: Camera, scale: float
) -> Performer:
    """The prediction for the frames from a person's first detection to their last."""
    rows = person.rows()
    rows[..., :2] -= estimate.pan[:, None]
    unpanned = PersonLandmarks.from_rows(rows[person.span], person.detected[person.span])
    landmarks = with_swaps_undone(unpanned, camera, estimate.fps)
    landmarks = without_outliers(landmarks, camera, estimate.fps)
    return Performer(landmarks, predict(landmarks, camera, estimate.fps), scale, estimate.fps)


def _performance(
    name: str,
    performer: Performer,
    span: slice,
    camera: Camera,
    given: Beats | None,
    progress: Progress,
) -> Performance:
    """One person's performance, whose clip has only the video's frames in `span`."""
    positions, rotations = predicted_joints(performer, camera)
    if given:
        beats = given.later(-span.start)
    else:
        rough = predicted_clip(positions, rotations, performer.scale, performer.fps)
        beats = detect_beats(rough, feet_down(performer.prediction.contacts, performer.fps))
    fitted = fit_to_video(positions, rotations, performer, camera, beats, progress)
    clip, floor = finish_clip(fitted, beats, span.start)
    observed = Observations(
        replace(camera, position=camera.position - floor * Y),
        span,
        positions[:, LIMB_JOINTS] - floor * Y,
        quat.rotate(rotations[:, HEAD], Z),
        performer.landmarks.pixels[:, lm.LIMBS],
        performer.landmarks.visibility[:, lm.LIMBS],
    )
    return Performance(name, clip, given or beats.later(span.start), observed)


def _hold_ends(clip: Clip, span: slice, frames: int) -> Clip:
    """Extend a clip that covers `span` to `frames` frames, by holding its first and last pose."""
    if len(clip) == frames:
        return clip
    return at_frames(clip, np.clip(np.arange(frames) - span.start, 0.0, len(clip) - 1), clip.fps)
