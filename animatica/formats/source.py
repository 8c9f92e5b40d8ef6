"""An opened file, whatever its format, and the options that apply to all of them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..errors import AnimaticaError
from ..motion import Clip, quat, space
from ..words import listed
from .options import ReadOptions, metres_per_unit


@dataclass(frozen=True)
class Source:
    """`clip` gives the named action, or with None the one that the file would show."""

    clip: Callable[[str | None], Clip]
    actions: Sequence[str] = ()
    units: float = 1.0  # metres
    up: str = "y"
    armatures: Sequence[str] = field(default=())


def single(clip: Clip, options: ReadOptions, units: float = 1.0, up: str = "y") -> Source:
    """The source of a format that holds one motion."""

    def only(action: str | None) -> Clip:
        if action not in (None, clip.name):
            raise unknown_action(action, [])
        return ranged(clip, options)

    return Source(only, units=units, up=up)


def unknown_action(name: str | None, known: Sequence[str]) -> AnimaticaError:
    has = listed(known, most=8) or "one motion only"
    return AnimaticaError(f"there is no action {name!r}; it has {has}")


def ranged(clip: Clip, options: ReadOptions) -> Clip:
    """The frames asked for, counted from 0, at the rate that the user says they have."""
    if options.source_fps is not None:
        clip = clip.replace(fps=options.source_fps)
    if options.frames is None:
        return clip
    start, end = options.frames
    if start < 0 or end >= len(clip) or start % 1 or end % 1:
        raise AnimaticaError(
            f"frames {start:g}:{end:g} are not among its frames, 0 to {len(clip) - 1}"
        )
    return clip[int(start) : int(end) + 1]


def overruled(clip: Clip, options: ReadOptions, units: float, up: str) -> tuple[Clip, float, str]:
    """A clip that was read as having these units and this up axis, redone with the user's."""
    wanted_units = units if options.units is None else metres_per_unit(options.units)
    wanted_up = options.up or up
    turn = quat.mul(space.upright_turn(wanted_up), quat.inv(space.upright_turn(up)))
    return space.transformed(clip, turn, wanted_units / units), wanted_units, wanted_up
