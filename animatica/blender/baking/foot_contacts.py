"""When each foot of a take is down, for the stages of a bake that keep it planted."""

from ...body.humanoid import Humanoid
from ...body.legs import legs_of
from ...motion import Clip
from ...motion.arrays import Bools
from ...solve.footsteps import feet_down


def foot_contacts(take: Clip) -> dict[int, Bools]:
    """For each ankle joint, the frames (T,) on which its foot is down."""
    if (legs := legs_of(take, Humanoid.find(take.skeleton))) is None:
        return {}
    return dict(zip(legs.ankles.tolist(), feet_down(take, legs).T, strict=True))
