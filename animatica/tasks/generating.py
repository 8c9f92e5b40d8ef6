"""New takes from a reference."""

import secrets
from dataclasses import replace
from numbers import Integral, Real

from ..errors import AnimaticaError
from ..formats.options import positive
from ..mmcp.client import DEFAULT_TIMEOUT, Answer, Server, ask, connect
from ..mmcp.urls import base_url, is_loopback
from ..motion import Clip
from ..progress import Progress
from .environment import in_blender


def generate(
    clip: Clip,
    *,
    duration_frames: int | None = None,
    seed: int | None = None,
    server: str | None = None,
    model: str | None = None,
    samples: int = 1,
    loop: bool = False,
    variation: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress | None = None,
) -> list[Clip]:
    """New motion of the clip's kind, on its skeleton and at its rate: one take for each sample.

    duration_frames  the length of each take; by default the clip's own
    seed             the same seed gives the same takes; by default a random one, named in a note
    loop             the last frame repeats the first
    variation        from 0, the reference itself, to 1; by default the model's own
    server           the URL of an MMCP server; by default the built-in engine
    timeout          seconds to wait for a server's answer
    """
    reached = reach(server, timeout)
    return request_takes(
        reached,
        clip,
        duration_frames,
        seed,
        model,
        samples,
        progress or Progress(),
        loop,
        variation,
    ).takes


def reach(url: str | None, timeout: float) -> Server:
    """The server at that URL, if we may talk to it. Inside Blender, for the main thread only."""
    if not 0 < timeout < 1e6:
        raise AnimaticaError(f"the timeout must be a number of seconds above 0, not {timeout!r}")
    if url is not None and in_blender() and not is_loopback(base_url(url)):
        from ..blender.session import may_go_online

        if not may_go_online():
            raise AnimaticaError(
                "Blender's online access is off; allow it in Preferences > System > Network, "
                "or start Blender with --online-mode"
            )
    return connect(url, timeout)


def request_takes(
    server: Server,
    clip: Clip,
    duration_frames: int | None,
    seed: int | None,
    model: str | None,
    samples: int,
    progress: Progress,
    loop: bool = False,
    variation: float | None = None,
) -> Answer:
    """Touches nothing of Blender's, so any thread may call it."""
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"a reference is one Clip, not a {type(clip).__name__}")
    if variation is not None and not (isinstance(variation, Real) and 0 <= variation <= 1):
        raise AnimaticaError(f"the variation must be from 0 to 1, not {variation!r}")
    if seed is None:
        seed = secrets.randbelow(1_000_000)
        clip = clip.noting(f"Seed {seed} makes this take again")
    elif not isinstance(seed, Integral):
        raise AnimaticaError(f"the seed must be a whole number, not {seed!r}")
    if duration_frames is None:
        duration_frames = clip.duration_frames or len(clip)
    answer = ask(
        server,
        clip,
        model=model,
        duration_frames=positive(duration_frames, "the duration"),
        seed=int(seed),
        samples=positive(samples, "the number of samples"),
        progress=progress,
        loop=bool(loop),
        variation=None if variation is None else float(variation),
    )
    name = f"{clip.name} take".strip()
    return replace(answer, takes=[take.named(name) for take in answer.takes])
