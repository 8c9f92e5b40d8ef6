"""The server's side of a `video_reference`. Needs the `server` and `video` extras."""

import base64
import tempfile
from pathlib import Path

from motionmcp import fetch

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion import Clip
from ..progress import Progress
from ..video.blazepose import BlazePose
from ..video.estimating import estimate
from ..video.footage import Footage
from ..video.lifting import lift

LIMITS = {"max_video_bytes": 20 << 20, "max_video_seconds": 30.0}


class Watcher:
    def __init__(self, networks: list[bytes]) -> None:
        self._model = BlazePose(*networks)

    def __call__(self, segment: js.Json, progress: Progress) -> Clip:
        """The most prominent person's motion."""
        video = segment["video"]
        if video.get("url"):
            data = fetch.fetch_video_url(video["url"], max_bytes=LIMITS["max_video_bytes"])
        else:
            data = base64.b64decode(video["data"])
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "video")).write_bytes(data)
            start, end, fps = (segment.get(key) for key in ("start_s", "end_s", "fps"))
            footage = Footage(path, start, end, fps, LIMITS["max_video_seconds"])
            try:
                found = estimate(footage, self._model, 1, progress)
            except AnimaticaError as error:
                cause = str(error).removeprefix(f"{path}: ")
                raise AnimaticaError(f"the video: {cause}") from error
        clip = lift(found, None, {}, None, progress)[0].clip
        return clip.noting(f"The video has {len(clip) / clip.fps:.1f} s of motion")
