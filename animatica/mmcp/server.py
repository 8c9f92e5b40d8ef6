"""The built-in engine behind the official SDK's server. Needs the `server` extra."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import uvicorn
from motionmcp import Backbone, GenerateRequest, ModelSpec, MotionResult, ProtocolError, build_app

from ..errors import AnimaticaError
from ..progress import Progress
from . import builtin


class Engine(Backbone):
    """Works on one thread beside the event loop, which stays free to answer others."""

    def __init__(self) -> None:
        self._spec = ModelSpec.model_validate(builtin.model_spec())
        self._worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="engine")

    def capabilities(self) -> ModelSpec:
        return self._spec

    async def generate(self, request: GenerateRequest) -> MotionResult:
        return await asyncio.get_running_loop().run_in_executor(self._worker, _answer, request)

    def teardown(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _answer(request: GenerateRequest) -> MotionResult:
    try:
        takes = builtin.answer(request.model_dump(mode="json"), Progress())
    except AnimaticaError as error:
        raise ProtocolError("invalid_request", str(error)) from error
    return MotionResult(
        rotations=np.stack([take.rotations for take in takes]),
        root_translations=np.stack([take.root_positions for take in takes]),
        notes=builtin.protocol_notes(takes),
    )


def serve(host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise AnimaticaError(
            f"cannot listen on {host}:{port}: {getattr(error, 'strerror', None) or error}; "
            "choose another --host or --port"
        ) from error
    with listener:
        app = build_app(Engine(), title="Animatica Reference")
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run(sockets=[listener])
