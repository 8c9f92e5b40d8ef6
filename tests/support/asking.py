"""Protocol requests for the built-in engine, and its answers as clips."""

import json

import numpy as np

from animatica import Progress
from animatica.formats import reference
from animatica.mmcp import builtin


def segment(clip, frames, own_skeleton=False, **more):
    return json.loads(reference.encode(clip, frames, 6, own_skeleton)) | more


def bridge(frames):
    return {"type": "unconditioned", "duration_frames": frames}


def request(clip, segments, *constraints, fps=None, **options):
    """`segments` may be a number of frames of the clip's kind."""
    if "variation" in options:
        options["model_options"] = {"variation": options.pop("variation")}
    return {
        "protocol_version": "1.4",
        "model": builtin.MODEL_ID,
        "skeleton": reference.skeleton_json(clip.skeleton),
        "segments": [segment(clip, segments)] if isinstance(segments, int) else segments,
        "constraints": list(constraints),
        "timing": {"fps": fps or clip.fps},
        "options": {"seed": 1} | options,
    }


def takes(*arguments, **options):
    return builtin.answer(request(*arguments, **options), Progress())


def take(*arguments, **options):
    return takes(*arguments, **options)[0]


def path(frames, places, headings=None):
    given = {
        "type": "root_path",
        "frames": list(map(int, frames)),
        "positions_xz": np.asarray(places, float).tolist(),
    }
    return given | ({} if headings is None else {"heading_radians": list(map(float, headings))})


def arc(frames, fps, speed, radius, start=(2.0, -1.0), heading=1.0):
    """A path with headings on every frame."""
    headings = heading + np.arange(frames) / fps * speed / radius
    places = radius * np.column_stack(
        [np.cos(heading) - np.cos(headings), np.sin(headings) - np.sin(heading)]
    )
    return path(range(frames), start + places, headings)


def key_pose(clip, own_frame, frame, root=None):
    rotations = dict(zip(clip.skeleton.names, clip.rotations[own_frame].tolist(), strict=True))
    pose = {"type": "pose_keyframe", "frame": frame, "joint_rotations": rotations}
    return pose | ({} if root is None else {"root_position": list(map(float, root))})


def pin(joint, frames, place):
    frames = list(frames)
    return {
        "type": "effector_target",
        "joint": joint,
        "frames": frames,
        "positions": [list(map(float, place))] * len(frames),
    }


def ground(height, reach=12.0, step=0.1):
    """Points of the surface `height(x, z)`."""
    x, z = np.meshgrid(np.arange(-3, 3, step), np.arange(-2, reach, step))
    return {
        "type": "ground_height",
        "points": np.stack([x, z, height(x, z) + 0 * x], axis=-1).reshape(-1, 3).tolist(),
    }


def path_error(clip, given):
    off = clip.root_positions[given["frames"]][:, ::2] - given["positions_xz"]
    return float(np.linalg.norm(off, axis=1).max())
