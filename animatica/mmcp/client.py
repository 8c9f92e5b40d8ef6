"""Shots out, takes back: the same steps for the built-in engine and for any server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from ..errors import AnimaticaError, Cancelled
from ..motion import Clip
from ..progress import Progress
from . import constraints
from .adapting import Adapted, adapt
from .builtin import MODEL_ID, BuiltIn
from .capabilities import Model, choose_model, parse_models
from .reply import parse_batch, parse_takes
from .request import Order, Request, build_request
from .shot import Script, Shot

DEFAULT_TIMEOUT = 600.0

T = TypeVar("T")
_BATCH = b'{"protocol_version":"1.4","requests":[%b]}'


class Server(Protocol):
    name: str

    def capabilities(self, progress: Progress) -> object: ...

    def generate(self, body: bytes, progress: Progress) -> bytes: ...


@dataclass(frozen=True)
class Answer:
    """For each shot its takes, or why it has none."""

    results: list[list[Clip] | AnimaticaError]
    model: Model
    models: list[Model]
    request_bytes: int

    @property
    def takes(self) -> list[Clip]:
        """Those of the only shot."""
        (result,) = self.results
        if isinstance(result, AnimaticaError):
            raise result
        return result


def connect(url: str | None, timeout: float = DEFAULT_TIMEOUT, token: str = "") -> Server:
    if url is None:
        return BuiltIn()
    from .remote import Remote  # importing requests takes longer than most jobs without it

    return Remote(url, timeout, token)


def models_of(server: Server, progress: Progress) -> list[Model]:
    progress.report(0.05, "Contacting the server")
    capabilities = server.capabilities(progress)
    try:
        return parse_models(capabilities)
    except AnimaticaError as error:
        raise AnimaticaError(f"{server.name} is not a usable MMCP server: {error}") from error


def ask(
    server: Server, shots: Sequence[Shot], model: str | None, order: Order, progress: Progress
) -> Answer:
    """A shot that fails spares the others. Each shot after the first has the next seed."""
    scripts = [_tried(Script.of, shot) for shot in shots]
    sound = [script for script in scripts if isinstance(script, Script)]
    models = models_of(server, progress)
    chosen = choose_model(models, model, [n for script in sound for n in _needs(script, order)])

    def prepared(script: Script, seed: int) -> tuple[Adapted, Request]:
        if lack := next(filter(None, map(chosen.lacks, _needs(script, order))), ""):
            serving = chosen.id == MODEL_ID and lack == chosen.lacks("video_reference")
            other = "`animatica serve` with the pose model" if serving else "another model"
            raise AnimaticaError(f"{lack}; leave that out, or use {other}")
        seeded = replace(order, seed=seed)
        adapted = adapt(script, chosen, seeded, progress)
        return adapted, build_request(adapted.sent, chosen, seeded)

    jobs = [
        _tried(prepared, script, order.seed + number) if isinstance(script, Script) else script
        for number, script in enumerate(scripts)
    ]
    requests = [job[1] for job in jobs if isinstance(job, tuple)]
    replies: list[list[Clip] | AnimaticaError] = []
    for group in _groups(requests, chosen):
        progress.report(0.2 + 0.7 * len(replies) / len(requests), "Waiting for the take")
        replies += _answered(server, group, progress)
    progress.report(0.9, "Reading the take")
    results: list[list[Clip] | AnimaticaError] = []
    for job in jobs:
        reply = replies.pop(0) if isinstance(job, tuple) else job
        if isinstance(job, tuple) and isinstance(reply, list):
            reply = [job[0].restored(take) for take in reply]
        results.append(reply)
    return Answer(results, chosen, models, sum(len(request.body) for request in requests))


def _needs(script: Script, order: Order) -> list[str]:
    kinds = [segment.kind for segment in script.segments]
    return kinds + constraints.kinds_in(script.directions) + ["loop"] * order.loop


def _tried(step: Callable[..., T], *arguments: object) -> T | AnimaticaError:
    try:
        return step(*arguments)
    except Cancelled:
        raise
    except AnimaticaError as error:
        return error


def _groups(requests: list[Request], model: Model) -> list[list[Request]]:
    """As few batches as the model's limits allow. No reference is reduced for a batch's sake."""
    groups: list[list[Request]] = []
    for request in requests:
        joined = [*(groups[-1] if groups else ()), request]
        size = len(_BATCH) + sum(len(each.body) + 1 for each in joined)
        if groups and len(joined) <= model.max_batch and size <= model.max_request_bytes:
            groups[-1] = joined
        else:
            groups.append([request])
    return groups


def _answered(
    server: Server, group: list[Request], progress: Progress
) -> list[list[Clip] | AnimaticaError]:
    def answers() -> list[list[Clip] | AnimaticaError]:
        if len(group) == 1:
            return [parse_takes(server.generate(group[0].body, progress), group[0])]
        body = _BATCH % b",".join(request.body for request in group)
        return parse_batch(server.generate(body, progress), group, server.name)

    found = _tried(answers)
    return found if isinstance(found, list) else [found] * len(group)
