"""Footprints: one place for each stance, and planned steps where a standing body moves or turns."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import quat
from ...motion.arrays import Bools, Floats, Y, dot, length, smoothstep, wrap_angle
from ...motion.filters import runs
from ..trajectory import forward_vectors
from .body_path import BodyPath
from .feet import Feet
from .in_place import InPlaceMotion

# In seconds:
SWING_TIME, _DOUBLE_SUPPORT = 0.33, 0.08  # of a planned step
_LOOK_AHEAD = 0.35  # a foot lifts this long before it would be too far from where it belongs
_LONGEST_AIM = 1.5  # that a step looks ahead, when the body moves slowly
# For a person, in metres and radians:
_TOO_FAR, _TOO_TWISTED = 0.07, np.radians(14)  # from where a standing foot belongs
_WORTH_A_STEP = 0.7  # of those, for a foot that steps because the other must
_STRIDE_INTO_STAND = 0.3  # a gait's last footprint moves by up to this, to save a closing step
_LEAST_WIDTH, _WALKING_WIDTH = 0.11, 0.19  # between the feet
_MOST_TOED_IN, _MOST_TOED_OUT = np.radians(35), np.radians(105)  # between the feet
_WALKING_SPEED = 0.6  # m/s at which planned steps have lost the stance that the body stands in
_OUTWARD = np.array([1.0, -1.0])  # along X, for the left and the right foot


@dataclass(frozen=True, eq=False)
class Footprint:
    """A foot's stance, on frames `start` up to `stop`, at a `place` (3,) and `yaw` in the world.

    The step that leads to it `is_synthesized` if no recording has that step whole.
    """

    start: int
    stop: int
    place: Floats
    yaw: float
    is_synthesized: bool = False


def place_footprints(
    motion: InPlaceMotion, path: BodyPath, feet: Feet, size: float
) -> list[list[Footprint]]:
    """The left foot's footprints in order, and the right's, for motion carried along a path."""
    down = _with_whole_swings(motion, path.fps)
    planner = _StepPlanner(motion, path, feet, size)
    footprints = [planner.of_own_stances(leg, down[:, leg]) for leg in (0, 1)]
    for start, stop in runs(motion.standing & down.all(axis=1)):
        planner.add_steps(footprints, start, stop)
    return footprints


def _with_whole_swings(motion: InPlaceMotion, fps: float) -> Bools:
    """The stances (T, 2), with the swings mended that a cut between recordings has broken."""
    down, swing = motion.down.copy(), max(round(SWING_TIME * fps), 2)
    for cut in np.flatnonzero(motion.is_cut).tolist():
        if motion.standing[cut - 1] and not motion.standing[cut]:
            _set_off(down, cut, swing)
        elif motion.standing[cut] and not motion.standing[cut - 1]:  # a stop is a start in reverse
            _set_off(down[::-1], len(down) - cut, swing)
    for leg in (0, 1):
        for start, stop in runs(~down[:, leg]):
            if stop - start < swing / 2 and motion.is_cut[start : stop + 1].any():
                down[start:stop, leg] = True  # too short to be a step
    return down


def _set_off(down: Bools, cut: int, swing: int) -> None:
    """Change stances (T, 2) in place, where a gait takes over from a stand in the middle of a step.

    The foot that lands first lifts early enough for a whole `swing`. The other carries the body
    until then, even if the gait is a run that has both in the air.
    """
    landings = [int(np.append(down[cut:, leg], True).argmax()) for leg in (0, 1)]
    if not any(landings):
        return
    first = min((leg for leg in (0, 1) if landings[leg]), key=lambda leg: landings[leg])
    missing_swing = max(swing - landings[first], swing // 3)  # some is always left to the stand
    down[max(cut - missing_swing, 1) : cut, first] = False
    support_frames = landings[1 - first]
    if support_frames >= swing:  # there is time for a step of its own, of two thirds of a swing
        support_frames = min(landings[first] + 1, support_frames - swing * 2 // 3)
    down[cut : cut + support_frames, 1 - first] = True


class _StepPlanner:
    """Knows where each foot belongs on each frame, and steps it there."""

    def __init__(self, motion: InPlaceMotion, path: BodyPath, feet: Feet, size: float) -> None:
        self._motion, self._path, self._size, self._fps = motion, path, size, path.fps
        # A body that moves on planned steps has its feet under it, however it stands.
        speeds = length(path.velocities) / (_WALKING_SPEED * size)
        walking = (smoothstep(speeds) * motion.standing)[:, None]
        under_body = feet.ball_offsets + np.outer(_OUTWARD, [_WALKING_WIDTH * size / 2, 0, 0])
        self._offsets = motion.places + walking[..., None] * (under_body - motion.places)
        self._splays = wrap_angle(motion.yaws) * (1 - 0.7 * walking)
        self._places = path.to_world(self._offsets)
        self._yaws = path.headings[:, None] + self._splays

    def of_own_stances(self, leg: int, down: Bools) -> list[Footprint]:
        """A footprint for each of a foot's stances, under the body where the recording has it."""
        footprints, lifted, motion = [], 0, self._motion
        for start, stop in runs(down):
            place, yaw = self._mean_pose(leg, slice(start, stop))
            standing = start + np.flatnonzero(motion.standing[start:stop])
            if len(standing):
                settled = min(standing[0] + round(_LOOK_AHEAD * self._fps), standing[-1])
                frame = 0 if standing[0] == 0 else settled
                moving = slice(start, max(standing[0], start + 1))
                place, yaw = self._mean_pose(leg, moving)
                if length(self._places[frame, leg] - place) < _STRIDE_INTO_STAND * self._size:
                    place, yaw = self._places[frame, leg], self._yaws[frame, leg]
            # A recording does not have a swing whole if that was cut, or given other frames.
            around = slice(max(lifted - 1, 0), start + 1)
            is_changed = (motion.down[around, leg] != down[around]).any()
            is_broken = bool(is_changed or motion.is_cut[lifted : start + 1].any())
            footprints.append(Footprint(start, stop, place, float(yaw), is_broken))
            lifted = stop
        return footprints

    def _mean_pose(self, leg: int, frames: slice) -> tuple[Floats, float]:
        """A foot's mean place and yaw, over those frames on which its recording has it down."""
        weights = self._motion.down[frames, leg] + 1e-6
        yaw = np.average(np.unwrap(self._yaws[frames, leg]), weights=weights)
        return np.average(self._places[frames, leg], axis=0, weights=weights), float(yaw)

    def add_steps(self, footprints: list[list[Footprint]], start: int, stop: int) -> None:
        """Split the stances on frames `start` up to `stop` into steps that follow the body."""
        swing, pause = max(round(SWING_TIME * self._fps), 1), round(_DOUBLE_SUPPORT * self._fps) + 1
        rows = [next(n for n, each in enumerate(own) if each.stop > start) for own in footprints]
        last_landing = max(own[row].start for own, row in zip(footprints, rows, strict=True))
        is_open_ended = stop == len(self._places)
        frame, stepped = max(start + 1, last_landing + pause * (last_landing > 0)), None
        while frame + (1 if is_open_ended else swing + pause) < stop:
            current = [own[row] for own, row in zip(footprints, rows, strict=True)]
            if not (step := self._next_step(current, frame, frame + swing, stop - 1, stepped)):
                frame, stepped = frame + 1, None
                continue
            stepped, place, yaw = step
            own, old = footprints[stepped], current[stepped]
            new = Footprint(frame + swing, max(old.stop, frame + swing + 1), place, yaw, True)
            own[rows[stepped] : rows[stepped] + 1] = [replace(old, stop=frame), new]
            rows[stepped] += 1
            frame += swing + pause - 1

    def _next_step(
        self, current: list[Footprint], lift: int, landing: int, last: int, stepped: int | None
    ) -> tuple[int, Floats, float] | None:
        """The leg that lifts on this frame, with its new place and yaw, or None if both can stay.

        `last` is the stand's last frame, and `stepped` the leg that has only just landed, if any.
        """
        ahead = min(lift + round(_LOOK_AHEAD * self._fps), last)
        errors = [
            self._error(foot, self._places[ahead, leg], self._yaws[ahead, leg])
            for leg, foot in enumerate(current)
        ]
        if max(errors) < 1:
            return None
        first = self._leading_leg(current, ahead) if stepped is None else 1 - stepped
        for leg in (first, 1 - first):
            for frame in range(self._aim(leg, min(landing, last), last), lift - 1, -1):
                place, yaw = self._places[frame, leg], float(self._yaws[frame, leg])
                if self._error(current[leg], place, yaw) < _WORTH_A_STEP:
                    break
                if self._is_beside(leg, place, yaw, current[1 - leg], frame):
                    return leg, place, yaw
        return None

    def _error(self, foot: Footprint, place: Floats, yaw: float) -> float:
        """How far a foot is from a place and a yaw, where 1 is just too far to leave it."""
        distance = float(length(foot.place - place)) / (_TOO_FAR * self._size)
        return max(distance, abs(float(wrap_angle(foot.yaw - yaw))) / _TOO_TWISTED)

    def _leading_leg(self, current: list[Footprint], frame: int) -> int:
        """The leg on the side that the body turns or moves to, or else the one that is behind."""
        moves = self._places[frame] - np.array([foot.place for foot in current])
        turn = wrap_angle(self._yaws[frame] - [foot.yaw for foot in current]).mean()
        x, _, z = quat.rotate(quat.about(Y, -self._path.headings[frame]), moves.mean(axis=0))
        leftward = x / (_TOO_FAR * self._size) + turn / _TOO_TWISTED
        if abs(leftward) > abs(z) / (2 * _TOO_FAR * self._size):
            return int(leftward < 0)
        behind = [dot(foot.place, moves.mean(axis=0)) for foot in current]
        return int(behind[1] < behind[0])

    def _aim(self, leg: int, landing: int, last: int) -> int:
        """The frame that a landing foot is placed for: mid-stance, or later for a slow body."""
        middle = min(landing + round((SWING_TIME / 2 + _DOUBLE_SUPPORT) * self._fps), last)
        frames = slice(middle, min(landing + round(_LONGEST_AIM * self._fps), last) + 1)
        distances = length(self._places[frames, leg] - self._places[landing, leg])
        turns = np.abs(self._yaws[frames, leg] - self._yaws[landing, leg])
        is_far = (distances > _TOO_FAR * self._size) | (turns > _TOO_TWISTED)
        return middle + (int(is_far.argmax()) if is_far.any() else len(is_far) - 1)

    def _is_beside(self, leg: int, place: Floats, yaw: float, other: Footprint, frame: int) -> bool:
        """Whether a foot can land there without crossing the other, or twisting a hip too far."""
        own_splay = _OUTWARD[leg] * (self._splays[frame, leg] - self._splays[frame, 1 - leg])
        opening = _OUTWARD[leg] * float(wrap_angle(yaw - other.yaw))
        sideways = forward_vectors(other.yaw + opening * _OUTWARD[leg] / 2 + np.pi / 2)
        width = _OUTWARD[leg] * float(dot(place - other.place, sideways))
        own_width = self._offsets[frame, 0, 0] - self._offsets[frame, 1, 0]
        is_wide = width > min(_LEAST_WIDTH * self._size, own_width - 1e-3)
        return is_wide and own_splay - _MOST_TOED_IN < opening < max(_MOST_TOED_OUT, own_splay)
