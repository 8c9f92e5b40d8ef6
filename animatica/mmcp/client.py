"""Shots out, takes back: the same steps for the built-in engine and for any server."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ..errors import AnimaticaError, Cancelled
from ..motion import Clip
from ..progress import Progress
from . import constraints
from .adapting import adapt
from .builtin import BuiltIn
from .capabilities import Model, choose_model, parse_models
from .reply import parse_batch, parse_takes
from .request import Order, Request, build_request
from .shot import Script, Shot

DEFAULT_TIMEOUT = 600.0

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
    """Nothing is sent unless all can be. Each shot after the first has the next seed."""
    scripts, models = [Script.of(shot) for shot in shots], models_of(server, progress)
    needs = [segment.kind for script in scripts for segment in script.segments]
    needs += [kind for script in scripts for kind in constraints.kinds_in(script.directions)]
    needs += ["loop"] * order.loop
    chosen = choose_model(models, model, needs)
    if lack := next(filter(None, map(chosen.lacks, needs)), ""):
        other = "a server with" if isinstance(server, BuiltIn) else "the built-in engine or"
        raise AnimaticaError(f"{lack}; leave that out, or use {other} another model")

    orders = [replace(order, seed=order.seed + number) for number in range(len(scripts))]
    adapted = [adapt(s, chosen, o.seed, progress) for s, o in zip(scripts, orders, strict=True)]
    requests = [build_request(a.sent, chosen, o) for a, o in zip(adapted, orders, strict=True)]
    replies: list[list[Clip] | AnimaticaError] = []
    for group in _groups(requests, chosen):
        progress.report(0.2 + 0.7 * len(replies) / len(requests), "Waiting for the take")
        replies += _answered(server, group, progress)
    progress.report(0.9, "Reading the take")
    results = [
        reply if isinstance(reply, AnimaticaError) else [own.restored(take) for take in reply]
        for own, reply in zip(adapted, replies, strict=True)
    ]
    return Answer(results, chosen, models, sum(len(request.body) for request in requests))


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
    try:
        if len(group) == 1:
            return [parse_takes(server.generate(group[0].body, progress), group[0])]
        body = _BATCH % b",".join(request.body for request in group)
        return parse_batch(server.generate(body, progress), group, server.name)
    except Cancelled:
        raise
    except AnimaticaError as error:
        return [error] * len(group)
