"""A script fitted to what a model can do, and the model's takes brought back to the shot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import ceil

import numpy as np

from ..body.standard.smplx import shape_floor
from ..errors import AnimaticaError
from ..motion import Clip, space
from ..motion.arrays import length
from ..motion.axes import Y
from ..motion.resample import resample, same_rate
from ..progress import Progress
from ..retargeting import retarget
from ..solve.contacts import Footing
from ..synthesis.directions import Directions
from ..synthesis.keying import keyed
from ..synthesis.misses import misses
from ..synthesis.starting import Start
from . import kimodo, origins, redoing
from .builtin import MODEL_ID
from .canonical import onto_canonical
from .capabilities import Model
from .guides import guided
from .request import Order
from .shot import Script

_NEAR = 0.3  # metres, for a person: a key pose or a pin that is missed by less is made good


@dataclass(frozen=True)
class Adapted:
    """`sent` is what the model is asked, so that `restored` can give what was `asked`."""

    asked: Script
    sent: Script
    floor: float
    start: Start | None  # where takes without constraints are put afterwards
    origin: Start | None  # where in the world the constraints that were sent have their origin
    model: Model

    def restored(self, take: Clip) -> Clip:
        asked, is_kimodo = self.asked, self.model.is_kimodo
        lowered = _lowered(asked, self.floor)
        foreign = not take.skeleton.matches(asked.skeleton)
        take = retarget(take, lowered.body) if foreign else take.replace(skeleton=lowered.skeleton)
        take = resample(take, asked.fps, asked.frames)
        if self.floor:
            take = space.shifted(take, self.floor * Y)
        if self.origin:
            take = origins.to_world(take, self.origin)
        if self.start and (asked.start or not self.start.is_near(Start.of(take, asked.actor))):
            take = self.start.put(take, asked.actor)
        # On other proportions a pose puts a hand elsewhere, and Kimodo is not sent every key.
        if (foreign or is_kimodo) and asked.directions:
            take = keyed(take, _nearly_met(take, asked), asked.actor, with_body=False)
        if is_kimodo:
            take = kimodo.with_detected_contacts(take, asked.actor)
        if asked.directions and self.model.id != MODEL_ID:
            take = take.noting(*misses(take, asked.directions, asked.actor, None))
        return redoing.put_back(take, *asked.held) if asked.held else take


def adapt(script: Script, model: Model, order: Order, progress: Progress) -> Adapted:
    is_ours, script = model.id == MODEL_ID, redoing.narrowed(script) if script.held else script
    # The SDK compares names only, but other parents or bone lengths give wrong motion.
    foreign = "retargeting" not in model.features and not script.skeleton.matches(
        model.canonical_skeleton
    )
    start = script.start
    if not start and not is_ours and (first := script.segments[0].reference):
        start = Start.of(first, script.actor)  # other models start at the origin
    sent, origin = script, None
    if script.directions:
        directions = script.directions
        if start and "root_path" in model.features:
            directions = origins.with_start(directions, start)
        if not is_ours:
            origin = origins.origin_of(directions, start, script.actor, script.fps)
            directions = origins.from_world(directions, origin)
            sent = _with_references(sent, partial(origins.clip_from_world, origin=origin))
        sent, start = replace(sent, directions=directions), None
    floor = 0.0 if is_ours else script.floor or _floor(script)
    sent = _lowered(sent, floor)
    if foreign:
        sent = onto_canonical(sent, model)
    sent = guided(_at_its_rate(sent, model), model, order.seed, progress)
    if not is_ours and not order.loop:  # a loop must be one segment
        sent = _split(sent, model)
    if model.is_kimodo:
        sent = kimodo.restricted(sent, model)
    return Adapted(script, sent, floor, start, origin, model)


def _split(script: Script, model: Model) -> Script:
    """Cut each text or unconditioned segment into equal parts that the model makes in one piece."""
    segments = []
    for segment in script.segments:
        parts = 1
        if segment.kind in ("text", "unconditioned"):
            longest = max(np.floor(model.segment_seconds * script.fps + 1e-6), 1)
            parts = max(ceil(segment.frames / longest), 1)
        ends = np.arange(parts + 1) * segment.frames // parts
        segments += [replace(segment, frames=frames) for frames in np.diff(ends).tolist()]
    if len(segments) == len(script.segments):
        return script
    return replace(script, segments=tuple(segments)).noting(
        f"{model.id!r} makes {model.segment_seconds:g} s at a time, so the shot was sent as "
        f"{len(segments)} segments"
    )


def _floor(script: Script) -> float:
    """That of the first reference, if it is plainly not at 0, where models have theirs."""
    if script.skeleton.smpl_shape:
        return shape_floor(script.skeleton)
    legs = script.actor.legs if script.references else None
    floor = Footing.of(script.references[0], legs).floor if legs else 0.0
    return floor if legs and abs(floor) > 0.15 * legs.size else 0.0


def _lowered(script: Script, floor: float) -> Script:
    if not floor:
        return script
    lower, body = partial(space.shifted, shift=-floor * Y), script.body
    return replace(
        _with_references(script, lower),
        body=lower(body) if isinstance(body, Clip) else body.shifted(-floor * Y),
        directions=script.directions.placed(lambda places: places - floor * Y),
    )


def _with_references(script: Script, change: Callable[[Clip], Clip]) -> Script:
    segments = (replace(s, reference=s.reference and change(s.reference)) for s in script.segments)
    return replace(script, segments=tuple(segments))


def _at_its_rate(script: Script, model: Model) -> Script:
    """Servers may stamp `timing.fps` on a take without resampling it, so only ours is asked to."""
    if script.frames / script.fps > model.max_seconds:
        raise AnimaticaError(
            f"{model.id!r} makes at most {model.max_seconds:g} s, not "
            f"{script.frames / script.fps:.1f} s; "
            f"ask for {int(model.max_seconds * script.fps)} frames or fewer"
        )
    if model.id == MODEL_ID or same_rate(model.fps, script.fps):
        return script
    ratio, count = model.fps / script.fps, len(script.segments)
    total = ceil((script.frames - 1) * ratio - 1e-6) + 1
    total = max(min(total, int(model.max_seconds * model.fps)), count)
    segments, begin = [], 0
    for number, end in enumerate(accumulate(segment.frames for segment in script.segments)):
        left = count - 1 - number
        end = min(max(round(end * ratio), begin + 1), total - left) if left else total
        segments.append(replace(script.segments[number], frames=end - begin))
        begin = end
    directions = script.directions.retimed(ratio, total)
    return replace(script, fps=model.fps, segments=tuple(segments), directions=directions)


def _nearly_met(take: Clip, asked: Script) -> Directions:
    near, roots = _NEAR * asked.actor.size, take.root_positions
    poses = [
        pose
        for pose in asked.directions.poses
        if pose.root is None or length(roots[pose.frame] - pose.root) < near
    ]
    pins = [
        pin
        for pin in asked.directions.pins
        if np.max(length(take.positions(pin.joint)[pin.frames] - pin.places)) < near
    ]
    return Directions(poses=tuple(poses), pins=tuple(pins))
