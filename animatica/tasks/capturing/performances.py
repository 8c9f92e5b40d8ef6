"""Captures the people in one file, and replays or saves its capture spec."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import AnimaticaError
from ...files import check_readable, fingerprint, prefix_errors
from ...formats.options import ReadOptions
from ...motion import Clip
from ...outputs import refuse_overwrite
from ...progress import Progress
from ...video.estimators import (
    RESULT_SUFFIXES,
    BlazePoseEstimator,
    Estimator,
    ResultFile,
    performances_of,
)
from ...video.landmarks import PoseEstimate
from ...video.performance import MAIN, Performance
from ...video.plate import Plate
from ...video.spec import CaptureSpec, landmarks_file
from ...video.tracking import model_files
from ...words import valid_text
from ..environment import require_extra
from .options import CaptureOptions

if TYPE_CHECKING:
    from ...video.tracking.footage import Footage


def is_video(path: Path) -> bool:
    return path.suffix.lower() not in RESULT_SUFFIXES


def capture_people(path: Path, options: CaptureOptions, progress: Progress) -> list[Performance]:
    """The chosen people's motion. A spec is replayed if it has them, and otherwise saved."""
    check_readable(path)
    spec = options.spec
    source = _spec_source(path, options) if spec else {}
    saved = _load_spec(spec, path, source, options.person) if spec else None
    beats = saved.people if saved else {}
    estimate: PoseEstimate | Clip | None = saved.estimate if saved else None
    if estimate is None:
        estimator = _estimator_for(path, options)
        with prefix_errors(path):
            estimate = estimator.estimate(progress)
    with prefix_errors(path):
        lens, heights = options.focal_length, options.height_by_person
        people = performances_of(estimate, progress, options.person, beats, lens, heights)
    if spec and any(each.person not in beats for each in people):
        beats = beats | {each.person: each.beats for each in people}
        landmarks = estimate if isinstance(estimate, PoseEstimate) else None
        CaptureSpec(source, len(people[0].clip), beats, landmarks).save(spec)
    stem = valid_text(path.stem)
    names = options.names or [stem if p.person == MAIN else f"{stem} {p.person}" for p in people]
    return [replace(p, clip=p.clip.named(name)) for p, name in zip(people, names, strict=True)]


def plate_of(path: Path, options: CaptureOptions, performance: Performance) -> Plate:
    """The footage and the camera of a performance that was captured from a video."""
    from ...video.tracking.footage import TIME_SLACK

    assert performance.observations
    assert performance.pan is not None
    footage, camera = chosen_footage(path, options), performance.observations.camera
    rate = footage.file_rate()
    first_frame = math.ceil(((footage.start_s or 0.0) - TIME_SLACK) * rate)
    timing = performance.clip.fps, first_frame / rate, footage.blender_rate()
    return Plate(path.absolute(), camera, performance.pan, *timing, footage.is_rotated())


def capture_with_plate(
    path: Path, options: CaptureOptions, progress: Progress
) -> tuple[Clip, Plate]:
    """A worker's job: one person's motion in a video, and its plate."""
    (performance,) = capture_people(path, options, progress)
    return performance.clip, plate_of(path, options, performance)


def _spec_source(path: Path, options: CaptureOptions) -> dict[str, Any]:
    """What a spec records of its input: the file's name and hash, and the part and rate chosen."""
    source = {
        "file": path.name,
        "sha256": fingerprint(path),
        "start_s": options.start_s,
        "end_s": options.end_s,
        "source_fps": options.source_fps,
        "action": options.action,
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
        keys = sorted({*saved.source, *source} - {"sha256"})
        recorded = ", ".join(f"{key} {saved.source.get(key, 'not given')}" for key in keys)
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


def _estimator_for(path: Path, options: CaptureOptions) -> Estimator:
    """The reader of a result file, or BlazePose: for two people if one is chosen by side."""
    if not is_video(path):
        reading = ReadOptions(
            action=options.action,
            frames=options.frames,
            units=options.source_units,
            up=options.source_up,
            source_fps=options.source_fps,
        )
        return ResultFile(path, reading)
    require_extra("video", "capturing")
    from ...video.tracking.blazepose import BlazePose

    with prefix_errors(path):
        footage = chosen_footage(path, options)
        footage.timing()  # refuses a bad video before the model is loaded
    model = BlazePose(*model_files.networks(options.pose_model))
    return BlazePoseEstimator(footage, model, 2 if options.person else 1)
