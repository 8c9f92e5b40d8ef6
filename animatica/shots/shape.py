"""Makes a take from any engine respect the shape of the character's mesh."""

import numpy as np

from ..body.legs import Legs
from ..body.shape.volume import BodyVolume
from ..motion import Clip, rigid
from ..motion.arrays import Floats, Y
from ..motion.filters import dilate
from ..solve.allowed_overlap import Keyed
from ..solve.clearance import with_clearance
from ..solve.contacts import detect_contacts
from ..synthesis.constraints import Constraints
from ..synthesis.terrain import Terrain
from .shot import ShotSpec

_FLOOR_TOLERANCE = 0.15  # metres, for a person: a floor that is nearer to 0 counts as 0
_STRIDE_TIME = 0.5  # seconds: on stairs, a foot may be on the step of that much earlier or later


def respect_shape(take: Clip, shot: ShotSpec, floor: float | None) -> Clip:
    """A take of the shot, with its limbs out of its body and its surface above the floor.

    `floor` is the height in metres that the engine's own floor was put at. It is None for an engine
    that works in the world, whose takes stand where their references do. A ground overrules both.
    Without a humanoid that has a mesh, the take is returned as it is.
    """
    if shot.skeleton.shape is None or shot.actor.person is None:
        return take
    volume, constraints = BodyVolume.of(shot.actor.person), shot.constraints
    if not volume.is_fitted:
        return take
    levels = [standing_height(clip, volume.legs) for clip in shot.references]
    references = [
        rigid.without_translations(clip.replace(root_positions=clip.root_positions - level * Y))
        for clip, level in zip(shot.references, levels, strict=True)
    ]
    if floor is not None:
        levels.append(floor)
    if floor is None or constraints.poses or constraints.pins:  # these may take it to a lower one
        levels.append(standing_height(take, volume.legs))
    floors = _ground_heights(take, volume.legs, constraints.ground)
    if floors is None:
        floors = np.full(len(take), min(levels))
    return with_clearance(take, volume, references, floors, _keyed(take, constraints))


def _ground_heights(take: Clip, legs: Legs, ground: Floats | None) -> Floats | None:
    """The height (T,) of the lowest ground under the feet, within a stride, if there is any."""
    if ground is None:
        return None
    terrain, feet = Terrain(ground, legs.size), take.positions(legs.ankles).swapaxes(0, 1)
    if any(np.isnan(terrain.heights_at(foot)).all() for foot in feet):
        return None
    lowest = np.min([terrain.heights_along(foot) for foot in feet], axis=0)
    return -dilate(-lowest, _STRIDE_TIME * take.fps)


def _keyed(take: Clip, constraints: Constraints) -> Keyed:
    """The rotations and positions that the key poses and pins set."""
    rotations, positions = np.zeros((2, len(take), len(take.skeleton)), bool)
    for pose in constraints.poses:
        rotations[pose.frame, pose.joints] = True
        positions[pose.frame, 0] |= pose.root is not None
    for pin in constraints.pins:
        rotations[pin.frames, pin.joint] |= pin.rotations is not None
        positions[pin.frames, pin.joint] = True
    return Keyed(rotations, positions)


def standing_height(clip: Clip, legs: Legs) -> float:
    """The height in metres of the floor under a clip, or 0 if it is near that."""
    floor = detect_contacts(clip, legs).floor
    return floor if abs(floor) > _FLOOR_TOLERANCE * legs.size else 0.0
