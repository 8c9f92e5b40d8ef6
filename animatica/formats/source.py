"""What every reader returns, what every writer returns, and the steps that all readers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..body.hierarchy import rebuild_hierarchy
from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ALL_ROLES, apply_role_map, with_role_map
from ..errors import AnimaticaError
from ..motion import Clip, Skeleton, quat, space
from ..motion.filters import runs
from ..notes import OPTIONS, Note, info, warning
from ..words import listed, stretches
from .options import ReadOptions, metres_per_unit

SINGLE_POSE_NOTE = info("single_pose", "The action is a single pose, so it is held for 2 frames")


@dataclass(frozen=True)
class Source:
    """An opened motion file, whatever its format.

    clip       returns the named action, or for None the one that the file would show
    actions    the actions' names. Empty if the format holds one unnamed motion
    units      the file's unit of length, in metres
    up         the file's up axis
    armatures  the names of the armatures to choose from
    format     the format's name, where the extension alone does not tell it
    body       returns the rig as a target for retargeting, in formats where it may have no motion
    """

    clip: Callable[[str | None], Clip]
    actions: Sequence[str] = ()
    units: float = 1.0
    up: str = "y"
    armatures: Sequence[str] = ()
    format: str | None = None
    body: Callable[[], Clip | Skeleton] | None = None


@dataclass(frozen=True)
class Encoded:
    """A file's bytes, with the clip's notes and those on what the format could not hold.

    `side_files` are the buffers and textures that it needs beside it, by relative path.
    """

    data: bytes
    notes: tuple[Note, ...]
    side_files: Mapping[str, bytes] = field(default_factory=dict)


def single_action_source(
    clip: Clip, options: ReadOptions, units: float = 1.0, up: str = "y"
) -> Source:
    """The source of a file with one motion, `clip`, which is already in metres with Y up."""

    def read_action(action: str | None) -> Clip:
        if action not in (None, clip.name):
            raise unknown_action(action, [])
        return _select_frames_and_joints(clip, options)

    return Source(read_action, (), *units_and_up(options, units, up))


def numbered_actions_source(
    read_sample: Callable[[int], Clip],
    count: int,
    name: str,
    options: ReadOptions,
    up: str = "y",
    units: float = 1.0,
) -> Source:
    """The source of a file with a batch of samples, whose actions are `name_00`, `name_01`..."""
    if count == 1:
        return single_action_source(read_sample(0).named(name), options, units, up)
    actions = [f"{name}_{sample:02d}" for sample in range(count)]

    def read_action(action: str | None) -> Clip:
        if action is None:
            return with_first_action_note(read_action(actions[0]), count)
        if action not in actions:
            raise unknown_action(action, actions)
        return _select_frames_and_joints(read_sample(actions.index(action)).named(action), options)

    return Source(read_action, actions, *units_and_up(options, units, up))


def with_first_action_note(clip: Clip, action_count: int) -> Clip:
    """The clip with a note that it is only the first of its file's actions."""
    text = f"Read {clip.name!r}, the first of {action_count} actions; see {OPTIONS}"
    return clip.noting(info("first_action_read", text, options=["action"]))


def with_armature_note(clip: Clip, armature: str) -> Clip:
    """The clip with a note that says which of its file's armatures was read."""
    text = f"Read armature {armature!r}; choose another with {OPTIONS}"
    return clip.noting(info("armature_chosen", text, options=["armature"]))


def unknown_action(name: str | None, known: Sequence[str]) -> AnimaticaError:
    """The error for an action that the file does not have. It lists the `known` ones."""
    has = listed(known, most=8) or "one motion only"
    return AnimaticaError(f"there is no action {name!r}; it has {has}")


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with repeated ones numbered as Blender numbers them: `Bone`, `Bone.001`."""
    unique: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for wanted in names:
        name = wanted
        while name in unique:
            repeats[wanted] = repeats.get(wanted, 0) + 1
            name = f"{wanted}.{repeats[wanted]:03d}"
        unique[name] = None
    return list(unique)


def with_roles(clip: Clip, options: ReadOptions) -> Clip:
    """The clip with the user's role map applied. An error if that makes no humanoid."""
    if options.role_map:
        clip = clip.replace(skeleton=with_role_map(clip.skeleton, options.role_map))
        Humanoid.with_any_limbs(clip)
    return clip


def with_declared_roles(clip: Clip, declared: Mapping[str, str]) -> Clip:
    """The clip with the roles that its file declares, or with a note if they make no humanoid."""
    if not declared:
        return clip
    skeleton = clip.skeleton
    present = {role: name for role, name in declared.items() if name in skeleton.names}
    roles = dict.fromkeys(ALL_ROLES, "") | present
    try:
        apply_role_map({}, roles, skeleton)
    except AnimaticaError as error:
        text = f"The file's own humanoid map is not used: {error}"
        return clip.noting(warning("declared_roles_unused", text))
    return clip.replace(skeleton=skeleton.with_roles(roles))


def select_frames(clip: Clip, options: ReadOptions) -> Clip:
    """The frames of `options.frames`, counted from 0, at the rate `options.source_fps` if given."""
    if options.source_fps is not None:
        clip = clip.replace(fps=options.source_fps)
    if options.frames is None:
        return clip
    first, last = options.frames
    if first < 0 or last >= len(clip) or first % 1 or last % 1:
        raise AnimaticaError(
            f"frames {first:g}:{last:g} are not among its frames, 0 to {len(clip) - 1}"
        )
    return clip[int(first) : int(last) + 1]


def _select_frames_and_joints(clip: Clip, options: ReadOptions) -> Clip:
    """The part of the clip that the options `frames`, `root` and `bones` ask for."""
    clip = select_frames(clip, options)
    if options.root or options.bones:
        return rebuild_hierarchy(clip, options.root, options.bones)
    return clip


def units_and_up(options: ReadOptions, units: float = 1.0, up: str = "y") -> tuple[float, str]:
    """The metres per unit and the up axis that the user gives, else the file's `units` and `up`."""
    if options.units is not None:
        units = metres_per_unit(options.units)
    return units, options.up or up


def override_units_and_up(
    clip: Clip, options: ReadOptions, units: float = 1.0, up: str = "y"
) -> Clip:
    """A clip that was read with `units` and `up`, scaled and rotated to those the user gives."""
    given_units, given_up = units_and_up(options, units, up)
    rotation = quat.mul(space.upright_rotation(given_up), quat.inv(space.upright_rotation(up)))
    return space.transformed(clip, rotation, given_units / units)


def refuse_missing(clip: Clip, first_frame: int = 0) -> None:
    """Raise an error if a joint has no data on some frame. Frames count from `first_frame`."""
    if joints := [joint for joint, flags in clip.missing.items() if flags.any()]:
        spans = runs(np.any([clip.missing[joint] for joint in joints], axis=0))
        frames = stretches((start + first_frame, stop + first_frame) for start, stop in spans)
        raise AnimaticaError(
            f"it has a dropout: NaN or infinity in {listed(joints, 3)} at frame {frames}; fill it "
            "with `animatica clean` (in Python, read with allow_missing=True and clean), "
            "or leave it out with --frames"
        )
