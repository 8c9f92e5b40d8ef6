"""Reference out, takes back: the same steps for the built-in engine and for any server."""

from dataclasses import dataclass
from typing import Protocol

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.resample import resample
from ..progress import Progress
from .builtin import BuiltIn
from .capabilities import Model, choose_model, parse_models
from .reply import parse_takes
from .request import build_request

DEFAULT_TIMEOUT = 600.0


class Server(Protocol):
    name: str

    def capabilities(self, progress: Progress) -> object: ...

    def generate(self, body: bytes, progress: Progress) -> bytes: ...


@dataclass(frozen=True)
class Answer:
    takes: list[Clip]
    model: Model
    request_bytes: int


def connect(url: str | None, timeout: float = DEFAULT_TIMEOUT) -> Server:
    if url is None:
        return BuiltIn()
    from .remote import Remote  # importing requests takes longer than most jobs without it

    return Remote(url, timeout)


def ask(
    server: Server,
    clip: Clip,
    *,
    model: str | None,
    duration_frames: int,
    seed: int,
    samples: int,
    progress: Progress,
    loop: bool = False,
    variation: float | None = None,
) -> Answer:
    progress.report(0.05, "Contacting the server")
    capabilities = server.capabilities(progress)
    try:
        models = parse_models(capabilities)
    except AnimaticaError as error:
        raise AnimaticaError(f"{server.name} is not a usable MMCP server: {error}") from error
    chosen = choose_model(models, model)
    request = build_request(clip, chosen, duration_frames, seed, samples, loop, variation)
    progress.report(0.2, "Waiting for the take")
    reply = server.generate(request.body, progress)
    progress.report(0.9, "Reading the take")
    takes = [resample(take, clip.fps, duration_frames) for take in parse_takes(reply, request)]
    return Answer(takes, chosen, len(request.body))
