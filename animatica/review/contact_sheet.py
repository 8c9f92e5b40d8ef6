"""A take as one picture, for whoever cannot play it: poses from two sides, and a plot of speed."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..cleanup import Defect
from ..cleanup.body_analysis import BodyAnalysis
from ..cleanup.defects import worst_defect
from ..motion import Clip, quat
from ..motion.arrays import GROUND, Floats, Y, length
from ..motion.resample import resample
from ..words import several
from .take_view import joint_sides

POSES = 8
_CELL_WIDTH, _CELL_HEIGHT, _HEADER, _CAPTION, _PLOT = 190, 250, 26, 36, 150  # pixels
_OVERSAMPLING = 2  # Pillow does not smooth its lines, so the sheet is drawn larger and scaled down
_BACKGROUND, _TEXT, _GRID, _OTHER, _DEFECT = "#ffffff", "#202020", "#c8c8c8", "#b4b4b4", "#e00020"
_SIDE_COLOURS = {1: "#1060e0", 0: "#202020", -1: "#e08000"}
_VIEWS = {"front": 0.0, "side": np.pi / 2}  # the body is turned by these from facing the viewer


def shown_frames(first: int, last: int, defects: Sequence[Defect]) -> list[int]:
    """Evenly spaced frames, each moved into the worst defect that is nearest to it, if any."""
    even = np.unique(np.linspace(first, last, POSES).round().astype(int))
    nearest: dict[int, list[Defect]] = {}

    def middle(defect: Defect) -> int:
        return (max(defect.start, first) + min(defect.end, last)) // 2

    for defect in defects:
        if defect.start <= last and first <= defect.end:
            nearest.setdefault(int(np.abs(even - middle(defect)).argmin()), []).append(defect)
    worst = (worst_defect(nearest.get(n, ())) for n in range(len(even)))
    return [middle(each) if each else int(frame) for each, frame in zip(worst, even, strict=True)]


def contact_sheet(
    clip: Clip,
    span: tuple[int, int],
    defects: Sequence[Defect],
    other: Clip | None = None,
    joints: Sequence[str] = (),
) -> bytes:
    """A PNG of the clip from the first to the last frame of `span`, with `other` in grey behind.

    The plot is of the fastest of the named `joints`, or of all.
    """
    frames, canvas = shown_frames(*span, defects), _Canvas()
    clips = [resample(other, clip.fps, len(clip)), clip] if other else [clip]
    bodies = list(map(BodyAnalysis.of, clips))
    level = bodies[-1].feet.floor if bodies[-1].legs and len(clip) > 2 else 0.0
    legend = f"Blue: left. Orange: right. Red ring: defect. Line: the feet's level, {level:z.3f} m."
    canvas.text((6, 5), legend + (" Grey: the take that it is compared with." if other else ""))
    heights = np.concatenate([each.positions()[frames][..., 1].ravel() for each in clips])
    low, high = min(heights.min(), 0.0), max(heights.max(), 1.5 * bodies[-1].size)
    scale = 0.86 * _CELL_HEIGHT / (high - low)
    for column, frame in enumerate(frames):
        here = [defect for defect in defects if defect.start <= frame <= defect.end]
        left, heading = column * _CELL_WIDTH, _heading_around(frame, bodies[-1])
        canvas.text((left + 6, _HEADER), f"frame {frame}")
        if worst := worst_defect(here):
            canvas.text((left + 6, _HEADER + 16), worst.summary, _DEFECT)
        for row, (name, turn) in enumerate(_VIEWS.items()):
            top = _HEADER + _CAPTION + row * _CELL_HEIGHT
            floor = top + 0.94 * _CELL_HEIGHT + low * scale
            origin = (left + _CELL_WIDTH / 2, floor)
            camera = _Camera(clip.root_positions[frame] * GROUND, turn - heading, scale, origin)
            line = floor - level * scale
            canvas.line([(left + 4, line), (left + _CELL_WIDTH - 4, line)], _GRID)
            canvas.text((left + 6, top), name if column == 0 else "", _OTHER)
            _draw_poses(canvas, camera, bodies, frame, here)
    _draw_speeds(canvas, bodies, span, defects, joints)
    return canvas.png()


def _heading_around(frame: int, body: BodyAnalysis) -> float:
    """The body's mean heading over a second. A view that followed each frame would hide a pop."""
    half = round(body.take.fps / 2)
    return body.mean_heading(body.take[max(frame - half, 0) : frame + half + 1]) + body.rest_heading


@dataclass(frozen=True)
class _Camera:
    """A level view without perspective, with the world's point `centre` at the pixel `origin`."""

    centre: Floats
    turn: float
    pixels_per_metre: float
    origin: tuple[float, float]

    def project(self, positions: Floats) -> Floats:
        """The pixels (J, 2) of world positions (J, 3)."""
        turned = quat.rotate(quat.about(Y, self.turn), positions - self.centre)
        return turned[:, :2] * (self.pixels_per_metre, -self.pixels_per_metre) + self.origin


class _Canvas:
    """The sheet. Positions and sizes are in pixels of the finished picture."""

    width, height = POSES * _CELL_WIDTH, _HEADER + _CAPTION + len(_VIEWS) * _CELL_HEIGHT + _PLOT

    def __init__(self) -> None:
        size = (self.width * _OVERSAMPLING, self.height * _OVERSAMPLING)
        self._image = Image.new("RGB", size, _BACKGROUND)
        self._draw = ImageDraw.Draw(self._image)
        self._font = ImageFont.load_default(13 * _OVERSAMPLING)

    def text(self, at: tuple[float, float], text: str, colour: str = _TEXT) -> None:
        self._draw.text((at[0] * _OVERSAMPLING, at[1] * _OVERSAMPLING), text, colour, self._font)

    def line(self, points: Floats | list[tuple[float, float]], colour: str, width: int = 1) -> None:
        scaled = (np.asarray(points) * _OVERSAMPLING).ravel().tolist()
        self._draw.line(scaled, colour, width * _OVERSAMPLING)

    def ring(self, centre: Floats) -> None:
        box = (np.array([centre - 9, centre + 9]) * _OVERSAMPLING).ravel().tolist()
        self._draw.ellipse(box, outline=_DEFECT, width=2 * _OVERSAMPLING)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self._image.reduce(_OVERSAMPLING).save(buffer, "PNG")
        return buffer.getvalue()


def _draw_poses(
    canvas: _Canvas,
    camera: _Camera,
    bodies: Sequence[BodyAnalysis],
    frame: int,
    defects: Sequence[Defect],
) -> None:
    """Draw each body's pose. The last is in colour, and has a ring on each joint with a defect."""
    for body in bodies:
        points, sides = (
            camera.project(body.take[frame : frame + 1].positions()[0]),
            joint_sides(body),
        )
        for joint, parent in enumerate(body.skeleton.parents[1:], start=1):
            colour = _SIDE_COLOURS[sides[joint]] if body is bodies[-1] else _OTHER
            canvas.line(points[[parent, joint]], colour, 3)
    for name in {name for defect in defects for name in defect.joints}:
        canvas.ring(points[bodies[-1].skeleton.index(name)])


def _draw_speeds(
    canvas: _Canvas,
    bodies: Sequence[BodyAnalysis],
    span: tuple[int, int],
    defects: Sequence[Defect],
    joints: Sequence[str],
) -> None:
    """Plot the speed of each body's fastest joint, in which pops and jitter show, over the span."""
    first, last = span
    if first == last:
        return
    top, bottom, left, right = canvas.height - _PLOT + 22, canvas.height - 26, 8, canvas.width - 8

    def across(frames: Floats) -> Floats:
        return left + (right - left) * (frames - first) / (last - first)

    def fastest(clip: Clip) -> Floats:
        chosen = [clip.skeleton.index(name) for name in joints] or None
        steps = np.diff(clip[first : last + 1].positions(chosen), axis=0)
        return length(steps).max(axis=1) * clip.fps

    speeds = [fastest(body.take) for body in bodies]
    peak = max(float(np.max(speeds)), 1e-3)
    subject = f"the fastest of {several(joints)}" if joints else "the fastest joint"
    title = f"Speed of {subject}, from 0 to {peak:.2f} m/s. Red bars: frames with defects."
    canvas.text((left, top - 20), title)
    canvas.line([(left, bottom), (right, bottom)], _GRID)
    for defect in defects:
        if defect.start <= last and first <= defect.end:
            start, end = across(np.clip([defect.start - 0.5, defect.end + 0.5], first, last))
            canvas.line([(start, bottom + 3), (end, bottom + 3)], _DEFECT, 4)
    for frame in np.unique(np.linspace(first, last, POSES + 1).round()):
        canvas.text((min(float(across(frame)), right - 30), bottom + 7), f"{frame:.0f}")
    xs = across(np.arange(first, last) + 0.5)
    for speed, colour in zip(speeds, [_OTHER, _TEXT][-len(speeds) :], strict=True):
        canvas.line(np.stack([xs, bottom - (bottom - top) * speed / peak], axis=1), colour, 2)
