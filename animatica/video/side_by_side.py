"""An MP4 of the footage beside the result, seen by the same camera. Needs the `video` extra."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from ..body.figure import FIGURE
from ..motion import quat
from ..motion.arrays import Floats
from ..outputs import replacing
from ..progress import Progress
from .camera import Camera
from .footage import Footage
from .performance import Performance
from .posing import HEAD, LIMBS

_LONGEST_SIDE = 960
_BACKGROUND, _GRID = (32, 34, 38), (72, 76, 84)
_COLOURS = {"Left": (90, 170, 255), "Right": (255, 140, 70), "": (225, 225, 225)}
# Bones that end in no joint: from which, and to where in its frame.
_TIPS = [(HEAD, (0, 0.12, 0.11)), (LIMBS[4], (0.1, 0, 0)), (LIMBS[5], (-0.1, 0, 0))]


def write_side_by_side(
    footage: Footage, people: Sequence[Performance], path: Path, progress: Progress
) -> None:
    """The result is also drawn thinly over the footage."""
    fps, frames = people[0].clip.fps, len(people[0].clip)
    figures = [_Figure(own) for own in people]
    scale = min(_LONGEST_SIDE / figures[0].camera.size.max(), 1.0)
    width, height = (2 * np.ceil(figures[0].camera.size * scale / 2)).astype(int).tolist()
    floor = _floor(figures[0], (width, height), scale)
    with replacing(path) as scratch, av.open(str(scratch), "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("h264", rate=rate, options={"preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = 2 * width, height, "yuv420p"
        for frame, picture in enumerate(_evenly(footage, fps, frames)):
            progress.report(frame / frames, "Drawing the comparison")
            both = Image.new("RGB", (2 * width, height))
            for side, panel in enumerate((picture.resize((width, height)), floor.copy())):
                pen = ImageDraw.Draw(panel)
                for figure in figures:
                    figure.draw(pen, frame, scale, solid=bool(side))
                pen.text((8, 6), str(frame), font_size=18)
                both.paste(panel, (side * width, 0))
            container.mux(stream.encode(av.VideoFrame.from_image(both)))
        container.mux(stream.encode())


def _evenly(footage: Footage, fps: float, frames: int) -> Iterator[Image.Image]:
    done = 0
    for time, picture in footage.frames():
        while done < frames and done / fps < time + 0.5 / fps:
            done += 1
            yield picture


class _Figure:
    def __init__(self, own: Performance) -> None:
        assert own.witness
        self.camera: Camera = own.witness.camera
        self.places, turns = own.clip.world(np.arange(len(FIGURE)))
        joints, offsets = (np.array(column) for column in zip(*_TIPS, strict=True))
        tips = self.places[:, joints] + quat.rotate(turns[:, joints], offsets)
        self._ends = np.concatenate([self.places[:, 1:], tips], axis=1)
        self._bases = [*FIGURE.parents[1:], *joints]
        names = [*FIGURE.names[1:], *(FIGURE.names[joint] for joint in joints)]
        self._colours = [next(c for s, c in _COLOURS.items() if n.startswith(s)) for n in names]
        self._span = own.witness.span

    def draw(self, pen: ImageDraw.ImageDraw, frame: int, scale: float, solid: bool) -> None:
        if not self._span.start <= frame < self._span.stop:
            return
        bones = np.stack([self.places[frame, self._bases], self._ends[frame]], axis=1)
        lines, depths = scale * self.camera.pixels(bones), self.camera.depths(bones).mean(axis=1)
        for bone in np.argsort(-depths):
            thick = solid * 0.06 * scale * self.camera.focal / max(depths[bone], 0.5)
            pen.line(lines[bone].ravel().tolist(), self._colours[bone], max(round(thick), 2))
            for end in lines[bone].tolist() if solid else ():
                pen.circle(end, thick / 2, self._colours[bone])


def _floor(figure: _Figure, size: tuple[int, int], scale: float) -> Image.Image:
    picture, centre = Image.new("RGB", size, _BACKGROUND), figure.places[:, 0].mean(axis=0)
    pen = ImageDraw.Draw(picture)
    for x, z in np.mgrid[-5:5:0.5, -5:5:0.5].reshape(2, -1).T + centre[::2].round():
        corner: Floats = np.array([(x + 0.5, 0, z), (x, 0, z), (x, 0, z + 0.5)])
        if figure.camera.depths(corner).min() > 0.5:
            pen.line((scale * figure.camera.pixels(corner)).ravel().tolist(), _GRID)
    return picture
