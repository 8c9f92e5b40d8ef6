"""The capture task: the motion of one or two people from a video, or from a result of GVHMR."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import AnimaticaError, UsageError
from ...files import PathLike, check_readable, fingerprint, prefix_errors
from ...formats.options import ReadOptions, WriteOptions, frame_range
from ...formats.table import VIDEO_EXTENSIONS
from ...hosts import is_loopback
from ...motion import Clip
from ...outputs import refuse_overwrite
from ...progress import Progress
from ...video import comparison
from ...video.landmarks import PoseEstimate
from ...video.lifting.finish import finish_external_clip
from ...video.lifting.pipeline import lift
from ...video.performance import MAIN, PEOPLE, Performance
from ...video.spec import CaptureSpec, landmarks_file
from ...video.tracking import model_files
from ...words import listed
from ..batch import Announce, BatchOptions, Result
from ..batch.search import InputKind
from ..delivery import Delivery, Grouping, RigSource, Take
from ..environment import require_extra
from ..folders import deliver_each, writes_a_folder
from ..generating import require_online_access
from ..options import POSE_MODEL, TRUST_SCRIPTS, Option, TargetOptions, parse_fps, parse_seconds
from ..reader import file_task, read_clip

if TYPE_CHECKING:
    from ...video.tracking.footage import Footage

_GVHMR_SUFFIXES = (".pt", ".npz")
_FOOTAGE = InputKind("videos", (*VIDEO_EXTENSIONS, *_GVHMR_SUFFIXES))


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
    options = CaptureOptions(
        person=person,
        start_s=start_s,
        end_s=end_s,
        frames=frames,
        source_fps=source_fps,
        focal_length=focal_length,
        spec=Path(spec) if spec else None,
        pose_model=pose_model,
    )
    _check_options(Path(path), options)
    return _capture_people(Path(path), options, progress or Progress())[0].clip


def capture_files(
    inputs: Sequence[Path],
    output: PathLike,
    options: CaptureOptions,
    progress: Progress,
    announce: Announce,
) -> Result:
    """`capture_file`, or for folders and several files, a batch."""
    if not inputs:
        raise UsageError("give a VIDEO")
    if writes_a_folder(inputs, output) and (options.spec or options.compare):
        raise UsageError("--spec and --compare are for one video, not a folder")
    return deliver_each(
        "capture", capture_file, inputs, output, options, progress, announce, _FOOTAGE
    )


def capture_file(
    path: Path, output: Path, options: CaptureOptions, progress: Progress
) -> dict[str, Any]:
    """Capture the chosen people, and write their motion, and the spec and comparison if asked."""
    _check_options(path, options)
    with file_task([path], [output, options.spec, options.compare]) as worker:
        source = RigSource("soma30", ReadOptions(trust_scripts=options.trust_scripts))
        delivery = Delivery.of(source, output, options.writing, options.target)
        if delivery.to:  # a wrong rig shows before the long part
            delivery.to.body(worker, progress)
        people = _capture_people(path, options, progress)
        clips = [_with_person_in_notes(person) for person in people]
        grouping: Grouping = "pair" if len(clips) > 1 else "samples"
        delivered = delivery.deliver(list(map(Take, clips)), worker, progress, grouping)
        if options.compare:
            from ...video.side_by_side import write_side_by_side

            write_side_by_side(_footage(path, options), people, options.compare, progress)
    result = delivered | {"beats": {each.person: each.beats.encode() for each in people}}
    return result | _compare_with_video(people) if _is_video(path) else result


def fetch_pose_model() -> Path:
    """Download the pose model into the cache, if Blender's online access allows, and say where."""
    registry = model_files.named_registry()
    require_online_access(registry)
    return model_files.fetch(registry) if is_loopback(registry) else model_files.fetch()


def _is_video(path: Path) -> bool:
    return path.suffix.lower() not in _GVHMR_SUFFIXES


def _check_options(path: Path, options: CaptureOptions) -> None:
    """Refuse options that do not apply to this kind of input, or that need a missing extra."""
    for_video_only = options.person, options.start_s, options.end_s, options.focal_length
    if not _is_video(path) and any(option is not None for option in for_video_only):
        raise UsageError("a result of GVHMR has no person, start, end or lens to choose")
    if options.compare:
        if options.compare.suffix.lower() != ".mp4" or not _is_video(path):
            raise UsageError("--compare writes an .mp4, and needs a video to show")
        require_extra("video", "--compare")


def _capture_people(path: Path, options: CaptureOptions, progress: Progress) -> list[Performance]:
    """The chosen people's motion. A spec is replayed if it has them, and otherwise saved."""
    check_readable(path)
    spec = options.spec
    source = _spec_source(path, options) if spec else {}
    saved = _load_spec(spec, path, source, options.person) if spec else None
    beats, estimate = (saved.people, saved.estimate) if saved else ({}, None)
    if _is_video(path):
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


def _footage(path: Path, options: CaptureOptions) -> "Footage":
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
        footage = _footage(path, options)
        footage.timing()  # refuses a bad video before the model is loaded
    model = BlazePose(*model_files.networks(options.pose_model))
    with prefix_errors(path):
        return estimate_poses(footage, model, 2 if options.person else 1, progress)


def _compare_with_video(people: list[Performance]) -> dict[str, Any]:
    """How a result differs from its video, as fields for `--json`.

    pixels   each person's mean distance from their landmarks in the picture
    pair     for two people, their separation and their least reach to each other, in metres
    windows  the stretches of frames in which the result departs from the video
    """
    pixels = {p.person: round(float(np.mean(comparison.pixel_errors(p))), 1) for p in people}
    pair, windows = comparison.compare_pair(*people) if len(people) > 1 else ({}, [])
    windows += [window for person in people for window in comparison.departures(person)]
    return {"pixels": pixels, "pair": pair or None, "windows": list(map(asdict, windows))}


def _with_person_in_notes(performance: Performance) -> Clip:
    """The clip, with "Left: " or "Right: " in front of its notes if it is one of two people."""
    clip, person = performance.clip, performance.person
    if person == MAIN:
        return clip
    return clip.replace(notes=tuple(note.about(person.title()) for note in clip.notes))
