"""The options of a capture."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UsageError
from ...files import PathLike
from ...formats.options import WriteOptions, frame_range
from ...video.performance import MAIN, PEOPLE
from ..batch import BatchOptions
from ..options import (
    POSE_MODEL,
    TRUST_SCRIPTS,
    UNITS,
    UP,
    Option,
    TargetOptions,
    parse_fps,
    parse_number,
    parse_seconds,
)

_HEIGHTS = 0.5, 2.8  # metres: the least and the most
_MAX_CLEARANCE = 5.0  # metres


def parse_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def parse_heights(text: str) -> tuple[float, ...]:
    return tuple(map(parse_number, text.split(",")))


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
    action: str | None = Option("which sample of an estimator's file", str, "NAME").field()
    source_units: float | None = UNITS.field()
    source_up: str | None = UP.field()
    source_fps: float | None = Option("the rate that it really has", parse_fps, "FPS").field()
    focal_length: float | None = Option(
        "the lens, on 35 mm film; default: estimated", float, "MM"
    ).field()
    heights: tuple[float, ...] | None = Option(
        "how tall the performer is, or left and right; default: 1.75", parse_heights, "M[,M]"
    ).field()
    names: tuple[str, ...] | None = Option(
        "what to call the take, or those of left and right", parse_names, "NAME[,NAME]"
    ).field()
    to_right: str | None = Option(
        "with --person both: another rig than --to for the right one", str, "RIG"
    ).field()
    clearance: float | None = Option(
        "with --person both: move the two this much farther apart", parse_number, "METRES"
    ).field()
    spec: Path | None = Option(
        "replay these beats if they exist; else save them", Path, "FILE"
    ).field()
    compare: Path | None = Option(
        "also write the footage beside stick figures", Path, "MP4"
    ).field()
    showcase: Path | None = Option(
        "also write the footage beside the skinned --to character", Path, "MP4"
    ).field()
    pose_model: PathLike | None = POSE_MODEL.field()
    trust_scripts: bool = TRUST_SCRIPTS.field(False)
    target: TargetOptions = field(default_factory=TargetOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    batch: BatchOptions = field(default_factory=BatchOptions)

    @property
    def captured(self) -> tuple[str, ...]:
        """The people whose motion is wanted: "main", "left", "right", or the last two."""
        return PEOPLE[:2] if self.person == "both" else (self.person or MAIN,)

    @property
    def height_by_person(self) -> dict[str, float]:
        return dict(zip(self._measured, self.heights or (), strict=False))

    @property
    def _measured(self) -> tuple[str, ...]:
        """Whose heights are given. Left's and right's both decide the origin that they share."""
        return PEOPLE[:2] if self.person else (MAIN,)

    def __post_init__(self) -> None:
        if self.focal_length is not None and not 8 <= self.focal_length <= 1000:
            raise UsageError("the focal length is from 8 to 1000 mm")
        if self.frames and (self.start_s is not None or self.end_s is not None):
            raise UsageError("give either frames, or a start and an end")
        self._check_people()
        self._check_pair()

    def _check_people(self) -> None:
        if self.heights is not None:
            if not all(_HEIGHTS[0] <= height <= _HEIGHTS[1] for height in self.heights):
                raise UsageError("a height is in metres, from {} to {}".format(*_HEIGHTS))
            if len(self.heights) != len(self._measured):
                raise UsageError(
                    "with --person, give two heights: those of left and right"
                    if self.person
                    else "give one height, or two with --person"
                )
        if self.names is not None and not len(self.names) == len({*self.names} - {""}) == len(
            self.captured
        ):
            raise UsageError("give one name, or with --person both two different ones")

    def _check_pair(self) -> None:
        if self.person != "both" and (self.to_right or self.clearance is not None):
            raise UsageError("--to-right and --clearance are for two people; add --person both")
        if self.to_right and not self.target.to:
            raise UsageError("--to-right needs --to, which is then the left one's rig")
        if not 0 <= (self.clearance or 0) <= _MAX_CLEARANCE:
            raise UsageError(f"the clearance is in metres, from 0 to {_MAX_CLEARANCE:g}")
