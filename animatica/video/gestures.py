"""What the beats add that the footage does not show: fists, and blends to the rest pose."""

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.roles import ARM
from ..body.standard import SMPLX22, SMPLX52
from ..motion import Clip, Skeleton, quat
from ..motion.axes import Y, Z
from ..motion.filters import fade_weights
from .beats import Beats, during, sides

_FINGERS = range(len(SMPLX22), len(SMPLX52))
_CURL = {"1": 1.35, "2": 1.6, "3": 1.1}  # radians at each knuckle
_THUMB = 0.55


def at_rest(clip: Clip, beats: Beats) -> Clip:
    """Facing as it did."""
    if not (resting := during(beats.rests, len(clip), "rest")).any():
        return clip
    rest = quat.identity(*clip.rotations.shape[:2])
    rest[:, 0] = quat.about(Y, quat.twist(clip.rotations[:, 0], Y))
    share = fade_weights(resting, 0.5 * clip.fps)[:, None]
    return clip.replace(rotations=quat.slerp(clip.rotations, rest, share))


def with_fists(clip: Clip, beats: Beats) -> Clip:
    """Only then does the skeleton get fingers. Without them, a rig's own stay as they are."""
    if not beats.fists:
        return clip
    own, hands = clip.skeleton, Humanoid.of(clip).limbs(ARM)[:, 2]
    closed = [fade_weights(side, 0.2 * clip.fps) for side in sides(beats.fists, len(clip)).T]
    parents, curls = list(own.parents), []
    for joint in _FINGERS:
        name, parent = SMPLX52.names[joint], SMPLX52.parents[joint]
        side = int(name.startswith("right"))
        parents.append(parent - _FINGERS[0] + len(own) if parent in _FINGERS else hands[side])
        axis, angle = (Y, _THUMB) if "thumb" in name else (-Z, _CURL[name[-1]])
        curls.append(quat.about(axis, (1 - 2 * side) * angle * closed[side]))
    names = [*own.names, *(SMPLX52.names[joint] for joint in _FINGERS)]
    skeleton = Skeleton(names, parents, np.concatenate([own.offsets, SMPLX52.offsets[_FINGERS]]))
    rotations = np.concatenate([clip.rotations, np.stack(curls, axis=1)], axis=1)
    return clip.replace(skeleton=skeleton, rotations=rotations)
