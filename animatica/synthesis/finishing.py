"""From a steered take to a finished one: the ground, the keys, planted feet, a closed loop."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints
from ..motion.axes import GROUND, Y
from . import loops
from .brief import Brief
from .calming import calmed, excess_notes
from .course import Course
from .directions import Directions
from .example import Example
from .keying import firmness, fixed_feet, keyed
from .misses import misses
from .playing import Played
from .steering import Steered
from .terrain import Terrain

_MARGIN = 2.0  # seconds of a loop that are laid before and after it while its feet are planted
_JERKIER = 1.1  # than its reference, at most
_DIRECTED = 40.0  # metres a second squared that directions may ask of however calm a reference
_LOOSE_FLOOR = 0.15  # metres: a reference that stands farther from 0 has a floor of its own


def finished(
    played: Played, steered: Steered, examples: list[Example], course: Course, brief: Brief
) -> Clip:
    actor, directions, feet = examples[0].actor, brief.directions, played.feet
    clip, terrain = steered.clip, None
    if directions.ground is not None:
        floor = examples[0].floor * (abs(examples[0].floor) > _LOOSE_FLOOR * actor.size)
        terrain = Terrain(directions.ground - floor * Y, actor.size)
        rises = terrain.under_body(
            clip.positions(actor.legs.joints[:, 2] if actor.legs else [0]), clip.fps
        )
        clip = clip.replace(root_positions=clip.root_positions + rises[:, None] * Y)
    reachable = _reachable(directions, clip, actor)
    clip = keyed(clip, reachable, actor, with_body=True)
    travels = GROUND * (examples[0].freedom.travels or course.leads) + Y * (terrain is not None)
    turns = course.leads or bool(course.headings or course.glances)
    turns &= not course.comes_back(len(clip))
    if brief.loop:
        clip = loops.closed(clip, travels, turns, examples[0].brisk)
    if feet and actor.legs and len(clip) > 2:
        clip = _planted(clip, played, actor, reachable, steered.strides, terrain, brief.loop)
    peak = max(example.peak_acceleration(clip.fps) for example in examples)
    limit = _JERKIER * peak
    if directions or examples[1:]:
        limit = max(limit, _DIRECTED * actor.size)
    too_sharp = []
    if brief.loop and len(clip) > 2:
        laid = loops.repeated(loops.sealed(clip, travels, turns), 10)[0]
        clip = calmed(laid, limit)[10:-10].replace(contacts=clip.contacts)
        too_sharp = excess_notes(loops.sealed(clip, travels, turns), limit, peak)
    elif brief.transition or len(examples) == 1:
        clip = calmed(clip, limit)
        too_sharp = excess_notes(clip, limit, peak)
    clip = keyed(clip, reachable, actor, with_body=False)
    if brief.loop:
        clip = loops.sealed(clip, travels, turns)
    notes = misses(clip, directions, actor, terrain) + too_sharp
    notes += [
        "The reference never stands still, so the body marks time where it must stay"
    ] * steered.marks_time
    if brief.loop and len(clip) < 0.8 * (cycle := examples[0].shortest_cycle * clip.fps):
        notes.append(
            f"The loop is too short for this motion, which repeats in about {cycle:.0f} frames"
        )
    if actor.legs and course.leads and not any(map(np.any, clip.contacts.values())):
        notes.append("No foot is ever planted in the reference, so feet may slide along the path")
    return clip.replace(rotations=quat.continuous(clip.rotations)).noting(*notes)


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
        firmness(directions, actor, len(clip), clip.fps),
    )
    firm = np.maximum(firm, terrain is not None)  # or the hips would climb a step at a time
    anchors = np.ones(fixed.shape)
    anchors[: played.untouched * (not loop)] = 1e4
    margin = round(_MARGIN * clip.fps) * loop
    laid, own = loops.repeated(clip, margin) if loop else (clip, np.arange(len(clip)))
    if directions or played.feet.belt.any():  # the body must stay where it has been put
        strides = np.zeros((len(own), len(actor.legs), 3)) if strides is None else strides[own]
    locked = played.feet[own].lock(
        laid, actor.legs, anchors[own], fixed[own], strides, terrain, firm[own]
    )
    return locked[margin : margin + len(clip)]
