"""From landmarks to finished clips in one world."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Bools, Floats, cross, length, unit
from ..motion.axes import GROUND, Y, Z
from ..motion.resample import at
from ..progress import Progress
from . import detecting
from . import landmarks as lm
from .beats import Beats
from .camera import Camera
from .depth import Body, solve
from .estimate import Estimate
from .finishing import calmed, finished
from .grounding import balance_point
from .performance import MAIN, PEOPLE, Performance, Witness
from .posing import posed
from .steadying import blind_spots, in_view, steadied

_MOVING = 0.01  # of the picture's diagonal
_STEEPEST = np.radians(50)


def lift(
    estimate: Estimate,
    person: str | None,
    beats: Mapping[str, Beats],
    focal: float | None,
    progress: Progress,
) -> list[Performance]:
    """Left and right share their origin and their vertical, whichever of them is asked for.

    `focal` is in millimetres on 35 mm film. By default it is the picture's diagonal.
    """
    fps, people = estimate.fps, estimate.people[: 2 if person else 1]
    if person and len(people) < 2:
        raise AnimaticaError("only one person was found in it; leave out the choice of person")
    camera = Camera(estimate.size, float(length(estimate.size)) * (focal or 43.3) / 43.3)
    if person:
        both = max(in_view(each).start for each in people)
        people = tuple(sorted(people, key=lambda each: each.pixels[both, lm.HIPS, 0].mean()))
    sightings = [steadied(each, estimate) for each in people]
    bodies = [solve(each, camera, fps) for each in sightings]
    camera = _levelled(camera, bodies, fps)
    names, found = PEOPLE[:2] if person else (MAIN,), []
    for name, own, seen, body in zip(names, people, sightings, bodies, strict=True):
        if person in (None, name, "both"):
            progress.report(0.92, "Lifting the pose")
            span, marks = in_view(own), camera.to_world(body.places)
            clip, given = posed(marks, body.visible, fps), beats.get(name)
            local = given.later(-span.start) if given else _beats(clip, body, marks)
            clip, floor = finished(calmed(clip, local), local, span.start)
            clip = clip.noting(*blind_spots(own, estimate), *_notes(estimate, person))
            lowered = replace(camera, place=camera.place - floor * Y)
            witness = Witness(lowered, span, lowered.to_world(body.seen), seen.pixels, seen.visible)
            clip = _padded(clip, span, len(estimate))
            found.append(Performance(name, clip, given or local.later(span.start), witness))
    return found


def _standing(body: Body, heights: Floats, fps: float) -> Bools:
    """`heights` (T, 33) are the landmarks'."""
    feet = np.array([lm.HEELS, lm.TOES])
    speeds, soles = (values[:, feet].min(axis=1) for values in (body.speeds, heights))
    return detecting.standing(speeds, soles, heights.min(axis=1), fps)


def _beats(clip: Clip, body: Body, marks: Floats) -> Beats:
    down = _standing(body, marks[..., 1], clip.fps)
    toes, depths = body.seen[:, lm.TOES], -body.seen[..., 2].mean(axis=1)
    across = toes[..., :2] / -toes[..., 2:] * np.median(depths)
    return detecting.detect(clip, detecting.without_creep(down, across, clip.fps))


def _levelled(camera: Camera, bodies: Sequence[Body], fps: float) -> Camera:
    """On average, a body's centre of mass is straight above the feet that bear it."""
    leans = [Y[None]]
    for body in bodies:
        down = _standing(body, body.places[..., 1], fps)
        feet = (body.places[:, lm.HEELS] + body.places[:, lm.TOES]) / 2
        base = (feet * down[..., None]).sum(axis=1) / np.maximum(down.sum(axis=1), 1)[:, None]
        lean = (balance_point(body.places[:, lm.LIMBS]) - base)[down.any(axis=1)]
        leans.append(unit(lean[unit(lean)[:, 1] > np.cos(_STEEPEST)]))
    up = np.concatenate(leans).mean(axis=0)
    up = unit(up * (abs(up[0]) > 0.12, 1, 1))  # a camera is seldom rolled by only a little
    turn = quat.inv(quat.looking(up, cross(up, Z)))
    starts = [quat.rotate(turn, body.places[0, lm.HIPS].mean(axis=0)) for body in bodies]
    return replace(camera, turn=turn, place=-np.mean(starts, axis=0) * GROUND)


def _notes(estimate: Estimate, person: str | None) -> list[str]:
    notes, moved = [], float(length(estimate.drift).max())
    if moved > _MOVING * length(estimate.size):
        notes.append(
            f"The camera moves, by up to {moved:.0f} pixels. That is taken for a pan; "
            "if it walks or zooms, the travel is wrong"
        )
    if not person and len(estimate.people) > 1:
        notes.append("There is a second person; choose left, right or both with --person")
    return notes


def _padded(clip: Clip, span: slice, frames: int) -> Clip:
    if len(clip) == frames:
        return clip
    return at(clip, np.clip(np.arange(frames) - span.start, 0.0, len(clip) - 1), clip.fps)
