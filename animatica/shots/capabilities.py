"""What a model can do, and which of an engine's models suits a shot."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ..errors import AnimaticaError
from ..formats.reference import parse_skeleton
from ..motion import Skeleton
from ..words import listed

DEFAULT_REQUEST_BYTES = 1 << 20
MAX_SAMPLES = 16
SEGMENT_KINDS = ("motion_reference", "text", "unconditioned", "video_reference", "pose")
_WITHOUT_FEATURE = {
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
_BOOLEANS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


@dataclass(frozen=True)
class ModelOption:
    """A setting that a model defines for itself."""

    name: str
    kind: str  # number, integer, boolean, enum (one of `values`) or flags (any of them)
    title: str
    description: str
    default: Any
    minimum: float = -math.inf
    maximum: float = math.inf
    values: tuple[Any, ...] = ()

    def checked(self, value: Any) -> Any:
        """The value in the option's own type, or an error. Text is parsed, flags with commas."""
        choices = {str(choice): choice for choice in self.values}
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            if self.kind == "boolean":
                return _BOOLEANS[str(value).lower()]
            if self.kind == "enum":
                return choices[str(value)]
            if self.kind == "flags":
                flags = value.split(",") if isinstance(value, str) else value
                return [choices[str(flag).strip()] for flag in flags if flag != ""]
            if self.kind not in ("number", "integer"):
                return value
            number = float(value)
            is_number = isinstance(value, Real | str) and math.isfinite(number)
            if is_number and self.minimum <= number <= self.maximum:
                if self.kind == "number":
                    return number
                if number.is_integer():
                    return int(number)
        bounds = f"from {self.minimum:g} to {self.maximum:g}"
        allowed = {
            "boolean": "true or false",
            "enum": f"one of {listed(self.values, 12)}",
            "flags": f"any of {listed(self.values, 12)}",
            "integer": f"a whole number {bounds}",
        }.get(self.kind, bounds)
        raise AnimaticaError(f"the {self.name} must be {allowed}, not {value!r}")


@dataclass(frozen=True)
class Traits:
    """The capabilities that MMCP has no field for. The defaults are a typical trained model's."""

    works_in_world: bool = False  # else it starts at the origin, facing +Z, on a floor at 0
    resamples: bool = False  # makes any frame rate. Others may only relabel their own
    reports_misses: bool = False  # notes the constraints that a take does not meet
    follows_seed: bool = True
    labels_contacts: bool = True  # puts its foot contacts under the right joints' names
    takes_any_constraint: bool = True  # else only those that `kimodo.restrict_constraints` keeps
    prompts_references: bool = True  # if it reads text, a reference's prompt guides it too
    video_alternative: str = "another model"  # what to suggest if it is given a video
    text_alternative: str = "another model"  # and if it is given text that it cannot read


@dataclass(frozen=True)
class Model:
    """A model's capabilities. The limits have the protocol's names and defaults."""

    id: str
    fps: float
    features: frozenset[str]  # its kinds of segment and constraint, and flags such as "loop"
    skeleton_json: object = None  # see `canonical_skeleton`
    options: tuple[ModelOption, ...] = ()
    traits: Traits = Traits()
    recommended_seconds: float = 12.0
    segment_seconds: float = 10.0  # the longest segment that it makes in one piece
    max_duration_seconds: float = 30.0
    max_num_samples: int = MAX_SAMPLES
    max_constraints_per_request: int = 64
    max_prompt_length: int = 1000
    max_batch_size: int = 16  # counts only with the feature "batch"
    max_request_bytes: int = DEFAULT_REQUEST_BYTES
    max_reference_frames: int | None = None
    max_video_bytes: float = math.inf
    max_video_seconds: float = math.inf

    @property
    def canonical_skeleton(self) -> Skeleton:
        """The model's own skeleton. Parsed on use, as a model that retargets never needs it."""
        return parse_skeleton(self.skeleton_json)

    @property
    def takes_reference_poses(self) -> bool:
        """Whether a reference can be given to it as key poses and a path."""
        return "pose_keyframe" in self.features and bool({"text", "unconditioned"} & self.features)

    @property
    def reads_reference_prompts(self) -> bool:
        """Whether it has a use for a prompt that says what a reference shows."""
        return "text" in self.features and self.traits.prompts_references

    def lacks(self, feature: str, name: str = "") -> str:
        """A sentence on why it cannot be asked for a feature, or "". `name` replaces its id."""
        by_poses = feature == "motion_reference" and self.takes_reference_poses
        if feature in self.features or by_poses:
            return ""
        return f"{name or repr(self.id)} {_WITHOUT_FEATURE[feature]}"


def choose_model(models: list[Model], wanted: str | None, needs: Collection[str]) -> Model:
    """The model with the id `wanted`, else the first that lacks the fewest features of `needs`."""
    candidates = [model for model in models if model.id == wanted or not wanted]
    if not candidates:
        known = listed(model.id for model in models)
        raise AnimaticaError(f"the server has no model {wanted!r}; it has {known}")

    def shortfall(model: Model) -> tuple[int, int, bool]:
        refused = sum(bool(model.lacks(need)) for need in needs)
        return refused, len(set(needs) - model.features), "retargeting" not in model.features

    return min(candidates, key=shortfall)
