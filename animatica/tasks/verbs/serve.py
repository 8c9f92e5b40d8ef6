"""The serve task: the built-in engine as an MMCP server."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...video.tracking import model_files
from ..environment import has_extra, require_extra
from ..generating import TOKEN_VARIABLE
from ..options import POSE_MODEL, Option, parse_count


@dataclass(frozen=True)
class ServeOptions:
    host: str = Option("default: %(default)s, this machine only").field("127.0.0.1")
    port: int = Option("default: %(default)s; 0 takes a free one", int).field(8000)
    token: str | None = Option(
        "what clients must send; needed on any other host. Default: ANIMATICA_TOKEN"
    ).field()
    queue: int = Option("requests taken at a time (default: %(default)s)", parse_count, "N").field(
        16
    )
    pose_model: Path | None = POSE_MODEL.field()


def serve_engine(options: ServeOptions, announce: Callable[[str, bool], None]) -> None:
    """Serve until interrupted, with video if the pose model is at hand.

    `announce(url, takes_video)` is called once connections are accepted.
    """
    require_extra("server", "serving")
    from ...mmcp.server.app import EngineBackbone, serve

    networks = None
    if options.pose_model or (model_files.find() and has_extra("video")):
        require_extra("video", "--pose-model")
        networks = model_files.networks(options.pose_model)
    token = (options.token or os.environ.get(TOKEN_VARIABLE, "")).strip()
    backbone, host, port = EngineBackbone(networks), options.host, options.port
    serve(backbone, host, port, token, options.queue, lambda url: announce(url, bool(networks)))
