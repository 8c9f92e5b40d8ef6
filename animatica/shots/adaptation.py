"""Rewrites a shot into one that a model can make, and brings its takes back to the original."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import ceil

import numpy as np

from ..body.standard.smplx import shape_floor
from ..errors import AnimaticaError
from ..motion import Clip, space
from ..motion.arrays import Y, length
from ..motion.resample import resample, same_rate
from ..notes import info
from ..progress import Progress
from ..retargeting.pipeline import retarget_resting_fingers
from ..solve.contacts import detect_contacts
from ..synthesis.constraints import Constraints
from ..synthesis.misses import missed_constraints
from ..synthesis.pose_constraints import apply_pose_constraints
from ..synthesis.trajectory import StartPlacement
from .canonical import to_canonical_skeleton
from .capabilities import Model
from .kimodo import restrict_constraints
from .origin import add_start_constraint, find_origin, shot_from_world, take_to_world
from .redo import isolate_segment, splice_segment
from .reference_poses import references_to_poses
from .shape import respect_shape, standing_height
from .shot import ShotSpec

_MAX_CORRECTION = 0.3  # metres, for a person: a key pose or pin that is missed by less is corrected


@dataclass(frozen=True)
class Adaptation:
    """A shot as it was `asked` for and as it is `sent` to a model, and how to undo the changes."""

    asked: ShotSpec
    sent: ShotSpec
    model: Model
    floor: float  # metres by which the shot was lowered
    start: StartPlacement | None  # where takes without constraints are put afterwards
    origin: StartPlacement | None  # in the world, of the constraints that were sent
    loop: bool

    def restore(self, take: Clip) -> Clip:
        """A take of the sent shot as one of the asked shot: on its rig, at its rate and place."""
        asked, traits = self.asked, self.model.traits
        lowered = _lowered(asked, self.floor)
        if is_retargeted := not take.skeleton.matches(asked.skeleton):
            take = retarget_resting_fingers(take, lowered.rig)
        else:
            take = take.replace(skeleton=lowered.skeleton)
        take = resample(take, asked.fps, asked.frames)
        if self.floor:
            take = space.shifted(take, self.floor * Y)
        if self.origin:
            take = take_to_world(take, self.origin)
        if self.start and (
            asked.start or not self.start.is_near(StartPlacement.of(take, asked.actor))
        ):
            take = self.start.put(take, asked.actor)
        # On other proportions a pose puts a hand elsewhere, and some models are not sent every key.
        if asked.constraints and (is_retargeted or not traits.takes_any_constraint):
            take = apply_pose_constraints(
                take, _nearly_met(take, asked), asked.actor, move_body=False, loop=self.loop
            )
        floor = None if traits.works_in_world else self.floor
        take = asked.acting.with_gaze(take, asked.constraints, asked.actor)
        take = respect_shape(take.replace(loop=self.loop), asked, floor)
        take = asked.acting.with_hands(take, asked.constraints, asked.actor)
        if not traits.labels_contacts:
            legs = asked.actor.legs
            contacts = detect_contacts(take, legs).by_joint() if legs else {}
            take = take.replace(contacts=contacts)
        if asked.constraints and not traits.reports_misses:
            take = take.noting(*missed_constraints(take, asked.constraints, asked.actor, None))
        return splice_segment(take, *asked.redo) if asked.redo else take


def adapt(shot: ShotSpec, model: Model, seed: int, loop: bool, progress: Progress) -> Adaptation:
    """Rewrite a shot for the model's origin, floor, skeleton, rate and kinds of input."""
    if shot.redo:
        shot = isolate_segment(shot, *shot.redo)
    in_world = model.traits.works_in_world
    sent, start, origin = shot, shot.start, None
    if not start and not in_world and (first := shot.segments[0].reference):
        start = StartPlacement.of(first, shot.actor)
    if not in_world and model.traits.takes_any_constraint and "pose_keyframe" in model.features:
        sent = replace(sent, constraints=sent.constraints + Constraints(poses=shot.acting.hints))
    if sent.constraints:
        if start and "root_path" in model.features:
            sent = replace(sent, constraints=add_start_constraint(sent.constraints, start))
        if not in_world:
            origin = find_origin(sent.constraints, start, shot.actor, shot.fps)
            sent = shot_from_world(sent, origin)
        start = None
    # A model that works in the world finds the floor under the references. Text has none.
    finds_floor = in_world and (shot.references or not shot.has_text)
    floor = 0.0 if finds_floor else shot.floor or _reference_floor(shot)
    sent = _lowered(sent, floor)
    # The SDK compares names only, but other parents or bone lengths give wrong motion.
    if "retargeting" not in model.features and not shot.skeleton.matches(model.canonical_skeleton):
        sent = to_canonical_skeleton(sent, model)
    sent = references_to_poses(_at_model_rate(sent, model), model, seed, progress)
    if not loop:  # a loop must be one segment
        sent = _split_long_segments(sent, model)
    if not model.traits.takes_any_constraint:
        sent = restrict_constraints(sent, model)
    return Adaptation(shot, sent, model, floor, start, origin, loop)


def _split_long_segments(shot: ShotSpec, model: Model) -> ShotSpec:
    """Cut each text or unconditioned segment into equal parts that the model makes in one piece."""
    max_frames = max(np.floor(model.segment_seconds * shot.fps + 1e-6), 1)
    segments = []
    for segment in shot.segments:
        parts = 1
        if segment.kind in ("text", "unconditioned"):
            parts = max(ceil(segment.frames / max_frames), 1)
        ends = np.arange(parts + 1) * segment.frames // parts
        segments += [replace(segment, frames=frames) for frames in np.diff(ends).tolist()]
    if len(segments) == len(shot.segments):
        return shot
    text = (
        f"{model.id!r} makes {model.segment_seconds:g} s at a time, so the shot was sent as "
        f"{len(segments)} segments"
    )
    note = info("segments_split", text, figures={"segment_s": model.segment_seconds})
    return replace(shot, segments=tuple(segments)).noting(note)


def _reference_floor(shot: ShotSpec) -> float:
    """The floor's height in metres under an SMPL body or the first reference, or 0 if near that."""
    if shot.skeleton.smpl_shape:
        return shape_floor(shot.skeleton)
    if not shot.references or not (legs := shot.actor.legs):
        return 0.0
    return standing_height(shot.references[0], legs)


def _lowered(shot: ShotSpec, height: float) -> ShotSpec:
    """The shot with its rig, references and constraints moved down by `height` metres."""
    if not height:
        return shot
    lower = partial(space.shifted, shift=-height * Y)
    return replace(
        shot.map_references(lower),
        rig=lower(shot.rig) if isinstance(shot.rig, Clip) else shot.rig.shifted(-height * Y),
        constraints=shot.constraints.placed(lambda positions: positions - height * Y),
    )


def _at_model_rate(shot: ShotSpec, model: Model) -> ShotSpec:
    """The shot with its frames counted at a rate that the model makes. Raises if it is too long."""
    max_seconds = model.max_duration_seconds
    if (seconds := shot.frames / shot.fps) > max_seconds:
        raise AnimaticaError(
            f"{model.id!r} makes at most {max_seconds:g} s, not {seconds:.1f} s; "
            f"ask for {int(max_seconds * shot.fps)} frames or fewer"
        )
    if same_rate(model.fps, shot.fps):
        return replace(shot, fps=model.fps)
    if model.traits.resamples:
        return shot
    ratio = model.fps / shot.fps
    total = ceil((shot.frames - 1) * ratio - 1e-6) + 1
    total = max(min(total, int(max_seconds * model.fps)), len(shot.segments))
    segments, first = [], 0
    for number, end in enumerate(accumulate(segment.frames for segment in shot.segments)):
        later = len(shot.segments) - 1 - number  # each of them needs a frame too
        stop = min(max(round(end * ratio), first + 1), total - later) if later else total
        segments.append(replace(shot.segments[number], frames=stop - first))
        first = stop
    constraints = shot.constraints.retimed(ratio, total)
    return replace(shot, fps=model.fps, segments=tuple(segments), constraints=constraints)


def _nearly_met(take: Clip, shot: ShotSpec) -> Constraints:
    """The shot's key poses and pins that the take misses by less than `_MAX_CORRECTION`."""
    limit = _MAX_CORRECTION * shot.actor.size
    poses = tuple(
        pose
        for pose in shot.constraints.poses
        if pose.root is None or length(take.root_positions[pose.frame] - pose.root) < limit
    )
    pins = tuple(
        pin
        for pin in shot.constraints.pins
        if np.max(length(take.positions(pin.joint)[pin.frames] - pin.positions)) < limit
    )
    return Constraints(poses=poses, pins=pins)
