"""The capture task: the motion of one or two people from a video, or from a result of GVHMR."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import AnimaticaError, UsageError
from ...files import PathLike
from ...formats.options import ReadOptions
from ...formats.table import VIDEO_EXTENSIONS
from ...hosts import is_loopback
from ...motion import Clip
from ...progress import Progress
from ...video import comparison
from ...video.performance import MAIN, PEOPLE, Performance
from ...video.tracking import model_files
from ...words import listed
from ..batch import Announce, Result
from ..batch.search import InputKind
from ..capturing.options import CaptureOptions
from ..capturing.performances import GVHMR_SUFFIXES, capture_people, chosen_footage, is_video
from ..delivery import Delivery, Grouping, RigSource, Take
from ..environment import require_extra
from ..folders import deliver_each, writes_a_folder
from ..generating import require_online_access
from ..reader import file_task

_FOOTAGE = InputKind("videos", (*VIDEO_EXTENSIONS, *GVHMR_SUFFIXES))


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
    return capture_people(Path(path), options, progress or Progress())[0].clip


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
        people = capture_people(path, options, progress)
        clips = [_with_person_in_notes(person) for person in people]
        grouping: Grouping = "pair" if len(clips) > 1 else "samples"
        delivered = delivery.deliver(list(map(Take, clips)), worker, progress, grouping)
        if options.compare:
            from ...video.side_by_side import write_side_by_side

            write_side_by_side(chosen_footage(path, options), people, options.compare, progress)
    result = delivered | {"beats": {each.person: each.beats.encode() for each in people}}
    return result | _compare_with_video(people) if is_video(path) else result


def fetch_pose_model() -> Path:
    """Download the pose model into the cache, if Blender's online access allows, and say where."""
    registry = model_files.named_registry()
    require_online_access(registry)
    return model_files.fetch(registry) if is_loopback(registry) else model_files.fetch()


def _check_options(path: Path, options: CaptureOptions) -> None:
    """Refuse options that do not apply to this kind of input, or that need a missing extra."""
    for_video_only = options.person, options.start_s, options.end_s, options.focal_length
    if not is_video(path) and any(option is not None for option in for_video_only):
        raise UsageError("a result of GVHMR has no person, start, end or lens to choose")
    if options.compare:
        if options.compare.suffix.lower() != ".mp4" or not is_video(path):
            raise UsageError("--compare writes an .mp4, and needs a video to show")
        require_extra("video", "--compare")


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
