"""What an operation is given."""

from dataclasses import dataclass

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip
from ...motion.arrays import Floats, smoothstep
from ...solve.contacts import FootContacts
from ..subject import Subject


@dataclass(frozen=True)
class Job:
    """`clip` holds the step's frames, from `start` to before `stop`, and some on either side.

    An operation returns a clip like it, of which only those frames and the `joints` are kept.
    """

    clip: Clip
    subject: Subject
    joints: list[int]
    start: int
    stop: int

    def fading(self, fade: int) -> Floats:
        """The step's strength on each frame (T,). At an end of the take it has no need to fade."""
        frames, fade = np.arange(len(self.clip)), min(fade, (self.stop - self.start) // 2) + 1
        rising = (frames - self.start + 1) / fade if self.start else np.inf
        falling = (self.stop - frames) / fade if self.stop < len(frames) else np.inf
        return smoothstep(np.minimum(rising, falling) + 0 * frames)

    def feet(self, floor: float | None) -> FootContacts:
        legs = self.subject.legs
        if legs is None:
            raise AnimaticaError("it needs a body with legs")
        footing = self.subject.footing
        return FootContacts(
            self.clip, legs, footing.floor if floor is None else floor, footing.treadmill
        )

    def shifted(self, shift: Floats) -> Clip:
        """The whole body moved (T, 3)."""
        if 0 not in self.joints:
            raise AnimaticaError(
                f"its joints must include the root, {self.clip.skeleton.names[0]!r}"
            )
        return self.clip.replace(root_positions=self.clip.root_positions + shift)
