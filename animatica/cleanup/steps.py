"""One step of a repair."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..motion import Clip
from ..words import several


@dataclass(frozen=True)
class Step:
    """An operation that changes these joints on these frames (first and last), and nothing else.

    `why` is for the reader of a plan. A step with `force` is kept whatever it does to the take.
    """

    op: str
    joints: tuple[str, ...]
    frames: tuple[int, int]
    options: Mapping[str, Any] = field(default_factory=dict)
    why: str = field(default="", compare=False)
    force: bool = False

    def __str__(self) -> str:
        return f"{self.op} on {several(self.joints)}, frames {self.frames[0]}-{self.frames[1]}"


def step(clip: Clip, op: str, joints: Iterable[int], start: int, stop: int, **options: Any) -> Step:
    """From joint numbers, and from frames that may lie beyond the clip."""
    names = tuple(dict.fromkeys(clip.skeleton.names[joint] for joint in joints))
    return Step(op, names, (max(int(start), 0), min(int(stop), len(clip)) - 1), options)
