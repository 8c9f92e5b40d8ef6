"""The surfaces of a humanoid that can touch the floor, grouped by the contacts that they make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.humanoid.roles import ARM, LEG, SIDES
from ..body.legs import Legs
from ..body.shape.convex import Convex
from ..body.shape.volume import BodyVolume, Part
from ..motion import Clip
from ..motion.arrays import Floats, Ints
from .whole_body.poses import Poses, turned

_FLAT = 0.04  # of a surface's size: points this near its lowest share the load


@dataclass(frozen=True, eq=False)
class Surface:
    """A convex `solid` in a joint's frame. A `hand` also has its fingers, as a clip poses them."""

    joint: int
    solid: Convex
    hand: tuple[Part, Clip] | None = None

    @cached_property
    def _reach(self) -> float:
        fingers = 1.3 * self.hand[1].skeleton.reach[self.joint] if self.hand else 0.0
        return max(self.solid.reach, float(fingers))

    @cached_property
    def _fingers(self) -> Floats:
        assert self.hand is not None
        return self.hand[0].finger_points(self.hand[1])

    def frames_below(self, poses: Poses, heights: Floats | float) -> Ints:
        """The frames on which it may be lower than `heights`, judged by its joint alone."""
        return np.flatnonzero(poses.position(self.joint)[:, 1] - self._reach < heights)

    def lowest(self, poses: Poses, frames: Ints) -> Floats:
        """Its lowest point (N, 3) in the world on these frames. If flat, its middle."""
        axes, centres = poses.axes(self.joint)[frames], self.solid.centres
        heights = axes[:, 1] @ centres.T - self.solid.radii
        if self.hand:
            fingers = self._fingers[poses.frames][frames]
            heights = np.hstack([heights, (fingers @ axes[:, 1, :, None])[..., 0]])
        least = heights.min(axis=1, keepdims=True)
        shares = np.maximum(least + (_FLAT * self._reach + 1e-9) - heights, 0.0)
        shares /= shares.sum(axis=1, keepdims=True)
        local = shares[:, : len(centres)] @ centres
        if self.hand:
            local += (shares[:, None, len(centres) :] @ fingers)[:, 0]
        offsets = turned(axes, local)
        offsets[:, 1] = least[:, 0]
        return poses.position(self.joint)[frames] + offsets


@dataclass(frozen=True, eq=False)
class ContactSite:
    """The surfaces that make one contact, such as a knee's end of the thigh and of the shin.

    The contact is still while its `pivot` (3,), a point in the frame of the `joint`, is.
    """

    surfaces: list[Surface]
    joint: int
    pivot: Floats

    def heights(self, poses: Poses, below: float = np.inf) -> Floats:
        """The height (T,) of its lowest point. Where that is well over `below`, it is infinite."""
        heights = np.full(len(poses), np.inf)
        for surface in self.surfaces:
            if len(frames := surface.frames_below(poses, below)):
                heights[frames] = np.minimum(heights[frames], surface.lowest(poses, frames)[:, 1])
        return heights


class BodySurface:
    """All of a humanoid's surface, with its fingers as a clip poses them.

    feet   the left and the right sole, without the toes; `feet_and_toes` has a list for each
    sites  the other contacts by name: "seat", "back", and each side's, such as "leftKnee"
    all    every surface, also those that make no contact of their own, such as the head
    """

    def __init__(self, volume: BodyVolume, clip: Clip) -> None:
        person, parts, origin = volume.person, volume.parts, np.zeros(3)
        self.feet: list[Surface] = []
        self.sites: dict[str, ContactSite] = {}
        split: dict[int, list[Surface]] = {}  # by joint, the surfaces that stand in for its part's
        seat = [Surface(person.pelvis, parts[person.pelvis].surface)]
        for n, side in enumerate(SIDES):
            for limb, name in ((LEG, "Knee"), (ARM, "Elbow")):
                upper, lower, end = person.limbs(limb)[n].tolist()
                split[upper], split[lower] = (
                    _halves(volume, upper, lower),
                    _halves(volume, lower, end),
                )
                self.sites[side + name] = ContactSite(
                    split[upper][1:] + split[lower][:1], lower, origin
                )
            seat += split[person.roles[side + "UpperLeg"]][:1]
            foot, hand = volume.part(side + "Foot"), volume.part(side + "Hand")
            split[foot.joint] = [Surface(foot.joint, volume.sole(n))]
            split[hand.joint] = [
                Surface(hand.joint, hand.surface, (hand, clip) if hand.fingers else None)
            ]
            self.feet += split[foot.joint]
            palm, forearm = volume.palm(side), split[person.roles[side + "LowerArm"]]
            # With the wrist down too, a hand lies flat and is not propped on its fingertips.
            wrist = [*forearm[-1:], _heel_of_hand(hand)]
            self.sites[side + "Wrist"] = ContactSite(wrist, hand.joint, origin)
            self.sites[side + "Hand"] = ContactSite(split[hand.joint], hand.joint, palm)
        self.sites["seat"] = ContactSite(seat, person.pelvis, origin)
        by_joint = {j: split.get(j) or [Surface(j, part.surface)] for j, part in parts.items()}
        if back := [surface for j in volume.trunk[1:] for surface in by_joint.get(j, ())]:
            self.sites["back"] = ContactSite(back, person.chest, origin)
        toes = zip(self.feet, volume.legs.toes.tolist(), strict=True)
        self.feet_and_toes = [
            [foot, *by_joint.get(j, ())] if j != foot.joint else [foot] for foot, j in toes
        ]
        self.all = [surface for surfaces in by_joint.values() for surface in surfaces]

    @property
    def joints(self) -> list[int]:
        return [surface.joint for surface in self.all]

    def depths(self, poses: Poses, floor: float, margin: float = 0.0) -> Floats:
        """How far (T, S) each of `all` is under the floor. It is exact down to -`margin` metres."""
        depths = np.full((len(poses), len(self.all)), -np.inf)
        for n, surface in enumerate(self.all):
            if len(frames := surface.frames_below(poses, floor + margin)):
                depths[frames, n] = floor - surface.lowest(poses, frames)[:, 1]
        return depths


def _heel_of_hand(hand: Part) -> Surface:
    """The part of a hand's surface that is nearest to its wrist."""
    solid = hand.surface
    along = solid.centres @ solid.bounds[0]
    is_near = along <= along.min() + np.ptp(along) / 3
    return Surface(hand.joint, Convex(solid.centres[is_near], solid.radii[is_near]))


def paw_surfaces(legs: Legs) -> list[Surface]:
    """Each foot as the spheres of its sole points, which is all that is known of an animal's."""
    feet = zip(legs.ankles.tolist(), legs.sole, legs.heights, strict=True)
    return [Surface(ankle, Convex(sole, heights)) for ankle, sole, heights in feet]


def _halves(volume: BodyVolume, joint: int, child: int) -> list[Surface]:
    """A limb's part cut in two: the half nearer its `joint`, then that nearer its `child`."""
    solid, rest = volume.parts[joint].surface, volume.person.skeleton.rest_positions
    along = solid.centres @ (rest[child] - rest[joint])
    is_near = along <= (along.min() + along.max()) / 2
    halves = [half for half in (is_near, ~is_near) if half.any()]
    return [Surface(joint, Convex(solid.centres[half], solid.radii[half])) for half in halves]
