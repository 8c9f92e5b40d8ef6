"""Self-collision: how deep a humanoid's limbs are in the rest of it, and the task that ends that.

Each limb is a row of spheres from the elbow or knee outwards, and each obstacle is a convex part.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ...body.humanoid import Humanoid
from ...body.humanoid.roles import ARM, LEG, SIDES
from ...body.humanoid.t_pose import OUTWARD
from ...body.shape.convex import Convex
from ...body.shape.volume import BodyVolume
from ...motion import Clip, kinematics, quat
from ...motion.arrays import TINY, Floats, Ints, Y, across, cross, dot, length, unit
from .contact_tasks import inequality
from .poses import Errors, Poses, turned

# Where the spheres lie along a forearm or a shin, and along a hand or a foot.
_ALONG_BONE, _ALONG_END = np.linspace(0, 1, 4), np.array([0.45, 0.8])
_THUMB_SHARE = 0.5  # of the radius of a hand
_SHORTEST_LEVER = 0.08  # m for a person: a push that passes this near a shoulder cannot swing it
_CORE_END = 1.7  # times the way to a part's middle: a little short of its far end
_A_POSE = np.radians(45)
_LEAST_FACING = 0.05  # a way out that leads away from the wanted side costs 1 / this times as much

Pair = tuple[str, str]  # a limb, such as "leftArm", and the obstacle that it may be in


def _pairs() -> list[Pair]:
    """Each limb with each obstacle: "trunk", "head", or a limb's part by its role."""
    pairs = []
    for side, other in zip(SIDES, SIDES[::-1], strict=True):
        legs = [each + part for each in SIDES for part in LEG[:2]]
        for_arm = ["trunk", "head", *legs, *(other + part for part in ARM[1:])]
        pairs += [(side + "Arm", obstacle) for obstacle in for_arm]
        pairs += [(side + "Leg", other + part) for part in LEG]
    return pairs


PAIRS = _pairs()


@dataclass(frozen=True, eq=False)
class _Spheres:
    """S spheres: the `joints` (S,) that carry them, `centres` (S, 3) in those, and `radii` (S,)."""

    joints: Ints
    centres: Floats
    radii: Floats


@dataclass(frozen=True, eq=False)
class Overlaps:
    """N spheres that are in or near one convex part, which is carried by `joint`.

    frames, spheres  (N,) which they are
    depths           (N, M) how far each must go to be beyond each of the part's planes
    least            (N,) the smallest of those: its depth in the part
    normals          (M, 3) of those planes, in the joint's frame
    """

    joint: int
    frames: Ints
    spheres: Ints
    depths: Floats
    least: Floats
    normals: Floats


class CollisionModel:
    """A humanoid's limbs and obstacles, with its hands in their usual shape in a clip."""

    def __init__(self, volume: BodyVolume, clip: Clip) -> None:
        self.volume, person = volume, volume.person
        solids = {joint: part.usual_solid(clip) for joint, part in volume.parts.items()}
        self._limbs, rest = {}, person.skeleton.rest_positions
        for name, parts in (("Arm", ARM), ("Leg", LEG)):
            for side, (_, lower, end) in zip(SIDES, person.limbs(parts).tolist(), strict=True):
                bone = tuple(rest[end] - rest[lower])
                self._limbs[side + name] = _limb_spheres(
                    lower, solids[lower], bone, end, solids[end]
                )
        joints = {"trunk": volume.trunk} | {role: [joint] for role, joint in person.roles.items()}
        self.obstacles = {
            name: {joint: solids[joint] for joint in joints.get(name, ()) if joint in solids}
            for _, name in PAIRS
        }

    @property
    def joints(self) -> list[int]:
        return list(self.volume.parts)

    def base_joint(self, limb: str) -> int:
        """A limb's shoulder or hip joint."""
        return self.volume.person.roles[limb[:-3] + "Upper" + limb[-3:]]

    def built_in_depths(self, pair: Pair) -> Floats:
        """The `depths` (1, S) in an A-pose. What overlaps there was modelled to, and may stay."""
        return self.depths(self._a_pose, pair)

    @cached_property
    def _a_pose(self) -> Poses:
        return Poses(a_pose(self.volume.person), self.joints)

    def sphere_radii(self, limb: str) -> Floats:
        return self._limbs[limb].radii

    def sphere_joints(self, limb: str) -> Ints:
        """The joint (S,) that carries each of a limb's spheres."""
        return self._limbs[limb].joints

    def centres(self, poses: Poses, limb: str) -> Floats:
        """The world positions (T, S, 3) of a limb's spheres."""
        spheres = self._limbs[limb]
        by_joint = [
            poses.position(joint)[:, None]
            + spheres.centres[spheres.joints == joint] @ poses.axes(joint).swapaxes(1, 2)
            for joint in dict.fromkeys(spheres.joints.tolist())
        ]
        return np.concatenate(by_joint, axis=1)

    def overlaps(
        self, poses: Poses, pair: Pair, centres: Floats, margin: float
    ) -> Iterator[Overlaps]:
        """For each part of an obstacle, the limb's spheres that are in it or within `margin`."""
        radii = self._limbs[pair[0]].radii
        for joint, solid in self.obstacles[pair[1]].items():
            middle, half_size = solid.bounds
            local = (centres - poses.position(joint)[:, None]) @ poses.axes(joint)
            outside = np.abs(local - middle) > half_size + (radii[:, None] + margin)
            frames, spheres = np.nonzero(~(outside[..., 0] | outside[..., 1] | outside[..., 2]))
            if not len(frames):
                continue
            # Single precision halves the time of the largest arrays that the solver has.
            normals, distances = (each.astype(np.float32) for each in solid.planes)
            depths = distances - local[frames, spheres].astype(np.float32) @ normals.T
            depths += radii[spheres, None].astype(np.float32)
            least = depths.min(axis=1)
            if (near := least > -margin).any():
                yield Overlaps(
                    joint, frames[near], spheres[near], depths[near], least[near], normals
                )

    def depths(self, poses: Poses, pair: Pair, margin: float = 0.0) -> Floats:
        """How deep (T, S) each of a limb's spheres is in an obstacle. The least is -`margin`."""
        centres = self.centres(poses, pair[0])
        depths = np.full(centres.shape[:2], -margin)
        for found in self.overlaps(poses, pair, centres, margin):
            where = found.frames, found.spheres
            depths[where] = np.maximum(depths[where], found.least)
        return depths

    def sides(self, poses: Poses, pair: Pair) -> Floats:
        """The world direction (T, S, 3) from an obstacle's core to each of a limb's spheres."""
        start, end = self._core(poses, pair[1])
        offsets, axis = self.centres(poses, pair[0]) - start[:, None], (end - start)[:, None]
        along = np.clip(dot(offsets, axis) / (dot(axis, axis) + TINY), 0.0, 1.0)
        return unit(offsets - along[..., None] * axis)

    def _core(self, poses: Poses, obstacle: str) -> tuple[Floats, Floats]:
        """The ends (T, 3) of the line that runs through an obstacle. A head's is one point."""
        person, solids = self.volume.person, self.obstacles[obstacle]
        if obstacle == "trunk" or not solids:
            hips, shoulders = (
                [poses.position(j) for j in person.limbs(p)[:, 0]] for p in (LEG, ARM)
            )
            return np.mean(hips, axis=0), np.mean(shoulders, axis=0)
        ((joint, solid),) = solids.items()
        middle = solid.bounds[0]
        if obstacle == "head":
            return poses.point(joint, middle), poses.point(joint, middle)
        return poses.position(joint), poses.point(joint, _CORE_END * middle)


def a_pose(person: Humanoid) -> Clip:
    """One frame of a humanoid standing with its arms halfway down."""
    skeleton, world = person.skeleton, person.t_pose.copy()
    for side in SIDES:
        arm = skeleton.below(person.roles[side + "UpperArm"])
        world[arm] = quat.mul(quat.about(cross(OUTWARD[side], -Y), _A_POSE), world[arm])
    rotations = kinematics.local_rotations(skeleton.parents, world[None])
    return Clip(skeleton, rotations, skeleton.offsets[:1], 30.0)


@lru_cache(maxsize=64)
def _limb_spheres(
    lower: int, lower_solid: Convex, bone: tuple[float, ...], end: int, solid: Convex
) -> _Spheres:
    """Spheres that fill a forearm or a shin along its `bone`, and the `solid` at its `end`."""
    outward = unit(solid.bounds[0])
    sections = (
        _sections(lower_solid, np.array(bone), _ALONG_BONE),
        _sections(solid, outward * solid.extents(outward[None]), _ALONG_END),
    )
    centres, radii = map(np.concatenate, zip(*sections, strict=True))
    # One more covers whatever sticks out most from those, such as a thumb.
    points, radius = solid.centres, _THUMB_SHARE * radii[-1]
    outside = length(points[:, None] - centres[-3:]) + solid.radii[:, None] - radii[-3:]
    thumb = points[outside.min(axis=1).argmax()]
    thumb = thumb + unit(centres[-2] - thumb) * (radius - solid.radii.max())
    joints = np.repeat([lower, end], [len(_ALONG_BONE), len(_ALONG_END) + 1])
    return _Spheres(joints, np.vstack([centres, thumb]), np.append(radii, radius))


def _sections(solid: Convex, bone: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The centres (N, 3) and mean radii (N,) of a solid's cross-sections, `shares` along a bone."""
    axis = unit(bone)
    first = unit(cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    angles = np.arange(8)[:, None] * np.pi / 4
    spokes = np.cos(angles) * first + np.sin(angles) * cross(axis, first)
    # A solid tapers towards its ends, which the next bone's solid covers.
    beside = across(solid.centres.mean(axis=0), axis)
    reaches = solid.exits(beside + np.outer(np.clip(shares, 0.15, 0.85), bone)[:, None], spokes)
    return beside + np.outer(shares, bone) + reaches @ spokes / 4, reaches.mean(axis=1)


@dataclass(frozen=True, eq=False)
class CollisionTask:
    """Limbs stay out of the body and of each other, on the side where an example has them.

    example  a model and its poses, such as a retarget's source. It shows which side a limb is on
    allowed  how deep (T, S), or (S,), each sphere of a pair may be
    weights  per metre of overlap, for each pair that is to be kept apart

    Only the limbs move: an arm gives way to the trunk or a leg, and never pushes it.
    """

    model: CollisionModel
    example: tuple[CollisionModel, Poses]
    allowed: Callable[[Pair], Floats | float]
    weights: dict[Pair, float]
    margin: float

    @property
    def joints(self) -> list[int]:
        return self.model.joints

    @cached_property
    def _known(self) -> dict[Pair, tuple[Floats, Floats]]:
        """The sides and the allowed depths of the pairs that have come near each other so far."""
        return {}

    def errors(self, poses: Poses) -> Iterator[Errors]:
        for limb in dict.fromkeys(limb for limb, _ in self.weights):
            centres = self.model.centres(poses, limb)
            parts = [
                self._errors(poses, pair, overlaps, centres)
                for pair in self.weights
                if pair[0] == limb
                for overlaps in self.model.overlaps(poses, pair, centres, self.margin)
            ]
            if parts:
                yield self._as_one_swing(Errors.joined(parts), poses, limb)

    def _as_one_swing(self, errors: Errors, poses: Poses, limb: str) -> Errors:
        """A limb's errors, raised to agree with one swing about its shoulder or hip.

        That is the swing which clears the worst overlap. Each sphere is asked to move at least as
        far as it moves them. Otherwise the step would bend the wrist inwards, to keep a hand that
        is nearly out from going any farther while the elbow comes out.
        """
        volume, frames = self.model.volume, errors.frames
        pivots = poses.position(self.model.base_joint(limb))[frames]
        torques = errors.gradients[:, :3] - cross(pivots, errors.gradients[:, 3:])
        squares = dot(torques, torques) + (_SHORTEST_LEVER * volume.size) ** 2
        order = np.argsort(errors.values**2 / squares)
        swings = np.zeros((len(poses), 3))
        # Of the swings for one frame, the largest is written last.
        swings[frames[order]] = (torques * (errors.values / squares)[:, None])[order]
        return replace(errors, values=np.maximum(errors.values, dot(torques, swings[frames])))

    def _errors(self, poses: Poses, pair: Pair, found: Overlaps, centres: Floats) -> Errors:
        if pair not in self._known:
            sides = self.example[0].sides(self.example[1], pair)
            self._known[pair] = sides, np.broadcast_to(self.allowed(pair), sides.shape[:2])
        sides, allowed = (k[poses.frames][found.frames, found.spheres] for k in self._known[pair])
        near = np.flatnonzero(found.least > allowed - self.margin)
        frames, spheres, axes = found.frames[near], found.spheres[near], poses.axes(found.joint)
        axes, depths = axes[frames], found.depths[near] - allowed[near, None].astype(np.float32)
        # The way out is through the plane that is met first when going towards the wanted side.
        local_sides = turned(axes.swapaxes(1, 2), sides[near]).astype(np.float32)
        facing = np.maximum(local_sides @ found.normals.T, _LEAST_FACING)
        travels = np.where(depths > 0, depths / facing, depths)
        rows, planes = np.arange(len(depths)), travels.argmin(axis=1)
        gaps = -depths[rows, planes]
        # Planes that are met nearly as soon round the edges off, so that a limb slides over them.
        shares = np.maximum((travels[rows, planes] + 2 * self.margin)[:, None] - travels, 0.0)
        normals = turned(axes, unit(shares @ found.normals))
        values, weights = inequality(gaps, self.weights[pair])
        is_mutual = pair[0].endswith("Leg") or pair[1].endswith(ARM)
        return Errors.of_points(
            frames,
            self.model.sphere_joints(pair[0])[spheres],
            centres[frames, spheres],
            normals,
            values,
            weights / np.sqrt(1 + values / self.margin),
            base=found.joint if is_mutual else self.model.volume.person.chest,
        )
