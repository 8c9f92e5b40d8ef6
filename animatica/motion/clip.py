"""`Clip`: an animation on a skeleton, which every part of the package takes and returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import AnimaticaError, InvalidMotion
from ..limits import check_size
from ..notes import Note, distinct
from . import kinematics, quat
from .arrays import Bools, Floats, Ints, checked, length
from .skeleton import Skeleton

_MIN_QUATERNION_LENGTH = 1e-6  # a shorter one counts as all zeros
_UNIT_TOLERANCE = 1e-12  # a length this near to 1 differs only by rounding


class NotASlice(AnimaticaError, TypeError):
    """A clip was indexed by a number, or iterated over."""


@dataclass(frozen=True)
class Origin:
    """The file that a clip was read from, and the reading options by name."""

    path: Path
    options: Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Motion on a skeleton: right-handed, Y up, metres. Immutable; arrays are copied in.

    rotations       (T, J, 4) x, y, z, w: each joint's rotation from rest, relative to its parent
    root_positions  (T, 3) where the root is in the world
    translations    (T, J, 3) each joint's offset in its parent's frame, for rigs that stretch or
                    slide; None where the skeleton's offsets hold. The root's row is its position.
    resting         joints that the clip does not animate: they rest, and baking leaves them alone
    contacts        for some joints, on which frames (T,) they are planted, if the source said so
    duration_frames the length of take that a stored reference asks for, if not its own
    notes           whatever was guessed, dropped or approximated on the way here
    missing         for some joints, on which frames (T,) the source had no data. The values there
                    are placeholders, which `clean` replaces
    loop            the last frame repeats the first, and the clip is meant to play round and round
    origin          where `read` got it from, so that `write` can keep that file's conventions
    """

    skeleton: Skeleton
    rotations: Floats
    root_positions: Floats
    fps: float
    translations: Floats | None = None
    name: str = ""
    resting: frozenset[str] = frozenset()
    contacts: Mapping[str, Bools] = field(default_factory=dict)
    duration_frames: int | None = None
    notes: tuple[Note, ...] = ()
    missing: Mapping[str, Bools] = field(default_factory=dict)
    loop: bool = False
    origin: Origin | None = None

    def __post_init__(self) -> None:
        self._check_and_freeze(checked_rotations=None)

    def _check_and_freeze(self, checked_rotations: Floats | None) -> None:
        """Validate the fields, and replace the arrays with read-only copies.

        Rotations cost most to check, so they are skipped if they are the `checked_rotations`.
        """
        joints, rotations = len(self.skeleton), self.rotations
        if rotations is not checked_rotations or rotations.shape[1] != joints:
            rotations = _normalised(checked(rotations, "rotations", (None, joints, 4)))
        frames = len(rotations)
        if not frames:
            raise InvalidMotion("a clip needs at least one frame")
        check_size(frames, joints)
        vars(self).update(
            rotations=rotations,
            root_positions=checked(self.root_positions, "root_positions", (frames, 3)),
            fps=checked_rate(self.fps),
            resting=frozenset(self.resting),
            contacts=_checked_flags(self.contacts, "contacts", frames),
            missing=_checked_flags(self.missing, "missing", frames),
            notes=distinct(self.notes),
        )
        if self.translations is not None:
            translations = checked(self.translations, "translations", (frames, joints, 3))
            translations.flags.writeable = True
            translations[:, 0] = self.root_positions
            translations.flags.writeable = False
            vars(self).update(translations=translations)

    @classmethod
    def at_rest(cls, skeleton: Skeleton) -> Clip:
        """One frame of the skeleton in its rest pose."""
        return cls(skeleton, quat.identity(1, len(skeleton)), skeleton.offsets[:1], 30.0)

    def __len__(self) -> int:
        return len(self.rotations)

    def __repr__(self) -> str:
        size = f"{len(self)} frames at {self.fps:g} fps, {len(self.skeleton)} joints"
        return f"<Clip {self.name!r}: {size}>"

    def __getitem__(self, frames: slice) -> Clip:
        """A range of frames, as in `clip[10:70]`. A step of n also divides the frame rate by n."""
        if not isinstance(frames, slice):
            # A TypeError, since an IndexError would end `for pose in clip` silently.
            raise NotASlice(
                f"a clip takes a slice of frames, not {type(frames).__name__!r}; "
                "use clip[n:n + 1] for one frame, or clip.rotations[n] for its values"
            )
        kept = range(len(self))[frames]
        part = self._unchecked_copy(
            rotations=self.rotations[frames],
            root_positions=self.root_positions[frames],
            translations=None if self.translations is None else self.translations[frames],
            **flags_at(self, frames),
            fps=self.fps / abs(frames.step or 1),
            loop=self.loop and 0 in kept and len(self) - 1 in kept,
        )
        part._check_and_freeze(checked_rotations=part.rotations)
        return part

    def replace(self, **changes: Any) -> Clip:
        """A copy with some fields changed."""
        if unknown := changes.keys() - vars(self).keys():
            raise TypeError(f"a clip has no field {unknown.pop()!r}")
        copy = self._unchecked_copy(**changes)
        copy._check_and_freeze(checked_rotations=self.rotations)
        return copy

    def noting(self, *notes: str) -> Clip:
        """The same motion with more notes."""
        return self._unchecked_copy(notes=distinct((*self.notes, *notes)))

    def named(self, name: str) -> Clip:
        return self._unchecked_copy(name=name)

    def _unchecked_copy(self, **fields: object) -> Clip:
        """A copy with these fields changed and not validated. It shares the read-only arrays."""
        copy = object.__new__(Clip)
        vars(copy).update(vars(self), **fields)
        return copy

    def local_offsets(self) -> Floats:
        """Every joint's offset from its parent (T, J, 3), whether or not the rig stretches."""
        if self.translations is not None:
            return self.translations
        offsets = np.repeat(self.skeleton.offsets[None], len(self), axis=0)
        offsets[:, 0] = self.root_positions
        return offsets

    def world(self, joints: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """World positions (T, J, 3) and rotations from rest (T, J, 4), of all or some joints.

        With an array of `joints` indices, its shape takes the place of J.
        """
        parents = self.skeleton.parents
        if joints is None:
            return kinematics.forward(parents, self.rotations, self.local_offsets())
        needed = sorted({j for end in np.ravel(joints) for j in self.skeleton.lineage(int(end))})
        if self.translations is None:
            offsets = np.repeat(self.skeleton.offsets[None, needed], len(self), axis=0)
            offsets[:, 0] = self.root_positions
        else:
            offsets = self.translations[:, needed]
        needed_parents = [-1, *(needed.index(parents[joint]) for joint in needed[1:])]
        positions, rotations = kinematics.forward(
            needed_parents, self.rotations[:, needed], offsets
        )
        columns = np.searchsorted(needed, np.asarray(joints))
        return positions[:, columns], rotations[:, columns]

    def positions(self, joints: ArrayLike | None = None) -> Floats:
        """World positions (T, J, 3), of all or some joints."""
        return self.world(joints)[0]


def checked_rate(fps: object) -> float:
    """The frame rate as a float. Raises `InvalidMotion` if it is no number or out of range."""
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 1e-3 <= float(fps) <= 1e5:
        raise InvalidMotion(f"the frame rate must be a number from 0.001 to 100,000, not {fps!r}")
    return float(fps)


def flags_at(clip: Clip, frames: slice | Ints) -> dict[str, dict[str, Bools]]:
    """The fields `contacts` and `missing` for some of a clip's frames."""
    return {
        "contacts": {joint: flags[frames] for joint, flags in clip.contacts.items()},
        "missing": {joint: flags[frames] for joint, flags in clip.missing.items()},
    }


def _checked_flags(by_joint: Mapping[str, Bools], name: str, frames: int) -> dict[str, Bools]:
    """Read-only boolean copies (T,) of each joint's flags. `name` is the field's, for errors."""
    copies = {joint: checked(flags, name, (frames,)) > 0 for joint, flags in by_joint.items()}
    for flags in copies.values():
        flags.flags.writeable = False
    return copies


def _normalised(rotations: Floats) -> Floats:
    """The quaternions (T, J, 4) scaled to length 1 in place, so they must be the clip's copy."""
    lengths = length(rotations)
    if lengths.min(initial=1) < _MIN_QUATERNION_LENGTH:
        frame, joint = np.argwhere(lengths < _MIN_QUATERNION_LENGTH)[0]
        raise InvalidMotion(f"rotations[{frame}][{joint}] is all zeros, which is no rotation")
    # Unit quaternions are left alone, so that untouched frames stay the same, bit for bit.
    needs_scaling = np.abs(lengths - 1) > _UNIT_TOLERANCE
    if needs_scaling.any():
        rotations.flags.writeable = True
        rotations *= np.where(needs_scaling, 1 / lengths, 1.0)[..., None]
        rotations.flags.writeable = False
    return rotations
