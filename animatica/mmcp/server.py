"""The built-in engine behind the official SDK's server. Needs the `server` extra."""

import socket
from collections.abc import Callable

import numpy as np
import uvicorn
from motionmcp import Backbone, GenerateRequest, ModelSpec, MotionResult, ProtocolError, build_app

from ..errors import AnimaticaError, UsageError
from ..progress import Progress
from . import builtin
from .gate import PROGRESS, Gate
from .urls import is_loopback

MAX_SECONDS = 180.0
_MOST_VIDEOS = 4
MAX_JOINT_FRAMES = 8_000_000  # of a request or a batch: 16 takes of that length, 90 joints, 30 fps


class Engine(Backbone):
    """Given the pose model's `networks`, it takes video too."""

    def __init__(self, networks: list[bytes] | None = None) -> None:
        spec = builtin.model_spec(MAX_SECONDS)
        self._watch: builtin.Watch | None = None
        if networks:
            from .watching import LIMITS, Watcher

            self._watch = Watcher(networks)
            spec["supported_segments"].append("video_reference")
            spec["limits"] |= LIMITS
        self._spec = ModelSpec.model_validate(spec)

    def capabilities(self) -> ModelSpec:
        return self._spec

    def generate(self, request: GenerateRequest) -> MotionResult:
        _check_size(_size(request))
        if sum(segment.type == "video_reference" for segment in request.segments) > _MOST_VIDEOS:
            raise ProtocolError("invalid_request", f"a request has {_MOST_VIDEOS} videos at most")
        progress = PROGRESS.get(None) or Progress()
        try:
            progress.check()
            takes = builtin.answer(request.model_dump(mode="json"), progress, self._watch)
        except AnimaticaError as error:
            raise ProtocolError("invalid_request", str(error)) from error
        return MotionResult(
            rotations=np.array([take.rotations for take in takes], np.float32),
            root_translations=np.stack([take.root_positions for take in takes]),
            foot_contacts={
                name: np.stack([t.contacts[name] for t in takes]) for name in takes[0].contacts
            },
            notes=builtin.protocol_notes(takes),
        )

    def generate_batch(self, requests: list[GenerateRequest]) -> list[MotionResult | ProtocolError]:
        results: list[MotionResult | ProtocolError] = []
        spent = 0
        for request in requests:
            try:
                _check_size(spent + _size(request))
                results.append(self.generate(request))
                spent += _size(request)
            except ProtocolError as error:
                results.append(error)
        return results


def _size(request: GenerateRequest) -> int:
    """Joint-frames that are worked on. A fast reference is played at its own rate first."""
    rates = [getattr(segment, "fps", None) or 0 for segment in request.segments]
    samples = request.options.num_samples if request.options else 1
    frames = request.total_frames * max(samples, 4 * max(rates, default=0) / request.fps(30), 4)
    return round(frames * len(request.skeleton.joints))


def _check_size(size: int) -> None:
    if size > MAX_JOINT_FRAMES:
        raise ProtocolError(
            "invalid_options",
            f"that is {size / MAX_JOINT_FRAMES:.1f} times the motion that this server makes at "
            "once; ask for fewer samples, frames or joints",
        )


class _Server(uvicorn.Server):
    """Drops its requests when it is stopped. Uvicorn's own waits for them."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in tuple(self.server_state.connections):
            connection.transport.abort()
        for task in tuple(self.server_state.tasks):
            task.cancel()
        await super().shutdown(sockets)


def serve(
    engine: Engine,
    host: str,
    port: int,
    token: str | None,
    queue: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    with _listener(host, port, bool(token)) as listener:
        gate = Gate(
            build_app(engine, title="Animatica Reference"),
            token,
            queue,
            builtin.MAX_REQUEST_BYTES,
        )
        # The engine has no setup, and a second Ctrl+C would end the lifespan task with a traceback.
        config = uvicorn.Config(gate, log_level="warning", lifespan="off")
        announce(f"http://{_in_url(host)}:{listener.getsockname()[1]}")
        try:
            _Server(config).run(sockets=[listener])
        finally:
            gate.stop()


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _listener(host: str, port: int, guarded: bool) -> socket.socket:
    if not guarded and not is_loopback(f"http://{_in_url(host)}"):
        raise UsageError(
            f"other machines could reach {host!r}, so it needs a token; "
            "set ANIMATICA_TOKEN or give --token"
        )
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise AnimaticaError(
            f"cannot listen on {host}:{port}: {getattr(error, 'strerror', None) or error}; "
            "choose another --host or --port"
        ) from error
