"""Warns of a part of a retargeted humanoid that is still under the floor."""

import numpy as np

from ..body.shape.volume import BodyVolume
from ..motion import Clip
from ..notes import FRAMES, Note, warning
from ..solve.surfaces import BodySurface
from ..solve.whole_body.poses import Poses

_NOTED_DEPTH = 0.03  # m for a person
_CHECKED_FPS = 10


def floor_notes(clip: Clip, body: BodyVolume) -> list[Note]:
    """A warning if some part of the body is well under the floor at height 0."""
    step, surface = max(int(clip.fps / _CHECKED_FPS), 1), BodySurface(body, clip)
    poses = Poses(clip, surface.joints, slice(None, None, step))
    depths = surface.depths(poses, 0.0, -_NOTED_DEPTH * body.size)
    frame, part = np.unravel_index(depths.argmax(), depths.shape)
    if (depth := depths[frame, part]) <= _NOTED_DEPTH * body.size:
        return []
    name = clip.skeleton.names[body.person.real_joint(surface.joints[part])]
    text = f"{name!r} goes about {100 * depth:.0f} cm under the floor on {FRAMES}"
    frames, figures = [int(frame) * step], {"depth_m": depth}
    return [warning("under_floor", text, joints=[name], frames=frames, figures=figures)]
