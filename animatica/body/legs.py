"""What a body stands on: limbs of three joints, each with points that touch the ground."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Floats, Ints, cross, length, unit
from ..motion.axes import GROUND, X, Y, Z
from .humanoid import Humanoid
from .humanoid.pointing import has_unreliable_twist
from .humanoid.roles import LEG, SIDES
from .standard import G1, order_in
from .standard.g1 import SOLE, SOLE_RADIUS

HUMAN_LEG = 0.85  # metres: distances and speeds in this package are for legs this long
# How high a person's joints usually are, and at most, as shares of the leg.
_ANKLE, _BALL = (0.095, 0.125), (0.05, 0.06)


@dataclass(frozen=True, eq=False)
class Legs:
    """L legs. The first half of a sole's P points are its heel, the others its ball.

    joints   (L, 3) hip, knee and ankle
    toes     (L,) the joint at the ball; the ankle if there is none
    hinges   (L, 3) the knee's axis in the hip's frame
    sole     (L, P, 3) points in the ankle's frame
    heights  (L, P) of those points over the floor when the foot stands flat
    ground   the height of the floor under the rest pose
    padding  how much higher those points usually are, and at most, if the rest pose does not say
    """

    joints: Ints
    toes: Ints
    hinges: Floats
    sole: Floats
    heights: Floats
    length: float
    ground: float = 0.0
    padding: tuple[float, float] = (0.0, 0.0)

    def __len__(self) -> int:
        return len(self.joints)

    @property
    def size(self) -> float:
        """1 for a person."""
        return self.length / HUMAN_LEG

    def levers(self, turns: Floats) -> Floats:
        """From ankles that have turns (T, L, 4) to the ground under their soles (T, L, P, 3)."""
        return quat.rotate(turns[:, :, None], self.sole) - self.heights[..., None] * Y

    def soles(self, clip: Clip) -> Floats:
        """The soles' points in the world (T, L, P, 3), each lowered by its height."""
        ankles, turns = clip.world(self.joints[:, 2])
        return ankles[:, :, None] + self.levers(turns)


def legs_of(clip: Clip, person: Humanoid | None) -> Legs | None:
    if person is None:
        return animal_legs(clip.skeleton)
    legs = human_legs(person)
    # Where bones twist freely, only a knee's own bend tells its axis.
    return replace(legs, hinges=0 * legs.hinges) if has_unreliable_twist(clip, person) else legs


def human_legs(person: Humanoid) -> Legs:
    joints, rest, posed = person.limbs(LEG), person.skeleton.rest_positions, person.t_positions
    ankles, size = joints[:, 2], person.leg_length
    toes = np.array(
        [person.roles.get(f"{side}Toes", person.roles[f"{side}Foot"]) for side in SIDES]
    )
    if order_in(person.skeleton, G1):
        return Legs(
            joints,
            toes,
            person.hinges(LEG),
            np.array([SOLE] * 2),
            np.full((2, 4), SOLE_RADIUS),
            size,
        )
    balls = np.where((toes == ankles)[:, None], 0.15 * size * Z, posed[toes] - posed[ankles])

    # The rest pose tells how high the ball is, if it stands on the floor with its feet flat.
    back = quat.inv(person.t_pose[ankles])
    flat = person.stands and quat.rotate(back, Y)[:, 1].min() > 0.99
    lowest = min(rest[person.skeleton.below(ankle), 1].min() for ankle in ankles)
    floor = 0.0 if -0.01 * size < lowest < 0.3 * size else lowest
    ball_heights = np.maximum(rest[toes, 1] - floor, 0.0) * flat
    heights = np.column_stack([ball_heights - balls[:, 1], ball_heights])
    sole = np.stack([0 * balls, quat.rotate(back, balls)], axis=1)
    usual, most = _BALL if (toes != ankles).all() else _ANKLE
    usual = min(usual, max(_ANKLE[0] - heights[:, 0].mean() / size, 0.0))
    most = min(most, max(_ANKLE[1] - heights[:, 0].mean() / size, 0.0)) if flat else most
    known = ball_heights.min() > 0.002 * size
    padding = (0.0, 0.0) if known else (usual * size, most * size)
    return Legs(joints, toes, person.hinges(LEG), sole, heights, size, floor * flat, padding)


def animal_legs(skeleton: Skeleton) -> Legs | None:
    """Unbranched limbs that stand on the rest pose's lowest level, from well above it."""
    rest, tall = skeleton.rest_positions, float(np.ptp(skeleton.rest_positions[:, 1]))
    floor = min(rest[:, 1].min(), 0.0) if rest[:, 1].min() < 0.2 * tall else rest[:, 1].min()
    low = rest[:, 1] < rest[:, 1].min() + 0.15 * tall
    ends = sorted(np.flatnonzero(low).tolist(), key=lambda joint: rest[joint, 1])
    found: list[list[int]] = []
    for end in ends:
        limb = _limb_above(skeleton, end, tall)
        if limb and not any(set(limb[:3]) & set(other[:3]) for other in found):
            found.append(limb)
    if len(found) < 2:
        return None
    limbs = np.array(sorted(found))
    places = rest[limbs]
    planes = cross(unit(places[:, 1] - places[:, 0]), unit(places[:, 2] - places[:, 1]))
    hinges = unit(planes + 1e-3 * X)
    size = float(length(np.diff(places, axis=1)).sum(axis=1).mean())
    sole = np.repeat((places[:, 3] - places[:, 2])[:, None], 2, axis=1)
    heights = np.repeat(places[:, 3:, 1] - floor, 2, axis=1)
    return Legs(limbs[:, :3], limbs[:, 3], hinges, sole, heights, size, floor)


def _limb_above(skeleton: Skeleton, end: int, tall: float) -> list[int] | None:
    """Hip, knee, ankle and the lowest joint: the corners of the steep chain that leads to `end`."""
    rest, line = skeleton.rest_positions, skeleton.lineage(end)
    top = len(line) - 1
    while top > 1 and (
        len(skeleton.children[line[top - 1]]) == 1
        or rest[line[top - 1], 1] - rest[end, 1] < tall / 4
    ):
        top -= 1
    chain = line[top:]
    drop = rest[chain[0]] - rest[end]
    if len(chain) < 3 or drop[1] < max(0.3 * tall, 1.5 * length(drop * GROUND)):
        return None
    bones = unit(np.diff(rest[chain], axis=0))
    bent = length(np.diff(bones, axis=0)) > 0.02
    corners = [
        chain[0],
        *(joint for joint, bends in zip(chain[1:], bent, strict=False) if bends),
        end,
    ]
    corners = corners if len(corners) >= 3 else [chain[0], chain[len(chain) // 2], end]
    return [*corners[-4:][:3], end]
