"""An opened file, whatever its format, and the options that apply to all of them alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ALL, corrected, merged
from ..body.tree import rebuilt
from ..errors import AnimaticaError
from ..motion import Clip, Skeleton, quat, space
from ..words import listed
from .options import ReadOptions, metres_per_unit


@dataclass(frozen=True)
class Source:
    """`clip` gives the named action, or with None the one that the file would show.

    `body` gives the rig as a target for retargeting, in formats where it may have no motion.
    """

    clip: Callable[[str | None], Clip]
    actions: Sequence[str] = ()
    units: float = 1.0  # metres
    up: str = "y"
    armatures: Sequence[str] = ()
    format: str | None = None  # where the extension alone does not tell
    body: Callable[[], Clip | Skeleton] | None = None


@dataclass(frozen=True)
class Encoded:
    """A file's bytes, with the clip's notes and those on what the format could not hold."""

    data: bytes
    notes: tuple[str, ...]


def single(
    clip: Clip, options: ReadOptions, units: float, up: str, armatures: Sequence[str] = ()
) -> Source:
    """The source of a file that holds one motion."""

    def only(action: str | None) -> Clip:
        if action not in (None, clip.name):
            raise unknown_action(action, [])
        return _chosen(clip, options)

    return Source(only, (), units, up, armatures)


def several(
    samples: Sequence[Callable[[], Clip]], name: str, options: ReadOptions, units: float, up: str
) -> Source:
    """The source of a file whose motions have numbers, not names."""
    if len(samples) == 1:
        return single(samples[0]().named(name), options, units, up)
    actions = {f"{name}_{number:02d}": sample for number, sample in enumerate(samples)}

    def one(action: str | None) -> Clip:
        if action is None:
            return first_of(one(f"{name}_00"), len(samples))
        if action not in actions:
            raise unknown_action(action, list(actions))
        return _chosen(actions[action]().named(action), options)

    return Source(one, list(actions), units, up)


def first_of(clip: Clip, actions: int) -> Clip:
    return clip.noting(f"Read {clip.name!r}, the first of {actions} actions; see --action")


def with_others(clip: Clip, armature: str) -> Clip:
    return clip.noting(f"Read armature {armature!r}; choose another with --armature")


def unknown_action(name: str | None, known: Sequence[str]) -> AnimaticaError:
    has = listed(known, most=8) or "one motion only"
    return AnimaticaError(f"there is no action {name!r}; it has {has}")


def _chosen(clip: Clip, options: ReadOptions) -> Clip:
    clip = ranged(clip, options)
    return rebuilt(clip, options.root, options.bones) if options.root or options.bones else clip


def with_roles(clip: Clip, options: ReadOptions) -> Clip:
    """With the user's corrections to its roles, which are checked here."""
    if options.role_map:
        roles = merged(clip.skeleton.roles, options.role_map)
        clip = clip.replace(skeleton=clip.skeleton.with_roles(roles))
        Humanoid.of(clip)
    return clip


def with_declared_roles(clip: Clip, declared: Mapping[str, str]) -> Clip:
    """With the humanoid map that its file declares. One that makes no body is left, with a note."""
    if not declared:
        return clip
    skeleton = clip.skeleton
    present = {role: name for role, name in declared.items() if name in skeleton.names}
    roles = dict.fromkeys(ALL, "") | present
    try:
        corrected({}, roles, skeleton)
    except AnimaticaError as error:
        return clip.noting(f"The file's own humanoid map is not used: {error}")
    return clip.replace(skeleton=skeleton.with_roles(roles))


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


def stated(options: ReadOptions, units: float, up: str) -> tuple[float, str]:
    """The units and up axis that the user gives, else those of the file."""
    return units if options.units is None else metres_per_unit(options.units), options.up or up


def overruled(clip: Clip, options: ReadOptions, units: float, up: str) -> Clip:
    """A clip that was read as having these units and this up axis, redone with the user's."""
    wanted_units, wanted_up = stated(options, units, up)
    turn = quat.mul(space.upright_turn(wanted_up), quat.inv(space.upright_turn(up)))
    return space.transformed(clip, turn, wanted_units / units)
