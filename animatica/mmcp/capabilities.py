"""What a server says it can do, and which of its models to use."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from ..body.standard import SOMA30
from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats.reference import parse_skeleton
from ..motion import Skeleton
from ..motion.clip import checked_rate
from ..words import listed
from .model_options import Option

DEFAULT_REQUEST_BYTES = 1 << 20
MAX_SAMPLES = 16
_CONVENTIONS = {
    "rotation_format": "quaternion_xyzw",
    "coordinate_system": "right_handed_y_up",
    "units": "meters",
}
_FEATURES = {
    "motion_reference": "takes no motion references",
    "text": "understands no text",
    "unconditioned": "fills no unconditioned frames",
    "video_reference": "reads no video",
    "pose": "makes no pose from text",
    "root_path": "follows no path",
    "pose_keyframe": "takes no key poses",
    "effector_target": "takes no pins",
    "ground_height": "knows only a flat floor",
    "loop": "makes no loops",
}


@dataclass(frozen=True)
class Model:
    """One entry of `/capabilities`, with the protocol's defaults filled in.

    `features` are its kinds of segment and of constraint, and its `supports_` flags.
    `segment_seconds` is the longest segment that it makes in one piece.
    """

    id: str
    fps: float
    features: frozenset[str]
    options: dict[str, Option]
    max_seconds: float
    recommended_seconds: float
    segment_seconds: float
    max_samples: int
    max_constraints: int
    max_prompt: int
    max_batch: int
    max_request_bytes: int
    max_reference_frames: int | None
    max_video_bytes: float
    max_video_seconds: float
    advertised: js.Json

    @property
    def canonical_skeleton(self) -> Skeleton:
        return parse_skeleton(self.advertised.get("canonical_skeleton"))

    @property
    def is_kimodo(self) -> bool:
        """Whether it is self-hosted Kimodo, which has limits that it does not advertise.

        Its id can be any alias of the model, so its skeleton counts too. Hosted Kimodo retargets.
        """
        if "retargeting" in self.features:
            return False
        return "kimodo" in self.id.lower() or self.canonical_skeleton.names == SOMA30.names

    @property
    def follows_guides(self) -> bool:
        """Whether a reference can be given to it as key poses and a path."""
        return "pose_keyframe" in self.features and bool({"text", "unconditioned"} & self.features)

    def lacks(self, feature: str) -> str:
        """Why it cannot be asked for this, or nothing if it can."""
        if feature in self.features or (feature == "motion_reference" and self.follows_guides):
            return ""
        return f"{self.id!r} {_FEATURES[feature]}"


def parse_models(document: object) -> list[Model]:
    capabilities = js.record(document, "the reply")
    entries = js.records(capabilities.get("models"), "models")
    version = js.text(capabilities.get("protocol_version"), "protocol_version")
    if version.partition(".")[0] != "1":
        raise AnimaticaError(f"it speaks MMCP {version}, and this version speaks 1.x")
    for key, ours in _CONVENTIONS.items():
        if capabilities.get(key, ours) != ours:
            raise AnimaticaError(f"its {key} is {capabilities[key]!r}, not {ours!r}")
    if not entries:
        raise AnimaticaError("it has no model")
    return [_model(entry) for entry in entries]


def _model(entry: js.Json) -> Model:
    limits = js.record(entry.get("limits") or {}, "limits")

    def limit(source: js.Json, key: str, default: float) -> float:
        return default if source.get(key) is None else js.number(source[key], key)

    segments = js.items(entry.get("supported_segments", ["text", "unconditioned"]), "segments")
    constraints = js.items(entry.get("supported_constraints") or [], "constraints")
    flags = [key.removeprefix("supports_") for key, value in entry.items() if value is True]
    options = map(Option.of, js.records(entry.get("model_options") or [], "model_options"))
    stitches = entry.get("chunking") == "stitched"
    return Model(
        id=js.text(entry.get("id"), "a model's id"),
        fps=checked_rate(entry.get("fps")),
        features=frozenset(map(str, (*segments, *constraints, *flags))),
        options={option.name: option for option in options},
        max_seconds=limit(limits, "max_duration_seconds", 30),
        recommended_seconds=limit(entry, "recommended_max_duration_seconds", 12),
        segment_seconds=math.inf if stitches else limit(entry, "native_clip_seconds", 10),
        max_samples=min(int(limit(limits, "max_num_samples", MAX_SAMPLES)), MAX_SAMPLES),
        max_constraints=int(limit(limits, "max_constraints_per_request", 64)),
        max_prompt=int(limit(limits, "max_prompt_length", 1000)),
        max_batch=int(limit(limits, "max_batch_size", 16)) if "batch" in flags else 1,
        max_request_bytes=int(limit(limits, "max_request_bytes", DEFAULT_REQUEST_BYTES)),
        max_reference_frames=int(limit(limits, "max_reference_frames", 0)) or None,
        max_video_bytes=limit(limits, "max_video_bytes", math.inf),
        max_video_seconds=limit(limits, "max_video_seconds", math.inf),
        advertised=entry,
    )


def choose_model(models: list[Model], wanted: str | None, needs: Collection[str]) -> Model:
    """The model asked for, else the first of those that meet the `needs` best."""
    named = [model for model in models if model.id == wanted or not wanted]
    if not named:
        known = listed(model.id for model in models)
        raise AnimaticaError(f"the server has no model {wanted!r}; it has {known}")

    def shortfall(model: Model) -> tuple[int, int, bool]:
        refused = sum(bool(model.lacks(need)) for need in needs)
        return refused, len(set(needs) - model.features), "retargeting" not in model.features

    return min(named, key=shortfall)
