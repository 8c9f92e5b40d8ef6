"""The estimators that a capture can start from, behind one small interface.

An estimator gives either BlazePose's landmarks, which are then lifted to 3D, or motion that is 3D
already. To add one, write a class with `estimate`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..formats.options import ReadOptions
from ..formats.table import format_of
from ..motion import Clip
from ..progress import Progress
from .beats import Beats
from .landmarks import PoseEstimate
from .lifting.finish import finish_external_clip
from .lifting.pipeline import lift
from .performance import MAIN, Performance

if TYPE_CHECKING:  # these need the `video` extra
    from .tracking.blazepose import BlazePose
    from .tracking.footage import Footage

RESULT_SUFFIXES = (".pt", ".npz", ".npy")


class Estimator(Protocol):
    def estimate(self, progress: Progress) -> PoseEstimate | Clip:
        """What it finds in its input: landmarks of one or two people, or one person's motion."""


@dataclass(frozen=True)
class BlazePoseEstimator:
    """Tracks one or two `people` through a video."""

    footage: "Footage"
    model: "BlazePose"
    people: int = 1

    def estimate(self, progress: Progress) -> PoseEstimate:
        from .tracking.tracker import estimate_poses

        return estimate_poses(self.footage, self.model, self.people, progress)


@dataclass(frozen=True)
class ResultFile:
    """What an estimator has written that the user ran, such as GVHMR, or any joint positions."""

    path: Path
    reading: ReadOptions

    def estimate(self, progress: Progress) -> Clip:
        read = format_of(self.path).read
        assert read
        return read(self.path, self.reading).clip(self.reading.action)


def performances_of(
    estimate: PoseEstimate | Clip,
    progress: Progress,
    person: str | None = None,
    beats: Mapping[str, Beats] | None = None,
    lens: float | None = None,
    heights: Mapping[str, float] | None = None,
) -> list[Performance]:
    """The finished motion of the people in an estimate. The arguments are those of `lift`."""
    if isinstance(estimate, Clip):
        return [finish_external_clip(estimate, (beats or {}).get(MAIN))]
    return lift(estimate, person, beats or {}, lens, progress, heights)
