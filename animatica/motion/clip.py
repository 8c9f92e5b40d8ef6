"""The one value that every part of the package takes and gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import AnimaticaError, InvalidMotion
from ..limits import check_size
from ..notes import Note, distinct
from . import kinematics, quat
from .arrays import Bools, Floats, Ints, checked, length
from .skeleton import Skeleton


class NotASlice(AnimaticaError, TypeError):
    """A clip was indexed by a number, or iterated over."""


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Motion on a skeleton: right-handed, Y up, metres. Immutable; arrays are copied in.

    rotations       (T, J, 4) x, y, z, w: each joint's turn from rest, relative to its parent
    root_positions  (T, 3) where the root is in the world
    translations    (T, J, 3) each joint's offset in its parent's frame, for rigs that stretch or
                    slide; None where the skeleton's offsets hold. The root's row is its position.
    resting         joints of which the clip says nothing: they rest, and baking leaves them alone
    contacts        for some joints, on which frames (T,) they are planted, if the source said so
    duration_frames the length of take that a stored reference asks for, if not its own
    notes           whatever was guessed, dropped or approximated on the way here
    missing         for some joints, on which frames (T,) the source had no data. The values there
                    are placeholders, which `clean` replaces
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

    def __post_init__(self) -> None:
        self._settle(known=None)

    def _settle(self, known: Floats | None) -> None:
        """Check and freeze the fields. The `known` rotations, the costliest, have been already."""
        joints, rotations = len(self.skeleton), self.rotations
        if rotations is not known or rotations.shape[1] != joints:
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
        return cls(skeleton, quat.identity(1, len(skeleton)), skeleton.offsets[:1], 30.0)

    def __len__(self) -> int:
        return len(self.rotations)

    def __repr__(self) -> str:
        size = f"{len(self)} frames at {self.fps:g} fps, {len(self.skeleton)} joints"
        return f"<Clip {self.name!r}: {size}>"

    def __getitem__(self, frames: slice) -> Clip:
        """Some of the frames: `clip[10:70]`. A step thins the clip and divides its rate."""
        if not isinstance(frames, slice):
            # A TypeError, since an IndexError would end `for pose in clip` without a word.
            raise NotASlice(
                f"a clip takes a slice of frames, not {type(frames).__name__!r}; "
                "use clip[n:n + 1] for one frame, or clip.rotations[n] for its values"
            )
        part = self._relabelled(
            rotations=self.rotations[frames],
            root_positions=self.root_positions[frames],
            translations=None if self.translations is None else self.translations[frames],
            **flags_at(self, frames),
            fps=self.fps / abs(frames.step or 1),
        )
        part._settle(known=part.rotations)
        return part

    def replace(self, **changes: Any) -> Clip:
        """A copy with some fields changed."""
        if unknown := changes.keys() - vars(self).keys():
            raise TypeError(f"a clip has no field {unknown.pop()!r}")
        copy = self._relabelled(**changes)
        copy._settle(known=self.rotations)
        return copy

    def noting(self, *notes: str) -> Clip:
        """The same motion with more notes."""
        return self._relabelled(notes=distinct((*self.notes, *notes)))

    def named(self, name: str) -> Clip:
        return self._relabelled(name=name)

    def _relabelled(self, **labels: object) -> Clip:
        copy = object.__new__(Clip)  # the arrays are checked and read-only: share them
        vars(copy).update(vars(self), **labels)
        return copy

    def local_offsets(self) -> Floats:
        """Every joint's offset from its parent (T, J, 3), whether or not the rig stretches."""
        if self.translations is not None:
            return self.translations
        offsets = np.repeat(self.skeleton.offsets[None], len(self), axis=0)
        offsets[:, 0] = self.root_positions
        return offsets

    def world(self, joints: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """World positions (T, J, 3) and world turns from rest (T, J, 4), of all or some joints."""
        parents = self.skeleton.parents
        if joints is None:
            return kinematics.forward(parents, self.rotations, self.local_offsets())
        needed = sorted({j for end in np.ravel(joints) for j in self.skeleton.lineage(int(end))})
        if self.translations is None:
            offsets = np.repeat(self.skeleton.offsets[None, needed], len(self), axis=0)
            offsets[:, 0] = self.root_positions
        else:
            offsets = self.translations[:, needed]
        above = [-1, *(needed.index(parents[joint]) for joint in needed[1:])]
        positions, turns = kinematics.forward(above, self.rotations[:, needed], offsets)
        columns = np.searchsorted(needed, np.asarray(joints))
        return positions[:, columns], turns[:, columns]

    def positions(self, joints: ArrayLike | None = None) -> Floats:
        """World positions (T, J, 3), of all or some joints."""
        return self.world(joints)[0]


def checked_rate(fps: object) -> float:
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
    found = {joint: checked(flags, name, (frames,)) > 0 for joint, flags in by_joint.items()}
    for flags in found.values():
        flags.flags.writeable = False
    return found


def _normalised(rotations: Floats) -> Floats:
    sizes = length(rotations)
    if sizes.min(initial=1) < 1e-6:
        frame, joint = np.argwhere(sizes < 1e-6)[0]
        raise InvalidMotion(f"rotations[{frame}][{joint}] is all zeros, which is no rotation")
    # Those of unit length already keep their bits, so that untouched frames stay identical.
    off = np.abs(sizes - 1) > 1e-12
    if off.any():
        rotations.flags.writeable = True  # it is the clip's own copy
        rotations *= np.where(off, 1 / sizes, 1.0)[..., None]
        rotations.flags.writeable = False
    return rotations
