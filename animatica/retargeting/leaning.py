"""Tilts the pelvis or the trunk, so that limbs of other lengths reach the floor without bending."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM
from ..body.legs import Legs
from ..motion import Clip, quat
from ..motion.arrays import Floats, cross, dot, length
from ..motion.axes import GROUND, Y
from ..motion.filters import fade_offset, gaussian_filter
from ..solve import ik

_MOST_ROLL, _MOST_LEAN = np.radians(6), np.radians(25)


def level_hips(clip: Clip, body: Humanoid, legs: Legs, heights: Floats) -> Clip:
    """Roll the pelvis towards where both feet have their `heights` (T, 2), as a person would."""
    places, turns = clip.world(legs.joints)
    rises = heights - places[:, :, 2, 1] - legs.levers(turns[:, :, 2])[..., 1].min(axis=2)
    both = ~np.isnan(rises).any(axis=1)
    width = (places[:, 0, 0] - places[:, 1, 0]) * GROUND
    straight = (ik.spans(places, 0.0) / ik.spans(places)).max(axis=1) ** 4
    roll = (rises[:, 0] - rises[:, 1]) * straight / (dot(width, width) + (0.03 * legs.size) ** 2)
    roll = gaussian_filter(fade_offset(roll, both, 0.4 * clip.fps), 0.08 * clip.fps)
    spine = [
        j for j in body.skeleton.lineage(body.chest) if j not in body.skeleton.lineage(body.pelvis)
    ]
    steady = [*legs.joints[:, 0], *spine[:1]]
    tilt = _limited(cross(width, Y) * roll[:, None], _MOST_ROLL)
    return _tilted(clip, body.roles["hips"], tilt, steady)


def lean_on_hands(clip: Clip, body: Humanoid, rises: Floats, weights: Floats) -> Clip:
    """Turn the trunk about its base, so that each shoulder rises (T, 2) if it has weight (T, 2)."""
    if "spine" not in body.roles or body.roles["spine"] in body.skeleton.lineage(body.pelvis):
        return clip
    base, shoulders = body.roles["spine"], body.limbs(ARM)[:, 0].tolist()
    places = clip.positions([base, *shoulders])
    slopes = cross(places[:, 1:] - places[:, :1], Y) * weights[..., None]
    damping = (0.1 * body.arm_length) ** 2 * np.eye(3)
    wish = slopes.swapaxes(1, 2) @ (rises * weights)[..., None]
    tilt = np.linalg.solve(slopes.swapaxes(1, 2) @ slopes + damping, wish)[..., 0]
    return _tilted(
        clip, base, _limited(gaussian_filter(tilt, 0.08 * clip.fps), _MOST_LEAN), shoulders
    )


def _limited(tilt: Floats, most: float) -> Floats:
    size = np.maximum(length(tilt), 1e-9)
    return tilt * (most * np.tanh(size / most) / size)[:, None]


def _tilted(clip: Clip, joint: int, tilt: Floats, steady: list[int]) -> Clip:
    """A joint turned by world rotation vectors (T, 3), and some joints below it turned back."""
    joints = [joint, *steady]
    own = quat.rotate(quat.inv(clip.world(joints)[1]), tilt[:, None])
    own[:, 1:] *= -1
    rotations = clip.rotations.copy()
    rotations[:, joints] = quat.mul(rotations[:, joints], quat.from_rotvec(own))
    return clip.replace(rotations=rotations)
