"""A script fitted to what a model can do, and the model's takes brought back to the shot."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import ceil

import numpy as np

from ..body.contacts import Footing
from ..errors import AnimaticaError
from ..motion import Clip, space
from ..motion.arrays import length
from ..motion.axes import GROUND, Y
from ..motion.resample import resample, same_rate
from ..progress import Progress
from ..retargeting import retarget
from ..synthesis.directions import Directions
from ..synthesis.keying import keyed
from ..synthesis.misses import misses
from ..synthesis.starting import Start
from . import redoing
from .builtin import MODEL_ID
from .canonical import onto_canonical
from .capabilities import Model
from .guides import guided
from .shot import Script

_NEAR = 0.3  # metres, for a person: a key pose or a pin that is missed by less is made good


@dataclass(frozen=True)
class Adapted:
    """`sent` is what the model is asked, so that `restored` can give what was `asked`."""

    asked: Script
    sent: Script
    floor: float
    start: Start | None  # where takes are put afterwards
    is_ours: bool

    def restored(self, take: Clip) -> Clip:
        asked = self.asked
        if foreign := not take.skeleton.matches(asked.skeleton):
            take = retarget(take, _lowered(asked, self.floor).body)
        take = resample(take, asked.fps, asked.frames)
        if self.floor:
            take = space.shifted(take, self.floor * Y)
        if self.start and (asked.start or not self.start.is_near(Start.of(take, asked.actor))):
            take = self.start.put(take, asked.actor)
        if foreign and asked.directions:  # on other proportions, a pose puts a hand elsewhere
            take = keyed(take, _nearly_met(take, asked), asked.actor, with_body=False)
        if asked.directions and not self.is_ours:
            take = take.noting(*misses(take, asked.directions, asked.actor, None))
        return redoing.put_back(take, *asked.held) if asked.held else take


def adapt(script: Script, model: Model, seed: int, progress: Progress) -> Adapted:
    is_ours, script = model.id == MODEL_ID, redoing.narrowed(script) if script.held else script
    # The SDK compares names only, but other parents or bone lengths give wrong motion.
    foreign = "retargeting" not in model.features and not script.skeleton.matches(
        model.canonical_skeleton
    )
    start = script.start
    if not start and not is_ours and (first := script.segments[0].reference):
        start = Start.of(first, script.actor)  # other models start at the origin
    sent = script
    if start and script.directions:
        if "root_path" in model.features:
            sent = replace(sent, directions=_started(script.directions, start))
        start = None
    floor = 0.0 if is_ours else script.floor or _floor(script)
    sent = _lowered(sent, floor)
    if foreign:
        sent = onto_canonical(sent, model)
    sent = guided(_at_its_rate(sent, model), model, seed, progress)
    return Adapted(script, sent, floor, start, is_ours)


def _started(directions: Directions, start: Start) -> Directions:
    """With the start as a constraint, unless another says where the first frame is."""
    if any(pose.frame == 0 and pose.root is not None for pose in directions.poses):
        return directions
    if any(path.frames[0] == 0 for path in directions.paths):
        first = next(path for path in directions.paths if path.frames[0] == 0)
        if first.headings is not None or length(first.places[0] * GROUND - start.place) > 0.05:
            return directions
    return Directions(paths=(start.path,)) + directions


def _floor(script: Script) -> float:
    """That of the first reference, if it is plainly not at 0, where models have theirs."""
    legs = script.actor.legs if script.references else None
    floor = Footing.of(script.references[0], legs).floor if legs else 0.0
    return floor if legs and abs(floor) > 0.15 * legs.size else 0.0


def _lowered(script: Script, floor: float) -> Script:
    if not floor:
        return script
    lower, body = partial(space.shifted, shift=-floor * Y), script.body
    return replace(
        script,
        body=lower(body) if isinstance(body, Clip) else body.shifted(-floor * Y),
        segments=tuple(
            replace(s, reference=s.reference and lower(s.reference)) for s in script.segments
        ),
        directions=script.directions.placed(lambda places: places - floor * Y),
    )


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
