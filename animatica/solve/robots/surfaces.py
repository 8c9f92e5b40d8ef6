"""The surfaces of a robot that can touch the floor, grouped by the contacts that they make."""

from functools import cached_property, lru_cache

import numpy as np

from ...body.humanoid.roles import SIDES
from ...body.robots.anatomy import Anatomy
from ...body.robots.outlines import foot_outline, outlines
from ...body.shape.convex import Convex
from ...motion import quat
from ...motion.arrays import length
from ..surfaces import ContactSite, Surface

# In metres for a person.
_BARE_RADIUS = 0.04  # of the sphere that stands in at a joint which has no shape near it
_JOINT_SITE, _TRUNK_SITE = 0.13, 0.2  # how far from its joint a contact's surfaces lie


class RobotSurface:
    """A robot's surface: `all` of it, and the left and the right of its `soles`.

    Many models leave an arm or the pelvis without shapes. A sphere at each such joint keeps it out
    of the floor all the same.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, self._size = anatomy, anatomy.legs.size
        robot, person = anatomy.robot, anatomy.person
        feet = {ankle: foot_outline(robot, ankle) for ankle in anatomy.legs.ankles.tolist()}
        self.soles = [Surface(ankle, solid) for ankle, solid in feet.items()]
        self.all = [Surface(joint, solid) for joint, solid in outlines(robot).items()]
        self.all += [foot for foot in self.soles if foot.joint not in outlines(robot)]
        bare = Convex(np.zeros((1, 3)), np.array([_BARE_RADIUS * self._size]))
        for joint in (person.pelvis, *(j for limb in anatomy.limbs for j in limb.joints)):
            if joint not in feet and not self._near(joint, _JOINT_SITE):
                self.all.append(Surface(joint, bare))
        rest = robot.skeleton.rest_positions
        for hand in (arm.joints[2] for arm in anatomy.limbs[2:]):
            fingers = robot.skeleton.below(hand)
            if fingers[1:] and not any(shape.joint in fingers for shape in robot.shapes):
                self.all.append(Surface(hand, Convex.of_points(rest[fingers] - rest[hand])))

    @cached_property
    def sites(self) -> dict[str, ContactSite]:
        """The contacts other than the feet's, by the names that `BodySurface.sites` has."""
        limbs, person, origin = self._anatomy.limbs, self._anatomy.person, np.zeros(3)
        hips, shoulders = ([limb.joints[0] for limb in pair] for pair in (limbs[:2], limbs[2:]))
        places = {"seat": (person.pelvis, hips), "back": (person.chest, shoulders)}
        sites = {
            name: ContactSite(
                [s for j in around for s in self._near(j, _TRUNK_SITE)], joint, origin
            )
            for name, (joint, around) in places.items()
        }
        for side, leg, arm in zip(SIDES, limbs[:2], limbs[2:], strict=True):
            for name, joint in (("Knee", leg.joints[1]), ("Elbow", arm.joints[1])):
                sites[side + name] = ContactSite(self._near(joint, _JOINT_SITE), joint, origin)
            hand = arm.joints[2]
            beyond = [each for each in self.all if each.joint in person.skeleton.below(hand)]
            sites[side + "Hand"] = ContactSite(beyond + self._near(hand, _JOINT_SITE), hand, origin)
        return sites

    def _near(self, joint: int, distance: float) -> list[Surface]:
        """The parts of its own chain's surfaces within a distance, for a person, of a joint."""
        (positions, rotations), skeleton = self._anatomy.rest, self._anatomy.robot.skeleton
        chain, parts = {*skeleton.lineage(joint), *skeleton.below(joint)}, []
        for surface in (surface for surface in self.all if surface.joint in chain):
            solid, carrier = surface.solid, surface.joint
            centres = positions[carrier] + quat.rotate(rotations[carrier], solid.centres)
            is_near = length(centres - positions[joint]) - solid.radii < distance * self._size
            if is_near.any():
                parts.append(Surface(carrier, Convex(solid.centres[is_near], solid.radii[is_near])))
        return parts


@lru_cache(maxsize=8)
def surface_of(anatomy: Anatomy) -> RobotSurface:
    return RobotSurface(anatomy)
