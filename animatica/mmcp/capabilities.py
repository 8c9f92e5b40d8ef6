"""What a server says it can do, and which of its models to use."""

from dataclasses import dataclass

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats.reference import parse_skeleton
from ..motion import Skeleton
from ..motion.clip import checked_rate
from ..words import listed

DEFAULT_REQUEST_BYTES = 1 << 20
_CONVENTIONS = {
    "rotation_format": "quaternion_xyzw",
    "coordinate_system": "right_handed_y_up",
    "units": "meters",
}


@dataclass(frozen=True)
class Model:
    """One entry of `/capabilities`, with the protocol's defaults filled in."""

    id: str
    fps: float
    segments: tuple[str, ...]
    retargets: bool
    max_seconds: float
    recommended_seconds: float
    max_samples: int
    max_request_bytes: int
    max_reference_frames: int | None
    advertised: js.Json

    @property
    def loops(self) -> bool:
        return self.advertised.get("supports_loop") is True

    @property
    def options(self) -> dict[str, js.Json]:
        """Its own dials, by name."""
        entries = js.records(self.advertised.get("model_options") or [], "model_options")
        return {str(entry.get("name")): entry for entry in entries}

    @property
    def canonical_skeleton(self) -> Skeleton:
        return parse_skeleton(self.advertised.get("canonical_skeleton"))


def parse_models(document: object) -> list[Model]:
    capabilities = js.record(document, "the reply")
    entries = js.records(capabilities.get("models"), "models")
    version = js.text(capabilities.get("protocol_version"), "protocol_version")
    if version.partition(".")[0] != "1":
        raise AnimaticaError(f"it speaks MMCP {version}, and this version speaks 1.x")
    for key, ours in _CONVENTIONS.items():
        if capabilities.get(key, ours) != ours:
            raise AnimaticaError(f"its {key} is {capabilities[key]!r}, not {ours!r}")
    return [_model(entry) for entry in entries]


def _model(entry: js.Json) -> Model:
    limits = js.record(entry.get("limits") or {}, "limits")

    def limit(source: js.Json, key: str, default: float) -> float:
        return default if source.get(key) is None else js.number(source[key], key)

    segments = js.items(entry.get("supported_segments", ["text", "unconditioned"]), "segments")
    return Model(
        id=js.text(entry.get("id"), "a model's id"),
        fps=checked_rate(entry.get("fps")),
        segments=tuple(map(str, segments)),
        retargets=entry.get("supports_retargeting") is True,
        max_seconds=limit(limits, "max_duration_seconds", 30),
        recommended_seconds=limit(entry, "recommended_max_duration_seconds", 12),
        max_samples=int(limit(limits, "max_num_samples", 16)),
        max_request_bytes=int(limit(limits, "max_request_bytes", DEFAULT_REQUEST_BYTES)),
        max_reference_frames=int(limit(limits, "max_reference_frames", 0)) or None,
        advertised=entry,
    )


def choose_model(models: list[Model], wanted: str | None) -> Model:
    """The model asked for, else the first that takes references, best one that takes any rig."""
    if wanted:
        named = [model for model in models if model.id == wanted]
        if not named:
            raise AnimaticaError(
                f"the server has no model {wanted!r}; it has {listed(m.id for m in models)}"
            )
        models = named
    able = [model for model in models if "motion_reference" in model.segments]
    if not able:
        tried = listed(model.id for model in models) or "any model"
        raise AnimaticaError(
            f"the server takes no motion references with {tried}; "
            "use the built-in engine, or a model that lists motion_reference"
        )
    return next((model for model in able if model.retargets), able[0])
