"""The `/capabilities` document, to and from `Model`s."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..body.standard import SOMA30
from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion.clip import checked_rate
from ..shots.builtin import BUILT_IN_MODEL
from ..shots.capabilities import MAX_SAMPLES, SEGMENT_KINDS, Model, ModelOption, Traits
from ..shots.constraints import CONSTRAINT_KINDS

PROTOCOL_VERSION = "1.4"
_CONVENTIONS = {
    "rotation_format": "quaternion_xyzw",
    "coordinate_system": "right_handed_y_up",
    "units": "meters",
}
# The protocol's limits, which are also fields of `Model`.
_LIMITS = {
    "max_duration_seconds": float,
    "max_num_samples": lambda stated: min(int(stated), MAX_SAMPLES),
    "max_constraints_per_request": int,
    "max_prompt_length": int,
    "max_batch_size": int,
    "max_request_bytes": int,
    "max_reference_frames": lambda stated: int(stated) or None,
    "max_video_bytes": int,
    "max_video_seconds": float,
}


def parse_models(document: object) -> list[Model]:
    """The models in a `/capabilities` reply. Raises for another major version or other axes."""
    capabilities = js.as_object(document, "the reply")
    entries = js.as_objects(capabilities.get("models"), "models")
    version = js.as_text(capabilities.get("protocol_version"), "protocol_version")
    if version.partition(".")[0] != "1":
        raise AnimaticaError(f"it speaks MMCP {version}, and this version speaks 1.x")
    for key, ours in _CONVENTIONS.items():
        if capabilities.get(key, ours) != ours:
            raise AnimaticaError(f"its {key} is {capabilities[key]!r}, not {ours!r}")
    if not entries:
        raise AnimaticaError("it has no model")
    return [_parse_model(entry) for entry in entries]


def _parse_model(entry: js.Json) -> Model:
    stated = js.as_object(entry.get("limits") or {}, "limits")
    limits: dict[str, Any] = {
        name: convert(js.as_number(stated[name], name))
        for name, convert in _LIMITS.items()
        if stated.get(name) is not None
    }
    segments = js.as_list(entry.get("supported_segments", ["text", "unconditioned"]), "segments")
    constraints = js.as_list(entry.get("supported_constraints") or [], "constraints")
    flags = [key.removeprefix("supports_") for key, value in entry.items() if value is True]
    options = js.as_objects(entry.get("model_options") or [], "model_options")
    native_seconds = _number(entry, "native_clip_seconds", Model.segment_seconds)
    model = Model(
        id=js.as_text(entry.get("id"), "a model's id"),
        fps=checked_rate(entry.get("fps")),
        features=frozenset(map(str, (*segments, *constraints, *flags))),
        skeleton_json=entry.get("canonical_skeleton"),
        options=tuple(map(_parse_option, options)),
        recommended_seconds=_number(entry, "recommended_max_duration_seconds", 12),
        segment_seconds=math.inf if entry.get("chunking") == "stitched" else native_seconds,
        **limits,
    )
    return replace(model, traits=_infer_traits(model))


def _infer_traits(model: Model) -> Traits:
    """The traits of the models that we recognise. The SDK lets no server advertise more fields."""
    if model.id == BUILT_IN_MODEL.id:
        return BUILT_IN_MODEL.traits
    # Self-hosted Kimodo goes by any alias, so its skeleton counts too. Hosted Kimodo retargets.
    if "retargeting" not in model.features:
        with suppress(AnimaticaError):
            if "kimodo" in model.id.lower() or model.canonical_skeleton.names == SOMA30.names:
                return Traits(follows_seed=False, labels_contacts=False, takes_any_constraint=False)
    return Traits()


def _parse_option(entry: js.Json) -> ModelOption:
    name = js.as_text(entry.get("name"), "an option's name")
    return ModelOption(
        name,
        kind=str(entry.get("type")),
        title=str(entry.get("title") or name),
        description=str(entry.get("description") or ""),
        default=entry.get("default"),
        minimum=_number(entry, "minimum", -math.inf),
        maximum=_number(entry, "maximum", math.inf),
        values=tuple(js.as_list(entry.get("values") or [], "values")),
    )


def _number(entry: js.Json, key: str, default: float) -> float:
    return default if entry.get(key) is None else js.as_number(entry[key], key)


def encode_model(model: Model) -> js.Json:
    """The model as an entry of `/capabilities`."""
    flags = model.features.difference(SEGMENT_KINDS, CONSTRAINT_KINDS)
    entry = {
        "id": model.id,
        "fps": model.fps,
        "canonical_skeleton": model.skeleton_json,
        "supported_segments": [kind for kind in SEGMENT_KINDS if kind in model.features],
        "supported_constraints": [kind for kind in CONSTRAINT_KINDS if kind in model.features],
        "chunking": "stitched" if math.isinf(model.segment_seconds) else "none",
        "native_clip_seconds": model.segment_seconds,
        "recommended_max_duration_seconds": model.recommended_seconds,
        "model_options": [_encode_option(option) for option in model.options],
        "limits": _without_unset({name: getattr(model, name) for name in _LIMITS}),
    }
    return _without_unset(entry) | {f"supports_{flag}": True for flag in sorted(flags)}


def _encode_option(option: ModelOption) -> js.Json:
    return _without_unset(vars(option) | {"type": option.kind, "kind": None})


def _without_unset(entry: js.Json) -> js.Json:
    """The entry without the values that JSON says by leaving them out: None, () and infinities."""
    unset = (None, (), math.inf, -math.inf)
    return {key: value for key, value in entry.items() if value not in unset}
