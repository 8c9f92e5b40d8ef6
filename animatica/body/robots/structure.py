"""Finds a robot's legs, arms, waist and head from where its hinges are. No name is looked at.

The legs are the two chains of hinges that reach lowest, and the arms the longest other one on each
side. A knee or an elbow is the hinge that folds its chain most nearly in half.
"""

from functools import lru_cache

import numpy as np

from ...errors import AnimaticaError
from ...motion import quat
from ...motion.arrays import GROUND, Floats, Y, across, cross, dot, length, unit
from ...motion.robot import Robot
from .outlines import foot_outline

_FEWEST_HINGES, _MOST_HINGES = 3, 7  # of a limb
_FOLDS = 0.6  # of the best hinge's fold. A wrist with long fingers may beat an elbow, by less
_SHORTEST_FOLD = 0.2  # of a limb's length: with less, its lower bone is missing from the model
_SWINGS = 0.7  # the sine between a hinge's axis and a bone that it swings, and does not twist
_TOE_LENGTH = 0.15  # of the shin: a joint so far in front of the ankle is the toes'
_SHORTEST_FOREARM = 0.4  # of the upper arm: a hinge nearer to the elbow only twists the forearm
_LOWEST_LEG = 0.15  # of the robot's height: both feet are this near its lowest point


class NoLimbs(AnimaticaError):
    """A robot lacks legs or arms. The message completes "It is no humanoid: ..."."""


@lru_cache(maxsize=8)
def robot_roles(robot: Robot) -> dict[str, int]:
    """The joint of each humanoid role, or `NoLimbs`. The model must be built standing up."""
    return _Structure(robot).roles()


class _Structure:
    """A robot's joints and hinges in the world, in the pose in which its model is built."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._skeleton = robot, robot.skeleton
        self._at, rotations = (values[0] for values in robot.rest_pose.world())
        axes = quat.rotate(rotations[robot.hinge_joints], robot.axes)
        self._axes = {
            j: axis for j, axis in zip(robot.hinge_joints, axes, strict=True) if axis.any()
        }
        self._ends = [joint for joint, below in enumerate(self._skeleton.children) if not below]

    def roles(self) -> dict[str, int]:
        feet = self._feet()
        pelvis = self._skeleton.fork(*feet)
        legs = [self._leg(pelvis, foot) for foot in feet]
        left = self._left(legs)
        legs.sort(key=lambda leg: -dot(self._at[leg["LowerLeg"]], left))
        middle = self._at[[leg["UpperLeg"] for leg in legs]].mean(axis=0)
        sideways = (self._at - middle) @ left
        others = self._ends_beside(pelvis, feet, self._ends)
        hands = self._hands(others, sideways)
        chest = self._skeleton.fork(*hands)
        roles = {"hips": 0}
        if waist := self._hinges(pelvis, chest):
            roles |= {"spine": waist[0]} | ({"chest": waist[-1]} if waist[1:] else {})
        roles |= self._head(chest, self._ends_beside(chest, hands, others), sideways)
        for side, leg, hand in zip(("left", "right"), legs, hands, strict=True):
            roles |= {side + part: j for part, j in (leg | self._arm(chest, hand)).items()}
        return roles

    def _chain(self, base: int, end: int) -> list[int]:
        """The joints that lead to `end` and not to `base`, from the top."""
        shared = self._skeleton.lineage(base)
        return [joint for joint in self._skeleton.lineage(end) if joint not in shared]

    def _hinges(self, base: int, end: int) -> list[int]:
        return [joint for joint in self._chain(base, end) if joint in self._axes]

    def _are_two_limbs(self, a: int, b: int) -> bool:
        return min(len(self._hinges(a, b)), len(self._hinges(b, a))) >= _FEWEST_HINGES

    def _ends_beside(self, base: int, limbs: list[int], ends: list[int]) -> list[int]:
        """Those of the `ends` that belong to neither of two limbs, which hang from `base`."""
        starts = {self._hinges(base, limb)[0] for limb in limbs}
        return [end for end in ends if starts.isdisjoint(self._skeleton.lineage(end))]

    def _feet(self) -> list[int]:
        """The lowest end of each of the two chains that reach the ground."""
        heights = self._at[:, 1]
        ground = heights.min() + _LOWEST_LEG * np.ptp(heights)
        feet: list[int] = []
        for end in sorted(self._ends, key=heights.__getitem__):
            if heights[end] <= ground and all(self._are_two_limbs(end, foot) for foot in feet):
                feet.append(end)
        if len(feet) != 2:
            raise NoLimbs(f"{len(feet)} of its chains of hinges reach the ground, not 2")
        return feet

    def _hands(self, ends: list[int], sideways: Floats) -> list[int]:
        """The left and the right end of the longest pair of chains, one on each side."""
        bones = length(self._skeleton.offsets)
        pairs = [
            [left, right]
            for left in ends
            for right in ends
            if sideways[left] > 0 > sideways[right] and self._are_two_limbs(left, right)
        ]
        if not pairs:
            raise NoLimbs(f"it has no two arms of {_FEWEST_HINGES} or more hinges")
        return max(
            pairs, key=lambda pair: bones[self._chain(*pair) + self._chain(*pair[::-1])].sum()
        )

    def _lever(self, hinge: int, joint: int) -> float:
        """How far a joint is from a hinge's axis, in metres."""
        return float(length(across(self._at[joint] - self._at[hinge], self._axes[hinge])))

    def _distance(self, a: int, b: int) -> float:
        return float(length(self._at[a] - self._at[b]))

    def _upper_and_middle(self, hinges: list[int], end: int) -> tuple[int, int]:
        """The hip and knee, or the shoulder and elbow. The first is the last to swing the bone."""
        folds = {
            hinge: min(self._lever(hinge, before), self._lever(hinge, end))
            for n, hinge in enumerate(hinges[1:], start=1)
            for before in [hinges[min(n - 1, 1)]]
        }
        if max(folds.values()) < _SHORTEST_FOLD * self._distance(hinges[0], end):
            raise NoLimbs(
                f"nothing below {self._skeleton.names[end]!r} shows where that limb ends; add a "
                "link or a collision shape at its hand or foot"
            )
        middle = next(hinge for hinge in folds if folds[hinge] >= _FOLDS * max(folds.values()))
        above = hinges[: hinges.index(middle)]
        swinging = [
            j for j in above if self._lever(j, middle) > _SWINGS * self._distance(j, middle)
        ]
        return (swinging or above)[-1], middle

    def _leg(self, pelvis: int, end: int) -> dict[str, int]:
        hinges = self._hinges(pelvis, end)
        hip, knee = self._upper_and_middle(hinges, end)
        below = hinges[hinges.index(knee) + 1 :]
        if not below:
            if end == knee:
                raise NoLimbs(f"its leg ends at {self._skeleton.names[knee]!r}, with no foot")
            return {"UpperLeg": hip, "LowerLeg": knee, "Foot": end}
        ahead = length((self._at - self._at[below[0]]) * GROUND)
        is_toes = ahead > _TOE_LENGTH * self._distance(knee, below[-1])
        ankle = [joint for joint in below if not is_toes[joint]][-1]
        toes = [joint for joint in self._chain(ankle, end) if is_toes[joint]]
        leg = {"UpperLeg": hip, "LowerLeg": knee, "Foot": ankle}
        return leg | ({"Toes": toes[0]} if toes else {})

    def _arm(self, chest: int, end: int) -> dict[str, int]:
        chain = self._chain(chest, end)
        # Fingers begin where the chain forks into more than one with hinges.
        for n, joint in enumerate(chain):
            branches = map(self._skeleton.below, self._skeleton.children[joint])
            if sum(not self._axes.keys().isdisjoint(branch) for branch in branches) > 1:
                chain = chain[: n + 1]
                break
        hinges = [joint for joint in chain if joint in self._axes][:_MOST_HINGES]
        if len(hinges) < _FEWEST_HINGES:
            raise NoLimbs(f"its arm forks at {self._skeleton.names[chain[-1]]!r}")
        shoulder, elbow = self._upper_and_middle(hinges, end)
        upper_arm, wrist = self._distance(shoulder, elbow), hinges[-1]
        if self._distance(elbow, wrist) < _SHORTEST_FOREARM * upper_arm:
            if not (beyond := self._chain(elbow, end)):
                raise NoLimbs(f"its arm ends at {self._skeleton.names[elbow]!r}, with no forearm")
            wrist = min(beyond, key=lambda joint: abs(self._distance(elbow, joint) - upper_arm))
        return {"UpperArm": shoulder, "LowerArm": elbow, "Hand": wrist}

    def _head(self, chest: int, ends: list[int], sideways: Floats) -> dict[str, int]:
        """The neck and head: the highest chain of hinges near the middle, if it is on the chest."""
        ends = [e for e in ends if chest in self._skeleton.lineage(e) and self._hinges(chest, e)]
        ends = [end for end in ends if self._at[end, 1] > self._at[chest, 1]]
        if not ends:
            return {}
        neck = self._hinges(chest, max(ends, key=lambda end: self._at[end, 1] - abs(sideways[end])))
        return ({"neck": neck[0]} if neck[1:] else {}) | {"head": neck[-1]}

    def _left(self, legs: list[dict[str, int]]) -> Floats:
        """The robot's left (3,). Its knees fold backwards and its feet point forwards."""
        left = unit((self._at[legs[0]["LowerLeg"]] - self._at[legs[1]["LowerLeg"]]) * GROUND)
        forward, votes = cross(left, Y), 0.0
        for leg in legs:
            knee, ankle = leg["LowerLeg"], leg["Foot"]
            hinge = self._robot.hinge_joints.index(knee)
            bend = self._robot.middles[hinge] - self._robot.rest_angles[hinge]
            votes += bend * dot(self._axes[knee], left)
            foot_middle = foot_outline(self._robot, ankle).bounds[0]
            votes += dot(foot_middle, forward) / self._distance(knee, ankle)
        # If neither shows it, the robot faces as is usual: along the file's X, which is our Z.
        return left if votes + 0.01 * forward[2] > 0 else -left
