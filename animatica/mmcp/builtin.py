"""The built-in engine as an MMCP model: what it advertises, and how it answers a request."""

import secrets

from ..body.figure import FIGURE
from ..formats import json_fields as js
from ..formats import reference
from ..formats.gltf import writing
from ..limits import check_size
from ..motion import Clip
from ..motion.clip import checked_rate
from ..progress import Progress
from ..retargeting import retarget
from ..synthesis import synthesize
from ..synthesis.features import Freedom
from ..synthesis.splice import splice

MODEL_ID = "animatica-recombine"
MAX_REQUEST_BYTES = 32 << 20
MAX_REFERENCE_FRAMES = 7200
_MAX_SECONDS = 3600.0
_FPS = 30.0


def model_spec() -> js.Json:
    return {
        "id": MODEL_ID,
        "fps": _FPS,
        "canonical_skeleton": reference.skeleton_json(FIGURE),
        "supported_segments": ["motion_reference"],
        "supported_constraints": [],
        "supported_guidance_types": [],
        "supports_retargeting": True,
        "supports_segment_seed": True,
        "recommended_max_duration_seconds": _MAX_SECONDS,
        "limits": {
            "max_duration_seconds": _MAX_SECONDS,
            "max_request_bytes": MAX_REQUEST_BYTES,
            "max_reference_frames": MAX_REFERENCE_FRAMES,
        },
    }


def answer(request: js.Json, progress: Progress) -> list[Clip]:
    """The takes for a request that has passed the protocol's own checks."""
    skeleton = reference.parse_skeleton(request["skeleton"])
    options = request.get("options") or {}
    fps = checked_rate((request.get("timing") or {}).get("fps", _FPS))
    samples = options.get("num_samples", 1)
    segments = request["segments"]
    check_size(samples * sum(segment["duration_frames"] for segment in segments), len(skeleton))
    shared_seed = secrets.randbits(31) if options.get("seed") is None else options["seed"]

    parts = []
    for number, segment in enumerate(segments):
        clip = retarget(reference.parse_segment(segment, skeleton), skeleton)
        seed = shared_seed + (number << 40) if segment.get("seed") is None else segment["seed"]
        seeds = [seed + (sample << 32) for sample in range(samples)]
        # One frame more than is played: the next segment's first frame stands in for it.
        frames = segment["duration_frames"] + 1
        parts.append(synthesize(clip, frames, seeds, fps, progress))
    return [
        splice([(part, 0, len(part) - 1) for part in sequence], Freedom(True, True)).noting(
            *(note for part in sequence for note in part.notes)
        )
        for sequence in zip(*parts, strict=True)
    ]


def protocol_notes(takes: list[Clip]) -> list[js.Json]:
    messages = dict.fromkeys(note for take in takes for note in take.notes)
    return [{"code": "advice", "severity": "info", "message": message} for message in messages]


class BuiltIn:
    """The engine in this process, spoken to in the same bytes as a server."""

    name = "the built-in engine"

    def capabilities(self, progress: Progress) -> object:
        return {"protocol_version": "1.4", "models": [model_spec()]}

    def generate(self, body: bytes, progress: Progress) -> bytes:
        takes = answer(js.record(js.parse(body), "the request"), progress)
        motion = {
            "fps": takes[0].fps,
            "samples": [{"num_frames": len(take)} for take in takes],
            "notes": protocol_notes(takes),
        }
        return writing.encode(takes, binary=True, extensions={"MMCP_motion": motion})
