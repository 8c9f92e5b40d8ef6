"""A person's motion from a video, or from another estimator's result."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import AnimaticaError, UsageError
from ..files import PathLike, blaming, check_readable
from ..formats.options import ReadOptions
from ..mmcp.urls import is_loopback
from ..motion import Clip
from ..outputs import refuse_overwrite
from ..progress import Progress
from ..video import model_files
from ..video.estimate import Estimate
from ..video.finishing import adopt
from ..video.lifting import lift
from ..video.performance import MAIN, PEOPLE, Performance
from ..video.spec import Spec, fingerprint, landmarks_file
from ..words import listed
from .environment import require
from .generating import require_online_access
from .reading import read_clip

if TYPE_CHECKING:
    from ..video.footage import Footage

_RESULTS = (".pt", ".npz")


def capture(
    path: PathLike,
    *,
    person: str | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    frames: tuple[int, int] | None = None,
    source_fps: float | None = None,
    focal_length: float | None = None,
    spec: PathLike | None = None,
    pose_model: PathLike | None = None,
    progress: Progress | None = None,
) -> Clip:
    """The motion of the most prominent person in a video, or in a result of GVHMR.

    person        "left" or "right": one of two, as they first stand. Both have the same origin
    start_s       where in the video to begin, and `end_s` where to stop
    frames        instead of those, the first and the last, from 0
    source_fps    for a file that states a wrong rate, or none
    focal_length  the lens, in millimetres on 35 mm film
    spec          a file of beats: replayed if it exists, with no new estimate; else saved
    pose_model    the model's archive; by default ANIMATICA_POSE_MODEL, else the one fetched
    """
    if person not in (None, *PEOPLE[:2]):
        raise AnimaticaError(f"the person is {listed(PEOPLE[:2])}, one at a time, not {person!r}")
    job = Capture(Path(path), person, start_s, end_s, source_fps, focal_length, frames)
    return job.run(Path(spec) if spec else None, pose_model, progress or Progress())[0].clip


def fetch_pose_model() -> Path:
    """Download the pose model into the cache, if Blender's online access allows, and say where."""
    registry = model_files.named_registry()
    require_online_access(registry)
    return model_files.fetch(registry) if is_loopback(registry) else model_files.fetch()


@dataclass(frozen=True)
class Capture:
    path: Path
    person: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    source_fps: float | None = None
    focal_length: float | None = None
    frames: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.focal_length is not None and not 8 <= self.focal_length <= 1000:
            raise UsageError("the focal length is from 8 to 1000 mm")
        if self.frames and (self.start_s is not None or self.end_s is not None):
            raise UsageError("give either frames, or a start and an end")
        given = self.person, self.start_s, self.end_s, self.focal_length
        if not self.is_footage and any(option is not None for option in given):
            raise UsageError("a result of GVHMR has no person, start, end or lens to choose")

    @property
    def is_footage(self) -> bool:
        return self.path.suffix.lower() not in _RESULTS

    def run(
        self, spec: Path | None, pose_model: PathLike | None, progress: Progress
    ) -> list[Performance]:
        check_readable(self.path)
        source = {"file": self.path.name, "sha256": fingerprint(self.path)} if spec else {}
        given = {key: vars(self)[key] for key in ("start_s", "end_s", "source_fps")}
        given["frames"] = self.frames and list(self.frames)
        source |= {key: value for key, value in given.items() if value is not None}
        saved = self._saved(spec, source) if spec else None
        beats, estimate = (saved.people, saved.estimate) if saved else ({}, None)
        if self.is_footage:
            estimate = estimate or self._estimate(pose_model, progress)
        with blaming(self.path):
            if estimate:
                found = lift(estimate, self.person, beats, self.focal_length, progress)
            else:
                options = ReadOptions(source_fps=self.source_fps, frames=self.frames)
                clip = read_clip(self.path, options, progress)
                found = [adopt(clip, beats.get(MAIN))]
        if spec and any(own.person not in beats for own in found):
            people = beats | {own.person: own.beats for own in found}
            Spec(source, len(found[0].clip), people, estimate).save(spec)
        return [self._named(own) for own in found]

    def _saved(self, spec: Path, source: dict[str, str]) -> Spec | None:
        for output in (spec, landmarks_file(spec)):
            refuse_overwrite(output, self.path)
        if not spec.exists():
            return None
        saved = Spec.load(spec)
        if saved.source | {"file": ""} != source | {"file": ""}:
            own = ", ".join(f"{k} {v}" for k, v in saved.source.items() if k != "sha256")
            raise AnimaticaError(
                f"{spec}: it is for another video, start, end or rate ({own}); "
                "give those, or a new spec"
            )
        if not self.person and saved.people and MAIN not in saved.people:
            raise AnimaticaError(f"{spec}: it is for two people; choose left, right or both")
        if self.person and saved.estimate and len(saved.estimate.people) < 2:
            raise AnimaticaError(f"{spec}: it has one person only; give a new spec")
        return saved

    def footage(self) -> "Footage":
        from ..video.footage import Footage

        if not self.frames:
            return Footage(self.path, self.start_s, self.end_s, self.source_fps)
        fps = Footage(self.path, None, 1.0, self.source_fps).timing()[0]
        start, end = max(self.frames[0] - 0.5, 0) / fps, (self.frames[1] + 0.5) / fps
        return Footage(self.path, start, end, self.source_fps)

    def _estimate(self, pose_model: PathLike | None, progress: Progress) -> Estimate:
        require("video", "capturing")
        from ..video.blazepose import BlazePose
        from ..video.estimating import estimate

        with blaming(self.path):
            (footage := self.footage()).timing()
        model = BlazePose(*model_files.networks(pose_model))
        with blaming(self.path):
            return estimate(footage, model, 2 if self.person else 1, progress)

    def _named(self, own: Performance) -> Performance:
        name = self.path.stem + f" {own.person}" * (own.person != MAIN)
        return replace(own, clip=own.clip.named(name))
