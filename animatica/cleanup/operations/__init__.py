"""What a step can do. Saved plans hold these functions' names, and their arguments as options."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from ...motion import Clip
from .body import move_root, stop_drift, unbend
from .curves import interpolate, realign, restore_bones, smooth
from .feet import lock_feet
from .whole_body import ground_body, lift_limbs, separate_limbs

_ALL: tuple[Callable[..., Clip], ...] = (
    interpolate, smooth, realign, restore_bones, unbend,
    lock_feet, lift_limbs, separate_limbs, ground_body, move_root, stop_drift,
)  # fmt: skip
OPERATIONS = {operation.__name__: operation for operation in _ALL}


@cache
def option_defaults(op: str) -> dict[str, Any]:
    """The options that an operation takes, each with its default."""
    _window, *options = inspect.signature(OPERATIONS[op]).parameters.values()
    return {option.name: option.default for option in options}
