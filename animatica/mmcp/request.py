"""A script as a `/generate` request that its model will accept."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from ..errors import AnimaticaError
from ..files import size_text
from ..formats import json_fields as js
from ..formats import reference
from ..limits import check_size
from ..motion import Clip, Skeleton
from ..motion.resample import same_rate
from ..words import listed
from . import constraints
from .capabilities import Model
from .fitting import fit
from .shot import Script, Segment


@dataclass(frozen=True)
class Order:
    """Which takes of a shot are wanted. `options` are the model's own."""

    seed: int
    samples: int = 1
    loop: bool = False
    options: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """The body to post, and what its answer must look like. `references` are as they were sent."""

    body: bytes
    skeleton: Skeleton
    references: list[Clip]
    frames: int
    fps: float
    samples: int
    notes: tuple[str, ...]


def build_request(script: Script, model: Model, order: Order) -> Request:
    """The script has been adapted to the model."""
    _check(script, model, order)
    head = js.compact(_document(script, model, order))[:-1] + b',"segments":['
    taken = len(head) + len(script.segments) + 1
    parts: dict[int, bytes] = {}
    for number, segment in enumerate(script.segments):
        if not segment.reference:
            parts[number] = _plain(segment, model, model.max_request_bytes - taken)
            taken += len(parts[number])
    # The shortest go first, and leave what they do not need of their share to the longer.
    clips = {n: segment.reference for n, segment in enumerate(script.segments) if segment.reference}
    sent, notes = [], list(script.notes)
    for done, number in enumerate(sorted(clips, key=lambda number: len(clips[number]))):
        share = (model.max_request_bytes - taken) // (len(clips) - done)
        encode = partial(_reference, script.segments[number].frames)
        limits = model.max_reference_frames, model.max_request_bytes
        fitted = fit(clips[number], encode, *limits, model.max_request_bytes - share)
        parts[number], taken = fitted.body, taken + len(fitted.body)
        sent.append(fitted.clip)
        notes += fitted.clip.notes
    if taken > model.max_request_bytes:
        raise AnimaticaError(
            f"the request is {size_text(taken)}, and {model.id!r} takes "
            f"{size_text(model.max_request_bytes)}; use fewer constraints or bones"
        )
    if (seconds := script.frames / script.fps) > model.recommended_seconds:
        notes.append(
            f"{seconds:.1f} s is more than the {model.recommended_seconds:g} s that "
            f"{model.id!r} recommends, so quality may drop"
        )
    body = head + b",".join(parts[number] for number in sorted(parts)) + b"]}"
    shape = script.frames, script.fps, order.samples
    return Request(body, script.skeleton, sent, *shape, tuple(notes))


def _document(script: Script, model: Model, order: Order) -> js.Json:
    options: js.Json = {"seed": order.seed, "num_samples": order.samples}
    if order.loop:
        options["loop"] = True
    for name, value in order.options.items():
        if name not in model.options:
            known = f"it has {listed(model.options)}" if model.options else "leave it out"
            raise AnimaticaError(f"{model.id!r} has no {name} to set; {known}")
        options.setdefault("model_options", {})[name] = model.options[name].checked(value)
    needs = {
        "1.4": bool(order.options),
        "1.3": script.directions.ground is not None,
        "1.2": any(segment.reference or segment.video for segment in script.segments),
    }
    document: js.Json = {
        "protocol_version": next((version for version in needs if needs[version]), "1.0"),
        "model": model.id,
        "skeleton": reference.skeleton_json(script.skeleton),
        "options": options,
    }
    if not same_rate(script.fps, model.fps):
        document["timing"] = {"fps": script.fps}
    if entries := constraints.encode(script.directions, script.skeleton):
        document["constraints"] = entries
    if len(entries) > model.max_constraints:
        raise AnimaticaError(
            f"{model.id!r} takes at most {model.max_constraints} constraints, not {len(entries)}"
        )
    return document


def _reference(frames: int, clip: Clip, decimals: int) -> bytes:
    return reference.encode(clip, frames, decimals, with_skeleton=False)


def _plain(segment: Segment, model: Model, room: int) -> bytes:
    entry: js.Json = {"type": segment.kind}
    if segment.kind != "pose":
        entry["duration_frames"] = segment.frames
    if len(segment.prompt) > model.max_prompt:
        raise AnimaticaError(
            f"{model.id!r} reads at most {model.max_prompt} characters, not {len(segment.prompt)}"
        )
    if segment.prompt:
        entry["prompt"] = segment.prompt
    return js.compact(entry | (segment.video.fields(model, room) if segment.video else {}))


def _check(script: Script, model: Model, order: Order) -> None:
    if order.samples > model.max_samples:
        raise AnimaticaError(
            f"{model.id!r} makes at most {model.max_samples} samples, not {order.samples}"
        )
    if order.loop and len(script.segments) > 1:
        raise AnimaticaError("a loop is one segment; remove the others, or switch the loop off")
    check_size(script.frames * order.samples, len(script.skeleton))
