"""What a step can do. An operation's keyword arguments are the step's options."""

from collections.abc import Callable

from ...motion import Clip
from .curves import interpolate, realign, restore_bones, smooth
from .feet import lock_feet
from .limbs import lift_limbs, unbend
from .root import ground_body, move_root, stop_drift

_ALL: tuple[Callable[..., Clip], ...] = (
    interpolate, smooth, realign, restore_bones, unbend,
    lock_feet, lift_limbs, ground_body, move_root, stop_drift,
)  # fmt: skip
OPERATIONS = {operation.__name__: operation for operation in _ALL}
