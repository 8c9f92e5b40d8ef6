"""The built-in engine as an MMCP model: what it advertises, and how it answers a request."""

import secrets
from collections.abc import Callable

import numpy as np

from ..body.actor import Actor
from ..body.figure import FIGURE
from ..formats import json_fields as js
from ..formats import reference
from ..formats.gltf import writing
from ..limits import check_size
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import length
from ..motion.axes import GROUND
from ..motion.clip import checked_rate
from ..progress import Progress
from ..retargeting import retarget
from ..synthesis import example_walk
from ..synthesis.brief import VARIATION, Brief, Part
from ..synthesis.course import Course
from ..synthesis.directions import Directions
from ..synthesis.engine import synthesize
from . import constraints

MODEL_ID = "animatica-recombine"
MAX_REQUEST_BYTES = 32 << 20
MAX_REFERENCE_FRAMES = 7200
_FPS = 30.0
# For a person who keeps both feet planted, in metres over the ground:
_LEAN = 0.15  # how far the hips can move
_REACH = 1.0  # how far from the hips a hand or a foot can get

Watch = Callable[[js.Json, Progress], Clip]  # the motion in a video segment


def model_spec(max_seconds: float = 3600.0) -> js.Json:
    return {
        "id": MODEL_ID,
        "fps": _FPS,
        "canonical_skeleton": reference.skeleton_json(FIGURE),
        "supported_segments": ["motion_reference", "unconditioned"],
        "supported_constraints": list(constraints.KINDS),
        "supported_guidance_types": [],
        "predicted_contact_joints": ["LeftFoot", "LeftToes", "RightFoot", "RightToes"],
        "chunking": "stitched",
        "supports_retargeting": True,
        "supports_segment_seed": True,
        "supports_loop": True,
        "model_options": [
            {
                "name": "variation",
                "type": "number",
                "title": "Variation",
                "description": "0 is the reference itself, extended. Higher cuts it up more, "
                "and above 0.5 the upper body goes its own way",
                "default": VARIATION,
                "minimum": 0.0,
                "maximum": 1.0,
            }
        ],
        "recommended_max_duration_seconds": max_seconds,
        "limits": {
            "max_duration_seconds": max_seconds,
            "max_request_bytes": MAX_REQUEST_BYTES,
            "max_reference_frames": MAX_REFERENCE_FRAMES,
            "max_constraints_per_request": 1024,
        },
    }


def answer(request: js.Json, progress: Progress, watch: Watch | None = None) -> list[Clip]:
    """The takes for a request that has passed the protocol's own checks."""
    skeleton = reference.parse_skeleton(request["skeleton"])
    options = request.get("options") or {}
    samples = options.get("num_samples", 1)
    segments = request.get("segments") or [
        {"type": "unconditioned", "duration_frames": request["duration_frames"]}
    ]
    frames = sum(segment["duration_frames"] for segment in segments)
    check_size(samples * frames, len(skeleton))
    brief = Brief(
        checked_rate((request.get("timing") or {}).get("fps", _FPS)),
        constraints.parse(request.get("constraints"), skeleton, frames),
        (options.get("model_options") or {}).get("variation", VARIATION),
        bool(options.get("loop")),
        options.get("transition_frames", 5),
    )
    shared_seed = secrets.randbits(31) if options.get("seed") is None else options["seed"]
    clips = [_reference(segment, skeleton, watch, progress) for segment in segments]
    if not any(clips):
        clips[0] = _stand_in(skeleton, brief.directions)
    parts = []
    for number, (segment, clip) in enumerate(zip(segments, clips, strict=True)):
        seed = shared_seed + (number << 40) if segment.get("seed") is None else segment["seed"]
        parts.append(
            Part(
                clip,
                segment["duration_frames"],
                [seed + (sample << 32) for sample in range(samples)],
            )
        )
    notes = [note for clip in clips if clip for note in clip.notes]
    return [take.noting(*notes) for take in synthesize(parts, brief, progress)]


def _reference(
    segment: js.Json, skeleton: Skeleton, watch: Watch | None, progress: Progress
) -> Clip | None:
    if segment["type"] == "unconditioned":
        return None
    if watch and segment["type"] == "video_reference":
        return retarget(watch(segment, progress), skeleton)
    clip = reference.parse_segment(segment, skeleton)
    return clip if clip.skeleton is skeleton else retarget(clip, skeleton)


def _stand_in(skeleton: Skeleton, directions: Directions) -> Clip:
    """What is played for a request that has no reference at all."""
    actor = Actor.of(Clip.at_rest(skeleton))
    course = Course.of(directions, actor, _FPS)
    if actor.person and (not directions or _needs_steps(directions, course, actor)):
        walk = example_walk()[::-1] if _backs_away(course) else example_walk()
        return retarget(walk, skeleton).noting("With no reference, the body strolls")
    rotations, root = quat.identity(2, len(skeleton)), skeleton.offsets[0]
    for pose in sorted(directions.poses, key=lambda pose: pose.frame)[:1]:
        rotations[:, pose.joints], root = pose.rotations, root if pose.root is None else pose.root
    still = Clip(skeleton, rotations, np.tile(root, (2, 1)), 2.0)
    return still.noting("With no reference, the body moves only to meet the constraints")


def _needs_steps(directions: Directions, course: Course, actor: Actor) -> bool:
    """Whether the constraints, of whatever kind, take the body somewhere that it must walk to."""
    if any(len(path.frames) > 1 for path in directions.paths):
        return True
    roots = course.place_keys[1]
    if length(roots - roots[:1]).max(initial=0) > _LEAN * actor.size:
        return True
    if not directions.pins:
        return False
    targets = np.concatenate([pin.places for pin in directions.pins]) * GROUND
    stand = roots[0] if len(roots) else targets.mean(axis=0)
    return bool(length(targets - stand).max() > _REACH * actor.size)


def _backs_away(course: Course) -> bool:
    """Whether there are several key poses, and all face over 120° away from the travel."""
    if not course.leads or len(course.glances) < 2:
        return False
    x, _, z = course.place_keys[1][-1] - course.place_keys[1][0]
    return all(np.cos(heading - np.arctan2(x, z)) < -0.5 for heading in course.glances.values())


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
            "samples": [
                {
                    "num_frames": len(take),
                    "foot_contacts": {k: v.tolist() for k, v in take.contacts.items()},
                }
                for take in takes
            ],
            "notes": protocol_notes(takes),
        }
        return writing.encode(takes, binary=True, extensions={"MMCP_motion": motion})
