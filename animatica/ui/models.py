"""What the chosen model offers, as far as the panel knows, and the values of its own options."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..errors import AnimaticaError
from ..library.store import Store
from ..mmcp.capabilities import PROTOCOL_VERSION, encode_model, parse_models
from ..shots.builtin import VARIATION_OPTION, built_in_model
from ..shots.capabilities import Model, ModelOption, choose_model
from ..words import sentence
from .shot.settings import FEATURES

if TYPE_CHECKING:
    from .settings import ANIMATICA_REF_Settings as Settings

# The property of an entry of `settings.options` that holds its value, by the option's kind.
FIELDS = {
    "number": "number",
    "integer": "whole",
    "boolean": "switch",
    "enum": "text",
    "flags": "text",
}


def remember(settings: Settings, url: str, models: list[Model]) -> None:
    """Save a server's models with the scene, so that a file opens with the same controls."""
    entries = [encode_model(replace(model, skeleton_json=None)) for model in models]
    document = {"url": url, "protocol_version": PROTOCOL_VERSION, "models": entries}
    settings.offered = json.dumps(document)
    list_options(settings)


@lru_cache(maxsize=4)
def _saved_models(offered: str, url: str) -> list[Model]:
    """The models in the JSON that `remember` saved, or none if it was for another URL."""
    with suppress(AnimaticaError, ValueError):
        if (document := json.loads(offered))["url"] == url:
            return parse_models(document)
    return []


def known_models(settings: Settings) -> list[Model]:
    """The chosen engine's models. A server has none until it has been asked."""
    if settings.server == "URL":
        return _saved_models(settings.offered, settings.url)
    return [_built_in_model()]


def _built_in_model() -> Model:
    """The built-in engine's model. The library is asked again only after it has changed."""
    store = Store()
    return _built_in_model_at(store.folder, store.revision())


@lru_cache(maxsize=1)
def _built_in_model_at(_folder: object, _revision: object) -> Model:
    return built_in_model()


def why_no_library() -> str:
    """A sentence on how to get the built-in engine to take text, or "" if it does."""
    has_clips = "text" in _built_in_model().features
    return "" if has_clips else "Text needs clips: get the starter set in the Library panel"


def reads_reference_prompts(settings: Settings) -> bool:
    """Whether the chosen model has a use for a prompt that says what a reference shows."""
    model = chosen_model(settings)
    return model is not None and model.reads_reference_prompts


def wanted_model(settings: Settings) -> str:
    """The id of the model that the user typed, or "" for an automatic choice."""
    return settings.model.strip() if settings.server == "URL" else ""


def chosen_model(settings: Settings) -> Model | None:
    """The known model that the shot would be sent to, if there is one."""
    needs = [FEATURES[segment.kind] for segment in settings.shot.segments] or ["motion_reference"]
    with suppress(AnimaticaError):
        return choose_model(known_models(settings), wanted_model(settings), needs)
    return None


def why_unavailable(settings: Settings, feature: str) -> str:
    """A sentence on why the controls of a feature are not offered, or "" if they are."""
    if (model := chosen_model(settings)) is None:
        known = known_models(settings)
        return "The server has no such model" if known else "Connect to see what the server offers"
    if feature == "text" and settings.server != "URL":
        return why_no_library()
    return sentence(model.lacks(feature, "" if settings.server == "URL" else "The built-in engine"))


def _is_variation(option: ModelOption) -> bool:
    """Whether the panel's Variation slider has the option's name, kind, range and default."""
    keys = ("name", "kind", "minimum", "maximum", "default")
    return all(getattr(option, key) == getattr(VARIATION_OPTION, key) for key in keys)


def has_variation(settings: Settings) -> bool:
    """Whether the chosen model has an option for the panel's Variation slider."""
    model = chosen_model(settings)
    return model is not None and any(map(_is_variation, model.options))


def generic_options(settings: Settings) -> list[ModelOption]:
    """The chosen model's options that get a generic control: all but the Variation slider's."""
    model = chosen_model(settings)
    options = model.options if model else ()
    return [option for option in options if option.kind in FIELDS and not _is_variation(option)]


def list_options(settings: Settings, _context: object = None) -> None:
    """Add an entry to `settings.options`, at its default, for each option that has none."""
    for option in generic_options(settings):
        if option.name in settings.options:
            continue
        entry, field = settings.options.add(), FIELDS[option.kind]
        entry.name = option.name
        if option.default is not None:
            with suppress(TypeError, ValueError, AnimaticaError):
                value = option.checked(option.default)
                if option.kind == "flags":
                    value = ",".join(map(str, value))
                setattr(entry, field, str(value) if field == "text" else value)
        entry.changed = False


def keep_in_range(entry: Any, _context: object) -> None:
    """When the user edits an option's entry: mark it as changed, and clamp it to its range."""
    entry.changed = True
    for option in generic_options(entry.id_data.animatica_ref):
        if option.name == entry.name and option.kind in ("number", "integer"):
            value = getattr(entry, FIELDS[option.kind])
            clamped = min(max(value, option.minimum), option.maximum)
            if abs(clamped - value) > 1e-6:  # a float32 property may never equal its bound
                setattr(entry, FIELDS[option.kind], type(value)(clamped))


def variation_value(settings: Settings) -> dict[str, object]:
    """The option that the Variation slider stands for, if the user has set it."""
    is_set = settings.is_property_set("variation")
    return {"variation": round(settings.variation, 6)} if is_set else {}


def option_values(settings: Settings) -> dict[str, object]:
    """The options that the user has set, by name. For the rest, the model has its defaults."""
    values = variation_value(settings) if has_variation(settings) else {}
    for option in generic_options(settings):
        if (entry := settings.options.get(option.name)) and entry.changed:
            value = getattr(entry, FIELDS[option.kind])
            values[option.name] = float(f"{value:.7g}") if option.kind == "number" else value
    return values
