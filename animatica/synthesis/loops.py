"""Closes a take on itself: its last frame repeats the first, and is moving the same way."""

import numpy as np

from ..motion import Clip, quat
from ..motion.arrays import Floats, Ints, smoothstep
from ..motion.axes import GROUND, Y
from ..motion.filters import gaussian_filter
from .example import SWAY
from .splice import Piece, Seams
from .steering import moved, turned_way


def straightened(clip: Clip) -> Clip:
    """The clip turned a little on every frame, so that it ends facing the way that it began."""
    apart = quat.twist(quat.mul(clip.rotations[0, 0], quat.inv(clip.rotations[-1, 0])), Y)
    turn = np.linspace(0, apart, len(clip))
    own = gaussian_filter(clip.root_positions * GROUND, SWAY * clip.fps)
    return moved(clip, own, turned_way(own, turn), turn)


def closed(clip: Clip, travels: Floats, turns: bool, brisk: float) -> Clip:
    """The end gives way. It may be elsewhere on the axes that it `travels` (3,), and turned."""
    if len(clip) < 3:
        return clip
    whole, first = _ends(clip, travels, turns)
    seams = Seams(clip, whole.values.copy(), brisk)
    seams.hide(whole.stop, whole, first, whole.stop, 0)
    hidden = seams.clip()
    return clip.replace(rotations=hidden.rotations, root_positions=hidden.root_positions)


def sealed(clip: Clip, travels: Floats, turns: bool) -> Clip:
    """A clip that is all but closed, closed exactly."""
    whole, first = _ends(clip, travels, turns)
    shares = smoothstep(
        1 - np.arange(len(clip), dtype=float)[::-1] / max(min(clip.fps, len(clip) - 1), 1)
    )
    values = whole.values + shares[:, None, None] * (first.values[0] - whole.values[-1])
    return clip.replace(rotations=values[:, :-1], root_positions=values[:, -1, :3])


def _ends(clip: Clip, travels: Floats, turns: bool) -> tuple[Piece, Piece]:
    """The whole clip, and its first frame as it would follow the last."""
    apart = quat.twist(quat.mul(clip.rotations[-1, 0], quat.inv(clip.rotations[0, 0])), Y)
    turn, root = quat.about(Y, apart * turns), clip.root_positions
    shift = (root[-1] - quat.rotate(turn, root[0])) * travels
    whole = Piece(clip, 0, len(clip) - 1, quat.IDENTITY, 0 * shift, None)
    return whole, Piece(clip, 0, 1, turn, shift, whole)


def repeated(clip: Clip, margin: int) -> tuple[Clip, Ints]:
    """A closed clip with more of itself before and after, and which of its frames those are."""
    rounds, own = np.divmod(np.arange(-margin, len(clip) + margin), len(clip) - 1)
    rotations = clip.rotations[own]
    apart = quat.twist(quat.mul(clip.rotations[-1, 0], quat.inv(clip.rotations[0, 0])), Y)
    turns = quat.about(Y, apart * rounds)
    rotations[:, 0] = quat.mul(turns, rotations[:, 0])
    steps = quat.rotate(turns, np.diff(clip.root_positions, axis=0)[own])
    way = np.cumsum(steps, axis=0) - steps
    root = way - way[margin] + clip.root_positions[0]
    return clip.replace(rotations=rotations, root_positions=root, contacts={}), own
