"""Lays recordings' legs and pelvis under a take's own upper body."""

from dataclasses import replace

import numpy as np

from ....body.actor import Actor
from ....library.catalog import Catalog
from ....motion import Clip, quat
from ....motion.arrays import Bools, Floats, smoothstep, wrap_angle
from ....motion.resample import sample_spline
from ....notes import Note, info
from ....progress import Progress
from ....retargeting.pipeline import retarget_resting_fingers
from ...from_text.report import source_note
from ..body_path import BodyPath
from ..in_place import InPlaceMotion
from .matching import FootworkMatch, find_matches

_FADE = 0.2  # seconds over which a recording's legs fade in and out
_EXTRA_DIP = 0.02  # metres for a person, by which a recording may take the hips lower
_MARGIN = 0.75  # seconds that are sampled on each side, for its path to be smoothed over


def with_recorded_footwork(
    motion: InPlaceMotion, path: BodyPath, actor: Actor, library: Catalog | None, progress: Progress
) -> tuple[InPlaceMotion, tuple[Note, ...]]:
    """The motion with the library's footwork wherever it fits, and notes on its sources."""
    notes: list[Note] = []
    if library is None:
        return motion, ()
    for match in find_matches(library, motion, path, actor.size):
        recording = match.recording
        on_rig = retarget_resting_fingers(recording.clip, actor.skeleton, progress)
        motion = _layered(motion, _timed(on_rig, match, actor, path.fps), match, actor)
        ends = match.source_frames(np.array([match.start, match.stop]))
        first, last = recording.span.first + np.clip(ends, 0, len(on_rig)).astype(int)
        frames = match.start, match.stop
        notes.append(source_note(recording.entry, first, last, recording.mirrored, frames))
        if recording.entry.credit:
            notes.append(info("credit", recording.entry.credit))
    return motion, tuple(notes)


def _timed(clip: Clip, match: FootworkMatch, actor: Actor, fps: float) -> InPlaceMotion:
    """A recording in place, on the frames of the take that it is for."""
    margin = round(_MARGIN * fps)
    frames = match.source_frames(np.arange(match.start - margin, match.stop + margin, dtype=float))
    timed = InPlaceMotion.of_travel(sample_spline(clip, frames, fps), actor, 0.0)
    return timed[margin:-margin]


def _layered(
    own: InPlaceMotion, legs: InPlaceMotion, match: FootworkMatch, actor: Actor
) -> InPlaceMotion:
    """The motion with other `legs` on a match's frames, in its own stance and at its own height."""
    frames, count = slice(match.start, match.stop), match.stop - match.start
    old, times = own[frames], np.linspace(0, 1, count)
    from_ends = np.minimum(np.arange(count), np.arange(count)[::-1]) + 1
    weights = smoothstep(from_ends / (_FADE * own.clip.fps + 1))

    def faded(ours: Floats, theirs: Floats) -> Floats:
        return ours + (weights * (theirs - ours).T).T

    def in_own_style(ours: Floats, theirs: Floats, ends: Floats) -> Floats:
        """Their values, offset to meet ours at the `ends` (2,) that count."""
        first, last = ((ours - theirs)[[0, -1]].T * ends).T
        return theirs + np.multiply.outer(1 - times, first) + np.multiply.outer(times, last)

    stands = old.standing[[0, -1]].astype(float)
    yaws = old.yaws + wrap_angle(legs.yaws - old.yaws)
    new = {
        "down": legs.down,
        "places": faded(old.places, in_own_style(old.places, legs.places, stands)),
        "yaws": faded(old.yaws, in_own_style(old.yaws, yaws, stands)),
        "lifts": _faded_at_gait(old.lifts, legs.lifts, weights, stands),
        "moves": _faded_at_gait(old.moves, legs.moves, weights, stands),
        "spins": legs.spins,
        "standing": old.standing & _before_first_or_after_last_step(legs),
        "is_cut": np.zeros(count, bool),
    }
    arrays = {name: getattr(own, name).copy() for name in new}
    for name, values in new.items():
        arrays[name][frames] = values
    root, rotations = own.clip.root_positions.copy(), own.clip.rotations.copy()
    styled = in_own_style(root[frames], legs.clip.root_positions, np.ones(2))
    # A sprinter's start is deeper than a jogger's, so its dips are scaled to the take's own.
    top, own_lowest = styled[:, 1].max(), root[frames, 1].min() - _EXTRA_DIP * actor.size
    if (lowest := styled[:, 1].min()) < own_lowest < top:
        styled[:, 1] = top - (top - styled[:, 1]) * (top - own_lowest) / (top - lowest)
    root[frames] = faded(root[frames], styled)
    rotations[frames] = _with_lower_body(old.clip, legs.clip, weights, actor)
    return replace(own, clip=own.clip.replace(rotations=rotations, root_positions=root), **arrays)


def _faded_at_gait(ours: Floats, theirs: Floats, weights: Floats, stands: Floats) -> Floats:
    """Their values (N, ...), fading into ours only at an end that is in a gait."""
    if stands.all():
        return theirs
    at_stand = (np.arange(len(weights)) < len(weights) / 2) == bool(stands[0])
    return ours + (np.where(at_stand, 1.0, weights) * (theirs - ours).T).T


def _before_first_or_after_last_step(legs: InPlaceMotion) -> Bools:
    both = legs.down.all(axis=1)
    return np.minimum.accumulate(both) | np.minimum.accumulate(both[::-1])[::-1]


def _with_lower_body(own: Clip, other: Clip, weights: Floats, actor: Actor) -> Floats:
    """Local rotations (N, J, 4) with the other's legs and pelvis. The back keeps its own lean."""
    assert actor.legs
    skeleton, hips = own.skeleton, actor.legs.joints[:, 0].tolist()
    lower = sorted({j for hip in hips for j in (*skeleton.lineage(hip), *skeleton.below(hip))})
    rotations = own.rotations.copy()
    rotations[:, lower] = quat.slerp(
        rotations[:, lower], other.rotations[:, lower], weights[:, None]
    )
    mixed = own.replace(rotations=rotations)
    for joint, parent in enumerate(skeleton.parents):
        if parent in lower and joint not in lower:
            rotations[:, joint] = quat.mul(quat.inv(mixed.world(parent)[1]), own.world(joint)[1])
    return rotations
