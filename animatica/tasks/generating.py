"""New takes from a reference or a shot."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from ..errors import AnimaticaError
from ..formats.options import positive
from ..mmcp.client import DEFAULT_TIMEOUT, Answer, Server, ask, connect
from ..mmcp.request import Order
from ..mmcp.shot import Script, Shot
from ..mmcp.urls import base_url, is_loopback
from ..motion import Clip
from ..progress import Progress
from .environment import in_blender

TOKEN = "ANIMATICA_TOKEN"


def generate(
    clip: Clip | Shot,
    *,
    duration_frames: int | None = None,
    seed: int | None = None,
    server: str | None = None,
    model: str | None = None,
    samples: int = 1,
    loop: bool = False,
    variation: float | None = None,
    prompt: str = "",
    options: Mapping[str, object] | None = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> list[Clip]:
    """New motion of a clip's kind, or a shot, on its skeleton and at its rate: a take a sample.

    duration_frames  the length of each take of a clip; by default the clip's own
    seed             the same seed gives the same takes; by default a random one, named in a note
    server           the URL of an MMCP server; by default the built-in engine
    loop             the last frame repeats the first
    variation        from 0, the reference itself, to 1; by default the model's own
    prompt           what the clip shows, for a model that reads text
    options          the model's own, by name
    token            the server's; by default ANIMATICA_TOKEN
    timeout          seconds to wait for a server's answer
    """
    if not isinstance(clip, Shot):
        clip = Shot().reference(clip, duration_frames, prompt)
    elif duration_frames is not None or prompt:
        raise AnimaticaError("a shot's segments have their own durations and prompts")
    return request_takes(
        reach(server, timeout, token),
        [clip],
        progress or Progress(),
        model=model,
        seed=seed,
        samples=samples,
        loop=loop,
        variation=variation,
        options=options,
    ).takes


def generate_batch(
    shots: Sequence[Shot],
    *,
    seed: int | None = None,
    server: str | None = None,
    model: str | None = None,
    samples: int = 1,
    loop: bool = False,
    variation: float | None = None,
    options: Mapping[str, object] | None = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> list[list[Clip] | AnimaticaError]:
    """As `generate`, in as few requests as can be: for each shot its takes, or why it has none."""
    if not all(isinstance(shot, Shot) for shot in shots):
        raise AnimaticaError("a batch is a list of Shots")
    return request_takes(
        reach(server, timeout, token),
        shots,
        progress or Progress(),
        model=model,
        seed=seed,
        samples=samples,
        loop=loop,
        variation=variation,
        options=options,
    ).results


def reach(url: str | None, timeout: float, token: str | None = None) -> Server:
    """The server at that URL, if we may talk to it. Inside Blender, for the main thread only."""
    if not 0 < timeout < 1e6:
        raise AnimaticaError(f"the timeout must be a number of seconds above 0, not {timeout!r}")
    if url is not None:
        require_online_access(base_url(url))
    return connect(url, timeout, os.environ.get(TOKEN, "") if token is None else token)


def require_online_access(url: str) -> None:
    """Inside Blender, refuse any host but this machine while the user has online access off."""
    if in_blender() and not is_loopback(url):
        from ..blender.session import may_go_online

        if not may_go_online():
            raise AnimaticaError(
                "Blender's online access is off; allow it in Preferences > System > Network, "
                "or start Blender with --online-mode"
            )


def request_takes(
    server: Server,
    shots: Sequence[Shot],
    progress: Progress,
    *,
    model: str | None,
    seed: int | None,
    samples: int = 1,
    loop: bool = False,
    variation: float | None = None,
    options: Mapping[str, object] | None = None,
) -> Answer:
    """Touches nothing of Blender's, so any thread may call it."""
    is_random = seed is None
    if seed is None:
        seed = secrets.randbelow(1_000_000)
    elif not isinstance(seed, Integral):
        raise AnimaticaError(f"the seed must be a whole number, not {seed!r}")
    options = dict(options or {}) | ({} if variation is None else {"variation": variation})
    order = Order(int(seed), positive(samples, "the number of samples"), bool(loop), options)
    answer = ask(server, shots, model, order, progress)
    if answer.model.is_kimodo:
        notes = [] if is_random else [f"{answer.model.id!r} ignores the seed"]
    else:
        notes = [f"Seed {seed} makes this take again"] if is_random else []
    results = [
        result
        if isinstance(result, AnimaticaError)
        else [take.named(_name(shot)).noting(*notes) for take in result]
        for shot, result in zip(shots, answer.results, strict=True)
    ]
    return replace(answer, results=results)


def _name(shot: Shot) -> str:
    first, *others = Script.of(shot).segments
    own = first.reference.name if first.reference else first.prompt[:40]
    return f"{'Shot' if others or first.video else own} take".strip()
