"""The one value that every part of the package takes and gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..errors import InvalidMotion
from ..limits import check_size
from . import kinematics
from .arrays import Floats, checked, length
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Motion on a skeleton: right-handed, Y up, metres. Immutable; arrays are copied in.

    rotations       (T, J, 4) x, y, z, w: each joint's turn from rest, relative to its parent
    root_positions  (T, 3) where the root is in the world
    translations    (T, J, 3) each joint's offset in its parent's frame, for rigs that stretch or
                    slide; None where the skeleton's offsets hold. The root's row is its position.
    resting         joints of which the clip says nothing: they rest, and baking leaves them alone
    duration_frames the length of take that a stored reference asks for, if not its own
    notes           whatever was guessed, dropped or approximated on the way here
    """

    skeleton: Skeleton
    rotations: Floats
    root_positions: Floats
    fps: float
    translations: Floats | None = None
    name: str = ""
    resting: frozenset[str] = frozenset()
    duration_frames: int | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        joints = len(self.skeleton)
        rotations = checked(self.rotations, "rotations", (None, joints, 4))
        frames = len(rotations)
        if not frames:
            raise InvalidMotion("a clip needs at least one frame")
        check_size(frames, joints)
        fields: dict[str, object] = {
            "rotations": _normalised(rotations),
            "root_positions": checked(self.root_positions, "root_positions", (frames, 3)),
            "fps": checked_rate(self.fps),
            "resting": frozenset(self.resting),
            "notes": tuple(dict.fromkeys(self.notes)),
        }
        if self.translations is not None:
            translations = checked(self.translations, "translations", (frames, joints, 3))
            translations.flags.writeable = True
            translations[:, 0] = self.root_positions
            translations.flags.writeable = False
            fields["translations"] = translations
        for field, value in fields.items():
            object.__setattr__(self, field, value)

    def __len__(self) -> int:
        return len(self.rotations)

    def __repr__(self) -> str:
        size = f"{len(self)} frames at {self.fps:g} fps, {len(self.skeleton)} joints"
        return f"<Clip {self.name!r}: {size}>"

    def __getitem__(self, frames: slice) -> Clip:
        """Some of the frames: `clip[10:70]`. A step thins the clip and divides its rate."""
        return self.replace(
            rotations=self.rotations[frames],
            root_positions=self.root_positions[frames],
            translations=None if self.translations is None else self.translations[frames],
            fps=self.fps / abs(frames.step or 1),
        )

    def replace(self, **changes: Any) -> Clip:
        """A copy with some fields changed."""
        return replace(self, **changes)

    def noting(self, *notes: str) -> Clip:
        """The same motion with more notes."""
        return self._relabelled(notes=tuple(dict.fromkeys((*self.notes, *notes))))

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

    def world(self) -> tuple[Floats, Floats]:
        """World positions (T, J, 3) and world turns from rest (T, J, 4)."""
        return kinematics.forward(self.skeleton.parents, self.rotations, self.local_offsets())

    def positions(self) -> Floats:
        """World positions (T, J, 3)."""
        return self.world()[0]


def checked_rate(fps: object) -> float:
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 1e-3 <= float(fps) <= 1e5:
        raise InvalidMotion(f"the frame rate must be a number from 0.001 to 100,000, not {fps!r}")
    return float(fps)


def _normalised(rotations: Floats) -> Floats:
    sizes = length(rotations)
    if sizes.min() < 1e-6:
        frame, joint = np.argwhere(sizes < 1e-6)[0]
        raise InvalidMotion(f"rotations[{frame}][{joint}] is all zeros, which is no rotation")
    # Those of unit length already keep their bits, so that untouched frames stay identical.
    off = np.abs(sizes - 1) > 1e-12
    if off.any():
        rotations = rotations / np.where(off, sizes, 1.0)[..., None]
        rotations.flags.writeable = False
    return rotations
