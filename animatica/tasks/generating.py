"""New takes from a reference or a shot."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from ..errors import AnimaticaError, UsageError
from ..failures import try_each
from ..formats.options import checked_count
from ..hosts import is_loopback
from ..mmcp.urls import base_url
from ..motion import Clip
from ..notes import info, warning
from ..progress import Progress
from ..shots.builtin import BuiltInEngine
from ..shots.engine import DEFAULT_TIMEOUT, Engine, GenerationResult, TakeOptions, generate_takes
from ..shots.shot import Shot, ShotSpec
from .environment import blender_may_go_online, in_blender
from .options import Option, parse_count, parse_seconds

TOKEN_VARIABLE = "ANIMATICA_TOKEN"


def _parse_model_option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise UsageError(f"expected NAME=VALUE, not {text!r}")
    return name, value


@dataclass(frozen=True)
class GenerateOptions:
    server: str | None = Option("an MMCP server; default: the built-in engine", str, "URL").field()
    model: str | None = Option(
        "default: the server's first model that can do what is asked", str, "ID"
    ).field()
    seed: int | None = Option(
        "the same seed gives the same take, within a release; default: random", int, "N"
    ).field()
    samples: int = Option("how many takes, as numbered files", parse_count, "N").field(1)
    loop: bool = Option("make the last frame repeat the first").field(False)
    variation: float | None = Option(
        "0: the reference itself, extended; the built-in engine's default is 0.5", float, "0..1"
    ).field()
    model_options: Mapping[str, object] | Sequence[tuple[str, object]] = Option(
        "one of the model's own options; may be repeated",
        _parse_model_option,
        "NAME=VALUE",
        flag="--option",
        repeats=True,
    ).field(())
    timeout: float = Option(
        "how long to wait for the server (default: %(default)g)", parse_seconds, "SECONDS"
    ).field(DEFAULT_TIMEOUT)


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
    wanted = GenerateOptions(server, model, seed, samples, loop, variation, options or (), timeout)
    engine = connect(server, timeout, token)
    return request_takes(engine, [clip], wanted, progress or Progress()).takes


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
    wanted = GenerateOptions(server, model, seed, samples, loop, variation, options or (), timeout)
    engine = connect(server, timeout, token)
    return request_takes(engine, shots, wanted, progress or Progress()).results


def connect(url: str | None, timeout: float, token: str | None = None) -> Engine:
    """The engine at a URL, or the built-in one for None. In Blender, call it on the main thread."""
    if not 0 < timeout < 1e6:
        raise AnimaticaError(f"the timeout must be a number of seconds above 0, not {timeout!r}")
    if url is None:
        return BuiltInEngine()
    require_online_access(base_url(url))
    from ..mmcp.client.engine import HttpEngine  # importing requests takes longer than most jobs

    return HttpEngine(url, timeout, os.environ.get(TOKEN_VARIABLE, "") if token is None else token)


def require_online_access(url: str) -> None:
    """Inside Blender, refuse any host but this machine while the user has online access off."""
    if in_blender() and not is_loopback(url) and not blender_may_go_online():
        raise AnimaticaError(
            "Blender's online access is off; allow it in Preferences > System > Network, "
            "or start Blender with --online-mode"
        )


def request_takes(
    engine: Engine, shots: Sequence[Shot], options: GenerateOptions, progress: Progress
) -> GenerationResult:
    """Generate named takes of each shot. It touches nothing of Blender's, so any thread may."""
    is_random = options.seed is None
    seed = secrets.randbelow(1_000_000) if options.seed is None else options.seed
    if not isinstance(seed, Integral):
        raise AnimaticaError(f"the seed must be a whole number, not {seed!r}")
    model_options = dict(options.model_options)
    if options.variation is not None:
        model_options["variation"] = options.variation
    samples = checked_count(options.samples, "the number of samples")
    wanted = TakeOptions(int(seed), samples, bool(options.loop), model_options)
    result = generate_takes(engine, shots, options.model, wanted, progress)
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
