"""Decodes a video's frames, upright and one at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import av
from PIL import Image

from ...errors import AnimaticaError
from ...files import check_readable
from ...formats.rates import COMMON_RATES
from ...motion.clip import checked_rate

MAX_SECONDS = 600.0
TIME_SLACK = 1e-3  # seconds by which a frame's time may be rounded, at a start or an end
_MAX_PIXELS = 8192 * 4320
_LONGEST_SIDE = 1920  # pixels: larger frames are scaled down
_MAX_FPS = 62.0  # faster video is thinned out
# No playlists or other containers that name more files or URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,gif,asf,mxf"


@dataclass(frozen=True)
class Footage:
    """The part of a video from `start_s` to `end_s`. `fps` overrules the rate that it states."""

    path: Path
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None
    max_seconds: float = MAX_SECONDS

    def __post_init__(self) -> None:
        if self.fps is not None:
            checked_rate(self.fps)
        if not 0 <= (self.start_s or 0) < (1e9 if self.end_s is None else self.end_s):
            raise AnimaticaError("the start must be 0 or later, and before the end")

    def timing(self) -> tuple[float, float]:
        """The rate of `frames`, and this part's length in seconds (0 if the file states none)."""
        with self._opened() as (container, stream):
            stated_rate = _frame_rate(stream)
            duration = (container.duration or 0) / av.time_base
            if stream.duration:
                duration = float(stream.duration * stream.time_base)
        rate = self.fps or stated_rate
        whole = duration * stated_rate / rate
        if whole and (self.start_s or 0) >= whole:
            raise AnimaticaError(f"it is {whole:.1f} s long, so nothing is left after the start")
        seconds = max(min(whole, self.end_s or whole) - (self.start_s or 0), 0.0)
        self._check_length(seconds)
        return rate / math.ceil(rate / _MAX_FPS), seconds

    def file_rate(self) -> float:
        """How many of the file's frames make a second, before any are thinned out."""
        with self._opened() as (_, stream):
            return self.fps or _frame_rate(stream)

    def blender_rate(self) -> float:
        """How many frames Blender counts in a second of it.

        That is FFmpeg's guess, which for a variable rate can be twice the average.
        """
        with self._opened() as (_, stream):
            stated = _frame_rate(stream)
            return float(stream.guessed_rate or stated) * (self.fps or stated) / stated

    def is_rotated(self) -> bool:
        """Whether the file says that its pictures are to be turned."""
        with self._opened() as (container, stream):
            return any(frame.rotation for frame in islice(_decoded(container, stream), 1))

    def frames(self) -> Iterator[tuple[float, Image.Image]]:
        """Each frame's time in seconds since the first, and its RGB picture."""
        min_interval = 0.7 / max(self.timing()[0], _MAX_FPS)
        start, first, previous = self.start_s or 0.0, None, -1.0
        with self._opened() as (container, stream):
            stated_rate, origin = _frame_rate(stream), stream.start_time or 0
            stretch = stated_rate / (self.fps or stated_rate)  # true seconds for each of the file's
            if start > 5:
                ticks = int((start - 2) / stretch / stream.time_base)
                container.seek(origin + ticks, stream=stream)
            for number, frame in enumerate(_decoded(container, stream)):
                if frame.pts is None:
                    time = number / stated_rate * stretch
                else:
                    time = float((frame.pts - origin) * stream.time_base) * stretch
                if self.end_s is not None and time > self.end_s - TIME_SLACK:
                    return
                if time < start - TIME_SLACK:
                    continue
                if first is None:
                    first = time
                elapsed = time - first
                if elapsed - previous > min_interval:
                    self._check_length(elapsed)
                    previous = elapsed
                    yield elapsed, _upright_picture(frame, stream)

    def _check_length(self, seconds: float) -> None:
        if seconds > self.max_seconds + 0.05:
            raise AnimaticaError(
                f"it is over the limit of {self.max_seconds:g} s; give a start and an end"
            )

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        """The PyAV container and its video stream. FFmpeg's errors become `AnimaticaError`."""
        check_readable(self.path)
        try:
            options = {"format_whitelist": _CONTAINERS}
            with (
                self.path.open("rb") as file,
                av.open(file, "r", options=options, metadata_errors="ignore") as container,
            ):
                if not container.streams.video or not container.streams.video[0].codec_context:
                    raise AnimaticaError("it has no picture that can be decoded")
                stream = container.streams.video[0]
                if stream.width * stream.height > _MAX_PIXELS:
                    raise AnimaticaError("its frames are larger than 8K; scale it down")
                yield container, stream
        except (av.FFmpegError, OSError):
            raise AnimaticaError("it is no video, or is damaged or cut short") from None


def _decoded(container: Any, stream: Any) -> Iterator[Any]:
    """The stream's frames. If decoding fails part of the way through, the error says where."""
    last_time = 0.0
    try:
        for frame in container.decode(stream):
            last_time = frame.time or 0.0
            yield frame
    except av.FFmpegError:
        if last_time < 0.2:
            raise
        raise AnimaticaError(
            f"it is damaged after {last_time:.1f} s; give an end before that"
        ) from None


def _frame_rate(stream: Any) -> float:
    """The stream's average frames a second, rounded to a common rate if one is within 5%."""
    stated = float(stream.average_rate or stream.guessed_rate or 30)
    nearest = min(COMMON_RATES, key=lambda rate: abs(rate - stated))
    return float(nearest) if abs(nearest / stated - 1) < 0.05 else stated


def _upright_picture(frame: Any, stream: Any) -> Image.Image:
    """The frame as RGB with square pixels, scaled down if large, and rotated as the file says."""
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(_LONGEST_SIDE / max(width, frame.height), 1.0)
    size = {"width": max(round(width * scale), 1), "height": max(round(frame.height * scale), 1)}
    picture = Image.fromarray(frame.to_ndarray(format="rgb24", **size))
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture
