"""Notes on the directions that a finished take does not meet."""

from collections.abc import Iterator

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import length
from ..motion.axes import GROUND
from ..motion.filters import gaussian_filter, runs
from ..notes import FRAMES, Note, miss
from .directions import Directions, KeyPose, RootPath
from .example import SWAY
from .terrain import Terrain

_MOST = 8  # notes
_PATH, _PIN = 0.05, 0.01  # metres
_POSE, _HEADING = np.radians(2), np.radians(25)


def misses(clip: Clip, directions: Directions, actor: Actor, terrain: Terrain | None) -> list[Note]:
    notes = [note for path in directions.paths for note in _off_path(clip, path, actor)]
    notes += [note for pose in directions.poses for note in _off_pose(clip, pose)]
    for pin in directions.pins:
        off = length(clip.positions(pin.joint)[pin.frames] - pin.places)
        if off.max() > _PIN:
            name, frame = clip.skeleton.names[pin.joint], pin.frames[off.argmax()]
            text = f"{name!r} cannot reach its pin on {FRAMES}, by {off.max():.2f} m"
            figures = {"distance_m": off.max()}
            notes.append(miss("pin_missed", text, joints=[name], frames=[frame], figures=figures))
    if terrain and (gap := np.isnan(terrain.under(clip.root_positions))).sum() > 0.5 * clip.fps:
        text = f"The body has no ground under it on {FRAMES}"
        notes.append(miss("no_ground", text, frames=runs(gap)))
    if len(notes) > _MOST:
        notes[_MOST:] = [miss("more_misses", f"{len(notes) - _MOST} more directions are not met")]
    return notes


def _off_path(clip: Clip, path: RootPath, actor: Actor) -> Iterator[Note]:
    off = length((clip.root_positions[path.frames] - path.places) * GROUND)
    if off.max() > _PATH:
        yield miss(
            "path_missed",
            f"The body cannot keep up with the path: on {FRAMES} it is "
            f"{off.max():.2f} m behind. Allow more time, let it face its way, "
            "or use a faster reference",
            frames=[path.frames[off.argmax()]],
            figures={"distance_m": off.max()},
        )
    elif path.headings is not None:
        facing = gaussian_filter(np.unwrap(actor.headings(clip.rotations[:, 0])), SWAY * clip.fps)
        off = np.abs((facing[path.frames] - path.headings + np.pi) % (2 * np.pi) - np.pi)
        if off.max() > _HEADING:
            yield miss(
                "heading_missed",
                f"The reference cannot turn as fast as the path: on {FRAMES} "
                f"the body faces {np.degrees(off.max()):.0f}° away",
                frames=[path.frames[off.argmax()]],
                figures={"angle_deg": np.degrees(off.max())},
            )


def _off_pose(clip: Clip, pose: KeyPose) -> Iterator[Note]:
    which = f"The key pose on {FRAMES}"
    apart = 0.0 if pose.root is None else length(clip.root_positions[pose.frame] - pose.root)
    if apart > _PATH:
        text = f"{which} is struck {apart:.2f} m from its place: the body cannot get there in time"
        yield miss(
            "key_pose_displaced", text, frames=[pose.frame], figures={"distance_m": float(apart)}
        )
    own = clip.rotations[pose.frame, pose.joints]
    if (turned := quat.angle(quat.mul(own, quat.inv(pose.rotations))).max()) > _POSE:
        text = f"{which} gives way by {np.degrees(turned):.0f}° to a pin or to the loop"
        yield miss(
            "key_pose_overruled",
            text,
            frames=[pose.frame],
            figures={"angle_deg": np.degrees(turned)},
        )
