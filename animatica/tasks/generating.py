"""New takes from a reference or a shot."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from ..errors import AnimaticaError
from ..formats.options import checked_count
from ..mmcp.urls import base_url, is_loopback
from ..motion import Clip
from ..notes import info, warning
from ..progress import Progress
from ..shots.builtin import BuiltInEngine
from ..shots.engine import (
    DEFAULT_TIMEOUT,
    Engine,
    GenerationResult,
    TakeOptions,
    generate_takes,
    try_each,
)
from ..shots.shot import Shot, ShotSpec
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
    """Generate motion like a clip's, or a shot. Returns one take a sample, on its rig and rate.

    duration_frames  the length of each take of a clip; by default the clip's own
    seed             repeats the takes within a release; by default a random one, named in a note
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
        connect(server, timeout, token),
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
    """As `generate`, in as few requests as possible. Returns each shot's takes, or its error."""
    if not all(isinstance(shot, Shot) for shot in shots):
        raise AnimaticaError("a batch is a list of Shots")
    return request_takes(
        connect(server, timeout, token),
        shots,
        progress or Progress(),
        model=model,
        seed=seed,
        samples=samples,
        loop=loop,
        variation=variation,
        options=options,
    ).results


def connect(url: str | None, timeout: float, token: str | None = None) -> Engine:
    """The engine at a URL, or the built-in one for None. In Blender, call it on the main thread."""
    if not 0 < timeout < 1e6:
        raise AnimaticaError(f"the timeout must be a number of seconds above 0, not {timeout!r}")
    if url is None:
        return BuiltInEngine()
    require_online_access(base_url(url))
    from ..mmcp.client.engine import HttpEngine  # importing requests takes longer than most jobs

    return HttpEngine(url, timeout, os.environ.get(TOKEN, "") if token is None else token)


def require_online_access(url: str) -> None:
    """Inside Blender, refuse any host but this machine while the user has online access off."""
    if in_blender() and not is_loopback(url):
        from ..blender.access import may_go_online

        if not may_go_online():
            raise AnimaticaError(
                "Blender's online access is off; allow it in Preferences > System > Network, "
                "or start Blender with --online-mode"
            )


def request_takes(
    engine: Engine,
    shots: Sequence[Shot],
    progress: Progress,
    *,
    model: str | None,
    seed: int | None,
    samples: int = 1,
    loop: bool = False,
    variation: float | None = None,
    options: Mapping[str, object] | None = None,
) -> GenerationResult:
    """Generate named takes of each shot, with the options of `generate`. Any thread may call it."""
    is_random = seed is None
    if seed is None:
        seed = secrets.randbelow(1_000_000)
    elif not isinstance(seed, Integral):
        raise AnimaticaError(f"the seed must be a whole number, not {seed!r}")
    model_options = dict(options or {})
    if variation is not None:
        model_options["variation"] = variation
    samples = checked_count(samples, "the number of samples")
    wanted = TakeOptions(int(seed), samples, bool(loop), model_options)
    result = generate_takes(engine, shots, model, wanted, progress)
    notes = []
    if is_random and result.model.traits.follows_seed:
        notes.append(info("seed", f"Seed {seed} makes this take again", figures={"seed": seed}))
    elif not is_random and not result.model.traits.follows_seed:
        notes.append(warning("seed_ignored", f"{result.model.id!r} ignores the seed"))

    def label(shot: Shot, takes: list[Clip]) -> list[Clip]:
        return [take.named(_take_name(shot)).noting(*notes) for take in takes]

    return replace(result, results=list(try_each(label, shots, result.results)))


def _take_name(shot: Shot) -> str:
    """A name such as "Walk take", from a single reference or prompt, or else "Shot take"."""
    first, *others = ShotSpec.of(shot).segments
    if others or first.video:
        return "Shot take"
    subject = first.reference.name if first.reference else first.prompt[:40]
    return f"{subject} take".strip()
