"""The capture task: the motion of one or two people from a video, or from an estimator's file."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import AnimaticaError, UsageError
from ...files import PathLike
from ...formats.options import ReadOptions
from ...formats.table import VIDEO_EXTENSIONS
from ...hosts import is_loopback
from ...motion import Clip, Skeleton
from ...notes import info
from ...progress import Progress
from ...retargeting.options import FitOptions
from ...retargeting.pipeline import retarget_with
from ...video import comparison
from ...video.estimators import RESULT_SUFFIXES
from ...video.performance import MAIN, PEOPLE, Performance
from ...video.staging import Staged, on_one_stage, stage_scale
from ...video.tracking import model_files
from ..batch import Announce, Result
from ..batch.search import InputKind
from ..capturing.options import CaptureOptions
from ..capturing.performances import capture_people, chosen_footage, is_video, plate_of
from ..capturing.showcase import rendered_characters
from ..delivery import Delivery, Grouping, RigSource, Take
from ..environment import require_blender, require_extra
from ..folders import deliver_each, writes_a_folder
from ..generating import require_online_access
from ..reader import file_task
from ..worker import Worker

_FOOTAGE = InputKind("videos", (*VIDEO_EXTENSIONS, *RESULT_SUFFIXES))


def capture(
    path: PathLike,
    *,
    person: str | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    frames: tuple[int, int] | None = None,
    source_fps: float | None = None,
    focal_length: float | None = None,
    heights: float | Sequence[float] | None = None,
    spec: PathLike | None = None,
    pose_model: PathLike | None = None,
    progress: Progress | None = None,
) -> Clip:
    """The motion of the most prominent person in a video, or in another estimator's file.

    person        "left" or "right": one of two, as they first stand. Both have the same origin
    start_s       where in the video to begin, and `end_s` where to stop
    frames        instead of those, the first and the last, from 0
    source_fps    for a file that states a wrong rate, or none
    focal_length  the lens, in millimetres on 35 mm film. By default it is estimated
    heights       in metres: the performer's, or with a `person` left's and right's. By default 1.75
    spec          a file of beats: replayed if it exists, with no new estimate; else saved
    pose_model    the model's archive; by default ANIMATICA_POSE_MODEL, else the one fetched
    """
    if person not in (None, *PEOPLE[:2]):
        raise AnimaticaError(f"the person is 'left' or 'right', one at a time, not {person!r}")
    options = CaptureOptions(
        person=person,
        start_s=start_s,
        end_s=end_s,
        frames=frames,
        source_fps=source_fps,
        focal_length=focal_length,
        heights=None if heights is None else tuple(np.atleast_1d(heights).tolist()),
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
    if writes_a_folder(inputs, output) and (options.spec or options.compare or options.showcase):
        raise UsageError("--spec, --compare and --showcase are for one video, not a folder")
    return deliver_each(
        "capture", capture_file, inputs, output, options, progress, announce, _FOOTAGE
    )


def capture_file(
    path: Path, output: Path, options: CaptureOptions, progress: Progress
) -> dict[str, Any]:
    """Capture the chosen people, and write their motion, and the spec and videos if asked."""
    _check_options(path, options)
    with file_task([path], [output, options.spec, options.compare, options.showcase]) as worker:
        delivery = _delivery(output, options)
        bodies = _bodies(delivery, worker, progress)  # a wrong rig shows before the long part
        people = capture_people(path, options, progress)
        staged = _staged(people, bodies, options, progress)
        takes = [Take(_with_notes(each)) for each in staged]
        grouping: Grouping = "pair" if len(takes) > 1 else "samples"
        delivered = delivery.deliver(takes, worker, progress, grouping)
        if options.compare or options.showcase:
            _write_videos(path, options, staged, delivery, worker, progress)
    result = delivered | {"beats": {each.person: each.beats.encode() for each in people}}
    return result | _compare_with_video(staged, options) if is_video(path) else result


def fetch_pose_model() -> Path:
    """Download the pose model into the cache, if Blender's online access allows, and say where."""
    registry = model_files.named_registry()
    require_online_access(registry)
    return model_files.fetch(registry) if is_loopback(registry) else model_files.fetch()


def _check_options(path: Path, options: CaptureOptions) -> None:
    """Refuse options that do not apply to this kind of input, or that need a missing extra."""
    for_video = (
        options.person,
        options.start_s,
        options.end_s,
        options.focal_length,
        options.heights,
    )
    if not is_video(path) and any(option is not None for option in for_video):
        raise UsageError(
            "an estimator's result has no person, start, end, lens or height to choose"
        )
    if is_video(path) and (options.action or options.source_units or options.source_up):
        raise UsageError(
            "--action, --units and --up are for an estimator's result; a video has none"
        )
    for flag, written in (("--compare", options.compare), ("--showcase", options.showcase)):
        if written:
            if written.suffix.lower() != ".mp4":
                raise UsageError(f"{flag} writes an .mp4, not {written.name}")
            if not is_video(path):
                raise UsageError(f"{flag} needs a video to show")
            require_extra("video", flag)


def _delivery(output: Path, options: CaptureOptions) -> Delivery:
    """Where the takes go.

    `_staged` puts them on their rigs first. Retargeting onto the same skeleton with the default
    fitting is a copy, so the delivery then writes them as they are.
    """
    reading = ReadOptions(trust_scripts=options.trust_scripts)
    delivery = Delivery.of(RigSource("soma30", reading), output, options.writing, options.target)
    partner = RigSource.named(options.to_right, reading) if options.to_right else None
    if options.showcase:
        if not (delivery.to and delivery.to.is_character):
            raise UsageError("--showcase renders a skinned character; name one with --to")
        require_blender("--showcase")
    return replace(delivery, fitting=FitOptions(), partner=partner, names_rigs=bool(options.names))


def _bodies(delivery: Delivery, worker: Worker, progress: Progress) -> list[Clip | Skeleton]:
    """The rig that gets the motion and the partner's, if there are any, as they are written."""
    as_scene = delivery.character is not None
    return [rig.body(worker, progress, as_scene) for rig in (delivery.to, delivery.partner) if rig]


def _staged(
    people: list[Performance],
    bodies: list[Clip | Skeleton],
    options: CaptureOptions,
    progress: Progress,
) -> list[Staged]:
    """The performances on their rigs. With one rig both get it, and with none their own figures."""
    staged = []
    for number, person in enumerate(people):
        clip = person.clip
        if bodies:
            clip = retarget_with(
                clip, bodies[number % len(bodies)], options.target.fitting, progress
            )
        staged.append(Staged.of(person, clip))
    return (
        on_one_stage(staged[0], staged[1], options.clearance or 0.0) if len(staged) > 1 else staged
    )


def _write_videos(
    path: Path,
    options: CaptureOptions,
    staged: list[Staged],
    delivery: Delivery,
    worker: Worker,
    progress: Progress,
) -> None:
    """Write the comparison and the showcase, whichever are asked for."""
    from ...video.side_by_side import write_comparison, write_showcase

    people = [each.performance for each in staged]
    footage, plate = chosen_footage(path, options), plate_of(path, options, people[0])
    if options.compare:
        write_comparison(footage, plate, people, options.compare, progress)
    if options.showcase:
        plate = plate.scaled(stage_scale(staged) * max(each.pullback for each in staged))
        clips = [each.clip for each in staged]
        with rendered_characters(delivery, clips, plate, worker, progress) as renders:
            write_showcase(footage, plate, renders, options.showcase, progress)


def _compare_with_video(people: list[Staged], options: CaptureOptions) -> dict[str, Any]:
    """How a result, on its rig, differs from its video, as fields for `--json`.

    lens     the focal length that was given or estimated, in millimetres on 35 mm film
    pixels   each person's mean distance from their landmarks in the picture
    pair     for two people: their separation, least reach and declared clearance, in metres
    windows  the stretches of frames in which the result departs from the video
    """
    observed = people[0].performance.observations
    assert observed
    pixels = {
        p.performance.person: round(float(np.mean(comparison.pixel_errors(p))), 1) for p in people
    }
    pair, windows = comparison.compare_pair(*people) if len(people) > 1 else ({}, [])
    windows += [window for person in people for window in comparison.departures(person)]
    return {
        "lens": round(observed.camera.lens, 1),
        "pixels": pixels,
        "pair": pair | {"clearance": options.clearance or 0.0} if pair else None,
        "windows": list(map(asdict, windows)),
    }


def _with_notes(staged: Staged) -> Clip:
    """The clip with all its notes, which start with "Left: " or "Right: " for one of two people."""
    clip, person = staged.clip, staged.performance.person
    if staged.performance.observations and staged.pullback > 1:
        text = (
            "The rig is far taller for its legs than the performer, "
            "so most departures from the video are due to its proportions"
        )
        clip = clip.noting(info("proportions_differ", text))
    if person == MAIN:
        return clip
    return clip.replace(notes=tuple(note.about(person.title()) for note in clip.notes))
