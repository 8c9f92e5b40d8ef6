"""How a hand takes hold of an object: where the body stands, and where the wrist and fingers go."""

from dataclasses import dataclass

import numpy as np

from ...body.actor import Actor
from ...body.humanoid import Humanoid
from ...body.humanoid.hands import curled_finger, finger_joints, palm_offset
from ...body.humanoid.roles import FINGERS
from ...body.humanoid.t_pose import OUTWARD
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Floats, Ints, Y, Z, across, cross, length, unit, wrap_angle
from ...synthesis.blocking.marks import Mark
from ...synthesis.blocking.obstacles import FloorPlan
from ...synthesis.trajectory import forward_vectors, heading_of
from .directions import Grip

# For a person, in metres:
_REACH = 0.75  # along the ground, from the root to an object that it can lean over to
_STANDING_DISTANCES = np.array([0.45, 0.5, 0.55, 0.6, 0.65, 0.7])  # the most comfortable first
_LEAST_ROOM, _MOST_ROOM = 0.35, 0.52  # from the root to the table that the object is on
_TOE_ROOM = 0.08  # beyond the feet's joints
_SHOULDER_OFFSET = 0.17  # to the side
_ELBOW_HEIGHT, _LEVEL_RANGE = 1.05, 0.3  # within this of that height, a hand reaches out level
_THINNEST, _FINGER_THICKNESS = 0.012, 0.012  # round which fingers close
_TIGHTEST_CURL = np.radians(80)  # of one joint
_THUMB_CURL = np.radians([20, 25, 25])
_REACH_COST, _CROWDING_COST = 4.0, 100.0  # metres of walking that a metre of each is worth
_TWIST_COST = 6.0  # and a radian of bent wrist
_MOST_ASKEW = np.radians(60)  # between where the body faces and where its fingers point
_DIRECTIONS = 24  # from which an object may be reached


@dataclass(frozen=True, eq=False)
class Hold:
    """A grip as the hand meets it: the `wrists` (N, 3) and their world `rotations` (N, 4)."""

    grip: Grip
    joint: int
    wrists: Floats
    rotations: Floats

    @classmethod
    def of(cls, grip: Grip, roots: Floats, headings: Floats, actor: Actor, floor: float) -> "Hold":
        """The hold of a body that has these ground positions (N, 3) and headings (N,) meanwhile.

        The hand has its thumb up and its fingers pointing away from the elbow, as round a cup.
        With the object's rotations, the thumb is along the object's +Y and the fingers its +Z.
        """
        assert actor.person
        person, outward = actor.person, OUTWARD[grip.side]
        if grip.rotations is None:
            sideways = quat.rotate(quat.about(Y, headings), _SHOULDER_OFFSET * actor.size * outward)
            away = grip.positions - (roots + sideways + (floor + _ELBOW_HEIGHT * actor.size) * Y)
            level = _LEVEL_RANGE * actor.size
            away[:, 1] -= np.clip(away[:, 1], -level, level)
            fingers = unit(away + 0.1 * actor.size * forward_vectors(headings))
            thumbs = unit(across(Y, fingers))
        else:
            fingers, thumbs = quat.rotate(grip.rotations, Z), quat.rotate(grip.rotations, Y)
        # In the T-pose, the fingers point outwards, the thumb along +Z and the palm down.
        from_t_pose = quat.looking(cross(thumbs, fingers) * outward[0], fingers * outward[0])
        to_centre = palm_offset(person, grip.side) - grip.radius * Y
        joint = person.roles[f"{grip.side}Hand"]
        wrists = grip.positions - quat.rotate(from_t_pose, to_centre)
        return cls(grip, joint, wrists, quat.mul(from_t_pose, person.t_pose[joint]))


def closed_fingers(person: Humanoid, grip: Grip, size: float) -> tuple[Ints, Floats]:
    """The joints (K,) of the gripping hand's fingers, and their local rotations (K, 4) round it."""
    radius = max(grip.radius, _THINNEST * size) + _FINGER_THICKNESS * size
    rotations: dict[int, Floats] = {}
    for finger in FINGERS:
        if not (joints := finger_joints(person, grip.side, finger)):
            continue
        # Equal bones lie on a circle if each turns by its length over the radius.
        bone = length(np.diff(person.t_pose_positions[joints], axis=0)).mean()
        angles = np.full(3, min(bone / radius, _TIGHTEST_CURL))
        angles = _THUMB_CURL if finger == "Thumb" else angles
        rotations |= curled_finger(person, grip.side, finger, list(angles))
    joints = sorted(rotations)
    return np.array(joints, int), np.array([rotations[j] for j in joints]).reshape(-1, 4)


def is_in_reach(grip: Grip, roots: Floats, headings: Floats, size: float) -> bool:
    """Whether a body at `roots` (N, 3) has the object near, ahead and turned its way throughout."""
    x, _, z = quat.rotate(quat.about(Y, -headings), grip.positions - roots).T
    if (_twists(grip, headings) > _MOST_ASKEW).any():
        return False
    return bool((np.hypot(x, z) < _REACH * size).all() and (z > -0.1 * size).all())


def _twists(grip: Grip, bearings: Floats) -> Floats:
    """How far (N,) the fingers of an oriented grip point from these bearings, in radians."""
    if grip.rotations is None:
        return np.zeros(len(bearings))
    fingers = quat.rotate(grip.rotations[0], Z) * GROUND
    return np.abs(wrap_angle(bearings - heading_of(fingers))) * length(fingers)


def room_to_stand(stance: Clip | None, actor: Actor) -> float:
    """The metres round its root that a body needs, to stand and turn as a clip begins."""
    reach = 0.0
    if stance and actor.legs:
        feet = [joint for ankle in actor.legs.ankles for joint in actor.skeleton.below(ankle)]
        reach = length((stance[:1].positions(feet) - stance.root_positions[0]) * GROUND).max()
    return float(np.clip(reach / actor.size + _TOE_ROOM, _LEAST_ROOM, _MOST_ROOM)) * actor.size


def standing_marks(
    grip: Grip, coming_from: Floats, floor_plan: FloorPlan, room: float, size: float
) -> list[Mark]:
    """Marks on a grip's first and last frame, from which a body reaches the object.

    They are `room` metres from obstacles, and otherwise on the side that it is `coming_from` (3,).
    """
    angles = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
    bearings = np.repeat(
        heading_of(grip.positions[0] - coming_from) + angles, len(_STANDING_DISTANCES)
    )
    distances = np.tile(_STANDING_DISTANCES * size, _DIRECTIONS)
    offsets = -distances[:, None] * forward_vectors(bearings)
    spots = grip.positions[0] * GROUND + offsets
    crowding = np.maximum(room - floor_plan.distances(spots), 0.0)
    twists = np.maximum(_twists(grip, bearings) - _MOST_ASKEW / 2, 0.0) * size
    costs = _REACH_COST * distances + _CROWDING_COST * crowding + _TWIST_COST * twists
    best = int((length(spots - coming_from) + costs).argmin())
    # The object is then in front of the shoulder, and not of the breastbone.
    askew = OUTWARD[grip.side][0] * np.arcsin(0.5 * _SHOULDER_OFFSET * size / distances[best])
    return [
        Mark(
            grip.positions[row] * GROUND + offsets[best],
            float(bearings[best] - askew),
            int(grip.frames[row]),
            name=f"the {grip.side} hand's grip",
            is_for_grip=True,
        )
        for row in sorted({0, len(grip.frames) - 1})
    ]
