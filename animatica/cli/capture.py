"""Turn a video of one or two people into motion."""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..motion import Clip
from ..tasks.capturing import Capture, fetch_pose_model
from ..tasks.delivering import Delivery, Rig
from ..tasks.environment import require
from ..tasks.pairing import deliver_pair
from ..tasks.worker import Worker
from ..video import comparing
from ..video.performance import MAIN, PEOPLE, Performance
from . import arguments
from .console import Console

_MOST_WINDOWS = 12  # lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="VIDEO", help="a video, or a result of GVHMR"
    )
    arguments.add_delivery(parser, "OUT", needs_output=False)
    add = parser.add_argument_group("the footage").add_argument
    add("--person", choices=PEOPLE, help="of two, as they first stand; default: the most prominent")
    add("--start", type=float, metavar="SECONDS", help="where in the video to begin")
    add("--end", type=arguments.seconds, metavar="SECONDS", help="where to stop")
    add("--frames", type=arguments.frames, metavar="A:B", help="instead, the first and last frame")
    add("--source-fps", type=arguments.rate, metavar="FPS", help="the rate that it really has")
    add("--focal-length", type=float, metavar="MM", help="the lens, on 35 mm film; default: 43")
    add(
        "--spec", type=Path, metavar="FILE", help="replay these beats if they exist; else save them"
    )
    add("--compare", type=Path, metavar="MP4", help="also write the footage beside the result")
    arguments.add_pose_model(parser)
    parser.add_argument(
        "--fetch-model", action="store_true", help="get the pose model with npm, and keep it"
    )
    arguments.add_trust(parser)
    arguments.add_writing(parser)


def run(given: argparse.Namespace, console: Console) -> int:
    if given.fetch_model:
        kept = fetch_pose_model()
        if not given.input:
            console.result({"pose_model": str(kept)}, [f"The pose model is at {kept}"])
            return 0
        console.notes([f"The pose model is at {kept}"])
    if not given.input or not given.output:
        raise UsageError("give a VIDEO and -o OUT")
    timing = given.start, given.end, given.source_fps
    job = Capture(given.input, given.person, *timing, given.focal_length, given.frames)
    delivery = arguments.delivery(given, Rig("soma30"))
    arguments.protect(given, given.output, given.spec, given.compare)
    if given.compare:
        if given.compare.suffix.lower() != ".mp4" or not job.is_footage:
            raise UsageError("--compare writes an .mp4, and needs a video to show")
        require("video", "--compare")
    replayed = given.spec and given.spec.exists()
    with Worker() as worker:
        if delivery.to:  # a wrong rig shows before the long part
            delivery.to.body(worker, console.progress)
        people = job.run(given.spec, given.pose_model, console.progress)
        clips = [_about(own) for own in people]
        deliver = deliver_pair if len(clips) > 1 else Delivery.deliver
        done = deliver(delivery, clips, worker, console.progress)
    lines, figures = _comparison(people) if job.is_footage else ([], {})
    if given.compare:
        from ..video.side_by_side import write_side_by_side

        write_side_by_side(job.footage(), people, given.compare, console.progress)
    lines += [f"{'Replayed' if replayed else 'Wrote'} {given.spec}"] * bool(given.spec)
    lines += [f"Wrote {given.compare}"] * bool(given.compare)
    beats = {own.person: own.beats.encode() for own in people}
    console.delivered(done, lines, beats=beats, **figures)
    return 0


def _about(own: Performance) -> Clip:
    about = f"{own.person.title()}: " * (own.person != MAIN)
    return own.clip.replace(notes=tuple(about + note for note in own.clip.notes))


def _comparison(people: list[Performance]) -> tuple[list[str], dict[str, object]]:
    pixels = {own.person: round(float(np.mean(comparing.pixel_errors(own))), 1) for own in people}
    pair, windows = comparing.between(*people) if len(people) > 1 else ({}, [])
    windows += [window for own in people for window in comparing.departures(own)]
    lines = [f"The {name} person is on average {px:.0f} px off" for name, px in pixels.items()]
    if pair:
        lines.append(
            "both: usually {separation:.2f} m apart, at least {least_separation:.2f} m; "
            "the least reach to the other's torso is {least_reach:.2f} m".format(**pair)
        )
    if windows:
        lines += ["Departs from the video:", *(f"  {w}" for w in windows[:_MOST_WINDOWS])]
    if len(windows) > _MOST_WINDOWS:
        lines.append(f"  and {len(windows) - _MOST_WINDOWS} more, which --json lists")
    return lines, {"pixels": pixels, "pair": pair or None, "windows": list(map(asdict, windows))}
