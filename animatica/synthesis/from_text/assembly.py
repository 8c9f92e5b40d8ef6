"""Splices a timed route into one clip on the library's body, and locks its feet."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...library.analysis.preparation import FPS, library_actor, library_legs
from ...library.catalog import Catalog
from ...motion import Clip
from ...motion.acceleration_limit import joint_accelerations, limit_acceleration
from ...motion.arrays import Floats
from ...motion.blending import MAX_BLEND_ACCELERATION, splice
from ...motion.filters import gaussian_filter
from ...solve.contacts import detect_contacts
from ..foot_track import FootTrack
from ..graph.motion_graph import sample_spline
from ..steering import warp_root_motion
from ..trajectory import StartPlacement
from .timing import TimedPiece

_MAX_ACCELERATION_RATIO = 1.1  # of a take's peak to that of the frames which it plays
_BLEND_SHARE = 0.3  # of that peak, which a cut's blend may add
_EASING = 0.2 * FPS  # frames over which the tempo, the stride and the turning change


def assemble(catalog: Catalog, timed: Sequence[TimedPiece], frames: int) -> Clip:
    """So many frames of the route at 30 fps, from the origin and facing +Z.

    If the route is shorter, its last pose is held.
    """
    ranges = _joined(
        [
            (catalog.motion(each.piece.candidate.entry, each.piece.candidate.mirrored), *played)
            for each in timed
            for played in each.ranges
        ]
    )
    peak = max(float(_accelerations(clip)[start : stop + 1].max()) for clip, start, stop in ranges)
    blend = float(np.clip(_BLEND_SHARE * peak, 1.0, 2 * MAX_BLEND_ACCELERATION))
    clip = splice(ranges, max_acceleration=blend)
    feet = FootTrack.joined([_foot_track(source)[start:stop] for source, start, stop in ranges])

    def per_frame(values: list[float]) -> Floats:
        counts = [each.source_frames for each in timed]
        return gaussian_filter(np.repeat(np.array(values, float), counts), _EASING)

    yaws = np.cumsum(per_frame([np.radians(each.turn) / each.source_frames for each in timed]))
    clip = warp_root_motion(clip, yaws, per_frame([each.stride for each in timed]))
    durations = per_frame([1 / each.tempo for each in timed])
    times = np.interp(np.arange(frames), np.cumsum(durations) - durations, np.arange(len(clip)))
    clip, feet, legs = sample_spline(clip, times, FPS), feet.at(times), library_legs()

    shape = (frames, len(legs))
    no_keys, in_place = np.zeros(shape, bool), np.zeros((*shape, 3))
    clip = feet.lock(
        clip, legs, np.ones(shape), no_keys, in_place, None, 0.0, keep_first_pose=False
    )
    clip = limit_acceleration(clip, _MAX_ACCELERATION_RATIO * peak)
    return StartPlacement(np.zeros(3), 0.0).put(clip, library_actor()).replace(notes=())


def _joined(ranges: list[tuple[Clip, int, int]]) -> list[tuple[Clip, int, int]]:
    """The ranges, with those that simply play on in one clip made into one."""
    joined = ranges[:1]
    for clip, start, stop in ranges[1:]:
        if joined[-1][0] is clip and joined[-1][2] == start:
            joined[-1] = clip, joined[-1][1], stop
        else:
            joined.append((clip, start, stop))
    return joined


@lru_cache(maxsize=128)
def _foot_track(clip: Clip) -> FootTrack:
    legs = library_legs()
    return FootTrack.of(clip.positions(legs.ankles), detect_contacts(clip, legs, 0.0), np.zeros(3))


@lru_cache(maxsize=128)
def _accelerations(clip: Clip) -> Floats:
    """The largest acceleration of any joint on each frame (T,), in m/s²."""
    return np.pad(joint_accelerations(clip).max(axis=1), 1, "edge")
