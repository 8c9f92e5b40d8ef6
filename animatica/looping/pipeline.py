"""`loop`: chooses a cycle, closes it, plants its feet and places it."""

from typing import NamedTuple

import numpy as np

from ..body.actor import Actor
from ..errors import AnimaticaError
from ..formats.source import refuse_missing
from ..limits import check_size
from ..motion import Clip, loops
from ..motion.arrays import GROUND, length
from ..motion.clip import checked_rate
from ..motion.filters import derivative, gaussian_filter
from ..motion.skeleton import SAME_POSITION
from ..notes import FRAMES, Note, info, warning
from ..progress import Progress
from ..solve.floor import expected_floor
from ..solve.footsteps import stepping_contacts
from ..solve.root_motion import centred, only_looks_forward
from . import foot_planting, placing
from .closing import closed_cycle
from .footing import Footing
from .search import SHORTEST_CYCLE, SLOWEST_WALK, Stretch, best_stretch

_FEWEST_FRAMES = 3  # in a round: fewer have no velocity to match
# Distances are for a person.
_DRIFT = 0.1  # m: a cycle that ends nearer to its start is meant to stay on the spot
_FAR_APART = 0.25  # m at the worst joint. A toe of a steady captured run is up to 0.2 m off
_UNEVEN_GROUND = 0.08  # m: on a level floor, capture error puts two stances up to 0.05 m apart


class _Choice(NamedTuple):
    """The `stretch` to loop of a `source`: the clip, with the travel that its `footing` shows.

    A clip that is one cycle already is in the source with `margin` more frames on each side.
    """

    source: Clip
    footing: Footing
    stretch: Stretch
    margin: int = 0


def loop(clip: Clip, fps: float | None = None, *, progress: Progress | None = None) -> Clip:
    """The clip's best single cycle, closed in pose and velocity, at `fps` or else at its own rate.

    The last frame repeats the first. The cycle starts over the origin as the left foot comes down,
    faces forward, and travels straight and level with its planted feet still. A walk on the spot is
    given its travel. A clip that is one cycle already stays that cycle.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"loop takes one Clip, not a {type(clip).__name__}")
    refuse_missing(clip)
    fps, progress = checked_rate(clip.fps if fps is None else fps), progress or Progress()
    if len(clip) <= _FEWEST_FRAMES or len(clip) < SHORTEST_CYCLE * clip.fps:
        raise AnimaticaError(
            f"it is too short to loop; give at least {SHORTEST_CYCLE} s and "
            f"{_FEWEST_FRAMES + 1} frames of motion"
        )
    progress.report(0.0, "Finding a cycle")
    actor = Actor.of(clip)
    source, footing, stretch, margin = _chosen(clip, actor, progress)
    footing = footing[stretch.frames]

    progress.report(0.6, "Closing the loop")
    frames = round((stretch.end - stretch.start) / clip.fps * fps)
    if frames < _FEWEST_FRAMES:
        raise AnimaticaError(f"at {fps:g} fps the cycle has too few frames; use a higher rate")
    check_size(frames, len(clip.skeleton))
    cycle, gap, climb, turn = closed_cycle(source, stretch, frames, fps, _DRIFT * actor.size)
    if actor.person and actor.legs and footing.landed.any() and not margin:
        cycle = placing.without_lean(cycle, actor.person, actor.legs)
    if margin and only_looks_forward(cycle, actor):  # as its animator meant it to
        cycle = placing.on_an_axis(cycle, actor)
    else:
        cycle = placing.facing_forward(cycle, actor, turn)

    progress.report(0.8, "Planting the feet")
    rise = abs(climb)
    if actor.legs and footing.landed.any():  # a foot that only stands may be up on a step
        nearest = np.rint(np.linspace(0, len(footing.down) - 1, len(cycle))).astype(int)
        rise, floor = max(rise, float(np.ptp(footing.ground))), footing.floor
        if rise > _UNEVEN_GROUND * actor.size:  # the level that was found is just one of several
            floor = expected_floor(actor.legs, floor, None)
        cycle = foot_planting.on_the_floor(cycle, actor.legs, footing.down[nearest], floor)
    if actor.legs:
        cycle = foot_planting.without_sliding(cycle, actor.legs)
    cycle = centred(placing.starting_on_the_left_foot(cycle, actor))
    used = stretch.frames.start - margin, min(stretch.frames.stop - margin, len(clip))
    return cycle.noting(_found(cycle, used), *_warnings(stretch.is_whole, gap, rise, actor.size))


def ground_speed(cycle: Clip) -> float:
    """The speed in m/s at which a cycle covers the ground: its travel over its duration.

    For a cycle in place, it is the speed of its planted feet.
    """
    travel = float(length((cycle.root_positions[-1] - cycle.root_positions[0]) * GROUND))
    if travel < SAME_POSITION and len(cycle) > _FEWEST_FRAMES and (legs := Actor.of(cycle).legs):
        rounds, _ = loops.between_rounds(cycle.replace(loop=True))
        return float(length(stepping_contacts(rounds, legs).treadmill))
    return travel * cycle.fps / max(len(cycle) - 1, 1)


def _chosen(clip: Clip, actor: Actor, progress: Progress) -> _Choice:
    """The part of the clip to loop: all of it if it is one cycle, or else its best stretch."""
    period = len(clip) - 1 if clip.loop or loops.is_closed(clip) else loops.period(clip)
    source, own = clip, slice(None)
    if period:
        closed = clip if period < len(clip) else loops.repeated(clip, period, 0, period + 1)
        source, own = loops.between_rounds(closed.replace(loop=True))
    footing = Footing.of(source, actor.legs)
    ground = np.outer(np.arange(len(source)) / clip.fps, footing.treadmill)
    source = source.replace(root_positions=source.root_positions - ground)
    if period and not _has_several_strides(source[own], footing[own], actor.size):
        return _Choice(source, footing, Stretch(own.start, own.start + period), own.start)
    source, footing = source[own], footing[own]
    return _Choice(source, footing, best_stretch(source, actor, footing, progress))


def _has_several_strides(cycle: Clip, footing: Footing, size: float) -> bool:
    """Whether a closed clip covers ground, with some foot that steps more than once."""
    path = gaussian_filter(cycle.root_positions * GROUND, SHORTEST_CYCLE * cycle.fps)
    walks = length(derivative(path, cycle.fps)).mean() > SLOWEST_WALK * size
    return bool(walks and footing.landed[:-1].sum(axis=0).max(initial=0) > 1)


def _found(cycle: Clip, used: tuple[int, int]) -> Note:
    """The note on the source's frames that were `used`, and on the cycle's duration and speed."""
    speed, duration = ground_speed(cycle), (len(cycle) - 1) / cycle.fps
    text = f"The cycle is from {FRAMES}. It takes {duration:.2f} s, at {speed:.2f} m/s"
    figures = {"speed_m_s": speed, "duration_s": duration}
    return info("cycle_found", text, frames=[used], figures=figures)


def _warnings(is_whole: bool, gap: float, rise: float, size: float) -> list[Note]:
    """Warnings of ends that were `gap` metres apart, and of ground that varies by `rise` metres."""
    notes, bent = [], f"ends {gap * 100:.0f} cm apart were bent together"
    if not is_whole and gap > _FAR_APART * size / 2:
        text = f"The motion holds less than a whole cycle, so {bent}; give more frames"
        notes.append(warning("cycle_incomplete", text, figures={"distance_m": gap}))
    elif gap > _FAR_APART * size:
        text = f"The motion does not repeat closely, so {bent}; try a steadier part of it"
        notes.append(warning("loop_bent", text, figures={"distance_m": gap}))
    if rise > _UNEVEN_GROUND * size:
        text = (
            f"The ground under the cycle varies by {rise * 100:.0f} cm in height, and was made "
            "level; for a truer result, use motion on a level floor"
        )
        notes.append(warning("uneven_ground", text, figures={"distance_m": rise}))
    return notes
