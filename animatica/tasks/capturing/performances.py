"""Captures the people in one file, and replays or saves its capture spec."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import AnimaticaError
from ...files import check_readable, fingerprint, prefix_errors
from ...formats.options import ReadOptions
from ...outputs import refuse_overwrite
from ...progress import Progress
from ...video.landmarks import PoseEstimate
from ...video.lifting.finish import finish_external_clip
from ...video.lifting.pipeline import lift
from ...video.performance import MAIN, Performance
from ...video.spec import CaptureSpec, landmarks_file
from ...video.tracking import model_files
from ..environment import require_extra
from ..reader import read_clip
from .options import CaptureOptions

if TYPE_CHECKING:
    from ...video.tracking.footage import Footage

GVHMR_SUFFIXES = (".pt", ".npz")


def is_video(path: Path) -> bool:
    return path.suffix.lower() not in GVHMR_SUFFIXES


def capture_people(path: Path, options: CaptureOptions, progress: Progress) -> list[Performance]:
    """The chosen people's motion. A spec is replayed if it has them, and otherwise saved."""
    check_readable(path)
    spec = options.spec
    source = _spec_source(path, options) if spec else {}
    saved = _load_spec(spec, path, source, options.person) if spec else None
    beats, estimate = (saved.people, saved.estimate) if saved else ({}, None)
    if is_video(path):
        estimate = estimate or _estimate_landmarks(path, options, progress)
    with prefix_errors(path):
        if estimate:
            people = lift(estimate, options.person, beats, options.focal_length, progress)
        else:
            reading = ReadOptions(source_fps=options.source_fps, frames=options.frames)
            people = [finish_external_clip(read_clip(path, reading, progress), beats.get(MAIN))]
    if spec and any(each.person not in beats for each in people):
        beats = beats | {each.person: each.beats for each in people}
        CaptureSpec(source, len(people[0].clip), beats, estimate).save(spec)

    def name(person: str) -> str:
        return path.stem if person == MAIN else f"{path.stem} {person}"

    return [replace(each, clip=each.clip.named(name(each.person))) for each in people]


def _spec_source(path: Path, options: CaptureOptions) -> dict[str, Any]:
    """What a spec records of its input: the file's name and hash, and the part and rate chosen."""
    source = {
        "file": path.name,
        "sha256": fingerprint(path),
        "start_s": options.start_s,
        "end_s": options.end_s,
        "source_fps": options.source_fps,
        "frames": options.frames and list(options.frames),
    }
    return {key: value for key, value in source.items() if value is not None}


def _load_spec(
    spec: Path, video: Path, source: dict[str, Any], person: str | None
) -> CaptureSpec | None:
    """The saved spec, or None if there is none yet. Raises if it is for other footage or people."""
    for output in (spec, landmarks_file(spec)):
        refuse_overwrite(output, video)
    if not spec.exists():
        return None
    saved = CaptureSpec.load(spec)
    if saved.source | {"file": ""} != source | {"file": ""}:  # the file may have been renamed
        recorded = ", ".join(f"{k} {v}" for k, v in saved.source.items() if k != "sha256")
        raise AnimaticaError(
            f"{spec}: it is for another video, start, end or rate ({recorded}); "
            "give those, or a new spec"
        )
    if not person and saved.people and MAIN not in saved.people:
        raise AnimaticaError(f"{spec}: it is for two people; choose left, right or both")
    if person and saved.estimate and len(saved.estimate.people) < 2:
        raise AnimaticaError(f"{spec}: it has one person only; give a new spec")
    return saved


def chosen_footage(path: Path, options: CaptureOptions) -> "Footage":
    """The chosen part of the video. A frame range becomes times, half a frame wider each way."""
    from ...video.tracking.footage import Footage

    start, end = options.start_s, options.end_s
    if options.frames:
        fps = Footage(path, None, 1.0, options.source_fps).timing()[0]
        start, end = max(options.frames[0] - 0.5, 0) / fps, (options.frames[1] + 0.5) / fps
    return Footage(path, start, end, options.source_fps)


def _estimate_landmarks(path: Path, options: CaptureOptions, progress: Progress) -> PoseEstimate:
    """Run the pose model on the video: for two people if one is chosen by side, else for one."""
    require_extra("video", "capturing")
    from ...video.tracking.blazepose import BlazePose
    from ...video.tracking.tracker import estimate_poses

    with prefix_errors(path):
        footage = chosen_footage(path, options)
        footage.timing()  # refuses a bad video before the model is loaded
    model = BlazePose(*model_files.networks(options.pose_model))
    with prefix_errors(path):
        return estimate_poses(footage, model, 2 if options.person else 1, progress)
