"""A shot's segments: runs of frames from a reference, a prompt or a video."""

import ipaddress
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion import Clip
from ..motion.arrays import Floats
from ..motion.clip import checked_rate
from ..words import several

MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
}
_MAX_URL_LENGTH = 4096  # characters


@dataclass(frozen=True)
class Video:
    """A video file or a public https URL, and its trim. `fps` overrules the file's own rate."""

    source: str | Path
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.source, str) and "://" in self.source:
            _check_video_url(self.source)
        else:
            object.__setattr__(self, "source", Path(self.source))
            if Path(self.source).suffix.lower() not in MEDIA_TYPES:
                kinds = several(list(MEDIA_TYPES), 4)
                raise AnimaticaError(f"{self.source}: a video to send is one of {kinds}")
        start = 0.0 if self.start_s is None else js.as_number(self.start_s, "start_s")
        if start < 0 or (self.end_s is not None and js.as_number(self.end_s, "end_s") <= start):
            raise AnimaticaError("a video's start must be 0 or later, and before its end")
        if self.fps is not None:
            checked_rate(self.fps)


@dataclass(frozen=True)
class Segment:
    """A run of frames from one source. `kind` is the protocol's segment type, such as "text"."""

    kind: str
    frames: int
    reference: Clip | None = None
    prompt: str = ""
    video: Video | None = None
    seed: int | None = None  # overrules the request's seed
    path: Floats | None = field(default=None, compare=False)  # (N, 3), to follow at its own pace


def _check_video_url(url: str) -> None:
    """Refuse a URL that a server would not fetch: not https, with a password, or not public."""
    try:
        parts = urlsplit(url)
        host, is_https = parts.hostname or "", parts.scheme == "https" and parts.port != 0
    except ValueError:
        host, is_https = "", False
    if not (is_https and host and url.isprintable()) or len(url) > _MAX_URL_LENGTH or " " in url:
        raise AnimaticaError(
            f"a video's URL is https, has no spaces, and is {_MAX_URL_LENGTH} characters at most"
        )
    if "@" in parts.netloc:
        raise AnimaticaError("a video's URL takes no user name or password; use a signed URL")
    is_private = host.rstrip(".").rpartition(".")[2] in ("localhost", "local")
    with suppress(ValueError):
        is_private = not ipaddress.ip_address(host).is_global
    if is_private:
        raise AnimaticaError(f"servers fetch only public URLs, and {host} is none; give the file")
