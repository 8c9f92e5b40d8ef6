"""Protocol requests for the built-in engine, and its answers as clips."""

import json

import numpy as np

from animatica import Progress
from animatica.formats import reference
from animatica.shots import builtin

from .servers import builtin_takes


def segment(clip, frames, own_skeleton=False, **more):
    """A `motion_reference` segment that asks for so many frames like the clip's."""
    return json.loads(reference.encode(clip, frames, 6, own_skeleton)) | more


def bridge(frames):
    """An `unconditioned` segment."""
    return {"type": "unconditioned", "duration_frames": frames}


def request(clip, segments, *constraints, fps=None, **options):
    """A request on the clip's skeleton. `segments` may be a number of frames like the clip's."""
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
    """The built-in engine's takes for `request(*arguments, **options)`."""
    return builtin_takes(request(*arguments, **options), Progress())


def take(*arguments, **options):
    return takes(*arguments, **options)[0]


def path(frames, positions, headings=None):
    """A `root_path` constraint through (x, z) positions."""
    constraint = {
        "type": "root_path",
        "frames": list(map(int, frames)),
        "positions_xz": np.asarray(positions, float).tolist(),
    }
    return constraint | (
        {} if headings is None else {"heading_radians": list(map(float, headings))}
    )


def arc(frames, fps, speed, radius, start=(2.0, -1.0), heading=1.0):
    """A circular `root_path` with a position and a heading on every frame."""
    headings = heading + np.arange(frames) / fps * speed / radius
    positions = radius * np.column_stack(
        [np.cos(heading) - np.cos(headings), np.sin(headings) - np.sin(heading)]
    )
    return path(range(frames), start + positions, headings)


def key_pose(clip, source_frame, frame, root=None):
    """A `pose_keyframe` constraint on `frame`, with the clip's pose at `source_frame`."""
    rotations = dict(zip(clip.skeleton.names, clip.rotations[source_frame].tolist(), strict=True))
    pose = {"type": "pose_keyframe", "frame": frame, "joint_rotations": rotations}
    return pose | ({} if root is None else {"root_position": list(map(float, root))})


def pin(joint, frames, position):
    """An `effector_target` constraint that holds a joint at one position."""
    frames = list(frames)
    return {
        "type": "effector_target",
        "joint": joint,
        "frames": frames,
        "positions": [list(map(float, position))] * len(frames),
    }


def ground(height, reach=12.0, step=0.1):
    """A `ground_height` constraint with a grid of points on the surface `height(x, z)`."""
    x, z = np.meshgrid(np.arange(-3, 3, step), np.arange(-2, reach, step))
    return {
        "type": "ground_height",
        "points": np.stack([x, z, height(x, z) + 0 * x], axis=-1).reshape(-1, 3).tolist(),
    }


def path_error(clip, constraint):
    """The root's largest distance in metres from a `root_path` constraint."""
    errors = clip.root_positions[constraint["frames"]][:, ::2] - constraint["positions_xz"]
    return float(np.linalg.norm(errors, axis=1).max())
