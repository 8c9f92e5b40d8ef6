"""The footage of a `video_reference`: a public https URL, or a file that is sent whole."""

import base64
import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import AnimaticaError
from ..files import check_readable, read_bytes, size_text
from ..formats import json_fields as js
from ..motion.clip import checked_rate
from ..words import several
from .capabilities import Model

MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
}
_LONGEST_URL = 4096
_ENVELOPE = 200  # bytes of a segment besides its data, at most


@dataclass(frozen=True)
class Video:
    """`fps` is for footage whose file states a wrong rate."""

    source: str | Path
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.source, str) and "://" in self.source:
            _check_url(self.source)
        else:
            object.__setattr__(self, "source", Path(self.source))
            if Path(self.source).suffix.lower() not in MEDIA_TYPES:
                kinds = several(list(MEDIA_TYPES), 4)
                raise AnimaticaError(f"{self.source}: a video to send is one of {kinds}")
        start = 0.0 if self.start_s is None else js.number(self.start_s, "start_s")
        if start < 0 or (self.end_s is not None and js.number(self.end_s, "end_s") <= start):
            raise AnimaticaError("a video's start must be 0 or later, and before its end")
        if self.fps is not None:
            checked_rate(self.fps)

    def fields(self, model: Model, room: int) -> js.Json:
        """Its part of a segment, if that takes no more than `room` bytes."""
        seconds = (self.end_s or 0) - (self.start_s or 0)
        if seconds > model.max_video_seconds:
            raise AnimaticaError(
                f"{model.id!r} reads at most {model.max_video_seconds:g} s of a video, "
                f"not {seconds:g} s; trim it"
            )
        trim = {"start_s": self.start_s, "end_s": self.end_s, "fps": self.fps}
        given = {key: value for key, value in trim.items() if value is not None}
        if not isinstance(self.source, Path):
            return {"video": {"url": self.source}} | given
        check_readable(self.source)
        size = self.source.stat().st_size
        most = min(model.max_video_bytes, max(room - _ENVELOPE, 0) // 4 * 3)  # base64 adds a third
        if size > most:
            raise AnimaticaError(
                f"{self.source}: it is {size_text(size)}, and {model.id!r} has room for "
                f"{size_text(most)}; cut the file itself shorter, or give an https URL"
            )
        data = base64.b64encode(read_bytes(self.source)).decode()
        media_type = MEDIA_TYPES[self.source.suffix.lower()]
        return {"video": {"data": data, "media_type": media_type}} | given


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        host, sound = parts.hostname or "", parts.scheme == "https" and parts.port != 0
    except ValueError:
        host, sound = "", False
    if not (sound and host) or len(url) > _LONGEST_URL or not url.isprintable() or " " in url:
        raise AnimaticaError(
            f"a video's URL is https, has no spaces, and is {_LONGEST_URL} characters at most"
        )
    if "@" in parts.netloc:
        raise AnimaticaError("a video's URL takes no user name or password; use a signed URL")
    private = host.rstrip(".").rpartition(".")[2] in ("localhost", "local")
    with suppress(ValueError):
        private = not ipaddress.ip_address(host).is_global
    if private:
        raise AnimaticaError(f"servers fetch only public URLs, and {host} is none; give the file")
