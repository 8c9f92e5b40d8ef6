"""Run the built-in engine as an MMCP server."""

import argparse
import os
from contextlib import suppress

from ..tasks.environment import has_extra, require_extra
from ..tasks.generating import TOKEN
from ..video.tracking import model_files
from . import arguments
from .console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument(
        "--port", type=int, default=8000, help="default: %(default)s; 0 takes a free one"
    )
    parser.add_argument(
        "--token",
        help="what clients must send; needed on any other host. Default: ANIMATICA_TOKEN",
    )
    parser.add_argument(
        "--queue",
        type=arguments.count,
        default=16,
        metavar="N",
        help="requests taken at a time (default: %(default)s)",
    )
    arguments.add_pose_model(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    """Serve until Ctrl+C, with video if the pose model is at hand. Returns the exit status."""
    require_extra("server", "serving")
    from ..mmcp.server.app import EngineBackbone, serve

    networks = None
    if given.pose_model or (model_files.find() and has_extra("video")):
        require_extra("video", "--pose-model")
        networks = model_files.networks(given.pose_model)

    def announce(url: str) -> None:
        service = "MMCP with video" if networks else "MMCP"
        console.result({"url": url}, [f"Serving {service} at {url} (Ctrl+C stops it)"])

    token = (given.token or os.environ.get(TOKEN, "")).strip()
    with suppress(KeyboardInterrupt):
        serve(EngineBackbone(networks), given.host, given.port, token, given.queue, announce)
    return 0
