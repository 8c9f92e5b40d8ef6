"""An `Engine` behind the official SDK's server."""

import base64
import socket
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import uvicorn
from motionmcp import (
    Backbone,
    GenerateRequest,
    ModelSpec,
    MotionResult,
    ProtocolError,
    build_app,
    fetch,
)

from ...errors import AnimaticaError, Cancelled, UsageError
from ...failures import try_each
from ...files import prefix_errors
from ...formats import json_fields as js
from ...hosts import is_loopback
from ...motion import Clip
from ...notes import info
from ...progress import Progress
from ...shots.builtin import BuiltInEngine
from ...shots.engine import Engine
from ..capabilities import encode_model
from ..reply import encode_notes
from ..request import parse_request
from .middleware import PROGRESS, QueueMiddleware

MAX_SECONDS = 180.0  # of a take
MAX_JOINT_FRAMES = 8_000_000  # of a request or a batch: 16 takes of that length, 90 joints, 30 fps
_MAX_VIDEOS = 4  # in a request
_MAX_VIDEO_BYTES = 20 << 20
_MAX_VIDEO_SECONDS = 30.0


class _TooMuchMotion(AnimaticaError):
    """A request or a batch is over `MAX_JOINT_FRAMES`."""


class EngineBackbone(Backbone):
    """An engine's first model as an SDK backbone. The default engine is the built-in one.

    Given the pose model's `networks`, it takes videos too, and hands them on as references.
    """

    def __init__(self, networks: list[bytes] | None = None, engine: Engine | None = None) -> None:
        self._engine = engine or BuiltInEngine()
        model = self._engine.models(Progress())[0]
        self.model = replace(
            model,
            max_duration_seconds=min(model.max_duration_seconds, MAX_SECONDS),
            recommended_seconds=min(model.recommended_seconds, MAX_SECONDS),
        )
        self._pose_model = None
        if networks:
            from ...video.tracking.blazepose import BlazePose

            self._pose_model = BlazePose(*networks)
            self.model = replace(
                self.model,
                features=model.features | {"video_reference"},
                max_video_bytes=_MAX_VIDEO_BYTES,
                max_video_seconds=_MAX_VIDEO_SECONDS,
            )
        self._spec = ModelSpec(
            **encode_model(self.model),
            supported_guidance_types=[],
            predicted_contact_joints=["LeftFoot", "LeftToes", "RightFoot", "RightToes"],
        )

    def capabilities(self) -> ModelSpec:
        return self._spec

    def generate(self, request: GenerateRequest) -> MotionResult:
        (result,) = self.generate_batch([request])
        if isinstance(result, ProtocolError):
            raise result
        return result

    def generate_batch(self, requests: list[GenerateRequest]) -> list[MotionResult | ProtocolError]:
        """Each request's takes or error. One that puts the sum over `MAX_JOINT_FRAMES` fails."""
        sizes: list[int] = []

        def within_budget(request: GenerateRequest) -> list[Clip]:
            if (total := sum(sizes) + _joint_frames(request)) > MAX_JOINT_FRAMES:
                raise _TooMuchMotion(
                    f"that is {total / MAX_JOINT_FRAMES:.1f} times the motion that this server "
                    "makes at once; ask for fewer samples, frames or joints"
                )
            takes = self._takes_for(request, PROGRESS.get(Progress()))
            sizes.append(_joint_frames(request))
            return takes

        try:
            return [_to_sdk(outcome) for outcome in try_each(within_budget, requests)]
        except Cancelled as error:  # the client has gone, which is no fault to log
            return [_to_sdk(error)] * len(requests)

    def _takes_for(self, request: GenerateRequest, progress: Progress) -> list[Clip]:
        progress.check()
        if sum(segment.type == "video_reference" for segment in request.segments) > _MAX_VIDEOS:
            raise AnimaticaError(f"a request has {_MAX_VIDEOS} videos at most")
        capture = partial(self._capture_video, progress) if self._pose_model else None
        parsed = parse_request(request.model_dump(mode="json"), self.model, capture)
        (outcome,) = self._engine.generate([parsed], progress)
        if isinstance(outcome, AnimaticaError):
            raise outcome
        return outcome

    def _capture_video(self, progress: Progress, segment: js.Json) -> Clip:
        """The motion of the most prominent person in a `video_reference` segment."""
        from ...video.estimators import BlazePoseEstimator, performances_of
        from ...video.tracking.footage import Footage

        assert self._pose_model
        if url := segment["video"].get("url"):
            data = fetch.fetch_video_url(url, max_bytes=_MAX_VIDEO_BYTES)
        else:
            data = base64.b64decode(segment["video"]["data"])
        if not data:  # the reader's own message would show the temporary file's path
            raise AnimaticaError("the video: the file is empty")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "video")
            path.write_bytes(data)
            start, end, fps = (segment.get(key) for key in ("start_s", "end_s", "fps"))
            footage = Footage(path, start, end, fps, _MAX_VIDEO_SECONDS)
            with prefix_errors("the video"):
                landmarks = BlazePoseEstimator(footage, self._pose_model).estimate(progress)
        clip = performances_of(landmarks, progress)[0].clip
        seconds = len(clip) / clip.fps
        text = f"The video has {seconds:.1f} s of motion"
        return clip.noting(info("video_duration", text, figures={"duration_s": seconds}))


def _to_sdk(outcome: list[Clip] | AnimaticaError) -> MotionResult | ProtocolError:
    """A request's takes, or its error, in the SDK's types."""
    if isinstance(outcome, AnimaticaError):
        code = "invalid_options" if isinstance(outcome, _TooMuchMotion) else "invalid_request"
        return ProtocolError(code, str(outcome))
    return MotionResult(
        rotations=np.array([take.rotations for take in outcome], np.float32),
        root_translations=np.stack([take.root_positions for take in outcome]),
        foot_contacts={
            name: np.stack([take.contacts[name] for take in outcome])
            for name in outcome[0].contacts
        },
        notes=encode_notes(outcome),
    )


def _joint_frames(request: GenerateRequest) -> int:
    """The joint-frames that a request costs. A fast reference is played at its own rate first."""
    fastest = max((getattr(segment, "fps", None) or 0 for segment in request.segments), default=0)
    samples = request.options.num_samples if request.options else 1
    frames = request.total_frames * max(samples, 4 * fastest / request.fps(30), 4)
    return round(frames * len(request.skeleton.joints))


class _AbortingServer(uvicorn.Server):
    """Drops its requests when it is stopped. Uvicorn's own server waits for them."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in tuple(self.server_state.connections):
            connection.transport.abort()
        for task in tuple(self.server_state.tasks):
            task.cancel()
        await super().shutdown(sockets)


def serve(
    backbone: EngineBackbone,
    host: str,
    port: int,
    token: str | None,
    queue_size: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    is_ipv6 = ":" in host
    origin = f"http://[{host}]" if is_ipv6 else f"http://{host}"
    if not token and not is_loopback(origin):
        raise UsageError(
            f"other machines could reach {host!r}, so it needs a token; "
            "set ANIMATICA_TOKEN or give --token"
        )
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise AnimaticaError(
            f"cannot listen on {host}:{port}: {getattr(error, 'strerror', None) or error}; "
            "choose another --host or --port"
        ) from error
    with listener:
        application = build_app(backbone, title="Animatica Reference")
        queue = QueueMiddleware(application, token, queue_size, backbone.model.max_request_bytes)
        # The engine has no setup, and a second Ctrl+C would end the lifespan task with a traceback.
        config = uvicorn.Config(queue, log_level="warning", lifespan="off")
        announce(f"{origin}:{listener.getsockname()[1]}")
        try:
            _AbortingServer(config).run(sockets=[listener])
        finally:
            queue.stop()
