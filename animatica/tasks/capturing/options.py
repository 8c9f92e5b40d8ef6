"""The options of a capture."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UsageError
from ...files import PathLike
from ...formats.options import WriteOptions, frame_range
from ...video.performance import PEOPLE
from ..batch import BatchOptions
from ..options import POSE_MODEL, TRUST_SCRIPTS, Option, TargetOptions, parse_fps, parse_seconds


@dataclass(frozen=True)
class CaptureOptions:
    person: str | None = Option(
        "of two, as they first stand; default: the most prominent", choices=PEOPLE
    ).field()
    start_s: float | None = Option(
        "where in the video to begin", float, "SECONDS", flag="--start"
    ).field()
    end_s: float | None = Option("where to stop", parse_seconds, "SECONDS", flag="--end").field()
    frames: tuple[float, float] | None = Option(
        "instead, the first and last frame", frame_range, "A:B"
    ).field()
    source_fps: float | None = Option("the rate that it really has", parse_fps, "FPS").field()
    focal_length: float | None = Option("the lens, on 35 mm film; default: 43", float, "MM").field()
    spec: Path | None = Option(
        "replay these beats if they exist; else save them", Path, "FILE"
    ).field()
    compare: Path | None = Option("also write the footage beside the result", Path, "MP4").field()
    pose_model: PathLike | None = POSE_MODEL.field()
    trust_scripts: bool = TRUST_SCRIPTS.field(False)
    target: TargetOptions = field(default_factory=TargetOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)

    def __post_init__(self) -> None:
        if self.focal_length is not None and not 8 <= self.focal_length <= 1000:
            raise UsageError("the focal length is from 8 to 1000 mm")
        if self.frames and (self.start_s is not None or self.end_s is not None):
            raise UsageError("give either frames, or a start and an end")
