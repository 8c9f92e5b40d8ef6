"""The `Engine` interface, and `generate_takes`, which runs shots through any engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from ..body.hierarchy import detail_joints
from ..errors import AnimaticaError
from ..failures import try_each
from ..limits import check_size
from ..motion import Clip, quat
from ..notes import warning
from ..progress import Progress
from ..words import listed
from .adaptation import Adaptation, adapt
from .capabilities import Model, choose_model
from .constraints import constraint_kinds
from .shot import Shot, ShotSpec

DEFAULT_TIMEOUT = 600.0  # seconds to wait for an engine on a server
# Both are of a quaternion's x, y and z:
_POSED_TOLERANCE = 1e-3  # about 0.1°: a reference's joint that turns further counts as posed
_REST_TOLERANCE = 1e-5  # about 0.001°: a take's joint that turns less was left at rest

Outcome = list[Clip] | AnimaticaError  # a shot's takes, one a sample, or why it has none


@dataclass(frozen=True)
class TakeOptions:
    """Which takes of a shot are wanted."""

    seed: int
    samples: int = 1
    loop: bool = False
    model_options: Mapping[str, Any] = field(default_factory=dict)
    transition_frames: int = 5  # the shortest blend between two references


@dataclass(frozen=True)
class Request:
    """A shot that has been adapted to a model. `Engine.prepare` fills in `size` and `body`."""

    shot: ShotSpec
    model: Model
    options: TakeOptions
    size: int = 0  # bytes, as they count against the model's limit
    body: bytes = b""  # the encoded request, for an engine that sends one


class Engine(Protocol):
    """Makes takes from shots: `BuiltInEngine` in this process, `HttpEngine` on an MMCP server."""

    def models(self, progress: Progress) -> list[Model]:
        """The models that it offers, at least one."""

    def prepare(self, request: Request) -> Request:
        """The request with its references reduced to the model's limits. Raises if it cannot be.

        A server skips this step, since what it receives is within the limits already.
        """

    def generate(self, requests: Sequence[Request], progress: Progress) -> Iterator[Outcome]:
        """Yield each request's takes in order, on its shot's skeleton and at its rate."""


@dataclass(frozen=True)
class GenerationResult:
    """Each shot's outcome, with the model that was chosen and all that the engine offers."""

    results: list[Outcome]
    model: Model
    models: list[Model]
    request_bytes: int

    @property
    def takes(self) -> list[Clip]:
        """The takes of the only shot. Raises its error if it failed."""
        (result,) = self.results
        if isinstance(result, AnimaticaError):
            raise result
        return result


def list_models(engine: Engine, progress: Progress) -> list[Model]:
    """The engine's models. Reports progress first, since a server may be slow to answer."""
    progress.report(0.05, "Listing the models")
    return engine.models(progress)


def generate_takes(
    engine: Engine,
    shots: Sequence[Shot],
    model_id: str | None,
    options: TakeOptions,
    progress: Progress,
) -> GenerationResult:
    """Choose a model, adapt each shot to it, generate, and bring the takes back to their shots.

    A shot that fails spares the others. Each shot after the first has the next seed.
    """
    specs = list(try_each(ShotSpec.of, shots))
    valid = [spec for spec in specs if isinstance(spec, ShotSpec)]
    models = list_models(engine, progress)
    needs = [feature for spec in valid for feature in _needed_features(spec, options)]
    model = choose_model(models, model_id, needs)

    def prepare(spec: ShotSpec, seed: int) -> tuple[Adaptation, Request]:
        _check_features(spec, model, options)
        adaptation = adapt(spec, model, seed, options.loop, progress)
        request = _checked_request(adaptation.sent, model, replace(options, seed=seed))
        return adaptation, engine.prepare(request)

    jobs = list(try_each(prepare, specs, range(options.seed, options.seed + len(specs))))
    requests = [job[1] for job in jobs if isinstance(job, tuple)]
    generated = engine.generate(requests, progress)
    outcomes: list[Outcome] = []
    for job in jobs:
        progress.report(0.2 + 0.7 * len(outcomes) / len(jobs), "Waiting for the take")
        outcomes.append(next(generated) if isinstance(job, tuple) else job)

    def restore(job: tuple[Adaptation, Request], takes: list[Clip]) -> list[Clip]:
        adaptation, request = job
        restored = [adaptation.restore(_annotated(take, request)) for take in takes]
        return [take.replace(loop=True) for take in restored] if options.loop else restored

    progress.report(0.9, "Reading the take")
    results = list(try_each(restore, jobs, outcomes))
    return GenerationResult(results, model, models, sum(request.size for request in requests))


def _needed_features(shot: ShotSpec, options: TakeOptions) -> list[str]:
    """The names, as in `Model.features`, of what a model needs to make the shot."""
    features = [segment.kind for segment in shot.segments] + constraint_kinds(shot.constraints)
    return [*features, "loop"] if options.loop else features


def _check_features(shot: ShotSpec, model: Model, options: TakeOptions) -> None:
    """Refuse a shot that needs a feature which the model lacks."""
    for feature in _needed_features(shot, options):
        if reason := model.lacks(feature):
            traits = model.traits
            others = {"video_reference": traits.video_alternative, "text": traits.text_alternative}
            other = others.get(feature, "another model")
            raise AnimaticaError(f"{reason}; leave that out, or use {other}")


def _checked_request(shot: ShotSpec, model: Model, options: TakeOptions) -> Request:
    """The request for an adapted shot, with the model's options parsed. Raises if over a limit."""
    if options.samples > model.max_num_samples:
        raise AnimaticaError(
            f"{model.id!r} makes at most {model.max_num_samples} samples, not {options.samples}"
        )
    if options.loop and len(shot.segments) > 1:
        raise AnimaticaError("a loop is one segment; remove the others, or switch the loop off")
    check_size(shot.frames * options.samples, len(shot.skeleton))
    known, values = {option.name: option for option in model.options}, {}
    for name, value in options.model_options.items():
        if name not in known:
            cure = f"it has {listed(known)}" if known else "leave it out"
            raise AnimaticaError(f"{model.id!r} has no {name} to set; {cure}")
        values[name] = known[name].checked(value)
    given = shot.constraints
    total = len(given.paths) + len(given.poses) + len(given.pins) + int(given.ground is not None)
    if total > (limit := model.max_constraints_per_request):
        raise AnimaticaError(f"{model.id!r} takes at most {limit} constraints, not {total}")
    return Request(shot, model, replace(options, model_options=values))


def _annotated(take: Clip, request: Request) -> Clip:
    """An engine's take with the request's notes, and the joints that it left alone as `resting`."""
    shot, model = request.shot, request.model
    notes = list(shot.notes)
    if (seconds := shot.frames / shot.fps) > model.recommended_seconds:
        text = (
            f"{seconds:.1f} s is more than the {model.recommended_seconds:g} s that "
            f"{model.id!r} recommends, so quality may drop"
        )
        figures = {"duration_s": seconds, "recommended_s": model.recommended_seconds}
        notes.append(warning("longer_than_recommended", text, figures=figures))
    # Fingers that were posed and come back at rest were ignored, and must not overwrite the rig's.
    details = detail_joints(shot.skeleton)
    by_reference = [
        clip.resting | (details - _joints_at_rest(clip, _POSED_TOLERANCE))
        for clip in shot.references
    ]
    optional = frozenset().union(*by_reference) if by_reference else details
    return take.replace(
        rotations=quat.continuous(take.rotations),
        resting=optional & _joints_at_rest(take, _REST_TOLERANCE),
        notes=(*notes, *take.notes),
    )


def _joints_at_rest(clip: Clip, tolerance: float) -> frozenset[str]:
    """The names of the joints whose quaternions' x, y and z stay within `tolerance` of 0."""
    at_rest = np.abs(clip.rotations).max(axis=0)[:, :3].max(axis=1) < tolerance
    return frozenset(clip.skeleton.names[joint] for joint in np.flatnonzero(at_rest))
