"""`Take`: motion on its way from a task's input to its output."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from ...files import prefix_errors
from ...motion import Clip


@dataclass(frozen=True)
class Take:
    """A clip to write, and which of the input's takes it was made from, if any.

    original      that take as it was read
    action        its name in the input, or None for the one that is read by default
    is_repair     the clip shows the same moments as the original, so is no new motion
    is_untouched  the clip is the original
    """

    clip: Clip
    original: Clip | None = None
    action: str | None = None
    is_repair: bool = False
    is_untouched: bool = False

    @classmethod
    def as_read(cls, clip: Clip, action: str | None) -> "Take":
        return cls(clip, clip, action, is_repair=True, is_untouched=True)

    def changed_to(self, clip: Clip) -> "Take":
        """The take repaired, resampled or renamed."""
        return self if clip is self.clip else replace(self, clip=clip, is_untouched=False)

    def replaced_by(self, clip: Clip) -> "Take":
        """New motion in the take's place."""
        return replace(self, clip=clip, is_repair=False, is_untouched=False)

    def under_its_own_name(self) -> "Take":
        """The take with the name that it has in the input."""
        if self.original is None or self.clip.name == self.original.name:
            return self
        return self.changed_to(self.clip.named(self.original.name))


def naming_errors(clip: Clip, takes: int) -> AbstractContextManager[None]:
    """Start any error in the block with the clip's name, if it is one of several `takes`."""
    return prefix_errors(f"take {clip.name!r}") if takes > 1 else nullcontext()
