"""One clip giving way to another, and taking over again."""

import numpy as np

from . import quat, rigid
from .arrays import smoothstep
from .clip import Clip


def cross_fade(old: Clip, new: Clip, fade_in: int, fade_out: int) -> Clip:
    """`new`, whose first and last frames fade from and to those of `old`, which is as long."""
    frames = np.arange(len(new))
    share = np.minimum(
        smoothstep((frames + 1) / (fade_in + 1)), smoothstep((len(new) - frames) / (fade_out + 1))
    )[:, None]
    old = rigid.without_translations(old)
    return new.replace(
        rotations=quat.continuous(quat.slerp(old.rotations, new.rotations, share)),
        root_positions=old.root_positions + (new.root_positions - old.root_positions) * share,
        contacts={},
    )
