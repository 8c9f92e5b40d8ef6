"""New motion from references: play each, join them, steer, meet the keys, and plant the feet."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..body.actor import Actor
from ..errors import InvalidMotion
from ..limits import check_size
from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints
from ..motion.axes import GROUND, Y
from ..progress import Progress
from . import loops
from .calming import calmed
from .course import Course
from .directions import Directions
from .example import Example
from .features import Freedom
from .feet import Feet
from .keying import firmness, fixed_feet, keyed, standing, within_reach
from .misses import misses
from .playing import Played, Wants, play
from .splice import splice
from .steering import Steered, steer
from .terrain import Terrain

VARIATION = 0.5  # by default

_MARGIN = 2.0  # seconds of a loop that are laid before and after it while its feet are planted
_JERKIER = 1.1  # than its reference, at most
_DIRECTED = 40.0  # metres a second squared that directions may ask of however calm a reference
_LOOSE_FLOOR = 0.15  # metres: a reference that stands farther from 0 has a floor of its own


@dataclass(frozen=True)
class Part:
    """So many frames of a reference's kind, or with none, a bridge; and a seed for each take."""

    reference: Clip | None
    frames: int
    seeds: Sequence[int]


@dataclass(frozen=True)
class Brief:
    """`transition` is the least frames over which one reference gives way to the next."""

    fps: float
    directions: Directions = field(default_factory=Directions)
    variation: float = VARIATION
    loop: bool = False
    transition: int = 5


def synthesize(parts: Sequence[Part], brief: Brief, progress: Progress) -> list[Clip]:
    """One take for each seed. All references are on one skeleton."""
    references = [part.reference for part in parts if part.reference is not None]
    if not references or min(part.frames for part in parts) < 1:
        raise InvalidMotion("synthesis needs a reference, and a length above 0")
    total, actor = sum(part.frames for part in parts), Actor.of(references[0])
    check_size(total, len(actor.skeleton))
    course = Course.of(brief.directions, actor, brief.fps)
    examples = [Example.of(clip, actor, course.leads, progress) for clip in references]
    lengths, blends = _shares(parts, brief.transition)
    wants = _wants(examples, lengths, course, brief)
    notes = ["The reference is under half a second long, so the take can only repeat it"]
    notes *= any(len(clip) < 0.4 * clip.fps for clip in references)
    resting = frozenset.intersection(*(clip.resting for clip in references))

    takes = []
    for seeds in zip(*(part.seeds for part in parts if part.reference is not None), strict=True):
        progress.check()
        # One frame more than is played: the next part's first frame stands in for it.
        more = [1] * (len(examples) - 1) + [0]
        played = [
            play(example, frames + extra, brief.fps, brief.variation, want, seed, progress)
            for example, frames, extra, want, seed in zip(
                examples, lengths, more, wants, seeds, strict=True
            )
        ]
        whole = _joined(played, lengths, blends)
        take = _finished(
            replace(whole, clip=whole.clip.replace(resting=resting)), examples, course, brief
        )
        takes.append(take.noting(*notes))
    return takes


def _shares(parts: Sequence[Part], transition: int) -> tuple[list[int], list[int]]:
    """The frames that each reference plays, with its share of bridges, and the blends between."""
    lengths, blends, bridge = list[int](), list[int](), 0
    for part in parts:
        if part.reference is None:
            bridge += part.frames
            continue
        if lengths:
            lengths[-1] += bridge // 2
            blends.append(max(bridge, transition))
        lengths.append(part.frames + bridge - bridge // 2 * bool(lengths))
        bridge = 0
    lengths[-1] += bridge
    return lengths, blends


def _wants(
    examples: list[Example], lengths: list[int], course: Course, brief: Brief
) -> list[Wants]:
    wants, start, stands = [], 0, standing(brief.directions, examples[0].actor, sum(lengths))
    for example, following, frames in zip(examples, [*examples[1:], None], lengths, strict=True):
        gait, stop = None, start + frames + (following is not None)
        if course.leads and example.stride is not None:
            velocities, turning = (
                each[start:stop] for each in course.gait(sum(lengths), example.stride)
            )
            gait = None if np.isnan(turning).all() or stop - start < 3 else (velocities, turning)
        poses = [
            replace(p, frame=p.frame - start)
            for p in brief.directions.poses
            if start <= p.frame < stop
        ]
        own = stands[start:stop] if stands[start:stop].any() else None
        wants.append(Wants(gait, poses, own, following, brief.loop))
        start += frames
    return wants


def _joined(parts: list[Played], lengths: list[int], blends: list[int]) -> Played:
    if len(parts) == 1:
        return parts[0]
    clip = splice(
        [(p.clip, 0, n) for p, n in zip(parts, lengths, strict=True)],
        Freedom(True, True),
        blends=blends,
    )
    feet = [p.feet[:n] for p, n in zip(parts, lengths, strict=True) if p.feet]
    return Played(clip, Feet.joined(feet) if feet else None, 1)


def _finished(played: Played, examples: list[Example], course: Course, brief: Brief) -> Clip:
    actor, directions, feet = examples[0].actor, brief.directions, played.feet
    steered, course = _steered(played, examples, course, brief)
    clip, terrain = steered.clip, None
    if directions.ground is not None:
        floor = examples[0].floor * (abs(examples[0].floor) > _LOOSE_FLOOR * actor.size)
        terrain = Terrain(directions.ground - floor * Y, actor.size)
        rises = terrain.under_body(clip.root_positions, clip.fps)
        clip = clip.replace(root_positions=clip.root_positions + rises[:, None] * Y)
    reachable = _reachable(directions, clip, actor)
    clip = keyed(clip, reachable, actor, with_body=True)
    travels, turns = (
        examples[0].freedom.travels or course.leads,
        course.leads or bool(course.headings),
    )
    if brief.loop:
        clip = loops.closed(clip, travels, turns, examples[0].brisk)
    if feet and actor.legs and len(clip) > 2:
        clip = _planted(clip, played, actor, reachable, steered.strides, terrain, brief.loop)
    limit = _JERKIER * max(example.peak_acceleration for example in examples)
    limit = max(limit, _DIRECTED * actor.size * bool(directions or examples[1:]))
    if brief.loop and len(clip) > 2:
        laid = loops.repeated(loops.sealed(clip, travels, turns), 10)[0]
        clip = calmed(laid, limit)[10:-10].replace(contacts=clip.contacts)
    elif brief.transition or len(examples) == 1:
        clip = calmed(clip, limit)
    clip = keyed(clip, reachable, actor, with_body=False)
    if brief.loop:
        clip = loops.sealed(clip, travels, turns)
    notes = misses(clip, directions, actor, terrain)
    notes += [
        "The reference never stands still, so the body marks time where the path stops"
    ] * steered.marks_time
    return clip.replace(rotations=quat.continuous(clip.rotations)).noting(*notes)


def _steered(
    played: Played, examples: list[Example], course: Course, brief: Brief
) -> tuple[Steered, Course]:
    actor, clip = examples[0].actor, played.clip
    if brief.loop and not course.leads and examples[0].freedom.turns:
        clip = loops.straightened(clip)
    if not brief.directions:
        return Steered(clip, None), course
    down = played.feet.held.any(axis=2) if played.feet else None
    stride = next((example.stride for example in examples if example.stride is not None), None)
    steered = steer(clip, course, actor, down, stride)
    farther = within_reach(steered.clip, course, brief.directions.pins, actor)
    return (steered if farther is course else steer(clip, farther, actor, down, stride)), farther


def _reachable(directions: Directions, clip: Clip, actor: Actor) -> Directions:
    """Where the body could not get to, a pose is struck where the body is: it would skate there."""

    def near(places: Floats, frames: Ints | int) -> Floats:
        apart = (places - clip.root_positions[frames]) * GROUND
        return places - apart * (np.linalg.norm(apart, axis=-1, keepdims=True) > 0.1 * actor.size)

    poses = [
        p if p.root is None else replace(p, root=near(p.root, p.frame)) for p in directions.poses
    ]
    pins = [p if p.joint else replace(p, places=near(p.places, p.frames)) for p in directions.pins]
    return replace(directions, poses=tuple(poses), pins=tuple(pins))


def _planted(
    clip: Clip,
    played: Played,
    actor: Actor,
    directions: Directions,
    strides: Floats | None,
    terrain: Terrain | None,
    loop: bool,
) -> Clip:
    assert played.feet
    assert actor.legs
    fixed, firm = (
        fixed_feet(directions, actor, len(clip)),
        firmness(directions, len(clip), clip.fps),
    )
    anchors = np.ones(fixed.shape)
    anchors[: played.untouched * (not loop)] = 1e4
    margin = round(_MARGIN * clip.fps) * loop
    laid, own = loops.repeated(clip, margin) if loop else (clip, np.arange(len(clip)))
    if directions:  # the body must stay where it has been put
        strides = np.zeros((len(own), len(actor.legs), 3)) if strides is None else strides[own]
    locked = played.feet[own].lock(
        laid, actor.legs, anchors[own], fixed[own], strides, terrain, firm[own]
    )
    return locked[margin : margin + len(clip)]
