"""`Plate`: what it takes to show a captured take in front of its video."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..motion.arrays import Floats
from .performance import Camera

_LONGEST_SHOWN_SIDE = 960  # pixels


@dataclass(frozen=True, eq=False)
class Plate:
    """The part of a video that a take was captured from, and the camera that took it.

    camera      in the take's space, before that is moved to where its rig stands
    pan         (T, 2) pixels that the background has moved by, on each of the take's frames
    fps         of the take
    start_s     where in the video the take begins
    video_fps   how many of the file's frames, as Blender counts them, make a second of the take
    is_rotated  the file says that its pictures are to be turned, as a phone's often does
    """

    video: Path
    camera: Camera
    pan: Floats
    fps: float
    start_s: float
    video_fps: float
    is_rotated: bool

    @property
    def shown_size(self) -> tuple[int, int]:
        """The width and height that the picture has in a video of ours. Both are even."""
        scale = min(_LONGEST_SHOWN_SIDE / self.camera.size.max(), 1.0)
        width, height = (2 * np.ceil(self.camera.size * scale / 2)).astype(int).tolist()
        return width, height

    def scaled(self, scale: float) -> "Plate":
        """The plate for a take whose rig is `scale` times as large as its performer."""
        return replace(self, camera=replace(self.camera, position=scale * self.camera.position))

    def frames_at(self, fps: float) -> Floats:
        """Which frame (T,), counted from 0 at another rate, each of the take's frames falls on."""
        return np.arange(len(self.pan)) * fps / self.fps
