"""The legs of a humanoid or an animal: three joints each, and sole points that touch the ground."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..motion import Clip, Skeleton, quat
from ..motion.arrays import GROUND, Bools, Floats, Ints, X, Y, Z, cross, length, unit
from .humanoid import Humanoid
from .humanoid.position_fit import has_unreliable_twist
from .humanoid.roles import LEG, SIDES
from .robots.outlines import foot_outline, sole_corners
from .robots.recognition import find_robot

HUMAN_LEG = 0.85  # m: thresholds "for a person" are for legs this long

# A standing person's proportions, in leg lengths.
_USUAL_ANKLE_HEIGHT, _HIGHEST_ANKLE = 0.095, 0.125
_USUAL_BALL_HEIGHT, _HIGHEST_BALL = 0.05, 0.06
_THICKEST_SOLE = 0.2  # a mesh that ends farther from the floor than this shows no sole
_ANKLE_TO_BALL = 0.15  # forwards, for a foot that has no toe joint


@dataclass(frozen=True, eq=False)
class Legs:
    """L legs, each with P sole points: the first half under its heel, the rest under its ball.

    joints      (L, 3) hip, knee and ankle
    toes        (L,) the joint at the ball; the ankle if there is none
    hinges      (L, 3) the knee's axis in the hip's frame
    sole        (L, P, 3) the sole points in the ankle's frame. They lie inside the foot
    heights     (L, P) of those points over the floor when the foot stands flat
    length      of thigh and shin together, in metres
    rest_floor  the height of the floor under the rest pose
    padding     if the rest pose does not show `heights`: the usual and the most to add to them
    """

    joints: Ints
    toes: Ints
    hinges: Floats
    sole: Floats
    heights: Floats
    length: float
    rest_floor: float = 0.0
    padding: tuple[float, float] = (0.0, 0.0)

    def __len__(self) -> int:
        return len(self.joints)

    @property
    def ankles(self) -> Ints:
        return self.joints[:, 2]

    @property
    def size(self) -> float:
        """The legs' length relative to a person's."""
        return self.length / HUMAN_LEG

    @property
    def has_heel(self) -> Bools:
        """Whether each foot (L,) has a heel apart from its ball. A paw is a single point."""
        return length(self.sole[:, 0] - self.sole[:, -1]) > 0

    def sole_offsets(self, rotations: Floats) -> Floats:
        """From each ankle to the underside of its sole points (T, L, P, 3), in world axes.

        `rotations` (T, L, 4) are the ankles' in the world.
        """
        return quat.rotate(rotations[:, :, None], self.sole) - self.heights[..., None] * Y

    def soles(self, clip: Clip) -> Floats:
        """The world positions (T, L, P, 3) of the underside of each sole point."""
        positions, rotations = clip.world(self.ankles)
        return positions[:, :, None] + self.sole_offsets(rotations)

    def sole_flags(self, heels: Bools, balls: Bools) -> Bools:
        """A flag for each sole point (T, L, P), from one for each heel and each ball (T, L)."""
        return np.repeat(np.stack([heels, balls], axis=2), self.sole.shape[1] // 2, axis=2)


def heel_and_ball(per_point: NDArray) -> list[NDArray]:
    """Values for each sole point (T, L, P, ...) split into those of the heel and of the ball."""
    return np.split(per_point, 2, axis=2)


def legs_of(clip: Clip, person: Humanoid | None) -> Legs | None:
    """The legs of the humanoid, or with none given, of the clip's animal. None if it has none."""
    if person is None:
        return animal_legs(clip.skeleton)
    legs = human_legs(person)
    if has_unreliable_twist(clip, person):  # then only a knee's own bend tells its axis
        return replace(legs, hinges=np.zeros_like(legs.hinges))
    return legs


def human_legs(person: Humanoid) -> Legs:
    """A humanoid's left and right leg, with the soles that its rest pose implies."""
    joints, hinges, leg = person.limbs(LEG), person.hinges(LEG), person.leg_length
    ankles, roles = joints[:, 2], person.roles
    toes = np.array([roles.get(f"{side}Toes", roles[f"{side}Foot"]) for side in SIDES])
    if (rig := find_robot(person.skeleton)) and set(ankles.tolist()) <= set(rig.joints):
        left, right = person.skeleton.rest_positions[joints[:, 1]]
        axes = quat.to_matrix(quat.looking(Y, (left - right) * GROUND)).T
        soles = [sole_corners(foot_outline(rig.robot, rig.joints.index(j)), axes) for j in ankles]
        corners, radii = np.array([s.centres for s in soles]), np.array([s.radii for s in soles])
        return Legs(joints, toes, hinges, corners, radii, leg)
    t_pose_positions = person.positions_in(person.body_t_pose)
    to_toes = t_pose_positions[toes] - t_pose_positions[ankles]
    to_balls = np.where((toes == ankles)[:, None], _ANKLE_TO_BALL * leg * Z, to_toes)
    to_balls[[ankle in person.virtual for ankle in ankles]] = 0.0  # a leg with no foot is a peg
    to_ankle_frame = quat.inv(person.body_t_pose[ankles])
    sole = np.stack([np.zeros((2, 3)), quat.rotate(to_ankle_frame, to_balls)], axis=1)

    # The rest pose shows how high the balls are, if it stands on the floor with its feet flat.
    stands_flat = person.stands and quat.rotate(to_ankle_frame, Y)[:, 1].min() > 0.99
    floor, ball_heights = 0.0, np.zeros(2)
    if stands_flat:
        rest = person.skeleton.rest_positions
        lowest = min(rest[person.skeleton.below(ankle), 1].min() for ankle in ankles)
        floor = 0.0 if -0.01 * leg < lowest < 0.3 * leg else lowest
        sole_level = _lowest_skin(person.skeleton, ankles.tolist(), floor, _THICKEST_SOLE * leg)
        ball_heights = np.maximum(rest[toes, 1] - sole_level, 0.0)
    heights = np.column_stack([ball_heights - to_balls[:, 1], ball_heights])
    if ball_heights.min() > 0.002 * leg:
        return Legs(joints, toes, hinges, sole, heights, leg, floor)

    # Its lowest joints are on the floor itself, so the thickness of the sole is unknown.
    usual, most = _USUAL_ANKLE_HEIGHT, _HIGHEST_ANKLE
    if (toes != ankles).all():
        usual, most = _USUAL_BALL_HEIGHT, _HIGHEST_BALL
    ankle_height = heights[:, 0].mean() / leg
    usual = min(usual, max(_USUAL_ANKLE_HEIGHT - ankle_height, 0.0))
    if stands_flat:
        most = min(most, max(_HIGHEST_ANKLE - ankle_height, 0.0))
    return Legs(joints, toes, hinges, sole, heights, leg, floor, (usual * leg, most * leg))


def _lowest_skin(skeleton: Skeleton, ankles: list[int], floor: float, reach: float) -> float:
    """How high the feet's mesh ends at rest, if it does so within `reach` of the `floor`.

    Otherwise, and for a skeleton with no shape, it is the `floor`.
    """
    skin, rest = skeleton.shape.skin if skeleton.shape else {}, skeleton.rest_positions
    feet = [joint for ankle in ankles for joint in skeleton.below(ankle)]
    bottoms = [
        rest[j, 1] + skin[name][:, 1].min() for j in feet if (name := skeleton.names[j]) in skin
    ]
    lowest = float(min(bottoms, default=floor))
    return lowest if abs(lowest - floor) < reach else floor


def animal_legs(skeleton: Skeleton) -> Legs | None:
    """The unbranched limbs that reach down to the rest pose's lowest level; None if under two."""
    rest = skeleton.rest_positions
    lowest, body_height = rest[:, 1].min(), float(np.ptp(rest[:, 1]))
    floor = min(lowest, 0.0) if lowest < 0.2 * body_height else lowest
    low_joints = np.flatnonzero(rest[:, 1] < lowest + 0.15 * body_height).tolist()
    found: list[list[int]] = []
    for paw in sorted(low_joints, key=lambda joint: rest[joint, 1]):
        limb = _leg_above(skeleton, paw, body_height)
        if limb and not any(set(limb[:3]) & set(other[:3]) for other in found):
            found.append(limb)
    if len(found) < 2:
        return None
    limbs = np.array(sorted(found))
    bones = np.diff(rest[limbs], axis=1)
    hinges = unit(cross(unit(bones[:, 0]), unit(bones[:, 1])) + 1e-3 * X)  # X for a straight leg
    sole = np.repeat(bones[:, 2:], 2, axis=1)
    heights = np.repeat(rest[limbs[:, 3:], 1] - floor, 2, axis=1)
    leg = float(length(bones).sum(axis=1).mean())
    return Legs(limbs[:, :3], limbs[:, 3], hinges, sole, heights, leg, floor)


def _leg_above(skeleton: Skeleton, paw: int, body_height: float) -> list[int] | None:
    """Hip, knee, ankle and `paw` of the chain that ends there; None if it is too short or flat.

    Joints that do not bend are skipped. With only one bend, `paw` is also the ankle.
    """
    rest, ancestors = skeleton.rest_positions, skeleton.lineage(paw)
    top = len(ancestors) - 1
    while top > 1:
        parent = ancestors[top - 1]
        is_high = rest[parent, 1] - rest[paw, 1] >= body_height / 4  # toes fork lower down
        if len(skeleton.children[parent]) > 1 and is_high:
            break
        top -= 1
    chain = ancestors[top:]
    drop = rest[chain[0]] - rest[paw]
    if len(chain) < 3 or drop[1] < max(0.3 * body_height, 1.5 * length(drop * GROUND)):
        return None
    # Joints in a straight line, such as twist bones, are no knee or ankle.
    is_bent = length(np.diff(unit(np.diff(rest[chain], axis=0)), axis=0)) > 0.02
    bends = [joint for joint, bent in zip(chain[1:-1], is_bent, strict=True) if bent]
    corners = [chain[0], *(bends or [chain[len(chain) // 2]]), paw]
    return [*corners[-4:][:3], paw]
