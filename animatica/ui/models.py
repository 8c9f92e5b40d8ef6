"""What the chosen model offers, as far as the panel knows, and the values of its own options."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..errors import AnimaticaError
from ..mmcp import builtin
from ..mmcp.capabilities import Model, choose_model, parse_models
from ..mmcp.model_options import Option
from ..words import sentence
from .shot_settings import FEATURES

# Where the entry of an option holds its value, by the option's kind.
FIELDS = {
    "number": "number",
    "integer": "whole",
    "boolean": "switch",
    "enum": "text",
    "flags": "text",
}

_BUILT_IN = parse_models({"protocol_version": "1.4", "models": [builtin.model_spec()]})


def remember(settings: Any, url: str, models: list[Model]) -> None:
    """They are saved with the scene, so that a file opens with its controls as they were."""
    entries = [model.advertised | {"canonical_skeleton": None} for model in models]
    settings.offered = json.dumps({"url": url, "protocol_version": "1.4", "models": entries})
    list_options(settings)


@lru_cache(maxsize=4)
def _remembered(offered: str, url: str) -> list[Model]:
    with suppress(AnimaticaError, ValueError):
        if (document := json.loads(offered))["url"] == url:
            return parse_models(document)
    return []


def known_models(settings: Any) -> list[Model]:
    return _remembered(settings.offered, settings.url) if settings.server == "URL" else _BUILT_IN


def wanted_model(settings: Any) -> str:
    return settings.model.strip() if settings.server == "URL" else ""


def chosen_model(settings: Any) -> Model | None:
    needs = [FEATURES[segment.kind] for segment in settings.shot.segments] or ["motion_reference"]
    with suppress(AnimaticaError):
        return choose_model(known_models(settings), wanted_model(settings), needs)
    return None


def lack(settings: Any, feature: str) -> str:
    """Why a control is not offered, or nothing if it is."""
    if (model := chosen_model(settings)) is None:
        known = known_models(settings)
        return "The server has no such model" if known else "Connect to see what the server offers"
    if settings.server != "URL":
        return model.lacks(feature).replace(repr(model.id), "The built-in engine")
    return sentence(model.lacks(feature))


def has_variation(settings: Any) -> bool:
    model = chosen_model(settings)
    return model is not None and model.id == builtin.MODEL_ID


def own_options(settings: Any) -> list[Option]:
    """The engine's variation has a control of its own, which is there from the start."""
    model = chosen_model(settings)
    options = model.options.values() if model and model.id != builtin.MODEL_ID else ()
    return [option for option in options if option.kind in FIELDS]


def list_options(settings: Any, _context: object = None) -> None:
    """Give each option of the model an entry, at its default."""
    for option in own_options(settings):
        if option.name not in settings.options:
            entry = settings.options.add()
            entry.name = option.name
            if option.default is not None:
                with suppress(TypeError, ValueError, AnimaticaError):
                    value = option.checked(option.default)
                    value = ",".join(map(str, value)) if option.kind == "flags" else value
                    field = FIELDS[option.kind]
                    setattr(entry, field, str(value) if field == "text" else value)
            entry.changed = False


def keep_in_range(entry: Any, _context: object) -> None:
    entry.changed = True
    for option in own_options(entry.id_data.animatica_ref):
        if option.name == entry.name and option.kind in ("number", "integer"):
            value = getattr(entry, FIELDS[option.kind])
            if abs((inside := min(max(value, option.minimum), option.maximum)) - value) > 1e-6:
                setattr(entry, FIELDS[option.kind], type(value)(inside))


def option_values(settings: Any) -> dict[str, object]:
    """Those that the user has set. For the rest, the model has its defaults."""
    values: dict[str, object] = {}
    if has_variation(settings) and settings.is_property_set("variation"):
        values["variation"] = round(settings.variation, 6)
    for option in own_options(settings):
        if (entry := settings.options.get(option.name)) and entry.changed:
            value = getattr(entry, FIELDS[option.kind])
            values[option.name] = float(f"{value:.7g}") if option.kind == "number" else value
    return values
