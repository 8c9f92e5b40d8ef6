"""A reference as a `/generate` request that its model will accept."""

from dataclasses import dataclass
from math import ceil

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats import reference
from ..limits import check_size
from ..motion import Clip
from ..motion.resample import same_rate
from .builtin import MODEL_ID
from .capabilities import Model
from .fitting import fit


@dataclass(frozen=True)
class Request:
    """The body to post, and what its answer must look like."""

    body: bytes
    reference: Clip
    frames: int
    fps: float
    samples: int


def build_request(
    clip: Clip,
    model: Model,
    duration_frames: int,
    seed: int,
    samples: int,
    loop: bool = False,
    variation: float | None = None,
) -> Request:
    """`duration_frames` count at the clip's rate; the request may count them at the model's."""
    document: js.Json = {
        "protocol_version": "1.2",
        "model": model.id,
        "skeleton": reference.skeleton_json(clip.skeleton),
        "options": {"seed": seed, "num_samples": samples},
    }
    if loop:
        if not model.loops:
            raise AnimaticaError(f"{model.id!r} makes no loops; use the built-in engine")
        document["options"]["loop"] = True
    if variation is not None:
        if "variation" not in model.options:
            raise AnimaticaError(f"{model.id!r} has no variation to set; leave it out")
        document["protocol_version"] = "1.4"
        document["options"]["model_options"] = {"variation": variation}
    # Servers may stamp `timing.fps` on a take without resampling it, so only ours is asked to.
    frames, fps = duration_frames, clip.fps
    if model.id == MODEL_ID:
        document["timing"] = {"fps": fps}
    elif not same_rate(model.fps, fps):
        frames, fps = ceil((frames - 1) * model.fps / fps - 1e-6) + 1, model.fps
        if duration_frames / clip.fps <= model.max_seconds < frames / fps:
            frames -= 1
    _check(clip, model, frames / fps, samples)
    check_size(max(frames, duration_frames) * samples, len(clip.skeleton))
    if frames / fps > model.recommended_seconds:
        clip = clip.noting(
            f"{frames / fps:.1f} s is more than the {model.recommended_seconds:g} s that "
            f"{model.id!r} recommends, so quality may drop"
        )

    def encode(fitted: Clip, decimals: int) -> bytes:
        segment = reference.encode(fitted, frames, decimals, with_skeleton=False)
        return b'%b,"segments":[%b]}' % (js.compact(document)[:-1], segment)

    fitted = fit(clip, encode, model.max_reference_frames, model.max_request_bytes)
    return Request(fitted.body, fitted.clip, frames, fps, samples)


def _check(clip: Clip, model: Model, seconds: float, samples: int) -> None:
    if seconds > model.max_seconds:
        raise AnimaticaError(
            f"{model.id!r} makes at most {model.max_seconds:g} s, not {seconds:.1f} s; "
            f"ask for {int(model.max_seconds * clip.fps)} frames or fewer"
        )
    if samples > min(model.max_samples, 16):
        raise AnimaticaError(
            f"{model.id!r} makes at most {min(model.max_samples, 16)} samples, not {samples}"
        )
    # The SDK compares names only, but other parents or bone lengths give wrong motion.
    if not model.retargets and not clip.skeleton.matches(model.canonical_skeleton):
        raise AnimaticaError(
            f"{model.id!r} only animates its own skeleton, and this rig is another; "
            "use the built-in engine or a model that supports retargeting"
        )
