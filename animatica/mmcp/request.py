"""The body of a `/generate` call, to and from a `Request`."""

import base64
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import AnimaticaError
from ..files import check_readable, read_bytes, size_text
from ..formats import json_fields as js
from ..formats import reference
from ..limits import check_size
from ..motion import Clip, Skeleton
from ..motion.clip import checked_rate
from ..motion.resample import same_rate
from ..retargeting.pipeline import retarget_resting_fingers
from ..shots.capabilities import Model
from ..shots.constraints import encode_constraints, parse_constraints
from ..shots.engine import Request, TakeOptions
from ..shots.fitting import encode_reference, fit_references
from ..shots.segments import MEDIA_TYPES, Segment, Video
from ..shots.shot import ShotSpec

_VIDEO_SEGMENT_BYTES = 200  # besides its data, at most

CaptureVideo = Callable[[js.Json], Clip]  # gives the motion in a video segment


def encode_request(request: Request) -> Request:
    """The request with its `body`, and with its references as reduced to fit the model's limits."""
    shot, model = request.shot, request.model
    head = js.compact(_encode_head(request))[:-1] + b',"segments":['
    used_bytes = len(head) + len(shot.segments) + 1  # with the commas and the closing brackets
    parts: dict[int, bytes] = {}
    for number, segment in enumerate(shot.segments):
        if not segment.reference:
            parts[number] = _encode_segment(segment, model, model.max_request_bytes - used_bytes)
            used_bytes += len(parts[number])
    shot, fitted = fit_references(shot, model, used_bytes, encode_reference)
    parts |= {number: fit.body for number, fit in fitted.items()}
    body = head + b",".join(parts[number] for number in sorted(parts)) + b"]}"
    return replace(request, shot=shot, size=len(body), body=body)


def _encode_head(request: Request) -> js.Json:
    """Every field of the request but its segments."""
    shot, wanted = request.shot, request.options
    options: js.Json = {"seed": wanted.seed, "num_samples": wanted.samples}
    if wanted.loop:
        options["loop"] = True
    if wanted.model_options:
        options["model_options"] = dict(wanted.model_options)
    head: js.Json = {
        "protocol_version": _lowest_version(request),
        "model": request.model.id,
        "skeleton": reference.skeleton_json(shot.skeleton),
        "options": options,
    }
    if not same_rate(shot.fps, request.model.fps):
        head["timing"] = {"fps": shot.fps}
    if shot.constraints:
        head["constraints"] = encode_constraints(shot.constraints, shot.skeleton)
    return head


def _lowest_version(request: Request) -> str:
    """The oldest version of the protocol that has everything which the request uses."""
    if request.options.model_options:
        return "1.4"
    if request.shot.constraints.ground is not None:
        return "1.3"
    return "1.2" if any(each.reference or each.video for each in request.shot.segments) else "1.0"


def _encode_segment(segment: Segment, model: Model, max_bytes: int) -> bytes:
    """The JSON of a segment that has no reference clip."""
    entry: js.Json = {"type": segment.kind}
    if segment.kind != "pose":
        entry["duration_frames"] = segment.frames
    if len(segment.prompt) > (limit := model.max_prompt_length):
        raise AnimaticaError(
            f"{model.id!r} reads at most {limit} characters, not {len(segment.prompt)}"
        )
    if segment.prompt:
        entry["prompt"] = segment.prompt
    if segment.video:
        entry |= _encode_video(segment.video, model, max_bytes)
    return js.compact(entry)


def _encode_video(video: Video, model: Model, max_bytes: int) -> js.Json:
    """A video's fields of its segment: its URL or its whole file, and its trim."""
    seconds = (video.end_s or 0) - (video.start_s or 0)
    if seconds > model.max_video_seconds:
        raise AnimaticaError(
            f"{model.id!r} reads at most {model.max_video_seconds:g} s of a video, "
            f"not {seconds:g} s; trim it"
        )
    trim = {k: value for k, value in vars(video).items() if k != "source" and value is not None}
    if not isinstance(video.source, Path):
        return {"video": {"url": video.source}} | trim
    check_readable(video.source)
    room = max(max_bytes - _VIDEO_SEGMENT_BYTES, 0) // 4 * 3  # base64 adds a third
    if (size := video.source.stat().st_size) > (limit := min(model.max_video_bytes, room)):
        raise AnimaticaError(
            f"{video.source}: it is {size_text(size)}, and {model.id!r} has room for "
            f"{size_text(limit)}; cut the file itself shorter, or give an https URL"
        )
    data = base64.b64encode(read_bytes(video.source)).decode()
    return {"video": {"data": data, "media_type": MEDIA_TYPES[video.source.suffix.lower()]}} | trim


def parse_request(document: js.Json, model: Model, capture: CaptureVideo | None = None) -> Request:
    """The request in a body that has passed the protocol's schema, ready for `Engine.generate`."""
    skeleton = reference.parse_skeleton(document["skeleton"])
    given = document.get("options") or {}
    options = TakeOptions(
        seed=secrets.randbits(31) if given.get("seed") is None else given["seed"],
        samples=given.get("num_samples", 1),
        loop=bool(given.get("loop")),
        model_options=given.get("model_options") or {},
        transition_frames=given.get("transition_frames", TakeOptions.transition_frames),
    )
    entries = document.get("segments") or [
        {"type": "unconditioned", "duration_frames": document["duration_frames"]}
    ]
    frames = sum(entry["duration_frames"] for entry in entries)
    check_size(options.samples * frames, len(skeleton))
    fps = checked_rate((document.get("timing") or {}).get("fps", model.fps))
    constraints = parse_constraints(document.get("constraints"), skeleton, frames)
    segments = tuple(_parse_segment(entry, skeleton, capture) for entry in entries)
    return Request(ShotSpec(skeleton, fps, segments, constraints), model, options)


def _parse_segment(entry: js.Json, skeleton: Skeleton, capture: CaptureVideo | None) -> Segment:
    """A segment, with any reference on `skeleton`. A video becomes a reference, by `capture`."""
    kind, frames, seed = entry["type"], entry["duration_frames"], entry.get("seed")
    if kind in ("text", "unconditioned"):
        return Segment(kind, frames, prompt=entry.get("prompt") or "", seed=seed)
    if capture and kind == "video_reference":
        clip = capture(entry)
    else:
        clip = reference.parse_segment(entry, skeleton)
    if clip.skeleton is not skeleton:
        clip = retarget_resting_fingers(clip, skeleton)
    return Segment("motion_reference", frames, clip, seed=seed)
