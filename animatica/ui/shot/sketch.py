"""A rehearsal as lines and labels: the path with its timing, marks, footprints, ghosts and misses.

Everything here is in a clip's space. `overlay.py` draws it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import GROUND, Floats, Y, length
from ...notes import Note
from ...shots.directing.directions import Grip, Look
from ...shots.shot import Shot, staged
from ...synthesis.blocking.marks import first_frames
from ...synthesis.blocking.planner import Blocking
from ...synthesis.trajectory import forward_vectors

Colour = tuple[float, float, float, float]
RED: Colour = (1.0, 0.12, 0.1, 1.0)
_WHITE: Colour = (1.0, 1.0, 1.0, 0.9)
_FAINT: Colour = (1.0, 1.0, 1.0, 0.35)
_GHOST: Colour = (0.55, 0.8, 1.0, 0.7)
_TICK_INTERVAL = 0.5  # seconds between two ticks on the path. Every second one has its frame
# For a person, in metres:
_MARK_RADIUS, _TICK, _LABEL_GAP = 0.25, 0.07, 0.3
_SOLE = np.array(
    [[0.035, 0, -0.1], [0.05, 0, 0.1], [0, 0, 0.17], [-0.05, 0, 0.1], [-0.035, 0, -0.1]]
)
_SHORTEST_STEP, _STEP_PER_SPEED = 0.3, 0.3  # a step's length is the first, plus seconds of travel
_TURN_PER_STEP = 0.8  # radians, on the spot


@dataclass(frozen=True, eq=False)
class Stroke:
    """Straight `lines` (N, 2, 3) of one colour and one `width` in pixels."""

    lines: Floats
    colour: Colour
    width: float = 1.5


@dataclass(frozen=True, eq=False)
class Label:
    position: Floats
    text: str
    colour: Colour


def sketch(
    shot: Shot, plan: Blocking, first: int, colours: Sequence[Colour], notes: Sequence[Note]
) -> list[Stroke | Label]:
    """All that is shown of a shot from scene frame `first`, with a colour for each segment.

    Of the `notes`, whose frames count from the shot's start, the misses are shown.
    """
    sketcher = _Sketcher(shot, plan, first)
    return [
        *sketcher.footprints(),
        *sketcher.path(colours),
        *sketcher.timing(),
        *sketcher.marks(),
        *sketcher.ghosts(),
        *sketcher.reaches(),
        *sketcher.misses(notes),
    ]


def _polyline(points: Floats, closed: bool = False) -> Floats:
    """The lines (M, 2, 3) between consecutive points (..., N, 3)."""
    pairs = np.stack([points, np.roll(points, -1, axis=-2)], axis=-2)
    return (pairs if closed else pairs[..., :-1, :, :]).reshape(-1, 2, 3)


class _Sketcher:
    def __init__(self, shot: Shot, plan: Blocking, first: int) -> None:
        self._staged, self._plan, self._first = staged(shot), plan, first
        self._size, self._fps = self._staged.actor.size, shot.fps
        self._up = (self._staged.floor + 0.01 * self._size) * Y  # just over the floor
        self._points = plan.positions + self._up

    def path(self, colours: Sequence[Colour]) -> Iterator[Stroke]:
        firsts = first_frames(self._staged.request.segments)
        for start, stop, colour in zip(firsts, firsts[1:], colours, strict=False):
            points = self._points[max(start - 1, 0) : stop]
            if length(points - points[0]).max() > 0.05 * self._size:
                yield Stroke(_polyline(points), colour, 4.0)
            else:  # it stands
                yield Stroke(self._ring(points[0], 0.5 * _MARK_RADIUS), colour, 4.0)

    def timing(self) -> Iterator[Stroke | Label]:
        """Ticks across the path, which bunch where the body is slow, and the frame of some."""
        frames = np.arange(0, len(self._points), _TICK_INTERVAL * self._fps).astype(int)
        across = _TICK * self._size * forward_vectors(self._plan.headings[frames] + np.pi / 2)
        points, labelled = self._points[frames], list[Floats]()
        yield Stroke(np.stack([points - across, points + across], axis=1), _WHITE)
        for frame, point in zip(frames[::2], (points + 2 * across)[::2], strict=True):
            if all(length(point - other) > _LABEL_GAP * self._size for other in labelled):
                labelled.append(point)
                yield Label(point, str(self._first + frame), _WHITE)

    def marks(self) -> Iterator[Stroke | Label]:
        """Each mark as a ring, with an arrow for its heading and the frame of its arrival."""
        for mark, arrival in zip(self._staged.directions.marks, self._plan.arrivals, strict=False):
            centre, colour = mark.position + self._up, RED if arrival is None else _WHITE
            yield Stroke(self._ring(centre, _MARK_RADIUS), colour, 2.5)
            if mark.heading is not None:
                tips = forward_vectors(mark.heading + np.array([0.5, 0.0, -0.5]))
                arrow = centre + tips * np.array([[1.0], [1.8], [1.0]]) * _MARK_RADIUS * self._size
                yield Stroke(_polyline(arrow), colour, 2.5)
            when = "missed" if arrival is None else f"frame {self._first + arrival}"
            name = mark.name.strip("'\"")
            yield Label(centre + 0.25 * self._size * Y, f"{name}: {when}", colour)

    def footprints(self) -> Iterator[Stroke]:
        """About where the feet will land, from the speed and the turning. The take decides."""
        if self._staged.actor.person is None:
            return
        plan, size = self._plan, self._size
        moves = length(np.diff(plan.positions, axis=0))
        strides = _SHORTEST_STEP * size + _STEP_PER_SPEED * moves * self._fps
        steps = np.cumsum(
            np.maximum(moves / strides, np.abs(np.diff(plan.headings)) / _TURN_PER_STEP)
        )
        frames = np.searchsorted(steps, np.arange(0.5, steps.max(initial=0)))
        sides = np.outer((-1.0) ** np.arange(len(frames)), [0.1, 0, 0])
        turns = quat.about(Y, plan.headings[frames])[:, None]
        soles = self._points[frames, None] + quat.rotate(turns, (sides[:, None] + _SOLE) * size)
        yield Stroke(_polyline(soles, closed=True), _FAINT)

    def ghosts(self) -> Iterator[Stroke | Label]:
        """Each key pose as a stick figure: where it is placed, or else where the body will be."""
        actor = self._staged.actor
        skeleton = actor.skeleton
        for key in self._staged.given.poses:
            rotations, root = quat.identity(len(skeleton)), key.root
            rotations[0] = quat.about(Y, self._plan.headings[key.frame] - actor.rest_heading)
            rotations[key.joints] = key.rotations
            pose = Clip(skeleton, rotations[None], np.zeros((1, 3)), self._fps).positions()[0]
            if root is None:
                root = self._points[key.frame] - pose[:, 1].min() * Y
            pose = pose + root
            yield Stroke(
                np.stack([pose[1:], pose[list(skeleton.parents[1:])]], axis=1), _GHOST, 2.5
            )
            yield Label(pose[pose[:, 1].argmax()], str(self._first + key.frame), _GHOST)

    def reaches(self) -> Iterator[Stroke]:
        """The obstacles' outlines, and a line from the body to what it grips or looks at."""
        directions = self._staged.directions
        for obstacle in directions.obstacles:
            yield Stroke(_polyline(obstacle.corners() + self._up, closed=True), _FAINT)
        targets: tuple[Grip | Look, ...] = (*directions.grips, *directions.looks)
        for held in targets:
            line = [self._points[held.frames[-1]], held.positions[-1]]
            yield Stroke(np.array([line]), _GHOST)

    def misses(self, notes: Sequence[Note]) -> Iterator[Stroke | Label]:
        """The path in red on the frames of each miss, with a cross and the size of the miss."""
        for note in (each for each in notes if each.level == "miss"):
            spans = [(a, b) for a, b in note.frames if 0 <= a < len(self._points)]
            for start, stop in spans:
                corners = forward_vectors(np.pi / 4 + np.pi * np.array([[0, 1], [0.5, 1.5]]))
                cross = self._points[start] + _MARK_RADIUS * self._size * corners * GROUND
                yield Stroke(np.concatenate([cross, _polyline(self._points[start:stop])]), RED, 5.0)
                yield Label(self._points[start] + 0.5 * self._size * Y, _size_of(note), RED)

    def _ring(self, centre: Floats, radius: float) -> Floats:
        angles = np.linspace(0, 2 * np.pi, 33)
        return _polyline(centre + radius * self._size * forward_vectors(angles))


def _size_of(note: Note) -> str:
    """A miss in a word or two, such as "0.35 m off". The panel has its sentence."""
    if distance := note.figures.get("distance_m", note.figures.get("depth_m")):
        return f"{distance:.2f} m off"
    angle = note.figures.get("angle_deg")
    return f"{angle:.0f}° off" if angle else "Blocked"
