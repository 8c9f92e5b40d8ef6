"""Splices a timed route into one clip on the library's body, and locks its feet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...body.standard import SOMA30
from ...library.body import FPS, library_actor, library_legs
from ...library.catalog import Catalog
from ...motion import Clip, quat
from ...motion.acceleration_limit import joint_accelerations, limit_acceleration
from ...motion.arrays import GROUND, Floats, Y, length, wrap_angle
from ...motion.blending import MAX_BLEND_ACCELERATION, splice
from ...motion.filters import derivative, dilate, gaussian_filter
from ...motion.resample import sample_spline
from ...solve import foot_lock
from ...solve.contacts import detect_contacts
from ...solve.root_motion import ground_path
from ..foot_track import FootTrack
from ..steering import warp_root_motion
from ..trajectory import SWAY_TIME, StartPlacement
from .pieces import TimedPiece

_MAX_ACCELERATION_RATIO = 1.1  # of a take's peak to that of the frames which it plays
_BLEND_SHARE = 0.3  # of that peak, which a cut's blend may add
# A foot that is this low and this slow, this near to a stance, is landing or lifting off.
_SKIM_HEIGHT, _SKIM_SPEED, _SKIM_FRAMES = 0.04, 1.5, 2  # m, m/s, frames
_STEERED_SPEED = 0.7  # m/s: any slower, and the body's travel does not show its aim
_GLANCE, _MAX_AIM = np.radians(10), np.radians(45)  # a head that turns less only looks about
_STANDING_HEIGHT = 0.7  # m of the hips
_HEAD = SOMA30.index("Head")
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
    yaws += gaussian_filter(np.cumsum(_cut_yaws(ranges)), _EASING)
    clip = warp_root_motion(clip, yaws, per_frame([each.stride_scale for each in timed]))
    durations = per_frame([1 / each.tempo for each in timed])
    times = np.interp(np.arange(frames), np.cumsum(durations) - durations, np.arange(len(clip)))
    clip, feet, legs = sample_spline(clip, times, FPS), feet.at(times), library_legs()

    shape = (frames, len(legs))
    clip = feet.lock(
        clip,
        legs,
        anchors=np.ones(shape),
        fixed=np.zeros(shape, bool),
        strides=np.zeros((*shape, 3)),  # so that the root keeps its path
        terrain=None,
        keep_height=0.0,
        keep_first_pose=False,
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


def _cut_yaws(ranges: list[tuple[Clip, int, int]]) -> Floats:
    """The yaw (T,) to add on each frame, so that the body keeps its aim across each cut.

    A cut lines up the hips. But runners hold theirs at different angles to the way that they go,
    and a boxer's are half turned from where he looks.
    """
    yaws, frame = np.zeros(sum(stop - start for _, start, stop in ranges)), 0
    for (old, start, stop), (new, entry, _) in pairwise(ranges):
        frame += stop - start
        if old is not new:
            yaws[frame] = _aims(old)[stop] - _aims(new)[entry]
    return yaws


@lru_cache(maxsize=128)
def _aims(clip: Clip) -> Floats:
    """The angle (T,) from the hips to the line of travel, or at rest to where the head faces."""
    hips, head = np.unwrap(quat.twist(clip.world([0, _HEAD])[1], Y), axis=0).T
    velocities = derivative(ground_path(clip, SWAY_TIME), FPS)
    x, _, z = quat.rotate(quat.about(Y, -hips), velocities).T
    is_travelling = (length(velocities) > _STEERED_SPEED) & (np.abs(z) > np.abs(x))
    travel = np.arctan2(x * np.sign(z), np.abs(z))
    gaze = wrap_angle(gaussian_filter(head - hips, 2 * _EASING))
    gaze = np.sign(gaze) * np.clip(np.abs(gaze) - _GLANCE, 0.0, _MAX_AIM)
    is_standing = clip.root_positions[:, 1] > _STANDING_HEIGHT
    return np.where(is_travelling, travel, np.where(is_standing, gaze, 0.0))


@lru_cache(maxsize=128)
def _foot_track(clip: Clip) -> FootTrack:
    """What a clip's feet are to do in a take: stand quite still, from landing to lift-off.

    A blend adds to whatever a foot slides in the recording, so here none of that is kept.
    """
    legs = library_legs()
    contacts = detect_contacts(clip, legs, 0.0)
    is_skimming = (contacts.clearance < _SKIM_HEIGHT) & (contacts.slip_speed < _SKIM_SPEED)
    is_near_stance = dilate(contacts.down, _SKIM_FRAMES) | ~contacts.down.any(axis=1)[:, None]
    supports = is_skimming & is_near_stance & ~contacts.down
    planted = contacts.planted | (contacts.pivots & supports[..., None])
    ankles = clip.positions(legs.ankles)
    moves, stays = np.diff(ankles, axis=0), (planted[:-1].any(axis=2) & planted[1:].any(axis=2))
    still = foot_lock.planted_ankle_moves(legs, contacts.rotations, planted) * GROUND + moves * Y
    path = np.cumsum(np.concatenate([ankles[:1], np.where(stays[..., None], still, moves)]), axis=0)
    return replace(FootTrack.of(path, contacts, np.zeros(3)), planted=planted)


@lru_cache(maxsize=128)
def _accelerations(clip: Clip) -> Floats:
    """The largest acceleration of any joint on each frame (T,), in m/s²."""
    return np.pad(joint_accelerations(clip).max(axis=1), 1, "edge")
