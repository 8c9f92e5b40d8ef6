"""When each foot of a take is down, for the stages of a bake that keep it planted."""

import numpy as np

from ...body.humanoid import Humanoid
from ...body.legs import legs_of
from ...motion import Clip, loops
from ...motion.arrays import Bools
from ...solve.contacts import detect_contacts


def foot_contacts(take: Clip) -> dict[int, Bools]:
    """For each ankle joint, the frames (T,) on which its foot is down."""
    if (legs := legs_of(take, Humanoid.find(take.skeleton))) is None:
        return {}
    down = np.zeros((len(take), len(legs.ankles)), bool)
    if len(take) > 2:  # fewer frames show no stance
        padded, own_frames = loops.between_rounds(take)
        down = detect_contacts(padded, legs).down[own_frames]
    return dict(zip(legs.ankles.tolist(), down.T, strict=True))
