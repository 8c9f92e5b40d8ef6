"""MP4s of the footage beside the result, seen by the same camera. Needs the `video` extra."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from ..body.standard.figure import FIGURE, HANDS, HEAD
from ..motion import quat
from ..outputs import replacing
from ..progress import Progress
from .performance import Performance
from .plate import Plate
from .tracking.footage import Footage

_BACKGROUND, _GRID = (32, 34, 38), (72, 76, 84)
_LEFT, _RIGHT, _CENTRE = (90, 170, 255), (255, 140, 70), (225, 225, 225)
_BONE_WIDTH = 0.06  # metres
_NEAR_PLANE = 0.5  # metres from the camera
# The head and hands have no child joint, so each is drawn to a tip: metres in the joint's space.
_TIP_JOINTS = np.array([HEAD, *HANDS])
_TIP_OFFSETS = np.array([(0, 0.12, 0.11), (0.1, 0, 0), (-0.1, 0, 0)])


def write_comparison(
    footage: Footage, plate: Plate, people: Sequence[Performance], path: Path, progress: Progress
) -> None:
    """Write an MP4: the footage under thin stick figures, and beside it solid ones on a floor."""
    figures = [_StickFigure(performance) for performance in people]
    scale = plate.shown_size[0] / plate.camera.size[0]
    floor = _floor_grid(figures[0], plate.shown_size, scale)

    def halves(frame: int, picture: Image.Image) -> tuple[Image.Image, Image.Image]:
        beside = floor.copy()
        for half in (picture, beside):
            pen = ImageDraw.Draw(half)
            for figure in figures:
                figure.draw(pen, frame, scale, solid=half is beside)
            pen.text((8, 6), str(frame), font_size=18)
        return picture, beside

    _write_halves(footage, plate, halves, path, progress)


def write_showcase(
    footage: Footage, plate: Plate, renders: Sequence[Path], path: Path, progress: Progress
) -> None:
    """Write an MP4 of the footage, and beside it the picture files of its frames' `renders`."""

    def halves(frame: int, picture: Image.Image) -> tuple[Image.Image, Image.Image]:
        with Image.open(renders[frame]) as render:
            return picture, render.convert("RGB")

    _write_halves(footage, plate, halves, path, progress)


def _write_halves(
    footage: Footage,
    plate: Plate,
    halves: Callable[[int, Image.Image], tuple[Image.Image, Image.Image]],
    path: Path,
    progress: Progress,
) -> None:
    """Write an MP4 of the two pictures that `halves` makes of each frame of the footage."""
    (width, height), frames = plate.shown_size, len(plate.pan)
    with replacing(path) as scratch, av.open(str(scratch), "w", format="mp4") as container:
        rate = Fraction(plate.fps).limit_denominator(1001)
        stream = container.add_stream("h264", rate=rate, options={"preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = 2 * width, height, "yuv420p"
        for frame, picture in enumerate(_pictures_at_rate(footage, plate.fps, frames)):
            progress.report(frame / frames, f"Writing {path.name}")
            both = Image.new("RGB", (2 * width, height))
            for side, half in enumerate(halves(frame, picture.resize((width, height)))):
                both.paste(half, (side * width, 0))
            container.mux(stream.encode(av.VideoFrame.from_image(both)))
        container.mux(stream.encode())


def _pictures_at_rate(footage: Footage, fps: float, frames: int) -> Iterator[Image.Image]:
    """Up to `frames` pictures at a constant rate, repeating or dropping the footage's as needed."""
    frame = 0
    for time, picture in footage.frames():
        while frame < frames and frame / fps < time + 0.5 / fps:
            frame += 1
            yield picture


class _StickFigure:
    """A performance as coloured bones, to be drawn as its camera saw it."""

    def __init__(self, performance: Performance) -> None:
        assert performance.observations
        self.camera, self._span = performance.observations.camera, performance.observations.span
        self.positions, rotations = performance.clip.world(np.arange(len(FIGURE)))
        tips = self.positions[:, _TIP_JOINTS] + quat.rotate(rotations[:, _TIP_JOINTS], _TIP_OFFSETS)
        self._bone_ends = np.concatenate([self.positions[:, 1:], tips], axis=1)
        self._bone_parents = [*FIGURE.parents[1:], *_TIP_JOINTS]
        joints = [*range(1, len(FIGURE)), *_TIP_JOINTS]
        self._colours = [_side_colour(FIGURE.names[joint]) for joint in joints]

    def draw(self, pen: ImageDraw.ImageDraw, frame: int, scale: float, solid: bool) -> None:
        """Draw the bones, farthest first, on a picture `scale` times the size of the camera's."""
        if not self._span.start <= frame < self._span.stop:
            return
        bones = np.stack([self.positions[frame, self._bone_parents], self._bone_ends[frame]], 1)
        lines, depths = scale * self.camera.project(bones), self.camera.depths(bones).mean(axis=1)
        widths = _BONE_WIDTH * scale * self.camera.focal / np.maximum(depths, _NEAR_PLANE)
        for bone in np.argsort(-depths):
            width = max(round(widths[bone]), 2) if solid else 2
            pen.line(lines[bone].ravel().tolist(), self._colours[bone], width)
            if solid:
                for end in lines[bone].tolist():
                    pen.circle(end, widths[bone] / 2, self._colours[bone])


def _side_colour(joint_name: str) -> tuple[int, int, int]:
    if joint_name.startswith("Left"):
        return _LEFT
    return _RIGHT if joint_name.startswith("Right") else _CENTRE


def _floor_grid(figure: _StickFigure, size: tuple[int, int], scale: float) -> Image.Image:
    """A picture of a 10 m grid of half-metre squares, centred under the figure."""
    picture, centre = Image.new("RGB", size, _BACKGROUND), figure.positions[:, 0].mean(axis=0)
    pen = ImageDraw.Draw(picture)
    for x, z in np.mgrid[-5:5:0.5, -5:5:0.5].reshape(2, -1).T + centre[::2].round():
        corner = np.array([(x + 0.5, 0, z), (x, 0, z), (x, 0, z + 0.5)])
        if figure.camera.depths(corner).min() > _NEAR_PLANE:
            pen.line((scale * figure.camera.project(corner)).ravel().tolist(), _GRID)
    return picture
