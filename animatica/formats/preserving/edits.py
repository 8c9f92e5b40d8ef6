"""`TakeEdit`: one take of a file as it was read, and the motion that is to replace it."""

from dataclasses import dataclass

import numpy as np

from ...motion import Clip
from ...motion.arrays import Bools, Floats, Ints
from ...motion.resample import same_rate


@dataclass(frozen=True)
class TakeEdit:
    """A take and its replacement, on one skeleton.

    action       the take's name in the file, or None for the one that is read by default
    original     the take as it was read, so only the frames and joints that were asked for
    edited       what replaces it
    is_new_take  it is other motion, as from `send`. Otherwise it shows the same moments as the
                 original, perhaps repaired or at another rate
    travel       what is to carry the root motion: "hips", "root" or "object". None leaves it where
                 the file has it
    """

    action: str | None
    original: Clip
    edited: Clip
    is_new_take: bool = False
    travel: str | None = None

    @property
    def keeps_rate(self) -> bool:
        return same_rate(self.edited.fps, self.original.fps)

    @property
    def keeps_frames(self) -> bool:
        """Whether each edited frame is the original's frame of the same number."""
        return not self.is_new_take and self.keeps_rate and len(self.edited) == len(self.original)

    @property
    def source_frames(self) -> Floats:
        """The original's frame (T,) that each edited one stands for. For a new take, the first."""
        frames = np.arange(len(self.edited), dtype=float)
        if self.is_new_take:
            return np.zeros_like(frames)
        step = 1.0 if self.keeps_rate else self.original.fps / self.edited.fps
        return np.minimum(frames * step, len(self.original) - 1)

    @property
    def nearest_frames(self) -> Ints:
        """`source_frames` (T,), rounded to whole frames."""
        return np.rint(self.source_frames).astype(int)

    @property
    def is_between_frames(self) -> Bools:
        """Whether each edited frame (T,) falls between two of the original's."""
        return self.source_frames != self.nearest_frames

    @property
    def changes_nothing(self) -> bool:
        """Whether the edited clip is the original, number for number, on the same root."""
        old, new = self.original, self.edited
        return (
            self.keeps_frames
            and self.travel is None
            and np.array_equal(old.rotations, new.rotations)
            and np.array_equal(old.local_offsets(), new.local_offsets())
        )
