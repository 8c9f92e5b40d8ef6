"""Notes on the constraints that a finished take does not meet."""

from collections.abc import Iterator

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Bools, length, wrap_angle
from ..motion.filters import dilate, runs
from ..notes import FRAMES, Note, miss
from .constraints import Constraints, KeyPose, RootPath
from .steering import MAX_LEAN
from .terrain import Terrain
from .trajectory import smooth_headings

_MAX_NOTES = 8  # any more are only counted
_ROOT_TOLERANCE, _PIN_TOLERANCE = 0.05, 0.01  # metres
_POSE_TOLERANCE, _HEADING_TOLERANCE = np.radians(2), np.radians(25)
_REACH_TIME = 1.0  # seconds before and after a pin
_MAX_GAP = 0.5  # seconds in all that the body may be over no ground


def missed_constraints(
    clip: Clip, constraints: Constraints, actor: Actor, terrain: Terrain | None
) -> list[Note]:
    """A note for each constraint that the clip misses by more than its tolerance."""
    pinned = np.zeros(len(clip), bool)
    for pin in constraints.pins:
        pinned[pin.frames] = True
    reaching = dilate(pinned, _REACH_TIME * clip.fps)
    notes = [n for path in constraints.paths for n in _path_misses(clip, path, actor, reaching)]
    notes += [note for pose in constraints.poses for note in _pose_misses(clip, pose)]
    for pin in constraints.pins:
        errors = length(clip.positions(pin.joint)[pin.frames] - pin.positions)
        if errors.max() > _PIN_TOLERANCE:
            name, frame = clip.skeleton.names[pin.joint], pin.frames[errors.argmax()]
            text = f"{name!r} cannot reach its pin on {FRAMES}, by {errors.max():.2f} m"
            figures = {"distance_m": errors.max()}
            notes.append(miss("pin_missed", text, joints=[name], frames=[frame], figures=figures))
    if terrain:
        over_gap = np.isnan(terrain.heights_at(clip.root_positions))
        if over_gap.sum() > _MAX_GAP * clip.fps:
            text = f"The body has no ground under it on {FRAMES}"
            notes.append(miss("no_ground", text, frames=runs(over_gap)))
    if len(notes) > _MAX_NOTES:
        text = f"{len(notes) - _MAX_NOTES} more constraints are not met"
        notes[_MAX_NOTES:] = [miss("more_misses", text)]
    return notes


def _path_misses(clip: Clip, path: RootPath, actor: Actor, reaching: Bools) -> Iterator[Note]:
    """A note if the root strays too far from a path, or else from the path's headings.

    A body that is `reaching` (T,) for a pin may lean off a line, but not off a single position.
    """
    errors = length((clip.root_positions[path.frames] - path.positions) * GROUND)
    is_line = np.isin(path.frames + 1, path.frames) | np.isin(path.frames - 1, path.frames)
    may_lean = is_line & reaching[path.frames] & (errors < MAX_LEAN * actor.size)
    errors[may_lean] = 0.0
    if errors.max() > _ROOT_TOLERANCE:
        yield miss(
            "path_missed",
            f"The body cannot keep up with the path: on {FRAMES} it is "
            f"{errors.max():.2f} m behind. Allow more time, or use a faster reference",
            frames=[path.frames[errors.argmax()]],
            figures={"distance_m": errors.max()},
        )
    elif path.headings is not None:
        # The hips swing in a stride, and smoothing lags in a quick turn, so either may be right.
        own = [smooth_headings(clip, actor), actor.headings(clip.rotations[:, 0])]
        errors = np.abs(wrap_angle(np.array(own)[:, path.frames] - path.headings)).min(axis=0)
        if errors.max() > _HEADING_TOLERANCE:
            yield miss(
                "heading_missed",
                f"The reference cannot turn as fast as the path: on {FRAMES} "
                f"the body faces {np.degrees(errors.max()):.0f}° away",
                frames=[path.frames[errors.argmax()]],
                figures={"angle_deg": np.degrees(errors.max())},
            )


def _pose_misses(clip: Clip, pose: KeyPose) -> Iterator[Note]:
    """Notes if the root is too far from a key pose's position, or a joint from its rotation."""
    subject = f"The key pose on {FRAMES}"
    distance = 0.0 if pose.root is None else length(clip.root_positions[pose.frame] - pose.root)
    if distance > _ROOT_TOLERANCE:
        text = f"{subject} is {distance:.2f} m from its position: the body cannot get there in time"
        yield miss(
            "key_pose_displaced", text, frames=[pose.frame], figures={"distance_m": float(distance)}
        )
    rotations = clip.rotations[pose.frame, pose.joints]
    angle = quat.angle(quat.mul(rotations, quat.inv(pose.rotations))).max()
    if angle > _POSE_TOLERANCE:
        text = f"{subject} gives way by {np.degrees(angle):.0f}° to a pin or to the loop"
        yield miss(
            "key_pose_overruled",
            text,
            frames=[pose.frame],
            figures={"angle_deg": np.degrees(angle)},
        )
