"""One step of a repair, and the window of the take that its operation works on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..motion import Clip
from ..motion.arrays import Floats, Ints, smoothstep
from ..solve.contacts import FootContacts
from ..words import several
from .body_analysis import BodyAnalysis


@dataclass(frozen=True)
class Step:
    """An operation that changes these joints on these frames (first and last), and nothing else.

    `why` is for the reader of a plan. A step with `force` is kept even if it makes the take worse.
    One that is not `enabled` stays in its plan, but is not applied.
    """

    op: str
    joints: tuple[str, ...]
    frames: tuple[int, int]
    options: Mapping[str, Any] = field(default_factory=dict)
    why: str = field(default="", compare=False)
    force: bool = False
    enabled: bool = True

    def __str__(self) -> str:
        return f"{self.op} on {several(self.joints)}, frames {self.frames[0]}-{self.frames[1]}"


def make_step(
    clip: Clip, op: str, joints: Iterable[int], start: int, stop: int, **options: Any
) -> Step:
    """A step on joints given by index, from frame `start` to before `stop`, cut to the clip."""
    names = tuple(dict.fromkeys(clip.skeleton.names[joint] for joint in joints))
    return Step(op, names, (max(int(start), 0), min(int(stop), len(clip)) - 1), options)


@dataclass(frozen=True)
class StepWindow:
    """An operation's input: a `clip` of T frames, of which the step's are `start` to before `stop`.

    The operation returns a clip of the same length. Only those frames of the `joints` are kept.
    A result that `is_rough` serves only to look for other defects, and trades care for speed.
    """

    clip: Clip
    body: BodyAnalysis
    joints: list[int]
    start: int
    stop: int
    is_rough: bool = False

    def weights(self, fade: int) -> Floats:
        """Blend weights (T,) that ease in and out over `fade` frames, except at a take's ends."""
        frames, fade = np.arange(len(self.clip)), min(fade, (self.stop - self.start) // 2) + 1
        rising = (frames - self.start + 1) / fade if self.start else np.ones(len(frames))
        falling = (self.stop - frames) / fade if self.stop < len(frames) else 1.0
        return smoothstep(np.minimum(rising, falling))

    def feet(self, floor: float | None) -> FootContacts:
        """The window's foot contacts against a floor height in metres, by default the take's."""
        if self.body.legs is None:
            raise AnimaticaError("it needs a body with legs")
        floor = self.body.feet.floor if floor is None else floor
        return FootContacts(self.clip, self.body.legs, floor, self.body.feet.treadmill)

    def chosen_limbs(self, limbs: Ints) -> list[int]:
        """The indices of those limbs (N, 3) whose three joints are all in the step."""
        chosen = [n for n, limb in enumerate(limbs.tolist()) if set(limb) <= set(self.joints)]
        if chosen:
            return chosen
        raise AnimaticaError(
            "its joints must include the three of a limb, such as thigh, shin and foot"
        )

    def with_root_moved(self, shift: Floats) -> Clip:
        """The window's clip with the whole body moved by `shift` (T, 3), in metres."""
        if 0 not in self.joints:
            root = self.clip.skeleton.names[0]
            raise AnimaticaError(f"its joints must include the root, {root!r}")
        return self.clip.replace(root_positions=self.clip.root_positions + shift)
