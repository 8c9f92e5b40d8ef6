"""From landmarks to finished clips in one world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..body.contacts import Footing
from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM, LEG
from ..body.legs import human_legs
from ..cleanup import check, repair
from ..cleanup.defects import at_least
from ..errors import AnimaticaError
from ..motion import Clip, quat
from ..motion.arrays import Bools, Floats, cross, length, unit
from ..motion.axes import GROUND, Y, Z
from ..motion.denoise import stilled
from ..motion.filters import bridge, steady
from ..motion.resample import at
from ..progress import Progress
from ..words import count
from . import detecting, gestures
from . import landmarks as lm
from .beats import LIMBS, Beats, during
from .camera import Camera
from .depth import Body, solve
from .estimate import Estimate
from .grounding import balance_point, grounded
from .posing import posed
from .steadying import blind_spots, in_view, steadied

PEOPLE = ("left", "right", "both")
MAIN = "main"
_ROUGH = ("pop", "jitter", "root_jump", "impossible_pose")
_MOVING = 0.01  # of the picture's diagonal
_TREMBLE, _SWAY = np.radians(4), 0.015  # of a joint, and in metres of the root
_STEEPEST = np.radians(50)


@dataclass(frozen=True, eq=False)
class Witness:
    """What the footage shows, on the frames of `span`: landmarks in the world, and as pixels."""

    camera: Camera
    span: slice
    places: Floats
    pixels: Floats
    visible: Floats


@dataclass(frozen=True, eq=False)
class Performance:
    """`person` is "left", "right" or "main". Frames are the footage's."""

    person: str
    clip: Clip
    beats: Beats
    witness: Witness | None = None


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
    steady = [steadied(each, estimate) for each in people]
    bodies = [solve(each, camera, fps) for each in steady]
    camera = _levelled(camera, bodies, fps)
    names, found = PEOPLE[:2] if person else (MAIN,), []
    for name, own, seen, body in zip(names, people, steady, bodies, strict=True):
        if person in (None, name, "both"):
            progress.report(0.92, "Lifting the pose")
            span, marks = in_view(own), camera.to_world(body.places)
            clip, given = posed(marks, body.visible, fps), beats.get(name)
            local = given.later(-span.start) if given else _beats(clip, body, marks)
            clip, floor = finished(_calmed(clip, local), local, span.start)
            clip = clip.noting(*blind_spots(own, estimate), *_notes(estimate, person))
            lowered = replace(camera, place=camera.place - floor * Y)
            witness = Witness(lowered, span, lowered.to_world(body.seen), seen.pixels, seen.visible)
            clip = _padded(clip, span, len(estimate))
            found.append(Performance(name, clip, given or local.later(span.start), witness))
    return found


def adopt(clip: Clip, beats: Beats | None) -> Performance:
    """Another estimator's clip, finished as ours are."""
    legs = human_legs(Humanoid.of(clip))
    said = [clip.contacts.get(clip.skeleton.names[j]) for j in (*legs.joints[:, 2], *legs.toes)]
    if any(flags is None for flags in said):
        down = Footing.of(clip, legs).planted.any(axis=2)
    else:
        down = np.reshape(np.array(said), (2, 2, -1)).any(axis=0).T
    down = detecting.without_creep(down, clip.positions(legs.toes), clip.fps)
    beats = beats or detecting.detect(clip, down)
    return Performance(MAIN, finished(clip, beats)[0], beats)


def finished(clip: Clip, beats: Beats, first: int = 0) -> tuple[Clip, float]:
    """Also the height that its floor had. Notes count its frames from `first`."""
    clip, floor = grounded(gestures.at_rest(clip, beats), beats)
    defects = check(clip)
    if rough := [defect for defect in defects if defect.kind in _ROUGH]:
        mended = repair(clip, only=rough)  # the beats have had their say on feet and floor
        clip, defects = mended.clip.replace(notes=clip.notes), mended.after
    if left := [defect for defect in at_least("medium", defects) if defect.kind != "floor_gap"]:
        worst = max(left, key=lambda defect: defect.size)
        worst = replace(worst, start=worst.start + first, end=worst.end + first)
        clip = clip.noting(f"The capture has {count(len(left), 'clear defect')}; at worst {worst}")
    return gestures.with_fists(clip, beats), floor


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


def _calmed(clip: Clip, beats: Beats) -> Clip:
    """Smoothed, but for a limb while it strikes."""
    person, shares = Humanoid.of(clip), np.ones(clip.rotations.shape[:2])
    for name, limb in zip(LIMBS, [*person.limbs(ARM), *person.limbs(LEG)], strict=True):
        own = tuple(phase for phase in beats.strikes if phase[2] == name)
        striking = during(own, len(clip), name)
        shares[:, limb] -= bridge(np.ones(len(clip)), striking, 0.15 * clip.fps)[:, None]
    calm = unit(stilled(steady(clip.rotations, 0.03 * clip.fps), _TREMBLE / 2, clip.fps))
    root = stilled(clip.root_positions, _SWAY, clip.fps)
    return clip.replace(rotations=quat.slerp(clip.rotations, calm, shares), root_positions=root)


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
